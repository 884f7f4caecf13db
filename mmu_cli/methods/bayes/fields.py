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
ANCHORS = 100  # of many new settings, at which the emulator's error is drawn first
NEIGHBOURS = 100  # of the others, whose error is then drawn together
ROUNDING = 1e-12  # an eigenvalue that is a smaller share of the largest is not believed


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

    Each draw has its own mean, and all have the covariance of the first. The error is drawn at the
    measured settings and at anchors among the new ones, and then, given those, in each
    neighbourhood of the others. So the time is in proportion to the settings.
    """

    def __init__(self, surface: Surface, sampled: Sampled, query: Query, measured: int) -> None:
        new = np.column_stack([query.settings, query.group])[measured:]
        spread = [measured + near[len(near) // 2] for near in neighbourhoods(new, ANCHORS)]
        self.measured, self.anchors = measured, np.concatenate([np.arange(measured), spread])
        others = np.setdiff1d(np.arange(len(query.settings)), self.anchors)
        count = -(-len(others) // max(NEIGHBOURS, measured))
        self.chunks = [others[near] for near in neighbourhoods(new[others - measured], count)]
        self.components = [
            new_component(surface, sampled, _at(query, np.concatenate([self.anchors, chunk])))
            for chunk in self.chunks
        ]

    def draw(self, values: Floats, rng: np.random.Generator) -> PriorDraws:
        count, anchors = len(values), len(self.anchors)
        size = anchors + sum(map(len, self.chunks))
        mean, error = np.empty((2, count, size))
        cross, whiten = np.empty((size, self.measured)), None
        for chunk, component in zip(self.chunks, self.components, strict=True):
            levels = np.concatenate([self.anchors, chunk])
            mean[:, levels] = emulator_moments(component, values, fully=False)[0]
            (covariance,) = emulator_moments(component, values[:1], fully=True)[1]
            cross[levels] = covariance[:, : self.measured]
            if whiten is None:
                whiten = _whitener(covariance[:anchors, :anchors])
                at_anchors = rng.standard_normal((count, whiten.shape[1]))
            explained = covariance[:, :anchors] @ whiten
            error[:, levels] = at_anchors @ explained.T
            left = covariance[anchors:, anchors:] - explained[anchors:] @ explained[anchors:].T
            error[:, chunk] += rng.standard_normal((count, len(chunk))) @ roots(left[None])[0].T
        return PriorDraws((mean + error)[..., None], cross[None], mean=mean[..., None])


def _at(query: Query, settings: Ints) -> Query:
    present, group = np.unique(query.group[settings], return_inverse=True)
    return Query(query.settings[settings], group, query.entries[present])


def _whitener(covariance: Floats) -> Floats:
    """W with WᵀCW = I, over the directions of C that are not rounding."""
    sd = np.sqrt(covariance.diagonal().clip(0))
    scale = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 0)
    spectrum, vectors = np.linalg.eigh(scale[:, None] * covariance * scale)
    real = spectrum > max(ROUNDING * spectrum[-1], -10 * spectrum[0])
    return scale[:, None] * vectors[:, real] / np.sqrt(spectrum[real])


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
