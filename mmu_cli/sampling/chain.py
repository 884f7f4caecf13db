"""The inner loop: Metropolis–Hastings sweeps over any compiled density."""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.decorators import compiled_in_place, inlined, lean
from mmu_cli.compiled.generics import Implementer, generic
from mmu_cli.compiled.records import by_address
from mmu_cli.sampling.collapse import Normals, conditional, new_normals, restore, standardise
from mmu_cli.sampling.proposals import (
    INDEPENDENT,
    SINGLE_SITE,
    UNIFORM,
    Proposals,
    Scratch,
    draw_uniformly,
    guided,
    new_scratch,
    step_one_entry,
)

JUMPS = 2  # in a sweep that has any
EXACT, SCREEN, COLLAPSED = range(3)  # the models of a chain; see `Target`


@by_address
class Schedule(NamedTuple):
    """A sweep's moves, in one stage for each model.

    The exact density accepts or refuses each cheaper model's stage as a whole (delayed acceptance).
    """

    block: Ints  # (move,)
    kind: Ints
    chance: Floats  # that the move is made
    starts: Ints  # (model + 1,): where each stage's moves begin
    shares: Floats  # (model,): the chance that its stage is made
    steps: Floats  # (block,)
    integrated: Ints  # the entries that the collapsed model integrates out
    modes: int = 1  # of the collapsed model
    launches: Floats = np.zeros((0, 0))  # (launch, latent), if the sweep is to `_jump`


@generic("f8(f8[::1], f8[::1])")
def log_density(model: Implementer, x: Floats, current: Floats) -> float:
    """The density at x. A model that keeps results (see `memo`) should keep those of `current`.

    A model holds a record, for which a function `implements` this one.
    """
    raise NotImplementedError


@generic("f8(f8[::1], f8[::1], npy_rng)")
def resample_latents(
    model: Implementer, x: Floats, wanted: Floats, rng: np.random.Generator
) -> float:
    """A Gibbs scan of the entries that follow those with priors.

    The density was last taken at a point with the same latents as x. Unless `wanted` is empty, the
    scan arrives at that vector's latents. Returns the log of the new latents' prior density over
    the density with which a scan arrives at them. Every model `implements` this too, if only by
    returning 0.
    """
    raise NotImplementedError


def evaluate(model: Implementer, points: Floats) -> Floats:
    """The density at each row. It is quickest when the rows differ little from the first."""
    densities = np.empty(len(points))
    _evaluate(model, np.ascontiguousarray(points, dtype=float), densities)
    return densities


@compiled_in_place
def _evaluate(model: Implementer, points: Floats, densities: Floats) -> None:
    for row in range(len(points)):
        densities[row] = log_density(model, points[row], points[0])


def sweep(
    models: tuple[Implementer, ...],
    proposals: Proposals,
    schedule: Schedule,
    x: Floats,
    thin: int,
    rng: np.random.Generator,
    draws: Floats,
) -> Floats:
    """Advance x by `thin` sweeps for each row of `draws`.

    Returns how often each block's steps, and then each stage, were tried and taken.
    """
    if draws.shape[1] != len(x) or proposals.box.shape[1] > len(x):
        raise ValueError("the draws or the proposals do not fit the vector")
    tally = np.zeros((len(schedule.steps) + len(models), 2))
    room = new_scratch(proposals, len(x)), new_normals(schedule.integrated, schedule.modes)
    _sweep(models, proposals, schedule, x, thin, rng, draws, tally, *room)
    return tally


@compiled_in_place
def _sweep(
    models: tuple[Implementer, ...],
    proposals: Proposals,
    schedule: Schedule,
    x: Floats,
    thin: int,
    rng: np.random.Generator,
    draws: Floats,
    tally: Floats,
    scratch: Scratch,
    normals: Normals,
) -> None:
    exact, ahead, blocks = models[EXACT], scratch.ahead, len(schedule.steps)
    density = log_density(exact, x, x)
    for iteration in range(len(draws) * thin):
        if len(x) > proposals.box.shape[1] and density > -math.inf:
            resample_latents(exact, x, x[:0], rng)
            density = log_density(exact, x, x)
            for _ in range(JUMPS if len(schedule.launches) else 0):
                density = _jump(exact, proposals, schedule.launches, x, density, rng, scratch)
        for stage in range(len(models)):
            if rng.random() >= schedule.shares[stage]:
                continue
            model = models[stage]
            _copy(x, ahead)
            before = start = log_density(model, x, x)
            if stage == COLLAPSED:
                conditional(model, normals.roots, normals.log_weights)
                before += standardise(normals, x, rng)
            after = _move(model, proposals, schedule, stage, ahead, start, rng, scratch, tally)
            if stage == COLLAPSED:
                log_density(model, ahead, ahead)
                conditional(model, normals.roots, normals.log_weights)
                after += restore(normals, ahead, rng)
            proposed = log_density(exact, ahead, x)
            tally[blocks + stage, 0] += 1
            if stage == EXACT or math.log(rng.random()) < proposed - after - (density - before):
                tally[blocks + stage, 1] += 1
                _copy(ahead, x)
                density = proposed
        _copy(x, draws[iteration // thin])


@inlined
def _move(
    model: Implementer,
    proposals: Proposals,
    schedule: Schedule,
    stage: int,
    x: Floats,
    density: float,
    rng: np.random.Generator,
    scratch: Scratch,
    tally: Floats,
) -> float:
    """Make a stage's moves, forwards or backwards with equal chance so that it is reversible."""
    new, first, last = scratch.new, schedule.starts[stage], schedule.starts[stage + 1]
    for move in range(first, last, 1) if rng.random() < 0.5 else range(last - 1, first - 1, -1):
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


@inlined
def _jump(
    model: Implementer,
    proposals: Proposals,
    launches: Floats,
    x: Floats,
    density: float,
    rng: np.random.Generator,
    scratch: Scratch,
) -> float:
    """Propose the first block and the latents together, which crosses between the latents' modes.

    The new latents come of one scan from a launch, and the reverse move of one from the same launch
    (as in Jain and Neal, 2004).
    """
    new, back = scratch.new, scratch.ahead
    launch = launches[int(rng.random() * len(launches))]
    _copy(x, back)
    _copy(launch, back[len(x) - len(launch) :])
    _copy(back, new)
    ratio = guided(proposals, 0, 1.0, True, x, new, rng, scratch)
    if log_density(model, new, x) == -math.inf:
        return log_density(model, x, x)
    ratio += resample_latents(model, new, x[:0], rng)
    proposed = log_density(model, new, x)
    log_density(model, back, x)
    ratio -= resample_latents(model, back, x, rng)
    if math.log(rng.random()) < proposed - density + ratio:
        _copy(new, x)
    return log_density(model, x, x)


@lean
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):  # a slice assignment takes seconds to compile
        target[i] = source[i]
