"""Designs that fill the ranges of some variables. A log-uniform parameter is spaced by its log."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from operator import attrgetter

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.designs.limits import MAX_POINTS, check_size
from mmu_cli.designs.sets import PointSet, cross, take
from mmu_cli.errors import BadInput
from mmu_cli.problem.space import Variable

RandomDesign = Callable[[Sequence[Variable], int, np.random.Generator], PointSet]


def grid(variables: Sequence[Variable], count: int) -> PointSet:
    """`count` values of each range, ends included, and every level. One value is the middle."""
    check_size(math.prod(len(each.levels) or count for each in variables))
    return cross([{each.name: _axis(each, count)} for each in variables])


def lhs(variables: Sequence[Variable], count: int, rng: np.random.Generator) -> PointSet:
    """A maximin Latin hypercube. No level of a variable has two points more than another."""
    from mmu_cli.designs.lhs import maximin_lhs

    shares = maximin_lhs(count, len(variables), rng)
    return {
        each.name: _scaled(
            each, (np.floor(column * count) + 0.5) / count if each.levels else column
        )
        for each, column in _by_name(variables, shares)
    }


def sobol(variables: Sequence[Variable], count: int, rng: np.random.Generator) -> PointSet:
    """The first points of a scrambled Sobol sequence."""
    from scipy.stats.qmc import Sobol

    shares = Sobol(len(variables), rng=rng).random_base2(math.ceil(math.log2(count)))[:count]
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
    if variable.levels:
        return np.floor(shares * len(variable.levels))
    if variable.is_logarithmic:
        return variable.low * (variable.high / variable.low) ** shares
    return variable.low + (variable.high - variable.low) * shares
