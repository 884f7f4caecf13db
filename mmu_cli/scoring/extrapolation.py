"""Where a prediction extrapolates: past the measurements, or past the simulator's runs."""

import numpy as np

from mmu_cli.arrays import Flags
from mmu_cli.designs.measured_region import MeasuredRegion
from mmu_cli.problem.data import Runs, Sites
from mmu_cli.problem.space import Space


def unmeasured(space: Space, observations: Sites, sites: Sites) -> Flags:
    """Whether each site is outside its output's `MeasuredRegion`, or in a group that has none."""
    beyond = np.ones(len(sites), dtype=bool)
    for output in np.intersect1d(observations.output, sites.output):
        measured, rows = observations.take(observations.output == output), sites.output == output
        asked = sites.take(rows)
        nearest = MeasuredRegion(space, measured).nearest(asked)
        moved = np.column_stack([asked.x - nearest.x, asked.index - nearest.index])
        beyond[rows] = np.nan_to_num(moved).any(axis=1)
        if space.group is not None:
            group = asked.x[:, space.group]
            beyond[rows] |= ~np.isin(group, measured.x[:, space.group]) & ~np.isnan(group)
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
