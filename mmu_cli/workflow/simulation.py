"""The simulator's runs in memory: from its design, through its results, to one record."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.designs.coverage import warn_of_narrow_runs, where_they_lie
from mmu_cli.errors import BadInput, ModelFailed
from mmu_cli.execution.models import ModelSetup, collect
from mmu_cli.execution.results import Result
from mmu_cli.execution.runs import Failure, Run, listing, numbered
from mmu_cli.methods.runtime import Runtime, Simulate
from mmu_cli.problem.data import Response, Round, Runs
from mmu_cli.problem.space import Output, Space
from mmu_cli.spec.simulator import Simulator
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.tables.curves import ROUNDING, Curve, common_grid, rising
from mmu_cli.workflow.tables.points import design_points
from mmu_cli.workflow.tables.run_tables import runs_from_table, unsound_runs


@dataclass(frozen=True)
class Batch:
    """The runs of one group's simulator, or of the only one. `points` is (run, variable).

    `planned` counts the runs of an adaptive design's later rounds too.
    """

    group: str | None
    simulator: Simulator
    setup: ModelSetup
    points: Floats
    runs: list[Run]
    planned: int = 0

    @property
    def title(self) -> str:
        """How a message names its simulator."""
        return "the simulator" if self.group is None else f"the simulator of {self.group}"

    def complaint(self, failures: Sequence[tuple[Run, Failure]]) -> str:
        """A message that lists the failed runs, and says where in the design they lie."""
        count = f"{len(failures):,} of {len(self.runs):,}"
        failed = np.isin([run.number for run in self.runs], [run.number for run, _ in failures])
        where = where_they_lie(self.setup.spec.space.variables, self.points, failed)
        return f"{count} runs of {self.title} failed:\n{listing(failures)}" + (
            f"\n{where}" if len(failures) > 1 and not failed.all() else ""
        )

    def unsound(self, results: Mapping[str, Result]) -> list[tuple[Run, Failure]]:
        """The runs whose results show, beside the others, that they failed: a curve that stops
        short, a fill value, or a value far past a bound."""
        runs = [run for run in self.runs if run.key in results]
        found = [results[run.key] for run in runs]
        reasons = unsound_runs(self.setup.spec, self.setup.outputs, found)
        return [(runs[at], Failure(f"its {reason}")) for at, reason in reasons.items()]

    def tolerates(self, failures: int) -> bool:
        """Whether `allow_failures` permits so many failed runs."""
        return failures / (self.planned or len(self.runs)) <= self.simulator.allow_failures

    def in_memory(self, jobs: int) -> tuple[dict[str, Result], list[tuple[Run, Failure]]]:
        """Make all of the runs, and save none: the results by key, and the failures."""
        with self.setup.started(jobs) as model:
            return collect(model, self.runs)

    def record(self, results: Mapping[str, Result]) -> Runs:
        """The runs that have a result, as a record which lists the rest as failed."""
        rows = [row for row, run in enumerate(self.runs) if run.key in results]
        found = [results[self.runs[row].key] for row in rows]
        space = self.setup.spec.space
        responses = tuple(
            _response(output, found)
            if output in self.setup.outputs
            else common_grid([None] * len(found))
            for output in space.outputs
        )
        x, theta = np.hsplit(self.points[rows], [len(space.inputs)])
        return Runs(x, theta, responses).with_failed(np.delete(self.points, rows, axis=0))


def design_is_random(spec: Spec) -> bool:
    """Whether any simulator's design is drawn afresh in each trial."""
    return any(part.design and part.design.is_random for part in spec.simulator.parts.values())


def batches_of(spec: Spec, trial: int | None = None, rounds: Sequence[Round] = ()) -> list[Batch]:
    """Every run that the spec asks for. A table asks for none.

    An adaptive design asks for its first round, and for the later `rounds` that have been chosen.
    """
    if design := spec.simulator.adaptive:
        first = np.hstack(design_points(design, spec.space, spec.folder, spec.seed, trial))
        every = np.vstack([first, *(each.points for each in rounds)])
        repeated = every.repeat(spec.simulator.replicates, axis=0)[: design.adaptive]
        return [replace(batch_at(spec, None, repeated, 1), planned=design.adaptive)]
    batches: list[Batch] = []
    for group, part in sorted(spec.simulator.parts.items()):
        if part.design:
            points = design_points(
                part.design, spec.space, spec.folder, spec.seed, trial, part.takes
            )
            number = 1 + sum(len(each.runs) for each in batches)
            repeated = np.hstack(points).repeat(part.replicates, axis=0)
            batches.append(batch_at(spec, group, repeated, number))
    return batches


def make_runs(spec: Spec, trial: int | None, jobs: int) -> Runs:
    """The runs of one trial's design. Nothing is saved."""
    made = {}
    for batch in batches_of(spec, trial):
        results, failures = batch.in_memory(jobs)
        for run, failure in batch.unsound(results):
            failures.append((run, failure))
            del results[run.key]
        if not batch.tolerates(len(failures)):
            raise ModelFailed(batch.complaint(failures))
        made[batch.group] = batch.record(results)
    return with_tables(spec, made)


def with_tables(spec: Spec, made: Mapping[str | None, Runs]) -> Runs:
    """The runs of every simulator: those `made` for each group, and those that tables hold."""
    space = spec.space
    parts = []
    for group, part in sorted(spec.simulator.parts.items()):
        runs = runs_from_table(spec, part) if part.table else made[group]
        if group is not None:
            runs.x[:, space.group] = space.groups.index(group)
        parts.append(runs)
    runs = replace(_stacked(space, parts), stochastic=_stated_stochastic(spec.simulator))
    warn_of_narrow_runs(space, runs)
    return runs


def simulate(spec: Spec, x: Floats, theta: Floats, jobs: int = 1) -> Runs:
    """The simulator at these points, row for row. No run may fail."""
    space, points = spec.space, np.hstack([x, theta])
    parts, order = [], []
    for group, part in spec.simulator.parts.items():
        rows = np.arange(len(x))
        if group is not None:
            rows = rows[x[:, space.group] == space.groups.index(group)]
        if part.table and len(rows):
            raise BadInput("the runs come from a table, so there is no simulator to run")
        if len(rows):
            batch = batch_at(spec, group, points[rows], first=1)
            results, failures = batch.in_memory(jobs)
            if failures:
                raise ModelFailed(batch.complaint(failures))
            parts.append(batch.record(results))
            order.append(rows)
    return _stacked(space, parts).take(np.concatenate(order).argsort())


def runtime_with_simulator(spec: Spec, jobs: int = 1) -> Runtime:
    """A method's runtime, through which it can call the spec's simulator."""
    return Runtime(
        jobs, simulate=partial(simulate, spec, jobs=jobs), simulator=partial(_started, spec, jobs)
    )


@contextmanager
def _started(spec: Spec, jobs: int) -> Iterator[Simulate]:
    """With `allow_failures`, a run that fails, or whose curve stops short, gives NaN."""
    space, parts = spec.space, spec.simulator.parts
    setups = {group: ModelSetup(spec, part, part.gives) for group, part in parts.items()}
    with ExitStack() as stack:
        models = {group: stack.enter_context(each.started(jobs)) for group, each in setups.items()}

        def call(group: int | None, points: Floats, wanted: Mapping[int, Floats]) -> Floats:
            name = None if group is None else space.groups[group]
            batch = batch_at(spec, name, points, 1, setups[name])
            values = np.full((len(points), sum(map(len, wanted.values()))), np.nan)
            for run, outcome in models[name].run(batch.runs):
                found = outcome if isinstance(outcome, Failure) else _at(outcome, space, wanted)
                if not isinstance(found, Failure):
                    values[run.number - 1] = found
                elif not batch.simulator.allow_failures:
                    raise ModelFailed(
                        f"{batch.title} failed at {run.where}: {found}\nNarrow the ranges, or set "
                        "allow_failures, which rules out the parameters at which it fails"
                    )
            return values

        yield call


def _at(result: Result, space: Space, wanted: Mapping[int, Floats]) -> Floats | Failure:
    """A result's outputs at the index values that are wanted of each, side by side."""
    values: list[Floats] = []
    for position, index in wanted.items():
        if not (output := space.outputs[position]).index:
            values.append(np.array([result[output.name]]))
            continue
        grid, curve = rising((result[output.index], result[output.name]))
        slack = ROUNDING * (grid[-1] - grid[0])
        if index[0] < grid[0] - slack or index[-1] > grid[-1] + slack:
            reach = f"{output.index} = {grid[0]:g} to {grid[-1]:g}"
            return Failure(f"its {output.name} reaches only from {reach}")
        values.append(np.interp(index, grid, curve))
    return np.concatenate(values)


def batch_at(
    spec: Spec, group: str | None, points: Floats, first: int, setup: ModelSetup | None = None
) -> Batch:
    """A run of one group's simulator at each of the points, numbered from `first`."""
    part = spec.simulator.parts[group]
    setup = setup or ModelSetup(spec, part, part.gives)
    taken = spec.space.simulated(part.takes)
    columns = {
        each.name: [each.levels[int(at)] for at in column] if each.levels else column
        for each, column in zip(spec.space.variables, points.T.tolist(), strict=True)
        if each in taken
    }
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return Batch(group, part, setup, points, numbered(map(setup.row, rows), first))


def _stated_stochastic(simulator: Simulator) -> bool | None:
    """What the spec says, if it says the same of every group's simulator."""
    stated = {part.stochastic for part in simulator.parts.values()}
    return stated.pop() if len(stated) == 1 else None


def _response(output: Output, results: Sequence[Result]) -> Response:
    name, sd = output.name, output.sd_name
    if output.index:
        return common_grid(
            [(each[output.index], each[name]) for each in results],
            [(each[output.index], each[sd]) if sd in each else None for each in results],
        )
    values, sds = (np.array([[it.get(key, np.nan)] for it in results], float) for key in (name, sd))
    return Response(np.array([np.nan]), values, None if np.isnan(sds).all() else sds)


def _stacked(space: Space, parts: Sequence[Runs]) -> Runs:
    if len(parts) == 1:
        return parts[0]
    responses = tuple(
        _stacked_response(output, [part.responses[at] for part in parts])
        for at, output in enumerate(space.outputs)
    )
    x, theta = np.vstack([part.x for part in parts]), np.vstack([part.theta for part in parts])
    failed = [part.points[:0] if part.failed is None else part.failed for part in parts]
    return Runs(x, theta, responses).with_failed(np.vstack(failed))


def _stacked_response(output: Output, parts: Sequence[Response]) -> Response:
    values = [part.values for part in parts]
    sds = [part.stated_sd for part in parts]
    if not output.index:
        is_stated = any(part.sd is not None for part in parts)
        return Response(parts[0].grid, np.vstack(values), np.vstack(sds) if is_stated else None)

    def curves(tables: list[Floats]) -> list[Curve | None]:
        rows = ((part.grid, row) for part, own in zip(parts, tables, strict=True) for row in own)
        return [None if np.isnan(row).all() else (grid, row) for grid, row in rows]

    return common_grid(curves(values), curves(sds))
