"""Find where a saved table starts, and what separates its cells."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

DELIMITERS = ("\t", ";", ",", "|", " ")  # a blank stands for any run of white space
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eEdD][-+−]?\d+)?")
_WITH_UNIT = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]")


class Rows(Protocol):
    line_num: int

    def __iter__(self) -> Iterator[list[str]]: ...


@dataclass(frozen=True)
class Layout:
    """`start` counts the lines above the data. A table with no header has blank headings."""

    delimiter: str
    start: int
    headings: tuple[str, ...]


def split(lines: Iterable[str], delimiter: str, strict: bool = False) -> Rows:
    if delimiter == " ":
        lines = (line.strip().expandtabs(1) for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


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


def find_layout(lines: list[str], expected: Collection[str]) -> Layout | None:
    """From a file's first lines. The header is the one that holds most of the names expected."""
    names = {folded(name) for name in expected}
    headers = [
        Layout(delimiter, number + 1, _headings(line, delimiter))
        for number, line in enumerate(lines)
        for delimiter in DELIMITERS
    ]
    best = max(headers, key=lambda header: _likeness(header, names), default=None)
    return best if best and _likeness(best, names)[0] else _from_numbers(lines)


def header_above(lines: list[str], layout: Layout, expected: Collection[str]) -> int | None:
    """The line of an earlier header that has a row of its own, which must not pass for a title."""
    names = {folded(name) for name in expected}
    for number, (line, below) in enumerate(pairwise(lines[: layout.start]), start=1):
        header = Layout(layout.delimiter, number, _headings(line, layout.delimiter))
        found, row = _likeness(header, names)[0], _cells(below, layout.delimiter)
        numbers = len(row) // 2 if layout.delimiter == " " else 0  # more than prose would have
        is_header = len(row) == len(header.headings) and found >= min(2, len(row))
        if is_header and len(_numeric(row)) > numbers:
            return number
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for row in split([line], delimiter) for cell in row]


def _headings(line: str, delimiter: str) -> tuple[str, ...]:
    """numpy starts a header with #, and Dakota with %."""
    return tuple(_cells(re.sub(r"^ *[#%] *", "", line), delimiter))


def _likeness(header: Layout, names: set[str]) -> tuple[int, bool, float]:
    """A title may mention the names too, but among other words and with only blanks between."""
    spellings = (each for text in header.headings for each in (text, name_and_unit(text)[0]))
    found = len(names.intersection(map(folded, spellings)))
    return found, header.delimiter != " ", found / max(len(header.headings), 1)


def _from_numbers(lines: list[str]) -> Layout | None:
    """With no name to go by, the data are the lines that look like the last one with a number."""
    for last in reversed(lines):
        delimiter = next((each for each in DELIMITERS if len(_cells(last, each)) > 1), "\t")
        if numeric := _numeric(_cells(last, delimiter)):
            break
    else:
        return None
    rows = [_cells(line, delimiter) for line in lines]
    start = next(number for number, row in enumerate(rows) if numeric & _numeric(row))
    above = [
        _headings(line, delimiter) for line in lines[:start] if line.strip(f"{delimiter} \r\n")
    ]
    width = max(map(len, rows[start:]))
    has_header = above and len(above[-1]) == width
    return Layout(delimiter, start, above[-1] if has_header else ("",) * width)


def _numeric(cells: list[str]) -> set[int]:
    return {position for position, cell in enumerate(cells) if NUMBER.fullmatch(cell)}
