"""The kernel of a Gaussian process: a product of correlations, one for each feature.

A feature is a column after its warp, or a ridge, which is a weighted sum of those. It is scaled by
its rate, the inverse of its length-scale.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.compiled.decorators import compiled_in_place, inlined, lean
from mmu_cli.compiled.records import by_address
from mmu_cli.gp.warp import warp

# With d the distance between two points' features, a feature's correlation is:
GAUSSIAN = 0  # exp(-d²)
MATERN_5_2 = 1  # (1 + r + r²/3) exp(-r), r = √10 d
MATERN_3_2 = 2  # (1 + r) exp(-r), r = √6 d
POWER = 3  # exp(-d^power)
LEVEL = 4  # exp(-rate²/2) between any two different levels
PLACED = 5  # exp(-d²), each level being at a position of its own
BLEND = 6  # 1 - a + a ((1 - m) smooth + m rough), of amplitude a and roughness m: see `_blended`

RIDGE = -1  # in place of a column
ROOT_10, ROOT_6, LOG_2 = math.sqrt(10), math.sqrt(6), math.log(2)
FARTHEST = 200.0  # smaller numbers than exp(-200) are slow to multiply
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


@by_address
class Kernel(NamedTuple):
    """Each array has one row a feature. The papers' β is `rate ** exponents`."""

    column: Ints
    family: Ints
    rate: Floats
    bends: Floats  # (feature, 2), the two numbers of `warp`
    positions: Floats  # (feature, level)
    shear: Floats  # (feature, feature): how much of each other warped column a feature takes in
    power: float
    shares: Floats  # (feature, 2): a blend's amplitude and roughness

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
    shares = np.tile([1.0, 0.0], (count, 1))
    return Kernel(column, family, np.ones(count), bends, positions, shear, power or 2.0, shares)


def is_continuous(kernel: Kernel) -> Flags:
    """Whether each feature is a column that has no levels."""
    return ~np.isin(kernel.family, (LEVEL, PLACED)) & (kernel.column != RIDGE)


def with_betas(kernel: Kernel, betas: Floats) -> Kernel:
    """The kernel with the rates that these β stand for."""
    return kernel._replace(rate=betas ** (1 / kernel.exponents))


def features_of(kernel: Kernel, points: Floats) -> Floats:
    """The features (feature, point) of points (point, column)."""
    points = np.ascontiguousarray(points, dtype=float)
    check_points(kernel, points)
    features = np.empty((len(kernel.column), len(points)))
    place(kernel, np.ones(len(features), dtype=bool), points, features)
    return features


def check_points(kernel: Kernel, points: Floats) -> None:
    """Refuse points that would make compiled code read out of bounds."""
    if points.ndim != 2 or points.shape[1] <= kernel.column.max(initial=-1):
        raise ValueError(f"points of shape {points.shape} lack some of the kernel's columns")
    levels = points[:, kernel.column[kernel.family == PLACED]]
    if levels.size and not 0 <= levels.min() <= levels.max() < kernel.positions.shape[1]:
        raise ValueError("a point has a level that the kernel does not know")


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
    """Fill `features` (feature, point) with what the used features' columns give to each."""
    for f in range(len(used)):
        if used[f] and kernel.column[f] != RIDGE:
            warp_column(kernel, f, points, features[f])
        else:
            for i in range(len(points)):
                features[f, i] = 0.0
    for f in range(len(used)):
        for g in range(len(used)):
            for i in range(len(points) if kernel.shear[f, g] else 0):
                features[f, i] += kernel.shear[f, g] * features[g, i]
    for f in range(len(used)):
        for i in range(len(points)):
            features[f, i] *= kernel.rate[f]


@lean
def warp_column(kernel: Kernel, f: int, points: Floats, out: Floats) -> None:
    """Fill `out` with feature f's own column, before its shear and its rate."""
    family, first, second = kernel.family[f], kernel.bends[f, 0], kernel.bends[f, 1]
    for i in range(len(points)):
        value = points[i, kernel.column[f]]
        if family == PLACED:
            value = kernel.positions[f, int(value)]
        elif family != LEVEL:
            value = warp(value, first, second)
        out[i] = value


@lean
def correlate(
    kernel: Kernel, used: Flags, left: Floats, i: int, right: Floats, start: int, out: Floats
) -> None:
    """Set `out[j]` to the correlation, in the used features, of left's i and right's start + j."""
    for j in range(len(out)):
        out[j] = 0.0
    if _add_exponents(kernel, used, left, i, right, start, out):
        for j in range(len(out)):
            out[j] = decay(out[j])
    else:
        for j in range(len(out)):
            out[j] = 1.0
    for f in range(len(used)):
        if not used[f]:
            continue
        family, here, there = kernel.family[f], left[f, i], right[f, start:]
        if family == MATERN_5_2 or family == MATERN_3_2:
            root, square = (ROOT_10, 1 / 3) if family == MATERN_5_2 else (ROOT_6, 0.0)
            for j in range(len(out)):
                r = min(root * abs(here - there[j]), FARTHEST)
                out[j] *= 1 + r * (1 + square * r)
        elif family == BLEND:
            amplitude, roughness = kernel.shares[f, 0], kernel.shares[f, 1]
            for j in range(len(out)):
                out[j] *= _blended(here - there[j], amplitude, roughness)[0]


@inlined
def _blended(gap: float, amplitude: float, roughness: float) -> tuple[float, float, float, float]:
    """A blend's correlation, and its derivatives by the gap, the amplitude and the roughness.

    The smooth part is a rational quadratic that is close to exp(-d²), and the rough part is
    Wendland's twice-differentiable function, which is close to Matérn 3/2. Neither needs an
    exponential. Where amplitudes are small, a product of blends is nearly a sum of functions of
    one feature each (an ANOVA kernel), which few runs suffice to learn.
    """
    base = 1 / (1 + gap * gap / 16)
    fourth = (base * base) * (base * base)
    smooth = (fourth * fourth) * (fourth * fourth)
    left = max(1 - abs(gap) * (1 / ROOT_6), 0.0)
    rough = left * left * left * (4 - 3 * left)
    mixed = smooth + roughness * (rough - smooth)
    by_gap = -2 * gap * amplitude * ((1 - roughness) * smooth * base + roughness * left * left)
    return 1 + amplitude * (mixed - 1), by_gap, mixed - 1, amplitude * (rough - smooth)


@inlined
def decay(x: float) -> float:
    """exp(-x) for x ≥ 0, in a form that the compiler can vectorise, as it cannot a library call.

    It is a power of 2, times a series for the little that is left.
    """
    x = min(x, FARTHEST)
    halvings = np.int32(x * (1 / LOG_2) + 0.5)
    left, total = halvings * LOG_2 - x, 0.0
    for coefficient in EXP_SERIES:
        total = total * left + coefficient
    return total * np.int64((1023 - np.int64(halvings)) << 52).view(np.float64)


@lean
def _add_exponents(
    kernel: Kernel, used: Flags, left: Floats, i: int, right: Floats, start: int, out: Floats
) -> bool:
    """Add the used features' shares of -log correlation. False if none has any."""
    any_used = False
    for f in range(len(used)):
        if not used[f] or kernel.family[f] == BLEND:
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
def log_derivatives(kernel: Kernel, f: int, here: float, there: Floats, out: Floats) -> None:
    """Fill `out` (3, point) with those of the log of feature f's correlation with each point.

    They are by `here`, by the amplitude and by the roughness. A LEVEL feature has none by `here`,
    and gets the one that makes the derivative by its rate right. Matérn 3/2 is never fitted.
    """
    by_gap, by_amplitude, by_roughness = out[0], out[1], out[2]
    family, amplitude, roughness = kernel.family[f], kernel.shares[f, 0], kernel.shares[f, 1]
    if family == BLEND:
        for j in range(len(there)):
            value, first, second, third = _blended(here - there[j], amplitude, roughness)
            inverse = 1 / value
            by_gap[j], by_amplitude[j] = first * inverse, second * inverse
            by_roughness[j] = third * inverse
        return
    if family == MATERN_5_2:
        for j in range(len(there)):
            r = ROOT_10 * abs(here - there[j])
            by_gap[j] = -10 * (here - there[j]) * (1 + r) / (3 + r * (3 + r))
            by_amplitude[j], by_roughness[j] = 0.0, 0.0
        return
    for j in range(len(there)):
        gap = here - there[j]
        by_gap[j], by_amplitude[j], by_roughness[j] = -2 * gap, 0.0, 0.0
        if gap != 0.0 and family == LEVEL:
            by_gap[j] = -kernel.rate[f] * kernel.rate[f] / gap
        elif gap != 0.0 and family == POWER:
            by_gap[j] = -kernel.power * abs(gap) ** kernel.power / gap
