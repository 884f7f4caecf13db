import contextlib
import shutil
from pathlib import Path

import pytest
import terminal
from specs import small_spec, write_spec

MODELS = """\
def reality(width, angle):
    return {"y": 0.6 * width + 0.1 * angle + 0.02 * width**2, "z": angle - 0.3}
"""
SIMULATOR = """\
def simulator(width, angle, slope, lift):
    return {"y": slope * width + 0.1 * angle, "z": angle + lift}
"""


def two_method_spec():
    """Nothing in it is in alphabetical order."""
    return small_spec(
        inputs={"width": {"range": [1, 4], "unit": "cm"}, "angle": {"range": [0, 1]}},
        parameters={"slope": {"range": [0, 1], "truth": 0.6}, "lift": {"range": [-1, 1]}},
        outputs={"z": {}, "y": {"min": 0}},
        reality={"python": "reality.py:reality"},
        experiments={
            "train": {"table": "train.csv"},
            "test": {"width": [3, 2], "angle": [0.25, 0.75]},
            "noise": {"sd": 0.02},
        },
        simulator={"python": "simulator.py:simulator", "design": {"lhs": 24}},
        methods=[
            {"name": "gp", "preset": "gp", "ess": 50, "draws": 40},
            {
                "name": "filter",
                "preset": "bmars-filter",
                "draws": 40,
                "emulator": {"chains": 2, "iterations": 1000, "draws": 40},
                "filter": {"samples": 200},
            },
        ],
    )


@pytest.fixture(scope="session")
def finished_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with contextlib.chdir(folder):
        Path("reality.py").write_text(MODELS)
        Path("simulator.py").write_text(SIMULATOR)
        Path("train.csv").write_text("width,angle\n1,0\n2,1\n3,0.5\n4,0.1\n")
        terminal.mmu("run", write_spec(two_method_spec()), "--jobs", 1).ok()
    return folder


@pytest.fixture
def finished(mmu, finished_folder, tmp_path):
    """The run directory of `spec.yaml`, a finished study that is copied to the current folder."""
    shutil.copytree(finished_folder, tmp_path, dirs_exist_ok=True)
    return Path("runs/small")
