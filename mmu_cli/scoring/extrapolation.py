"""Where a prediction extrapolates: past the measurements, or past the simulator's runs."""

import numpy as np

from mmu_cli.arrays import Flags
from mmu_cli.problem.data import Runs, Sites
from mmu_cli.problem.space import Space


def unmeasured(space: Space, observations: Sites, sites: Sites) -> Flags:
    """Whether each site is beyond the measurements of its output.

    It is if an input, or a curve's index, is outside the range that was measured, or if an input
    is at a level that was not.
    """
    beyond = np.ones(len(sites), dtype=bool)
    has_levels = [bool(each.levels) for each in space.inputs] + [False]
    for output in np.intersect1d(observations.output, sites.output):
        known, rows = observations.output == output, sites.output == output
        measured = [*observations.x[known].T, observations.index[known]]
        asked = [*sites.x[rows].T, sites.index[rows]]
        past = [
            ~np.isin(new, old) & ~np.isnan(new)
            if is_level
            else (new < old.min()) | (new > old.max())
            for old, new, is_level in zip(measured, asked, has_levels, strict=True)
        ]
        beyond[rows] = np.any(past, axis=0)
    return beyond


def past_the_grid(runs: Runs, sites: Sites) -> Flags:
    """Whether a site's index is past either end of the runs' curves."""
    first, last = np.array([each.grid[[0, -1]] for each in runs.responses])[sites.output].T
    return (sites.index < first) | (sites.index > last)


def outside_runs(space: Space, runs: Runs, sites: Sites, slack: float = 0) -> Flags:
    """Whether a site is past the runs of its output in some input or index, or at a level unrun.

    An input may pass them by `slack`, as a share of their span.
    """
    outside = past_the_grid(runs, sites)
    for output, response in enumerate(runs.responses):
        x = runs.x[~np.isnan(response.values).all(axis=1)]
        beyond = np.zeros(len(sites), dtype=bool)
        for variable, run, asked in zip(space.inputs, x.T, sites.x.T, strict=True):
            if np.isnan(run).all():
                continue
            low, high = np.nanmin(run), np.nanmax(run)
            past = np.maximum(low - asked, asked - high) > slack * (high - low)
            beyond |= ~np.isin(asked, run) if variable.levels else past
        outside |= beyond & (sites.output == output)
    return outside
