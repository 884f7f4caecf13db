"""`gp` at the sizes that users bring: many measurements, long curves, many outputs or inputs."""

import json

import numpy as np
from harness import Study, chosen, figure, parser_for, print_heading, print_row, unit_variables
from leaderboard import ROBUST_CALIBRATION, method_entries

DATA = ("generate-experiments", "run-simulator")
MODELS = """
import json

import numpy as np

def scalars(outputs, t00=0.4, t01=0.6, flaw=0.0, **inputs):
    x = np.array([inputs[name] for name in sorted(inputs)])
    rest = sum(each / (k + 2) ** 2 for k, each in enumerate(x[2:]))
    return {
        f"y{k}": np.sin(2 * x[0] + t00 * (1 + k / outputs)) * (1 + x[1] * t01) + x[1] ** 2 * t00
        + rest + flaw * np.sin(4 * x[0]) * x[1]
        for k in range(outputs)
    }

def curve(points, x00, t00=0.4, t01=0.6, flaw=0.0):
    time = np.linspace(0, 1, points)
    rise = (1 + x00) * (0.5 + t01) * (1 - np.exp(-(2 + 4 * t00) * time))
    return {"time": time, "y": rise + flaw * x00 * time**2}
"""


def universe(seed, function, constants, inputs, outputs, runs, **experiments):
    model = {"python": f"models.py:{function}", "constants": constants}
    study = Study(
        seed=seed,
        inputs=unit_variables("x", inputs),
        parameters=unit_variables("t", 2),
        outputs=outputs,
        reality=model | {"constants": constants | {"flaw": 0.08}},
        experiments={"test": {"lhs": 8}, "noise": {"sd": 0.02}} | experiments,
        simulator=model | {"design": {"lhs": runs}},
    )
    (study.folder / "models.py").write_text(MODELS)
    return study


def scalars(seed, measurements, inputs=2, outputs=1, runs=100):
    names = [f"y{k}" for k in range(outputs)]
    return universe(
        seed, "scalars", {"outputs": outputs}, inputs, names, runs, train={"lhs": measurements}
    )


def curves(seed, settings, points, replicates=1):
    experiments = {"train": {"grid": settings}, "replicates": replicates, "test": {"lhs": 3}}
    return universe(
        seed, "curve", {"points": points}, 1, {"y": {"index": "time"}}, 60, **experiments
    )


def calibrating(study):
    study.mmu(*DATA, "fit-gp")
    return study.mmu("calibrate"), 1


def whole(study):
    return study.mmu("run"), 1


def a_trial(study, count=10):
    return study.mmu("trials", options=["--set", f"trials.count={count}"]), count


def predicting(study, count=100_000):
    study.mmu(*DATA, "fit-gp", "calibrate")
    study.table("at.csv", ["x00", "x01"], np.random.default_rng(0).random((count, 2)))
    return study.mmu("predict", options=["--at", "at.csv"]), 1


WORK = {
    "calibrating 100 measurements": (calibrating, scalars, 100),
    "calibrating 200 measurements": (calibrating, scalars, 200),
    "calibrating 2,000 measurements": (calibrating, scalars, 2000),
    "calibrating 20,000 measurements": (calibrating, scalars, 20_000),
    "13 curves of 500 points, the whole study": (whole, curves, 13, 500),
    "13 curves of 5,000 points, the whole study": (whole, curves, 13, 5000),
    "50 outputs, the whole study": (whole, scalars, 12, 2, 50, 60),
    "30 inputs, the whole study": (whole, scalars, 40, 30, 1, 200),
    "`predict --at`, 100,000 points": (predicting, scalars, 20),
    "a trial with 20 measurements and 100 runs": (a_trial, scalars, 20),
    "a trial with 16 replicated curves of ten points": (a_trial, curves, 4, 10, 4),
}


def against_robust_calibration(seed, rscript, only):
    """Each side fits its emulator, calibrates, and predicts the test points."""
    rows = chosen({f"RobustCalibration, {count} measurements": count for count in (100, 200)}, only)
    if not (rows and (peer := method_entries([ROBUST_CALIBRATION], rscript))):
        return
    print_heading("measurements", "mmu, CPU seconds", "RobustCalibration", "speed-up")
    for count in rows.values():
        with scalars(seed, count) as study:
            study.mmu(*DATA)
            ours = study.mmu("fit-gp", "calibrate", "predict").cpu
            methods = f"methods={json.dumps(list(peer.values()))}"
            theirs = study.mmu("calibrate", options=["--set", methods]).cpu
        print_row(str(count), figure(ours), figure(theirs), f"{figure(theirs / ours)}x")


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--rscript", default="Rscript", help="of an R that has RobustCalibration")
    options = parser.parse_args()
    with scalars(0, 6, runs=20) as study:
        study.mmu("run")  # compiles, if that is still to do
    print_heading("work", "CPU seconds", "MB")
    for name, (work, make, *sizes) in chosen(WORK, options.only).items():
        with make(options.seed, *sizes) as study:
            cost, count = work(study)
        print_row(name, figure(cost.cpu / count), figure(cost.megabytes))
    against_robust_calibration(options.seed, options.rscript, options.only)


if __name__ == "__main__":
    main()
