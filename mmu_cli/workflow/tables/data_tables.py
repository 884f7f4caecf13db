"""The `experiments` and `simulations` tables, in the form in which a spec reads them back."""

from collections.abc import Iterable

import numpy as np

from mmu_cli.problem.data import Observations, Runs
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.tables.columns import Columns, site_columns, variable_columns
from mmu_cli.workflow.tables.long_form import SideBySide
from mmu_cli.workflow.tables.sites import stated_sites


def experiments_rows(spec: Spec, observations: Observations) -> Columns:
    rows = SideBySide.of(spec.space, observations)
    sds = _in_order(rows.spread(observations.sd), spec.outputs)
    headings = {output.name: output.sd_name for output in spec.space.outputs}
    return (
        site_columns(spec, observations.take(rows.firsts))
        | _in_order(rows.spread(observations.value), spec.outputs)
        | {headings[name]: sd for name, sd in sds.items() if not np.isnan(sd).all()}
    )


def simulations_rows(spec: Spec, runs: Runs) -> Columns:
    """A simulator that serves every group leaves the group's column blank."""
    space, grids = spec.space, [each.grid for each in runs.responses]
    values = np.hstack([each.values for each in runs.responses])
    run, column = np.nonzero(~np.isnan(values))
    output = np.repeat(np.arange(len(grids)), list(map(len, grids)))[column]
    sites = stated_sites(spec, runs.x[run], output, np.concatenate(grids)[column], run)
    rows = SideBySide.of(space, sites)
    order = [*spec.inputs, *spec.parameters]
    return (
        variable_columns(space.variables, runs.points[run[rows.firsts]], order)
        | _in_order(rows.settings(), space.indices)
        | _in_order(rows.spread(values[run, column]), spec.outputs)
    )


def _in_order(columns: Columns, names: Iterable[str]) -> Columns:
    return {name: columns[name] for name in names}
