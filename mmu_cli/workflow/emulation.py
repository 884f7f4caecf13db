"""A fitted emulator at any inputs and parameters, as tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.emulator import Emulator, Part, to_unit
from mmu_cli.problem.data import Runs, Sites
from mmu_cli.problem.results import Prediction
from mmu_cli.problem.space import Space
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.result_tables import ROWS_IN_A_CHUNK, at_sites, draw_rows
from mmu_cli.workflow.tables.columns import Columns, variable_columns
from mmu_cli.workflow.tables.points import split_points
from mmu_cli.workflow.tables.sites import sites_at, stated_sites, table_of_points

QUANTILES = {"q05": 0.05, "q50": 0.5, "q95": 0.95}


def points_to_emulate(source: Any, spec: Spec, runs: Runs) -> tuple[Sites, Floats]:
    """Every output at the rows of a table, and each site's θ (site, parameter).

    A curve whose index the table does not give is taken on the runs' grid.
    """
    space = spec.space
    table = table_of_points(source, spec, space.variables)
    is_run = [np.isfinite(column).any() for column in runs.points.T]
    table.require([each.name for each, run in zip(space.variables, is_run, strict=True) if run])
    points, grids = table.points(space.variables), [each.grid for each in runs.responses]
    output = np.repeat(np.arange(len(grids)), list(map(len, grids)))
    on_grids = stated_sites(spec, np.zeros((len(output), 0)), output, np.concatenate(grids), output)
    sites, rows = sites_at(spec, points, on_grids)
    return sites, split_points(space, points)[1][rows]


def summary_rows(
    spec: Spec,
    method: str,
    emulator: Emulator,
    sites: Sites,
    theta: Floats,
    further: Mapping[str, float],
) -> Iterator[Columns]:
    """Chunks of the table of `emulate`: the mean, the sd and quantiles at each site.

    `theta` is (site, parameter), and `further` maps the heading of each added column to its
    probability.
    """
    quantiles = QUANTILES | dict(further)
    for start in range(0, len(sites), ROWS_IN_A_CHUNK):
        chunk = slice(start, start + ROWS_IN_A_CHUNK)
        some, figures = sites.take(chunk), np.empty((2 + len(quantiles), len(theta[chunk])))
        for part, rows, unit in _by_part(spec.space, emulator, some, theta[chunk]):
            figures[:, rows] = part.summary(unit, some.index[rows], list(quantiles.values()))
        after = dict(zip(["mean", "sd", *quantiles], figures, strict=True))
        yield at_sites(spec, method, {}, some, after, _parameters(spec, theta[chunk]))


def joint_draw_rows(
    spec: Spec,
    method: str,
    emulator: Emulator,
    sites: Sites,
    theta: Floats,
    count: int,
    rng: np.random.Generator,
) -> Iterator[Columns]:
    """Chunks of a table of `count` draws, each of one function over all the sites."""
    draws = np.empty((count, len(sites)))
    for part, rows, unit in _by_part(spec.space, emulator, sites, theta):
        draws[:, rows] = part.draws(unit, sites.index[rows], count, rng)
    prediction = Prediction(("emulator",), draws[None], np.full(draws.shape, 1 / count))
    return draw_rows(spec, method, sites, prediction, _parameters(spec, theta))


def _by_part(
    space: Space, emulator: Emulator, sites: Sites, theta: Floats
) -> Iterator[tuple[Part, Ints, Floats]]:
    """Each part that serves some of the sites, with those and their points on the unit scale."""
    unit = to_unit(space.variables, np.hstack([sites.x, theta]))
    return ((part, rows, unit[rows]) for part, rows in emulator.parts_serving(space, sites))


def _parameters(spec: Spec, theta: Floats) -> Columns:
    return variable_columns(spec.space.parameters, theta, spec.parameters)
