"""Simulator runs that were made elsewhere."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.designs.sets import PointSet
from mmu_cli.errors import BadInput
from mmu_cli.problem.data import Response, Runs
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.workflow.tables.curves import common_grid
from mmu_cli.workflow.tables.long_form import experiment_numbers, rows_by_number, rows_of
from mmu_cli.workflow.tables.named_table import NamedTable, open_table
from mmu_cli.workflow.tables.points import split_points


def runs_from_table(
    path: Path,
    columns: Mapping[str, str | int],
    space: Space,
    takes: Collection[str] | None = None,
    gives: Collection[str] | None = None,
) -> Runs:
    """NaN stands for the variables that the simulator does not take, and the outputs not given."""
    table = open_table(path, columns, space)
    variables, outputs = space.simulated(takes), gives or [each.name for each in space.outputs]
    table.require([*(each.name for each in variables), *outputs])
    points = {name: values for name, values in table.outputs(space).items() if name in outputs}
    points |= table.indices(space) | {each.name: table.variable(each) for each in variables}
    _check_one_simulator(table, space)
    for variable in variables:
        _check_overlap(path, variable, points[variable.name])

    run = experiment_numbers(space, points)
    x, theta = (each[np.unique(run, return_index=True)[1]] for each in split_points(space, points))
    try:
        responses = tuple(_response(output, points, run) for output in space.outputs)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    gave_any = np.any([~np.isnan(each.values).all(axis=1) for each in responses], axis=0)
    return Runs(x, theta, responses).take(gave_any)


def _response(output: Output, points: PointSet, run: Ints) -> Response:
    count = run.max() + 1
    if output.name not in points:
        return common_grid([None] * count)
    rows = rows_of(output, points, run)
    if not len(rows):
        raise BadInput(f"no run has a value for {output.name}")
    if not output.index:
        values = np.full((count, 1), np.nan)
        values[run[rows], 0] = points[output.name][rows]
        return Response(np.array([np.nan]), values)
    by_run = [rows[each] for each in rows_by_number(run[rows], count)]
    grid, values = points[output.index], points[output.name]
    return common_grid([(grid[each], values[each]) if len(each) else None for each in by_run])


def _check_one_simulator(table: NamedTable, space: Space) -> None:
    group = None if space.group is None else space.inputs[space.group].name
    if group and group in table and len(set(table.table.texts(table.positions[group]))) > 1:
        raise BadInput(
            f"{table.table.path} has runs of more than one {group}. Remove that column if one "
            "simulator serves every group, or give each its own table in `simulator.by_group`"
        )


def _check_overlap(path: Path, variable: Variable, values: Floats) -> None:
    """Runs may reach past a range, but runs that miss it altogether are in other units."""
    if values.min() > variable.high or values.max() < variable.low:
        raise BadInput(
            f"{path}: {variable.name} runs from {values.min():g} to {values.max():g}, outside its "
            f"range in the spec, {variable.low:g} to {variable.high:g}. Check its units"
        )
