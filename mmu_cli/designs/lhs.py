"""Latin hypercubes, improved by swaps that push the closest two points apart."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from mmu_cli.arrays import Floats, Ints

MAX_OPTIMISED = 20_000  # points; a larger hypercube is left as it was drawn
MAX_SWAPS = 600
PARTNERS = 12  # tried for each swap


def maximin_lhs(count: int, dimensions: int, rng: np.random.Generator) -> Floats:
    """Points of the unit cube, one in each of `count` equal slices of every axis."""
    slices = rng.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T
    points = np.ascontiguousarray((slices + rng.random((count, dimensions))) / count)
    if dimensions > 1 and 2 < count <= MAX_OPTIMISED:
        _spread(points, rng)
    return points


def _spread(points: Floats, rng: np.random.Generator) -> None:
    """Swap coordinates in place. The smallest distance never falls."""
    gaps, neighbours = (each[:, 1] for each in KDTree(points).query(points, k=2))
    for step in range(min(4 * len(points), MAX_SWAPS)):
        closest = int(gaps.argmin())
        crowded = neighbours[closest] if step % 2 else closest
        partners = rng.integers(len(points), size=PARTNERS)
        partner, pair, gap = _best_swap(
            points, crowded, partners, int(rng.integers(points.shape[1]))
        )
        if gap > gaps[crowded]:
            points[[crowded, partner]] = pair
            _refresh(points, [crowded, partner], gaps, neighbours)


def _best_swap(
    points: Floats, crowded: int, partners: Ints, axis: int
) -> tuple[int, Floats, float]:
    """The partner whose swap leaves both furthest from all others, the new pair, and that gap."""
    pairs = np.stack([np.tile(points[crowded], (len(partners), 1)), points[partners]], axis=1)
    pairs[:, :, axis] = pairs[:, ::-1, axis].copy()
    distances = cdist(pairs.reshape(-1, points.shape[1]), points).reshape(len(partners), 2, -1)
    distances[:, :, crowded] = np.inf
    distances[np.arange(len(partners)), :, partners] = np.inf
    gaps = np.where(partners == crowded, 0, distances.min(axis=(1, 2)))
    best = gaps.argmax()
    return partners[best], pairs[best], gaps[best]


def _refresh(points: Floats, moved: list[int], gaps: Floats, neighbours: Ints) -> None:
    """Find the nearest neighbour again of each point that the move may have changed it for."""
    stale = cdist(points[moved], points).min(axis=0) <= gaps
    rows = np.flatnonzero(stale | (neighbours == moved[0]) | (neighbours == moved[1]))
    distances = cdist(points[rows], points)
    distances[np.arange(len(rows)), rows] = np.inf
    gaps[rows], neighbours[rows] = distances.min(axis=1), distances.argmin(axis=1)
