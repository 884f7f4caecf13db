"""Priors as data. Each entry of a sampler's vector has a scale on which its posterior is plain."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.compiled.decorators import compiled_in_place, lean

# How an entry x stands for a value, and what the prior's two numbers a and b are:
NORMAL = 0  # x itself, with mean a and precision b; uniform if b is 0
LEVEL = 1  # the whole part of x, each equally likely
LOG_NORMAL = 2  # exp(x) - shift, x being normal as above
GAMMA = 3  # about shift + exp(x), levelling off at `ceiling`; shape a and rate b
CORRELATION = 4  # β = x⁵, where ρ = exp(-β/4) is Beta(a, b), but flat above ρ = `ceiling`

ROOT = 5  # β's root; it flattens the spike that a Beta(1, 0.2) prior has at ρ = 1
KIND, A, B, LOWER, UPPER, SHIFT, CEILING, PARTS = range(8)


class Prior(NamedTuple):
    """One entry's prior. x lies between `lower` and `upper`.

    A size may multiply each of the next few entries, its `parts`. Data then fix the products' root
    sum of squares, so the sampler's vector holds the logarithm of that in place of x.
    """

    kind: int
    a: float
    b: float
    lower: float
    upper: float
    shift: float = 0.0
    ceiling: float = math.inf
    parts: int = 0


def uniform(lower: float = 0.0, upper: float = 1.0) -> Prior:
    return Prior(NORMAL, 0.0, 0.0, lower, upper)


def normal(mean: float, sd: float, lower: float = -math.inf, upper: float = math.inf) -> Prior:
    return Prior(NORMAL, mean, sd**-2, lower, upper)


def level(count: int) -> Prior:
    return Prior(LEVEL, 0.0, 0.0, 0.0, count)


def log_normal(median: float, sd: float, low: float = 0.0, high: float = math.inf) -> Prior:
    """`sd` is that of the log. If it is infinite, the prior is log-uniform."""
    lower = math.log(low) if low else -math.inf
    return Prior(LOG_NORMAL, math.log(median), sd**-2, lower, math.log(high))


def gamma(shape: float, rate: float, low: float = 0.0, high: float = math.inf) -> Prior:
    return Prior(GAMMA, shape, rate, -60.0, 60.0, low, high)


def correlation(a: float, b: float, flat_above: float = 1.0) -> Prior:
    return Prior(CORRELATION, a, b, 1e-12, 10.0, 0.0, flat_above)


def table_of(priors: Sequence[Prior]) -> Floats:
    """(entry, field), the form that compiled code reads."""
    return np.array(priors, dtype=float).reshape(len(priors), len(Prior._fields))


@lean
def decode(table: Floats, x: Floats, values: Floats) -> float:
    """Fill `values`, and return the log prior density of x up to a constant."""
    total = 0.0
    for i in range(len(table)):
        values[i], density = decode_entry(table, x, i)
        total += density
    return total


@lean
def decode_entry(table: Floats, x: Floats, i: int) -> tuple[float, float]:
    """The value of entry i, and its log prior density. It reads that entry and its parts."""
    own, squares = x[i], 0.0
    for part in range(i + 1, min(i + 1 + int(table[i, PARTS]), len(table))):
        squares += math.exp(2 * x[part])
    own -= math.log(squares) / 2 if squares else 0.0
    if not table[i, LOWER] <= own < table[i, UPPER]:
        return x[i], -math.inf
    return _decode_one(table[i], own)


@lean
def _decode_one(prior: Floats, x: float) -> tuple[float, float]:
    kind, a, b = prior[KIND], prior[A], prior[B]
    if kind == NORMAL:
        return x, -b * (x - a) * (x - a) / 2
    if kind == LOG_NORMAL:
        return math.exp(x) - prior[SHIFT], -b * (x - a) * (x - a) / 2
    if kind == LEVEL:
        return float(math.floor(x)), 0.0
    if kind == GAMMA:
        above = 1 / (math.exp(-x) + 1 / (prior[CEILING] - prior[SHIFT]))
        value = prior[SHIFT] + above
        return value, (a - 1) * math.log(value) - b * value + 2 * math.log(above) - x
    beta = x**ROOT
    gap = max(-math.expm1(-beta / 4), 1 - prior[CEILING])  # 1 - ρ, where ρ itself rounds to 1
    return beta, (b - 1) * math.log(gap) - a * beta / 4 + (ROOT - 1) * math.log(x)


def values_of(table: Floats, draws: Floats) -> Floats:
    """(draw, entry) on the sampler's scale, to values. Any past the table's are kept."""
    if table.shape[1:] != (len(Prior._fields),) or draws.ndim != 2 or draws.shape[1] < len(table):
        raise ValueError("the draws do not fit the priors")
    values = np.array(draws, dtype=float, order="C")
    _decode_rows(table, values)
    return values


@compiled_in_place
def _decode_rows(table: Floats, rows: Floats) -> None:
    for row in range(len(rows)):
        decode(table, rows[row], rows[row])


def log_densities(prior: Floats, grid: Floats) -> Floats:
    """Of one row of a table of priors, up to a constant, at each x of the grid."""
    densities = np.array(grid, dtype=float).reshape(len(grid))
    _to_log_densities(np.array(prior, dtype=float).reshape(len(Prior._fields)), densities)
    return densities


@compiled_in_place
def _to_log_densities(prior: Floats, grid: Floats) -> None:
    for i in range(len(grid)):
        grid[i] = _decode_one(prior, grid[i])[1]


def quantiles(prior: Prior, shares: Floats) -> Floats:
    """On the sampler's scale."""
    return np.interp(shares, *_distribution(prior))


@lru_cache(maxsize=256)
def _distribution(prior: Prior) -> tuple[Floats, Floats]:
    """The probability below each x of a grid over the stretch that holds the mass; and the grid."""
    row, lower, upper = table_of([prior])[0], max(prior.lower, -80), min(prior.upper, 80)
    for _ in range(2):
        edges = np.linspace(lower, upper, 1001)
        density = log_densities(row, (edges[1:] + edges[:-1]) / 2)
        held = np.flatnonzero(density > density.max() - 25)
        lower, upper = edges[max(held[0] - 1, 0)], edges[min(held[-1] + 2, 1000)]
    mass = np.concatenate([[0], np.cumsum(np.exp(density - density.max()))])
    return mass / mass[-1], edges


def encode(prior: Prior, value: float) -> float:
    """The x that stands for a value, or for the nearest one that the prior allows."""
    if prior.kind == GAMMA:
        room = prior.ceiling - prior.shift
        above = min(max(value - prior.shift, 0.01 * value), 0.99 * room)
        value = -math.log(1 / above - 1 / room)
    elif prior.kind == LOG_NORMAL:
        value = math.log(max(value + prior.shift, 1e-300))
    elif prior.kind == CORRELATION:
        value **= 1 / ROOT
    elif prior.kind == LEVEL:
        value += 0.5
    return min(max(value, prior.lower + 1e-9), prior.upper - 1e-9)


def draw_values(prior: Prior, shares: Floats) -> Floats:
    """The values at these quantiles of the prior."""
    return values_of(table_of([prior]), quantiles(prior, shares.clip(1e-9, 1 - 1e-9))[:, None])[
        :, 0
    ]
