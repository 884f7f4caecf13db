"""A user's table once it is read: columns of numbers or levels, with bad cells named by place."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.errors import BadInput

# Fortran drops the E from an exponent of three digits: 0.43-104.
NUMBER = re.compile(r"[-+−]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:[eEdD][-+−]?\d+)?|\d*\.\d+[-+]\d{3})")
MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "-"])
_PLAIN = str.maketrans("dD,−", "ee.-")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_UNIT = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]")


def composed(text: str) -> str:
    """One spelling of what looks alike: macOS splits accents off, and µ has two code points."""
    return unicodedata.normalize("NFKC", text)


def folded(name: str) -> str:
    """A name without what varies as people type it: case, blanks, and a guard or comment mark."""
    return re.sub(r"[\s_-]+", "_", composed(name).lstrip("#%' ").strip().casefold())


def name_and_unit(heading: str) -> tuple[str, str]:
    """`width (cm)` and `width [cm]` are the width, in cm."""
    match = _WITH_UNIT.fullmatch(heading)
    return (match[1], match[2].strip()) if match else (heading, "")


@dataclass(frozen=True)
class Expected:
    """What a reader looks for, to tell a header from a title and the right sheet from the others.

    `settings` are those `names` that have one value an experiment or run. `foreign` names belong in
    another table. `labels` are levels, which stay cells even if they start with a comment mark.
    """

    names: Collection[str] = ()
    settings: Collection[str] = ()
    foreign: Collection[str] = ()
    labels: Collection[str] = ()

    def among(self, heading: str) -> str | None:
        """Which name a heading is, as it stands, less its unit, or less a curve's index value.

        Letter case counts only between names that differ in nothing else, such as `T` and `t`.
        """
        if NUMBER.fullmatch(heading):
            return heading if heading in self.names else None
        bare = name_and_unit(heading)[0]
        spellings = (heading, bare, re.sub(r"[\s_@:=-]*[\d.]+$", "", bare))
        keys = (key for each in spellings for key in (each, folded(each)))
        return next(filter(None, map(self._by_spelling.get, keys)), None)

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        return {spelled(name): name for spelled in (folded, str) for name in self.names}


@dataclass(frozen=True, eq=False)
class Sheet:
    """A block of cells as it was saved: a text file, a workbook's sheet or an array."""

    name: str
    row_word: str  # what its rows are called: "line" or "row"
    headings: tuple[str, ...]  # blank where there is no header
    cells: NDArray[Any]  # (row, column), of text or of numbers
    lines: Ints  # where each row stands, from 1
    lengths: Ints  # how many cells each row had there
    decimal_mark: str = "."  # unless its numbers show another

    @property
    def columns(self) -> list["Column"]:
        rows = np.arange(len(self.cells))
        return [
            Column(heading, self.cells[:, at], ((self, at),), rows)
            for at, heading in enumerate(self.headings)
        ]

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks that some number uses in a way that cannot separate thousands."""
        found = set()
        for column in self.cells.T:
            texts = column.tolist()
            found |= {mark for mark in ",." if _shows_decimals(texts, mark)}
        return found or {self.decimal_mark}


@dataclass(frozen=True, eq=False)
class Column:
    """The cells under one heading: (row,), or (row, column) for a matrix with one name.

    `places` has the sheet and position of each of its columns, and `rows` the sheet's rows that it
    holds. `by_row` says that a matrix is known to have a row, and not a column, for each curve.
    """

    heading: str
    cells: NDArray[Any]
    places: tuple[tuple[Sheet, int], ...]
    rows: Ints
    by_row: bool = False

    @classmethod
    def matrix(cls, heading: str, columns: Sequence[Self], by_row: bool = False) -> Self:
        """Columns of one length, side by side under one heading."""
        if len({len(each.cells) for each in columns}) > 1:
            raise BadInput(f"{columns[0].sheet.name}: the columns of {heading} differ in length")
        numeric = all(each.is_numeric for each in columns)
        cells = [each.cells if numeric else each.cells.astype(StringDType()) for each in columns]
        places = tuple(place for each in columns for place in each.places)
        return cls(heading, np.column_stack(cells), places, columns[0].rows, by_row)

    @property
    def sheet(self) -> Sheet:
        return self.places[0][0]

    @property
    def lines(self) -> Ints:
        return self.sheet.lines[self.rows]

    @property
    def is_numeric(self) -> bool:
        return self.cells.dtype.kind == "f"

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, cells=self.cells[rows], rows=self.rows[rows])

    def refuse(self, bad: Flags, problem: str) -> None:
        """Name the first bad cell, if there is one."""
        if bad.any():
            text = str(self.cells.ravel()[bad.argmax()]).strip()
            cell = repr(text[:60]) if text else "an empty cell"
            raise self._error(int(bad.argmax()), f"{cell} {problem}")

    def texts(self) -> list[str]:
        """A short row may have lost any of its cells, so it is not read as ending in blanks."""
        positions = np.array([position for _, position in self.places])
        if (short := self.sheet.lengths[self.rows, None] <= positions).any():
            problem = "the row ends before this column. Write NA if it is missing"
            raise self._error(int(short.argmax()), problem)
        cells = self.cells.ravel().tolist()
        return list(map(str if self.is_numeric else str.strip, cells))

    def numbers(self) -> Floats:
        """Its numbers, with NaN where one is missing."""
        values = self.cells.astype(float) if self.is_numeric else self._parsed()
        self.refuse(np.isinf(values), "is not a plain, finite number")
        return values.reshape(self.cells.shape)

    def levels(self, levels: Sequence[str]) -> Floats:
        """Each cell's position among the levels, with NaN where one is missing."""
        texts = self.texts()
        positions = {text: _level_position(text, levels) for text in set(texts)}
        values = np.array([positions[text] for text in texts])
        self.refuse(np.isinf(values), f"is not one of the levels {', '.join(levels)}")
        return values.reshape(self.cells.shape)

    def labels(self) -> list[str | float]:
        """Its cells in a form that is equal where they differ only in case or a number's form."""
        cells = self.cells.ravel().tolist()
        keys = {cell: _level_key(str(cell).strip()) for cell in set(cells)}
        return [keys[cell] for cell in cells]

    def _parsed(self) -> Floats:
        texts = self.texts()
        together = "".join(texts)
        for mark in ",.":
            if mark in together and not self._is_decimal(mark):
                doubtful = [
                    mark in text and bool(_MAYBE_THOUSANDS.fullmatch(text)) for text in texts
                ]
                self.refuse(
                    np.array(doubtful),
                    f"is ambiguous: {mark!r} may mark decimals or thousands. "
                    "Save the table with decimal points, commas between cells and no grouping",
                )
        with suppress(ValueError):
            if "_" not in together:
                return np.fromiter(map(float, texts), float)
        return np.fromiter(map(number, texts), float)

    def _is_decimal(self, mark: str) -> bool:
        return self.sheet.decimal_marks == {mark}

    def _error(self, cell: int, problem: str) -> BadInput:
        row, column = divmod(cell, len(self.places))
        sheet, position = self.places[column]
        heading = f" ({sheet.headings[position]})" if sheet.headings[position] else ""
        place = f"{sheet.row_word} {sheet.lines[self.rows[row]]}, column {position + 1}{heading}"
        return BadInput(f"{sheet.name}, {place}: {problem}")


@dataclass(frozen=True)
class Table:
    """Columns from one sheet or several. `unread` names the arrays of a file that nothing needs."""

    name: str
    columns: Sequence[Column]
    unread: Sequence[str] = ()

    @property
    def headings(self) -> tuple[str, ...]:
        return tuple(column.heading for column in self.columns)

    def find(self, name: str) -> Column | None:
        """The column with this heading or, failing that, with a unit or in other letter case."""
        loose = folded(name)
        for key in ("exact", name), ("bare", name), ("loose", loose), ("loose and bare", loose):
            found = self._positions.get(key, [])
            if len(found) > 1:
                raise BadInput(
                    f"{self.name}: columns {found[0] + 1} and {found[1] + 1} could both be "
                    f"{name!r}. Rename or remove one"
                )
            if found:
                return self.columns[found[0]]
        return None

    @cached_property
    def _positions(self) -> dict[tuple[str, str], list[int]]:
        positions = defaultdict(list)
        for at, heading in enumerate(self.headings):
            bare = name_and_unit(heading)[0]
            positions["exact", heading].append(at)
            positions["bare", bare].append(at)
            positions["loose", folded(heading)].append(at)
            positions["loose and bare", folded(bare)].append(at)
        return positions


def number(text: str) -> float:
    """The number in a cell: NaN if it is missing, and inf if it is bad."""
    if NUMBER.fullmatch(text):
        return float(re.sub(r"(?<=\d)(?=[-+])", "e", text.translate(_PLAIN)))
    return math.nan if text.casefold() in MISSING else math.inf


def _shows_decimals(texts: list[str], mark: str) -> bool:
    marked = (text.strip() for text in texts if mark in text)
    return any(NUMBER.fullmatch(text) and not _MAYBE_THOUSANDS.fullmatch(text) for text in marked)


def _level_position(text: str, levels: Sequence[str]) -> float:
    """Which level is meant, in any letter case or spelling of a number. inf if none or several."""
    if text in levels:
        return float(levels.index(text))
    keys = [_level_key(level) for level in levels]
    if keys.count(_level_key(text)) == 1:
        return float(keys.index(_level_key(text)))
    return math.nan if text.casefold() in MISSING else math.inf


def _level_key(text: str) -> str | float:
    return number(text) if NUMBER.fullmatch(text) else composed(text).removeprefix("'").casefold()
