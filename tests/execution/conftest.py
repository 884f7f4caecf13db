import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest
from specs import write_spec

HEADER = """\
import json, os, subprocess, sys, time
from pathlib import Path
HERE = Path(__file__).parent
def note(text):
    with open(HERE / "calls.txt", "a") as file:
        print(text, file=file)
"""
AS_PROGRAM = """
if __name__ == "__main__":
    answer = model(**json.loads(Path(sys.argv[1]).read_text()))
    Path(sys.argv[2]).write_text(json.dumps(answer))
"""
KINDS = {
    "python": {"python": "model.py:model"},
    "command": {"command": [sys.executable, "-S", "{spec_dir}/model.py", "{params}", "{results}"]},
}


class Project:
    """A user's folder, with a spec whose simulator is the function `model` of `model.py`."""

    def __init__(self, folder):
        self.folder = folder

    def model(self, body="return k * x", arguments="x, k"):
        """Each call first notes its x."""
        lines = textwrap.indent("note(x)\n" + textwrap.dedent(body), "    ")
        (self.folder / "model.py").write_text(
            f"{HEADER}def model({arguments}):\n{lines}\n{AS_PROGRAM}"
        )

    def spec(self, kind="python", xs=(1, 2, 3, 4), sections=None, **simulator):
        (self.folder / "measured.csv").write_text("x,y\n1,2.1\n2,3.9\n3,6\n")
        spec = {
            "name": "own",
            "inputs": {"x": {"range": [0, 100]}},
            "parameters": {"k": {"range": [0, 4]}},
            "outputs": ["y"],
            "experiments": {"train": {"table": "measured.csv"}, "noise": {"sd": 0.1}},
            "simulator": KINDS.get(kind, {}) | {"design": {"x": list(xs), "k": [2]}} | simulator,
        }
        return write_spec(spec | (sections or {}), self.folder / "spec.yaml")

    def whole_study(self, kind="python", xs=(1, 2, 3, 4), **keys):
        """A spec whose runs vary k too, as they must for a study that is to be calibrated."""
        runs = {"x": list(xs), "k": [1 + at % 2 for at in range(len(xs))]}
        return self.spec(kind, design={"table": runs}, **keys)

    def calls(self):
        """The x of every call so far, in rising order."""
        path = self.folder / "calls.txt"
        return sorted(map(float, path.read_text().split())) if path.exists() else []

    @staticmethod
    def until(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.25)

    def until_dead(self, pid):
        def is_dead():
            try:
                return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        self.until(is_dead, seconds=20)


@pytest.fixture
def project(mmu):
    folder = Path("my project").absolute()
    folder.mkdir()
    return Project(folder)


@pytest.fixture
def simulated(mmu):
    """Run the simulator, and give one column of its runs."""

    def column(spec, *options, name="y"):
        mmu("run-simulator", spec, *options).ok()
        return [float(row[name]) for row in mmu("export", spec, "simulations").ok().rows]

    return column
