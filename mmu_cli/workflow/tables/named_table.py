"""A user's table, read by the names that the spec gives its columns, and checked cell by cell."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.designs import sets
from mmu_cli.designs.sets import PointSet
from mmu_cli.errors import BadInput
from mmu_cli.grouping import distinct
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.spec.points import is_far_outside, out_of_range
from mmu_cli.store.table import Column, Expected, Table, name_and_unit
from mmu_cli.store.table_sources import Source, read_table
from mmu_cli.workflow.tables import checks
from mmu_cli.workflow.tables.wide_form import Wide, index_unit, laid_out, wide_columns


def line_key(output: str) -> str:
    """The key, which no name can be, under which points hold the line of each value."""
    return f"{output}\nline"


@dataclass(frozen=True)
class NamedTable:
    """The `columns` that a table has for the spec's names.

    Each output's values are a matrix (row, point): a row holds one point of a curve in long form,
    and a whole curve in wide form. `measured` holds the index values at which each was measured.
    """

    table: Table
    space: Space
    columns: Mapping[str, Column]
    measured: Mapping[str, Floats] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def require(self, names: Collection[str]) -> None:
        """Refuse the table unless it has a column for each name."""
        if missing := [name for name in names if name not in self]:
            raise _no_column(self.table, missing[0], missing[0])

    def unit(self, name: str) -> str:
        """The unit in a name's heading, if it has one."""
        if name not in self:
            curves = (
                each for each in self.space.outputs if each.index == name and each.name in self
            )
            return next((index_unit(self.columns[each.name], each) for each in curves), "")
        heading = self.columns[name].heading
        unit = name_and_unit(heading)[1] if heading != name else ""
        return "" if unit.casefold() in checks.NO_UNITS else unit

    @cached_property
    def wide(self) -> dict[str, Wide]:
        """The layout of each curve, and of its sd, if the table is in wide form."""
        curves = {
            name: output
            for output in self.space.outputs
            for name in (output.name, output.sd_name)
            if output.index and name in self
        }
        if all(self.columns[name].cells.ndim == 1 for name in curves):
            return {}
        for output in self.space.outputs:
            if output.sd_name in curves and self.columns[output.sd_name].cells.ndim == 1:
                del curves[output.sd_name]
        for output in curves.values():
            self._check_unit(output.index, output.index_unit)
        count = self._common_length(set(self.columns) - {*curves, *self.space.indices})
        return {
            name: laid_out(
                self.columns[name],
                output,
                count,
                self._numbers(output.index, output.index_unit) if output.index in self else None,
                self.measured.get(output.name),
            )
            for name, output in curves.items()
        }

    @cached_property
    def size(self) -> int:
        """Its number of rows: in wide form, of experiments or runs."""
        if not self.wide:
            return self._common_length(self.columns) or 1
        counts = {each.column.cells.shape[each.transposed] for each in self.wide.values()}
        if len(counts) > 1:
            raise BadInput(f"{self.table.name}: its outputs differ in their number of curves")
        return counts.pop()

    def variable(self, variable: Variable, anywhere: bool = True) -> Floats:
        """Its value in each row, which must lie in or near its range unless `anywhere`."""
        column = self.columns[variable.name]
        if variable.levels:
            values = column.levels(variable.levels)
        else:
            values = self._numbers(variable.name, variable.unit, (variable.low, variable.high))
        column.refuse(np.isnan(values), _missing(variable.name))
        if not anywhere:
            column.refuse(is_far_outside(variable, values), out_of_range(variable))
        return self._by_row(variable.name, values)[:, 0]

    def values(self, output: Output, simulated: bool = False) -> Floats:
        """An output's values (row, point), with NaN in missing cells."""
        values = self._numbers(output.name, output.unit)
        if simulated:
            problem = f"{checks.past_bounds(output)}. If that run failed, write NA for it"
            self._column(output.name).refuse(checks.is_far_past_bounds(output, values), problem)
        values = self._by_row(output.name, values)
        if output.index and (lost := np.isnan(self.index(output)) & ~np.isnan(values)).any():
            transposed = output.name in self.wide and self.wide[output.name].transposed
            self.columns[output.index].refuse(
                lost.T if transposed else lost, _missing(output.index)
            )
        return values

    def index(self, output: Output) -> Floats:
        """The index of each of an output's values; NaN for a scalar."""
        if output.name in self.wide:
            grid = self.wide[output.name].grid
            return np.broadcast_to(grid, (self.size, grid.shape[1]))
        if not output.index:
            return np.full((self.size, 1), np.nan)
        self.require([output.index])
        return self._indices[output.index]

    def require_indices(self) -> None:
        """Refuse a row at which nothing could be predicted, as it leaves every index blank."""
        if not self.wide and all(each.index in self for each in self.space.outputs):
            blank = np.all([np.isnan(each[:, 0]) for each in self._indices.values()], axis=0)
            index = self.space.indices[0]
            self.columns[index].refuse(blank, _missing(index))

    def sd(self, output: Output) -> Floats | None:
        """The stated sd of each of an output's values, if the table has any."""
        name = output.sd_name
        if name not in self:
            return None
        own, written = output.unit or self.unit(output.name), self.unit(name)
        if written and not checks.same_unit(written, own) and (own or written == "%"):
            raise BadInput(
                f"{self.table.name}: {name} is in {written}, and must be in the unit of "
                f"{output.name}. Nothing is converted; for a share, use `noise.relative`"
            )
        values = self._numbers(name)
        self._column(name).refuse(values < 0, "is a negative standard deviation")
        if name in self.wide and not np.array_equal(
            self.wide[name].grid[0], self.index(output)[0], True
        ):
            raise BadInput(
                f"{self.table.name}: {name} is not at the {output.index} of {output.name}"
            )
        return self._by_row(name, values)

    def lines(self, name: str) -> Floats:
        """The line of the file on which each of a name's values stands."""
        column = self._column(name)
        return self._by_row(
            name, np.broadcast_to(column.lines.astype(float), column.cells.shape[::-1]).T
        )

    def points(
        self, variables: Sequence[Variable], with_outputs: bool = False, anywhere: bool = True
    ) -> PointSet:
        """The table in long form: those `variables` that it has, indices, sds and maybe outputs."""
        settings = {
            each.name: self.variable(each, anywhere) for each in variables if each.name in self
        }
        by_output = {
            output: self._cells(output, with_outputs, settings) for output in self.space.outputs
        }
        if self.wide:
            return self._lengthened(settings, by_output)
        cells = self._indices | {
            key: each for own in by_output.values() for key, each in own.items()
        }
        return settings | {name: each[:, 0] for name, each in cells.items()}

    def check_replicates(self, output: Output, values: Floats, settings: PointSet) -> None:
        """Warn if an ignored column tells apart the rows that are taken for replicates."""
        used = {place for each in self.columns.values() for place in each.places}
        ignored = [
            each
            for each in self.table.columns
            if each.places[0] not in used and each.cells.shape == (self.size,)
        ]
        if ignored and settings:
            rows, points = np.nonzero(~np.isnan(values))
            setting = distinct(sets.matrix(settings, list(settings)))[1][rows]
            site = distinct(np.column_stack([setting, self.index(output)[rows, points]]))[1]
            labels = (each.take(rows) for each in ignored)
            checks.warn_of_mixed_replicates(
                labels, output.name, values[rows, points], setting, site
            )

    def _cells(self, output: Output, with_values: bool, settings: PointSet) -> dict[str, Floats]:
        cells = {} if (sd := self.sd(output)) is None else {output.sd_name: sd}
        if with_values and output.name in self:
            cells[output.name] = self.values(output)
            cells[line_key(output.name)] = self.lines(output.name)
            self.check_replicates(output, cells[output.name], settings)
        return cells

    def _lengthened(self, settings: PointSet, by_output: Mapping[Output, PointSet]) -> PointSet:
        """A row for each curve's point, which outputs with the same index share."""
        parts, keys = [], ["row\n", *self.space.indices]
        for output, cells in by_output.items():
            if output.name in self or (cells and not output.index):
                index = self.index(output)
                cells = cells | {keys[0]: np.arange(self.size, dtype=float)[:, None]}
                cells |= {output.index: index} if output.index else {}
                kept = ~np.isnan(index) | (not output.index)
                parts.append({key: np.broadcast_to(cells[key], kept.shape)[kept] for key in cells})
        places = np.vstack([sets.matrix(part, keys) for part in parts])
        firsts, row = distinct(places)
        points = sets.take(settings, places[firsts, 0].astype(int))
        starts = np.cumsum([sets.size(part) for part in parts[:-1]], dtype=int)
        for part, rows in zip(parts, np.split(row, starts), strict=True):
            for key in part.keys() - {keys[0]}:
                points.setdefault(key, np.full(len(firsts), np.nan))[rows] = part[key]
        return sets.take(points, np.argsort(places[firsts, 0], kind="stable"))

    @cached_property
    def _indices(self) -> dict[str, Floats]:
        units = {each.index: each.index_unit for each in self.space.outputs if each.index in self}
        return {
            name: self._by_row(name, self._numbers(name, units[name])) for name in sorted(units)
        }

    def _column(self, name: str) -> Column:
        return self.wide[name].column if name in self.wide else self.columns[name]

    def _numbers(self, name: str, unit: str = "", allowed: tuple[float, float] = (0, 0)) -> Floats:
        """As they are laid out. No value within `allowed` is taken for a fill value."""
        column = self.columns[name] if name in self.space.indices else self._column(name)
        self._check_unit(name, unit)
        values = column.numbers()
        column.refuse(
            checks.is_fill_value(values) & ((values < allowed[0]) | (values > allowed[1])),
            "is a usual fill value, far from the rest of its column. Write NA for a missing value",
        )
        return values

    def _check_unit(self, name: str, unit: str) -> None:
        if unit and (written := self.unit(name)) and not checks.same_unit(written, unit):
            raise BadInput(
                f"{self.table.name} has {name} in {written}, and the spec has it in {unit}. "
                "Nothing is converted, so make the two agree"
            )

    def _by_row(self, name: str, cells: Floats) -> Floats:
        if name in self.wide:
            return self.wide[name].by_curve(cells)
        return np.broadcast_to(cells.reshape(-1, 1), (self.size, 1))

    def _common_length(self, names: Collection[str]) -> int | None:
        """Of names that have one value a row. A single value that stands alone holds for all."""
        lengths = {}
        for name in sorted(names):
            column = self.columns[name]
            if column.cells.size not in column.cells.shape:
                raise BadInput(
                    f"{column.sheet.name} has {column.cells.shape[1]} columns for {name}. Only an "
                    f"output with an `index` has several; name each, as in `{name}, OTHER: FILE`"
                )
            if column.cells.size > 1 or column.sheet.cells.size > 1:
                lengths[column.cells.size] = f"{column.cells.size:,} of {name}"
        if len(lengths) > 1:
            raise BadInput(
                f"{self.table.name} has {' and '.join(lengths.values())}. Each needs one value a "
                "row; or give the files a column with the same heading, to match their rows by"
            )
        return next(iter(lengths), None)


def open_table(
    source: Source,
    columns: Mapping[str, str | int],
    space: Space,
    folder: Path,
    variables: Sequence[Variable],
    top_only: bool = False,
) -> NamedTable:
    """A table that may set `variables`.

    `columns` holds the heading or number of each name that the table does not use itself.
    """
    table = read_table(source, folder, _expected(space, columns, variables), top_only)
    return NamedTable(table, space, _by_name(table, space, columns))


def _by_name(table: Table, space: Space, columns: Mapping[str, str | int]) -> dict[str, Column]:
    """The column of each name that the table has.

    A curve takes only what the other names leave, since `T1` may be an input beside the curve `T`.
    """
    names = space.column_names
    index_of = {name: each.index for each in space.outputs for name in (each.name, each.sd_name)}
    written = {name_and_unit(each.heading)[0]: each for each in table.columns}
    written |= {each.heading: each for each in table.columns}
    exact = {name: written[name] for name in names if name in written}
    found: dict[str, Column] = {}
    for name in sorted(names, key=lambda it: (bool(index_of.get(it)), it not in columns, -len(it))):
        others = [*found.values(), *(each for other, each in exact.items() if other != name)]
        taken = [] if name in columns else others
        if column := _find(table, columns.get(name, name), index_of.get(name, ""), taken):
            found[name] = column
        elif name in columns:
            raise _no_column(table, name, columns[name])
    lacking = [each for each in space.outputs if each.index and each.name not in found]
    for only in lacking if len(lacking) == 1 else ():
        if unnamed := wide_columns(_left(table, found.values()), "", only.index):
            found[only.name] = unnamed
    return found


def _expected(
    space: Space, columns: Mapping[str, str | int], variables: Sequence[Variable]
) -> Expected:
    headings = {name: columns.get(name, name) for name in space.column_names}
    named = {name: heading for name, heading in headings.items() if isinstance(heading, str)}
    is_of_runs = any(each in space.parameters for each in variables)
    return Expected(
        list(named.values()),
        [named[each.name] for each in variables if each.name in named],
        [] if is_of_runs else [each.name for each in space.parameters],
        [level for each in space.variables for level in each.levels],
    )


def _find(table: Table, heading: str | int, index: str, taken: Collection[Column]) -> Column | None:
    if isinstance(heading, int):
        return table.columns[heading - 1] if heading <= len(table.columns) else None
    if index and (wide := wide_columns(_left(table, taken), heading, index)):
        return Table(table.name, _left(table, [wide])).find(heading) or wide
    column = table.find(heading)
    return None if column in taken else column


def _left(table: Table, taken: Collection[Column]) -> list[Column]:
    used = {place for each in taken for place in each.places}
    return [each for each in table.columns if each.places[0] not in used]


def _missing(name: str) -> str:
    return f"marks a missing value, but {name} is needed here"


def _no_column(table: Table, name: str, column: str | int) -> BadInput:
    if headings := [each for each in (*table.headings, *table.unread) if each]:
        has, example = f"its headings are {', '.join(headings[:30])}", "HEADING"
    else:
        has, example = f"it has {len(table.columns)} columns and no header", "NUMBER"
    return BadInput(
        f"{table.name} has no column {column!r}: {has}. Rename or add one; "
        f"a table that the spec names can also be given `columns: {{{name}: {example}}}`"
    )
