"""Whole functions drawn from the prior of each source of variation, at measured and new sites.

A field is some vector of normal weights at each of some "levels": the emulator's surfaces and the
smooth terms have them at each setting, and other terms at each group or experiment. The measured
levels come first. `prediction.py` conditions the fields on the measurements.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import lapack, solve_triangular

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
REDUNDANT = 1e-6  # a setting is not conditioned on if others leave less than this of its variance


@dataclass(frozen=True)
class PriorDraws:
    """Some draws of a field, and what is needed to condition them."""

    weights: Floats  # (draw, level, vector)
    covariance: Floats  # (draw or 1, level, measured level), at unit variance
    variance: Floats | float = 1.0  # (draw, 1, vector)
    mean: Floats | float = 0.0  # (draw, level, vector)


class Field(Protocol):
    def draw(self, values: Floats, rng: np.random.Generator) -> PriorDraws:
        """One function for each posterior draw in `values` (draw, entry)."""


@dataclass(frozen=True)
class EmulatorField:
    """A surface at few settings."""

    surface: Surface
    sampled: Sampled
    query: Query
    measured: int

    def draw(self, values: Floats, rng: np.random.Generator) -> PriorDraws:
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

    def __init__(self, surface: Surface, sampled: Sampled, query: Query, measured: int) -> None:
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

    def draw(self, values: Floats, rng: np.random.Generator) -> PriorDraws:
        mean, error = np.empty((2, len(values), self.size))
        cross = np.empty((self.size, self.measured))
        for (given, new), component in zip(self.steps, self.components, strict=True):
            known = len(given)
            mean[:, new] = emulator_moments(component, values, fully=False)[0][:, known:]
            (covariance,) = emulator_moments(component, values[:1], fully=True)[1]
            cross[new] = covariance[known:, : self.measured]
            telling, factor = _telling(covariance[:known, :known])
            explained = solve_triangular(factor, covariance[telling, known:], lower=True)
            white = solve_triangular(factor, error[:, given[telling]].T, lower=True)
            (left,) = roots((covariance[known:, known:] - explained.T @ explained)[None])
            error[:, new] = (
                white.T @ explained + rng.standard_normal((len(values), len(new))) @ left.T
            )
        return PriorDraws((mean + error)[..., None], cross[None], mean=mean[..., None])


def _at(query: Query, settings: Ints) -> Query:
    present, group = np.unique(query.group[settings], return_inverse=True)
    return Query(query.settings[settings], group, query.entries[present])


def _telling(covariance: Floats) -> tuple[Ints, Floats]:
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

    def draw(self, values: Floats, rng: np.random.Generator) -> PriorDraws:
        variance, kernel = _variances(self.terms, values), copy.deepcopy(self.kernel)
        count, _, vectors = variance.shape
        unit = np.empty((count, len(self.settings), vectors))
        cross = np.zeros((count, len(self.settings), self.measured))
        for group in np.unique(self.groups):
            levels = np.flatnonzero(self.groups == group)
            measured = levels[levels < self.measured]
            few = len(levels) - len(measured) <= FEW
            placed, correlation = discrepancy_features(
                kernel, self.settings[levels], values, len(levels if few else measured)
            )
            cross[:, levels[:, None], measured] = correlation[..., : len(measured)]
            if few:
                normal = rng.standard_normal((count, len(levels), vectors))
                unit[:, levels] = roots(correlation) @ normal
            else:
                unit[:, levels] = random_functions(placed, vectors, rng)
        return PriorDraws(np.sqrt(variance) * unit, cross, variance)


@dataclass(frozen=True)
class SteppedField:
    """A term whose weights are independent from one group, or one experiment, to the next."""

    term: Term
    levels: int
    measured: int

    def draw(self, values: Floats, rng: np.random.Generator) -> PriorDraws:
        variance = _variances([self.term], values)
        unit = rng.standard_normal((len(values), self.levels, variance.shape[2]))
        return PriorDraws(
            np.sqrt(variance) * unit, np.eye(self.levels, self.measured)[None], variance
        )


def _variances(terms: Sequence[Term], values: Floats) -> Floats:
    """Of the weight on each vector of each term: (draw, 1, vector)."""
    each = np.column_stack([term.variance(values) for term in terms])
    return np.repeat(each, [term.loadings.shape[1] for term in terms], axis=1)[:, None]
