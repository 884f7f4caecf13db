"""All of an output's draws at thousands of sites, from the normals of a few posterior draws.

As functions of the site, the draws of `conditionals.py` repeat each other: all are close to linear
combinations of the means and sds of a few. So only those few are worked out everywhere. All are
worked out at some pilot sites, where a regression finds the combinations, and is tested.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.bayes.assembly import BlockRows, OutputRows
from mmu_cli.methods.bayes.conditionals import Conditionals, as_prediction, quantities
from mmu_cli.methods.bayes.terms import Term
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import QUANTITIES
from mmu_cli.scoring.summaries import STATISTICS, summarise

BASIS_DRAWS = (6, 12, 24, 48)  # tried in turn, until the regression passes its test
# Each of those draws needs so many sites, or a regression would save too little. A curve has more
# rows, which makes its pilots dearer, and its whole functions are cheap for each site.
SITES_FOR_EACH, CURVE_SITES_FOR_EACH = 250, 1000
PILOTS_FOR_EACH = 6  # pilot sites, for each regressor
COLLINEAR = 1e-7  # regressors are dropped in directions that are smaller than this share
# For the change in a quantity's summary when a site is left out of the pilots: in sds, and in root
# mean square over sites and figures. The error of 1,000 random draws is 0.05 by this measure.
TOLERANCE = 0.03


@dataclass(frozen=True)
class Regression:
    """An output's `SiteNormals.draws`, as `regressors @ weights`."""

    output: OutputRows
    positions: Ints  # of its sites
    regressors: Floats  # (site, regressor)
    weights: Floats  # (3, regressor, draw)


def regress(
    conditionals: Conditionals, block: BlockRows, output: OutputRows, sites: Sites, runtime: Runtime
) -> Regression | None:
    """None if the output has too few of the sites to gain by one, or if none passes its test."""
    positions = np.flatnonzero(output.model.part.serves(output.data.task.space, sites))
    needed = CURVE_SITES_FOR_EACH if output.data.is_curve else SITES_FOR_EACH
    most = min(len(positions) // needed, len(conditionals.values) // 4)
    if not (counts := [count for count in BASIS_DRAWS if count <= most]):
        return None
    sites, pieces = sites.take(positions), []
    for piece in conditionals.spread(counts[0]).pieces(block, sites):
        runtime.progress("shaping the discrepancy", piece[0] / len(sites))
        pieces.append((own := sites.take(piece), output.model.terms_at(own, False)))
    for count in counts:
        regressors, size = _regressors(conditionals.spread(count), block, pieces, runtime)
        pilots, stands_for = _pilots(regressors)
        exact = np.hstack([draws for *_, draws in conditionals.draws(block, sites.take(pilots))])
        weights, left_out = _least_squares(regressors[pilots], exact / size[pilots])
        both = left_out * size[pilots], exact
        change = _change(*(quantities(each, output, sites.index[pilots]) for each in both))
        if (change**2 @ stands_for).mean(axis=0).max() < TOLERANCE**2 * stands_for.sum():
            return Regression(output, positions, regressors * size, weights)
    return None


def _least_squares(regressors: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The weights for targets (3, site, draw), and each site's fit had it been left out."""
    inverse = np.linalg.pinv(regressors)
    weights, leverage = inverse @ targets, (regressors * inverse.T).sum(axis=1, keepdims=True)
    return weights, targets - (targets - regressors @ weights) / (1 - leverage).clip(1e-6)


def _regressors(
    few: Conditionals, block: BlockRows, pieces: list[tuple[Sites, list[Term]]], runtime: Runtime
) -> tuple[Floats, Floats]:
    """Orthonormal ones (site, regressor), for draws that are divided by a size (site, 1).

    They span the few draws' means and sds, and the shapes of the discrepancy's terms. The size is
    roughly reality's sd. `pieces` holds some sites at a time, with their terms.
    """
    columns, sizes = [], []
    for done, (sites, terms) in enumerate(pieces):
        runtime.progress("preparing to predict", done / len(pieces))
        (normals,) = few.at(block, sites, terms)
        mean, sd, _ = normals.coefficients[0]
        sizes.append(np.sqrt(mean.var(axis=0) + (sd**2).mean(axis=0) + 1e-24))
        shapes = [term.loadings.T for term in terms]
        own = [normals.coefficients.reshape(-1, len(sites)), normals.draws()[1], *shapes]
        columns.append(np.vstack([np.ones(len(sites)), *own]) / sizes[-1])
    matrix = np.hstack(columns)
    matrix = matrix[matrix.any(axis=1)]
    matrix /= np.abs(matrix).max(axis=1, keepdims=True)
    _, values, right = np.linalg.svd(qr(matrix.T, mode="raw")[1], full_matrices=False)
    kept = values > COLLINEAR * values[0]
    return matrix.T @ (right[kept].T / values[kept]), np.concatenate(sizes)[:, None]


def _pilots(regressors: Floats) -> tuple[Ints, Floats]:
    """Pilot sites, and how many others each stands for.

    Half are spread evenly over the sites, and half by leverage, so that the odd ones are there.
    """
    leverage, count = np.einsum("sr,sr->s", regressors, regressors), regressors.shape[1]
    chance = (leverage + leverage.mean()) * PILOTS_FOR_EACH / 2
    pilots = np.unique(np.searchsorted(chance.cumsum(), 0.5 + np.arange(count * PILOTS_FOR_EACH)))
    return pilots, (1 / chance[pilots] - 1).clip(0)


def _change(found: Floats, exact: Floats) -> Floats:
    """In the summary, in sds: (statistic, quantity, site)."""
    ours, theirs = summarise(as_prediction(found)), summarise(as_prediction(exact))
    changes = [getattr(ours, name) - getattr(theirs, name) for name in STATISTICS]
    least = 1e-3 * theirs.sd[QUANTITIES.index("reality")] + 1e-300
    return np.array(changes) / np.maximum(theirs.sd, least)
