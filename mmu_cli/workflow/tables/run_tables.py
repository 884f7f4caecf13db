"""Simulator runs that were made elsewhere, and the faults that any run is checked for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.designs import sets
from mmu_cli.designs.coverage import where_they_lie
from mmu_cli.errors import BadInput
from mmu_cli.grouping import distinct, rows_by_label
from mmu_cli.problem.data import Response, Runs
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.problem.warnings import warn
from mmu_cli.spec.simulator import Simulator
from mmu_cli.spec.study import Spec
from mmu_cli.store.csv_reading import listed
from mmu_cli.workflow.tables import checks
from mmu_cli.workflow.tables.curves import Curve, common_grid, short_curves
from mmu_cli.workflow.tables.long_form import experiment_numbers, rows_of
from mmu_cli.workflow.tables.named_table import NamedTable, open_table
from mmu_cli.workflow.tables.points import check_units, split_points, wanted_indices

Curves = list[Curve | None]  # one for each run
FILL_VALUE = "is a usual fill value, far from the other runs' values"


def runs_from_table(spec: Spec, simulator: Simulator) -> Runs:
    """The runs in one simulator's table, less those that failed.

    NaN stands for the variables that the simulator does not take, and the outputs not given.
    """
    space, variables = spec.space, spec.space.simulated(simulator.takes)
    outputs = [each for each in space.outputs if each.name in (simulator.gives or spec.outputs)]
    table = open_table(simulator.table, simulator.columns, space, spec.folder, variables)
    table = replace(table, measured=wanted_indices(spec, spec.experiments.train))
    table.require([each.name for each in variables] + [each.name for each in outputs])
    check_units(spec)
    settings = {each.name: table.variable(each) for each in variables}
    _check_one_simulator(table, space)
    for variable in variables:
        _check_overlap(table, variable, settings[variable.name])

    run = np.arange(table.size)  # of each row
    if not table.wide:
        indices = {each.index: table.index(each)[:, 0] for each in outputs if each.index}
        run = experiment_numbers(space, settings | indices)
    firsts = np.unique(run, return_index=True)[1]
    x, theta = split_points(space, sets.take(settings, firsts))
    has_repeats = len(distinct(np.hstack([x, theta]))[0]) < len(firsts)
    wanted, blank = needed_indices(spec), common_grid([None] * len(firsts))
    responses = dict.fromkeys(space.outputs, blank)
    short: dict[int, str] = {}
    for output in outputs:
        values = table.values(output, simulated=True)
        if np.isnan(values).all():
            raise BadInput(f"{table.table.name}: no run has a value for {output.name}")
        if has_repeats:
            table.check_replicates(output, values, settings)
        responses[output], its_short = _response(table, output, values, run, wanted)
        short |= its_short
    runs = Runs(x, theta, tuple(responses.values()))

    lacking = {each.name: np.isnan(responses[each].values).all(axis=1) for each in outputs}
    is_short = np.isin(np.arange(len(firsts)), list(short))
    failed = is_short | np.all(list(lacking.values()), axis=0)
    reasons = {f"the first one's {short[min(short)]}" if short else "": is_short}
    reasons["they have no result"] = failed & ~is_short
    for name, lost in lacking.items():
        reasons[f"only for {name}, of which they have no value"] = lost & ~failed
    for why, lost in reasons.items():
        if lost.any():
            where = where_they_lie(space.variables, runs.points, lost)
            _warn_of_dropped(table, variables[0], firsts[lost], len(lost), f"{why}. {where}")
    return runs.take(~failed).with_failed(runs.points[failed])


def _warn_of_dropped(
    table: NamedTable, any_one: Variable, rows: Ints, total: int, why: str
) -> None:
    lines = table.lines(any_one.name)[rows, 0].astype(int).tolist()
    warn(
        "dropped-runs",
        f"{table.table.name}: {len(rows):,} of {total:,} runs are left out "
        f"({listed(table.columns[any_one.name].sheet.row_word, lines)}): {why} The emulator has to "
        "guess there: make those runs again, or narrow the ranges",
    )


def unsound_runs(
    spec: Spec, outputs: Sequence[Output], results: Sequence[Mapping[str, Any]]
) -> dict[int, str]:
    """The position of each result that shows beside the others that its run has failed, and why.

    A result holds each output's number or curve, and each curve's index values, by name.
    """
    if not results:
        return {}
    reasons: dict[int, str] = {}
    wanted = needed_indices(spec)
    for output in outputs:
        if output.index:
            curves = [(each[output.index], each[output.name]) for each in results]
            short = short_curves(curves, wanted[output.name], output.index)
            reasons |= {run: f"{output.name} {why}" for run, why in short.items()}
        by_run = [np.array(each[output.name], float, ndmin=1) for each in results]
        values = np.concatenate(by_run)
        run = np.repeat(np.arange(len(by_run)), list(map(len, by_run)))
        for bad, problem in (
            (checks.is_far_past_bounds(output, values), checks.past_bounds(output)),
            (checks.is_fill_value(values), FILL_VALUE),
        ):
            for at, value in zip(run[bad].tolist(), values[bad], strict=True):
                reasons[at] = f"{output.name} = {value:g} {problem}"
    return dict(sorted(reasons.items()))


def needed_indices(spec: Spec) -> dict[str, Floats]:
    """The index values at which each curve is measured or tested, as far as the spec says.

    A question may take in the whole of a curve, so with any, both of its ends are needed.
    """
    train, test = (
        wanted_indices(spec, each) for each in (spec.experiments.train, spec.experiments.test)
    )
    ends = [-np.inf, np.inf] if spec.questions else []
    return {name: np.unique([*train[name], *test[name], *ends]) for name in train}


def _response(
    table: NamedTable, output: Output, values: Floats, run: Ints, wanted: Mapping[str, Floats]
) -> tuple[Response, dict[int, str]]:
    """One output of every run, and the runs whose curves stop short, which have NaN in it."""
    try:
        if not output.index:
            return _scalar_response(table, output, values[:, 0], run), {}
        curves, sds = _curves(table, output, values, run)
        short = short_curves(curves, wanted[output.name], output.index)
        whole = [None if at in short else each for at, each in enumerate(curves)]
        return common_grid(whole, sds), {at: f"{output.name} {why}" for at, why in short.items()}
    except BadInput as error:
        raise BadInput(f"{table.table.name}: {error}") from None


def _scalar_response(table: NamedTable, output: Output, values: Floats, run: Ints) -> Response:
    rows = rows_of(output, {output.name: values}, run)

    def by_run(column: Floats) -> Floats:
        gathered = np.full((run.max() + 1, 1), np.nan)
        gathered[run[rows], 0] = column[rows]
        return gathered

    sd = table.sd(output)
    return Response(np.array([np.nan]), by_run(values), None if sd is None else by_run(sd[:, 0]))


def _curves(table: NamedTable, output: Output, values: Floats, run: Ints) -> tuple[Curves, Curves]:
    """Each run's curve, and the curve of its stated sds."""
    index = table.index(output)

    def by_run(cells: Floats) -> Curves:
        rows, points = np.nonzero(~np.isnan(cells) & ~np.isnan(values))
        return [
            (index[rows[own], points[own]], cells[rows[own], points[own]]) if len(own) else None
            for own in rows_by_label(run[rows], run.max() + 1)
        ]

    sd = table.sd(output)
    return by_run(values), [] if sd is None else by_run(np.broadcast_to(sd, values.shape))


def _check_one_simulator(table: NamedTable, space: Space) -> None:
    group = None if space.group is None else space.inputs[space.group].name
    if group and group in table and len(set(table.columns[group].texts())) > 1:
        raise BadInput(
            f"{table.table.name} has runs of more than one {group}. Remove that column if one "
            "simulator serves every group, or give each its own table in `simulator.by_group`"
        )


def _check_overlap(table: NamedTable, variable: Variable, values: Floats) -> None:
    """Runs may reach past a range, but runs that miss it altogether are in other units."""
    if values.min() > variable.high or values.max() < variable.low:
        raise BadInput(
            f"{table.table.name}: {variable.name} runs from {values.min():g} to {values.max():g}, "
            f"outside its range in the spec, {variable.low:g} to {variable.high:g}. Check its units"
        )
