"""The inner loop: Metropolis–Hastings sweeps over any compiled density."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.decorators import inlined, lean
from mmu_cli.sampling.proposals import (
    INDEPENDENT,
    SINGLE_SITE,
    UNIFORM,
    Proposals,
    draw_uniformly,
    guided,
    new_scratch,
    step_one_entry,
)


class Schedule(NamedTuple):
    """A sweep's moves. The first `screened` run on a cheap density and are then judged together."""

    block: Ints
    kind: Ints
    chance: Floats  # that the move is made
    screened: int
    steps: Floats  # (block,)


def log_density(model: Any, x: Floats, current: Floats) -> float:
    """The density at x. A model that keeps results (see `memo`) should keep those of `current`.

    A model is a NamedTuple, for which a function `implements` this one. Its module compiles
    `evaluate` and `sweep`.
    """
    raise NotImplementedError


def resample_latents(model: Any, x: Floats, rng: np.random.Generator) -> None:
    """A Gibbs step of the entries that follow those with priors.

    The density was last taken at a point with the same latents as x.
    Every model `implements` this too, if only by doing nothing.
    """
    raise NotImplementedError


def evaluate(model: Any, points: Floats) -> Floats:
    """The density at each row. It is quickest when the rows differ little from the first."""
    densities = np.empty(len(points))
    for row in range(len(points)):
        densities[row] = log_density(model, points[row], points[0])
    return densities


def sweep(
    models: Any,
    proposals: Proposals,
    schedule: Schedule,
    x: Floats,
    thin: int,
    rng: np.random.Generator,
    draws: Floats,
) -> Floats:
    """Advance x by `thin` sweeps for each row of `draws`. `models` are the exact and the cheap one.

    Returns how often each block's steps, and in a last row the screened runs, were tried and taken.
    """
    tally = np.zeros((len(schedule.steps) + 1, 2))
    room = (np.empty(len(x)), new_scratch(proposals))
    ahead = np.empty(len(x))
    moves, screened = np.arange(len(schedule.block)), schedule.screened
    if draws.shape[1] != len(x) or proposals.box.shape[1] > len(x):
        raise ValueError("the draws or the proposals do not fit the vector")
    density = log_density(models[0], x, x)
    for iteration in range(len(draws) * thin):
        if len(x) > proposals.box.shape[1] and density > -math.inf:
            resample_latents(models[0], x, rng)
            density = log_density(models[0], x, x)
        if screened:
            # Run either way with equal chance, the moves are reversible on the cheap density.
            order = moves[:screened:1] if rng.random() < 0.5 else moves[screened - 1 :: -1]
            _copy(x, ahead)
            before = log_density(models[1], x, x)
            after = _move(models[1], proposals, schedule, order, ahead, before, rng, room, tally)
            proposed = log_density(models[0], ahead, x)
            tally[-1, 0] += 1
            if math.log(rng.random()) < proposed - after - (density - before):
                tally[-1, 1] += 1
                _copy(ahead, x)
                density = proposed
        order = moves[screened::1]
        density = _move(models[0], proposals, schedule, order, x, density, rng, room, tally)
        _copy(x, draws[iteration // thin])
    return tally


@inlined
def _move(
    model: Any,
    proposals: Proposals,
    schedule: Schedule,
    order: Ints,
    x: Floats,
    density: float,
    rng: np.random.Generator,
    room: Any,
    tally: Floats,
) -> float:
    new, scratch = room
    for move in order:
        if rng.random() >= schedule.chance[move]:
            continue
        block, kind, ratio = schedule.block[move], schedule.kind[move], 0.0
        _copy(x, new)
        if kind == SINGLE_SITE:
            step_one_entry(proposals, block, new, rng)
        elif kind == UNIFORM:
            draw_uniformly(proposals, block, new, rng)
        else:
            step = min(1.0, schedule.steps[block] * (0.5 + rng.random()))
            independent = kind == INDEPENDENT
            ratio = guided(
                proposals, block, 1.0 if independent else step, independent, x, new, rng, scratch
            )
        proposed = log_density(model, new, x)
        accepted = math.log(rng.random()) < proposed - density + ratio
        if accepted:
            _copy(new, x)
            density = proposed
        if kind < INDEPENDENT:
            tally[block, 0] += 1
            tally[block, 1] += accepted
    return density


@lean
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):  # a slice assignment takes seconds to compile
        target[i] = source[i]
