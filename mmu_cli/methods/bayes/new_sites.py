"""How the fields of `fields.py` bear on one output's measured rows, and on its sites to predict."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.records import Records
from mmu_cli.designs.neighbourhoods import neighbourhoods
from mmu_cli.errors import BadInput
from mmu_cli.grouping import distinct, rows_by_label
from mmu_cli.methods.bayes.assembly import BlockRows, OutputRows, query_at
from mmu_cli.methods.bayes.fields import (
    FEW,
    EmulatorField,
    Field,
    Moments,
    SmoothField,
    SteppedField,
)
from mmu_cli.methods.bayes.stacks import row_covariances
from mmu_cli.methods.bayes.terms import (
    DISCREPANCY,
    EMULATOR,
    ERROR,
    Term,
    own_sd,
    shared_among,
    sharing,
)
from mmu_cli.methods.emulator import to_unit
from mmu_cli.methods.measurement_errors import relative_sd
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Sites
from mmu_cli.surface import rounded

FEW_NODES = 50  # at these, or along curves, a product of matrices for each node is quickest


def as_slice(positions: Ints) -> Ints | slice:
    """Rising positions as a slice, which is far quicker to index by, if they are consecutive."""
    is_run = len(positions) and positions[-1] - positions[0] == len(positions) - 1
    return slice(positions[0], positions[-1] + 1) if is_run else positions


def require_simulated(task: Task, sites: Sites) -> None:
    """Refuse sites that no part of the emulator serves."""
    if sum(part.serves(task.space, sites).sum() for part in task.emulator.parts) < len(sites):
        raise BadInput("a point to predict is in a group whose simulator does not give that output")


@dataclass(frozen=True)
class Loadings:
    """How some rows or sites take in a field: each one's node, and its loading on each vector."""

    node: Ints
    vectors: Floats  # (row or site, vector)

    def take(self, rows: slice) -> "Loadings":
        return Loadings(self.node[rows], self.vectors[rows])

    def spread(self, weights: Floats) -> Floats:
        """From (draw, node, vector) to (draw, row or site)."""
        if np.count_nonzero(np.bincount(self.node)) > max(FEW_NODES, len(self.node) / 8):
            return np.einsum("dsv,sv->ds", weights[:, self.node], self.vectors)
        values = np.empty((len(weights), len(self.node)))
        for node, at in self._by_node:
            values[:, at] = weights[:, node] @ self.vectors[at].T
        return values

    def gather(self, pull: Floats, nodes: int) -> Floats:
        """The transpose of `spread`: from (draw, row) to (draw, node, vector)."""
        total = np.zeros((len(pull), nodes, self.vectors.shape[1]))
        for node, at in self._by_node:
            total[:, node] = pull[:, at] @ self.vectors[at]
        return total

    @cached_property
    def _by_node(self) -> list[tuple[int, Ints | slice]]:
        return [(node, as_slice(at)) for node, at in enumerate(rows_by_label(self.node)) if len(at)]


@dataclass(frozen=True, eq=False)
class Contribution:
    """A field, its role, and how the measured rows and the new sites take it in."""

    field: Field
    role: int
    rows: Loadings
    sites: Loadings


class NewSites:
    """One output's share of the sites to predict, and the fields that contribute to them.

    If all the sites are of one output and its `terms` there are known, they may be given.
    """

    def __init__(
        self,
        rows: OutputRows,
        sites: Sites,
        theta: Ints,
        values: Floats,
        terms: list[Term] | None = None,
    ) -> None:
        self.rows, self.theta, self.values, self.task = rows, theta, values, rows.data.task
        self.positions = np.flatnonzero(rows.model.part.serves(self.task.space, sites))
        self.sites = sites.take(self.positions)
        self.basis = rows.model.part.basis.at(self.sites.index)
        self.terms = terms if terms and len(self.sites) else rows.model.terms_at(self.sites, False)
        self.settings, self.row_node, self.site_node = _nodes(rows.sites.x, self.sites.x)
        self.measured = len(rows.settings[0])
        self.is_wide = len(self.settings) - self.measured > FEW

    def within(self, rows: slice) -> "NewSites":
        """Its share of some rows of the sites, with the same fields and nodes."""
        own = slice(*np.searchsorted(self.positions, [rows.start, rows.stop]))
        if own == slice(0, len(self.positions)) and not rows.start:
            return self
        part = copy.copy(self)
        part.positions, part.sites = self.positions[own] - rows.start, self.sites.take(own)
        part.basis = self.rows.model.part.basis.at(part.sites.index)
        part.site_node = self.site_node[own]
        part.terms = [replace(term, loadings=term.loadings[own]) for term in self.terms]
        part.contributions = [replace(it, sites=it.sites.take(own)) for it in self.contributions]
        return part

    def error_sds(self, reality: Floats) -> tuple[Floats, Floats]:
        """Of a new measurement's stated error and its scatter, for draws of reality (draw, site).

        All are in the user's units.
        """
        stated = self.basis.scale * own_sd(self.terms[:1], self.values, ERROR)
        terms = self.terms[1:]
        if (np.isnan(self.sites.sd) & (self.sites.relative_sd > 0)).any():
            terms = self._relative_scatter(reality)
            if self.rows.model.heeds_stated_noise:
                stated = np.hypot(stated, relative_sd(self.sites, reality))
        return stated, self.basis.scale * own_sd(terms, self.values, ERROR)

    def _relative_scatter(self, reality: Floats) -> list[Term]:
        """The terms after the stated error. One may scale with a stated sd that is relative."""
        relative = relative_sd(self.sites, np.abs(reality).mean(axis=0))
        stated = replace(self.sites, sd=np.where(relative > 0, relative, self.sites.sd))
        sd = self.rows.data.stated_sd(stated)
        return [replace(it, loadings=sd) if it.of_stated_sd else it for it in self.terms[1:]]

    def _surfaces(self) -> list[Contribution]:
        model = self.rows.model
        query = query_at(self.task.space, self.settings, self.theta, model.part.columns)
        return [
            Contribution(
                EmulatorField(surface, model.sampled[k], query, self.measured, self.values),
                EMULATOR,
                Loadings(self.row_node, self.rows.vectors[:, [k]]),
                Loadings(self.site_node, self.basis.vectors[:, [k]]),
            )
            for k, surface in enumerate(model.part.surfaces)
        ]

    @cached_property
    def contributions(self) -> list[Contribution]:
        """The emulator's surfaces, and then the terms that sites share."""
        return [*self._surfaces(), *self._shared_terms()]

    def _shared_terms(self) -> Iterator[Contribution]:
        at_sites = shared_among(self.terms)
        smooth = sum(term.scope == "smooth" for term in at_sites)
        at_rows = self.rows.shared_terms
        if smooth:
            yield self._smooth(at_rows[:smooth], at_sites[:smooth])
        for row_term, site_term in zip(at_rows[smooth:], at_sites[smooth:], strict=True):
            measured = sharing(self.task, row_term.scope, self.rows.sites)
            new = sharing(self.task, row_term.scope, self.sites)
            if row_term.scope == "experiment":  # a new site's is new, whatever its number
                new = -1 - new
            nodes, row_node, site_node = _nodes(measured[:, None], new[:, None])
            yield Contribution(
                SteppedField(row_term, len(nodes), len(np.unique(measured)), self.values),
                row_term.role,
                Loadings(row_node, row_term.loadings),
                Loadings(site_node, site_term.loadings),
            )

    def _smooth(self, at_rows: list[Term], at_sites: list[Term]) -> Contribution:
        groups = np.zeros(len(self.settings), dtype=np.int64)
        groups[self.row_node] = sharing(self.task, "smooth", self.rows.sites)
        groups[self.site_node] = sharing(self.task, "smooth", self.sites)
        unit = rounded(to_unit(self.task.space.inputs, self.settings))
        return Contribution(
            SmoothField(at_rows, self.rows.model.kernel, unit, groups, self.measured, self.values),
            DISCREPANCY,
            Loadings(self.row_node, np.hstack([term.loadings for term in at_rows])),
            Loadings(self.site_node, np.hstack([term.loadings for term in at_sites])),
        )

    @property
    def numbers_in_a_draw(self) -> int:
        """Roughly how many its fields hold for each draw."""
        size, surfaces = len(self.settings), self.basis.vectors.shape[1]
        vectors = surfaces + sum(term.loadings.shape[1] for term in self.terms)
        columns = self.measured if self.is_wide else (2 + surfaces) * size
        return size * (columns + 3 * vectors) + len(self.sites)


class Measured:
    """A block's measured rows in each posterior draw, on which its outputs' fields are conditioned.

    `fields` lists each contribution with its output and that output's rows. The methods take
    one entry for each of these, in a batch of the draws.
    """

    def __init__(
        self, block: BlockRows, outputs: list[NewSites], values: Floats, blunders: sparse.csr_array
    ) -> None:
        self.block, self.values, self.shifts = block, values, block.in_rows(blunders)
        self.likelihood = Records([block.new_block(block.new_components())])
        self.fields = [
            (each, slice(*block.starts[o : o + 2]), adding)
            for o, each in enumerate(outputs)
            for adding in each.contributions
        ]

    def residual(self, batch: Ints, weights: Sequence[Floats | None]) -> Floats:
        """The rows (draw, row), less their blunders and what these weights of the fields give."""
        residual = self.block.values - self.shifts[batch].toarray()
        for (_, rows, adding), own in zip(self.fields, weights, strict=True):
            if own is not None:
                residual[:, rows] -= adding.rows.spread(own)
        return residual

    def covariances(self, batch: Ints, priors: Sequence[Moments]) -> Floats:
        """The likelihood's K: (draw, row, row)."""
        emulator = [
            prior.covariance[:, : each.measured]
            for (each, _, adding), prior in zip(self.fields, priors, strict=True)
            if isinstance(adding.field, EmulatorField)
        ]
        return row_covariances(self.likelihood, self.values[batch], emulator)


def _nodes(measured: Floats | Ints, new: Floats | Ints) -> tuple[Floats, Ints, Ints]:
    """The distinct rows of both, with the measured ones first and sorted; and each row's place."""
    known, row_node = np.unique(measured, axis=0, return_inverse=True)
    both = np.vstack([known, new]).astype(np.float64)
    firsts, node = distinct(both)
    return both[firsts], row_node, node[len(known) :]


def alike(block: BlockRows, values: Floats, count: int) -> list[Ints]:
    """The draws in `count` batches, within which the block's emulators differ least."""
    sampled = [e for each in block.outputs for own in each.model.sampled for e in own.entries]
    ranks = values[:, sampled].argsort(axis=0).argsort(axis=0) / len(values)
    points = np.hstack([values[:, np.unique(block.theta)], ranks / 4])
    return [np.sort(near) for near in neighbourhoods(points, count)]
