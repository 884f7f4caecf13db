"""Tables of text, as people and programs save them: where one starts, and what parts its cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Protocol, TextIO

import numpy as np
from numpy.dtypes import StringDType

from mmu_cli.arrays import Flags
from mmu_cli.errors import BadInput
from mmu_cli.problem.warnings import warn
from mmu_cli.store.table import MISSING, NUMBER, Expected, Sheet

MAX_BYTES = 1_000_000_000
MAX_LINES = 5_000_000
MAX_CELLS = 50_000_000
HEADER_LINES = 100  # the header must lie among the first so many
DELIMITERS = ("\t", ";", ",", "|", " ")  # a blank stands for any run of white space
_CHUNK_CELLS = 20_000
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])", re.IGNORECASE)


class _Rows(Protocol):
    line_num: int

    def __iter__(self) -> Iterator[list[str]]: ...


@dataclass(frozen=True)
class _Layout:
    """`start` counts the lines above the data. A table with no header has blank headings."""

    delimiter: str
    start: int
    headings: tuple[str, ...]


def read_csv(
    name: str, file: TextIO, expected: Expected, delimiters: Sequence[str] = DELIMITERS
) -> Sheet:
    """The cells of a table as text, without its title, empty rows and comments."""
    count = sum(1 for _ in islice(file, MAX_LINES + 1))
    check_limit(name, count, MAX_LINES, "lines")
    file.seek(0)
    layout = _layout(name, list(islice(file, HEADER_LINES)), expected, delimiters)
    width = len(layout.headings)
    check_limit(name, count * width, MAX_CELLS, "cells")
    file.seek(0)

    cells = np.empty((count, width), dtype=StringDType())
    lines, lengths = np.empty((2, count), dtype=np.int64)
    rows, filled = _rows(name, file, layout), 0
    while chunk := list(islice(rows, max(_CHUNK_CELLS // width, 1))):
        block = slice(filled, filled + len(chunk))
        lines[block], lengths[block], cells[block] = zip(*chunk, strict=True)
        filled = block.stop
    mark = "," if layout.delimiter == ";" else "."
    sheet = Sheet(
        name, "line", layout.headings, cells[:filled], lines[:filled], lengths[:filled], mark
    )
    sheet = _without_comments(sheet, file, expected)
    if not len(sheet.cells):
        raise BadInput(f"{name} has a header and no rows")
    return sheet


def check_limit(name: str, amount: int, limit: int, what: str) -> None:
    """Refuse the file `name` if it has more than `limit` of `what`, such as lines."""
    if amount > limit:
        raise BadInput(
            f"{name} has more than the limit of {limit:,} {what}. "
            "Drop the columns that the spec does not use, or thin the rows"
        )


def listed(row_word: str, lines: Sequence[int], most: int = 8) -> str:
    """Such as "line 3", or "lines 3, 5, 6 and 20 more"."""
    more = f" and {len(lines) - most:,} more" if len(lines) > most else ""
    return f"{row_word}{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:most]))}{more}"


def _layout(name: str, lines: list[str], expected: Expected, delimiters: Sequence[str]) -> _Layout:
    """From a file's first lines. The header is the one that holds most of the names expected."""
    headers = [
        _Layout(delimiter, number + 1, _headings(line, delimiter))
        for number, line in enumerate(lines)
        for delimiter in delimiters
    ]
    best = max(headers, key=lambda header: _likeness(header, expected), default=None)
    layout = best if best and _likeness(best, expected)[0] else _from_numbers(lines, delimiters)
    if layout is None:
        wanted = f" and no header with {', '.join(expected.names)}" if expected.names else ""
        raise BadInput(f"{name} has no numbers{wanted} in its first {HEADER_LINES} lines")
    if earlier := _header_above(lines, layout, expected):
        raise BadInput(
            f"{name} has a header on line {earlier} and another on line {layout.start}. "
            "Keep one table in a file"
        )
    return layout


def _likeness(header: _Layout, expected: Expected) -> tuple[int, bool, float]:
    """A title may mention the names too, but among other words and with only blanks between."""
    names = list(filter(None, map(expected.among, header.headings)))
    return len(set(names)), header.delimiter != " ", len(names) / max(len(header.headings), 1)


def _from_numbers(lines: list[str], delimiters: Sequence[str]) -> _Layout | None:
    """With no name to go by, the data are the lines that look like the last one with a number."""
    for last in reversed(lines):
        delimiter = next((each for each in delimiters if len(_cells(last, each)) > 1), "\t")
        if not last.lstrip().startswith("# ") and (numeric := _numeric(_cells(last, delimiter))):
            break
    else:
        return None
    rows = [[] if line.lstrip().startswith("# ") else _cells(line, delimiter) for line in lines]
    start = next(number for number, row in enumerate(rows) if numeric & _numeric(row))
    above = [
        _headings(line, delimiter) for line in lines[:start] if line.strip(f"{delimiter} \r\n")
    ]
    width = max(map(len, rows[start:]))
    has_header = above and len(above[-1]) == width
    return _Layout(delimiter, start, above[-1] if has_header else ("",) * width)


def _header_above(lines: list[str], layout: _Layout, expected: Expected) -> int | None:
    """The line of an earlier header that has a row of its own, which must not pass for a title."""
    for number, (line, below) in enumerate(pairwise(lines[: layout.start]), start=1):
        header = _Layout(layout.delimiter, number, _headings(line, layout.delimiter))
        found, row = _likeness(header, expected)[0], _cells(below, layout.delimiter)
        numbers = len(row) // 2 if layout.delimiter == " " else 0  # more than prose would have
        is_header = len(row) == len(header.headings) and found >= min(2, len(row))
        if is_header and len(_numeric(row)) > numbers:
            return number
    return None


def _split(lines: Iterable[str], delimiter: str, strict: bool = False) -> _Rows:
    if delimiter == " ":
        lines = (line.strip().expandtabs(1) for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for row in _split([line], delimiter) for cell in row]
    except csv.Error:  # a long line is one overlong cell, to a delimiter that it does not use
        return [line]


def _headings(line: str, delimiter: str) -> tuple[str, ...]:
    """numpy starts a header with #, and Dakota with %."""
    return tuple(_cells(re.sub(r"^ *[#%] *", "", line), delimiter))


def _numeric(cells: list[str]) -> set[int]:
    return {position for position, cell in enumerate(cells) if NUMBER.fullmatch(cell)}


def _rows(name: str, file: TextIO, layout: _Layout) -> Iterator[tuple[int, int, list[str]]]:
    """Each row's line, its number of cells, and the cells fitted to the header's width.

    Remarks are left out. A row that only starts with # is kept, to be judged beside the others.
    """
    width, line = len(layout.headings), layout.start
    reader = _split(islice(file, layout.start, None), layout.delimiter, strict=True)
    try:
        for row in reader:
            line = layout.start + reader.line_num
            if not "".join(row).strip():
                continue
            if row[0][:1] == "#":
                if layout.delimiter == " " and row[0] == "#":
                    row = [" ".join(row[:2]), *row[2:]]
                if _is_remark(row, width):
                    continue
            length = len(row)
            if length != width:
                _check_width(name, line, row, layout)
                row = (row + [""] * width)[:width]
            yield line, length, row
    except csv.Error as error:
        raise BadInput(f"{name}, line {line + 1}: a quote is misplaced or open ({error})") from None


def _is_remark(row: list[str], width: int) -> bool:
    """Whether a line that starts with # is prose, and no row of the table."""
    if _SPREADSHEET_ERROR.fullmatch(row[0].strip()):
        return False
    cells = [row[0].lstrip("# "), *map(str.strip, row[1:])]
    is_prose = row[0][1:2] == " " and not _numeric(cells)
    return is_prose or len(row) < width or any(cells[width:])


def _check_width(name: str, line: int, row: list[str], layout: _Layout) -> None:
    width = len(layout.headings)
    if layout.delimiter == " ":
        advice = "With blanks between cells, write NA for a missing one and quote text with blanks"
    elif "".join(row[width:]).strip():
        advice = "If numbers have decimal commas, separate the cells with semicolons"
    else:
        return
    raise BadInput(f"{name}, line {line}: {len(row)} cells under {width} headings. {advice}")


def _without_comments(sheet: Sheet, file: TextIO, expected: Expected) -> Sheet:
    """Skip the rows that are commented out, and keep those whose first cell only starts with #."""
    first = sheet.cells[:, 0]
    marked = np.strings.startswith(first, "#")
    if not marked.any():
        return sheet
    file.seek(0)
    quoted = {number for number, line in enumerate(file, 1) if line.lstrip().startswith('"')}
    labels = {label.casefold() for label in expected.labels}
    for row in np.flatnonzero(marked):
        cell = first[row].strip()
        is_cell = cell.casefold() in labels or _SPREADSHEET_ERROR.fullmatch(cell)
        marked[row] = not (is_cell or sheet.lines[row] in quoted)
    commented, doubtful = _commented(first.tolist(), marked)
    if doubtful.any():
        warn(
            "commented-rows",
            f"{sheet.name}, {listed('line', sheet.lines[doubtful].tolist())}: read as data, with "
            f"{first[doubtful][0]!r} for a label. To leave a row out, delete it or start it with "
            "##. To confirm a label, put it in quotes",
        )
    if not commented.any():
        return sheet
    warn(
        "commented-rows",
        f"{sheet.name}, {listed('line', sheet.lines[commented].tolist())}: skipped, as # marks a "
        "comment. Delete what is not wanted, or put a label that starts with # in quotes",
    )
    kept = ~commented
    return replace(
        sheet, cells=sheet.cells[kept], lines=sheet.lines[kept], lengths=sheet.lengths[kept]
    )


def _commented(first: list[str], marked: Flags) -> tuple[Flags, Flags]:
    """Of the rows marked with #: those that are comments, and those that may be either.

    `#2` among numbers is a comment, among other such labels a label, and among words in doubt.
    """
    doubled = marked & np.array([cell[1:].lstrip()[:1] == "#" for cell in first])
    others = [cell.strip() for cell, mark in zip(first, marked, strict=True) if not mark]
    others = [cell for cell in others if cell.casefold() not in MISSING and cell[0] != "#"]
    nothing = np.zeros_like(marked)
    if not others:
        return doubled, nothing
    if any(map(NUMBER.fullmatch, others)):
        return marked, nothing
    numbered = marked & np.array([cell.strip()[1:].isdigit() for cell in first])
    return marked & ~numbered, numbered
