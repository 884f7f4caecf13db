"""`gp`'s emulator: a weighted average of Gaussian processes, whose spread adds to its variance."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
import scipy

from mmu_cli.arrays import Floats
from mmu_cli.compiled.moments import Query, Sampled
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.gp.source import GpSource, gp_source
from mmu_cli.surface import Surface

DEGREES_OF_FREEDOM = 4.0  # of the errors' Student's t


@dataclass(frozen=True)
class Mixture(Surface):
    """The first member is the best. Its covariance has been scaled to stand for all of theirs."""

    degrees_of_freedom: ClassVar[float] = DEGREES_OF_FREEDOM

    members: tuple[GaussianProcess, ...]
    weights: Annotated[Floats, "member"]
    left_out: Annotated[Floats, "moment", "run"]
    noise_variances: Annotated[Floats, "point"] | None = None  # at the first member's points
    noise_is_inferred: bool = False

    @property
    def scheme(self) -> str:
        return "leave-one-out" if len(self.members[0].crossing.sizes) == 1 else "leave-level-out"

    @property
    def weighted_members(self) -> list[tuple[GaussianProcess, float]]:
        return list(zip(self.members, self.weights, strict=True))

    def mean(self, points: Floats) -> Floats:
        return self.weights @ self._means(points)

    def covariance(self, left: Floats, right: Floats) -> Floats:
        one, other = (means - self.weights @ means for means in map(self._means, (left, right)))
        return self.members[0].covariance(left, right) + one.T * self.weights @ other

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        best, variance = self.members[0].predict(points)
        means = np.array([best, *(member.mean(points) for member in self.members[1:])])
        mean = self.weights @ means
        return mean, variance + self.weights @ (means - mean) ** 2

    def held_out(self) -> tuple[Floats, Floats]:
        return self.left_out[0], self.left_out[1]

    def noise(self, points: Floats) -> Floats:
        if self.noise_variances is None:
            return np.zeros(len(points))
        return self.noise_variances[scipy.spatial.KDTree(self.members[0].points).query(points)[1]]

    def source(self, query: Query, sampled: Sampled) -> GpSource:
        return gp_source([self.weighted_members], query, sampled)

    def widened(self, factor: float) -> "Mixture":
        return replace(self, members=(self.members[0].widened(factor), *self.members[1:]))

    def flops(self, settings: int) -> tuple[float, float]:
        return self.members[0].flops(settings)

    def input_warp(self, column: int) -> Floats:
        return self.members[0].input_warp(column)

    def level_correlation(self, column: int, levels: int) -> Floats:
        return self.members[0].level_correlation(column, levels)

    def _means(self, points: Floats) -> Floats:
        return np.array([member.mean(points) for member in self.members])
