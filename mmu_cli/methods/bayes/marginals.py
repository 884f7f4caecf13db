"""Draws that are right at each site, for summaries at many. They need not be joint across sites.

A site's distribution is a mixture of normals, one for each posterior draw (`conditionals.py`). At
thousands of sites a regression spares most of the work (`regression.py`). At few settings, or along
a curve that has no regression, whole functions (`prediction.py`) are cheaper.
"""

from collections.abc import Sequence

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.grouping import distinct, in_chunks
from mmu_cli.methods.bayes.assembly import BlockRows
from mmu_cli.methods.bayes.calibration import set_up_again
from mmu_cli.methods.bayes.conditionals import Conditionals, as_prediction, quantities
from mmu_cli.methods.bayes.new_sites import require_simulated
from mmu_cli.methods.bayes.prediction import Functions
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.bayes.regression import Regression, regress
from mmu_cli.methods.calibrators import DRAWS_IN_A_CHUNK, Marginals
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import QUANTITIES

FEW_SETTINGS = 50  # up to here whole functions cost no more
WEIGHTS_OF_A_CURVE = 64  # in one draw, roughly
SITES_IN_A_SPAN = 128_000  # that share a regression or weights; each takes a few kilobytes


def marginals(
    task: Task, posterior: BayesPosterior, sites: Sites, rng: np.random.Generator, runtime: Runtime
) -> Marginals:
    """Draws of each quantity, for one chunk of the sites after another."""
    calibration, count = set_up_again(task, posterior), task.method.draws

    def whole_functions(start: int, span: Sites) -> Marginals:
        for share in _sharing_weights(span, count):
            functions = Functions(calibration, posterior, span.take(share), rng, runtime)
            chunks = in_chunks(len(functions.sites), count, DRAWS_IN_A_CHUNK)
            weights = list(functions.draw()) if len(chunks) > 1 else functions.draw()
            for rows in chunks:
                yield _moved(rows, start + share.start), functions.at(rows, weights)

    if len(distinct(sites.x)[0]) <= FEW_SETTINGS:
        yield from whole_functions(0, sites)
        return
    require_simulated(task, sites)
    conditionals = Conditionals.of(calibration, posterior, sites, rng)
    for start in range(0, len(sites), SITES_IN_A_SPAN):
        span = sites.take(slice(start, start + SITES_IN_A_SPAN))
        regressions = [
            found
            for block in calibration.blocks
            for output in block.outputs
            if (found := regress(conditionals, block, output, span, runtime))
        ]
        regressed = sum(len(each.positions) for each in regressions if each.output.data.is_curve)
        if regressed < np.isfinite(span.index).sum():
            yield from whole_functions(start, span)
            continue
        for rows in in_chunks(len(span), count, DRAWS_IN_A_CHUNK):
            draws = _draws(conditionals, calibration.blocks, regressions, span, rows)
            yield _moved(rows, start), as_prediction(draws)


def _moved(rows: slice, by: int) -> slice:
    return slice(rows.start + by, rows.stop + by)


def _sharing_weights(sites: Sites, count: int) -> list[slice]:
    """Slices of sites whose weights are drawn together. Those weights fill about one chunk."""
    curves = len(distinct(np.column_stack([sites.x, sites.output, sites.experiment]))[0])
    chunks = max(len(sites) // max(curves, 1) // WEIGHTS_OF_A_CURVE, 1)
    return in_chunks(len(sites), count, min(chunks * DRAWS_IN_A_CHUNK, count * SITES_IN_A_SPAN))


def _draws(
    conditionals: Conditionals,
    blocks: Sequence[BlockRows],
    regressions: list[Regression],
    sites: Sites,
    rows: slice,
) -> Floats:
    """Of each quantity at some rows of the sites: (quantity, site, draw)."""
    draws = np.empty((len(QUANTITIES), rows.stop - rows.start, len(conditionals.values)))
    left, index = np.ones(draws.shape[1], dtype=bool), sites.index[rows]
    for each in regressions:
        own = slice(*np.searchsorted(each.positions, [rows.start, rows.stop]))
        at = each.positions[own] - rows.start
        found = quantities(each.regressors[own] @ each.weights, each.output, index[at])
        if len(at) == len(left):
            return found
        draws[:, at], left[at] = found, False
    others = np.flatnonzero(left)
    for block in blocks if len(others) else ():
        for at, output, exact in conditionals.draws(block, sites.take(rows.start + others)):
            draws[:, others[at]] = quantities(exact, output, index[others[at]])
    return draws
