"""Designs that fill the ranges of some variables. A log-uniform parameter is spaced by its log."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from operator import attrgetter

import numpy as np
import scipy

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.designs.sets import MAX_POINTS, PointSet, check_size, cross, take
from mmu_cli.errors import BadInput
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.space import Prior, Variable

# The search for a maximin Latin hypercube. Its cost is swaps × partners × points.
MAX_OPTIMISED = 20_000  # points; a larger hypercube is left as it was drawn
MAX_SWAPS = 600
PARTNERS = 12  # tried for each swap

RandomDesign = Callable[[Sequence[Variable], int, np.random.Generator], PointSet]


def grid(variables: Sequence[Variable], count: int) -> PointSet:
    """`count` values of each range, ends included, and every level. One value is the middle."""
    check_size(math.prod(len(each.levels) or count for each in variables))
    return cross([{each.name: _axis(each, count)} for each in variables])


def lhs(variables: Sequence[Variable], count: int, rng: np.random.Generator) -> PointSet:
    """A maximin Latin hypercube. No level of a variable has two points more than another."""
    shares = maximin_lhs(count, len(variables), rng)
    return {
        each.name: _scaled(
            each, (np.floor(column * count) + 0.5) / count if each.levels else column
        )
        for each, column in _by_name(variables, shares)
    }


def sobol(variables: Sequence[Variable], count: int, rng: np.random.Generator) -> PointSet:
    """The first points of a scrambled Sobol sequence."""
    sequence = scipy.stats.qmc.Sobol(len(variables), rng=rng)
    shares = sequence.random_base2(math.ceil(math.log2(count)))[:count]
    return {each.name: _scaled(each, column) for each, column in _by_name(variables, shares)}


def where_allowed(
    design: RandomDesign,
    variables: Sequence[Variable],
    count: int,
    rng: np.random.Generator,
    allowed: Callable[[PointSet], Flags],
) -> PointSet:
    """`count` allowed points, from a design made just large enough to hold them."""
    drawn = count
    while True:
        points = design(variables, drawn, deepcopy(rng))
        kept = np.flatnonzero(allowed(points))
        if len(kept) >= count:
            return take(points, kept[:count])
        if drawn == MAX_POINTS:
            raise BadInput(
                f"only {len(kept)} of {drawn:,} points meet the constraints. "
                "Check them, or narrow the parameters' ranges"
            )
        drawn = min(math.ceil(1.05 * drawn * count / max(len(kept), 0.1)), MAX_POINTS)


def _by_name(variables: Sequence[Variable], shares: Floats) -> list[tuple[Variable, Floats]]:
    """Deal out the columns by name, so that the order of a spec's keys changes nothing."""
    return list(zip(sorted(variables, key=attrgetter("name")), shares.T, strict=True))


def _axis(variable: Variable, count: int) -> Floats:
    if variable.levels:
        return np.arange(len(variable.levels), dtype=float)
    if count == 1:
        return _scaled(variable, np.array([0.5]))
    spaced = np.geomspace if variable.is_logarithmic else np.linspace
    return spaced(variable.low, variable.high, count)


def _scaled(variable: Variable, shares: Floats) -> Floats:
    """A design fills the whole range, wherever a normal prior has its weight."""
    return quantile(
        variable if variable.is_logarithmic else replace(variable, prior=Prior()), shares
    )


def maximin_lhs(count: int, dimensions: int, rng: np.random.Generator) -> Floats:
    """Points of the unit cube, one in each of `count` equal slices of every axis."""
    slices = rng.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T
    points = np.ascontiguousarray((slices + rng.random((count, dimensions))) / count)
    if dimensions > 1 and 2 < count <= MAX_OPTIMISED:
        _spread(points, rng)
    return points


def _spread(points: Floats, rng: np.random.Generator) -> None:
    """Swap coordinates in place. The smallest distance never falls."""
    gaps, neighbours = (each[:, 1] for each in scipy.spatial.KDTree(points).query(points, k=2))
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
    distances = scipy.spatial.distance.cdist(pairs.reshape(-1, points.shape[1]), points).reshape(
        len(partners), 2, -1
    )
    distances[:, :, crowded] = np.inf
    distances[np.arange(len(partners)), :, partners] = np.inf
    gaps = np.where(partners == crowded, 0, distances.min(axis=(1, 2)))
    best = gaps.argmax()
    return partners[best], pairs[best], gaps[best]


def _refresh(points: Floats, moved: list[int], gaps: Floats, neighbours: Ints) -> None:
    """Find the nearest neighbour again of each point that the move may have changed it for."""
    stale = scipy.spatial.distance.cdist(points[moved], points).min(axis=0) <= gaps
    rows = np.flatnonzero(stale | (neighbours == moved[0]) | (neighbours == moved[1]))
    distances = scipy.spatial.distance.cdist(points[rows], points)
    distances[np.arange(len(rows)), rows] = np.inf
    gaps[rows], neighbours[rows] = distances.min(axis=1), distances.argmin(axis=1)
