"""Turn a part's model, its measurements and any new sites into the arrays of a compiled block."""

import copy
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.moments import Query
from mmu_cli.errors import BadInput
from mmu_cli.methods.bayes.block import Block, Rows
from mmu_cli.methods.bayes.model import Component, new_component
from mmu_cli.methods.bayes.reduction import Reduction, reduce_curves, reduce_replicates
from mmu_cli.methods.bayes.terms import OutputModel, Term
from mmu_cli.methods.emulator import group_of, rounded, to_unit
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.sampling.memo import new_memo

MOST_ROWS = 2000


@dataclass(frozen=True)
class Stretch:
    """Some rows of a block. For measurements, `terms` and `vectors` are already reduced."""

    x: Floats
    experiment: Ints
    vectors: Floats  # (row, component)
    terms: list[Term]


@dataclass(frozen=True)
class Measured:
    stretch: Stretch
    data: Floats
    reduction: Reduction


def measure(model: OutputModel, observations: Observations, output: str) -> Measured:
    basis, terms = model.part.basis.at(observations.index), model.terms(observations, True)
    data = rounded((observations.value - basis.mean) / basis.scale)
    white = np.column_stack([(t.loadings**2).sum(axis=1) for t in terms if t.scope == "site"])
    if not len(data):
        reduction = Reduction(sparse.csr_array((0, 0)), np.zeros(0, int), white, np.zeros((0, 2)))
    elif np.isnan(observations.index).all():
        setting = np.unique(observations.x, axis=0, return_inverse=True)[1]
        reduction = reduce_replicates(setting, data, white)
    else:
        reduction = reduce_curves(observations, data, white, basis.vectors, terms)
    matrix, site = reduction.matrix, reduction.site
    if len(site) > MOST_ROWS:
        raise BadInput(
            f"the measurements of {output} come to {len(site):,} distinct numbers, and a Bayesian "
            f"calibrator takes {MOST_ROWS:,}. Average or thin those at nearly the same setting."
        )
    reduced = [Term(t.role, t.scope, matrix @ t.loadings, t.entries, t.power) for t in terms]
    x, experiment = observations.x[site], observations.experiment[site]
    return Measured(
        Stretch(x, experiment, matrix @ basis.vectors, reduced), matrix @ data, reduction
    )


def unmeasured(model: OutputModel, sites: Sites) -> Stretch:
    """New sites are new experiments, whatever their numbers."""
    vectors = model.part.basis.at(sites.index).vectors
    return Stretch(sites.x, -1 - sites.experiment, vectors, model.terms(sites, False))


@dataclass(frozen=True)
class Assembly:
    """What the blocks and components of all chains share."""

    model: OutputModel
    rows: Rows
    query: Query

    def new_components(self) -> list[Component]:
        theta, settings = self.query.entries[self.query.entries >= 0], len(self.query.settings)
        return [
            new_component(surface.source(self.query, sampled), [*theta, *sampled.entries], settings)
            for surface, sampled in zip(self.model.part.surfaces, self.model.sampled, strict=True)
        ]

    def new_block(self, first: int, watched: list[int]) -> Block:
        """Its covariance depends on the `watched` entries, as well as on its own."""
        rows, features = self.rows, len(self.model.smoothness.betas)
        settings, measured = len(rows.points), len(rows.data)
        return Block(
            rows,
            first,
            copy.deepcopy(self.model.smoothness),
            np.ones(features, dtype=bool),
            np.empty((features, settings)),
            np.empty((settings, settings)),
            np.empty(len(rows.terms)),
            new_memo([*self.model.nuisances, *watched]),
            np.zeros((2, measured, measured)),
            np.zeros(2),
            np.empty(len(rows.setting)),
        )


def assemble(
    task: Task, model: OutputModel, theta: Ints, measured: Measured, *new: Stretch
) -> Assembly:
    """`theta` (group, parameter) holds the parameters' entries."""
    space, stretches = task.space, (measured.stretch, *new)
    x, experiment, vectors = (
        np.concatenate([getattr(each, name) for each in stretches])
        for name in ("x", "experiment", "vectors")
    )
    settings, setting = np.unique(x, axis=0, return_inverse=True)
    points = rounded(to_unit(space.inputs, settings))
    apart = group_of(space, x) * task.method.discrepancy.per_group
    shared = {"smooth": apart, "experiment": experiment, "all": np.zeros(len(x)), "group": apart}
    terms = measured.stretch.terms
    order = sorted(range(len(terms)), key=lambda t: [*shared, "site"].index(terms[t].scope))
    matrices = []
    for t in order:
        if (key := shared.get(terms[t].scope)) is not None:
            loadings = np.concatenate([each.terms[t].loadings for each in stretches])
            matrices.append(loadings @ loadings.T * (key[:, None] == key))
    rows = Rows(
        setting,
        points,
        np.ascontiguousarray(vectors.T),
        measured.data,
        np.ascontiguousarray(measured.reduction.noise),
        measured.reduction.spare,
        np.array(matrices).reshape(len(matrices), len(x), len(x)),
        np.array([(*terms[t].entries, terms[t].role, terms[t].scope == "smooth") for t in order]),
        np.array([terms[t].power for t in order], dtype=float),
    )
    group = group_of(space, settings) * (len(theta) > 1)
    return Assembly(model, rows, _query(points, group, theta, model.part.columns))


def _query(points: Floats, group: Ints, theta: Ints, columns: Ints) -> Query:
    present, group = np.unique(group, return_inverse=True)
    entries = np.hstack([np.full((len(present), points.shape[1]), -1), theta[present]])
    padded = np.hstack([points, np.zeros((len(points), theta.shape[1]))])
    return Query(padded.take(columns, axis=1), group, entries.take(columns, axis=1))
