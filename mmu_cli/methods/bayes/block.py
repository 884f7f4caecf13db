"""The normal likelihood of one part's measurements, in compiled code.

Its rows are the reduced measurements and then, when predicting, the sites to predict.
"""

import math
from typing import NamedTuple

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import lean
from mmu_cli.gp.kernel import MATERN_3_2, correlate_among, place, set_rates
from mmu_cli.methods.bayes.terms import DiscrepancyKernel
from mmu_cli.methods.bayes.unknowns import ONE
from mmu_cli.sampling.memo import Memo

EVERY_ROLE = -1
FIRST, SECOND, ROLE, SMOOTH = range(4)  # the columns of `Rows.terms`


class Rows(NamedTuple):
    """What never changes. Terms with a matrix come first, and site terms after them."""

    setting: Ints  # (row,)
    points: Floats  # (setting, input)
    loadings: Floats  # (component, row)
    data: Floats  # (measured row,)
    noise: Floats  # (measured row, site term)
    spare: Floats  # (measured row, 2)
    matrices: Floats  # (term, row, row)
    terms: Ints  # (term, 4)
    powers: Floats  # (term,)


class Block(NamedTuple):
    """Rows, the position of their first component in the model, and room to work."""

    rows: Rows
    first: int
    smoothness: DiscrepancyKernel
    used: Flags
    features: Floats
    correlation: Floats  # (setting, setting)
    variances: Floats  # (term,)
    memo: Memo
    factor: Floats  # (slot, measured row, measured row)
    constant: Floats  # (slot,): the part of the log-likelihood that does not need the residual
    residual: Floats  # (row,)


@lean
def set_hyperparameters(block: Block, values: Floats) -> None:
    terms, smoothness, kernel = block.rows.terms, block.smoothness, block.smoothness.kernel
    for t in range(len(terms)):
        value = values[terms[t, FIRST]] * values[terms[t, SECOND]]
        block.variances[t] = value * value if block.rows.powers[t] == 2 else 1 / value
    for f in range(len(kernel.family)):
        if smoothness.bends[f] != ONE:
            kernel.bends[f, 0] = smoothness.bent[f] + values[smoothness.bends[f]]
        if smoothness.family != ONE and kernel.family[f] <= MATERN_3_2:
            kernel.family[f] = int(values[smoothness.family])
    set_rates(kernel, values, smoothness.betas)
    place(kernel, block.used, block.rows.points, block.features)
    correlate_among(kernel, block.used, block.features, 0, block.correlation)


@lean
def fill_with_terms(block: Block, role: int, out: Floats) -> None:
    """Set the lower triangle of `out` to the sum of a role's matrices."""
    rows, setting = block.rows, block.rows.setting
    for r in range(len(out)):
        line = out[r, : r + 1]
        for c in range(len(line)):
            line[c] = 0.0
        for t in range(len(rows.matrices)):  # the smooth ones are first
            if role == EVERY_ROLE or role == rows.terms[t, ROLE]:
                variance, own = block.variances[t], rows.matrices[t, r]
                for c in range(len(line)):
                    line[c] += variance * own[c]
            if rows.terms[t, SMOOTH] and not rows.terms[t + 1, SMOOTH]:
                for c in range(len(line)):
                    high, low = max(setting[r], setting[c]), min(setting[r], setting[c])
                    line[c] *= block.correlation[high, low]


@lean
def add_mean(rows: Rows, component: int, mean: Floats, sign: float, out: Floats) -> None:
    for r in range(len(out)):
        out[r] += sign * rows.loadings[component, r] * mean[rows.setting[r]]


@lean
def add_covariance(rows: Rows, component: int, covariance: Floats, out: Floats) -> None:
    loading, setting = rows.loadings[component], rows.setting
    for r in range(len(out)):
        own, line = covariance[setting[r]], out[r]
        for c in range(r + 1):
            line[c] += loading[r] * loading[c] * own[setting[c]]


@lean
def own_variance(block: Block, row: int) -> float:
    """Of a measured row's own error."""
    return linalg.dot(block.rows.noise[row], block.variances[len(block.rows.matrices) :])


@lean
def factor_with_noise(block: Block, matrix: Floats) -> float:
    """Add the rows' own errors and factor. Returns the likelihood's constant, or -inf."""
    total, spare = 0.0, block.rows.spare
    for r in range(len(matrix)):
        variance = own_variance(block, r)
        matrix[r, r] = matrix[r, r] * (1 + 1e-14) + variance
        if spare[r, 0] > 0:
            total -= (spare[r, 0] * math.log(variance) + spare[r, 1] / variance) / 2
    if not linalg.cholesky(matrix, len(matrix)):
        return -math.inf
    for r in range(len(matrix)):
        total -= math.log(matrix[r, r])
    return total
