"""Propose new values for a block of entries, guided by a Gaussian mixture q near the posterior.

A STEP is Crank–Nicolson within one Gaussian: a random walk when short, a fresh draw when 1 long.
A JUMP draws the block from q given the other entries, so it crosses between modes. Both leave q
invariant. A WANDER ignores q, and so reaches whatever q has missed.
"""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.gp.lapack import dot
from mmu_cli.problem.arrays import Floats, Ints
from mmu_cli.problem.compiled import inner, lean

STEP, JUMP, WANDER, SCATTER = range(4)


class Proposals(NamedTuple):
    """Each array has one row a block. A block moves the last `moved` of its `size` entries."""

    entries: Ints  # (block, entry)
    size: Ints
    moved: Ints
    count: Ints  # of Gaussians
    log_weight: Floats  # (block, Gaussian)
    mean: Floats  # (block, Gaussian, entry)
    root: Floats  # (block, Gaussian, entry, entry): the covariance's Cholesky factor
    inverse_root: Floats
    log_root: Floats  # (block, Gaussian, 2): log determinants, of the unmoved corner and of all
    spread: Floats  # (entry of the whole vector,): the prior's width


class Scratch(NamedTuple):
    centred: Floats
    white: Floats  # (Gaussian, entry)
    shares: Floats  # (Gaussian,)
    marginal: Floats


@inner
def new_scratch(proposals: Proposals) -> Scratch:
    _, count, size = proposals.mean.shape
    return Scratch(np.empty(size), np.empty((count, size)), np.empty(count), np.empty(count))


@lean
def guided(
    proposals: Proposals,
    block: int,
    step: float,
    jump: bool,
    x: Floats,
    new: Floats,
    rng: np.random.Generator,
    scratch: Scratch,
) -> float:
    """Change the block in `new`, a copy of x, and return the log of the Hastings ratio."""
    size, count = proposals.size[block], proposals.count[block]
    before = _log_mixture(proposals, block, x, scratch)
    if jump:
        _normalise(scratch.marginal[:count])
    chosen = _choose(scratch.marginal[:count] if jump else scratch.shares[:count], rng.random())
    white, keep = scratch.white[chosen], math.sqrt(1 - step * step)
    for i in range(size - proposals.moved[block], size):
        white[i] = keep * white[i] + step * rng.standard_normal()
        offset = dot(white[: i + 1], proposals.root[block, chosen, i])
        new[proposals.entries[block, i]] = proposals.mean[block, chosen, i] + offset
    return before - _log_mixture(proposals, block, new, scratch)


@lean
def wander(
    proposals: Proposals, block: int, whole: bool, new: Floats, rng: np.random.Generator
) -> None:
    """Move one entry of the block, or all, by anything from the prior's width to 1/30 of it."""
    size = proposals.size[block]
    first = size - proposals.moved[block]
    if not whole:
        first += int(rng.random() * (size - first))
        size = first + 1
    reach = 1.0 if whole else 30.0 ** -(rng.random() ** 2)
    for i in range(first, size):
        entry = proposals.entries[block, i]
        new[entry] += reach * proposals.spread[entry] * rng.standard_normal()


@lean
def _log_mixture(proposals: Proposals, block: int, x: Floats, scratch: Scratch) -> float:
    """log q(x). It leaves x whitened by each Gaussian, and each one's share, in the scratch."""
    size, count = proposals.size[block], proposals.count[block]
    unmoved, centred = size - proposals.moved[block], scratch.centred
    for k in range(count):
        white, rows = scratch.white[k], proposals.inverse_root[block, k]
        for i in range(size):
            centred[i] = x[proposals.entries[block, i]] - proposals.mean[block, k, i]
        for i in range(size):
            white[i] = dot(centred[:size], rows[i])
        weight, log_root = proposals.log_weight[block, k], proposals.log_root[block, k]
        scratch.marginal[k] = weight - log_root[0] - dot(white[:unmoved], white) / 2
        scratch.shares[k] = weight - log_root[1] - dot(white[:size], white) / 2
    return _normalise(scratch.shares[:count])


@lean
def _normalise(logs: Floats) -> float:
    """Turn log weights into probabilities, and return the log of their sum."""
    top, total = -math.inf, 0.0
    for k in range(len(logs)):
        top = max(top, logs[k])
    for k in range(len(logs)):
        logs[k] = math.exp(logs[k] - top)
        total += logs[k]
    for k in range(len(logs)):
        logs[k] /= total
    return top + math.log(total)


@lean
def _choose(probabilities: Floats, uniform: float) -> int:
    for k in range(len(probabilities) - 1):
        uniform -= probabilities[k]
        if uniform < 0:
            return k
    return len(probabilities) - 1
