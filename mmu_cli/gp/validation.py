"""How well a shape predicts runs that it is not shown.

The likelihood is a poor judge between shapes. It counts the faintest pattern in the runs as much as
the largest, and in a crossed design it hardly sees the gaps between a factor's rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from mmu_cli.arrays import Floats
from mmu_cli.gp import evidence
from mmu_cli.gp.crossing import Crossing
from mmu_cli.gp.kernel import LEVEL
from mmu_cli.gp.link import from_latent, slope_of
from mmu_cli.gp.shape import Shape, solve


@dataclass(frozen=True)
class Validated:
    """`error` is a CRPS in the outputs' units. `surprise` is the mean squared z-score."""

    shape: Shape
    error: float
    surprise: float


def validate(shape: Shape, crossing: Crossing, values: Floats) -> Validated:
    """Leave out each run or, in a crossed design, each row of each continuous factor."""
    solver, link, likelihood = solve(shape, crossing, values)
    if not np.isfinite(likelihood):
        return Validated(shape, np.inf, 1.0)
    continuous = (solver.owns & (shape.kernel.family < LEVEL)).any(axis=1)
    factors = np.flatnonzero(continuous & (crossing.sizes > 2) & (len(solver.owns) > 1))
    folds = [evidence.leave_level_out(solver, factor) for factor in factors.tolist()]
    error, surprises = 0.0, []
    for mean, variance in folds or [evidence.leave_one_out(solver)]:
        surprises.append(np.mean((mean - solver.values) ** 2 / variance) + 1e-300)
        with np.errstate(all="ignore"):
            sd = np.sqrt(surprises[-1] * variance) * slope_of(link, mean)
            error += _normal_crps(from_latent(link, mean) - values[crossing.order], sd)
    surprise = max(surprises) * len(values) / evidence.misfit(solver)
    return Validated(shape, error if np.isfinite(error) else np.inf, surprise)


def _normal_crps(miss: Floats, sd: Floats) -> float:
    z = miss / sd
    per_sd = z * (2 * ndtr(z) - 1) + np.sqrt(2 / np.pi) * np.exp(-z * z / 2) - np.pi**-0.5
    return float(np.mean(sd * per_sd))
