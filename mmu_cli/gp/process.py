"""A Gaussian process with its hyperparameters chosen, conditioned on the runs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.decorators import compiled_in_place
from mmu_cli.compiled.moments import Query, Sampled
from mmu_cli.gp.crossing import find_crossing, uncrossed
from mmu_cli.gp.evidence import leave_one_out
from mmu_cli.gp.kernel import Kernel, correlation, features_of
from mmu_cli.gp.link import Link, from_latent, slope_of, to_latent
from mmu_cli.gp.solver import (
    Solver,
    condition,
    correlate_with_runs,
    factorise,
    new_solver,
    whitened_size,
)
from mmu_cli.gp.source import GpSource, gp_source
from mmu_cli.surface import ANCHORS, Surface, same_point

BATCH = 2_000_000  # numbers in one batch of cross-correlations


@dataclass(frozen=True)
class Thinning:
    """For many runs: exact weights for the mean, and a covariance from the first `kept` runs."""

    kept: int
    weights: Annotated[Floats, "run"]
    held_out: Annotated[Floats, "moment", "run"]


@dataclass(frozen=True)
class GaussianProcess(Surface):
    """A zero-mean process for the linked values, with the fields of its `Kernel`.

    A prediction's covariance is `inflation` times the conditional one, plus `roughness`: the part
    of the nugget that is the simulator's own fine structure and not noise between its runs.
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

    @property
    def kernel(self) -> Kernel:
        return Kernel(*(getattr(self, name) for name in Kernel._fields))

    @property
    def betas(self) -> Floats:
        return self.rate**self.kernel.exponents

    @property
    def link(self) -> Link:
        return Link(*map(float, self.output_link))

    @cached_property
    def solver(self) -> Solver:
        latent = to_latent(self.link, self.values)
        kept = self.thinning.kept if self.thinning else len(latent)
        crossing = uncrossed(self.points[:kept]) if self.thinning else find_crossing(self.points)
        solver = new_solver(self.kernel, crossing, latent[:kept])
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

    def mean(self, points: Floats) -> Floats:
        latent = [self._condition(batch, fully=False)[0] for batch in self._batches(points)]
        return from_latent(self.link, np.concatenate(latent))

    def covariance(self, left: Floats, right: Floats) -> Floats:
        (one, explained), (other, also) = self._condition(left), self._condition(right)
        latent = self.variance * correlation(self.kernel, left, right) - explained @ also.T
        latent = self.inflation * latent + self.roughness * same_point(left, right)
        return slope_of(self.link, one)[:, None] * latent * slope_of(self.link, other)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        moments = []
        for batch in self._batches(points):
            mean, explained = self._condition(batch)
            left = np.maximum(self.variance - np.einsum("ij,ij->i", explained, explained), 0)
            moments.append((mean, self.inflation * left + self.roughness))
        return self._unlinked(*np.concatenate(moments, axis=1))

    def held_out(self) -> tuple[Floats, Floats]:
        if self.thinning:
            return self._unlinked(*self.thinning.held_out)
        mean, variance = leave_one_out(self.solver)
        restore = np.argsort(find_crossing(self.points).order)
        variance = self.inflation * np.maximum(variance - self.nugget, 0) + self.nugget
        return self._unlinked(mean[restore], variance[restore])

    def sample(self, points: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Functions drawn exactly at some of the points, and kriged to the rest: (draw, point)."""
        anchors = points[rng.permutation(len(points))[:ANCHORS]]
        _, at_anchors = self._condition(anchors)

        def covariance(batch: Floats, explained: Floats) -> Floats:
            return (
                self.variance * correlation(self.kernel, batch, anchors) - explained @ at_anchors.T
            )

        spectrum, vectors = np.linalg.eigh(covariance(anchors, at_anchors))
        real = spectrum > max(1e-12 * self.variance, -10 * spectrum[0])
        noise = np.sqrt(self.inflation) * rng.standard_normal((real.sum(), count))
        weights = vectors[:, real] / np.sqrt(spectrum[real]) @ noise
        draws = []
        for batch in self._batches(points):
            mean, explained = self._condition(batch)
            draws.append(mean[:, None] + covariance(batch, explained) @ weights)
        return from_latent(self.link, np.concatenate(draws).T)

    def source(self, query: Query, sampled: Sampled) -> GpSource:
        return gp_source(self, query, sampled)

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
        return np.array_split(points, 1 + len(points) * max(len(self.values), ANCHORS) // BATCH)

    def _condition(self, points: Floats, fully: bool = True) -> tuple[Floats, Floats]:
        mean, explained = np.empty(len(points)), np.empty((len(points), whitened_size(self.solver)))
        cross = np.empty((len(points), len(self.solver.points)))
        features = features_of(self.kernel, points)
        _condition(self.solver, self.variance, features, cross, mean, explained, fully)
        return mean, explained

    def _unlinked(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        return from_latent(self.link, mean), slope_of(self.link, mean) ** 2 * variance


@compiled_in_place
def _condition(
    solver: Solver,
    variance: float,
    features: Floats,
    cross: Floats,
    mean: Floats,
    explained: Floats,
    fully: bool,
) -> None:
    correlate_with_runs(solver, solver.owns, features, cross)
    condition(solver, variance, cross, mean, explained, fully)
