"""Weights that vary with the input, so that a prediction leans on the experiments near it."""

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.emulator import to_unit
from mmu_cli.methods.filter.record import FilterPosterior
from mmu_cli.methods.filter.weights import merged, normalised
from mmu_cli.methods.task import Task

LEAST_INFLUENCE = 1e-3  # below it, an experiment cannot rule a sample out of a product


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
