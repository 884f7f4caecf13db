"""Learn how far the errors along a densely logged curve go together, where the spec does not say.

A sensor wanders, so its neighbouring readings share their error. Taken for independent, hundreds of
them would pin reality to wherever it had wandered. The correlation is read off what is left of each
curve once all that the emulator and the discrepancy could explain is fitted, before the chains run.
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import orth

from mmu_cli.arrays import Floats
from mmu_cli.methods.bayes.best_fit import misses
from mmu_cli.methods.bayes.shapes import Shapes
from mmu_cli.methods.bayes.terms import OutputData, split_by_output
from mmu_cli.methods.measurement_errors import curves_of
from mmu_cli.methods.task import Task
from mmu_cli.scoring.summaries import MAD_TO_SD

FEWEST_LEFT = 20  # readings of a curve, beyond the vectors that are fitted to it
SIGNIFICANT = 3.0  # standard errors of the correlation between neighbours
CAUTION = 0.5  # standard errors above its best value, since too short a length costs more
LEAST_CORRELATION = 0.2  # less changes an interval by under a fifth
LEAST_SIZE = 0.5  # of the stated sd: a fainter pattern says nothing of the stated error
SPIKE = 3.0  # sds of the steps between neighbours
CORRELATIONS = 1 - np.geomspace(1, 1e-3, 70)  # between neighbours, that are tried
LONGEST = 0.25  # of a curve's span: a slower wandering cannot be told from the discrepancy


def with_learned_lengths(task: Task, best: Floats) -> Task:
    """The task with a `correlation_length` for each curve that shows one, and states none.

    `best` is a θ that fits, on the unit scale.
    """
    seen = task.observations
    if seen.correlation is not None or seen.output_correlation is not None:
        return task
    lengths = seen.correlation_length.copy()
    for data in split_by_output(task):
        own = data.observations
        if data.is_curve and own.sd.any() and not np.nansum(own.correlation_length):
            lengths[data.part.serves(task.space, seen)] = _length(data, best)
    return replace(task, observations=replace(seen, correlation_length=lengths))


def _length(data: OutputData, best: Floats) -> float:
    """Over which the correlation of one output's errors falls to 1/e; 0 if they show none."""
    seen = data.observations
    vectors = np.hstack([Shapes(data, best, seen).along, data.part.basis.at(seen.index).vectors])
    curves = [rows for rows in curves_of(seen) if len(rows) >= vectors.shape[1] + FEWEST_LEFT]
    if not curves:
        return 0.0
    stated = data.stated_sd(seen)
    unit = stated if stated.all() else np.ones_like(stated)
    vectors, miss = vectors / unit, misses(data, seen, best[None])[0] / unit[:, 0]
    fits = [_restricted_fits(_without_spikes(miss[rows]), vectors[rows]) for rows in curves]
    squares, log_determinant, freedom = np.sum(fits, axis=0)
    log_likelihood = -(freedom * np.log(squares) + log_determinant) / 2
    sds_off = np.sqrt(2 * (log_likelihood.max() - log_likelihood))
    step = np.median(np.concatenate([np.diff(seen.index[rows]) for rows in curves]))
    longest = LONGEST * max(np.ptp(seen.index[rows]) for rows in curves)
    at = np.flatnonzero(sds_off <= CAUTION)[-1]
    at = min(at, np.searchsorted(CORRELATIONS, np.exp(-step / longest)) - 1)
    is_faint = stated.all() and squares[at] < LEAST_SIZE**2 * freedom[at]
    if is_faint or CORRELATIONS[at] < LEAST_CORRELATION or sds_off[0] < SIGNIFICANT:
        return 0.0
    return float(step / -np.log(CORRELATIONS[at]))


def _restricted_fits(miss: Floats, vectors: Floats) -> Floats:
    """A curve's generalised least squares under each of the `CORRELATIONS`, as (3, correlation).

    These are the terms of the restricted likelihood (REML): the whitened sum of squares, the log
    determinants, and the degrees of freedom.
    """
    basis = orth(vectors)
    both = np.column_stack([basis, miss - basis @ (basis.T @ miss)])
    inner, lagged, rho = both[1:-1], both[1:].T @ both[:-1], CORRELATIONS[:, None, None]
    grams = (both.T @ both - rho * (lagged + lagged.T) + rho**2 * (inner.T @ inner)) / (1 - rho**2)
    of_basis, whole = (np.linalg.slogdet(each)[1] for each in (grams[:, :-1, :-1], grams))
    log_determinant = of_basis + (len(miss) - 1) * np.log(1 - CORRELATIONS**2)
    freedom = np.full(len(CORRELATIONS), len(miss) - basis.shape[1])
    return np.array([np.exp(whole - of_basis), log_determinant, freedom])


def _without_spikes(miss: Floats) -> Floats:
    """With blunders, which would hide the correlation, replaced by their neighbours' median."""
    local = np.median(sliding_window_view(np.pad(miss, 2, "reflect"), 5), axis=1)
    usual = MAD_TO_SD * np.median(np.abs(np.diff(miss)))
    return np.where(np.abs(miss - local) > SPIKE * usual, local, miss)
