"""A chain's present basis functions, and how much of the data they explain with one more or less.

With B the functions' values at the runs, what they explain is Q = yᵀB(BᵀB)⁻¹Bᵀy = zᵀz.
"""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.bmars import cholesky
from mmu_cli.bmars.cholesky import dot
from mmu_cli.bmars.factors import FIELDS, UNUSED, evaluate
from mmu_cli.bmars.model import Model
from mmu_cli.problem.arrays import Floats, Ints
from mmu_cli.problem.compiled import inner

GROWTH = 8  # slots added at a time: whole vector registers
LEAST_NOVELTY = 1e-8  # the share of a new function that must lie outside the span of the others


class Span(NamedTuple):
    """A function keeps its slot for life, and `slots` lists them in the order of L.

    The constant comes first, and the free slots last.
    """

    functions: Ints  # (slot, factor, field)
    design: Floats  # B: (run, slot)
    slots: Ints
    lower: Floats  # L
    fit: Floats  # z
    direction: Floats  # u, of the function that may leave
    by_slot: Floats  # Bᵀc, for the candidate c
    projection: Floats  # w = L⁻¹Bᵀc


class Candidate(NamedTuple):
    """A proposed function, its values c at the runs, and the runs where they are not zero."""

    function: Ints
    values: Floats
    support: Ints


def constant_span(model: Model) -> Span:
    runs, factors = len(model.values), int(model.orders.sum(axis=1).max(initial=1))
    return Span(
        np.full((1, factors, FIELDS), UNUSED),
        np.ones((runs, 1)),
        np.arange(1),
        np.full((1, 1), math.sqrt(runs)),
        np.full(1, model.values.sum() / math.sqrt(runs)),
        *np.zeros((3, 1)),
    )


def widened(span: Span) -> Span:
    """The same functions, with more free slots."""
    old = len(span.slots)
    room = (old // GROWTH + 1) * GROWTH
    functions = np.full((room, *span.functions.shape[1:]), UNUSED)
    design, lower, fit = np.zeros((len(span.design), room)), np.zeros((room, room)), np.zeros(room)
    functions[:old], design[:, :old] = span.functions, span.design
    lower[:old, :old], fit[:old] = span.lower, span.fit
    slots = np.append(span.slots, np.arange(old, room))
    return Span(functions, design, slots, lower, fit, *np.zeros((3, room)))


def blank_candidate(span: Span) -> Candidate:
    runs = len(span.design)
    return Candidate(span.functions[0].copy(), np.zeros(runs), np.zeros(runs, dtype=np.int64))


@inner
def loss(span: Span, position: int, size: int) -> float:
    """How far Q falls without the function at this position."""
    cholesky.own_direction(span.lower, position, size, span.direction)
    along = dot(span.direction, span.fit, size)
    return along * along


@inner
def gain(span: Span, model: Model, new: Candidate, size: int, replacing: bool) -> float:
    """How far Q rises with the candidate, or NaN if the prior rules it out.

    If it is `replacing` one, the rise is from Q without the function last given to `loss`.
    """
    evaluate(new.function, model.points, model.points, new.values)
    supported = _find_support(new)
    if supported < model.least_support:
        return math.nan
    _overlaps(span.design, new, supported, span.by_slot)
    for position in range(size):
        span.projection[position] = span.by_slot[span.slots[position]]
    cholesky.solve(span.lower, span.projection, np.int64(0), size)
    square, novelty, agreement = _outside(span, model, new, size)
    if replacing:
        freed = dot(span.direction, span.projection, size)
        novelty += freed * freed
        agreement += freed * dot(span.direction, span.fit, size)
    return agreement * agreement / novelty if novelty > LEAST_NOVELTY * square else math.nan


@inner
def add(span: Span, model: Model, new: Candidate, size: int) -> None:
    """Append the candidate last given to `gain`."""
    _, novelty, agreement = _outside(span, model, new, size)
    for position in range(size):
        span.lower[size, position] = span.projection[position]
    span.lower[size, size] = math.sqrt(novelty)
    span.fit[size] = agreement / span.lower[size, size]
    slot = span.slots[size]
    copy_function(new.function, span.functions[slot])
    for run in range(len(new.values)):
        span.design[run, slot] = new.values[run]


@inner
def remove(span: Span, position: int, size: int) -> None:
    """Drop a function. The candidate's projection stays right for those that are left."""
    cholesky.remove(span.lower, span.fit, span.projection, position, size)
    for later in range(position, size - 1):
        span.slots[later], span.slots[later + 1] = span.slots[later + 1], span.slots[later]


@inner
def copy_function(source: Ints, target: Ints) -> None:
    for factor in range(len(source)):
        for field in range(FIELDS):
            target[factor, field] = source[factor, field]


@inner
def _outside(span: Span, model: Model, new: Candidate, size: int) -> tuple[float, float, float]:
    """cᵀc, and the products with itself and with y of the part of c outside the span."""
    runs = len(new.values)
    square = dot(new.values, new.values, runs)
    novelty = square - dot(span.projection, span.projection, size)
    agreement = dot(new.values, model.values, runs) - dot(span.projection, span.fit, size)
    return square, novelty, agreement


@inner
def _find_support(new: Candidate) -> int:
    found = 0
    for run in range(len(new.values)):
        new.support[np.uint64(found)] = run
        found += new.values[run] > 0.0
    return found


@inner
def _overlaps(design: Floats, new: Candidate, supported: int, out: Floats) -> None:
    """Bᵀc, where a chain spends its time: only over the support of c, and four runs at once."""
    for slot in range(len(out)):
        out[slot] = 0.0
    values, support = new.values, new.support
    whole = supported - supported % 4
    for at in range(0, whole, 4):
        i, j, k, m = support[at], support[at + 1], support[at + 2], support[at + 3]
        a, b, c, d = values[i], values[j], values[k], values[m]
        for slot in range(len(out)):
            out[slot] += (
                a * design[i, slot]
                + b * design[j, slot]
                + c * design[k, slot]
                + d * design[m, slot]
            )
    for at in range(whole, supported):
        i = support[at]
        a = values[i]
        for slot in range(len(out)):
            out[slot] += a * design[i, slot]
