"""Draws that are right at each site, for summaries at many. They are not joint across sites.

A site's distribution is a mixture of normals, one for each posterior draw (`conditionals.py`). At
thousands of sites the draws repeat each other: as functions of the site, all are close to linear
combinations of the means and sds of a few. So only those few are worked out everywhere. All are
worked out at some pilot sites, where a regression finds the combinations and is tested.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from mmu_cli.arrays import Floats, Ints
from mmu_cli.grouping import distinct
from mmu_cli.methods.bayes.assembly import BlockRows, OutputRows
from mmu_cli.methods.bayes.calibration import set_up
from mmu_cli.methods.bayes.conditionals import Conditionals
from mmu_cli.methods.bayes.new_sites import require_simulated
from mmu_cli.methods.bayes.prediction import draw_functions
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.bayes.terms import Term
from mmu_cli.methods.calibrators import Marginals, chunks_of
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import QUANTITIES, Prediction
from mmu_cli.scoring.summaries import STATISTICS, summarise

FEW_SETTINGS = 50  # up to here whole functions cost no more
SITES_IN_A_SPAN = 128_000  # that share a regression; it holds about a kilobyte for each
BASIS_DRAWS = (6, 12, 24, 48)  # tried in turn, until the regression passes its test
PILOTS_FOR_EACH = 6  # pilot sites, for each regressor
SITES_FOR_EACH = 250  # of those draws. With fewer sites, a regression would save too little
COLLINEAR = 1e-7  # regressors are dropped in directions that are smaller than this share
# For the change in a quantity's summary when a site is left out of the pilots: in sds, and in root
# mean square over sites and figures. The error of 1,000 random draws is 0.05 by this measure.
TOLERANCE = 0.03


def marginals(
    task: Task, posterior: BayesPosterior, sites: Sites, rng: np.random.Generator, runtime: Runtime
) -> Marginals:
    """Draws of each quantity, for one chunk of the sites after another."""
    calibration, count = set_up(task, posterior.best_fit), task.method.draws
    if len(distinct(sites.x)[0]) <= FEW_SETTINGS:
        for rows in chunks_of(len(sites), count):
            yield rows, draw_functions(calibration, posterior, sites.take(rows), rng, runtime)
        return
    require_simulated(task, sites)
    conditionals = Conditionals.of(calibration, posterior, sites, rng)
    for start in range(0, len(sites), SITES_IN_A_SPAN):
        span = sites.take(slice(start, start + SITES_IN_A_SPAN))
        found = [
            regression
            for block in calibration.blocks
            for output in block.outputs
            if (regression := _regression(conditionals, block, output, span, runtime))
        ]
        for rows in chunks_of(len(span), count):
            draws = _draws(conditionals, calibration.blocks, found, span, rows)
            yield slice(start + rows.start, start + rows.stop), _prediction(draws)


@dataclass(frozen=True)
class _Regression:
    """One output's draws of reality, the emulator and the error, as `regressors @ weights`."""

    output: OutputRows
    positions: Ints  # of its sites
    regressors: Floats  # (site, regressor)
    weights: Floats  # (3, regressor, draw)


def _draws(
    conditionals: Conditionals,
    blocks: Sequence[BlockRows],
    regressions: list[_Regression],
    sites: Sites,
    rows: slice,
) -> Floats:
    """Of each quantity at some rows of the sites: (quantity, site, draw)."""
    draws = np.empty((len(QUANTITIES), rows.stop - rows.start, len(conditionals.values)))
    left, index = np.ones(draws.shape[1], dtype=bool), sites.index[rows]
    for each in regressions:
        own = slice(*np.searchsorted(each.positions, [rows.start, rows.stop]))
        at = each.positions[own] - rows.start
        found = _quantities(each.regressors[own] @ each.weights, each.output, index[at])
        if len(at) == len(left):
            return found
        draws[:, at], left[at] = found, False
    others = np.flatnonzero(left)
    for block in blocks if len(others) else ():
        for at, output, exact in _exactly(conditionals, block, sites.take(rows.start + others)):
            draws[:, others[at]] = _quantities(exact, output, index[others[at]])
    return draws


def _exactly(
    conditionals: Conditionals, block: BlockRows, sites: Sites
) -> Iterator[tuple[Ints, OutputRows, Floats]]:
    """Piece by piece: the positions of an output's sites, the output, and draws (3, site, draw)."""
    for piece in conditionals.pieces(block, sites):
        for normals in conditionals.at(block, sites.take(piece)):
            yield piece[normals.sites.positions], normals.sites.rows, normals.draws()[0].mT


def _regression(
    conditionals: Conditionals, block: BlockRows, output: OutputRows, span: Sites, runtime: Runtime
) -> _Regression | None:
    """None if the output has too few sites to gain by one, or if none passes its test."""
    positions = np.flatnonzero(output.model.part.serves(output.data.task.space, span))
    sites, most = (
        span.take(positions),
        min(len(positions) // SITES_FOR_EACH, len(conditionals.values) // 4),
    )
    if not (counts := [count for count in BASIS_DRAWS if count <= most]):
        return None
    pieces = []
    for piece in conditionals.spread(counts[0]).pieces(block, sites):
        runtime.progress("shaping the discrepancy", piece[0] / len(sites))
        pieces.append((own := sites.take(piece), output.model.terms_at(own, False)))
    for count in counts:
        regressors, size = _regressors(conditionals.spread(count), block, pieces, runtime)
        pilots, stands_for = _pilots(regressors)
        exact = np.hstack([it for *_, it in _exactly(conditionals, block, sites.take(pilots))])
        inverse = np.linalg.pinv(regressors[pilots])
        weights, leverage = (
            inverse @ (exact / size[pilots]),
            (regressors[pilots] * inverse.T).sum(1),
        )
        regressors *= size
        miss = (exact - regressors[pilots] @ weights) / (1 - leverage).clip(1e-6)[:, None]
        change = _change(
            *(_quantities(it, output, sites.index[pilots]) for it in (exact - miss, exact))
        )
        if (change**2 @ stands_for).mean(axis=0).max() < TOLERANCE**2 * stands_for.sum():
            return _Regression(output, positions, regressors, weights)
    return None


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
    ours, theirs = summarise(_prediction(found)), summarise(_prediction(exact))
    changes = [getattr(ours, name) - getattr(theirs, name) for name in STATISTICS]
    least = 1e-3 * theirs.sd[QUANTITIES.index("reality")] + 1e-300
    return np.array(changes) / np.maximum(theirs.sd, least)


def _quantities(three: Floats, output: OutputRows, index: Floats) -> Floats:
    """From `SiteNormals.draws` to the quantities in the user's units: (quantity, site, draw)."""
    basis = output.model.part.basis.at(index)
    draws = np.empty((len(QUANTITIES), *three.shape[1:]))
    emulator, discrepancy, reality, measurement = draws
    for own, out in zip(three, (reality, emulator, measurement), strict=True):
        np.multiply(own, basis.scale, out=out)
    emulator += basis.mean[:, None]
    reality += basis.mean[:, None]
    reality.clip(*output.model.bounds, out=reality)
    measurement += reality
    np.subtract(reality, emulator, out=discrepancy)
    return draws


def _prediction(draws: Floats) -> Prediction:
    """From draws (quantity, site, draw)."""
    weight = np.broadcast_to(1 / draws.shape[2], draws.shape[:0:-1])
    return Prediction(QUANTITIES, draws.mT, weight)
