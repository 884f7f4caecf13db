"""Lines of sites along each input, through measured settings, on which figures draw their bands."""

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.designs.decades import spans_decades
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.space import Space
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.tables.sites import sites_at

MOST_LINES = 6  # along one input
FEWEST_POINTS, MOST_POINTS = 12, 60  # on a line
MOST_SITES = 3000  # on a line for each input and output; past this the lines have fewer points


def profile_sites(column: int, spec: Spec, observations: Observations) -> Sites:
    """Every scalar output, on lines along the input at `column`. A curve needs none."""
    space, settings = spec.space, np.unique(observations.x, axis=0)
    steps, through = _steps(column, space, settings), line_settings(column, space, settings)
    lines = np.repeat(through, len(steps), axis=0)
    lines[:, column] = np.tile(steps, len(through))
    points = {each.name: lines[:, at] for at, each in enumerate(space.inputs)}
    no_index = {name: np.full(len(lines), np.nan) for name in space.indices}
    return sites_at(spec, points | no_index, observations)[0]


def line_settings(column: int, space: Space, settings: Floats) -> Floats:
    """Those of the measured settings (setting, input) that lines along `column` go through.

    The input that the experiments swept most gets a line for each sweep, and any other gets one.
    Lines that hold more settings come first, and then those nearer the centre. Each group has its
    turn, and a group that was not measured borrows the first line.
    """
    firsts, counts = _sweeps(column, settings)
    widths = np.array([each.high - each.low or 1 for each in space.inputs])
    distance = (((settings[firsts] - np.median(settings, axis=0)) / widths) ** 2).sum(axis=1)
    lines = settings[firsts[np.lexsort((distance, -counts))]]
    sweeps = (counts > 1).sum()
    wanted = sweeps if sweeps and column == _most_swept(space, settings) else 0
    if space.group in (None, column):
        return lines[: np.clip(wanted, 1, MOST_LINES)]
    group = lines[:, space.group]
    new = np.setdiff1d(np.arange(len(space.groups)), group)
    borrowed = np.tile(lines[0], (len(new), 1))
    borrowed[:, space.group] = new
    turn = [(group[:at] == each).sum() for at, each in enumerate(group)] + [0] * len(new)
    lines = np.vstack([lines, borrowed])[np.argsort(turn, kind="stable")]
    return lines[: min(max(wanted + len(new), len(space.groups)), MOST_LINES)]


def _sweeps(column: int, settings: Floats) -> tuple[Ints, Ints]:
    """The first setting on each line along `column`, and the number of settings on it."""
    others = np.where(np.arange(settings.shape[1]) == column, 0.0, settings)
    return np.unique(others, axis=0, return_index=True, return_counts=True)[1:]


def _most_swept(space: Space, settings: Floats) -> int | None:
    """The input with a range along which the fewest lines hold all the settings."""
    ranged = [at for at, each in enumerate(space.inputs) if not each.levels]
    return min(ranged, key=lambda at: len(_sweeps(at, settings)[0]), default=None)


def _steps(column: int, space: Space, settings: Floats) -> Floats:
    """Its levels, or even steps over its range and the two ends of what was measured."""
    variable = space.inputs[column]
    if variable.levels:
        return np.arange(len(variable.levels), dtype=float)
    lines = len(space.inputs) * len(space.outputs)
    count = int(np.clip(MOST_SITES // lines, FEWEST_POINTS, MOST_POINTS))
    ends = settings[:, column].min(), settings[:, column].max()
    by_decades = variable.low > 0 and spans_decades(settings[:, column])
    spaced = np.geomspace if by_decades else np.linspace
    return np.union1d(spaced(variable.low, variable.high, count), ends)
