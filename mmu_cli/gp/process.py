"""A Gaussian process with its hyperparameters chosen, conditioned on the runs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.moments import Query, Sampled
from mmu_cli.gp.crossing import Crossing, find_crossing, uncrossed
from mmu_cli.gp.kernel import Kernel, correlation, features_of
from mmu_cli.gp.likelihood import leave_one_out
from mmu_cli.gp.solver import (
    Solver,
    condition_at,
    factorise,
    local_variances,
    new_solver,
    whitened_size,
)
from mmu_cli.gp.source import GpSource, gp_source
from mmu_cli.gp.warp import Link, from_latent, slope_of, to_latent
from mmu_cli.surface import Surface, batches, same_point

BATCH = 500_000  # numbers in one batch of correlations with the runs


@dataclass(frozen=True)
class Thinning:
    """For many runs: exact weights for the mean, and a covariance from the first `kept` runs."""

    kept: int
    weights: Annotated[Floats, "run"]


@dataclass(frozen=True)
class LocalVariance:
    """A factor on the variance at each of the first runs, and how to average it between them."""

    factors: Annotated[Floats, "run"]
    metric: Annotated[Floats, "feature"]  # the weight of each squared gap


@dataclass(frozen=True)
class GaussianProcess(Surface):
    """A zero-mean process for the linked values, with the fields of its `Kernel`.

    Its covariance is `inflation` times the conditional one, plus `roughness`: the part of the
    nugget that is the simulator's own fine structure, and not noise between its runs. That is
    scaled by the `local` variance, and carried through the link by its tangent.
    """

    points: Annotated[Floats, "run", "column"]
    values: Annotated[Floats, "run"]
    column: Annotated[Ints, "feature"]
    family: Annotated[Ints, "feature"]
    rate: Annotated[Floats, "feature"]
    bends: Annotated[Floats, "feature", "bend"]
    positions: Annotated[Floats, "feature", "level"]
    shear: Annotated[Floats, "feature", "other_feature"]
    power: float
    variance: float
    nugget: float
    output_link: Annotated[Floats, "link_number"]
    roughness: float = 0.0
    inflation: float = 1.0
    thinning: Thinning | None = None
    shares: Annotated[Floats, "feature", "share"] | None = None
    nugget_shares: Annotated[Floats, "run"] | None = None
    local: LocalVariance | None = None

    @classmethod
    def of(
        cls, kernel: Kernel, points: Floats, values: Floats, link: Link | None = None, **others: Any
    ) -> Self:
        """The process with this kernel and link. `others` are its `variance` and the rest."""
        return cls(
            points, values, **kernel._asdict(), output_link=np.array(link or Link()), **others
        )

    @cached_property
    def kernel(self) -> Kernel:
        shares = np.tile([1.0, 0.0], (len(self.rate), 1)) if self.shares is None else self.shares
        kernel = Kernel(*(getattr(self, name) for name in Kernel._fields))
        return kernel._replace(shares=shares)

    @property
    def betas(self) -> Floats:
        return self.rate**self.kernel.exponents

    @property
    def link(self) -> Link:
        return Link(*map(float, self.output_link))

    @cached_property
    def crossing(self) -> Crossing:
        """The runs that the covariance is conditioned on, as factors."""
        if self.thinning:
            return uncrossed(self.points[: self.thinning.kept])
        tied = self.nugget_shares is not None or self.shear.any()
        return uncrossed(self.points) if tied else find_crossing(self.points)

    @cached_property
    def solver(self) -> Solver:
        latent, kept = to_latent(self.link, self.values), slice(len(self.crossing.order))
        noise = None if self.nugget_shares is None else self.nugget_shares[kept]
        solver = new_solver(self.kernel, self.crossing, latent[kept], noise)
        factorise(solver, self.variance, self.nugget)
        if not self.thinning:
            return solver
        return solver._replace(
            points=self.points,
            bounds=np.array([0, len(latent)]),
            values=latent,
            features=features_of(self.kernel, self.points),
            weights=self.thinning.weights,
        )

    @property
    def local_arrays(self) -> tuple[Floats, Floats]:
        """The `local` variance's factors and metric, which are empty if it has none."""
        return (self.local.factors, self.local.metric) if self.local else (np.zeros(0), np.zeros(0))

    def mean(self, points: Floats) -> Floats:
        return np.concatenate([self._condition(each, False)[0] for each in self._batches(points)])

    def covariance(self, left: Floats, right: Floats) -> Floats:
        (_, scale, explained), (_, other, also) = self._condition(left), self._condition(right)
        latent = self.variance * correlation(self.kernel, left, right) - explained @ also.T
        latent = self.inflation * latent + self.roughness * same_point(left, right)
        return scale[:, None] * latent * other

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        moments = []
        for mean, scale, explained in map(self._condition, self._batches(points)):
            left = np.maximum(self.variance - np.einsum("ij,ij->i", explained, explained), 0)
            moments.append((mean, scale**2 * (self.inflation * left + self.roughness)))
        mean, variance = np.concatenate(moments, axis=1)
        return mean, variance

    def held_out(self) -> tuple[Floats, Floats]:
        mean, variance = np.array(leave_one_out(self.solver))[:, np.argsort(self.crossing.order)]
        return from_latent(self.link, mean), slope_of(self.link, mean) ** 2 * variance

    def source(self, query: Query, sampled: Sampled) -> GpSource:
        return gp_source([[(self, 1.0)]], query, sampled)

    def widened(self, factor: float) -> Self:
        return replace(self, inflation=factor * self.inflation, roughness=factor * self.roughness)

    def flops(self, settings: int) -> tuple[float, float]:
        sizes, runs = np.diff(self.solver.bounds), whitened_size(self.solver)
        if len(sizes) > 1:
            return float((4 * sizes**3 + 2000 * sizes).sum()), settings**2 * runs
        return runs**3 / 3 + 60 * runs**2, settings * runs * (runs + settings)

    def input_warp(self, column: int) -> Floats:
        return self.bends[column]

    def level_correlation(self, column: int, levels: int) -> Floats:
        points = np.repeat(self.points[:1], levels, axis=0)
        points[:, column] = np.arange(levels)
        return correlation(self.kernel, points, points)

    def _batches(self, points: Floats) -> list[Floats]:
        return batches(points, max(1, BATCH // len(self.values)))

    def _condition(self, points: Floats, fully: bool = True) -> tuple[Floats, Floats, Floats]:
        """The mean and, if `fully`, the scale of the latent error and the runs' part of it."""
        solver, features = self.solver, features_of(self.kernel, points)
        latent, local = np.ones((2, len(points)))
        explained = np.empty((len(points), whitened_size(solver)))
        cross = np.empty((len(points), len(solver.points)))
        condition_at(solver, self.variance, features, cross, latent, explained, fully)
        if fully and self.local:
            local_variances(solver, *self.local_arrays, features, local, np.empty(len(self.values)))
        scale = slope_of(self.link, latent) * np.sqrt(local)
        return from_latent(self.link, latent), scale, explained
