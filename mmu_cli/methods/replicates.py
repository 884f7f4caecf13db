"""What replicates say of the errors before any fit. Those of one quantity make up a *cell*."""

import numpy as np
from scipy.special import chdtrc

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.grouping import distinct
from mmu_cli.problem.data import Observations
from mmu_cli.scoring.summaries import MAD_TO_SD

STRAY = 5.0  # spreads from its cell's median, past which a reading is set aside
RISK = 0.02  # that levels which scatter alike are found not to
AGREEMENT = 4.0  # error sds, within which two replicates agree
QUORUM = 2 / 3  # a reading is confirmed if more than this share of its cell agrees with it


def cells_of(seen: Observations) -> Ints:
    """A label for each measurement, which its replicates share."""
    return distinct(np.column_stack([seen.x, seen.output, seen.index]))[1]


def deviations(seen: Observations) -> tuple[Floats, Floats]:
    """Each measurement less its cell's mean, and its share of the cell's degrees of freedom.

    The first is scaled to the error's sd. It is NaN with no replicate, and exactly 0 if all agree.
    """
    cell = cells_of(seen)
    count, apart = np.bincount(cell)[cell], seen.value - seen.value[_middles(seen, cell)[0]]
    deviation, freedom = apart - np.bincount(cell, apart)[cell] / count, 1 - 1 / count
    return deviation / np.sqrt(np.where(count > 1, freedom, np.nan)), freedom


def spreads(seen: Observations, differences: Floats) -> Floats:
    """For each measurement, a robust sd of its output's `differences` that are not 0; or else 0."""
    found = np.zeros(len(seen))
    for output in np.unique(seen.output):
        own = seen.output == output
        if len(known := np.abs(differences[own & (np.abs(differences) > 0)])):
            found[own] = MAD_TO_SD * np.median(known)
    return found


def strays(seen: Observations) -> Floats:
    """How far each measurement is above its cell's median; 0 unless it is a stray."""
    lower, upper = _middles(seen, cells_of(seen))
    off = seen.value - (seen.value[lower] + seen.value[upper]) / 2
    return off * (np.abs(off) > STRAY * spreads(seen, off))


def unequal_levels(seen: Observations, column: int) -> Floats:
    """An input's replicated levels, if one output scatters more at some of them; or else none.

    It is Kruskal and Wallis's test on the sizes of the deviations, which a blunder hardly sways.
    """
    deviation, freedom = deviations(seen)
    sizes = np.abs(deviation[freedom > 0])
    levels, level = np.unique(seen.x[freedom > 0, column], return_inverse=True)
    if not (level.any() and np.ptp(sizes)):
        return levels[:0]
    ranks = np.searchsorted(np.sort(sizes), sizes)
    between = (np.bincount(level, ranks - ranks.mean()) ** 2 / np.bincount(level)).sum()
    chance = chdtrc(level.max(), between / ranks.var() * freedom[freedom > 0].mean())
    return levels if chance < RISK else levels[:0]


def confirmed(seen: Observations, error_sd: Floats) -> Flags:
    """Whether each is the middle reading of a scalar's cell that mostly agrees with it.

    Copies confirm nothing: they may be a pasted row, or a sensor that reads 0 when it fails.
    """
    cell = cells_of(seen)
    middle = _middles(seen, cell)[0]
    apart = np.abs(seen.value - seen.value[middle])
    agrees = apart < AGREEMENT * error_sd
    has_quorum = np.bincount(cell, agrees) > QUORUM * np.bincount(cell)
    has_witness = np.bincount(cell, agrees * apart) > 0
    is_middle = middle == np.arange(len(seen))
    return is_middle & (has_quorum & has_witness)[cell] & np.isnan(seen.index)


def _middles(seen: Observations, cell: Ints) -> tuple[Ints, Ints]:
    """For each measurement, the positions of its cell's two middle readings, which may be one."""
    order, count = np.lexsort([seen.value, cell]), np.bincount(cell)
    start = count.cumsum() - count
    return order[start + (count - 1) // 2][cell], order[start + count // 2][cell]
