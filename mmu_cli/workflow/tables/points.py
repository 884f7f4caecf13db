"""Turn a spec's points into columns of numbers."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.designs import filling, sets
from mmu_cli.designs.sets import PointSet, check_size
from mmu_cli.errors import BadInput
from mmu_cli.grouping import distinct
from mmu_cli.problem.data import Sites
from mmu_cli.problem.expressions import constraint
from mmu_cli.problem.space import Space, Variable
from mmu_cli.problem.streams import stream
from mmu_cli.problem.warnings import collected
from mmu_cli.spec.points import Points, Scalar
from mmu_cli.spec.simulator import Design
from mmu_cli.spec.study import Spec
from mmu_cli.spec.variables import level_position
from mmu_cli.workflow.tables.checks import same_unit
from mmu_cli.workflow.tables.named_table import NamedTable, open_table

TRAIN, TEST = "experiments.train", "experiments.test"

Purpose = tuple[str | int, ...]


def of_trial(trial: int | None, *purpose: str) -> Purpose:
    """The purpose of a random stream. With no trial, it is the study's own."""
    return purpose if trial is None else (*purpose, trial)


def table_key(output: str) -> str:
    """The key under which points hold the number of the table that each value came from."""
    return f"{output}\ntable"


@dataclass(frozen=True)
class Resolver:
    """Resolves one entry of a spec. Tables also give their indices, sds and, if asked, outputs."""

    space: Space
    folder: Path
    seed: int
    purpose: Purpose
    with_outputs: bool = False
    anywhere: bool = False  # whether a table may hold values far outside their ranges
    as_written: bool = False  # cross lists in the order of their keys, and not by name
    tables: list[NamedTable] = field(default_factory=list)  # those read so far
    _drawn: Counter[Purpose] = field(default_factory=Counter)

    def resolve(self, points: Points, variables: Sequence[Variable]) -> PointSet:
        """Points that set all of `variables` and meet the constraints."""
        try:
            found = self._part(points, variables)
            missing = [each.name for each in variables if each.name not in found]
            if missing and self.tables:
                self.tables[0].require(missing)
            if missing:
                raise BadInput(f"no values are given for {', '.join(missing)}")
            if not (allowed := self._allowed(found)).any():
                raise BadInput("no point meets the constraints")
        except BadInput as error:
            raise BadInput(f"{self.purpose[0]}: {error}") from None
        return sets.take(found, allowed)

    def _part(self, points: Points, left: Sequence[Variable]) -> PointSet:
        if points.cross:
            return self._cross(points.cross, left)
        if points.join:
            return self._join(points.join, left)
        over = [each for each in left if points.over is None or each.name in points.over]
        if taken := set(points.over or ()) - {each.name for each in over}:
            raise BadInput(f"two parts of `cross` both set {', '.join(sorted(taken))}")
        if points.table:
            return self._table(points, over)
        if points.fills and not over:
            raise BadInput("there is no variable left for `grid`, `lhs` or `sobol` to set")
        if points.grid:
            return filling.grid(over, points.grid)
        if points.lhs:
            return self._random(filling.lhs, over, points.lhs, ("lhs", points.lhs))
        if points.sobol:
            return self._random(filling.sobol, over, points.sobol, ("sobol",))
        names = points.listed if self.as_written else sorted(points.listed)
        return sets.cross([{name: self._listed(name, points.listed[name])} for name in names])

    def _cross(self, parts: Sequence[Points], left: Sequence[Variable]) -> PointSet:
        """A part that does not say what it is over comes last, and takes what the others leave."""
        found: dict[int, PointSet] = {}
        is_open = [any(each.fills and not each.over for each in part.walk()) for part in parts]
        for position in np.argsort(is_open, kind="stable"):
            found[position] = self._part(parts[position], left)
            check_size(math.prod(map(sets.size, found.values())))
            left = [each for each in left if each.name not in found[position]]
        return sets.cross([found[position] for position in range(len(parts))])

    def _join(self, parts: Sequence[Points], left: Sequence[Variable]) -> PointSet:
        """Each part must set the same variables, but need not have the same outputs."""
        found: list[PointSet] = []
        for part in parts:
            found.append(self._part(part, left))
            check_size(sum(map(sets.size, found)))
        optional = set().union(*found) - {each.name for each in self.space.variables}
        blanks = [dict.fromkeys(optional, np.full(sets.size(each), np.nan)) for each in found]
        return sets.join([blank | each for blank, each in zip(blanks, found, strict=True)])

    def _table(self, points: Points, over: Sequence[Variable]) -> PointSet:
        table = open_table(points.table, points.columns, self.space, self.folder, over)
        table.require(points.over or ())
        found = table.points(over, self.with_outputs, self.anywhere)
        number = np.full(sets.size(found), float(len(self.tables)))
        self.tables.append(table)
        outputs = (each.name for each in self.space.outputs if each.name in found)
        return found | {table_key(name): number for name in outputs}

    def _random(
        self, design: filling.RandomDesign, over: Sequence[Variable], count: int, kind: Purpose
    ) -> PointSet:
        """A stream goes by what is drawn, not by its place, so joining more points moves none."""
        key = (*kind, *(each.name for each in over))
        self._drawn[key] += 1
        rng = stream(self.seed, *self.purpose, *key, self._drawn[key])
        return filling.where_allowed(design, over, count, rng, self._allowed)

    def _listed(self, name: str, values: Sequence[Scalar]) -> Floats:
        levels = next((each.levels for each in self.space.variables if each.name == name), ())
        return np.array(
            [level_position(levels, each) for each in values] if levels else values, float
        )

    def _allowed(self, points: PointSet) -> Flags:
        """Which points meet those constraints whose parameters they all set."""
        names = [each.name for each in self.space.parameters]
        testable = [
            text for text in self.space.constraints if constraint(text, names).names <= set(points)
        ]
        if not testable:
            return np.ones(sets.size(points), dtype=bool)
        from mmu_cli.sampling.constraints import allowed

        return allowed(replace(self.space, constraints=tuple(testable)), sets.matrix(points, names))


def split_points(space: Space, points: PointSet) -> tuple[Floats, Floats]:
    """x and θ, with NaN for the variables that the points do not set."""
    columns = sets.matrix(points, [each.name for each in space.variables])
    return columns[:, : len(space.inputs)], columns[:, len(space.inputs) :]


def design_points(
    points: Design,
    space: Space,
    folder: Path,
    seed: int,
    trial: int | None = None,
    takes: Collection[str] | None = None,
) -> tuple[Floats, Floats]:
    """The x and θ of a simulator's runs; of an adaptive design, those of its first round."""
    resolver = Resolver(space, folder, seed, of_trial(trial, "simulator.design"))
    variables = space.simulated(takes)
    return split_points(space, resolver.resolve(points.known_ahead(variables), variables))


def training_points(spec: Spec, trial: int | None) -> tuple[PointSet, list[NamedTable]]:
    """The points of `experiments.train`, and the tables that they were read from."""
    resolver = _resolver(spec, TRAIN, trial)
    points = resolver.resolve(spec.experiments.train, spec.space.inputs)
    missing = [each.name for each in spec.space.outputs if each.name not in points]
    if missing and spec.reality is None:
        resolver.tables[0].require(missing)
    return points, resolver.tables


def testing_points(spec: Spec, trial: int | None, as_written: bool = False) -> PointSet | None:
    """The points of `experiments.test`, if there are any.

    Lists are crossed in the order of their names or, with `as_written`, in the spec's order.
    """
    if spec.experiments.test is None:
        return None
    resolver = _resolver(spec, TEST, trial, as_written)
    return resolver.resolve(spec.experiments.test, spec.space.inputs)


def written_order(spec: Spec, test: Sites) -> Ints:
    """The order of the test sites in which the first list that the spec names changes slowest.

    They are stored with the lists in order of name, so that reordering keys changes no result.
    """
    parts = spec.experiments.test.walk() if spec.experiments.test else ()
    if all(list(each.listed) == sorted(each.listed) for each in parts):
        return np.arange(len(test))
    points = testing_points(spec, None, as_written=True) or {}
    x = sets.matrix(points, [each.name for each in spec.space.inputs])
    return np.argsort(distinct(np.vstack([x, test.x]))[1][len(x) :], kind="stable")


def wanted_indices(spec: Spec, points: Points | None) -> dict[str, Floats]:
    """The index values that points of the experiments name, for each curve.

    A table that cannot be read names none: its own stage says why.
    """
    curves = [each for each in spec.space.outputs if each.index]
    found: dict[str, list[Any]] = {each.name: [[]] for each in curves}
    for part in points.walk() if points and curves else ():
        given = {
            name: np.array(values, float)
            for name, values in part.listed.items()
            if name in spec.space.indices
        }
        with collected(), suppress(BadInput):
            if part.table:
                table = open_table(
                    part.table, part.columns, spec.space, spec.folder, spec.space.inputs
                )
                given = table.points((), with_outputs=spec.reality is None)
        for each in curves:
            index = given.get(each.index, np.empty(0))
            is_measured = points is spec.experiments.train and each.name in given
            found[each.name].append(index[~np.isnan(given[each.name] if is_measured else index)])
    return {name: np.unique(np.concatenate(parts)) for name, parts in found.items()}


def check_units(spec: Spec, *others: NamedTable) -> None:
    """Refuse a name that has one unit in one of the spec's tables, and another in another."""
    space, parts = spec.space, spec.simulator.parts.values()
    experiments = [each for each in (spec.experiments.train, spec.experiments.test) if each]
    entries: list[tuple[Any, Sequence[Variable]]] = [
        *((each, space.inputs) for points in experiments for each in points.walk()),
        *(
            (each, space.variables)
            for part in parts
            if part.design
            for each in part.design.known_ahead(space.variables).walk()
        ),
        *((part, space.simulated(part.takes)) for part in parts),
    ]
    entries = [(each, variables) for each, variables in entries if each.table]
    if len(entries) + len(others) < 2:
        return
    tables = list(others)
    for each, variables in entries:
        with collected(), suppress(BadInput):
            top = open_table(each.table, each.columns, space, spec.folder, variables, top_only=True)
            tables.append(top)
    for name in space.column_names:
        stated = [(each.table.name, unit) for each in tables if (unit := each.unit(name))]
        for (one, unit), (other, other_unit) in pairwise(stated):
            if not same_unit(unit, other_unit):
                raise BadInput(
                    f"{name} is in {unit} in {one}, and in {other_unit} in {other}. "
                    "Nothing is converted, so make the two agree"
                )


def _resolver(spec: Spec, key: str, trial: int | None, as_written: bool = False) -> Resolver:
    purpose, with_outputs = of_trial(trial, key), spec.reality is None
    return Resolver(
        spec.space, spec.folder, spec.seed, purpose, with_outputs, key == TEST, as_written
    )
