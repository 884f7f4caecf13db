"""Look for several blunders at once, so that chains can start with them set aside.

Among few measurements, three or four blunders hide each other: the noise grows to hold them, and
none then stands out to a step that tries one at a time. Here sets of them are tried, by a beam
search. A set's evidence is averaged over draws of the hyperparameters, with θ integrated out as if
the emulator's mean were normal.

A whole curve of blunders hides likewise, as a specimen that differs. Its replicates point it out.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mmu_cli.arrays import Floats
from mmu_cli.methods.bayes import blunders
from mmu_cli.methods.bayes.assembly import BlockRows
from mmu_cli.methods.replicates import strays

MOST_MEASUREMENTS = 40  # of a block. Among more, the worst blunder stands out, and then the next
BEAM = 6  # sets of each size that are extended
GIVE_UP = 8.0  # when the sets of one size are this far below the best, in log evidence
FEWEST_STRAYS = 4  # of one curve, for it to be suspected as a whole
TYPICAL = 2  # the class of `blunders.SIZES` that a suspect is put in


class _Set(NamedTuple):
    """Some suspects, and the normal model of the rows in which theirs have more variance."""

    variances: Floats  # (row,): what is added, and 0 for the others
    precision: Floats  # (draw, row, row)
    log_likelihood: Floats  # (draw,)
    evidence: float


def may_hide_blunders(block: BlockRows) -> bool:
    """Whether `suspects` might list any of a block's measurements."""
    return block.capacity > 0 and (_is_searched(block) or bool(_stray_curves(block).any()))


def suspects(block: BlockRows, values: Floats) -> Floats:
    """The likeliest list of blunders (blunder, number), given draws (draw, entry).

    Their θ should spread over what might fit, and their hyperparameters over the priors.
    """
    listed = np.zeros((block.capacity, blunders.WIDTH))
    if may_hide_blunders(block):
        found = _searched(block, values) if _is_searched(block) else _strays_listed(block)
        listed[: len(found)] = found[: block.capacity]
    return listed


def _is_searched(block: BlockRows) -> bool:
    """Replicates and curves show a few blunders by themselves."""
    return block.matrix.nnz == len(block.values) <= MOST_MEASUREMENTS


def _stray_curves(block: BlockRows) -> Floats:
    """The standardised `strays` (measurement,) of those curves that have several."""
    found = []
    for output in block.outputs:
        seen = output.data.observations
        off, curve = strays(seen), np.unique(seen.experiment, return_inverse=True)[1]
        found.append(off * (np.bincount(curve, off != 0) >= FEWEST_STRAYS)[curve])
    return np.concatenate(found) / block.scales


def _strays_listed(block: BlockRows) -> Floats:
    """As blunders (blunder, number), each in the class that is nearest to its size."""
    shifts = _stray_curves(block)
    at = np.flatnonzero(shifts)
    sizes = np.abs(shifts[at] / block.blunder_units[at])[:, None] / blunders.SIZES[1:]
    return np.column_stack([at, shifts[at], 1 + np.abs(np.log(sizes)).argmin(axis=1)])


def _searched(block: BlockRows, values: Floats) -> Floats:
    """The blunders (blunder, number) of the set that has the most evidence."""
    count, components = len(block.values), block.new_components()
    means = block.means(components, values)
    covariance = block.covariances(components, values) + np.cov(means.T)
    residual, measurement = block.values - means.mean(axis=0), block.matrix.indices
    usual = np.square(blunders.SIZES[TYPICAL] * block.blunder_units[measurement])
    precision = np.asarray(np.linalg.inv(covariance))
    fit = (np.linalg.slogdet(precision)[1] - precision @ residual @ residual) / 2
    best = _Set(np.zeros(count), precision, fit, logsumexp(fit) + _log_prior(0, count))
    beam = [best]
    for _ in range(min(block.capacity, int(np.count_nonzero(usual)))):
        beam = _extended(beam, residual, usual)
        best = max(best, beam[0], key=lambda each: each.evidence)
        if not beam[0].evidence > best.evidence - GIVE_UP:
            break
    shifts = best.variances * (best.precision[best.log_likelihood.argmax()] @ residual)
    rows = sorted(np.flatnonzero(best.variances).tolist(), key=lambda row: measurement[row])
    return np.column_stack([measurement[rows], shifts[rows], np.full(len(rows), TYPICAL)])


def _extended(beam: list[_Set], residual: Floats, usual: Floats) -> list[_Set]:
    """The best sets with one suspect more, best first."""
    options = {}
    for each in beam:
        pull, own = each.precision @ residual, np.diagonal(each.precision, axis1=1, axis2=2)
        own = own.clip(1e-100)  # rounding may leave a gross blunder's own row below 0
        added = np.maximum(usual, np.median(pull / own, axis=0) ** 2)
        gain = added * pull**2 / (1 + added * own) - np.log1p(added * own)
        fit, taken = each.log_likelihood[:, None] + gain / 2, np.flatnonzero(each.variances)
        evidence = logsumexp(fit, axis=0) + _log_prior(len(taken) + 1, len(residual))
        for row in np.flatnonzero((each.variances == 0) & (usual > 0)):
            options[frozenset([*taken, row])] = evidence[row], each, row, added[row], fit[:, row]
    found = []
    for evidence, each, row, added, fit in sorted(options.values(), key=lambda it: -it[0])[:BEAM]:
        column, variances = each.precision[:, row], each.variances.copy()
        variances[row], share = added, added / (1 + added * column[:, [row]])
        precision = each.precision - (share * column)[:, :, None] * column[:, None]
        found.append(_Set(variances, precision, fit, evidence))
    return found


def _log_prior(suspected: int, count: int) -> float:
    return blunders.log_prior_of_classes(np.full(suspected, TYPICAL), count)
