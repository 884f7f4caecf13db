"""Predict from a Bayesian posterior: for each of its draws, one draw of whole functions.

The emulator, the discrepancy and the shared errors are drawn from their priors, at the measured
and the new sites together (`fields.py`). Each is then corrected by its share of the amount by which
their sum misses the measurements. That is Matheron's rule, and gives a draw from their joint
distribution given the measurements.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.records import Records
from mmu_cli.designs.neighbourhoods import neighbourhoods
from mmu_cli.errors import BadInput
from mmu_cli.methods.bayes.assembly import BlockRows, OutputRows, query_at
from mmu_cli.methods.bayes.calibration import Calibration, set_up
from mmu_cli.methods.bayes.fields import (
    FEW,
    EmulatorField,
    Field,
    SmoothField,
    SteppedField,
    WideEmulatorField,
)
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.bayes.stacks import roots, row_covariances
from mmu_cli.methods.bayes.terms import (
    DISCREPANCY,
    EMULATOR,
    ERROR,
    Term,
    own_sd,
    sharing,
)
from mmu_cli.methods.bayes.unknowns import with_new_groups
from mmu_cli.methods.emulator import to_unit
from mmu_cli.methods.measurement_errors import absolute_sd, relative_sd
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import QUANTITIES, Prediction, Scatter
from mmu_cli.surface import rounded

NUMBERS_IN_A_BATCH = 8_000_000  # of covariances and weights, for the draws that are made at once
FEWEST_BATCHES = 32  # at many settings, where a batch shares the emulator's covariance


def predict(
    task: Task, posterior: BayesPosterior, sites: Sites, rng: np.random.Generator, runtime: Runtime
) -> Prediction:
    """`method.draws` draws of each quantity, joint over all the sites and outputs.

    Draw i is tied to the i-th of as many posterior draws, spaced evenly over the chains. A site
    whose group is past the last level is in a new group, with parameters of its own.
    """
    calibration, space = set_up(task, posterior.best_fit), task.space
    values, blunders = calibration.draws_of(posterior, task.method.draws)
    values, theta = with_new_groups(
        calibration.layout, calibration.parameters, space, sites, values, rng
    )
    blocks = [
        (block, [_NewSites(output, sites, theta, values) for output in block.outputs])
        for block in calibration.blocks
    ]
    outputs = [each for _, own in blocks for each in own if len(each.positions)]
    if sum(len(each.positions) for each in outputs) < len(sites):
        raise BadInput("a point to predict is in a group whose simulator does not give that output")

    draws = np.zeros((len(QUANTITIES), len(values), len(sites)))
    for done, (block, own) in enumerate(blocks):
        if any(len(each.positions) for each in own):
            for share in _draw_block(block, own, values, blunders, draws, rng):
                runtime.progress("predicting", (done + share) / len(blocks))

    emulator, discrepancy, reality, measurement = draws
    emulator_error, stated_sd, scatter_sd = reality.copy(), *np.zeros((2, *reality.shape))
    for each in outputs:
        at, basis = each.positions, each.basis
        missed = _normal(own_sd(each.terms, values, EMULATOR), rng)
        emulator_error[:, at] = basis.scale * (emulator_error[:, at] + missed)
        emulator[:, at] = basis.mean + basis.scale * (emulator[:, at] + missed)
        reality[:, at] = np.clip(
            emulator[:, at] + basis.scale * discrepancy[:, at], *each.rows.model.bounds
        )
        measurement[:, at] *= basis.scale
        stated_sd[:, at] = basis.scale * own_sd(each.terms[:1], values, ERROR)
        scatter_sd[:, at] = basis.scale * own_sd(each.scatter(reality[:, at]), values, ERROR)
        if each.rows.model.heeds_stated_noise:
            stated_sd[:, at] = np.hypot(stated_sd[:, at], relative_sd(each.sites, reality[:, at]))
    np.subtract(reality, emulator, out=discrepancy)
    shifts = in_error_sds(calibration, values, blunders)
    measurement += reality + calibration.errors.draw(sites, stated_sd, scatter_sd, shifts, rng)
    weight = np.full(draws.shape[1:], 1 / len(values))
    if not runtime.for_questions:
        return Prediction(QUANTITIES, draws, weight)
    # A prior may let the first term pass the stated error. That excess is the specimens' too.
    told = absolute_sd(sites, task.observations) ** 2 + relative_sd(sites, reality) ** 2
    scatter_sd = np.sqrt(scatter_sd**2 + np.maximum(stated_sd**2 - (1 + 1e-9) * told, 0))
    scatter = _scatter(outputs, values, scatter_sd, calibration.errors.scatter_correlation)
    return Prediction(QUANTITIES, draws, weight, scatter, emulator_error)


def in_error_sds(
    calibration: Calibration, values: Floats, blunders: sparse.csr_array
) -> sparse.csr_array:
    """Each blunder (draw, measurement) as a multiple of its measurement's own error sd."""
    found = blunders.tocoo(copy=True)
    for output in calibration.outputs:
        own = np.isin(found.col, output.measurements)
        at, drawn = np.searchsorted(output.measurements, found.col[own]), values[found.row[own]]
        variances = [
            term.variance(drawn) * (term.loadings[at] ** 2).sum(axis=1) for term in output.own_terms
        ]
        found.data[own] /= output.model.part.basis.scale * np.sqrt(sum(variances))
    return sparse.csr_array(found)


@dataclass(frozen=True)
class _Loadings:
    """How some rows or sites take in a field: each one's node, and its loading on each vector."""

    node: Ints
    vectors: Floats  # (row or site, vector)

    def spread(self, weights: Floats) -> Floats:
        """From (draw, node, vector) to (draw, row or site)."""
        if len(self._by_node) * 8 > len(self.node):
            return np.einsum("dsv,sv->ds", weights[:, self.node], self.vectors)
        values = np.empty((len(weights), len(self.node)))
        for at in self._by_node:  # along a curve, a product of matrices is far quicker
            values[:, at] = weights[:, self.node[at[0]]] @ self.vectors[at].T
        return values

    def gather(self, pull: Floats, nodes: int) -> Floats:
        """The transpose of `spread`: from (draw, row) to (draw, node, vector)."""
        total = np.zeros((len(pull), nodes, self.vectors.shape[1]))
        for at in self._by_node:
            total[:, self.node[at[0]]] = pull[:, at] @ self.vectors[at]
        return total

    @cached_property
    def _by_node(self) -> list[Ints]:
        order = np.argsort(self.node, kind="stable")
        cuts = 1 + np.flatnonzero(np.diff(self.node[order]))
        return np.split(order, cuts) if len(order) else []


@dataclass(frozen=True)
class _Contribution:
    """A field, its role, and how the measured rows and the new sites take it in."""

    field: Field
    role: int
    rows: _Loadings
    sites: _Loadings


class _NewSites:
    """One output's share of the sites to predict, and the fields that contribute to them."""

    def __init__(self, rows: OutputRows, sites: Sites, theta: Ints, values: Floats) -> None:
        self.rows, self.theta, self.values, self.task = rows, theta, values, rows.data.task
        self.positions = np.flatnonzero(rows.model.part.serves(self.task.space, sites))
        self.sites = sites.take(self.positions)
        self.basis = rows.model.part.basis.at(self.sites.index)
        self.terms = rows.model.terms_at(self.sites, False)
        self.settings, self.row_node, self.site_node = _nodes(rows.sites.x, self.sites.x)
        self.measured = len(rows.settings[0])
        self.is_wide = len(self.settings) - self.measured > FEW

    def scatter(self, reality: Floats) -> list[Term]:
        """The terms after the stated error. One may scale with a stated sd that is relative."""
        relative = relative_sd(self.sites, np.abs(reality).mean(axis=0))
        if not relative.any():
            return self.terms[1:]
        stated = replace(self.sites, sd=np.where(relative > 0, relative, self.sites.sd))
        return self.rows.model.terms_at(stated, False)[1:]

    def surfaces(self) -> list[_Contribution]:
        model, kind = self.rows.model, WideEmulatorField if self.is_wide else EmulatorField
        query = query_at(self.task.space, self.settings, self.theta, model.part.columns)
        return [
            _Contribution(
                kind(surface, model.sampled[k], query, self.measured, self.values),
                EMULATOR,
                _Loadings(self.row_node, self.rows.vectors[:, [k]]),
                _Loadings(self.site_node, self.basis.vectors[:, [k]]),
            )
            for k, surface in enumerate(model.part.surfaces)
        ]

    def shared_terms(self) -> Iterator[_Contribution]:
        at_sites = sorted(
            (term for term in self.terms if term.scope != "site"), key=lambda t: t.scope != "smooth"
        )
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
            yield _Contribution(
                SteppedField(row_term, len(nodes), len(np.unique(measured)), self.values),
                row_term.role,
                _Loadings(row_node, row_term.loadings),
                _Loadings(site_node, site_term.loadings),
            )

    def _smooth(self, at_rows: list[Term], at_sites: list[Term]) -> _Contribution:
        groups = np.zeros(len(self.settings), dtype=np.int64)
        groups[self.row_node] = sharing(self.task, "smooth", self.rows.sites)
        groups[self.site_node] = sharing(self.task, "smooth", self.sites)
        unit = rounded(to_unit(self.task.space.inputs, self.settings))
        return _Contribution(
            SmoothField(at_rows, self.rows.model.kernel, unit, groups, self.measured, self.values),
            DISCREPANCY,
            _Loadings(self.row_node, np.hstack([term.loadings for term in at_rows])),
            _Loadings(self.site_node, np.hstack([term.loadings for term in at_sites])),
        )

    @property
    def numbers_in_a_draw(self) -> int:
        """Roughly how many its fields hold for each draw."""
        size, surfaces = len(self.settings), self.basis.vectors.shape[1]
        vectors = surfaces + sum(term.loadings.shape[1] for term in self.terms)
        columns = self.measured if self.is_wide else (2 + surfaces) * size
        return size * (columns + 3 * vectors) + len(self.sites)


def _nodes(measured: Floats | Ints, new: Floats | Ints) -> tuple[Floats, Ints, Ints]:
    """The distinct rows of both, with the measured ones first and sorted; and each row's place."""
    distinct, node = np.unique(np.vstack([measured, new]), axis=0, return_inverse=True)
    order = np.argsort(~np.isin(np.arange(len(distinct)), node[: len(measured)]), kind="stable")
    node = np.argsort(order)[node]
    return distinct[order].astype(np.float64), node[: len(measured)], node[len(measured) :]


def _draw_block(
    block: BlockRows,
    outputs: list[_NewSites],
    values: Floats,
    blunders: sparse.csr_array,
    draws: Floats,
    rng: np.random.Generator,
) -> Iterator[float]:
    """Add a block's standardised draws to `draws`, yielding the share that is done.

    Until `predict` finishes them, `reality` holds the emulator less its mean, and `measurement`
    the errors that several measurements share.
    """
    place_of = {EMULATOR: 0, DISCREPANCY: 1, ERROR: 3}
    likelihood = Records([block.new_block(block.new_components())])
    surfaces = [each.surfaces() for each in outputs]
    contributions = [
        (each, slice(*block.starts[o : o + 2]), adding)
        for o, each in enumerate(outputs)
        for adding in (*surfaces[o], *each.shared_terms())
    ]
    shifts = block.in_rows(blunders)
    batches = _batches(block, outputs, values)
    for done, batch in enumerate(batches, 1):
        drawn = values[batch]
        priors = [adding.field.draw(batch, rng) for *_, adding in contributions]
        miss = block.values - shifts[batch].toarray() - _row_errors(block, drawn, rng)
        emulator = []
        for (each, rows, adding), prior in zip(contributions, priors, strict=True):
            miss[:, rows] -= adding.rows.spread(prior.weights)
            if any(adding is surface for own in surfaces for surface in own):
                emulator.append(prior.covariance[:, : each.measured])
        pull = np.linalg.solve(row_covariances(likelihood, drawn, emulator), miss[..., None])[
            ..., 0
        ]
        for (each, rows, adding), prior in zip(contributions, priors, strict=True):
            gathered = adding.rows.gather(pull[:, rows], prior.covariance.shape[2])
            weights = prior.weights + prior.covariance @ (prior.variance * gathered)
            at = np.ix_(batch, each.positions)
            draws[place_of[adding.role]][at] += adding.sites.spread(weights)
            if adding.role == EMULATOR:
                draws[2][at] += adding.sites.spread(weights - prior.mean)
        yield done / len(batches)


def _batches(block: BlockRows, outputs: list[_NewSites], values: Floats) -> list[Ints]:
    """The draws that are made together. At many settings, those whose emulators are most alike."""
    numbers = sum(each.numbers_in_a_draw for each in outputs) + 2 * len(block.values) ** 2
    count = min(1 + len(values) * numbers // NUMBERS_IN_A_BATCH, len(values))
    if not any(each.is_wide for each in outputs):
        return np.array_split(np.arange(len(values)), count)
    sampled = [e for each in outputs for own in each.rows.model.sampled for e in own.entries]
    ranks = values[:, sampled].argsort(axis=0).argsort(axis=0) / len(values)
    points = np.hstack([values[:, np.unique(block.theta)], ranks / 4])
    return [np.sort(near) for near in neighbourhoods(points, max(count, FEWEST_BATCHES))]


def _row_errors(block: BlockRows, values: Floats, rng: np.random.Generator) -> Floats:
    """A draw of the rows' own errors for each row of `values`: (draw, row)."""
    whole, correlated = np.empty((2, len(values), len(block.values)))
    for o, output in enumerate(block.outputs):
        rows, noise = slice(*block.starts[o : o + 2]), output.reduction.noise.T
        variances = np.column_stack([term.variance(values) for term in output.own_terms])
        whole[:, rows] = variances @ noise
        correlated[:, rows] = variances * block.correlated(output) @ noise
    if not len(block.error_correlation):
        return _normal(np.sqrt(whole), rng)
    together = rng.standard_normal(whole.shape) @ roots(block.error_correlation[None])[0].T
    return np.sqrt(correlated) * together + _normal(np.sqrt((whole - correlated).clip(0)), rng)


def _normal(sd: Floats, rng: np.random.Generator) -> Floats:
    return sd * rng.standard_normal(sd.shape) if sd.any() else np.zeros_like(sd)


def _scatter(
    outputs: list[_NewSites], values: Floats, own: Floats, correlation: Floats | None
) -> Scatter:
    """How specimens differ: by the terms that a whole curve shares, and by each site's `own` sd.

    Where outputs have a `correlation`, each scalar's own scatter becomes a factor too.
    """
    factors: list[tuple[_NewSites, Floats, Floats]] = []  # an output, loadings, and each draw's sd
    linked = [] if correlation is None else [o for o in outputs if not o.rows.data.is_curve]
    for each in linked:
        squares = own[:, each.positions] ** 2
        shape = np.sqrt(squares.mean(axis=0) / (squares.mean() or 1))
        factors.append((each, shape, np.sqrt(squares.mean(axis=1))))
        own[:, each.positions] = 0
    for each in outputs:
        for term in each.terms:
            if term.is_error and term.scope == "experiment":
                sd = each.basis.scale * np.sqrt(term.variance(values))
                factors += [(each, vector, sd) for vector in term.loadings.T]
    loadings, sds = np.zeros((own.shape[1], len(factors))), np.empty((len(own), len(factors), 1))
    for f, (each, vector, sd) in enumerate(factors):
        loadings[each.positions, f], sds[:, f, 0] = vector, sd
    mixing = np.eye(len(factors))
    if correlation is not None:
        at = [each.rows.model.part.output for each in linked]
        mixing[: len(at), : len(at)] = roots(correlation[np.ix_(at, at)][None])[0]
    return Scatter(loadings, sds * mixing, own)
