"""The chance of a condition, small ones too, for each of many posterior draws.

A specimen is one of some weighted settings, and a vector of standard normals. A large pool of them
is needed to hold a rare failure, but it would be slow to try them all under every draw. So this is
two-phase sampling (Neyman 1938): a few pilot draws rank the whole pool, and all draws then try a
subsample that is dense in both tails of that ranking, with weights that undo the selection. The
result is unbiased however poor the ranking, for any number of normals and any shape of condition.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtri

from mmu_cli.arrays import Floats, Ints

# From a setting's number, some draws' numbers and specimens' normals (normal, specimen), to the
# margins (draw, specimen). A margin is positive where the condition holds.
Margin = Callable[[int, Ints, Floats], Floats]

PILOTS = 4
SUBSAMPLE = 2048  # the specimens that every draw tries
SMALLEST_POOL, LARGEST_POOL = 2**15, 2**20  # the largest holds 100 specimens at a chance of 1e-4
MOST_NORMALS = 2**25  # in a pool: 128 MB
# A pool grows until so many of it meet the condition, or until the chance is so many times its
# resolution. Either leaves an error of 7% at worst.
WANTED_HITS, WANTED_RESOLUTION = 200, 12
NORMALS_AT_ONCE = 2**18  # times the draws, in one call of the margin; more would leave the cache
BATCHES = 8  # equal parts of the pool, whose differences give the Monte Carlo error
RESOLVED_ERROR = 0.25  # a chance is resolved if its relative standard error is at most this
CHANCES_TRIED = (0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5)  # as the resolution


@dataclass(frozen=True)
class Chances:
    """Each draw's chance, and the Monte Carlo error of its log odds.

    A chance within `resolution` of 0 or 1 is lost in that error.
    """

    draws: Annotated[Floats, "draw"]
    error: Annotated[Floats, "draw"] | float = 0.0
    resolution: float = 0.0

    def with_error(self, rng: np.random.Generator) -> Floats:
        """The draws, spread by an error that they share, so that their interval allows for it."""
        scores = ndtri((rng.permutation(len(self.draws)) + 0.5) / len(self.draws))
        return expit(logit(self.draws) + self.error * scores) if np.any(self.error) else self.draws


@dataclass(frozen=True)
class _Specimens:
    """In the order of their settings. The weights sum to 1."""

    setting: Annotated[Ints, "specimen"]
    normals: Annotated[NDArray[np.floating], "normal", "specimen"]
    weight: Annotated[Floats, "specimen"]

    def margins(self, margin: Margin, draws: Ints) -> Floats:
        """(draw, specimen). Where the condition is not defined, it does not hold."""
        result = np.empty((len(draws), len(self.setting)))
        step = max(1, NORMALS_AT_ONCE // (len(draws) * max(len(self.normals), 1)))
        changes = np.flatnonzero(np.diff(self.setting)) + 1
        starts = np.union1d(changes, np.arange(0, len(self.setting), step)).tolist()
        for start, stop in zip(starts, [*starts[1:], None], strict=True):
            normals = self.normals[:, start:stop].astype(float)
            result[:, start:stop] = margin(self.setting[start], draws, normals)
        return np.fmax(result, -np.inf)


def chances(
    margin: Margin,
    draws: int,
    weight: Floats,
    normals: int,
    rng: np.random.Generator,
    limit: float | None = None,
    is_sample: bool = True,
) -> Chances:
    """The share of specimens whose margin is positive, under each of so many draws.

    `weight` has each setting's share, for a number of settings that is a power of 2. They are in a
    Sobol sequence's order if they are a sample, and otherwise add no error. `normals` is how many a
    specimen has. The pool is made large enough to resolve `limit` too, if it can be.
    """
    everyone = np.arange(draws)
    if not normals:
        pool = _Specimens(np.arange(len(weight)), np.empty((0, len(weight))), weight)
        margins = pool.margins(margin, everyone)
        batch = pool.setting * BATCHES // len(weight)
        return _with_errors(_positive(margins, weight), margins[_pilots(draws)], weight, batch)

    def from_a_pool(size: int) -> Chances:
        pool = _pool(max(size, len(weight)), weight, normals, rng)
        ranking = pool.margins(margin, _pilots(draws))
        subsample = _subsample(pool, ranking, rng)
        found = _positive(subsample.margins(margin, everyone), subsample.weight)
        span = len(pool.weight) // (1 if is_sample else len(weight))
        batch = np.arange(len(pool.weight)) % span * BATCHES // span
        return _with_errors(found, ranking, pool.weight, batch)

    largest = min(LARGEST_POOL, 2 ** int(math.log2(MOST_NORMALS / normals)))
    first = from_a_pool(min(SMALLEST_POOL, largest))
    matter = np.array([np.median(first.draws), limit or 0.5])
    rarest = max(np.minimum(matter, 1 - matter).min(), 1 / LARGEST_POOL)
    wanted = min(WANTED_HITS, SMALLEST_POOL * first.resolution * WANTED_RESOLUTION) / rarest
    size = min(2 ** round(math.log2(wanted)), largest)
    return from_a_pool(size) if size > SMALLEST_POOL else first


def _pilots(draws: int) -> Ints:
    return np.unique(np.arange(PILOTS) * draws // PILOTS)


def _pool(size: int, weight: Floats, normals: int, rng: np.random.Generator) -> _Specimens:
    """Each setting gets a block of one Sobol sequence, and every block is evenly spread.

    The blocks are dealt at random, because the settings follow a Sobol sequence too.
    """
    from scipy.stats import qmc

    sequence, values = qmc.Sobol(normals, rng=rng), np.empty((normals, size), dtype=np.float32)
    for block in np.array_split(values, max(1, size // 2**13), axis=1):
        block[:] = ndtri(sequence.random(block.shape[1]).T + 2.0**-31)
    each = size // len(weight)
    dealt = values.reshape(normals, -1, each)[:, rng.permutation(len(weight))].reshape(normals, -1)
    return _Specimens(np.arange(size) // each, dealt, np.repeat(weight / each, each))


def _subsample(pool: _Specimens, ranking: Floats, rng: np.random.Generator) -> _Specimens:
    """A systematic sample that is even in the log odds of a specimen's rank, under each pilot."""
    density = np.zeros(len(pool.weight))
    for margins in ranking:
        order = np.argsort(margins)
        weight = pool.weight[order]
        rank = np.cumsum(weight) - weight / 2
        density[order] += weight / (rank * (1 - rank) + CHANCES_TRIED[-1])
    expected = density[order] * SUBSAMPLE / density.sum()
    times = np.diff(np.floor(np.cumsum(expected) + rng.random()), prepend=0)
    weight = np.empty(len(order))
    weight[order] = times * pool.weight[order] / expected
    kept = np.flatnonzero(weight)
    return _Specimens(pool.setting[kept], pool.normals[:, kept], weight[kept] / weight.sum())


def _positive(margins: Floats, weight: Floats) -> Floats:
    """Each draw's weight of positive margins (draw, specimen).

    It is interpolated between the specimens on either side of 0, unless others tie with them.
    """
    holds, rows = margins > 0, np.arange(len(margins))
    inside = np.where(holds, margins, np.inf).argmin(axis=1)
    outside = np.where(holds, -np.inf, margins).argmax(axis=1)
    above, below = margins[rows, inside], margins[rows, outside]
    ties = ((margins == above[:, None]) | (margins == below[:, None])).sum(axis=1) != 2
    with np.errstate(all="ignore"):
        between = above / (above - below)
    shift = np.where((between > 0) & (between < 1) & ~ties, between - 0.5, 0)
    share = holds @ weight + shift * np.minimum(weight[inside], weight[outside])
    return share.round(12).clip(0, 1)


def _with_errors(found: Floats, ranking: Floats, weight: Floats, batch: Ints) -> Chances:
    """From how well the pool's batches would agree, were the condition's threshold moved.

    That is tried in the tail that the chances are in.
    """
    if len(weight) < BATCHES:
        return Chances(found)
    variances = []
    for margins in ranking if found.mean() < 0.5 else -ranking:
        order = np.argsort(-margins)
        thresholds = margins[order[np.cumsum(weight[order]).searchsorted(CHANCES_TRIED)]]
        hits = (margins >= each for each in thresholds)
        shares = np.array([np.bincount(batch[it], weight[it], BATCHES) for it in hits])
        variances.append(shares.var(axis=1, ddof=1) / BATCHES / shares.mean(axis=1) ** 2)
    errors = np.sqrt(np.mean(variances, axis=0))
    resolved = np.logical_and.accumulate(errors <= RESOLVED_ERROR).sum()
    rarity = np.abs(logit(found))
    error = np.interp(rarity, -logit(CHANCES_TRIED), errors / (1 - np.array(CHANCES_TRIED)))
    return Chances(found, error, CHANCES_TRIED[max(resolved - 1, 0)])
