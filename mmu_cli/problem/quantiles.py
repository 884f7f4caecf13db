"""The quantiles of the distributions that a spec can name."""

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Variable


def quantile(variable: Variable, shares: Floats) -> Floats:
    """The values below which these shares of a variable's prior lie, once it is cut to the range.

    Levels are equally likely, and are given as their positions.
    """
    prior, low, high = variable.prior, variable.low, variable.high
    if variable.levels:
        return np.minimum(np.floor(shares * len(variable.levels)), high)
    if prior.kind == "uniform":
        return low + (high - low) * shares
    if prior.kind == "log-uniform":
        return low * (high / low) ** shares
    if prior.kind == "normal":
        return _cut_normal(prior.mean, prior.sd, low, high, shares).clip(low, high)
    with np.errstate(divide="ignore"):
        ends = np.log([max(low, 0), high])
    return np.exp(_cut_normal(prior.mean, prior.sd, ends[0], ends[1], shares)).clip(low, high)


def _cut_normal(mean: float, sd: float, low: float, high: float, shares: Floats) -> Floats:
    """A range above the mean is mirrored, since only the lower tail keeps its precision."""
    from scipy.special import ndtr, ndtri

    sign = -1 if low > mean else 1
    below, above = ndtr(sign * (np.array([low, high]) - mean) / sd)
    return mean + sign * sd * ndtri(below + (above - below) * shares)
