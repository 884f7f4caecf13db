"""Learn how the scatter along a curve varies, beyond any sd that is stated.

Noise may be a share of the value, the root of a count, or of one size however far a curve decays.
Taken for the wrong kind, its larger errors are called blunders and its smaller ones are wasted. The
kind is read off the jaggedness of the residuals before the chains run, and they sample its size.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.bayes.best_fit import misses
from mmu_cli.methods.bayes.shapes import Shapes
from mmu_cli.methods.bayes.terms import OutputData, ScatterLaw
from mmu_cli.methods.differences import differences
from mmu_cli.scoring.summaries import MAD_TO_SD

OVERLAP = 2.3  # differences share readings, so this many are worth an independent one
# In standard errors: by these a law that slopes, and an even one, must beat the plain account.
SIGNIFICANT, SLIGHT = 3.0, 1.0
BLUNDER_FLOOR = 0.01  # added to the density of a difference's logarithm, which bounds its say
# A stretch that is flat, or quieter than its law, could draw the scatter down and make blunders of
# the rest. So where no sd is stated it is kept above this share of what the differences show.
LEAST_SHARE = 0.7
REWEIGHTINGS, LIKELY_STEP = 10, 0.1  # of the regression that mends θ, by a share of its priors
SLOPES = np.logspace(0, 6, 13)
POWERS = 1.0, 0.5  # a share of the value, and the root of a count
SIZES = np.geomspace(1, 1 / 30, 16)  # that are tried beside a stated sd, as shares of the most


def learned_law(data: OutputData, best: Floats, length: float) -> ScatterLaw:
    """The likeliest law; or none if the errors are even, or in proportion to their stated sd.

    `best` is a θ that fits, on the unit scale. `length` is the errors' correlation length, or 0.
    """
    if not (data.is_curve and data.observations.sd.any()):
        return ScatterLaw()
    shapes, stated = Shapes(data, best, data.observations), data.stated_sd(data.observations)
    jags = _Jags.of(shapes, length)
    if not len(jags.sizes) or not np.median(jags.sizes):
        return ScatterLaw()
    plain, plain_size = jags.fit(stated if stated.any() else np.ones_like(stated))
    fits = {law: jags.fit(shapes.scatter(law, shapes)) for law in _laws(shapes)}
    sds = np.array([SIGNIFICANT if law.slope else SLIGHT for law in fits])
    gains = 2 * (np.array([each for each, _ in fits.values()]) - plain) / OVERLAP - sds**2
    law = list(fits)[gains.argmax()]
    law = law._replace(size=fits[law][1]) if gains.max() > 0 else ScatterLaw()
    if (law.size or jags.has_flat_stretches) and not stated.any():
        unshared = float(np.median(jags.gram.sum(axis=(1, 2)))) ** 0.5  # the length may be too long
        return law._replace(least=LEAST_SHARE * unshared * (law.size or plain_size))
    return law


def _laws(shapes: Shapes) -> list[ScatterLaw]:
    """An even one, and those that grow from an end of the runs, or from a zero between them."""
    data = shapes.data
    zero = -data.part.check.actual.min() / data.part.basis.scale
    origins = [0.0, shapes.extent] + [zero] * bool(0 < zero < shapes.extent and not data.log_sign)
    sloping = product(SLOPES.tolist(), POWERS, origins)
    return [ScatterLaw(), *(ScatterLaw(0.0, *each) for each in sloping)]


@dataclass(frozen=True)
class _Jags:
    """The sizes of the residuals' `differences`, standardised."""

    sizes: Floats  # (difference,)
    rows: Ints  # (difference, reading): their measurements
    gram: Floats  # (difference, reading, reading): the weights' products times the correlation
    stated_sd: Floats  # (measurement, 1)
    has_flat_stretches: bool

    @classmethod
    def of(cls, shapes: Shapes, length: float) -> Self:
        data, found = shapes.data, differences(shapes.data.observations)
        index = data.observations.index[found.rows]
        apart = np.abs(index[:, :, None] - index[:, None])
        correlation = np.exp(-apart / length) if length else apart == 0
        gram = found.weights[:, :, None] * correlation * found.weights[:, None]
        jags = found.of(misses(data, data.observations, shapes.best[None]).T)[:, 0]
        sizes = _unexplained(jags, found.of(shapes.sensitivity))
        return cls(
            sizes, found.rows, gram, data.stated_sd(data.observations), found.has_flat_stretches
        )

    def fit(self, shape: Floats) -> tuple[float, float]:
        """The log likelihood of a scatter with this shape (measurement, 1), and its best size."""
        own, stated = self._variances(shape).clip(1e-100), self._stated_variances
        most = MAD_TO_SD * np.median(self.sizes / np.sqrt(own))
        tried = most * (SIZES if stated.any() else SIZES[:1])
        z = self.sizes / np.sqrt(stated + tried[:, None] ** 2 * own)
        fits = np.log(np.sqrt(2 / np.pi) * z * np.exp(-(z**2) / 2) + BLUNDER_FLOOR).sum(axis=1)
        return float(fits.max()), float(tried[fits.argmax()])

    @cached_property
    def _stated_variances(self) -> Floats:
        return self._variances(self.stated_sd)

    def _variances(self, sd: Floats) -> Floats:
        return np.asarray(np.einsum("di,dij,dj->d", sd[self.rows, 0], self.gram, sd[self.rows, 0]))


def _unexplained(jags: Floats, slopes: Floats) -> Floats:
    """Their sizes once θ is mended along its `slopes`, by a robust regression.

    The best fit is rough, and where a curve bends sharply its misses would pass for noise.
    """
    sizes, prior = np.abs(jags), np.eye(slopes.shape[1]) / LIKELY_STEP**2
    for _ in range(REWEIGHTINGS if len(sizes) and np.median(sizes) else 0):
        weighted = slopes.T / (sizes**2 + np.median(sizes) ** 2).clip(1e-24)
        step = np.linalg.lstsq(weighted @ slopes + prior, weighted @ jags)[0]
        sizes = np.abs(jags - slopes @ step)
    return sizes
