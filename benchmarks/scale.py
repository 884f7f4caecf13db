"""What has no peer: start-up, our own time around users' models, large problems and two cores."""

import itertools
import sys
import tempfile
from dataclasses import replace

import numpy as np
import yaml
from harness import (
    ONE_THREAD,
    ROOT,
    Study,
    chosen,
    figure,
    parser_for,
    print_heading,
    print_row,
    timed,
    unit_variables,
)

from mmu_cli.methods.emulator import Emulator
from mmu_cli.store import hdf5

TO_POSTERIOR = ("fit-gp", "calibrate")
DATA = ("generate-experiments", "run-simulator")
LONG_SEPIA = {"preset": "sepia", "ess": 15_000}
MODELS = """
import numpy as np

def quick(x00, t00):
    return x00 * t00

def slow(x00, t00):
    return x00 * t00 + 0 * sum(range(1_000_000))

def wide(**values):
    x, t = (np.array([values[name] for name in sorted(values) if name[0] == c]) for c in "xt")
    mixes = np.random.default_rng(0).normal(size=(4, 3, len(t))) / np.sqrt(len(t))
    return {
        f"y{k}": np.exp(x[0] * (a @ t)) + np.sin(2 * x[1] + b @ t) + x[0] / (1 + (c @ t) ** 2)
        for k, (a, b, c) in enumerate(mixes)
    }
"""


def example(name, **changes):
    return Study(**yaml.safe_load((ROOT / "configs" / name).read_text("utf-8")) | changes)


def one_parameter(**simulator):
    study = Study(
        inputs=unit_variables("x", 1),
        parameters=unit_variables("t", 1),
        outputs=["y"],
        experiments={"train": {"table": "measured.csv"}},
        simulator=simulator,
        methods=["bmars"],  # a GP would refuse so many runs before they were made
    )
    (study.folder / "models.py").write_text(MODELS)
    study.table("measured.csv", ["x00", "y"], [0.5], [0.25])
    return study


def many_parameters(parameters, outputs, runs, seed):
    model = {"python": "models.py:wide", "vectorised": True}
    names = unit_variables("t", parameters)
    truth = dict(zip(names, np.random.default_rng(seed).uniform(0.2, 0.8, parameters), strict=True))
    study = Study(
        seed=seed,
        inputs=unit_variables("x", 2),
        parameters=names,
        outputs=[f"y{k}" for k in range(outputs)],
        reality={"python": "models.py:wide", "constants": truth},
        experiments={"train": {"lhs": 16}, "test": {"sobol": 32}, "noise": {"sd": 0.01}},
        simulator=model | {"design": {"lhs": runs}},
    )
    (study.folder / "models.py").write_text(MODELS)
    return study


def start_up(seed):
    with example("slab.yaml") as study, tempfile.TemporaryDirectory() as empty:
        cold = ONE_THREAD | {"NUMBA_CACHE_DIR": empty}
        yield "the first `run` of the slab, compiling", study.mmu("run", jobs=2, env=cold)
        yield "`run` of the slab, compiled", study.mmu("run", options=["--force"], env=cold)
        yield "`run` with nothing to do", study.mmu("run")
        yield "`status`", study.mmu("status")
        yield "`--help`", timed([sys.executable, "-m", "mmu_cli", "--help"], study.folder)


def runs(seed):
    design = {"design": {"sobol": 100_000}, "python": "models.py:quick"}
    for how, vectorised in (("one at a time", False), ("vectorised", True)):
        with one_parameter(**design, vectorised=vectorised) as study:
            yield f"100,000 Python runs, {how}", study.mmu("run-simulator")
    copy = {"command": "cp {spec_dir}/answer.json {results}", "design": {"sobol": 2000}}
    with one_parameter(**copy) as study:
        (study.folder / "answer.json").write_text('{"y": 1}')
        yield "2,000 runs of a program that does nothing", study.mmu("run-simulator")
    for rows in (100_000, 1_000_000):
        with one_parameter(table="runs.csv") as study:
            values = np.random.default_rng(seed).random((rows, 3))
            study.table("runs.csv", ["x00", "t00", "y"], values)
            yield f"a table of {rows:,} runs", study.mmu("run-simulator")


def predictions(seed):
    with example("slab.yaml", methods=["gp"]) as study:
        study.mmu(*DATA, *TO_POSTERIOR)
        for count in (10_000, 100_000):
            study.table("at.csv", ["width"], np.random.default_rng(seed).uniform(1, 32, count))
            cost = study.mmu("predict", options=["--at", "at.csv"])
            yield f"`predict --at` on {count:,} points", cost


def crossed(seed):
    for method in ("gp", "sepia"):
        with example("features/kronecker.yaml", seed=seed, methods=[method]) as study:
            study.mmu(*DATA)
            yield f"`{method}` on 37 × 100 runs", study.mmu(*TO_POSTERIOR)


def wide(seed):
    with many_parameters(11, 4, 1000, seed) as study:
        study.mmu(*DATA)
        yield "`gp` on 1,000 runs, 11 parameters, 4 outputs", study.mmu(*TO_POSTERIOR, "predict")


def thinned(seed):
    with many_parameters(6, 1, 10_000, seed) as study:
        study.mmu(*DATA)
        yield "`gp` on 10,000 runs, 6 parameters", study.mmu(*TO_POSTERIOR, "predict")
        process = (
            hdf5.read(study.results / "gp/emulator.h5", Emulator).parts[0].surfaces[0].members[0]
        )
    print_row(f"its sd over the exact process's: {_against_exact(process, seed)}", "", "", "")


def _against_exact(process, seed):
    fresh = np.random.default_rng(seed).random((1000, process.points.shape[1]))
    exact = replace(process, thinning=None, inflation=process.roughness / process.nugget)
    (mean, variance), (exact_mean, exact_variance) = process.predict(fresh), exact.predict(fresh)
    low, middle, high = np.quantile(np.sqrt(variance / exact_variance), [0.05, 0.5, 0.95])
    shift = np.max(np.abs(mean - exact_mean) / np.sqrt(exact_variance))
    return f"{middle:.2f} ({low:.2f} to {high:.2f}); its mean is within {shift:.1g} sd"


def trials(seed):
    count = {"count": 1000}
    with example("thesis/thesis-noisy.yaml", seed=seed, methods=["gp"], trials=count) as study:
        yield "1,000 trials of the noisy slab with `gp`, 2 cores", study.mmu("trials", jobs=2)


def cores(seed):
    fitted = [*DATA, "fit-gp"]
    works = {
        "short chains": (example("slab.yaml", methods=[LONG_SEPIA]), "calibrate", fitted),
        "long chains": (example("features/kronecker.yaml", methods=["sepia"]), "calibrate", fitted),
        "runs": (one_parameter(python="models.py:slow", design={"lhs": 800}), "run-simulator", []),
        "trials": (example("universes/slab.yaml", trials={"count": 150}), "trials", []),
    }
    for (name, (study, command, before)), jobs in itertools.product(works.items(), (1, 2)):
        if before:
            study.mmu(*before)
        yield f"{name}, `--jobs {jobs}`", study.mmu(command, options=["--force"], jobs=jobs)


def main():
    options = parser_for(__doc__).parse_args()
    with example("slab.yaml") as study:
        study.mmu("run")  # compiles, if that is still to do
    print_heading("work", "CPU seconds", "seconds", "MB")
    parts = start_up, runs, predictions, crossed, wide, thinned, trials, cores
    for part in chosen({each.__name__: each for each in parts}, options.only).values():
        for name, cost in part(options.seed):
            print_row(name, *map(figure, (cost.cpu, cost.wall, cost.megabytes)))


if __name__ == "__main__":
    main()
