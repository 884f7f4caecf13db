"""Blunders: now and then a measurement is shifted by far more than its error.

Each measurement is either clean, or has a normal shift whose sd is one of `SIZES` times its own
unit. The shares of these classes have a Dirichlet prior, so the data say how heavy the tails are.

Given the shifts, the corrected measurements are normal again, with the covariance that they had.
So the likelihood only subtracts them (`discount`), and once a sweep each is drawn afresh, given
what all the other measurements predict for it (`resample`). The few that are not 0 are listed at
the end of the sampled vector.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import lean
from mmu_cli.compiled.records import by_address

# From a heavy tail to a slipped decimal point. The first class is the clean one.
SIZES = np.array([0.0, 4.0, 16.0, 64.0, 256.0, 1e3, 1e4, 1e5])
# The prior counts: one measurement in 15 is expected to be shifted, and a few such outweigh that.
PRIOR_COUNTS = np.array([15.0, 0.08, 0.8, 0.15, 0.03, 0.02, 0.01, 0.01])
MOST_SHARE, MOST_BLUNDERS = 0.45, 500  # of a block's measurements; more are the model's failure
SCANNED = 2000  # measurements that a sweep resamples, on average, however many there are

MEASUREMENT, SHIFT, SIZE = range(3)  # a blunder's numbers in the list. A size of 0 ends the list
WIDTH = 3


@by_address
class Columns(NamedTuple):
    """A sparse matrix with a column for each measurement, in SciPy's sorted CSC form."""

    starts: Ints
    rows: Ints
    weights: Floats


@by_address
class Blunders(NamedTuple):
    """How a shift of each of a block's measurements reaches its rows and its pure error.

    With M the map from measurements to rows and G the inverse of the errors' correlation along a
    curve, the pure error's sum of squares is yᵀQy, where Q = G - MᵀM.
    """

    first: int  # the entry of the sampled vector at which their list begins
    first_column: Ints  # (row,): where its block of K begins
    unit: Floats  # (measurement,): 0 for one that cannot be a blunder
    to_rows: Columns  # M
    precision: Columns  # G
    pure_row: Ints  # (measurement,): the row that holds its pure error, or -1 if there is none
    pure_pull: Floats  # (measurement,): Qy. A "pull" is a precision times a residual
    pure_weight: Floats  # (measurement,): Q's diagonal

    # The list that was last discounted, and what it comes to:
    listed: Floats  # (capacity, WIDTH)
    shift: Floats  # (measurement,)
    size: Ints  # (measurement,)
    in_rows: Floats  # (row,): M · shift
    in_squares: Floats  # (row,): the change in the pure error's sum of squares

    # Room to work:
    inverse: Floats  # (row, row): K⁻¹
    counts: Floats  # (class,)
    odds: Floats  # (class,)


def log_prior_of_classes(sizes: Ints, count: int) -> float:
    """Up to a constant: that some of `count` measurements have these classes, and no other any."""
    counts = np.bincount(sizes, minlength=len(SIZES))
    counts[0] = count - len(sizes)
    return float(gammaln(PRIOR_COUNTS + counts).sum())


def log_prior_mass(listed: Floats, count: int) -> float:
    """Of a list (blunder, number) among `count` measurements, if each shift is known to a unit."""
    sizes = listed[listed[:, SIZE] > 0, SIZE].astype(int)
    return log_prior_of_classes(sizes, count) - float((np.log(SIZES[sizes]) + 0.5).sum())


@lean
def discount(blunders: Blunders, x: Floats) -> bool:
    """Bring the shifts, and what they come to, up to the list in x. Returns whether it was new."""
    if _is_listed(blunders, x):
        return False
    for i in range(len(blunders.shift)):
        blunders.shift[i], blunders.size[i] = 0.0, 0
    for r in range(len(blunders.in_rows)):
        blunders.in_rows[r] = blunders.in_squares[r] = 0.0
    for b in range(len(blunders.listed)):
        listed = blunders.listed[b]
        for number in range(WIDTH):
            listed[number] = x[blunders.first + WIDTH * b + number]
        if 0 < listed[SIZE] < len(SIZES) and 0 <= listed[MEASUREMENT] < len(blunders.shift):
            i = int(listed[MEASUREMENT])
            blunders.shift[i], blunders.size[i] = listed[SHIFT], int(listed[SIZE])
            _add_column(blunders.to_rows, i, listed[SHIFT], blunders.in_rows)
    for i in range(len(blunders.shift)):
        if blunders.size[i] and blunders.pure_row[i] >= 0:
            pull = blunders.pure_pull[i] + _pure_pull_left(blunders, i)
            blunders.in_squares[blunders.pure_row[i]] -= blunders.shift[i] * pull
    return True


@lean
def _is_listed(blunders: Blunders, x: Floats) -> bool:
    for b in range(len(blunders.listed)):
        for number in range(WIDTH):
            if blunders.listed[b, number] != x[blunders.first + WIDTH * b + number]:
                return False
        if not blunders.listed[b, SIZE]:
            break
    return True


@lean
def is_due(blunders: Blunders, rng: np.random.Generator) -> bool:
    """Whether to `resample` in this sweep."""
    return len(blunders.listed) > 0 and rng.random() * len(blunders.shift) < SCANNED


@lean
def resample(
    blunders: Blunders,
    factor: Floats,
    whitened: Floats,
    error_variance: Floats,
    x: Floats,
    wanted: Floats,
    rng: np.random.Generator,
) -> float:
    """A Gibbs scan of the shifts in x. The likelihood at x gave L (`factor`) and L⁻¹r.

    Given a `wanted` vector, the scan arrives at the shifts in that. Returns the log of their prior
    density over the density with which a scan arrives at them.
    """
    count, capacity = len(blunders.shift), len(blunders.listed)
    pull, inverse, counts = whitened, blunders.inverse, blunders.counts
    linalg.back_substitute(factor, pull)  # K⁻¹r
    linalg.invert(factor, blunders.first_column, inverse)
    for size in range(len(counts)):
        counts[size] = 0.0
    for i in range(count):
        counts[blunders.size[i]] += 1
    listed, weight = wanted[blunders.first : blunders.first + WIDTH * capacity], 0.0
    for i in range(count):
        counts[blunders.size[i]] -= 1
        size, shift = 0, 0.0
        if len(listed) and listed[SIZE] and listed[MEASUREMENT] == i:
            size, shift, listed = int(listed[SIZE]), listed[SHIFT], listed[WIDTH:]
        if blunders.unit[i] and count - 1 - counts[0] < capacity:
            miss, variance = _left_out(blunders, i, pull, error_variance)
            weight += _weigh_classes(blunders, i, miss, variance)
            if not len(wanted):
                size, shift = _draw_shift(blunders, i, miss, variance, rng)
            weight += (miss - shift) ** 2 / variance / 2
            weight += math.log(math.sqrt(variance) / (counts[size] + PRIOR_COUNTS[size]))
            _move(blunders, i, shift - blunders.shift[i], pull)
            blunders.size[i], blunders.shift[i] = size, shift
        elif size:
            weight = math.inf
        counts[blunders.size[i]] += 1
    _write_list(blunders, x)
    for size in range(len(counts)):
        weight += math.lgamma(counts[size] + PRIOR_COUNTS[size])
    return weight


@lean
def _left_out(
    blunders: Blunders, i: int, pull: Floats, error_variance: Floats
) -> tuple[float, float]:
    """By how much measurement i misses what the others predict, and that prediction's variance."""
    to_rows, precision = blunders.to_rows, 0.0
    gradient = _dot_column(to_rows, i, pull)
    first = to_rows.starts[i]  # of the entries in the same block of K as the one at `at`
    for at in range(first, to_rows.starts[i + 1]):
        row = to_rows.rows[at]
        while to_rows.rows[first] < blunders.first_column[row]:
            first += 1
        total = to_rows.weights[at] * blunders.inverse[row, row]
        for other in range(first, at):
            total += 2 * to_rows.weights[other] * blunders.inverse[row, to_rows.rows[other]]
        precision += to_rows.weights[at] * total
    if blunders.pure_row[i] >= 0:
        variance = error_variance[blunders.pure_row[i]]
        gradient += _pure_pull_left(blunders, i) / variance
        precision += blunders.pure_weight[i] / variance
    return blunders.shift[i] + gradient / precision, 1 / precision


@lean
def _weigh_classes(blunders: Blunders, i: int, miss: float, variance: float) -> float:
    """Fill `odds` with the classes' running sum, given that the shift plus an error of this
    variance came to `miss`. Returns the log of the whole sum."""
    odds, total = blunders.odds, 0.0
    widest = variance + (SIZES[-1] * blunders.unit[i]) ** 2
    for size in range(len(odds)):
        spread = variance + (SIZES[size] * blunders.unit[i]) ** 2
        density = math.exp(miss * miss * (1 / widest - 1 / spread) / 2) / math.sqrt(spread)
        total += (blunders.counts[size] + PRIOR_COUNTS[size]) * density
        odds[size] = total
    return math.log(total) - miss * miss / widest / 2


@lean
def _draw_shift(
    blunders: Blunders, i: int, miss: float, variance: float, rng: np.random.Generator
) -> tuple[int, float]:
    """A class and a shift, by the odds that `_weigh_classes` left."""
    odds = blunders.odds
    chosen, drawn = 0, odds[-1] * rng.random()
    while chosen < len(odds) - 1 and odds[chosen] < drawn:
        chosen += 1
    if chosen == 0:
        return 0, 0.0
    share = 1 / (1 + variance / (SIZES[chosen] * blunders.unit[i]) ** 2)
    return chosen, share * miss + math.sqrt(share * variance) * rng.standard_normal()


@lean
def _move(blunders: Blunders, i: int, change: float, pull: Floats) -> None:
    """Follow a change of shift i through to the rows, and to K⁻¹r."""
    if change != 0.0:
        _add_column(blunders.to_rows, i, change, blunders.in_rows)
        for r in range(len(pull)):
            pull[r] -= change * _dot_column(blunders.to_rows, i, blunders.inverse[r])


@lean
def _write_list(blunders: Blunders, x: Floats) -> None:
    at = blunders.first
    for entry in range(at, at + blunders.listed.size):
        x[entry] = 0.0
    for i in range(len(blunders.shift)):
        if blunders.size[i]:
            x[at + MEASUREMENT], x[at + SHIFT], x[at + SIZE] = (
                i,
                blunders.shift[i],
                blunders.size[i],
            )
            at += WIDTH
    if at > blunders.first or blunders.listed[0, SIZE]:
        blunders.listed[0, MEASUREMENT] = -1  # so that `discount` starts afresh, free of rounding


@lean
def _pure_pull_left(blunders: Blunders, i: int) -> float:
    """Entry i of Q(y - shift)."""
    shifted = _dot_column(blunders.precision, i, blunders.shift)
    return blunders.pure_pull[i] - shifted + _dot_column(blunders.to_rows, i, blunders.in_rows)


@lean
def _dot_column(matrix: Columns, column: int, vector: Floats) -> float:
    total = 0.0
    for at in range(matrix.starts[column], matrix.starts[column + 1]):
        total += matrix.weights[at] * vector[matrix.rows[at]]
    return total


@lean
def _add_column(matrix: Columns, column: int, times: float, vector: Floats) -> None:
    for at in range(matrix.starts[column], matrix.starts[column + 1]):
        vector[matrix.rows[at]] += times * matrix.weights[at]
