"""Lines of sites along each input, on which figures draw the prediction bands."""

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.space import Space
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.tables.sites import sites_at

POINTS_ON_A_LINE = 60


def profile_sites(column: int, spec: Spec, observations: Observations) -> Sites:
    """Curves are drawn along their index instead, so only scalar outputs are here."""
    line = _line_along(column, spec.space, observations)
    points = {each.name: line[:, at] for at, each in enumerate(spec.space.inputs)}
    no_index = {each.index: np.full(len(line), np.nan) for each in spec.space.outputs if each.index}
    return sites_at(spec, points | no_index, observations)[0]


def _line_along(column: int, space: Space, observations: Observations) -> Floats:
    """Settings (point, input) across one input's range or levels, once for each group."""
    variable = space.inputs[column]
    steps = np.linspace(variable.low, variable.high, len(variable.levels) or POINTS_ON_A_LINE)
    line = np.tile(_centre(space, observations), (len(steps), 1))
    line[:, column] = steps
    if space.group in (None, column):
        return line
    lines = np.tile(line, (len(space.groups), 1))
    lines[:, space.group] = np.repeat(np.arange(len(space.groups)), len(line))
    return lines


def _centre(space: Space, observations: Observations) -> Floats:
    """The median measured value of each range, and the first of each input's levels."""
    median = np.quantile(np.unique(observations.x, axis=0), 0.5, axis=0, method="lower")
    return np.where([bool(each.levels) for each in space.inputs], 0.0, median)
