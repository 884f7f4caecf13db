"""A process for more scattered runs than a sampler can afford to solve against at every step.

The mean is exact, since its weights are found once. The covariance is that given a subset of the
runs, scaled so that it matches the exact process's leave-one-out errors at the other runs.
"""

from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.gp import evidence
from mmu_cli.gp.crossing import uncrossed
from mmu_cli.gp.link import slope_of
from mmu_cli.gp.process import GaussianProcess, Thinning
from mmu_cli.gp.shape import ROUNDING, Shape, solve

EXACT_UP_TO = 1500
MOST_RUNS = 20_000
KEPT = 800


def thinned(
    shape: Shape, points: Floats, values: Floats, noisy: bool, mixed: Ints
) -> GaussianProcess:
    """`mixed` is a random order of the runs."""
    points, values = points[mixed], values[mixed]
    shape = replace(shape, log_nugget=max(shape.log_nugget, np.log(ROUNDING * len(values))))
    solver, link, _ = solve(shape, uncrossed(points), values)
    variance = evidence.misfit(solver) / len(values)
    nugget = variance * np.exp(shape.log_nugget)
    mean, spread = evidence.leave_one_out(solver)
    spread = variance * spread
    surprise = max(1.0, float(np.mean((solver.values - mean) ** 2 / spread)))
    thinning = Thinning(
        KEPT, solver.weights / variance, np.array([mean, surprise * spread])[:, np.argsort(mixed)]
    )
    process = GaussianProcess(
        points, values, *shape.kernel, variance, nugget, np.array(link), thinning=thinning
    )
    others = slice(KEPT, KEPT + 2000)
    coarse = process.predict(points[others])[1] / slope_of(link, mean[others]) ** 2
    inflation = surprise * np.mean((spread[others] - nugget) / np.maximum(coarse, 1e-300))
    return replace(
        process, roughness=0.0 if noisy else nugget, inflation=max(float(inflation), 0.0)
    )
