"""The one writer of tables: full precision, and text that no spreadsheet takes for a formula."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmu_cli.arrays import Floats
from mmu_cli.store.table import NUMBER

_FORMULA_STARTS = ("=", "+", "-", "@")
_CHUNK_ROWS = 20_000


def write_table(stream: TextIO, columns: Mapping[str, ArrayLike], header: bool = True) -> None:
    """Write columns of numbers or text, of one length. NaN is written as an empty cell."""
    writer = csv.writer(stream, lineterminator="\n")
    if header:
        writer.writerow(map(_cell, columns))
    arrays = [
        each if isinstance(each, np.ndarray) else np.array(each, dtype=object)
        for each in columns.values()
    ]
    for start in range(0, max(map(len, arrays), default=0), _CHUNK_ROWS):
        chunks = (_cells(each[start : start + _CHUNK_ROWS]) for each in arrays)
        writer.writerows(zip(*chunks, strict=True))


def write_chunks(stream: TextIO, chunks: Iterable[Mapping[str, ArrayLike]]) -> None:
    """Write a table that comes in parts, each with the same columns."""
    for position, columns in enumerate(chunks):
        write_table(stream, columns, header=position == 0)


def cells(values: Floats, levels: Sequence[str]) -> NDArray[Any]:
    """A variable's values as they are written: by name, if it has levels."""
    if not levels:
        return values
    return np.array([*levels, ""], dtype=object)[np.nan_to_num(values, nan=-1).astype(int)]


def _cells(values: NDArray[Any]) -> list[object]:
    if values.dtype.kind == "b":
        return np.where(values, "true", "false").tolist()
    if values.dtype.kind in "iuf":
        is_blank = np.isnan(values)
        return (
            np.where(is_blank, "", values.astype(object)) if is_blank.any() else values
        ).tolist()
    listed = values.tolist()
    texts = {
        text: _cell(text) for text in set(listed) if isinstance(text, str)
    }  # few, and repeated
    return [texts[value] if value in texts else _cell(value) for value in listed]


def _cell(value: object) -> object:
    if isinstance(value, str):
        is_formula = value.lstrip().startswith(_FORMULA_STARTS) and not NUMBER.fullmatch(value)
        return f"'{value}" if is_formula else value
    return "" if value != value else value
