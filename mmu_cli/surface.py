"""The emulator protocol: a distribution over one scalar function of the unit cube.

A `Surface` stands in for one output of the simulator, or for one principal component of a curve.
Its points are arrays (point, column): the inputs and then the parameters, each with its range
mapped to [0, 1], and a level as its number. A kind of emulator defines `mean`, `covariance` and
`held_out`. All else follows from those, and is overridden only for speed or for exactness.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np
import scipy  # which imports a submodule when it is first used

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.compiled.moments import Query, Sampled, python_source

ANCHORS, EXACT_ANCHORS = 400, 2000  # points at which a drawn function has its exact covariance
ROUNDING = 1e-6  # the share of a variance that is not worth another anchor
BATCH = 256  # points whose whole covariance is formed at once


@dataclass(frozen=True)
class Training:
    """The runs that one surface is fitted to. Their values have a mean of 0 and an sd near 1."""

    points: Floats  # (run, column)
    levels: Ints  # (column,): how many levels a column has, or 0 if it is continuous
    values: Floats  # (run,)
    log_spans: Floats  # (column,): log(high / low) for one to emulate in its logarithm, or 0
    noise_share: float = 1.0  # the variance in these values, for a unit of it in each output
    noise_variances: Floats | None = None  # (run,): as the runs state them, or NaN
    stochastic: bool | None = None  # None leaves it to be seen from the runs
    inputs: int = 0  # so many of the first columns are inputs, and the rest are parameters

    def take(self, runs: Flags) -> "Training":
        """Some of the runs."""
        stated = None if self.noise_variances is None else self.noise_variances[runs]
        return replace(
            self, points=self.points[runs], values=self.values[runs], noise_variances=stated
        )

    def rounded(self) -> "Training":
        """Without the last bits, which differ between units. A logarithm needs all of them."""
        points = np.where(self.log_spans > 0, self.points, rounded(self.points))
        return replace(self, points=points, values=rounded(self.values))


class Surface(ABC):
    """A fitted emulator of one function. A subclass is a frozen dataclass, and is stored as one."""

    is_exact: ClassVar[bool] = False  # whether its covariance is 0 everywhere
    degrees_of_freedom: ClassVar[float] = np.inf  # its errors are Student's t, and so normal
    has_boundary: ClassVar[bool] = False  # whether its source takes `Sampled.boundary_shift`
    noise_is_inferred: bool = False  # whether its `noise` was seen in the runs alone

    @property
    def scheme(self) -> str:
        """How `held_out` leaves the runs out."""
        return "leave-one-out"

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
        return self.mean(points) + self.errors(points, count, rng)

    def errors(
        self, points: Floats, count: int, rng: np.random.Generator, exact: bool = False
    ) -> Floats:
        """Normal draws with its covariance: (draw, point).

        They are drawn at some of the points, and kriged to any others. If `exact`, those are many
        more, and what variance the others lack is added as noise.
        """
        anchors = points[rng.permutation(len(points))[: EXACT_ANCHORS if exact else ANCHORS]]
        covariance = self.covariance(anchors, anchors)
        sd = np.sqrt(covariance.diagonal().clip(1e-200))
        correlation = covariance / sd / sd[:, None]
        root, pivots, rank, _ = scipy.linalg.lapack.dpstrf(correlation, ROUNDING, lower=True)
        kept, root = pivots[:rank] - 1, np.tril(root[:rank, :rank])
        normal, found = rng.standard_normal((count, rank)), []
        for some in batches(points, EXACT_ANCHORS):
            cross = self.covariance(anchors[kept], some) / sd[kept, None]
            loadings = scipy.linalg.solve_triangular(root, cross, lower=True) if rank else cross
            # Where the variance is all rounding error, the covariances need not agree with it.
            variance, held = self.predict(some)[1], (loadings**2).sum(axis=0)
            found.append(normal @ loadings * np.sqrt(np.minimum(1, variance / (held + 1e-300))))
            if exact:
                lacking = np.sqrt(np.maximum(variance - held, 0))
                found[-1] += lacking * rng.standard_normal(found[-1].shape)
        return np.hstack(found)

    def source(self, query: Query, sampled: Sampled) -> Any:
        """The record from which compiled code takes `moments`. By default it calls back to Python,
        which is some twenty times slower than a record that `implements` them itself."""
        return python_source(query, self.mean, self.covariance)

    def widened(self, factor: float) -> "Surface":
        """The same with more variance, if its own was scaled to fit its left-out errors."""
        return self

    def flops(self, settings: int) -> tuple[float, float]:
        """Roughly, the work of factoring the runs, and of a covariance at so many settings."""
        return 0.0, 1e6

    def input_warp(self, column: int) -> Floats:
        """The two numbers of `gp.warp` by which it stretches a column, if it does."""
        return np.zeros(2)

    def level_correlation(self, column: int, levels: int) -> Floats | None:
        """How alike it takes the levels of a column to be, (level, level), if it learns that."""
        return None


def crps(miss: Floats, variance: Floats, freedom: float) -> Floats:
    """That of a Student's t with this variance, whose mean misses by so much."""
    scale = np.sqrt(variance * (1 - 2 / freedom)) + 1e-150
    z = miss / scale
    if math.isinf(freedom):
        erf = np.vectorize(math.erf)(z / math.sqrt(2))
        return scale * (z * erf + (math.sqrt(2) * np.exp(-z * z / 2) - 1) / math.sqrt(math.pi))
    special = scipy.special
    beta = special.beta(0.5, freedom / 2)
    tail = np.exp((1 - freedom) / 2 * np.log1p(z * z / freedom))
    spread = 2 * np.sqrt(freedom) / (freedom - 1) / beta
    offset = tail - special.beta(0.5, freedom - 0.5) / beta
    return scale * (z * (2 * special.stdtr(freedom, z) - 1) + spread * offset)


def unit_quantile(share: float, freedom: float) -> float:
    """That of a Student's t with a mean of 0 and a variance of 1."""
    if math.isinf(freedom):
        return NormalDist().inv_cdf(share)
    return float(scipy.special.stdtrit(freedom, share) * np.sqrt(1 - 2 / freedom))


def rounded(standardised: Floats) -> Floats:
    """Drop the last bits. They differ between units, and would send chains different ways."""
    return np.round(standardised * 2.0**34) / 2.0**34


def to_log_scale(points: Floats, log_spans: Floats) -> Floats:
    """Points with each column that has a span in its logarithm, still from 0 to 1."""
    spans = np.where(log_spans > 0, log_spans, 1.0)
    logs = np.log(np.maximum(1 + np.expm1(spans) * points, 1e-3)) / spans
    return np.where(log_spans > 0, logs, points)


def batches(points: Floats, size: int) -> list[Floats]:
    """The points in nearly equal pieces of at most about `size`."""
    return np.array_split(points, 1 + len(points) // size)


def same_point(left: Floats, right: Floats) -> Floats:
    """The covariance of unit white noise: (left, right)."""
    label = np.unique(np.vstack([left, right]), axis=0, return_inverse=True)[1]
    return (label[: len(left), None] == label[len(left) :]).astype(float)
