"""A fitted BMARS surface."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.bmars.ensemble import Ensemble
from mmu_cli.bmars.gaps import gap_variance
from mmu_cli.bmars.source import SplineSource, spline_source
from mmu_cli.compiled.moments import Query, Sampled

FOLDS = 5


@dataclass(frozen=True)
class Splines:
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

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of a new run at each of (point, column)."""
        mean, variance = self.ensemble.moments(points)
        return mean, variance + gap_variance(self.ensemble, self.levels, points)

    def sample(self, points: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Whole splines from the posterior: (draw, point)."""
        return self.ensemble.sample(points, count, rng)

    def source(self, query: Query, sampled: Sampled) -> SplineSource:
        return spline_source(self, query)

    def flops(self, settings: int) -> tuple[float, float]:
        return 0.0, 1e6

    def input_warp(self, column: int) -> Floats:
        return np.zeros(2)

    def held_out(self) -> tuple[Floats, Floats]:
        return self.held_out_mean, self.held_out_variance
