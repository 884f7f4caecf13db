"""Points, which are written one way wherever a spec needs them, and what is refused of them."""

import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from mmu_cli.designs.sets import MAX_POINTS
from mmu_cli.problem.options import Options
from mmu_cli.problem.space import Space, Variable
from mmu_cli.spec.document import Keys
from mmu_cli.spec.faults import BadEntry, suggestion
from mmu_cli.spec.variables import level_position
from mmu_cli.store.table_sources import as_cells, files_of

KINDS = ("table", "grid", "lhs", "sobol", "cross", "join")

Scalar = bool | int | float | str
Headings = dict[str, str | int]
Count = Annotated[int, Field(ge=1, le=MAX_POINTS)]


def _as_list(values: object) -> object:
    listed = values if isinstance(values, list | tuple) else [values]
    if not listed or not all(isinstance(value, Scalar) for value in listed):
        raise ValueError("expected a list of numbers or of levels, such as [1, 2, 4]")
    numbers = (value for value in listed if isinstance(value, int | float))
    if not all(abs(number) <= sys.float_info.max for number in numbers):
        raise ValueError("expected finite numbers")
    return listed


Values = Annotated[tuple[Scalar, ...], BeforeValidator(_as_list)]


def table_source(value: Any) -> Any:
    """A table as a spec or a caller gives it, in the form that `read_table` takes."""
    if value is None:
        return None
    if not isinstance(value, list | tuple):
        part = _table_part(value)
        return (part,) if isinstance(part, np.ndarray) else part
    if not value:
        raise ValueError("the list of files is empty")
    return tuple(map(_table_part, value))


def _table_part(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if hasattr(value, "reset_index") and hasattr(value, "columns"):  # a pandas DataFrame
        if value.columns.has_duplicates:
            raise ValueError(
                f"two columns are named {value.columns[value.columns.duplicated()][0]!r}"
            )
        named = [
            name for name in value.index.names if name is not None and name not in value.columns
        ]
        value = dict((value.reset_index(named) if named else value).items())
    elif isinstance(value, np.ndarray) and value.dtype.names:
        value = {name: value[name] for name in value.dtype.names}
    elif isinstance(value, np.ndarray):
        return as_cells(value)
    if not isinstance(value, Mapping) or not value:
        raise ValueError(
            "expected a file, a list of files, or a mapping from names to files or values"
        )
    return {
        str(name): os.fspath(each) if isinstance(each, str | os.PathLike) else as_cells(each)
        for name, each in value.items()
    }


_ENTRIES = {"type": "object", "additionalProperties": {"type": ["string", "array", "number"]}}
_PARTS = [{"type": "string"}, _ENTRIES]
TableSource = Annotated[
    Any,
    PlainValidator(table_source),
    WithJsonSchema({"anyOf": [*_PARTS, {"type": "array", "items": {"anyOf": _PARTS}}]}),
]


class Points(Options):
    """One of the keys below, or lists of values by name, which stand for all their combinations."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Values] = Field(init=False)

    table: TableSource = None
    """A file with one point a row; or several, as a list or by the names that each holds."""
    columns: Headings = Field(default={})
    """For each name that the table calls something else, its heading or column number, from 1."""
    grid: Count | None = None
    """So many evenly spaced values of each range, ends included, and every level."""
    lhs: Count | None = None
    """So many points of a maximin Latin hypercube."""
    sobol: Count | None = None
    """So many points of a scrambled Sobol sequence. Raising the number keeps the earlier points."""
    over: tuple[str, ...] | None = Field(default=None, min_length=1)
    """The variables that `grid`, `lhs`, `sobol` or `table` sets. By default, all that are left."""
    cross: tuple["Points", ...] | None = Field(default=None, min_length=1)
    """Every combination of several sets of points, each over variables of its own."""
    join: tuple["Points", ...] | None = Field(default=None, min_length=1)
    """Several sets of points over the same variables, one after another."""

    @property
    def listed(self) -> dict[str, tuple[Scalar, ...]]:
        return self.__pydantic_extra__

    @property
    def parts(self) -> tuple["Points", ...]:
        return self.cross or self.join or ()

    @property
    def fills(self) -> bool:
        """Whether these points are spread over ranges, and not given one by one."""
        return bool(self.grid or self.lhs or self.sobol)

    def walk(self) -> Iterator["Points"]:
        """These points and all that they are made of."""
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def tables(self) -> list[str]:
        """The files that the points are read from."""
        return [file for each in self.walk() if each.table for file in files_of(each.table)]

    @property
    def is_random(self) -> bool:
        return any(each.lhs or each.sobol for each in self.walk())

    def known_ahead(self, variables: Sequence[Variable]) -> "Points":
        """Those of the points that depend on no result: all of them, but for an adaptive design."""
        return self

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [kind for kind in KINDS if getattr(self, kind) is not None]
        if len(kinds) > 1:
            raise ValueError(f"combine {' and '.join(kinds)} with `cross` or `join`")
        if kinds and self.listed:
            name = next(iter(self.listed))
            raise ValueError(
                f"unknown key {name!r} beside `{kinds[0]}`, which may take `over` or `columns`; "
                "to combine it with lists of values, use `cross`"
            )
        if self.over and (self.parts or not kinds):
            raise ValueError("`over` goes with `grid`, `lhs`, `sobol` or `table`")
        if self.over and len(set(self.over)) < len(self.over):
            raise ValueError("`over` repeats a name")
        if self.columns and not self.table:
            raise ValueError("`columns` goes with `table`")
        return self


def is_far_outside(variable: Variable, values: Any) -> Any:
    """Which values lie more than the range's own width outside it, and so are taken for slips."""
    width = variable.high - variable.low
    return (values < variable.low - width) | (values > variable.high + width)


def out_of_range(variable: Variable) -> str:
    """The end of a message about a value that `is_far_outside`."""
    return f"is far outside the range of {variable.name}, {variable.low:g} to {variable.high:g}"


def check_points(
    points: Points,
    keys: Keys,
    space: Space,
    variables: Sequence[Variable],
    indices: Collection[str] = (),
    anywhere: bool = False,
) -> None:
    """Raise a `BadEntry` unless the points at `keys` set only `variables` and `indices`.

    Their values must lie in or near the variables' ranges, unless they may be `anywhere`.
    """
    by_name = {each.name: each for each in variables}
    for name, values in points.listed.items():
        if name not in by_name and name not in indices:
            hint = suggestion(name, [*by_name, *indices, *KINDS])
            raise BadEntry(f"{name!r} is not a variable that can be set here{hint}", *keys, name)
        for value in values:
            if problem := _misfit(value, by_name.get(name), anywhere):
                raise BadEntry(f"{value!r} {problem}", *keys, name)
    for name in points.over or ():
        if name not in by_name:
            hint = suggestion(name, by_name)
            raise BadEntry(f"{name!r} is not a variable that can be set here{hint}", *keys, "over")
    check_columns(points.columns, keys, space)
    for position, part in enumerate(points.parts):
        within = (*keys, "cross" if points.cross else "join", position)
        check_points(part, within, space, variables, indices, anywhere)


def check_columns(columns: Headings, keys: Keys, space: Space) -> None:
    """Raise a `BadEntry` unless a table's `columns` give names of the spec a column each."""
    known = space.column_names
    for name, column in columns.items():
        if name not in known:
            problem = f"{name!r} is not in the spec; write NAME IN THE SPEC: HEADING IN THE TABLE"
            raise BadEntry(f"{problem}{suggestion(name, known)}", *keys, "columns", name)
        if isinstance(column, int) and column < 1:
            raise BadEntry(f"columns are numbered from 1, not {column}", *keys, "columns", name)
        if list(columns.values()).count(column) > 1 and not name.endswith("_sd"):
            raise BadEntry(f"column {column!r} is given to two names", *keys, "columns", name)


def _misfit(value: Scalar, variable: Variable | None, anywhere: bool) -> str:
    if variable and variable.levels:
        if level_position(variable.levels, value) is None:
            return f"is not a level{suggestion(str(value), variable.levels)}"
    elif isinstance(value, str | bool):
        return "is not a number"
    elif variable and not anywhere and is_far_outside(variable, value):
        return out_of_range(variable)
    return ""
