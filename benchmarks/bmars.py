"""BMARS against pyBASS: CPU time an iteration, and the error on points that neither has seen.

Our time is the whole of `mmu fit-bmars`, with its start-up and its held-out check, divided by the
iterations of the pooled chains alone. pyBASS's is its fit, with its defaults, after its imports.
"""

import numpy as np
from gp import diffusion, thesis_design
from harness import (
    Study,
    ask_peer,
    chosen,
    figure,
    parser_for,
    print_heading,
    print_row,
    unit_variables,
)

from mmu_cli.methods.emulator import Emulator
from mmu_cli.store import hdf5

FRESH_POINTS = 2000
CHAINS = 20


def friedman(x):
    wave = 10 * np.sin(np.pi * x[:, 0] * x[:, 1])
    return wave + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]


def scattered(rows, variables):
    return lambda rng: rng.random((rows, variables))


PROBLEMS = {  # the function, its design and its noise
    "slab, 150 crossed rows": (diffusion, lambda rng: thesis_design(rng).runs, 0.0),
    "slab, 150 scattered rows": (diffusion, scattered(150, 3), 0.0),
    "Friedman, 150 noisy rows": (friedman, scattered(150, 10), 1.0),
    "Friedman, 500 noisy rows": (friedman, scattered(500, 10), 1.0),
    "Friedman, 500 exact rows": (friedman, scattered(500, 10), 0.0),
    "Friedman, 5,000 noisy rows": (friedman, scattered(5000, 10), 1.0),
}


def ours(points, values, fresh, iterations):
    """Seconds an iteration, and the predictions."""
    parameters = unit_variables("t", points.shape[1])
    emulator = {"chains": CHAINS, "iterations": iterations}
    with Study(
        parameters=parameters,
        outputs=["y"],
        experiments={"train": {"table": "measured.csv"}},
        simulator={"table": "runs.csv"},
        methods=[{"preset": "bmars-filter", "emulator": emulator}],
    ) as study:
        study.table("runs.csv", [*parameters, "y"], points, values)
        study.table("measured.csv", ["y"], values[:1])
        study.mmu("run-simulator")
        seconds = study.mmu("fit-bmars").cpu
        fitted = hdf5.read(study.results / "bmars-filter/emulator.h5", Emulator)
    return seconds / (CHAINS * iterations), fitted.parts[0].predict(fresh)[0][:, 0]


def compare(name, function, design, noise, options):
    rng = np.random.default_rng(options.seed)
    points = design(rng)
    fresh, values = rng.random((FRESH_POINTS, points.shape[1])), rng.normal(function(points), noise)

    def figures(seconds, mean):
        return figure(1e6 * seconds), figure(np.sqrt(np.mean((mean - function(fresh)) ** 2)))

    if options.peers:
        peer = ask_peer(options.peers, "fit_pybass.py", points=points, values=values, fresh=fresh)
    for iterations in options.iterations:
        own, against = ours(points, values, fresh, iterations), [""] * 3
        if options.peers:
            against = [*figures(**peer), f"{figure(peer['seconds'] / own[0])}x"]
        print_row(name, f"{CHAINS} × {iterations:,}", *figures(*own), *against)


def main():
    parser = parser_for(__doc__, "pyBASS")
    parser.add_argument("--iterations", type=int, nargs="+", default=[20_000, 100_000])
    options = parser.parse_args()
    if not options.peers:
        print("No --peers was given, so pyBASS is not measured.")
    some = np.random.default_rng(0).random((20, 5))
    ours(some, friedman(some), some, 100)  # compiles, if that is still to do
    print_heading("problem", "chains", "mmu, µs", "its RMSE", "pyBASS, µs", "its RMSE", "speed-up")
    for name, problem in chosen(PROBLEMS, options.only).items():
        compare(name, *problem, options)


if __name__ == "__main__":
    main()
