"""A table that has been read: its cells as numbers or levels, and bad ones named by place."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.dtypes import StringDType

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.errors import BadInput
from mmu_cli.store.csv_layout import NUMBER, Layout, composed, folded, name_and_unit

Texts = np.ndarray[Any, StringDType]

MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "-"])
_PLAIN = str.maketrans("dD,−", "ee.-")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    path: Path
    layout: Layout
    cells: Texts  # (row, column)
    lines: Ints  # where each row stands in the file
    lengths: Ints  # how many cells each row had there

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def headings(self) -> tuple[str, ...]:
        return self.layout.headings

    def find(self, name: str) -> int | None:
        """The column with this heading or, failing that, with it in other case or with a unit."""
        loosely = [folded(heading) for heading in self.headings]
        unitless = [folded(name_and_unit(heading)[0]) for heading in self.headings]
        for headings, key in (
            (self.headings, name),
            (loosely, folded(name)),
            (unitless, folded(name)),
        ):
            found = [position for position, heading in enumerate(headings) if heading == key]
            if len(found) > 1:
                raise BadInput(
                    f"{self.path}, line {self.layout.start}: columns {found[0] + 1} and "
                    f"{found[1] + 1} could both be {name!r}. Rename or remove one"
                )
            if found:
                return found[0]
        return None

    def error(self, row: int, column: int, problem: str) -> BadInput:
        heading = f" ({self.headings[column]})" if self.headings[column] else ""
        return BadInput(
            f"{self.path}, line {self.lines[row]}, column {column + 1}{heading}: {problem}"
        )

    def refuse(self, bad: Flags, column: int, problem: str) -> None:
        """Name the first bad cell of a column, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            text = self.cells[row, column].strip()
            raise self.error(
                row, column, f"{repr(text[:60]) if text else 'an empty cell'} {problem}"
            )

    def texts(self, column: int) -> list[str]:
        """A short row may have lost any of its cells, so it is not read as ending in blanks."""
        if (short := self.lengths <= column).any():
            problem = "the row ends before this column. Write NA if it is missing"
            raise self.error(int(short.argmax()), column, problem)
        return list(map(str.strip, self.cells[:, column].tolist()))

    def numbers(self, column: int) -> Floats:
        """A column's numbers, with NaN where one is missing."""
        texts = self.texts(column)
        together = "".join(texts)
        for mark in ",.":
            if mark in together and not self._is_decimal(mark):
                self._refuse_thousands(column, texts, mark)
        with suppress(ValueError):
            values = np.fromiter(map(float, texts), float)
            if np.isfinite(values).all() and "_" not in together:
                return values
        values = np.fromiter(map(_number, texts), float)
        self.refuse(np.isinf(values), column, "is not a plain, finite number")
        return values

    def levels(self, column: int, levels: Sequence[str]) -> Floats:
        """Each cell's position among the levels, with NaN where one is missing."""
        texts = self.texts(column)
        positions = {text: _level_position(text, levels) for text in set(texts)}
        values = np.array([positions[text] for text in texts])
        self.refuse(np.isinf(values), column, f"is not one of the levels {', '.join(levels)}")
        return values

    def _refuse_thousands(self, column: int, texts: list[str], mark: str) -> None:
        doubtful = [mark in text and bool(_MAYBE_THOUSANDS.fullmatch(text)) for text in texts]
        self.refuse(
            np.array(doubtful),
            column,
            f"is ambiguous: {mark!r} may mark decimals or thousands. "
            "Save the table with decimal points, commas between cells and no grouping",
        )

    def _is_decimal(self, mark: str) -> bool:
        """A table's other numbers settle it. Failing them, semicolons go with decimal commas."""
        usual = "," if self.layout.delimiter == ";" else "."
        return (self._decimal_marks or {usual}) == {mark}

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some number uses in a way that cannot separate thousands."""
        found = set()
        for column in self.cells.T:
            texts = column.tolist()
            found |= {mark for mark in ",." if _shows_decimals(texts, mark)}
        return found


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
    return _number(text) if NUMBER.fullmatch(text) else composed(text).removeprefix("'").casefold()


def _number(text: str) -> float:
    """NaN if the cell is missing, and inf if it is bad."""
    if NUMBER.fullmatch(text):
        return float(text.translate(_PLAIN))
    return math.nan if text.casefold() in MISSING else math.inf
