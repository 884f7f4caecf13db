"""Reversible-jump moves between sets of basis functions, with coefficients, σ² and λ summed out.

`size` counts the functions with the constant, so it is M + 1. Each move returns the new size.
"""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.bmars import proposals, span
from mmu_cli.bmars.factors import order_of
from mmu_cli.bmars.model import Model
from mmu_cli.bmars.proposals import Usage, uniform_choice
from mmu_cli.bmars.span import Candidate, Span
from mmu_cli.compiled.decorators import compiled_in_place, lean
from mmu_cli.compiled.linalg import dot
from mmu_cli.compiled.records import by_address

Generator = np.random.Generator


@by_address
class Workspace(NamedTuple):
    span: Span
    usage: Usage
    candidate: Candidate


class State(NamedTuple):
    size: int
    precision: float  # τ
    variance: float  # σ²


@compiled_in_place
def advance(
    work: Workspace, model: Model, state: State, iterations: int, rng: Generator
) -> tuple[int, int, float, float]:
    """Iterate, and stop early if the slots run out. Returns the iterations done and the state."""
    size, precision, variance = state
    done = 0
    while done < iterations and size < len(work.span.slots):
        move = rng.random()
        births, deaths = _move_chances(model, size)
        if move < births:
            size = _birth(work, model, size, precision, rng)
        elif move < births + deaths:
            size = _death(work, model, size, precision, rng)
        else:
            _change(work, model, size, precision, rng)
        precision, variance = _draw_scales(work.span, model, size, precision, rng)
        done += 1
    return done, size, precision, variance


@lean
def _move_chances(model: Model, size: int) -> tuple[float, float]:
    """Of a birth and of a death. The rest is the chance of a change."""
    if size == 1:
        return 1.0, 0.0
    return (0.0, 0.5) if size > model.most_functions else (1 / 3, 1 / 3)


@lean
def _birth(work: Workspace, model: Model, size: int, precision: float, rng: Generator) -> int:
    new = work.candidate
    proposals.draw_function(work.usage, model, new.function, rng)
    gain = span.gain(work.span, model, new, size, False)
    odds = _log_birth_odds(model, size) - proposals.log_preference(work.usage, model, new.function)
    if not _accept(odds + log_evidence(work.span, model, size, precision, gain, 1.0), rng):
        return size
    span.add(work.span, model, new, size)
    proposals.count(work.usage, model, new.function, 1.0)
    return size + 1


@lean
def _death(work: Workspace, model: Model, size: int, precision: float, rng: Generator) -> int:
    position = 1 + uniform_choice(size - 1, rng)
    old = work.span.functions[work.span.slots[position]]
    loss = span.loss(work.span, position, size)
    proposals.count(work.usage, model, old, -1.0)
    odds = proposals.log_preference(work.usage, model, old) - _log_birth_odds(model, size - 1)
    if not _accept(odds + log_evidence(work.span, model, size, precision, -loss, -1.0), rng):
        proposals.count(work.usage, model, old, 1.0)
        return size
    span.remove(work.span, position, size)
    return size - 1


@lean
def _change(work: Workspace, model: Model, size: int, precision: float, rng: Generator) -> None:
    position, new = 1 + uniform_choice(size - 1, rng), work.candidate
    span.copy_function(work.span.functions[work.span.slots[position]], new.function)
    proposals.draw_place(model, new.function[uniform_choice(order_of(new.function), rng)], rng)
    loss = span.loss(work.span, position, size)
    gain = span.gain(work.span, model, new, size, True)
    if _accept(log_evidence(work.span, model, size, precision, gain - loss, 0.0), rng):
        span.remove(work.span, position, size)
        span.add(work.span, model, new, size - 1)


@lean
def _log_birth_odds(model: Model, size: int) -> float:
    """The prior odds of one more function, times the odds of proposing the way back."""
    shape, rate = model.function_rate
    prior = (shape + size - 1) / ((rate + 1) * size)
    return math.log(prior * _move_chances(model, size + 1)[1] / _move_chances(model, size)[0])


@lean
def log_evidence(
    present: Span, model: Model, size: int, precision: float, gain: float, added: float
) -> float:
    """ΔL, when Q rises by `gain` and the number of functions by `added`."""
    if model.prior_only:
        return 0.0
    explained = dot(present.fit[:size], present.fit)
    shape, before = _noise_posterior(model, explained, precision)
    _, after = _noise_posterior(model, explained + gain, precision)
    return 0.5 * added * math.log(precision / (1 + precision)) - shape * math.log(after / before)


@lean
def _noise_posterior(model: Model, explained: float, precision: float) -> tuple[float, float]:
    """The shape and rate of 1/σ². Rounding may explain more than all, and NaN stays NaN."""
    shape, rate = model.noise_precision
    residual = abs(model.sum_of_squares - explained)
    shrunk = explained * precision / (1 + precision)
    return shape + len(model.values) / 2, rate + (residual + shrunk) / 2


@lean
def _draw_scales(
    present: Span, model: Model, size: int, precision: float, rng: Generator
) -> tuple[float, float]:
    """Gibbs draws of τ and σ². Of the coefficients a, τ needs only aᵀGa: a noncentral χ²."""
    explained = dot(present.fit[:size], present.fit)
    shape, rate = _noise_posterior(model, explained, precision)
    variance = rate / rng.standard_gamma(shape)
    spread = variance / (1 + precision)
    along = math.sqrt(explained) / (1 + precision) + math.sqrt(spread) * rng.standard_normal()
    length = along * along + 2 * spread * rng.standard_gamma((size - 1) / 2)
    shape, rate = model.coefficient_precision
    return rng.standard_gamma(shape + size / 2) / (rate + length / (2 * variance)), variance


@lean
def _accept(log_ratio: float, rng: Generator) -> bool:
    """NaN is refused."""
    return rng.random() < math.exp(log_ratio)
