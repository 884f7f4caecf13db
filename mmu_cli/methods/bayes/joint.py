"""GPM/SA's model of a part: stationary processes, all of whose hyperparameters are sampled."""

from typing import cast

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.moments import Sampled
from mmu_cli.gp.kernel import plain_kernel
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.methods.basis import vectors_at
from mmu_cli.methods.bayes.joint_priors import SEPIA, JointPriors, priors_of
from mmu_cli.methods.bayes.terms import (
    DISCREPANCY,
    EMULATOR,
    ERROR,
    DiscrepancyKernel,
    OutputData,
    OutputModel,
    Scope,
    Term,
    constant_kernel,
)
from mmu_cli.methods.bayes.unknowns import ONE, Layout
from mmu_cli.methods.emulators import BasisTable
from mmu_cli.methods.measurement_errors import curves_of
from mmu_cli.problem.data import Sites
from mmu_cli.sampling.priors import GAMMA, Prior

BUMPS = 8


def joint_model(layout: Layout, data: OutputData) -> OutputModel:
    priors, basis = priors_of(data.task.method), data.part.basis
    sampled, costly = _add_emulator(layout, data, priors)
    first = len(layout)
    smoothness, precision = _add_discrepancy(layout, data, priors)
    table = _discrepancy_basis(data) if precision != ONE else None
    stated = priors.heeds_stated_noise and _is_stated(data)
    noise = ONE
    if not stated or "noise_precision" in layout.overrides:
        noise = layout.hyperparameter("noise_precision", data.tags, priors.noise_precision)
        if priors.scales_free_weights_by_noise and table and data.is_curve:
            _add_to_gamma(layout, noise, _unidentified_weights(data, table) / 2, 0.0)

    nugget_scope: Scope = "experiment" if data.is_curve else "site"

    def terms(sites: Sites, measured: bool) -> list[Term]:
        here = basis.at(sites.index)
        error = data.error_sd(sites) if stated else np.ones((len(sites), 1))
        found = [Term(ERROR, "site", error, (noise, ONE), -1)]
        if stated and np.nansum(data.observations.bias_sd) > 0:
            found.append(Term(ERROR, "all", data.standardised(sites.bias_sd)))
        if table:
            found.append(Term(DISCREPANCY, "smooth", _at(table, sites.index), (precision, ONE), -1))
        for k, each in enumerate(sampled):
            for shared in each.nugget_precisions[1:]:
                found.append(Term(EMULATOR, nugget_scope, here.vectors[:, [k]], (shared, ONE), -1))
        return found if measured else [*found, Term(EMULATOR, "site", here.missed[:, None])]

    return OutputModel(data.part, terms, smoothness, sampled, layout.since(first), costly, stated)


def _add_emulator(
    layout: Layout, data: OutputData, priors: JointPriors
) -> tuple[tuple[Sampled, ...], tuple[Ints, ...]]:
    """Each surface's entries, guessed to be as it was fitted; and the blocks that they form."""
    basis, surfaces = data.part.basis, cast(tuple[GaussianProcess, ...], data.part.surfaces)
    runs, (length, count) = len(surfaces[0].values), basis.vectors.shape
    weights = 1 / (basis.vectors**2).sum(axis=0)
    squares, spare = runs * float(basis.missed @ basis.missed), runs * (length - count)
    guess = (spare + 10) / (squares + 0.01) if spare else 2 * weights[0] / surfaces[0].nugget
    on_runs = layout.hyperparameter(
        "run_nugget_precision", data.tags, priors.run_nugget_precision, guess
    )
    _add_to_gamma(layout, on_runs, spare / 2, squares / 2)  # what the basis misses is nugget too
    sampled, blocks = [], [np.array([on_runs])]
    for k, surface in enumerate(surfaces):
        first, tags = len(layout), data.tags + (f"component {k + 1}",) * data.is_curve
        betas = [
            layout.hyperparameter("emulator_beta", (*tags, data.name_of(column)), priors.beta, beta)
            for column, beta in zip(data.part.columns, surface.betas, strict=True)
        ]
        precision = layout.hyperparameter(
            "emulator_precision", tags, priors.emulator_precision, 1 / surface.variance
        )
        nuggets = [on_runs]
        if shared := shared_nugget(layout, priors):
            nuggets.append(
                layout.hyperparameter("shared_nugget_precision", tags, shared, 2 / surface.nugget)
            )
        nugget_weights = np.array([weights[k], 1.0][: len(nuggets)])
        sampled.append(Sampled(np.array(betas), precision, np.array(nuggets), nugget_weights))
        blocks.append(layout.since(first))
    return tuple(sampled), tuple(blocks) if count > 1 else (np.concatenate(blocks),)


def shared_nugget(layout: Layout, priors: JointPriors) -> Prior | None:
    """Only SEPIA has this nugget, unless a spec gives it a prior."""
    asked = "shared_nugget_precision" in layout.overrides
    return SEPIA.shared_nugget_precision if asked else priors.shared_nugget_precision


def _add_discrepancy(
    layout: Layout, data: OutputData, priors: JointPriors
) -> tuple[DiscrepancyKernel, int]:
    method = data.task.method
    if method.discrepancy.kind == "none":
        return constant_kernel(), ONE
    betas = [
        layout.hyperparameter("discrepancy_beta", (*data.tags, data.name_of(c)), priors.beta)
        for c in data.inputs
    ]
    precision = layout.hyperparameter(
        "discrepancy_precision", data.tags, priors.discrepancy_precision
    )
    kernel = plain_kernel(data.inputs, data.levels, getattr(method.emulator, "power", None))
    unbent = np.full(len(betas), ONE)
    return DiscrepancyKernel(
        kernel, np.array(betas, int), unbent, np.zeros(len(betas)), ONE
    ), precision


def _is_stated(data: OutputData) -> bool:
    """A 0 among positive sds is believed too, as where a relative error meets a value of 0."""
    return bool((data.stated_sd(data.observations) > 0).any())


def _discrepancy_basis(data: OutputData) -> BasisTable:
    """The user's, or Gaussian bumps; scaled so that the largest entry of DᵀD is 1."""
    if not data.is_curve:
        return BasisTable(grid=(0, 1), vectors=((1, 1),))
    if given := data.task.method.discrepancy.basis.get(data.name):
        grid, vectors = np.array(given.grid), np.array(given.vectors)
    else:
        grid = data.part.basis.grid
        centres, spacing = np.linspace(grid[0], grid[-1], BUMPS, retstep=True)
        vectors = np.exp(-(((grid - centres[:, None]) / spacing) ** 2) / 2)
    vectors = vectors / np.sqrt((vectors @ vectors.T).max())
    return BasisTable(grid=grid.tolist(), vectors=vectors.tolist())


def _at(table: BasisTable, index: Floats) -> Floats:
    return vectors_at(table, np.nan_to_num(index))


def _unidentified_weights(data: OutputData, table: BasisTable) -> int:
    """SEPIA gives each weight that an experiment cannot tell from the others a variance of its
    own, in proportion to the noise's. That raises the shape of the noise precision's prior."""
    observations = data.observations
    if not len(observations):
        return 0
    both = np.hstack(
        [_at(table, observations.index), data.part.basis.at(observations.index).vectors]
    )
    return sum(
        both.shape[1] - np.linalg.matrix_rank(both[rows]) for rows in curves_of(observations)
    )


def _add_to_gamma(layout: Layout, entry: int, shape: float, rate: float) -> None:
    prior = layout.priors[entry]
    if prior.kind == GAMMA:
        layout.priors[entry] = prior._replace(a=prior.a + shape, b=prior.b + rate)
