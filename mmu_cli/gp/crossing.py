"""Recognise a design that crosses smaller ones, from its rows alone and in any order."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mmu_cli.arrays import Floats, Ints


@dataclass(frozen=True)
class Crossing:
    """A design as factors. One that crosses nothing is a single factor.

    `points` stacks the factors' distinct rows, factor f from `bounds[f]` to `bounds[f + 1]`; only
    its own columns mean anything there. `order` sorts the runs so that the last factor varies
    fastest.
    """

    points: Floats
    bounds: Ints
    factor_of_column: Ints
    order: Ints

    @property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)


def uncrossed(points: Floats) -> Crossing:
    """The design as one factor, in the order given."""
    count, columns = points.shape
    return Crossing(points, np.array([0, count]), np.zeros(columns, np.int64), np.arange(count))


def find_crossing(points: Floats) -> Crossing:
    """The design (run, column) as the most factors that it crosses."""
    if len(np.unique(points[:, :1])) == len(points):
        return uncrossed(points)
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in points.T])
    factors = _factors(codes)
    if len(factors) < 2:
        return uncrossed(points)
    labels = [_labels(codes[:, columns]) for columns in factors]
    rows = [np.unique(label, return_index=True)[1] for label in labels]
    factor_of_column = np.zeros(points.shape[1], dtype=np.int64)
    for factor, columns in enumerate(factors):
        factor_of_column[columns] = factor
    bounds = np.cumsum([0, *map(len, rows)])
    return Crossing(
        points[np.concatenate(rows)], bounds, factor_of_column, np.lexsort(labels[::-1])
    )


def _labels(codes: Ints) -> Ints:
    """Number the distinct rows."""
    label = np.zeros(len(codes), dtype=np.int64)
    for column in codes.T:
        label = np.unique(label * len(codes) + column, return_inverse=True)[1]
    return label


def _factors(codes: Ints) -> list[list[int]]:
    """The finest split of the varying columns whose every combination is run exactly once."""

    def distinct(columns: list[int]) -> int:
        return int(_labels(codes[:, columns]).max()) + 1

    varying = [column for column in range(codes.shape[1]) if codes[:, column].any()]
    if distinct(varying) < len(codes):
        return []
    group = {column: column for column in varying}
    for a, b in combinations(varying, 2):
        if group[a] != group[b] and distinct([a, b]) < distinct([a]) * distinct([b]):
            group = {key: group[a] if value == group[b] else value for key, value in group.items()}
    factors, tangled = [], []
    for name in sorted(set(group.values())):
        own = [column for column in varying if group[column] == name]
        others = [column for column in varying if group[column] != name]
        if distinct(own) * distinct(others) == len(codes):
            factors.append(own)
        else:
            tangled += own  # columns may cross in pairs and yet not as a whole
    return [*factors, tangled] if tangled else factors
