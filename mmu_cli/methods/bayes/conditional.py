"""Draw the emulator, the discrepancy and shared errors at new sites, given the measurements.

Each is drawn from its prior at the measured and the new sites together, and then corrected by the
amount that their sum misses the measurements (Matheron's rule), which keeps them correlated.
"""

import math
from typing import Any

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import compiled, lean
from mmu_cli.methods.bayes.block import (
    Block,
    add_covariance,
    add_mean,
    factor_with_noise,
    fill_with_terms,
    own_variance,
    set_hyperparameters,
)
from mmu_cli.methods.bayes.model import refresh
from mmu_cli.methods.bayes.terms import EMULATOR


@compiled
def draw_conditionally(
    blocks: Any, components: Any, draws: Floats, rng: np.random.Generator, out: Floats
) -> None:
    """Fill `out` (role, draw, new site), for each row of values in `draws`."""
    block = blocks[0]
    rows, size, roles = block.rows, len(block.residual), len(out)
    covariances, paths = np.empty((roles, size, size)), np.empty((roles, size))
    root, work, pivots = np.empty((size, size)), np.empty(2 * size), np.empty(size + 1, np.int32)
    for draw in range(len(draws)):
        values = draws[draw]
        set_hyperparameters(block, values)
        for role in range(roles):
            fill_with_terms(block, role, covariances[role])
            for r in range(size):
                paths[role, r] = 0.0
        for k in range(len(rows.loadings)):
            component = components[k]
            slot = refresh(component, values, values, values, size > 0)
            add_mean(rows, k, component.mean[slot], 1.0, paths[EMULATOR])
            add_covariance(rows, k, component.covariance[slot], covariances[EMULATOR])
        for role in range(roles):
            _add_noise(covariances[role], rng, paths[role], root, work, pivots)
        _correct(block, covariances, rng, paths)
        for role in range(roles):
            for site in range(out.shape[2]):
                out[role, draw, site] = paths[role, len(rows.data) + site]


@lean
def _add_noise(
    covariance: Floats,
    rng: np.random.Generator,
    path: Floats,
    root: Floats,
    work: Floats,
    pivots: Any,
) -> None:
    """Add a normal draw. Rows are scaled first, so that the small ones keep their variance."""
    size = len(path)
    for r in range(size):
        work[r] = 1 / math.sqrt(covariance[r, r]) if covariance[r, r] > 0 else 0.0
        for c in range(r + 1):
            root[r, c] = work[r] * work[c] * covariance[r, c]
    rank = linalg.pivoted_cholesky(root, pivots, work)
    for j in range(rank):
        work[j] = rng.standard_normal()
    for i in range(size if rank else 0):
        r = pivots[i] - 1
        sd = math.sqrt(max(covariance[r, r], 0.0))
        path[r] += sd * linalg.dot(root[i, : min(i + 1, rank)], work)


@lean
def _correct(block: Block, covariances: Floats, rng: np.random.Generator, paths: Floats) -> None:
    measured = len(block.rows.data)
    factor, miss = block.factor[0], block.residual[:measured]
    for r in range(measured):
        miss[r] = block.rows.data[r] - math.sqrt(own_variance(block, r)) * rng.standard_normal()
        for c in range(r + 1):
            factor[r, c] = 0.0
        for role in range(len(paths)):
            miss[r] -= paths[role, r]
            for c in range(r + 1):
                factor[r, c] += covariances[role, r, c]
    if measured == 0:
        return
    if factor_with_noise(block, factor) == -math.inf:
        miss[0] = math.nan
    linalg.forward_substitute(factor, miss)
    linalg.back_substitute(factor, miss)
    for role in range(len(paths)):
        for r in range(measured, paths.shape[1]):
            paths[role, r] += linalg.dot(miss, covariances[role, r])
