"""Learn how far the errors along a densely logged curve go together, where the spec does not say.

A sensor wanders, so its neighbouring readings share their error. Taken for independent, hundreds of
them would pin reality to wherever it had wandered. The correlation is read off what is left of each
curve once all that the emulator and the discrepancy could explain is fitted, before the chains run.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import orth

from mmu_cli.arrays import Floats
from mmu_cli.grouping import end_to_end
from mmu_cli.methods.bayes.best_fit import misses
from mmu_cli.methods.bayes.shapes import Shapes
from mmu_cli.methods.bayes.terms import OutputData
from mmu_cli.methods.measurement_errors import carry_over, curves_of
from mmu_cli.scoring.summaries import MAD_TO_SD

FEWEST_LEFT = 20  # readings of a curve, beyond the vectors that are fitted to it
ENOUGH = 3000  # readings, past which no more curves are looked at
SIGNIFICANT = 3.0  # standard errors from no correlation
CAUTION = 0.5  # standard errors above the best length, since too short a one costs more
LEAST_SIZE = 0.5  # of the stated sd: a fainter pattern says nothing of the stated error
SPIKE, SPIKE_WINDOW = 3.0, 21  # sds of the steps between so many neighbours
LENGTHS = 40  # that are tried
SHORTEST = 0.6  # of the median step: a shorter length changes an interval by under a fifth
LONGEST = 0.25  # of a curve's span: a slower wandering cannot be told from the discrepancy


def learned_length(data: OutputData, best: Floats) -> float:
    """Over which the correlation of one output's errors falls to 1/e.

    It is 0 if they show none or one is stated; and with no discrepancy, since the simulator's error
    would then pass for one. `best` is a θ that fits, on the unit scale.
    """
    seen, whole = data.observations, data.task.observations
    is_stated = whole.correlation is not None or whole.output_correlation is not None
    may_wander = data.is_curve and seen.sd.any() and data.task.method.discrepancy.kind == "gp"
    if is_stated or np.nansum(seen.correlation_length) or not may_wander:
        return 0.0
    shapes = Shapes(data, best, seen)
    vectors = np.hstack([shapes.along, data.part.basis.at(seen.index).vectors])
    curves = [rows for rows in curves_of(seen) if len(rows) >= vectors.shape[1] + FEWEST_LEFT]
    if not curves:
        return 0.0
    curves = [curves[at] for at in end_to_end(len(curves), 1 + ENOUGH // len(curves[0]))]
    gaps = [np.diff(seen.index[rows]) for rows in curves]
    if not all(each.all() for each in gaps):  # two readings at one place could not differ
        return 0.0
    ends = SHORTEST * np.median(np.concatenate(gaps)), LONGEST * max(map(np.sum, gaps))
    lengths, stated = np.append(0, np.geomspace(*ends, LENGTHS)), data.stated_sd(seen)
    law = data.scatter_law
    unit = np.hypot(stated, law.size * shapes.scatter(law, shapes))
    unit = unit if unit.all() else np.ones_like(unit)
    vectors, miss = vectors / unit, misses(data, seen, best[None])[0] / unit[:, 0]
    fits = [
        _restricted_fits(_without_spikes(miss[rows]), vectors[rows], seen.index[rows], lengths)
        for rows in curves
    ]
    squares, log_determinant, freedom = np.sum(fits, axis=0)
    log_likelihood = -(freedom * np.log(squares) + log_determinant) / 2
    sds_off = np.sqrt(2 * (log_likelihood.max() - log_likelihood))
    at = np.argmax((sds_off <= CAUTION) * lengths)
    is_faint = stated.all() and squares[at] < LEAST_SIZE**2 * freedom[at]
    return float(lengths[at]) if sds_off[0] > SIGNIFICANT and not is_faint else 0.0


def _restricted_fits(miss: Floats, vectors: Floats, index: Floats, lengths: Floats) -> Floats:
    """A curve's generalised least squares under each correlation length, as (3, length).

    These are the terms of the restricted likelihood (REML): the whitened sum of squares, the log
    determinants, and the degrees of freedom.
    """
    basis = orth(vectors)
    both, fits = np.column_stack([basis, miss - basis @ (basis.T @ miss)]), []
    for length in lengths:
        carried = carry_over(index, length)[1:, None]
        fresh = 1 - carried**2
        white = np.vstack([both[:1], (both[1:] - carried * both[:-1]) / np.sqrt(fresh)])
        gram = white.T @ white
        of_basis, whole = (np.linalg.slogdet(each)[1] for each in (gram[:-1, :-1], gram))
        squares = max(np.exp(whole - of_basis), 1e-300)
        fits.append([squares, of_basis + np.log(fresh).sum(), len(miss) - basis.shape[1]])
    return np.transpose(fits)


def _without_spikes(miss: Floats) -> Floats:
    """With blunders, which would hide the correlation, replaced by their neighbours' median."""
    local = _running_median(miss, 5)
    usual = MAD_TO_SD * _running_median(np.abs(np.diff(miss, prepend=miss[1])), SPIKE_WINDOW)
    return np.where(np.abs(miss - local) > SPIKE * usual, local, miss)


def _running_median(values: Floats, window: int) -> Floats:
    windows = sliding_window_view(np.pad(values, window // 2, "reflect"), window)
    return np.asarray(np.median(windows, axis=1))
