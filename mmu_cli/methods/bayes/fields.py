"""Whole functions drawn from the prior of each source of variation, at measured and new sites.

A field is some vector of normal weights at each of some "nodes": the emulator's surfaces and the
smooth terms have them at each setting, and other terms at each group or experiment. The measured
nodes come first. `prediction.py` conditions the fields on the measurements.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.moments import Query, Sampled
from mmu_cli.designs.neighbourhoods import neighbourhoods
from mmu_cli.gp.spectrum import random_functions
from mmu_cli.methods.bayes.assembly import new_component
from mmu_cli.methods.bayes.likelihood import Component, DiscrepancyKernel
from mmu_cli.methods.bayes.stacks import discrepancy_features, emulator_moments, roots
from mmu_cli.methods.bayes.terms import Term
from mmu_cli.surface import Surface

FEW = 200  # new settings. Up to here each draw factors its own covariance, at a cubic cost
ANCHORS = 40  # of many new settings, at which the emulator's error is drawn first
NEIGHBOURS = 100  # of the others, whose error is then drawn together,
NEAREST = 50  # given it at this many that came before
MEAN_TOLERANCE = 1e-4  # of a mean that is interpolated between draws, as a share of their sd
TESTED = 5  # draws on which that is tested
REDUNDANT = 1e-6  # a setting is not conditioned on if others leave less than this of its variance


@dataclass(frozen=True)
class PriorDraws:
    """Some draws of a field, and what is needed to condition them."""

    weights: Floats  # (draw, node, vector)
    covariance: Floats  # (draw or 1, node, measured node), at unit variance
    variance: Floats | float = 1.0  # (draw, 1, vector)
    mean: Floats | float = 0.0  # (draw, node, vector)


class Field(Protocol):
    """A field holds the `values` (draw, entry) of the posterior's draws."""

    def draw(self, batch: Ints, rng: np.random.Generator) -> PriorDraws:
        """One function for each of these draws."""


@dataclass(frozen=True)
class EmulatorField:
    """A surface at few settings."""

    surface: Surface
    sampled: Sampled
    query: Query
    measured: int
    values: Floats

    def draw(self, batch: Ints, rng: np.random.Generator) -> PriorDraws:
        values = self.values[batch]
        mean, covariance = emulator_moments(self._component, values, fully=True)
        error = roots(covariance) @ rng.standard_normal((*mean.shape, 1))
        mean = mean[..., None]
        return PriorDraws(mean + error, covariance[..., : self.measured], mean=mean)

    @cached_property
    def _component(self) -> Component:
        return new_component(self.surface, self.sampled, self.query)


class WideEmulatorField:
    """A surface at many settings, for posterior draws that are close together.

    Each draw has its own mean, and all have the covariance of the first. The error is drawn one
    neighbourhood at a time, given its values at the measured settings, at anchors that are spread
    over the new ones, and at the nearest of those drawn before (as in Vecchia's approximation). So
    the time is in proportion to the settings.
    """

    def __init__(
        self, surface: Surface, sampled: Sampled, query: Query, measured: int, values: Floats
    ) -> None:
        points = np.column_stack([query.settings, query.group])
        spread = [near[len(near) // 2] for near in neighbourhoods(points[measured:], ANCHORS)]
        anchors = np.concatenate([np.arange(measured), np.add(spread, measured)])
        others = np.setdiff1d(np.arange(len(points)), anchors)
        count = -(-len(others) // max(NEIGHBOURS, measured))
        chunks = [others[near] for near in neighbourhoods(points[others], count)]
        self.measured, self.size, self.steps = measured, len(points), [(anchors[:0], anchors)]
        for done, chunk in enumerate(chunks):
            earlier = np.concatenate([anchors[:0], *chunks[:done]])
            low, high = points[chunk].min(axis=0), points[chunk].max(axis=0)
            gaps = ((points[earlier] - points[earlier].clip(low, high)) ** 2).sum(axis=1)
            self.steps.append((np.append(anchors, earlier[gaps.argsort()[:NEAREST]]), chunk))
        self.components = [
            new_component(surface, sampled, _at(query, np.concatenate(step))) for step in self.steps
        ]
        self.values, self.mean = values, self._means(values)

    def _means(self, values: Floats) -> Floats:
        """Of every draw at every setting.

        The mean is mostly so smooth in θ that a few draws' means give those of all, by a linear
        map that is found at the anchors (an interpolative decomposition). Each neighbourhood tests
        the map on some other draws, and works out every draw's mean if it fails.
        """
        mean = np.empty((len(values), self.size))
        at_anchors = emulator_moments(self.components[0], values, fully=False)[0]
        mean[:, self.steps[0][1]] = at_anchors
        spread = at_anchors.std(axis=0)
        scaled = (at_anchors - at_anchors[0]) / np.maximum(spread, 1e-3 * spread.max() or 1.0)
        triangle, order = qr(scaled.T, mode="r", pivoting=True)
        rank = np.count_nonzero(np.abs(triangle.diagonal()) > MEAN_TOLERANCE)
        weights = np.linalg.lstsq(scaled[order[:rank]].T, scaled.T)[0].T
        tried = np.concatenate([[0], order[: rank + TESTED]])
        for (given, new), component in zip(self.steps[1:], self.components[1:], strict=True):
            some = emulator_moments(component, values[tried], fully=False)[0][:, len(given) :]
            found = some[0] + weights @ (some[1 : 1 + rank] - some[0])
            if (np.abs(found[tried] - some) > 10 * MEAN_TOLERANCE * found.std(axis=0)).any():
                found = emulator_moments(component, values, fully=False)[0][:, len(given) :]
            mean[:, new] = found
        return mean

    def draw(self, batch: Ints, rng: np.random.Generator) -> PriorDraws:
        values, mean = self.values[batch], self.mean[batch]
        error, cross = np.empty(mean.shape), np.empty((self.size, self.measured))
        for (given, new), component in zip(self.steps, self.components, strict=True):
            known = len(given)
            (covariance,) = emulator_moments(component, values[:1], fully=True)[1]
            cross[new] = covariance[known:, : self.measured]
            pivots, factor = _pivots(covariance[:known, :known])
            explained = solve_triangular(factor, covariance[pivots, known:], lower=True)
            white = solve_triangular(factor, error[:, given[pivots]].T, lower=True)
            (left,) = roots((covariance[known:, known:] - explained.T @ explained)[None])
            error[:, new] = (
                white.T @ explained + rng.standard_normal((len(values), len(new))) @ left.T
            )
        return PriorDraws((mean + error)[..., None], cross[None], mean=mean[..., None])


def _at(query: Query, settings: Ints) -> Query:
    present, group = np.unique(query.group[settings], return_inverse=True)
    return Query(query.settings[settings], group, query.entries[present])


def _pivots(covariance: Floats) -> tuple[Ints, Floats]:
    """The settings that the others do not all but determine, and their covariance's factor L."""
    varying = np.flatnonzero(covariance.diagonal() > 0)
    if not len(varying):
        return varying, np.zeros((0, 0))
    sd = np.sqrt(covariance.diagonal()[varying])
    correlation = covariance[varying][:, varying] / np.outer(sd, sd)
    factor, pivots, rank, _ = lapack.dpstrf(correlation, tol=REDUNDANT, lower=True)
    kept = pivots[:rank] - 1
    return varying[kept], sd[kept, None] * np.tril(factor[:rank, :rank])


@dataclass(frozen=True)
class SmoothField:
    """The smooth terms' processes. Those of different `groups` of settings are independent."""

    terms: Sequence[Term]
    kernel: DiscrepancyKernel
    settings: Floats  # (setting, input), on the unit scale
    groups: Ints  # (setting,)
    measured: int
    values: Floats

    def draw(self, batch: Ints, rng: np.random.Generator) -> PriorDraws:
        values = self.values[batch]
        variance, kernel = _variances(self.terms, values), copy.deepcopy(self.kernel)
        count, _, vectors = variance.shape
        unit = np.empty((count, len(self.settings), vectors))
        cross = np.zeros((count, len(self.settings), self.measured))
        for group in np.unique(self.groups):
            nodes = np.flatnonzero(self.groups == group)
            measured = nodes[nodes < self.measured]
            few = len(nodes) - len(measured) <= FEW
            placed, correlation = discrepancy_features(
                kernel, self.settings[nodes], values, len(nodes if few else measured)
            )
            cross[:, nodes[:, None], measured] = correlation[..., : len(measured)]
            if few:
                normal = rng.standard_normal((count, len(nodes), vectors))
                unit[:, nodes] = roots(correlation) @ normal
            else:
                unit[:, nodes] = random_functions(placed, vectors, rng)
        return PriorDraws(np.sqrt(variance) * unit, cross, variance)


@dataclass(frozen=True)
class SteppedField:
    """A term whose weights are independent from one group, or one experiment, to the next."""

    term: Term
    nodes: int
    measured: int
    values: Floats

    def draw(self, batch: Ints, rng: np.random.Generator) -> PriorDraws:
        values = self.values[batch]
        variance = _variances([self.term], values)
        unit = rng.standard_normal((len(values), self.nodes, variance.shape[2]))
        return PriorDraws(
            np.sqrt(variance) * unit, np.eye(self.nodes, self.measured)[None], variance
        )


def _variances(terms: Sequence[Term], values: Floats) -> Floats:
    """Of the weight on each vector of each term: (draw, 1, vector)."""
    each = np.column_stack([term.variance(values) for term in terms])
    return np.repeat(each, [term.loadings.shape[1] for term in terms], axis=1)[:, None]
