"""Lay out the outputs' models and measurements as the arrays that `likelihood.py` evaluates."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.generics import Implementer
from mmu_cli.compiled.moments import Query, Sampled
from mmu_cli.compiled.records import Records
from mmu_cli.errors import BadInput
from mmu_cli.methods.bayes import blunders
from mmu_cli.methods.bayes.blunders import Blunders, Columns
from mmu_cli.methods.bayes.error_models import ErrorStructure
from mmu_cli.methods.bayes.likelihood import ONE, Block, Component, Output, Terms
from mmu_cli.methods.bayes.pooling import pooled
from mmu_cli.methods.bayes.reduction import Reduction, reduce_curves, reduce_scalars, replicates
from mmu_cli.methods.bayes.stacks import emulator_moments, row_covariances
from mmu_cli.methods.bayes.terms import (
    OutputData,
    OutputModel,
    Term,
    own_variances,
    shared_among,
    sharing,
)
from mmu_cli.methods.emulator import group_of, to_unit
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Space
from mmu_cli.sampling.memo import new_memo
from mmu_cli.surface import Surface, rounded

MOST_ROWS = 2000  # of one block, whose every evaluation is cubic in them

Components = list[list[Component]]  # of each output of a block


@dataclass(frozen=True)
class OutputRows:
    """One output's model, with its measurements standardised and reduced to rows."""

    data: OutputData
    model: OutputModel
    measurements: Ints  # their positions among all the task's
    reduction: Reduction
    offset: Floats  # (measurement,): what was taken off each, to move it to its cell's centre
    sites: Sites  # one for each row
    values: Floats  # (row,)
    vectors: Floats  # (row, component): the emulator's basis
    terms: list[Term]  # with loadings (measurement, vector)

    @cached_property
    def settings(self) -> tuple[Floats, Ints]:
        """The distinct settings (setting, input), and each row's."""
        return np.unique(self.sites.x, axis=0, return_inverse=True)

    @cached_property
    def shared_terms(self) -> list[Term]:
        """Those that several rows share, with loadings (row, vector). The smooth ones are first."""
        return [
            replace(
                term,
                loadings=self.reduction.unrotated @ term.loadings
                if term.scope == "experiment"
                else self.reduction.of_setting(term.loadings),
            )
            for term in shared_among(self.terms)
        ]

    @property
    def own_terms(self) -> list[Term]:
        """Those of which each row has its own. `reduction.noise` has a column for each."""
        return [term for term in self.terms if term.scope == "site"]

    @cached_property
    def active_terms(self) -> list[Term]:
        """The shared terms that load on some row, and then the own terms."""
        return [term for term in self.shared_terms if term.loadings.any()] + self.own_terms

    @property
    def kernel_entries(self) -> set[int]:
        """The entries that the discrepancy's kernel depends on."""
        kernel = self.model.kernel
        return {*kernel.betas, *kernel.bends, kernel.family} - {ONE}

    @property
    def active_entries(self) -> set[int]:
        """The entries that the active terms depend on."""
        return self.kernel_entries.union(*(term.entries for term in self.active_terms)) - {ONE}

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The rows and the columns of the lower triangles of K's blocks."""
        first, rows = self.reduction.first_column, np.arange(len(self.values))
        row = np.repeat(rows, rows + 1 - first)
        return row, first[row] + np.arange(len(row)) - np.searchsorted(row, row)

    @cached_property
    def shared_covariances(self) -> Floats:
        """Of the active ones, at unit variance and before the kernel: (term, pair)."""
        shared = [term for term in self.active_terms if term.scope != "site"]
        (row, column), found = self.pairs, np.empty((len(shared), len(self.pairs[0])))
        for own, term in zip(found, shared, strict=True):
            key = sharing(self.data.task, term.scope, self.sites)
            own[:] = (term.loadings @ term.loadings.T)[row, column] * (key[row] == key[column])
        return found


def reduce_output(
    data: OutputData, model: OutputModel, errors: ErrorStructure, near: Floats | None
) -> OutputRows:
    """Standardise one output's measurements, and reduce them as far as their errors allow.

    Given a θ that is `near` the best, many measurements are reduced further, with a slight loss.
    """
    observations, task = data.observations, data.task
    basis, terms = model.part.basis.at(observations.index), model.terms_at(observations, True)
    values = rounded((observations.value - basis.mean) / basis.scale)
    noise, sites, offset = own_variances(terms), observations.sites, np.zeros(len(values))
    measurements = np.flatnonzero(data.part.serves(task.space, task.observations))
    alone = errors.correlation is None or (
        errors.correlation[measurements].count_nonzero() == len(measurements)
    )
    is_fixed = np.array([set(term.entries) == {ONE} for term in terms if term.scope == "site"])
    may_lose = near is not None and alone and not is_fixed.all()  # a scatter takes up the loss
    if not (errors.reducible and len(values)):
        reduction = reduce_scalars(np.arange(len(values)), values, noise)
    elif data.is_curve:
        others = [term.loadings for term in terms if term.scope != "site"]
        if is_fixed[0]:  # all that is known of the error sets its shape along the curve
            noise[:, 0], noise[:, 1:] = noise @ is_fixed, noise[:, 1:] * ~is_fixed[1:]
            shape = noise[:, 0] + model.likely_scatter**2
            noise[:, 0] = shape * (noise[:, 0].sum() / shape.sum())
        reduction = reduce_curves(sites, values, noise, basis.vectors, others, alone, may_lose)
    elif may_lose and near is not None and (cells := pooled(data, near, values, noise[:, 0])):
        sites, offset = replace(sites, x=cells.centre[cells.cell]), cells.offset
        at_centres = model.terms_at(sites.take(np.unique(cells.cell, return_index=True)[1]), True)
        terms = [
            own if own.scope == "site" else replace(own, loadings=moved.loadings[cells.cell])
            for own, moved in zip(terms, at_centres, strict=True)
        ]
        reduction = reduce_scalars(cells.cell, values - offset, noise)
    else:
        setting = np.unique(observations.x, axis=0, return_inverse=True)[1]
        reduction = reduce_scalars(replicates(setting, noise), values, noise)
    return OutputRows(
        data,
        model,
        measurements,
        reduction,
        offset,
        sites.take(reduction.measurement),
        reduction.matrix @ (values - offset),
        reduction.of_setting(basis.vectors),
        terms,
    )


def query_at(space: Space, settings: Floats, theta: Ints, columns: Ints) -> Query:
    """Where a surface that sees `columns` is needed. `theta` (group, parameter) holds entries."""
    points = rounded(to_unit(space.inputs, settings))
    present, group = np.unique(group_of(space, settings) * (len(theta) > 1), return_inverse=True)
    entries = np.hstack([np.full((len(present), points.shape[1]), -1), theta[present]])
    padded = np.hstack([points, np.zeros((len(points), theta.shape[1]))])
    return Query(padded.take(columns, axis=1), group, entries.take(columns, axis=1))


def new_component(surface: Surface, sampled: Sampled, query: Query) -> Component:
    """A surface at a query's settings, with room for its moments there."""
    size, entries = len(query.settings), [*query.entries[query.entries >= 0], *sampled.entries]
    mean, covariance = np.zeros((2, size)), np.zeros((2, size, size))
    source = Implementer(surface.source(query, sampled))
    return Component(source, new_memo(entries), mean, covariance, np.zeros(2))


@dataclass(frozen=True)
class BlockRows:
    """The outputs of one block of the likelihood: all that the chains' copies of it share."""

    outputs: tuple[OutputRows, ...]
    errors: ErrorStructure
    theta: Ints  # (group, parameter): the parameters' entries
    first_latent: int  # the entry at which its list of blunders begins

    @cached_property
    def measurements(self) -> Ints:
        """Their positions among all the task's."""
        return np.concatenate([each.measurements for each in self.outputs])

    @cached_property
    def values(self) -> Floats:
        """The standardised data: (row,)."""
        return np.concatenate([each.values for each in self.outputs])

    @cached_property
    def first_column(self) -> Ints:
        """Where each row's block of K begins. Outputs that are joined have just the one block."""
        return np.concatenate([each.reduction.first_column for each in self.outputs])

    @cached_property
    def starts(self) -> Ints:
        """Each output's first row, and then the number of rows."""
        return np.cumsum([0, *(len(each.values) for each in self.outputs)])

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """From measurements to rows."""
        return sparse.csr_array(sparse.block_diag([each.reduction.matrix for each in self.outputs]))

    @cached_property
    def precision(self) -> sparse.csc_array:
        """The inverse of the errors' correlation along curves: (measurement, measurement)."""
        whiten = sparse.block_diag([each.reduction.whiten for each in self.outputs], format="csr")
        return sparse.csc_array(whiten.T @ whiten)

    @cached_property
    def scales(self) -> Floats:
        """What each measurement was divided by."""
        counts = [len(each.measurements) for each in self.outputs]
        return np.repeat([each.model.part.basis.scale for each in self.outputs], counts)

    @cached_property
    def error_correlation(self) -> Floats:
        """Between the rows' own errors: (row, row), or empty if they are independent."""
        if self.errors.correlation is None:
            return np.zeros((0, 0))
        shape = sparse.diags_array(self.precision.diagonal() ** -0.5)
        among = self.errors.correlation[self.measurements][:, self.measurements]
        among = among - sparse.eye_array(len(self.measurements))
        between = (self.matrix @ shape @ among @ shape @ self.matrix.T).toarray(order="C")
        return between + np.eye(len(between)) if between.any() else np.zeros((0, 0))

    def correlated(self, output: OutputRows) -> Floats:
        """1 for each of the output's own terms to which the `error_correlation` applies."""
        later = [self.errors.of_scatter and term.is_error for term in output.own_terms[1:]]
        return np.array([True, *later], dtype=float)

    @property
    def capacity(self) -> int:
        """How many blunders its list can hold."""
        if self.errors.blunder_unit is None:
            return 0
        return min(math.floor(blunders.MOST_SHARE * len(self.measurements)), blunders.MOST_BLUNDERS)

    @cached_property
    def blunder_units(self) -> Floats:
        """What each measurement's blunder is sized in, standardised."""
        unit = self.errors.blunder_unit
        return rounded((self.scales if unit is None else unit[self.measurements]) / self.scales)

    def listed(self, vectors: Floats) -> Floats:
        """Its list of blunders in sampled vectors (..., entry): (..., blunder, number)."""
        own = vectors[..., self.first_latent :][..., : blunders.WIDTH * self.capacity]
        return own.reshape(*vectors.shape[:-1], self.capacity, blunders.WIDTH)

    def in_rows(self, shifts: sparse.csr_array) -> sparse.csr_array:
        """From shifts of the task's measurements (draw, measurement) to those of the rows."""
        standardised = shifts[:, self.measurements] @ sparse.diags_array(1 / self.scales)
        return sparse.csr_array(standardised @ self.matrix.T)

    def new_components(self) -> Components:
        """For each output, each surface at the measured settings."""
        found = []
        for each in self.outputs:
            part, space = each.model.part, each.data.task.space
            query = query_at(space, each.settings[0], self.theta, part.columns)
            surfaces = zip(part.surfaces, each.model.sampled, strict=True)
            found.append([new_component(*surface, query) for surface in surfaces])
        return found

    def means(self, components: Components, values: Floats) -> Floats:
        """The emulator's mean of each row (draw, row), for draws of the values (draw, entry)."""
        found = []
        for output, own in zip(self.outputs, components, strict=True):
            weights = np.array([emulator_moments(each, values, fully=False)[0] for each in own])
            found.append(np.einsum("kdr,rk->dr", weights[..., output.settings[1]], output.vectors))
        return np.hstack(found)

    def covariances(self, components: Components, values: Floats) -> Floats:
        """K (draw, row, row), for draws of the values (draw, entry)."""
        surfaces = (each for own in components for each in own)
        of_emulator = [emulator_moments(each, values, fully=True)[1] for each in surfaces]
        return row_covariances(Records([self.new_block(components)]), values, of_emulator)

    def new_block(self, components: Components, follows_theta: bool = True) -> Block:
        """A copy with its own room to work. Cov η is frozen unless it `follows_theta`."""
        rows = len(self.values)
        outputs = [
            Output(
                start,
                each.settings[1],
                each.reduction.first_column,
                each.vectors.T.copy(),
                Records(own),
                self._terms(each),
            )
            for start, each, own in zip(self.starts, self.outputs, components, strict=False)
        ]
        of_terms = [entry for output in outputs for entry in output.terms.memo.entries]
        of_emulator = [entry for own in components for each in own for entry in each.memo.entries]
        return Block(
            len(outputs),
            Records(outputs),
            self.values,
            self.first_column,
            self.error_correlation,
            *self._pure_error,
            self._new_blunders(),
            total_memo=new_memo(of_terms + of_emulator),
            total=np.zeros(2),
            emulator_memo=new_memo(of_emulator * follows_theta),
            of_emulator=np.zeros((2, rows, rows)),
            memo=new_memo(of_terms + of_emulator * follows_theta),
            factor=np.zeros((2, rows, rows)),
            error_variance=np.zeros((2, rows)),
            normaliser=np.zeros(2),
            correlated_sd=np.empty(rows),
            residual=np.empty(rows),
        )

    @cached_property
    def _pure_error(self) -> tuple[Floats, Floats]:
        counts = np.concatenate([each.reduction.pure_count for each in self.outputs])
        return counts, np.concatenate([each.reduction.pure_squares for each in self.outputs])

    def _terms(self, output: OutputRows) -> Terms:
        terms, kernel = output.active_terms, output.model.kernel
        entries = np.full((len(terms), max(len(term.entries) for term in terms)), ONE)
        for row, term in zip(entries, terms, strict=True):
            row[: len(term.entries)] = term.entries
        settings = rounded(to_unit(output.data.task.space.inputs, output.settings[0]))
        one, other = (output.settings[1][rows] for rows in output.pairs)
        features = len(kernel.betas)
        return Terms(
            entries,
            np.array([term.power for term in terms], dtype=float),
            sum(term.scope == "smooth" for term in terms),
            output.shared_covariances,
            np.ascontiguousarray(output.reduction.noise),
            self.correlated(output),
            copy.deepcopy(kernel),
            np.ascontiguousarray(settings),
            np.maximum(one, other) * len(settings) + np.minimum(one, other),
            new_memo(output.active_entries),
            covariance=np.zeros((2, len(one))),
            variances=np.zeros((2, len(terms))),
            used=np.ones(features, dtype=bool),
            warped=np.empty((features, len(settings))),
            warped_by=np.full(features, np.nan),
            features=np.empty((features, len(settings))),
            kernel_memo=new_memo(output.kernel_entries),
            correlation=np.empty((len(settings), len(settings))),
            pair_correlation=np.empty((2, len(one))),
        )

    def _new_blunders(self) -> Blunders:
        count, rows = len(self.measurements), len(self.values)
        return Blunders(
            self.first_latent,
            self.first_column,
            *self._reach_of_blunders,
            listed=np.zeros((self.capacity, blunders.WIDTH)),
            shift=np.zeros(count),
            size=np.zeros(count, dtype=np.int64),
            in_rows=np.zeros(rows),
            in_squares=np.zeros(rows),
            inverse=np.zeros((rows * bool(self.capacity),) * 2),
            counts=np.zeros(len(blunders.SIZES)),
            odds=np.zeros(len(blunders.SIZES)),
        )

    @cached_property
    def _reach_of_blunders(self) -> tuple[Floats, Columns, Columns, Ints, Floats, Floats]:
        """The fields of `Blunders` that never change."""
        reductions = [each.reduction for each in self.outputs]
        first_row = np.concatenate(
            [start + each.first_row for start, each in zip(self.starts, reductions, strict=False)]
        )
        return (
            self.blunder_units,
            _columns(self.matrix),
            _columns(self.precision),
            np.where(self._pure_error[0][first_row] > 0, first_row, -1),
            np.concatenate([each.whiten.T @ each.pure_error for each in reductions]),
            self.precision.diagonal() - self.matrix.power(2).sum(axis=0),
        )


def _columns(matrix: sparse.sparray) -> Columns:
    csc = sparse.csc_array(matrix).sorted_indices()
    return Columns(csc.indptr.astype(np.int64), csc.indices.astype(np.int64), csc.data.copy())


def assemble(
    outputs: Sequence[OutputRows], errors: ErrorStructure, theta: Ints, entries: int
) -> list[BlockRows]:
    """Join the outputs whose errors are correlated. The lists of blunders follow the `entries`."""
    block_of = np.arange(len(outputs))
    if errors.correlation is not None:
        from scipy.sparse.csgraph import connected_components

        output_of = np.empty(errors.correlation.shape[0], dtype=np.int64)
        for at, each in enumerate(outputs):
            output_of[each.measurements] = at
        first, second = (output_of[side] for side in errors.correlation.nonzero())
        links = sparse.coo_array((np.ones(len(first)), (first, second)), (len(outputs),) * 2)
        block_of = connected_components(links, directed=False)[1]
    blocks = []
    for label in np.unique(block_of):
        own = tuple(outputs[at] for at in np.flatnonzero(block_of == label).tolist())
        blocks.append(BlockRows(own, errors, theta, entries))
        entries += blunders.WIDTH * blocks[-1].capacity
        if (rows := len(blocks[-1].values)) > MOST_ROWS:
            names = " and ".join(each.data.name for each in own)
            raise BadInput(
                f"the measurements of {names} come to {rows:,} distinct numbers, and a Bayesian "
                f"calibrator takes {MOST_ROWS:,}. Average or thin those at nearly the same setting."
            )
    return blocks
