"""A fitted BMARS surface."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from mmu_cli.bmars.ensemble import Ensemble
from mmu_cli.problem.arrays import Floats

FOLDS = 5


@dataclass(frozen=True)
class Splines:
    """The pooled draws of many chains, and each run as predicted by chains that never saw it."""

    scheme: ClassVar[str] = f"{FOLDS}-fold"

    ensemble: Ensemble
    values: Annotated[Floats, "run"]
    held_out_mean: Annotated[Floats, "run"]
    held_out_variance: Annotated[Floats, "run"]

    @property
    def held_out_error(self) -> float:
        """The mean squared error on runs that were held out."""
        return float(np.mean((self.values - self.held_out_mean) ** 2))

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of a new run at each of (point, column)."""
        return self.ensemble.moments(points)

    def sample(self, points: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Whole splines from the posterior: (draw, point)."""
        return self.ensemble.at(points, self.choose(count, rng))

    def choose(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draws in random order, none twice before all have been used."""
        return np.resize(rng.permutation(len(self.ensemble)), count)

    def held_out(self) -> tuple[Floats, Floats]:
        return self.held_out_mean, self.held_out_variance
