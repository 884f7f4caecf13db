"""The prior of each source of variation, at measured and new sites: its draws, and its moments.

A field is some vector of normal weights at each of some "nodes": the emulator's surfaces and the
smooth terms have them at each setting, and other terms at each group or experiment. The measured
nodes come first. `prediction.py` and `marginals.py` condition the fields on the measurements.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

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
NEW_IN_A_PIECE = 160  # settings, at which the emulator's moments are found together
MEAN_TOLERANCE = 1e-4  # of a mean that is interpolated between draws, as a share of their sd
TESTED = 5  # draws on which that is tested
REDUNDANT = 1e-6  # a setting is not conditioned on if others leave less than this of its variance
UNIT = np.ones((1, 1, 1))


@dataclass(frozen=True)
class Moments:
    """A field's prior in some posterior draws, as far as conditioning on measurements needs it."""

    covariance: Floats  # (draw or 1, node, measured node), at unit variance
    variance: Floats  # (draw or 1, 1, vector)
    mean: Floats | None = None  # (draw, node, vector), unless it is 0
    diagonal: Floats | None = None  # (node,): its variance at unit `variance`, unless that is 1


class Field(Protocol):
    """A field holds the `values` (draw, entry) of the posterior's draws."""

    def draw(self, batch: Ints, rng: np.random.Generator) -> tuple[Floats, Moments]:
        """One function (draw, node, vector) for each of these draws, and its moments."""

    def moments(self, batch: Ints) -> Moments:
        """Those of these draws, which should be alike. They cost far less than a function."""


class EmulatorField:
    """A surface, for posterior draws. `measured` counts the first settings of the `query`."""

    def __init__(
        self, surface: Surface, sampled: Sampled, query: Query, measured: int, values: Floats
    ) -> None:
        self.surface, self.sampled, self.query = surface, sampled, query
        self.measured, self.size, self.values = measured, len(query.settings), values

    def draw(self, batch: Ints, rng: np.random.Generator) -> tuple[Floats, Moments]:
        """At up to `FEW` new settings each draw has its own covariance, and is exact."""
        if self.size - self.measured > FEW:
            return self._draw_by_neighbourhoods(batch, rng)
        mean, covariance = emulator_moments(self._whole, self.values[batch], fully=True)
        error = roots(covariance) @ rng.standard_normal((*mean.shape, 1))
        mean = mean[..., None]
        return mean + error, Moments(covariance[..., : self.measured], UNIT, mean)

    def moments(self, batch: Ints) -> Moments:
        """Each draw has its own mean, and all have the covariance of the first."""
        cross, diagonal = np.empty((self.size, self.measured)), np.empty(self.size)
        for settings, component in zip(*self._pieces[:2], strict=True):
            (covariance,) = emulator_moments(component, self.values[batch[:1]], fully=True)[1]
            cross[settings] = covariance[:, : self.measured]
            diagonal[settings] = covariance.diagonal()
        return Moments(cross[None], UNIT, self._pieces.mean[batch, :, None], diagonal)

    @cached_property
    def _whole(self) -> Component:
        return new_component(self.surface, self.sampled, self.query)

    @cached_property
    def _pieces(self) -> "_Pieces":
        """Each has the measured settings, and new ones from all over."""
        new = np.arange(self.measured, self.size)
        count = -(-len(new) // max(NEW_IN_A_PIECE, self.measured)) or 1
        return self._in_pieces([np.r_[: self.measured, new[at::count]] for at in range(count)])

    def _in_pieces(self, settings: list[Ints]) -> "_Pieces":
        components = [
            new_component(self.surface, self.sampled, _at(self.query, it)) for it in settings
        ]
        mean = np.empty((len(self.values), self.size))
        for own, found in zip(settings, _means(components, self.values), strict=True):
            mean[:, own] = found
        return _Pieces(settings, components, mean)

    @cached_property
    def _neighbourhoods(self) -> tuple[list[int], "_Pieces"]:
        """How many settings of each piece are drawn before it; and the pieces, in their turn.

        The first is of the measured settings and of anchors that are spread over the new ones. Each
        other has those, the nearest settings of earlier pieces, and a neighbourhood of its own.
        """
        points, measured = np.column_stack([self.query.settings, self.query.group]), self.measured
        spread = [near[len(near) // 2] for near in neighbourhoods(points[measured:], ANCHORS)]
        anchors = np.concatenate([np.arange(measured), np.add(spread, measured)])
        others = np.setdiff1d(np.arange(len(points)), anchors)
        count = -(-len(others) // max(NEIGHBOURS, measured))
        chunks = [others[near] for near in neighbourhoods(points[others], count)]
        known, settings = [0], [anchors]
        for done, chunk in enumerate(chunks):
            earlier = np.concatenate([anchors[:0], *chunks[:done]])
            low, high = points[chunk].min(axis=0), points[chunk].max(axis=0)
            gaps = ((points[earlier] - points[earlier].clip(low, high)) ** 2).sum(axis=1)
            settings.append(np.concatenate([anchors, earlier[gaps.argsort()[:NEAREST]], chunk]))
            known.append(len(settings[-1]) - len(chunk))
        return known, self._in_pieces(settings)

    def _draw_by_neighbourhoods(
        self, batch: Ints, rng: np.random.Generator
    ) -> tuple[Floats, Moments]:
        """All the draws have the covariance of the first, so they should be alike.

        The error is drawn a piece at a time, given what is known of it there (as in Vecchia's
        approximation). So the time is in proportion to the settings.
        """
        counts, pieces = self._neighbourhoods
        error, cross = np.empty((len(batch), self.size)), np.empty((self.size, self.measured))
        for known, settings, component in zip(counts, *pieces[:2], strict=True):
            given, new = settings[:known], settings[known:]
            (covariance,) = emulator_moments(component, self.values[batch[:1]], fully=True)[1]
            cross[new] = covariance[known:, : self.measured]
            kept, factor = pivoted_factor(covariance[:known, :known], REDUNDANT)
            explained = solve_triangular(factor, covariance[kept, known:], lower=True)
            white = solve_triangular(factor, error[:, given[kept]].T, lower=True)
            (left,) = roots((covariance[known:, known:] - explained.T @ explained)[None])
            error[:, new] = (
                white.T @ explained + rng.standard_normal((len(batch), len(new))) @ left.T
            )
        mean = pieces.mean[batch, :, None]
        return mean + error[..., None], Moments(cross[None], UNIT, mean)


class _Pieces(NamedTuple):
    """A surface at many settings, in pieces that are small enough to have a whole covariance."""

    settings: list[Ints]
    components: list[Component]
    mean: Floats  # (draw, setting)


def _means(components: list[Component], values: Floats) -> Iterator[Floats]:
    """Every draw's mean (draw, setting) at each component's settings.

    The mean is mostly so smooth in θ that a few draws' means give those of all, by a linear map
    that is found at the first component (an interpolative decomposition). Each of the others tests
    the map on some more draws, and works out every draw's mean if it fails.
    """
    yield (first := emulator_moments(components[0], values, fully=False)[0])
    if len(components) == 1:
        return
    spread = first.std(axis=0)
    scaled = (first - first[0]) / np.maximum(spread, 1e-3 * spread.max() or 1.0)
    triangle, order = qr(scaled.T, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > MEAN_TOLERANCE)
    weights = np.linalg.lstsq(scaled[order[:rank]].T, scaled.T)[0].T
    tried = np.concatenate([[0], order[: rank + TESTED]])
    for component in components[1:]:
        if len(tried) < len(values):
            some = emulator_moments(component, values[tried], fully=False)[0]
            found = some[0] + weights @ (some[1 : 1 + rank] - some[0])
            if (np.abs(found[tried] - some) <= 10 * MEAN_TOLERANCE * found.std(axis=0)).all():
                yield found
                continue
        yield emulator_moments(component, values, fully=False)[0]


def _at(query: Query, settings: Ints) -> Query:
    present, group = np.unique(query.group[settings], return_inverse=True)
    return Query(query.settings[settings], group, query.entries[present])


def pivoted_factor(covariance: Floats, redundant: float) -> tuple[Ints, Floats]:
    """The rows of which the others leave over this share of the variance, and their factor L."""
    varying = np.flatnonzero(covariance.diagonal() > 0)
    if not len(varying):
        return varying, np.zeros((0, 0))
    sd = np.sqrt(covariance.diagonal()[varying])
    correlation = covariance[varying][:, varying] / np.outer(sd, sd)
    factor, pivots, rank, _ = lapack.dpstrf(correlation, tol=redundant, lower=True)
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

    def draw(self, batch: Ints, rng: np.random.Generator) -> tuple[Floats, Moments]:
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
        return np.sqrt(variance) * unit, Moments(cross, variance)

    def moments(self, batch: Ints) -> Moments:
        values, kernel = self.values[batch], copy.deepcopy(self.kernel)
        cross = discrepancy_features(kernel, self.settings, values, self.measured)[1]
        if self.groups.any():
            cross *= self.groups[:, None] == self.groups[: self.measured]
        return Moments(cross, _variances(self.terms, values))


@dataclass(frozen=True)
class SteppedField:
    """A term whose weights are independent from one group, or one experiment, to the next."""

    term: Term
    nodes: int
    measured: int
    values: Floats

    def draw(self, batch: Ints, rng: np.random.Generator) -> tuple[Floats, Moments]:
        moments = self.moments(batch)
        unit = rng.standard_normal((len(batch), self.nodes, moments.variance.shape[2]))
        return np.sqrt(moments.variance) * unit, moments

    def moments(self, batch: Ints) -> Moments:
        variance = _variances([self.term], self.values[batch])
        return Moments(np.eye(self.nodes, self.measured)[None], variance)


def _variances(terms: Sequence[Term], values: Floats) -> Floats:
    """Of the weight on each vector of each term: (draw, 1, vector)."""
    each = np.column_stack([term.variance(values) for term in terms])
    return np.repeat(each, [term.loadings.shape[1] for term in terms], axis=1)[:, None]
