"""Correlation as a product over features. A feature is one column, warped, sheared and scaled."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.compiled.decorators import compiled_in_place, lean
from mmu_cli.gp.decay import FARTHEST, decay
from mmu_cli.gp.warp import warp

# With d the distance between two points' features, a feature's correlation is:
GAUSSIAN = 0  # exp(-d²)
MATERN_5_2 = 1  # (1 + r + r²/3) exp(-r), r = √10 d
MATERN_3_2 = 2  # (1 + r) exp(-r), r = √6 d
POWER = 3  # exp(-d^power)
LEVEL = 4  # exp(-rate²/2) between any two different levels
PLACED = 5  # exp(-d²), each level being at a position of its own

ROOT_10, ROOT_6 = math.sqrt(10), math.sqrt(6)


class Kernel(NamedTuple):
    """Each array has one row a feature. The papers' β is `rate ** exponents`."""

    column: Ints
    family: Ints
    rate: Floats
    bends: Floats  # (feature, 2), the two numbers of `warp`
    positions: Floats  # (feature, level)
    shear: Floats  # (feature, feature): how much of each other warped column a feature takes in
    power: float

    @property
    def exponents(self) -> Floats:
        return np.where(self.family == POWER, self.power, 2.0)


def plain_kernel(columns: Sequence[int], levels: Ints, power: float | None = None) -> Kernel:
    """One unwarped feature for each column. `levels` counts each one's levels, or is 0."""
    smooth = GAUSSIAN if power in (None, 2) else POWER
    count = len(columns)
    family = np.where(levels > 0, LEVEL, smooth).astype(np.int64)
    column = np.array(columns, dtype=np.int64)
    bends, positions, shear = (np.zeros((count, width)) for width in (2, 0, count))
    return Kernel(column, family, np.ones(count), bends, positions, shear, power or 2.0)


def with_betas(kernel: Kernel, betas: Floats) -> Kernel:
    return kernel._replace(rate=betas ** (1 / kernel.exponents))


def features_of(kernel: Kernel, points: Floats) -> Floats:
    """(point, column) to (feature, point)."""
    features = np.empty((len(kernel.column), len(points)))
    place(kernel, np.ones(len(features), dtype=bool), np.ascontiguousarray(points), features)
    return features


def correlation(kernel: Kernel, left: Floats, right: Floats) -> Floats:
    """Between two sets of points: (left, right)."""
    out, used = np.empty((len(left), len(right))), np.ones(len(kernel.column), dtype=bool)
    _correlate_all(kernel, used, features_of(kernel, left), features_of(kernel, right), 0, out)
    return out


@compiled_in_place
def _correlate_all(
    kernel: Kernel, used: Flags, left: Floats, right: Floats, start: int, out: Floats
) -> None:
    for i in range(len(out)):
        correlate(kernel, used, left, i, right, start, out[i])


@lean
def set_rates(kernel: Kernel, values: Floats, entries: Ints) -> None:
    """Take each feature's β from `values[entries]`."""
    for f in range(len(entries)):
        beta = values[entries[f]]
        kernel.rate[f] = (
            beta ** (1 / kernel.power) if kernel.family[f] == POWER else math.sqrt(beta)
        )


@compiled_in_place
def place(kernel: Kernel, used: Flags, points: Floats, features: Floats) -> None:
    """Fill the used rows of `features` (feature, point) from `points` (point, column)."""
    for f in range(len(used)):
        if used[f]:
            for i in range(len(points)):
                features[f, i] = 0.0
            for g in range(len(used)):
                weight = kernel.rate[f] * (1.0 if g == f else kernel.shear[f, g])
                for i in range(len(points) if weight else 0):
                    features[f, i] += weight * _warped(kernel, g, points[i, kernel.column[g]])


@lean
def _warped(kernel: Kernel, f: int, value: float) -> float:
    if kernel.family[f] == PLACED:
        return kernel.positions[f, int(value)]
    if kernel.family[f] == LEVEL:
        return value
    return warp(value, kernel.bends[f, 0], kernel.bends[f, 1])


@lean
def correlate(
    kernel: Kernel, used: Flags, left: Floats, i: int, right: Floats, start: int, out: Floats
) -> None:
    """Set `out[j]` to the correlation, in the used features, of left's i and right's start + j."""
    for j in range(len(out)):
        out[j] = 0.0
    if not _add_exponents(kernel, used, left, i, right, start, out):
        for j in range(len(out)):
            out[j] = 1.0
        return
    for j in range(len(out)):
        out[j] = decay(out[j])
    for f in range(len(used)):
        family = kernel.family[f]
        if used[f] and (family == MATERN_5_2 or family == MATERN_3_2):
            here, there = left[f, i], right[f, start:]
            root, square = (ROOT_10, 1 / 3) if family == MATERN_5_2 else (ROOT_6, 0.0)
            for j in range(len(out)):
                r = min(root * abs(here - there[j]), FARTHEST)
                out[j] *= 1 + r * (1 + square * r)


@lean
def _add_exponents(
    kernel: Kernel, used: Flags, left: Floats, i: int, right: Floats, start: int, out: Floats
) -> bool:
    """False if no feature is used."""
    any_used = False
    for f in range(len(used)):
        if not used[f]:
            continue
        any_used = True
        family, here, there = kernel.family[f], left[f, i], right[f, start:]
        if family == GAUSSIAN or family == PLACED:
            for j in range(len(out)):
                out[j] += (here - there[j]) * (here - there[j])
        elif family == POWER:
            for j in range(len(out)):
                out[j] += abs(here - there[j]) ** kernel.power
        elif family == LEVEL:
            apart = kernel.rate[f] * kernel.rate[f] / 2
            for j in range(len(out)):
                out[j] += 0.0 if here == there[j] else apart
        else:
            root = ROOT_10 if family == MATERN_5_2 else ROOT_6
            for j in range(len(out)):
                out[j] += root * abs(here - there[j])
    return any_used


@lean
def correlate_among(kernel: Kernel, used: Flags, features: Floats, start: int, out: Floats) -> None:
    """Fill the lower triangle of `out`, a row for each point from `start` on."""
    for i in range(len(out)):
        correlate(kernel, used, features, start + i, features, start, out[i, : i + 1])


@lean
def weighted_slope(kernel: Kernel, f: int, here: float, there: Floats, weights: Floats) -> float:
    """Σ_j weights_j ∂ log correlation(here, there_j) / ∂ here, for feature f.

    A LEVEL feature has no slope. It gets the one that makes the derivative by its rate right.
    """
    family, total = kernel.family[f], 0.0
    if family == MATERN_5_2:
        for j in range(len(weights)):
            r = ROOT_10 * abs(here - there[j])
            total -= weights[j] * 10 * (here - there[j]) * (1 + r) / (3 + r * (3 + r))
    elif family == MATERN_3_2:
        for j in range(len(weights)):
            total -= weights[j] * 6 * (here - there[j]) / (1 + ROOT_6 * abs(here - there[j]))
    elif family == GAUSSIAN or family == PLACED:
        for j in range(len(weights)):
            total -= weights[j] * 2 * (here - there[j])
    else:
        for j in range(len(weights)):
            gap = here - there[j]
            if gap != 0.0 and family == LEVEL:
                total -= weights[j] * kernel.rate[f] * kernel.rate[f] / gap
            elif gap != 0.0:
                total -= weights[j] * kernel.power * abs(gap) ** kernel.power / gap
    return total
