"""Curves in wide form: a column for each value of the index, or a matrix with the index apart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.errors import BadInput
from mmu_cli.problem.space import Output
from mmu_cli.problem.warnings import warn
from mmu_cli.store.table import Column, composed, folded, name_and_unit, number

_VALUE = r"(?P<value>-?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d+)?)"
_UNITS = r" ?(?P<index_unit>(?!sd\b)[^\W\d_]*)[)\]]?{suffix}(?: ?[(\[](?P<unit>[^()\[\]]*)[)\]])?"
_BETWEEN = r"(?:[.-]|[\s_@:=(\[]*)"


@dataclass(frozen=True)
class Wide:
    """How a matrix holds curves. `grid` is (curve, point), with one row if they share it."""

    column: Column
    transposed: bool
    grid: Floats

    def by_curve(self, cells: Floats) -> Floats:
        """Anything that is laid out as the matrix is, as (curve, point)."""
        cells = cells.reshape(len(cells), -1)
        return cells.T if self.transposed else cells


def wide_columns(columns: Sequence[Column], name: str, index: str) -> Column | None:
    """Those headed like `y_0.5`, `y(0.5)` or `y t=0.5`, as one matrix. `name` may be blank."""
    pattern = _pattern(name, index)
    matches = [(each, pattern.fullmatch(composed(each.heading))) for each in columns]
    found = [(each, match) for each, match in matches if match and each.cells.ndim == 1]
    if len(found) < 2:
        return None
    for key in "unit", "index_unit":
        if len(units := {match[key] for _, match in found if match[key]}) > 1:
            raise BadInput(
                f"{found[0][0].sheet.name}: the columns of {name or 'the curve'} are in "
                f"{' and '.join(sorted(units))}. Nothing is converted, so make them agree"
            )
    unit = found[0][1]["unit"]
    return Column.matrix(f"{name} ({unit})" if unit else name, [each for each, _ in found], True)


def laid_out(
    column: Column, output: Output, count: int | None, index: Floats | None, measured: Floats | None
) -> Wide:
    """Which way a matrix of curves lies, and at which values of the index.

    `count` is the number of experiments or runs, if other columns show it. `index` is the table's
    own column of index values, if it has one, and `measured` are those of the measurements.
    """
    shape = column.cells.reshape(len(column.cells), -1).shape
    values = [number(match["value"]) for match in _in_headings(column, output)]
    headed = np.array(values) if values else None
    if index is None and headed is None and shape[0] - 1 == count != shape[1]:
        index, column = column.take(slice(1)).numbers(), column.take(slice(1, None))
        shape = column.cells.shape
    if index is not None and 1 in index.shape:
        index = index.ravel()
    transposed = _is_transposed(column, output, shape, count, index)
    if index is not None and index.ndim == 2:
        if index.shape != shape:
            raise _misfit(column, output, shape, f"its {output.index} is {_size(index.shape)}")
        return Wide(column, transposed, index.T if transposed else index)
    grid = _grid(column, output, shape[not transposed], index, None if transposed else headed)
    if index is None and _only_count(grid):
        grid = _meaning_of_numbers(column, output, grid, measured)
    if len(np.unique(grid[~np.isnan(grid)])) < len(grid):
        raise _misfit(column, output, shape, f"a value of {output.index} is repeated or missing")
    return Wide(column, transposed, grid[None])


def value_in_heading(heading: str, output: Output) -> float | None:
    """The number in a heading such as `y_0.5`, if it is one of this output's."""
    match = _pattern(output.name, output.index).fullmatch(composed(heading))
    return number(match["value"]) if match else None


def index_unit(column: Column, output: Output) -> str:
    """The unit that follows the index's values in headings such as `y_20ms`, if any."""
    return next((match["index_unit"] for match in _in_headings(column, output)), "")


def _pattern(name: str, index: str) -> re.Pattern[str]:
    """An sd's columns may be `y_sd_0.5` or `y_0.5_sd`."""
    stem, suffix = (name[:-3], r"(?:[\s_]sd)?") if name.endswith("_sd") else (name, "")
    is_sd = r"(?=.*[\s_]sd)" if suffix else ""
    prefix = f"{_loosely(stem)}{suffix}{_BETWEEN}" if name else ""
    along = rf"(?:{_loosely(index)}[\s_=]*)?"
    return re.compile(is_sd + prefix + along + _VALUE + _UNITS.format(suffix=suffix), re.IGNORECASE)


def _loosely(name: str) -> str:
    return r"[\s_-]+".join(map(re.escape, re.split(r"[\s_-]+", composed(name))))


def _in_headings(column: Column, output: Output) -> list[re.Match[str]]:
    """What the heading of each of a matrix's columns says, if each gives a value of the index."""
    name = re.sub(r" \([^()]*\)$", "", column.heading)
    for pattern in _pattern(name, output.index), _pattern("", output.index):
        matches = [pattern.fullmatch(composed(sheet.headings[at])) for sheet, at in column.places]
        if all(matches) and len(matches) > 1:
            return list(filter(None, matches))
    return []


def _is_transposed(
    column: Column, output: Output, shape: tuple[int, ...], count: int | None, index: Floats | None
) -> bool:
    points = None if index is None or index.ndim > 1 else len(index)
    if count is None:
        transposed = not column.by_row and shape[0] == points != shape[1]
    elif shape[0] == count or (shape[1] == count and not column.by_row):
        transposed = shape[0] != count
    else:
        raise _misfit(column, output, shape, f"the other columns have {count:,} rows")
    if column.by_row or shape[0] != shape[1] or shape[0] == 1:
        return transposed
    headings = {folded(name_and_unit(each)[0]) for each in column.sheet.headings}
    if len(headings) == 1:
        warn(
            "wide-form",
            f"{column.sheet.name}: {output.name} is a square matrix, and each row is taken for a "
            "curve. If each column is one, transpose it",
        )
    return folded(output.index) in headings


def _grid(
    column: Column, output: Output, points: int, index: Floats | None, headed: Floats | None
) -> Floats:
    """Headings that give the index come first, unless they only count the index's own values."""
    if headed is not None and (index is None or np.isin(headed, index).all()):
        return headed
    if index is None:
        raise BadInput(
            f"{column.sheet.name} does not say at which {output.index} it gives {output.name}. "
            f"Head its columns like {output.name}_0.5, or {_listing_advice(output)}"
        )
    if len(index) != points:
        problem = f"{output.index} has {len(index):,} values"
        raise _misfit(column, output, column.cells.shape, problem)
    return index if headed is None or not _only_count(headed) else index[headed.argsort().argsort()]


def _only_count(values: Floats) -> bool:
    """Whether values run 1, 2, 3 or 0, 1, 2, and so may be no more than the columns' numbers."""
    return values.min() in (0, 1) and bool((np.diff(np.sort(values)) == 1).all())


def _meaning_of_numbers(
    column: Column, output: Output, numbers: Floats, measured: Floats | None
) -> Floats:
    """The index of numbered columns: the numbers themselves, or else the values measured."""
    known = np.empty(0) if measured is None else measured
    seen = f"{column.sheet.name} numbers the columns of {output.name} up to {numbers.max():g}"
    if len(known) and np.isin(known, numbers).all():
        return numbers
    beyond = (known < numbers.min() - 1).any() or (known > numbers.max() + 1).any()
    taken, grid = "the values of", numbers
    if len(known) == len(numbers):
        taken, grid = f"the {len(known)} measured values of", known[numbers.argsort().argsort()]
        if beyond:  # so the numbers themselves cannot be meant
            return grid
    elif beyond:
        raise BadInput(
            f"{seen}, and it is measured at {output.index} from {known[0]:g} to {known[-1]:g}. "
            f"To say what the numbers stand for, {_listing_advice(output)}"
        )
    warn(
        "wide-form",
        f"{seen}. These are taken for {taken} {output.index}. To confirm or correct that, "
        f"{_listing_advice(output)}",
    )
    return grid


def _listing_advice(output: Output) -> str:
    return f"list the values beside it, as in table: [FILE, {{{output.index}: [0.5, 1, 2]}}]"


def _size(shape: tuple[int, ...]) -> str:
    return " by ".join(f"{each:,}" for each in shape)


def _misfit(column: Column, output: Output, shape: tuple[int, ...], problem: str) -> BadInput:
    return BadInput(f"{column.sheet.name}: {output.name} is {_size(shape)} values, and {problem}")
