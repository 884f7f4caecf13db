"""Sets of points, held as a column of values for each name, and the ways to combine them."""

import math
from collections.abc import Sequence

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.errors import BadInput

MAX_POINTS = 1_000_000

PointSet = dict[str, Floats]


def size(points: PointSet) -> int:
    """The number of points. A set over no variables is one point."""
    return len(next(iter(points.values()))) if points else 1


def take(points: PointSet, rows: Ints | Flags | slice) -> PointSet:
    """The points at some of the rows."""
    return {name: values[rows] for name, values in points.items()}


def matrix(points: PointSet, names: Sequence[str]) -> Floats:
    """The named columns side by side, (point, name), with NaN for those that the set lacks."""
    columns = np.full((size(points), len(names)), np.nan)
    for position, name in enumerate(names):
        columns[:, position] = points.get(name, np.nan)
    return columns


def cross(parts: Sequence[PointSet]) -> PointSet:
    """Every combination of one point from each part. The first part changes slowest."""
    sizes = [size(part) for part in parts]
    check_size(math.prod(sizes))
    crossed: PointSet = {}
    for position, part in enumerate(parts):
        if shared := sorted(crossed.keys() & part.keys()):
            raise BadInput(f"two parts of `cross` both set {', '.join(shared)}")
        rows = np.arange(math.prod(sizes)) // math.prod(sizes[position + 1 :]) % sizes[position]
        crossed |= take(part, rows)
    return crossed


def join(parts: Sequence[PointSet]) -> PointSet:
    """The points of all the parts, one part after another. Each must set the same variables."""
    for part in parts:
        if uneven := sorted(part.keys() ^ parts[0].keys()):
            raise BadInput(f"only some parts of `join` set {', '.join(uneven)}")
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def check_size(count: int, what: str = "points") -> None:
    """Refuse a count past `MAX_POINTS`. `what` names the things counted, for the message."""
    if count > MAX_POINTS:
        raise BadInput(
            f"this makes {count:,} {what}, and the limit is {MAX_POINTS:,}. "
            "Ask for fewer; `lhs` and `sobol` fill many dimensions with few points"
        )
