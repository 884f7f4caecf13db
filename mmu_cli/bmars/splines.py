"""A fitted BMARS surface."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.bmars.ensemble import Ensemble, gap_variance
from mmu_cli.bmars.source import SplineSource, spline_source
from mmu_cli.compiled.moments import Query, Sampled
from mmu_cli.surface import Surface, same_point, to_log_scale

FOLDS = 5


@dataclass(frozen=True)
class Splines(Surface):
    """The pooled draws of many chains, and each run as predicted by chains that never saw it.

    Its covariance is that of the draws and of their residuals, widened by `inflation`, plus the
    error in the gaps of a grid. The residuals of a `stochastic` simulator are its noise instead.
    """

    ensemble: Ensemble
    levels: Annotated[Ints, "column"]
    values: Annotated[Floats, "run"]
    held_out_mean: Annotated[Floats, "run"]
    held_out_variance: Annotated[Floats, "run"]
    log_spans: Annotated[Floats, "column"] | None = None  # of columns that it sees in the logarithm
    stochastic: bool = False

    @property
    def scheme(self) -> str:
        return f"{FOLDS}-fold"

    @property
    def residual_variance(self) -> float:
        """Of the function about the drawn splines."""
        return 0.0 if self.stochastic else self.inflation * self.ensemble.noise_variance.mean()

    @property
    def inflation(self) -> float:
        """By how much the variance must grow to cover the errors on runs that were held out."""
        errors, claimed = (self.values - self.held_out_mean) ** 2, self.held_out_variance
        typical = np.maximum(claimed, claimed.mean() / 10)  # a constant fold claims nothing at all
        return max(1.0, float(np.mean(errors / typical))) if claimed.any() else 1.0

    def mean(self, points: Floats) -> Floats:
        return self.ensemble.mean(self._scaled(points))

    def covariance(self, left: Floats, right: Floats) -> Floats:
        one, other = (self.ensemble.at(self._scaled(at)) - self.mean(at) for at in (left, right))
        own = self.residual_variance + gap_variance(self.ensemble, self.levels, self._scaled(right))
        return self.inflation * one.T @ other / len(one) + own * same_point(left, right)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        points = self._scaled(points)
        mean, variance = self.ensemble.moments(points)
        spread = self.inflation * (variance - self.ensemble.noise_variance.mean())
        gaps = gap_variance(self.ensemble, self.levels, points)
        return mean, spread + self.residual_variance + gaps

    def noise(self, points: Floats) -> Floats:
        return np.full(len(points), self.stochastic * self.ensemble.noise_variance.mean())

    def sample(self, points: Floats, count: int, rng: np.random.Generator) -> Floats:
        return self.ensemble.sample(self._scaled(points), count, rng)

    def source(self, query: Query, sampled: Sampled) -> SplineSource:
        return spline_source(self, query.checked())

    def held_out(self) -> tuple[Floats, Floats]:
        return self.held_out_mean, self.inflation * self.held_out_variance

    def _scaled(self, points: Floats) -> Floats:
        return points if self.log_spans is None else to_log_scale(points, self.log_spans)
