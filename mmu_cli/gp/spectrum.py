"""Draw a Gaussian process at any number of points, as a sum of waves (random Fourier features).

By Bochner's theorem a stationary correlation is the mean of cos(ω·d) over frequencies ω from its
spectrum. Every draw has frequencies of its own, so over the draws the covariance is exact, however
few the waves. Conditioning on close measurements leaves only the rare high frequencies, so those
are drawn more often than the spectrum has them, and weighted down to match.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from mmu_cli.arrays import Floats, Ints
from mmu_cli.gp.kernel import GAUSSIAN, LEVEL, MATERN_3_2, MATERN_5_2, POWER

WAVES = 96  # of each draw; with this many its distribution is close to normal
HIGH_SHARE, HIGH_SCALE = 0.5, 4.0  # of waves with one frequency from a Cauchy of this scale
FREEDOM = {GAUSSIAN: 1e6, MATERN_5_2: 5.0, MATERN_3_2: 3.0}  # each spectrum is √2 times a t
POINTS_AT_ONCE = 2048  # so that their waves stay in the processor's cache


class Placed(NamedTuple):
    """Kernels that differ only in their hyperparameters, and some points as each sees them."""

    features: Floats  # (kernel, feature, point)
    families: Ints  # (kernel, feature)
    rates: Floats  # (kernel, feature)
    power: float


def random_functions(placed: Placed, count: int, rng: np.random.Generator) -> Floats:
    """`count` independent unit processes for each kernel: (kernel, point, count)."""
    features, families, rates, power = placed
    kernels, _, points = features.shape
    frequencies, weights = _frequencies(families, power, rng)
    out = np.empty((kernels, points, count))
    for k in range(kernels):
        stepped = families[k] == LEVEL
        continuous = features[k, ~stepped].T
        continuous = (continuous - continuous[0]).astype(np.float32)
        waves = frequencies[k, ~stepped].astype(np.float32)
        levels = [_level_phases(features[k, f], rates[k, f], rng) for f in np.flatnonzero(stepped)]
        amplitudes = np.sqrt(weights[k] / WAVES)[:, None] * rng.standard_normal((2, WAVES, count))
        of_cos, of_sin = amplitudes.astype(np.float32)
        for first in range(0, points, POINTS_AT_ONCE):
            rows = slice(first, first + POINTS_AT_ONCE)
            phase = np.dot(continuous[rows], waves)
            for phases, level in levels:
                phase += phases[level[rows]]
            out[k, rows] = np.cos(phase) @ of_cos + np.sin(phase) @ of_sin
    return out


def _frequencies(families: Ints, power: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Frequencies (kernel, feature, wave), and each wave's importance weight (kernel, wave)."""
    shape = (*families.shape, WAVES)
    is_t = np.isin(families, list(FREEDOM))[..., None]
    freedom = np.select([families == each for each in FREEDOM], list(FREEDOM.values()), 1.0)
    freedom = freedom[..., None]
    share = is_t * HIGH_SHARE / max(families.shape[1], 1)
    high = HIGH_SCALE * rng.standard_cauchy(shape)
    t = np.where(rng.random(shape) < share, high, rng.standard_t(freedom, shape))
    log_scale = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(np.pi * freedom) / 2
    spectrum = np.exp(log_scale - (freedom + 1) / 2 * np.log1p(t * t / freedom))
    cauchy = HIGH_SCALE / (np.pi * (HIGH_SCALE**2 + t * t))
    weights = (spectrum / ((1 - share) * spectrum + share * cauchy)).prod(axis=1)
    if (families == POWER).any():
        return np.where(is_t, np.sqrt(2) * t, _stable(power, shape, rng)), weights
    return np.sqrt(2) * t, weights


def _stable(power: float, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Frequencies of exp(-|d|^power)."""
    from scipy.stats import levy_stable

    return levy_stable.rvs(power, 0, size=shape, random_state=rng).clip(-1e12, 1e12)


def _level_phases(feature: Floats, rate: float, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """A phase (level, wave) for each level of a categorical feature, and each point's level.

    Two levels correlate as exp(-rate² / 2).
    """
    values, level = np.unique(feature, return_inverse=True)
    return rng.normal(0, rate / np.sqrt(2), (len(values), WAVES)).astype(np.float32), level
