"""The emulator protocol: a distribution over one scalar function of the unit cube.

A `Surface` stands in for one output of the simulator, or for one principal component of a curve.
Its points are arrays (point, column): the inputs and then the parameters, each with its range
mapped to [0, 1], and a level as its number. A kind of emulator defines `mean`, `covariance` and
`held_out`. All else follows from those, and is overridden only for speed or for exactness.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.moments import Query, Sampled, python_source

ANCHORS = 400  # points at which a drawn function is exact; it is kriged to any others
BATCH = 256  # points whose whole covariance is formed at once


@dataclass(frozen=True)
class Training:
    """The runs that one surface is fitted to. Their values have a mean of 0 and an sd near 1."""

    points: Floats  # (run, column)
    levels: Ints  # (column,): how many levels a column has, or 0 if it is continuous
    values: Floats  # (run,)
    noise_share: float = 1.0  # the variance in these values, for a unit of it in each output


class Surface(ABC):
    """A fitted emulator of one function. A subclass is a frozen dataclass, and is stored as one."""

    scheme: ClassVar[str] = "leave-one-out"  # how `held_out` leaves the runs out
    is_exact: ClassVar[bool] = False  # whether its covariance is 0 everywhere

    @abstractmethod
    def mean(self, points: Floats) -> Floats:
        """The function's expected value at each point."""

    @abstractmethod
    def covariance(self, left: Floats, right: Floats) -> Floats:
        """The covariance of its error between two sets of points: (left, right)."""

    @abstractmethod
    def held_out(self) -> tuple[Floats, Floats]:
        """A mean and a variance for each run, as predicted without that run."""

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance at each point."""
        variances = [np.diag(self.covariance(each, each)) for each in batches(points, BATCH)]
        return self.mean(points), np.concatenate(variances)

    def noise(self, points: Floats) -> Floats:
        """The variance of a stochastic simulator's run about the function, at each point."""
        return np.zeros(len(points))

    def sample(self, points: Floats, count: int, rng: np.random.Generator) -> Floats:
        """`count` functions drawn jointly over all the points: (draw, point)."""
        anchors = points[rng.permutation(len(points))[:ANCHORS]]
        spectrum, vectors = np.linalg.eigh(self.covariance(anchors, anchors))
        real = spectrum > max(1e-12 * spectrum[-1], -10 * spectrum[0])
        noise = rng.standard_normal((real.sum(), count))
        weights = vectors[:, real] / np.sqrt(spectrum[real]) @ noise
        errors = [self.covariance(each, anchors) @ weights for each in batches(points, BATCH)]
        return self.mean(points) + np.concatenate(errors).T

    def source(self, query: Query, sampled: Sampled) -> Any:
        """The record from which compiled code takes `moments`. By default it calls back to Python,
        which is some twenty times slower than a record that `implements` them itself."""
        return python_source(query, self.mean, self.covariance)

    def flops(self, settings: int) -> tuple[float, float]:
        """Roughly, the work of factoring the runs, and of a covariance at so many settings."""
        return 0.0, 1e6

    def input_warp(self, column: int) -> Floats:
        """The two numbers of `gp.warp` by which it stretches a column, if it does."""
        return np.zeros(2)

    def level_correlation(self, column: int, levels: int) -> Floats | None:
        """How alike it takes the levels of a column to be, (level, level), if it learns that."""
        return None


def batches(points: Floats, size: int) -> list[Floats]:
    """The points in nearly equal pieces of at most about `size`."""
    return np.array_split(points, 1 + len(points) // size)


def same_point(left: Floats, right: Floats) -> Floats:
    """The covariance of unit white noise: (left, right)."""
    label = np.unique(np.vstack([left, right]), axis=0, return_inverse=True)[1]
    return (label[: len(left), None] == label[len(left) :]).astype(float)
