"""The one writer of tables: full precision, and text that no spreadsheet takes for a formula."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic_core import to_json

from mmu_cli.arrays import Floats
from mmu_cli.store.table import NUMBER

_FORMULA_STARTS = ("=", "+", "-", "@")
_CHUNK_ROWS = 20_000


def write_table(stream: TextIO, columns: Mapping[str, ArrayLike], header: bool = True) -> None:
    """Write columns of numbers or text, of one length. NaN is written as an empty cell.

    Only text goes through `csv`, whose search of every number for quotes would double the time.
    """
    if header:
        stream.write(",".join(map(_cell, columns)) + "\n")
    arrays = [
        each if isinstance(each, np.ndarray) else np.array(each, dtype=object)
        for each in columns.values()
    ]
    for start in range(0, max(map(len, arrays), default=0), _CHUNK_ROWS):
        chunks = (_cells(each[start : start + _CHUNK_ROWS]) for each in arrays)
        rows = map(",".join, zip(*chunks, strict=True))
        stream.write("\n".join([row or '""' for row in rows]) + "\n")  # a blank line is no row


def write_chunks(stream: TextIO, chunks: Iterable[Mapping[str, ArrayLike]]) -> None:
    """Write a table that comes in parts, each with the same columns."""
    for position, columns in enumerate(chunks):
        write_table(stream, columns, header=position == 0)


def cells(values: Floats, levels: Sequence[str]) -> NDArray[Any]:
    """A variable's values as they are written: by name, if it has levels."""
    if not levels:
        return values
    return np.array([*levels, ""], dtype=object)[np.nan_to_num(values, nan=-1).astype(int)]


def _cells(values: NDArray[Any]) -> list[str]:
    if values.dtype.kind in "biuf":  # JSON's writer is ten times as quick as `repr`, and as exact
        text = to_json(values.tolist()).decode()[1:-1]
        return text.replace("NaN", "").replace("Infinity", "inf").split(",")
    listed = values.tolist()
    texts = {text: _cell(text) for text in set(listed) if isinstance(text, str)}  # these are few
    return [texts[value] if value in texts else _cell(value) for value in listed]


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None or value != value else str(value)
    if value.lstrip().startswith(_FORMULA_STARTS) and not NUMBER.fullmatch(value):
        value = f"'{value}"
    line = io.StringIO()
    csv.writer(line).writerow([value, ""])
    return line.getvalue().removesuffix(",\r\n")
