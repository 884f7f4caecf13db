"""The one reader of users' tables, in the forms that people and programs save them."""

import csv
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.dtypes import StringDType

from mmu_cli.errors import BadInput
from mmu_cli.store.csv_layout import Layout, find_layout, header_above, split
from mmu_cli.store.csv_table import Table

MAX_BYTES = 1_000_000_000
MAX_LINES = 5_000_000
MAX_CELLS = 50_000_000
HEADER_LINES = 100  # the header must lie among the first so many
_CHUNK_CELLS = 20_000


def read_table(path: Path, expected: Collection[str] = ()) -> Table:
    """Read a table's cells as text. `expected` are headings that tell the header from a title."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return _read(path, file, expected)
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise BadInput(f"cannot read the table {path}: {error.strerror}") from None
    except csv.Error as error:
        raise BadInput(f"{path} is not a table: {error}") from None


def _read(path: Path, file: TextIO, expected: Collection[str]) -> Table:
    _check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
    count = sum(1 for _ in islice(file, MAX_LINES + 1))
    _check_limit(path, count, MAX_LINES, "lines")
    file.seek(0)
    top = list(islice(file, HEADER_LINES))
    layout = find_layout(top, expected)
    if layout is None:
        wanted = f" and no header with {', '.join(expected)}" if expected else ""
        raise BadInput(f"{path} has no numbers{wanted} in its first {HEADER_LINES} lines")
    if earlier := header_above(top, layout, expected):
        raise BadInput(
            f"{path} has a header on line {earlier} and another on line {layout.start}. "
            "Keep one table in a file"
        )
    width = len(layout.headings)
    _check_limit(path, count * width, MAX_CELLS, "cells")
    file.seek(0)

    cells = np.empty((count, width), dtype=StringDType())
    lines, lengths = np.empty((2, count), dtype=np.int64)
    rows, filled = _rows(path, file, layout), 0
    while chunk := list(islice(rows, max(_CHUNK_CELLS // width, 1))):
        block = slice(filled, filled + len(chunk))
        lines[block], lengths[block], cells[block] = zip(*chunk, strict=True)
        filled = block.stop
    if not filled:
        raise BadInput(f"{path} has a header and no rows")
    return Table(path, layout, cells[:filled], lines[:filled], lengths[:filled])


def _rows(path: Path, file: TextIO, layout: Layout) -> Iterator[tuple[int, int, list[str]]]:
    """Each row's line, its number of cells, and the cells fitted to the header's width."""
    width, line = len(layout.headings), layout.start
    reader = split(islice(file, layout.start, None), layout.delimiter, strict=True)
    try:
        for row in reader:
            line = layout.start + reader.line_num
            if not "".join(row).strip() or (row[0][:1] == "#" and _is_remark(row, layout)):
                continue
            length = len(row)
            if length != width:
                _check_width(path, line, row, layout)
                row = (row + [""] * width)[:width]
            yield line, length, row
    except csv.Error as error:
        raise BadInput(f"{path}, line {line + 1}: a quote is misplaced or open ({error})") from None


def _is_remark(row: list[str], layout: Layout) -> bool:
    """A full row may start with a label such as #3, so it is never taken for a remark."""
    return len(row) < len(layout.headings) or (layout.delimiter == " " and row[0] == "#")


def _check_width(path: Path, line: int, row: list[str], layout: Layout) -> None:
    width = len(layout.headings)
    if layout.delimiter == " ":
        advice = "With blanks between cells, write NA for a missing one and quote text with blanks"
    elif "".join(row[width:]).strip():
        advice = "If numbers have decimal commas, separate the cells with semicolons"
    else:
        return
    raise BadInput(f"{path}, line {line}: {len(row)} cells under {width} headings. {advice}")


def _check_limit(path: Path, amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise BadInput(
            f"{path} has more than the limit of {limit:,} {what}. "
            "Drop the columns that the spec does not use, or thin the rows"
        )
