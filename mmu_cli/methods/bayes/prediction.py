"""Predict from a Bayesian posterior: for each of its draws, one draw of whole functions.

The emulator, the discrepancy and the shared errors are drawn from their priors, at the measured
and the new sites together (`fields.py`). Each is then corrected by its share of the amount by which
their sum misses the measurements. That is Matheron's rule, and gives a draw from their joint
distribution given the measurements.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.bayes.assembly import BlockRows
from mmu_cli.methods.bayes.calibration import Calibration, set_up_again
from mmu_cli.methods.bayes.error_models import tail_variance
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
    functions = Functions(set_up_again(task, posterior), posterior, sites, rng, runtime)
    return functions.at(slice(0, len(sites)), functions.draw())


class Weights(NamedTuple):
    """One of an output's `contributions` in a batch of draws, given the measurements."""

    output: NewSites
    contribution: int
    batch: Ints
    drawn: Floats  # (draw, node, vector)
    prior_mean: Floats | None


class Functions:
    """`predict` in two steps: the weights are drawn, and then give the values at any of the sites.

    Along curves the weights are far fewer than the values, which can then come a chunk at a time.
    """

    def __init__(
        self,
        calibration: Calibration,
        posterior: BayesPosterior,
        sites: Sites,
        rng: np.random.Generator,
        runtime: Runtime,
    ) -> None:
        self.calibration, self.sites, self.rng, self.runtime = calibration, sites, rng, runtime
        task = calibration.task
        require_simulated(task, sites)
        values, self.blunders = calibration.draws_of(posterior, task.method.draws)
        self.values, theta = with_new_groups(
            calibration.layout, calibration.parameters, task.space, sites, values, rng
        )
        self.outputs = [
            [NewSites(output, sites, theta, self.values) for output in block.outputs]
            for block in calibration.blocks
        ]

    def draw(self) -> Iterator[Weights]:
        """The weights of every field, a batch of draws at a time."""
        blocks = self.calibration.blocks
        for done, (block, outputs) in enumerate(zip(blocks, self.outputs, strict=True)):
            if not any(len(each.positions) for each in outputs):
                continue
            measured = Measured(block, outputs, self.values, self.blunders)
            batches = _batches(block, outputs, self.values)
            for drawn, batch in enumerate(batches, 1):
                yield from _conditioned(measured, batch, self.rng)
                self.runtime.progress("predicting", (done + drawn / len(batches)) / len(blocks))

    def at(self, rows: slice, weights: Iterable[Weights]) -> Prediction:
        """Each quantity at some rows of the sites, from all that `draw` gave."""
        parts = {each: each.within(rows) for each in chain(*self.outputs)}
        sites, for_questions = self.sites.take(rows), self.runtime.for_questions
        draws = np.zeros((len(QUANTITIES), len(self.values), len(sites)))
        emulator, discrepancy, _, shared_error = draws
        by_role = {EMULATOR: emulator, DISCREPANCY: discrepancy, ERROR: shared_error}
        emulator_error = np.zeros(emulator.shape) if for_questions else None
        for output, contribution, batch, drawn, prior_mean in weights:
            adding = parts[output].contributions[contribution]
            at = _crossed(batch, parts[output].positions)
            by_role[adding.role][at] += adding.sites.spread(drawn)
            if emulator_error is not None and prior_mean is not None:
                emulator_error[at] += adding.sites.spread(drawn - prior_mean)
        outputs = [each for each in parts.values() if len(each.positions)]
        return self._in_users_units(outputs, sites, draws, emulator_error)

    def _in_users_units(
        self, outputs: list[NewSites], sites: Sites, draws: Floats, emulator_error: Floats | None
    ) -> Prediction:
        """Finish the standardised draws, and add what each site shares with no other."""
        calibration, values, rng = self.calibration, self.values, self.rng
        emulator, discrepancy, reality, measurement = draws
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
        shifts = in_error_sds(calibration, values, self.blunders)
        measurement += reality + calibration.errors.draw(sites, stated_sd, scatter_sd, shifts, rng)
        weight = np.full(draws.shape[1:], 1 / len(values))
        if emulator_error is None:
            return Prediction(QUANTITIES, draws, weight)
        # A prior may let the first term pass the stated error. That excess is the specimens' too,
        # and so are a scalar's heavy tails.
        observations = calibration.task.observations
        told = absolute_sd(sites, observations) ** 2 + relative_sd(sites, reality) ** 2
        variance = scatter_sd**2 + np.maximum(stated_sd**2 - (1 + 1e-9) * told, 0)
        for each in (it for it in outputs if not it.rows.data.is_curve):
            at, tails = each.positions, tail_variance(shifts[:, each.rows.measurements])
            variance[:, at] += tails[:, None] * (stated_sd[:, at] ** 2 + scatter_sd[:, at] ** 2)
        scatter_sd = np.sqrt(variance)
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


def _conditioned(measured: Measured, batch: Ints, rng: np.random.Generator) -> Iterator[Weights]:
    """Each field of a block: drawn from its prior, and corrected by its share of the miss."""
    functions, priors = zip(*(it.field.draw(batch, rng) for *_, it in measured.fields), strict=True)
    errors = _row_errors(measured.block, measured.values[batch], rng)
    pull = _solve(measured.covariances(batch, priors), measured.residual(batch, functions) - errors)
    for (output, rows, adding), own, prior in zip(measured.fields, functions, priors, strict=True):
        gathered = adding.rows.gather(pull[:, rows], prior.covariance.shape[2])
        own += prior.covariance @ (prior.variance * gathered)
        yield Weights(output, output.contributions.index(adding), batch, own, prior.mean)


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
