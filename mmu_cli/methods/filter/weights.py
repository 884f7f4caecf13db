"""From the emulator's draws and the measurements to a weight for each sample."""

import math

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.methods.emulator import to_unit
from mmu_cli.methods.filter.record import FilterPosterior
from mmu_cli.methods.options import FilterOptions
from mmu_cli.methods.task import Task

LEAST_INFLUENCE = 1e-3  # below it, an experiment cannot rule a sample out of a product


def bins_for(options: FilterOptions, draws: int) -> int:
    """The bins of a histogram of so many draws: as the spec says, or by Sturges' rule."""
    return options.bins or math.ceil(math.log2(draws)) + 1


def histogram_density(draws: Floats, measured: float, bins: int) -> Floats:
    """The height at the measurement of each sample's histogram of (draw, sample).

    The bins are equal and span the draws. Draws that do not vary give no weight.
    """
    low, high = draws.min(axis=0), draws.max(axis=0)
    density = np.zeros(len(low))
    near = np.flatnonzero((low <= measured) & (measured <= high) & (low < high))
    low, width = low[near], (high[near] - low[near]) / bins

    def bin_of(values: Floats | float) -> Floats:
        return np.minimum(np.floor((values - low) / width), bins - 1)

    density[near] = (bin_of(draws[:, near]) == bin_of(measured)).mean(axis=0) / width
    return density


def merged(log_weight: Floats, options: FilterOptions, influence: Floats | None = None) -> Floats:
    """Several log weights (row, sample) as one. Each row counts by its `influence`, at most 1."""
    if influence is None:
        influence = np.ones(len(log_weight))
    counted = influence > 0
    if options.combine == "product":
        return influence[counted] @ log_weight[counted]
    with np.errstate(divide="ignore"):
        return np.log(influence @ np.exp(log_weight))


def normalised(log_weight: Floats, physical: Flags, options: FilterOptions) -> Floats | None:
    """The weights of the physical samples in the top share, summing to 1. None if all are zero."""
    if options.combine == "unweighted":
        return physical / physical.sum()
    log_weight = np.where(physical, log_weight, -np.inf)
    if np.isneginf(log_weight).all():
        return None
    weight = np.exp(log_weight - log_weight.max())
    if options.top < 1:
        weight[np.argsort(-weight, kind="stable")[max(1, round(options.top * len(weight))) :]] = 0
    return weight / weight.sum()


def weights_at(task: Task, posterior: FilterPosterior, x: Floats, samples: Ints) -> Floats:
    """The weights of some samples at each setting: (sample, setting).

    Where the experiments nearby give these samples no weight, the weights over all are used.
    """
    options, overall = task.method.filter, posterior.weight[0, samples]
    if options.local is None:
        return np.broadcast_to(overall[:, None], (len(samples), len(x)))
    weights = np.empty((len(samples), len(x)))
    for column, setting in enumerate(x):
        influence = _influence(task, posterior.settings, setting, options.local)
        near = normalised(
            merged(posterior.log_weight, options, influence), posterior.physical, options
        )
        weights[:, column] = near[samples] if near is not None and near[samples].any() else overall
    return weights


def _influence(task: Task, settings: Floats, x: Floats, reach: float) -> Floats:
    """A Gaussian kernel, 1 at the nearest setting. Two levels are a whole range apart."""
    inputs = task.space.inputs
    gaps = to_unit(inputs, settings) - to_unit(inputs, x)
    squared = (np.where([bool(each.levels) for each in inputs], gaps != 0, gaps) ** 2).sum(axis=1)
    influence = np.exp(-(squared - squared.min()) / (2 * reach**2))
    return np.where(influence < LEAST_INFLUENCE, 0.0, influence)
