"""Records as the columns of a table, in the form in which a spec reads them back."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mmu_cli.arrays import Floats
from mmu_cli.problem.data import Observations, Runs, Sites
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.space import Space, Variable
from mmu_cli.spec.study import Spec
from mmu_cli.store.csv_writing import cells
from mmu_cli.workflow.tables.long_form import SideBySide
from mmu_cli.workflow.tables.sites import stated_sites

Columns = dict[str, NDArray[Any]]
Entry = TypeVar("Entry")


def variable_columns(
    variables: Sequence[Variable], values: Floats, order: Iterable[str]
) -> Columns:
    """Each variable's values, or its levels by name, in the order given."""
    columns = {each.name: cells(values[:, at], each.levels) for at, each in enumerate(variables)}
    return {name: columns[name] for name in order}


def site_columns(spec: Spec, sites: Sites, space: Space | None = None) -> Columns:
    """The inputs, and each curve's index, which is blank in the rows of other outputs."""
    space = space or spec.space
    index_of = np.array([output.index for output in space.outputs])[sites.output]
    indices = {
        output.index: np.where(index_of == output.index, sites.index, np.nan)
        for output in space.outputs
        if output.index
    }
    return variable_columns(space.inputs, sites.x, spec.inputs) | indices


def output_names(space: Space, sites: Sites) -> NDArray[Any]:
    """The name of each site's output."""
    return np.array([output.name for output in space.outputs], dtype=object)[sites.output]


def unknown_levels(space: Space, posterior: Posterior) -> list[tuple[str, ...]]:
    """The levels that each column of a posterior holds positions in, if any."""
    parameters = (unknown.parameter for unknown in posterior.unknowns)
    return [() if at is None else space.parameters[at].levels for at in parameters]


def apart_from(taken: Collection[str], entries: Mapping[str, Entry]) -> dict[str, Entry]:
    """The entries, with an underscore added to each name that is `taken`.

    This keeps a user's column, such as an input `weight`, apart from a table's own.
    """

    def renamed(name: str) -> str:
        candidate = name
        while candidate in taken or (candidate != name and candidate in entries):
            candidate += "_"
        return candidate

    return {renamed(name): entry for name, entry in entries.items()}


def experiments_rows(spec: Spec, observations: Observations) -> Columns:
    """The table `experiments`: inputs, indices, outputs and any stated sds."""
    rows = SideBySide.of(spec.space, observations)
    return (
        site_columns(spec, observations.take(rows.firsts))
        | _in_order(rows.spread(observations.value), spec.outputs)
        | _stated_sds(spec, rows, observations.sd)
    )


def simulations_rows(spec: Spec, runs: Runs) -> Columns:
    """The table `simulations`. The group's column is blank if one simulator serves every group."""
    space, grids = spec.space, [each.grid for each in runs.responses]
    values = np.hstack([each.values for each in runs.responses])
    sds = np.hstack([each.stated_sd for each in runs.responses])
    run, column = np.nonzero(~np.isnan(values))
    output = np.repeat(np.arange(len(grids)), list(map(len, grids)))[column]
    sites = stated_sites(spec, runs.x[run], output, np.concatenate(grids)[column], run)
    rows = SideBySide.of(space, sites)
    order = [*spec.inputs, *spec.parameters]
    return (
        variable_columns(space.variables, runs.points[run[rows.firsts]], order)
        | _in_order(rows.settings(), space.indices)
        | _in_order(rows.spread(values[run, column]), spec.outputs)
        | _stated_sds(spec, rows, sds[run, column])
    )


def _stated_sds(spec: Spec, rows: SideBySide, sd: Floats) -> Columns:
    """From each site's sd, a column `OUTPUT_sd` for each output that has any."""
    headings = {output.name: output.sd_name for output in spec.space.outputs}
    columns = _in_order(rows.spread(sd), spec.outputs)
    return {headings[name]: each for name, each in columns.items() if not np.isnan(each).all()}


def _in_order(columns: Columns, names: Iterable[str]) -> Columns:
    return {name: columns[name] for name in names}
