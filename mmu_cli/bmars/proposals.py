"""New basis functions, with the orders and columns that the present ones favour.

Degrees, signs, knots and subsets come from their priors, and cancel in the acceptance ratio.
"""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.bmars.factors import COLUMN, DEGREE, FIELDS, INDICATOR, PLACE, SIGN, UNUSED, order_of
from mmu_cli.bmars.model import Model
from mmu_cli.compiled.decorators import lean
from mmu_cli.compiled.records import by_address

BASE_WEIGHT = 5.0


@by_address
class Usage(NamedTuple):
    """`BASE_WEIGHT` plus the number of present functions with each shape, and using each column."""

    shapes: Floats
    columns: Floats
    scratch: Floats  # (column,)


def no_usage(model: Model) -> Usage:
    columns = np.full(len(model.levels), BASE_WEIGHT)
    return Usage(np.full(len(model.orders), BASE_WEIGHT), columns, np.empty_like(columns))


@lean
def count(usage: Usage, model: Model, function: Ints, change: float) -> None:
    usage.shapes[_shape_of(model, function)] += change
    for factor in range(order_of(function)):
        usage.columns[function[factor, COLUMN]] += change


@lean
def draw_function(usage: Usage, model: Model, function: Ints, rng: np.random.Generator) -> None:
    shape = _weighted_choice(usage.shapes, rng)
    hinges, indicators = model.orders[shape, 0], model.orders[shape, 1]
    degree = model.degrees[uniform_choice(len(model.degrees), rng)]
    for factor in range(len(function)):
        for field in range(FIELDS):
            function[factor, field] = UNUSED
    for factor in range(hinges + indicators):
        function[factor, DEGREE] = degree if factor < hinges else INDICATOR
        _weigh_columns(usage, model, function, factor, hinges + indicators)
        function[factor, COLUMN] = _weighted_choice(usage.scratch, rng)
        draw_place(model, function[factor], rng)


@lean
def draw_place(model: Model, factor: Ints, rng: np.random.Generator) -> None:
    """A hinge's sign and knot, or an indicator's subset, from the prior."""
    if factor[DEGREE] != INDICATOR:
        factor[SIGN] = 1 if rng.random() < 0.5 else -1
        factor[PLACE] = uniform_choice(len(model.values), rng)
        return
    levels = model.levels[factor[COLUMN]]
    wanted = 1 + uniform_choice(levels - 1, rng)
    factor[PLACE] = 0
    for level in range(levels):
        if uniform_choice(levels - level, rng) < wanted:
            factor[PLACE] |= 1 << level
            wanted -= 1


@lean
def log_preference(usage: Usage, model: Model, function: Ints) -> float:
    """log R: how much likelier `draw_function` is than the prior to give this function."""
    ratio = len(usage.shapes) * usage.shapes[_shape_of(model, function)] / _total(usage.shapes)
    order = order_of(function)
    for factor in range(order):
        choices = _weigh_columns(usage, model, function, factor, order)
        ratio *= choices * usage.scratch[function[factor, COLUMN]] / _total(usage.scratch)
    return math.log(ratio)


@lean
def _weigh_columns(usage: Usage, model: Model, function: Ints, factor: int, order: int) -> int:
    """Leave in the scratch each column's weight for this factor, and say how many it may take.

    A lone factor takes any column alike, so that unused columns are still found.
    """
    choices = 0
    for column in range(len(usage.columns)):
        free = (model.levels[column] > 0) == (function[factor, DEGREE] == INDICATOR)
        for earlier in range(factor):
            free &= function[earlier, COLUMN] != column
        usage.scratch[column] = free * (usage.columns[column] if order > 1 else 1.0)
        choices += free
    return choices


@lean
def _shape_of(model: Model, function: Ints) -> int:
    order, indicators = order_of(function), 0
    for factor in range(order):
        indicators += function[factor, DEGREE] == INDICATOR
    return (order - indicators) * (model.orders[-1, 1] + 1) + indicators - 1


@lean
def uniform_choice(choices: int, rng: np.random.Generator) -> int:
    return int(rng.random() * choices)


@lean
def _weighted_choice(weights: Floats, rng: np.random.Generator) -> int:
    """The weights are whole numbers, so their sums are exact."""
    left = rng.random() * _total(weights)
    choice = 0
    while left >= weights[choice]:
        left -= weights[choice]
        choice += 1
    return choice


@lean
def _total(weights: Floats) -> float:
    total = 0.0
    for each in range(len(weights)):
        total += weights[each]
    return total
