"""A basis function is a product of factors: hinges, and indicators of a subset of levels.

A function is an array (factor, field) of integers. Its factors come first, and rows of `UNUSED`
fill the rest. A hinge is max(0, sign · (x - knot))^degree, and its `PLACE` is the run whose value
is the knot. An indicator's `PLACE` has one bit set for each level in its subset.
"""

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.decorators import inlined

COLUMN, DEGREE, SIGN, PLACE = range(4)
FIELDS = 4
UNUSED = -1
INDICATOR = -2  # in place of a degree
MOST_LEVELS = 63


@inlined
def order_of(function: Ints) -> int:
    order = 0
    while order < len(function) and function[order, COLUMN] != UNUSED:
        order += 1
    return order


@inlined
def evaluate(function: Ints, knots: Floats, points: Floats, out: Floats) -> None:
    """Put a function's value at each point in `out`. Knots and points are (column, point)."""
    for point in range(len(out)):
        out[point] = 1.0
    for factor in range(order_of(function)):
        column, place = function[factor, COLUMN], function[factor, PLACE]
        degree, sign = function[factor, DEGREE], float(function[factor, SIGN])
        if degree == INDICATOR:
            _times_indicator(out, points[column], place)
        else:
            _times_hinge(out, points[column], knots[column, place], sign, degree)


@inlined
def _times_indicator(out: Floats, levels: Floats, subset: int) -> None:
    for point in range(len(out)):
        out[point] *= (subset >> int(levels[point])) & 1


@inlined
def _times_hinge(out: Floats, x: Floats, knot: float, sign: float, degree: int) -> None:
    if degree == 0:
        for point in range(len(out)):
            out[point] *= 1.0 if sign * (x[point] - knot) > 0.0 else 0.0
    for _ in range(degree):
        for point in range(len(out)):
            reach = sign * (x[point] - knot)
            out[point] *= reach if reach > 0.0 else 0.0
