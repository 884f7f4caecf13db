"""A fitted BMARS surface."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.bmars.ensemble import Ensemble
from mmu_cli.bmars.gaps import gap_variance
from mmu_cli.bmars.source import SplineSource, spline_source
from mmu_cli.compiled.moments import Query, Sampled
from mmu_cli.surface import Surface, same_point

FOLDS = 5


@dataclass(frozen=True)
class Splines(Surface):
    """The pooled draws of many chains, and each run as predicted by chains that never saw it."""

    scheme: ClassVar[str] = f"{FOLDS}-fold"

    ensemble: Ensemble
    levels: Annotated[Ints, "column"]
    values: Annotated[Floats, "run"]
    held_out_mean: Annotated[Floats, "run"]
    held_out_variance: Annotated[Floats, "run"]

    @property
    def inflation(self) -> float:
        """By how much the variance must grow to cover the errors on runs that were held out."""
        errors, claimed = (self.values - self.held_out_mean) ** 2, self.held_out_variance
        typical = np.maximum(claimed, claimed.mean() / 10)  # a constant fold claims nothing at all
        return max(1.0, float(np.mean(errors / typical))) if claimed.any() else 1.0

    def mean(self, points: Floats) -> Floats:
        return self.ensemble.mean(points)

    def covariance(self, left: Floats, right: Floats) -> Floats:
        """That of the draws and their noise, widened by `inflation`, and the error in any gaps."""
        one, other = (self.ensemble.at(each) - self.mean(each) for each in (left, right))
        own = self.inflation * self.ensemble.noise_variance.mean()
        own += gap_variance(self.ensemble, self.levels, right)
        return self.inflation * one.T @ other / len(one) + own * same_point(left, right)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of a new run at each of (point, column)."""
        mean, variance = self.ensemble.moments(points)
        return mean, variance + gap_variance(self.ensemble, self.levels, points)

    def sample(self, points: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Whole splines from the posterior: (draw, point)."""
        return self.ensemble.sample(points, count, rng)

    def source(self, query: Query, sampled: Sampled) -> SplineSource:
        return spline_source(self, query)

    def held_out(self) -> tuple[Floats, Floats]:
        return self.held_out_mean, self.held_out_variance
