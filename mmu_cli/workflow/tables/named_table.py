"""A user's table, read by the names that the spec gives its columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.errors import BadInput
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.spec.points import is_far_outside, out_of_range
from mmu_cli.store.csv_layout import composed, name_and_unit
from mmu_cli.store.csv_reading import read_table
from mmu_cli.store.csv_table import Table


@dataclass(frozen=True)
class NamedTable:
    table: Table
    positions: Mapping[str, int]  # of the names that it has

    def __contains__(self, name: str) -> bool:
        return name in self.positions

    def require(self, names: Collection[str]) -> None:
        if missing := [name for name in names if name not in self]:
            raise _no_column(self.table, missing[0], missing[0])

    def variable(self, variable: Variable, anywhere: bool = True) -> Floats:
        """Its values, which must lie in or near its range unless `anywhere`."""
        column = self.positions[variable.name]
        if variable.levels:
            values = self.table.levels(column, variable.levels)
        else:
            values = self._numbers(variable.name, variable.unit)
        self.table.refuse(np.isnan(values), column, f"is no value for {variable.name}")
        if not anywhere:
            self.table.refuse(is_far_outside(variable, values), column, out_of_range(variable))
        return values

    def outputs(self, space: Space) -> dict[str, Floats]:
        """Those of the outputs that it has, with NaN in their missing cells."""
        found = {}
        for output in (each for each in space.outputs if each.name in self):
            found[output.name] = values = self._numbers(output.name, output.unit)
            if output.index:
                self.require([output.index])
                lost = np.isnan(self._numbers(output.index, output.index_unit)) & ~np.isnan(values)
                self.table.refuse(lost, self.positions[output.index], f"is no {output.index}")
        return found

    def indices(self, space: Space) -> dict[str, Floats]:
        return {name: self._numbers(name) for name in space.indices if name in self}

    def sds(self, space: Space) -> dict[str, Floats]:
        names = {output.sd_name: output.unit for output in space.outputs}
        found = {name: self._numbers(name, unit) for name, unit in names.items() if name in self}
        for output in (each for each in space.outputs if each.sd_name in self):
            self._check_sd_unit(output)
        for name, values in found.items():
            self.table.refuse(values < 0, self.positions[name], "is a negative standard deviation")
        return found

    def _check_sd_unit(self, output: Output) -> None:
        """The spec may give no unit, yet the table may show that an sd is not in its output's."""
        own, written = output.unit or self._unit(output.name), self._unit(output.sd_name)
        if written and composed(written) != composed(own) and (own or written == "%"):
            raise BadInput(
                f"{self.table.path}: {output.sd_name} is in {written}, and must be in the unit of "
                f"{output.name}. Nothing is converted; for a share, use `noise.relative`"
            )

    def _unit(self, name: str) -> str:
        heading = self.table.headings[self.positions[name]] if name in self else name
        return name_and_unit(heading)[1] if heading != name else ""

    def _numbers(self, name: str, unit: str = "") -> Floats:
        heading = self.table.headings[self.positions[name]]
        if unit and (written := self._unit(name)) and composed(written) != composed(unit):
            raise BadInput(
                f"{self.table.path}: the column {heading!r} is not in {unit}, the spec's unit for "
                f"{name}. Nothing is converted, so make the two agree"
            )
        return self.table.numbers(self.positions[name])


def open_table(path: Path, columns: Mapping[str, str | int], space: Space) -> NamedTable:
    """`columns` holds the heading or number of each name that the table does not use itself."""
    names = space.column_names
    headings = {name: columns.get(name, name) for name in names}
    table = read_table(path, [each for each in headings.values() if isinstance(each, str)])
    positions = {name: _mapped(table, name, column) for name, column in columns.items()}
    exact = {name: table.find(name) for name in names if name in table.headings}
    for name in sorted(set(names) - columns.keys()):
        taken = {*positions.values(), *(at for other, at in exact.items() if other != name)}
        if (position := table.find(name)) is not None and position not in taken:
            positions[name] = position
    return NamedTable(table, positions)


def _mapped(table: Table, name: str, column: str | int) -> int:
    position = table.find(column) if isinstance(column, str) else column - 1
    if position is None or position >= len(table.headings):
        raise _no_column(table, name, column)
    return position


def _no_column(table: Table, name: str, column: str | int) -> BadInput:
    if any(table.headings):
        has, example = f"its headings are {', '.join(table.headings[:30])}", "HEADING"
    else:
        has, example = f"it has {len(table.headings)} columns and no header", "NUMBER"
    return BadInput(
        f"{table.path} has no column {column!r}: {has}. Rename or add one; "
        f"a table that the spec names can also be given `columns: {{{name}: {example}}}`"
    )
