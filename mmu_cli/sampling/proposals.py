"""Propose new values for a block of entries, guided by a mixture q near the posterior.

There are four kinds of move. The first two leave q invariant, and the others ignore it, so as to
reach whatever it has missed.

- CRANK_NICOLSON: a preconditioned Crank–Nicolson step within one component of q. It is a random
  walk when short, and a fresh draw when 1 long.
- INDEPENDENT: a draw of the block from q given the other entries, which crosses between modes.
- SINGLE_SITE: a random walk of one entry.
- UNIFORM: a draw of the block from anywhere between its bounds.

q's components are Student's t, whose heavy tails lead chains past where they have been. They are
over each entry's normal score: a broken line through the "knots" at which the chains so far had
the quantiles `SCORES`. That straightens a skewed or bounded entry, as a Gaussian copula does.
"""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.decorators import compiled_in_place, lean
from mmu_cli.compiled.linalg import dot
from mmu_cli.compiled.records import by_address

CRANK_NICOLSON, INDEPENDENT, SINGLE_SITE, UNIFORM = range(4)
SCORES = np.array([-3.3, -2.2, -1.5, -0.75, 0.0, 0.75, 1.5, 2.2, 3.3])
STEP_RANGE = 60.0  # the longest single-site step over the shortest


@by_address
class Proposals(NamedTuple):
    """Each array has one row a block. A block moves the last `moved` of its `size` entries."""

    entries: Ints  # (block, entry)
    size: Ints
    moved: Ints
    components: Ints
    log_weight: Floats  # (block, component)
    mean: Floats  # (block, component, entry)
    root: Floats  # (block, component, entry, entry): the covariance's Cholesky factor
    inverse_root: Floats
    log_root: Floats  # (block, component, 2): log determinants, of the unmoved corner and of all
    box: Floats  # (3, entry of the whole vector): the prior's width, and its bounds
    knots: Floats  # (entry of the whole vector, score)
    freedom: Floats  # (block,): of the components' t


@by_address
class Scratch(NamedTuple):
    """Room to work."""

    new: Floats  # a proposed vector
    ahead: Floats  # the vector within a stage, or on the way back from a jump
    scores: Floats
    centred: Floats
    white: Floats  # (component, entry)
    shares: Floats  # (component,)


def new_scratch(proposals: Proposals, entries: int) -> Scratch:
    _, count, size = proposals.mean.shape
    return Scratch(*map(np.empty, (entries, entries, size, size, (count, size), count)))


@lean
def guided(
    proposals: Proposals,
    block: int,
    step: float,
    independent: bool,
    x: Floats,
    new: Floats,
    rng: np.random.Generator,
    scratch: Scratch,
) -> float:
    """Change the block in `new`, a copy of x, and return the log of the Hastings ratio."""
    size, count = proposals.size[block], proposals.components[block]
    before = _log_mixture(proposals, block, x, scratch)
    given = size - proposals.moved[block] if independent else size
    if independent:
        _share_out(proposals, block, given, scratch)
    chosen = choose(scratch.shares[:count], rng.random())
    white, keep = scratch.white[chosen], math.sqrt(1 - step * step)
    step *= _scale(white[:given], proposals.freedom[block], rng)
    for i in range(size - proposals.moved[block], size):
        white[i] = keep * white[i] + step * rng.standard_normal()
        offset = dot(white[: i + 1], proposals.root[block, chosen, i])
        entry, score = proposals.entries[block, i], proposals.mean[block, chosen, i] + offset
        new[entry] = _along(SCORES, proposals.knots[entry], score)[0]
    return before - _log_mixture(proposals, block, new, scratch)


@lean
def step_one_entry(proposals: Proposals, block: int, new: Floats, rng: np.random.Generator) -> None:
    """Move one entry of the block, by anything from twice its prior's width to far less."""
    last = proposals.size[block] - 1
    entry = proposals.entries[block, last - int(rng.random() * proposals.moved[block])]
    new[entry] += (
        2 * STEP_RANGE ** -(rng.random() ** 2) * proposals.box[0, entry] * rng.standard_normal()
    )


@lean
def draw_uniformly(proposals: Proposals, block: int, new: Floats, rng: np.random.Generator) -> None:
    """Put each bounded entry of the block anywhere between its bounds."""
    for i in range(proposals.size[block] - proposals.moved[block], proposals.size[block]):
        entry = proposals.entries[block, i]
        lower, upper = proposals.box[1, entry], proposals.box[2, entry]
        if upper - lower < 10 * proposals.box[0, entry]:
            new[entry] = lower + (upper - lower) * rng.random()


@lean
def _log_mixture(proposals: Proposals, block: int, x: Floats, scratch: Scratch) -> float:
    """log q(x). It leaves x whitened by each component, and their shares, in the scratch."""
    size, count = proposals.size[block], proposals.components[block]
    scores, centred, slopes = scratch.scores, scratch.centred, 1.0
    for i in range(size):
        entry = proposals.entries[block, i]
        scores[i], slope = _along(proposals.knots[entry], SCORES, x[entry])
        slopes *= slope if i >= size - proposals.moved[block] else 1.0
    for k in range(count):
        for i in range(size):
            centred[i] = scores[i] - proposals.mean[block, k, i]
            scratch.white[k, i] = dot(centred[: i + 1], proposals.inverse_root[block, k, i])
    return _share_out(proposals, block, size, scratch) + math.log(slopes)


@lean
def _along(given: Floats, wanted: Floats, value: float) -> tuple[float, float]:
    """The broken line through the points (given, wanted) at a value, and its slope there."""
    at = 0
    for knot in range(1, len(given) - 1):
        at += value > given[knot]
    slope = (wanted[at + 1] - wanted[at]) / (given[at + 1] - given[at])
    return wanted[at] + slope * (value - given[at]), slope


def scores_of(draws: Floats, knots: Floats) -> Floats:
    """The normal scores of draws (..., entry), given each entry's knots."""
    if knots.shape != (draws.shape[-1], len(SCORES)):
        raise ValueError("the draws do not fit the knots")
    scores = np.array(draws, dtype=float, order="C")
    _to_scores(np.ascontiguousarray(knots), scores.reshape(-1, len(knots)))
    return scores


@compiled_in_place
def _to_scores(knots: Floats, rows: Floats) -> None:
    for row in range(len(rows)):
        for entry in range(len(knots)):
            rows[row, entry] = _along(knots[entry], SCORES, rows[row, entry])[0]


@lean
def _share_out(proposals: Proposals, block: int, given: int, scratch: Scratch) -> float:
    """The components' shares given the unmoved entries, or all; and those entries' log density."""
    size, count = proposals.size[block], proposals.components[block]
    for k in range(count):
        weight = proposals.log_weight[block, k] - proposals.log_root[block, k, int(given == size)]
        scratch.shares[k] = weight + _log_t(scratch.white[k, :given], proposals.freedom[block])
    return normalise(scratch.shares[:count])


@lean
def _log_t(white: Floats, freedom: float) -> float:
    return -(freedom + len(white)) / 2 * math.log(1 + dot(white, white) / freedom)


@lean
def _scale(white: Floats, freedom: float, rng: np.random.Generator) -> float:
    """A t is a Gaussian of random scale. Draw that scale, given some whitened entries."""
    return math.sqrt((freedom + dot(white, white)) / rng.chisquare(freedom + len(white)))


@lean
def normalise(logs: Floats) -> float:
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
def choose(probabilities: Floats, uniform: float) -> int:
    """The position that a uniform draw picks, with these probabilities."""
    for k in range(len(probabilities) - 1):
        uniform -= probabilities[k]
        if uniform < 0:
            return k
    return len(probabilities) - 1
