"""Predict from a Bayesian posterior: for each of its draws, one draw of whole functions.

The emulator, the discrepancy and the shared errors are drawn from their priors, at the measured
and the new sites together (`fields.py`). Each is then corrected by its share of the amount by which
their sum misses the measurements. That is Matheron's rule, and gives a draw from their joint
distribution given the measurements.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.bayes.assembly import BlockRows
from mmu_cli.methods.bayes.calibration import Calibration, set_up
from mmu_cli.methods.bayes.new_sites import Measured, NewSites, alike, as_slice, require_simulated
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.bayes.stacks import roots
from mmu_cli.methods.bayes.terms import DISCREPANCY, EMULATOR, ERROR, own_sd
from mmu_cli.methods.bayes.unknowns import with_new_groups
from mmu_cli.methods.measurement_errors import absolute_sd, relative_sd
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import QUANTITIES, Prediction, Scatter

NUMBERS_IN_A_BATCH = 4_000_000  # of covariances and weights, for the draws that are made at once
# At many settings a batch shares the emulator's covariance, which is most of the cost.
SHARING_DRAWS, FEWEST_BATCHES, MOST_BATCHES = 25, 8, 32  # unless memory needs more batches


def predict(
    task: Task, posterior: BayesPosterior, sites: Sites, rng: np.random.Generator, runtime: Runtime
) -> Prediction:
    """`method.draws` draws of each quantity, joint over all the sites and outputs.

    Draw i is tied to the i-th of as many posterior draws, spaced evenly over the chains. A site
    whose group is past the last level is in a new group, with parameters of its own.
    """
    return draw_functions(set_up(task, posterior.best_fit), posterior, sites, rng, runtime)


def draw_functions(
    calibration: Calibration,
    posterior: BayesPosterior,
    sites: Sites,
    rng: np.random.Generator,
    runtime: Runtime,
) -> Prediction:
    """`predict`, for a task that is already set up."""
    task, space = calibration.task, calibration.task.space
    require_simulated(task, sites)
    values, blunders = calibration.draws_of(posterior, task.method.draws)
    values, theta = with_new_groups(
        calibration.layout, calibration.parameters, space, sites, values, rng
    )
    blocks = [
        (block, [NewSites(output, sites, theta, values) for output in block.outputs])
        for block in calibration.blocks
    ]
    outputs = [each for _, own in blocks for each in own if len(each.positions)]

    draws = np.zeros((len(QUANTITIES), len(values), len(sites)))
    for_questions = runtime.for_questions
    for done, (block, own) in enumerate(blocks):
        if any(len(each.positions) for each in own):
            for share in _draw_block(block, own, values, blunders, draws, for_questions, rng):
                runtime.progress("predicting", (done + share) / len(blocks))

    emulator, discrepancy, reality, measurement = draws
    emulator_error = reality.copy() if for_questions else None
    stated_sd, scatter_sd = np.zeros((2, *reality.shape))
    for each in outputs:
        at, basis = as_slice(each.positions), each.basis
        missed = _normal(own_sd(each.terms, values, EMULATOR), rng)
        if emulator_error is not None:
            emulator_error[:, at] = basis.scale * (emulator_error[:, at] + missed)
        emulator[:, at] = basis.mean + basis.scale * (emulator[:, at] + missed)
        reality[:, at] = np.clip(
            emulator[:, at] + basis.scale * discrepancy[:, at], *each.rows.model.bounds
        )
        measurement[:, at] *= basis.scale
        stated_sd[:, at], scatter_sd[:, at] = each.error_sds(reality[:, at])
    np.subtract(reality, emulator, out=discrepancy)
    shifts = in_error_sds(calibration, values, blunders)
    measurement += reality + calibration.errors.draw(sites, stated_sd, scatter_sd, shifts, rng)
    weight = np.full(draws.shape[1:], 1 / len(values))
    if not for_questions:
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


def _draw_block(
    block: BlockRows,
    outputs: list[NewSites],
    values: Floats,
    blunders: sparse.csr_array,
    draws: Floats,
    for_questions: bool,
    rng: np.random.Generator,
) -> Iterator[float]:
    """Add a block's standardised draws to `draws`, yielding the share that is done.

    Until `predict` finishes them, `measurement` holds the errors that several measurements share,
    and `reality` the emulator less its mean, which only questions need.
    """
    place_of = {EMULATOR: 0, DISCREPANCY: 1, ERROR: 3}
    measured, batches = Measured(block, outputs, values, blunders), _batches(block, outputs, values)
    for done, batch in enumerate(batches, 1):
        drawn = [adding.field.draw(batch, rng) for *_, adding in measured.fields]
        functions, priors = zip(*drawn, strict=True)
        miss = measured.residual(batch, functions) - _row_errors(block, values[batch], rng)
        pull = _solve(measured.covariances(batch, priors), miss)
        for (each, rows, adding), (weights, prior) in zip(measured.fields, drawn, strict=True):
            gathered = adding.rows.gather(pull[:, rows], prior.covariance.shape[2])
            weights += prior.covariance @ (prior.variance * gathered)
            at = _crossed(batch, each.positions)
            draws[place_of[adding.role]][at] += adding.sites.spread(weights)
            if for_questions and prior.mean is not None:
                draws[2][at] += adding.sites.spread(weights - prior.mean)
        yield done / len(batches)


def _crossed(batch: Ints, positions: Ints) -> tuple[Ints | slice, ...]:
    """The index of these draws at these sites."""
    at = as_slice(batch), as_slice(positions)
    return at if any(isinstance(each, slice) for each in at) else np.ix_(batch, positions)


def _solve(covariances: Floats, misses: Floats) -> Floats:
    """K⁻¹r for each draw: by Cholesky, unless rounding has left its K indefinite."""
    out = np.empty(misses.shape)
    for d in range(len(out) if out.size else 0):
        _, out[d], failed = lapack.dposv(covariances[d].T, misses[d], lower=True)
        if failed:
            out[d] = np.linalg.solve(covariances[d], misses[d])
    return out


def _batches(block: BlockRows, outputs: list[NewSites], values: Floats) -> list[Ints]:
    """The draws that are made together. At many settings, those whose emulators are most alike."""
    numbers = sum(each.numbers_in_a_draw for each in outputs) + 2 * len(block.values) ** 2
    count = min(1 + len(values) * numbers // NUMBERS_IN_A_BATCH, len(values))
    if not any(each.is_wide for each in outputs):
        return np.array_split(np.arange(len(values)), count)
    sharing = min(max(len(values) // SHARING_DRAWS, FEWEST_BATCHES), MOST_BATCHES)
    return alike(block, values, max(count, sharing))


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
    outputs: list[NewSites], values: Floats, own: Floats, correlation: Floats | None
) -> Scatter:
    """How specimens differ: by the terms that a whole curve shares, and by each site's `own` sd.

    Where outputs have a `correlation`, each scalar's own scatter becomes a factor too.
    """
    factors: list[tuple[NewSites, Floats, Floats]] = []  # an output, loadings, and each draw's sd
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
