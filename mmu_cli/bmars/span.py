"""A chain's present basis functions, and how much of the data they explain with one more or less.

With B the functions' values at the runs, what they explain is Q = yᵀB(BᵀB)⁻¹Bᵀy = zᵀz,
where LLᵀ = BᵀB and z = L⁻¹Bᵀy. L and z are updated as functions come and go.
"""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.bmars.factors import FIELDS, UNUSED, evaluate
from mmu_cli.bmars.model import Model
from mmu_cli.compiled.decorators import lean
from mmu_cli.compiled.linalg import dot, forward_substitute, four_dots
from mmu_cli.compiled.records import by_address

LEAST_NOVELTY = 1e-8  # the share of a new function that must lie outside the span of the others
FIRST_SLOTS = 16
CACHE_LINE = 64  # bytes


@by_address
class Span(NamedTuple):
    """A function stays in its slot while others come and go; `slots` lists them.

    The order is that of L, with the constant first and the free slots last.
    """

    functions: Ints  # (slot, factor, field)
    design: Floats  # Bᵀ: (slot, run)
    slots: Ints
    lower: Floats  # L
    fit: Floats  # z
    direction: Floats  # u: what the span loses with the function that may leave, as z has it
    projection: Floats  # w = L⁻¹Bᵀc, of the candidate


@by_address
class Candidate(NamedTuple):
    """A proposed function, and its values c at the runs."""

    function: Ints
    values: Floats


def constant_span(model: Model) -> Span:
    runs, factors = len(model.values), int(model.orders.sum(axis=1).max(initial=1))
    return Span(
        np.full((FIRST_SLOTS, factors, FIELDS), UNUSED),
        _aligned(np.ones((FIRST_SLOTS, runs))),
        np.arange(FIRST_SLOTS),
        math.sqrt(runs) * np.eye(FIRST_SLOTS),
        np.full(FIRST_SLOTS, model.values.sum() / math.sqrt(runs)),
        *np.zeros((2, FIRST_SLOTS)),
    )


def widened(span: Span) -> Span:
    """The same functions, with twice the slots."""
    more = len(span.slots)
    return Span(
        np.concatenate([span.functions, span.functions]),
        _aligned(np.concatenate([span.design, span.design])),
        np.append(span.slots, more + np.arange(more)),
        np.pad(span.lower, (0, more)),
        np.append(span.fit, np.zeros(more)),
        *np.zeros((2, 2 * more)),
    )


def blank_candidate(span: Span) -> Candidate:
    return Candidate(span.functions[0].copy(), _aligned(span.design[0]))


def _aligned(values: Floats) -> Floats:
    """A copy that begins at a cache line. Vector loads that straddle two are slower."""
    room = np.empty(values.size + CACHE_LINE // values.itemsize)
    copy = room[-room.ctypes.data % CACHE_LINE // values.itemsize :][: values.size]
    copy[:] = values.ravel()
    return copy.reshape(values.shape)


@lean
def loss(span: Span, position: int, size: int) -> float:
    """How far Q falls without the function at this position."""
    direction = span.direction[:size]
    for row in range(size):
        direction[row] = 1.0 if row == position else 0.0
    forward_substitute(span.lower, direction, position)
    scale = 1.0 / math.sqrt(dot(direction, direction))
    for row in range(size):
        direction[row] *= scale
    along = dot(direction, span.fit)
    return along * along


@lean
def gain(span: Span, model: Model, new: Candidate, size: int, replacing: bool) -> float:
    """How far Q rises with the candidate, or NaN if the prior rules it out.

    If it is `replacing` one, the rise is from Q without the function last given to `loss`.
    """
    evaluate(new.function, model.points, model.points, new.values)
    support, square, with_data = _measure(new.values, model.values)
    if support < model.least_support:
        return math.nan
    _overlaps(span, new.values, size)
    forward_substitute(span.lower, span.projection[:size])
    novelty, agreement = _outside(span, square, with_data, size)
    if replacing:
        freed = dot(span.direction[:size], span.projection)
        novelty += freed * freed
        agreement += freed * dot(span.direction[:size], span.fit)
    return agreement * agreement / novelty if novelty > LEAST_NOVELTY * square else math.nan


@lean
def add(span: Span, model: Model, new: Candidate, size: int) -> None:
    """Append the candidate last given to `gain`."""
    _, square, with_data = _measure(new.values, model.values)
    novelty, agreement = _outside(span, square, with_data, size)
    for position in range(size):
        span.lower[size, position] = span.projection[position]
    span.lower[size, size] = math.sqrt(novelty)
    span.fit[size] = agreement / span.lower[size, size]
    slot = span.slots[size]
    copy_function(new.function, span.functions[slot])
    for run in range(len(new.values)):
        span.design[slot, run] = new.values[run]


@lean
def remove(span: Span, position: int, size: int) -> None:
    """Drop a function. The candidate's projection stays right for those that are left."""
    lower = span.lower
    for row in range(position, size - 1):
        for entry in range(row + 2):
            lower[row, entry] = lower[row + 1, entry]
    for pivot in range(position, size - 1):  # Givens rotations make L triangular again
        kept, lost = lower[pivot, pivot], lower[pivot, pivot + 1]
        length = math.sqrt(kept * kept + lost * lost)
        cosine, sine = kept / length, lost / length
        for row in range(pivot, size - 1):
            _rotate(lower[row], pivot, cosine, sine)
        _rotate(span.fit, pivot, cosine, sine)
        _rotate(span.projection, pivot, cosine, sine)
    for later in range(position, size - 1):
        span.slots[later], span.slots[later + 1] = span.slots[later + 1], span.slots[later]


@lean
def _rotate(vector: Floats, first: int, cosine: float, sine: float) -> None:
    one, two = vector[first], vector[first + 1]
    vector[first], vector[first + 1] = cosine * one + sine * two, cosine * two - sine * one


@lean
def copy_function(source: Ints, target: Ints) -> None:
    for factor in range(len(source)):
        for field in range(FIELDS):
            target[factor, field] = source[factor, field]


@lean
def _measure(values: Floats, data: Floats) -> tuple[int, float, float]:
    """At how many runs c is not 0, cᵀc and cᵀy."""
    support, square, with_data = 0, 0.0, 0.0
    for run in range(len(values)):
        support += values[run] > 0.0
        square += values[run] * values[run]
        with_data += values[run] * data[run]
    return support, square, with_data


@lean
def _outside(span: Span, square: float, with_data: float, size: int) -> tuple[float, float]:
    """From cᵀc and cᵀy, the same of the part of c that is outside the span."""
    inside = span.projection[:size]
    return square - dot(inside, inside), with_data - dot(inside, span.fit)


@lean
def _overlaps(span: Span, values: Floats, size: int) -> None:
    """Put Bᵀc in the projection. A chain spends its time here, so one pass serves four columns."""
    design, slots, out, last = span.design, span.slots, span.projection, size - 1
    for i in range(0, size, 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        out[i], out[j], out[k], out[m] = four_dots(
            values, design[slots[i]], design[slots[j]], design[slots[k]], design[slots[m]]
        )
