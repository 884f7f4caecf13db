"""Time `emulator: none` on five parameters of a curve, whose every call takes a millisecond."""

import re

import numpy as np
from harness import Study, chosen, figure, parser_for, print_heading, print_row

from mmu_cli.problem.results import Posterior
from mmu_cli.store import hdf5

MODEL = """
import time
import numpy as np

def ringing(t, height, damping, frequency, phase, drift):
    end = time.process_time() + 0.001
    t = np.array(t)
    y = height * np.exp(-damping * t) * np.cos(frequency * t + phase) + drift * t
    while time.process_time() < end:
        pass
    return y
"""
RANGES = {
    "height": [0.5, 4],
    "damping": [0.05, 1],
    "frequency": [0.8, 2.5],
    "phase": [-1, 1],
    "drift": [-0.2, 0.2],
}
TRUTH = {"height": 2, "damping": 0.3, "frequency": 1.5, "phase": 0.4, "drift": 0.05}
ROWS = {"with a discrepancy": "gp", "without": "none"}


def measure(discrepancy, seed):
    model = {"python": "model.py:ringing", "constants": {"t": np.linspace(0, 10, 21).tolist()}}
    with Study(
        seed=seed,
        parameters={name: {"range": ends} for name, ends in RANGES.items()},
        outputs={"y": {"index": "t"}},
        reality=model | {"constants": model["constants"] | TRUTH},
        experiments={"train": {"t": model["constants"]["t"]}, "noise": {"sd": 0.03}},
        simulator=model,
        methods=[{"preset": "gp", "emulator": "none", "discrepancy": discrepancy}],
    ) as study:
        (study.folder / "model.py").write_text(MODEL)
        study.mmu("generate-experiments", "run-simulator")
        calibrating = study.mmu("calibrate")
        notes = hdf5.read(study.results / "gp/posterior.h5", Posterior).notes
        whole = study.mmu("run", options=["--force"])
    calls = [re.search(r"([\d,]+) times", note)[1] for note in notes]
    return *calls, figure(calibrating.cpu), figure(whole.cpu)


if __name__ == "__main__":
    arguments = parser_for(__doc__).parse_args()
    print_heading("", "calls to calibrate", "to check", "`calibrate`, CPU s", "`run`, CPU s")
    for name, discrepancy in chosen(ROWS, arguments.only).items():
        print_row(name, *measure(discrepancy, arguments.seed))
