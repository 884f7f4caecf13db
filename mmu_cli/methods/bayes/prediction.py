"""Predict from a Bayesian posterior: one conditional draw for each of its draws."""

from concurrent.futures import ThreadPoolExecutor
from typing import cast

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.records import Records
from mmu_cli.errors import BadInput
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.methods.bayes.assembly import Measured, assemble, unmeasured
from mmu_cli.methods.bayes.calibration import Calibration, set_up
from mmu_cli.methods.bayes.conditional import draw_conditionally
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.bayes.terms import DISCREPANCY, EMULATOR, ERROR, OutputModel, Term
from mmu_cli.methods.bayes.unknowns import unit_ends
from mmu_cli.methods.emulator import rounded
from mmu_cli.methods.measurement_errors import curves_of, relative_sd, unit_errors
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import QUANTITIES, Prediction

JOINTLY = 100  # sites of one output that are drawn together; more are drawn in batches


def predict(
    task: Task, posterior: BayesPosterior, sites: Sites, rng: np.random.Generator, runtime: Runtime
) -> Prediction:
    calibration = set_up(task, posterior.best_fit)
    values = _spaced_draws(calibration, posterior, task.method.draws)
    draws = np.full((len(QUANTITIES), len(values), len(sites)), np.nan)
    batches = [
        (model, measured, rows)
        for model, measured in calibration.parts
        for rows in _batches(
            model, measured, sites, model.part.serves(task.space, sites).nonzero()[0]
        )
    ]
    if sum(len(rows) for *_, rows in batches) < len(sites):
        raise BadInput("a point to predict is in a group whose simulator does not give that output")

    def fill(batch: tuple[OutputModel, Measured, Ints], own: np.random.Generator) -> None:
        model, measured, rows = batch
        draws[..., rows] = _draw(calibration, model, measured, sites.take(rows), values, own)

    with ThreadPoolExecutor(runtime.jobs) as pool:
        for done, _ in enumerate(pool.map(fill, batches, rng.spawn(len(batches))), 1):
            runtime.progress("predicting", done / len(batches))
    return Prediction(QUANTITIES, draws, np.full(draws.shape[1:], 1 / len(values)))


def _spaced_draws(calibration: Calibration, posterior: BayesPosterior, count: int) -> Floats:
    """Evenly from all chains, as a model's values: on the unit scale, and followed by 1."""
    flat = posterior.values.reshape(-1, len(posterior.unknowns))
    low, high = unit_ends(calibration.parameters, flat.shape[1])
    chosen = (flat[np.arange(count) * len(flat) // count] - low) / (high - low)
    theta = calibration.parameters.entries
    chosen[:, theta] = rounded(chosen[:, theta])
    return np.column_stack([chosen, np.ones(count)])


def _batches(model: OutputModel, measured: Measured, sites: Sites, rows: Ints) -> list[Ints]:
    """As large as makes the work that each batch repeats about half of the whole."""
    if len(rows) <= JOINTLY:
        return [rows] if len(rows) else []
    surface = cast(GaussianProcess, model.part.surfaces[0])
    refactored = np.diff(surface.solver.bounds).max() // 2 if model.costly else 0
    size = max(24, len(measured.data), min(refactored, 300))
    if np.isnan(sites.index[rows]).all():
        return np.array_split(rows, -(-len(rows) // size))
    curves = [rows[curve] for curve in curves_of(sites.take(rows))]
    return [piece for each in curves for piece in np.array_split(each, -(-len(each) // JOINTLY))]


def _draw(
    calibration: Calibration,
    model: OutputModel,
    measured: Measured,
    sites: Sites,
    values: Floats,
    rng: np.random.Generator,
) -> Floats:
    """(quantity, draw, site), in the user's units."""
    new = unmeasured(model, sites)
    assembly = assemble(calibration.task, model, calibration.parameters.entries, measured, new)
    roles = np.empty((3, len(values), len(sites)))
    block, components = Records([assembly.new_block(0, [])]), Records(assembly.new_components())
    draw_conditionally(block, components, values, rng, roles)
    basis = model.part.basis.at(sites.index)
    roles[EMULATOR] += _own_sd(new.terms, EMULATOR, values) * rng.standard_normal(roles.shape[1:])
    emulator = basis.mean + basis.scale * roles[EMULATOR]
    discrepancy = basis.scale * roles[DISCREPANCY]
    reality = emulator + discrepancy
    sd = basis.scale * _own_sd(new.terms, ERROR, values)
    if model.heeds_stated_noise:
        sd = np.hypot(sd, relative_sd(sites, reality))
    error = sd * unit_errors(sites, len(values), rng)
    return np.array([emulator, discrepancy, reality, reality + basis.scale * roles[ERROR] + error])


def _own_sd(terms: list[Term], role: int, values: Floats) -> Floats:
    """Of what each site shares with no other: (draw, site)."""
    own = [term for term in terms if term.scope == "site" and term.role == role]
    return np.sqrt(sum(np.outer(t.variance(values), (t.loadings**2).sum(axis=1)) for t in own))
