"""Replicates, or neighbours on a curve, that agree exactly, where no sd is stated.

Taken at their word they would show that there is no error at all. But they agree because they were
rounded, or because they lie at a bound, as when nothing happens below a threshold.
"""

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.methods.differences import differences
from mmu_cli.methods.replicates import cells_of, deviations
from mmu_cli.problem.data import Observations

# Both are shares of the runs' sd.
LAST_DIGITS = np.logspace(0, -5, 6)  # the sizes at which readings may have been rounded
UNROUNDED = 0.001  # the error of readings that agree without that

STEPS = 2, 2.5, 5  # of a last digit, as on a dial. Fewer than `FEWEST_VALUES` may fit one by chance
FEWEST_VALUES = 5


def least_errors(seen: Observations, runs_sd: float) -> tuple[float, Floats]:
    """The least sd of a new reading of one output, and of each that was `seen`; 0 with no ties.

    It is half the readings' last digit. A scalar's tied readings get the usual spread of the other
    replicates, if that is more, so that they do not make blunders of those.
    """
    if np.isfinite(seen.sd).any():
        return 0.0, np.zeros(len(seen))
    cell = cells_of(seen)
    spreads = np.sqrt(np.bincount(cell, deviations(seen)[0] ** 2) / np.bincount(cell))[cell]
    if not ((spreads == 0).any() or differences(seen).has_flat_stretches):
        return 0.0, np.zeros(len(seen))
    rounding, others = _half_digit(seen.value, runs_sd), spreads[spreads > 0]
    usual = np.median(others) if len(others) and np.isnan(seen.index).all() else 0.0
    return rounding, np.maximum(usual * (spreads == 0), rounding)


def _half_digit(values: Floats, runs_sd: float) -> float:
    digits = 10 ** np.floor(np.log10(runs_sd * LAST_DIGITS))
    if len(np.unique(values)) >= FEWEST_VALUES:
        digits = np.outer(digits, [1, *STEPS]).ravel()
    counts = values[:, None] / digits
    could_be_last = np.isclose(counts, counts.round(), rtol=0, atol=1e-6).all(axis=0)
    could_be_last &= values.any()  # zero is a multiple of every digit
    return float(digits[could_be_last].max(initial=0) / 2 or UNROUNDED * runs_sd)
