"""Rows of an array, grouped by their values or taken in chunks."""

import numpy as np

from mmu_cli.arrays import Floats, Ints


def distinct(rows: Floats) -> tuple[Ints, Ints]:
    """Label the rows (row, column), so that equal rows share a label. NaN equals itself.

    Returns the first row with each label, and each row's label. Labels count from 0, in the order
    in which they first appear.
    """
    keys = np.column_stack([np.nan_to_num(rows, nan=np.inf), np.zeros(len(rows))])
    order = np.lexsort(keys.T)
    starts = np.append(True, (keys[order[1:]] != keys[order[:-1]]).any(axis=1))[: len(rows)]
    first_of_each = np.empty(len(rows), dtype=np.int64)
    first_of_each[order] = order[starts][starts.cumsum() - 1]
    return np.unique(first_of_each, return_inverse=True)


def occurrence(labels: Ints) -> Ints:
    """How many times each entry's label has come before: [7, 3, 7, 7] gives [0, 0, 1, 2]."""
    order = np.argsort(labels, kind="stable")
    before = np.empty_like(order)
    before[order] = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return before


def rows_by_label(labels: Ints, count: int = 0) -> list[Ints]:
    """The rows that have each label from 0, for at least `count` labels.

    [2, 0, 2] gives [[1], [], [0, 2]].
    """
    ends = np.bincount(labels, minlength=count).cumsum()
    return np.split(np.argsort(labels, kind="stable"), ends[:-1])


def in_chunks(rows: int, numbers: int, most: int) -> list[slice]:
    """Slices of `rows` rows of `numbers` each. A slice holds `most` numbers at most, or one row."""
    size = max(most // numbers, 1)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def evenly_spaced(rows: int, count: int) -> Ints:
    """The positions of `count` of `rows` rows: the middle one of each of `count` equal parts."""
    return (2 * np.arange(count) + 1) * rows // (2 * count)


def end_to_end(rows: int, most: int) -> Ints:
    """The positions of up to `most` of `rows` rows, evenly spaced from the first to the last."""
    return np.linspace(0, rows - 1, min(rows, most)).round().astype(np.int64)
