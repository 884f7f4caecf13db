"""The likelihood of the measurements, given θ and the hyperparameters. Start at `log_likelihood`.

In Kennedy and O'Hagan's model a measurement is y = η(x, θ) + δ(x) + e. The emulator η, the
discrepancy δ and the error e are all normal, so the measurements are too:

    y - blunders ~ N(mean of η at θ,  K),   K = Cov η at θ + Cov δ + Cov e

    log L = -(rᵀK⁻¹r + log det K) / 2 + log L of the pure error + log L of the runs

- r is the residual: the measurements, less any blunders (`blunders.py`), less the emulator's mean.
- Cov η is the emulator's doubt about the simulator, which each surface gives through `moments`.
- Cov δ and Cov e are sums of `Term`s (`terms.py`), which `modular.py` and `joint.py` choose.
- The pure error is what `reduction.py` took out, such as the spread of replicates about their
  mean. It bears only on the size of the error. What it leaves are the "rows" of K.
- The runs' own likelihood varies only if the emulator's hyperparameters are sampled too, as by the
  joint calibrator.

In the code, `x` is the vector that the chain samples, an "entry" is a position in it, and `values`
are the parameters and hyperparameters that it stands for. The inputs are "settings".

All of this is compiled, and runs at every step of a chain. Each costly result is kept in two
"slots" (`sampling/memo.py`), and is computed again only when an entry that it depends on changes.
Of a symmetric matrix, only the lower triangle is filled.
"""

import math
from typing import Any, NamedTuple

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import inlined, lean
from mmu_cli.compiled.generics import Implementer
from mmu_cli.compiled.moments import moments
from mmu_cli.compiled.records import by_address
from mmu_cli.gp.kernel import MATERN_3_2, Kernel, correlate_among, set_rates, warp_column
from mmu_cli.methods.bayes.blunders import Blunders, discount
from mmu_cli.sampling.memo import Memo, forget, look_up

ONE = -1  # the entry after the sampled ones, whose value is always 1
JITTER = 1e-14  # the share added to K's diagonal, which keeps rounding from making it indefinite


@by_address
class Component(NamedTuple):
    """One surface of an output's emulator. A scalar has one, and a curve one for each vector."""

    source: Implementer  # of `moments`
    memo: Memo
    mean: Floats  # (slot, setting)
    covariance: Floats  # (slot, setting, setting)
    runs_log_likelihood: Floats  # (slot,)


@by_address
class DiscrepancyKernel(NamedTuple):
    """The correlation of the smooth terms between settings, and the entries that change it."""

    kernel: Kernel
    betas: Ints  # (feature,): of each β, an inverse squared length-scale
    bends: Ints  # (feature,): of what is added to each input's warp, or ONE if nothing is
    bent: Floats  # (feature,): the warp before that
    family: int  # ONE unless the family of the continuous features is sampled


@by_address
class Terms(NamedTuple):
    """An output's `Term`s at its rows: the smooth ones, other shared ones, and each row's own.

    The "pairs" of rows are those in the lower triangles of K's blocks, row by row.
    """

    entries: Ints  # (term, factor): the term's variance is their values' product, to its power
    powers: Floats  # (term,)
    smooth: int  # how many are smooth
    shared: Floats  # (shared term, pair): the covariance at unit variance
    own: Floats  # (row, own term): the variance of the row's own error, at unit variance
    correlated: Floats  # (own term,): 1 if the block's `error_correlation` applies to it
    kernel: DiscrepancyKernel
    settings: Floats  # (setting, input), on the unit scale
    pair_settings: Ints  # (pair,): the place of its two settings in `correlation`

    # Results, and room to work:
    memo: Memo
    covariance: Floats  # (slot, pair): the sum of the shared terms
    variances: Floats  # (slot, term)
    used: Flags  # (feature,), all true
    warped: Floats  # (feature, setting)
    warped_by: Floats  # (feature,): the bend that each of those has
    features: Floats  # (feature, setting)
    kernel_memo: Memo
    correlation: Floats  # (setting, setting)
    pair_correlation: Floats  # (slot, pair)


@by_address
class Output(NamedTuple):
    """One output's rows, which begin at the row `start` of its block."""

    start: int
    setting: Ints  # (row,)
    first_column: Ints  # (row,): its first that is not 0 in K, counted from `start`
    loadings: Floats  # (component, row): what each surface adds to each row
    components: Any  # `Records` of `Component`
    terms: Terms


@by_address
class Block(NamedTuple):
    """Outputs whose errors are correlated, and most often just one. Blocks are independent."""

    output_count: int
    outputs: Any  # `Records` of `Output`
    data: Floats  # (row,)
    first_column: Ints  # (row,): K is 0 to the left of this column
    error_correlation: Floats  # (row, row), or empty
    pure_count: Floats  # (row,): degrees of freedom of pure error with this row's variance
    pure_squares: Floats  # (row,): their sum of squares
    blunders: Blunders

    # Results, and room to work:
    total_memo: Memo
    total: Floats  # (slot,): log L
    emulator_memo: Memo
    of_emulator: Floats  # (slot, row, row): Cov η
    memo: Memo
    factor: Floats  # (slot, row, row): L, where K = LLᵀ
    error_variance: Floats  # (slot, row)
    normaliser: Floats  # (slot,): the part of log L that does not need the data
    correlated_sd: Floats  # (row,)
    residual: Floats  # (row,): r, and at the end L⁻¹r


@lean
def log_likelihood(
    block: Block, x: Floats, current: Floats, values: Floats, follows_theta: bool
) -> float:
    """log L of one block, without its 2π terms.

    `current` is the chain's state, of which x may be a proposed change. Unless it `follows_theta`,
    Cov η is left as it was set.
    """
    if discount(block.blunders, x):
        forget(block.total_memo)
    slot, stale = look_up(block.total_memo, x, current)
    if stale:
        block.total[slot] = compute(block, x, current, values, follows_theta)
    return block.total[slot]


@lean
def compute(block: Block, x: Floats, current: Floats, values: Floats, follows_theta: bool) -> float:
    """The formula at the top of this file. It leaves L and L⁻¹r in the block."""
    slot, stale = look_up(block.memo, x, current)
    factor, variance, residual = block.factor[slot], block.error_variance[slot], block.residual
    kept, has_moved = look_up(block.emulator_memo, x, current)
    of_emulator = block.of_emulator[kept]
    for r in range(len(residual)):
        residual[r] = block.data[r] - block.blunders.in_rows[r]
        for c in range(block.first_column[r], r + 1 if has_moved else 0):
            of_emulator[r, c] = 0.0

    total = 0.0
    for o in range(block.output_count):
        output = block.outputs[o]
        for k in range(len(output.loadings)):
            component = output.components[k]
            held = refresh(component, x, current, values, follows_theta)
            total += component.runs_log_likelihood[held]
            _subtract_emulator_mean(output, k, component.mean[held], residual)
            if has_moved:
                add_emulator_covariance(output, k, component.covariance[held], of_emulator)

    if stale:
        set_discrepancy_and_error(block, x, current, values, factor, variance)
        for r in range(len(residual)):
            first = block.first_column[r]
            line, added = factor[r, first : r + 1], of_emulator[r, first:]
            for c in range(len(line)):
                line[c] += added[c]
        block.normaliser[slot] = _factorise(factor, block.first_column, block.pure_count, variance)
    whiten(factor, block.first_column, residual)
    misfit = linalg.dot(residual, residual)
    for r in range(len(residual)):
        if block.pure_count[r] > 0:
            misfit += (block.pure_squares[r] + block.blunders.in_squares[r]) / variance[r]
    return total + block.normaliser[slot] - misfit / 2


@lean
def _factorise(matrix: Floats, first_column: Ints, pure_count: Floats, variance: Floats) -> float:
    """Replace K by L. Returns -log det / 2, of K and of the pure error; -inf if K is indefinite."""
    for r in range(len(matrix)):
        matrix[r, r] *= 1 + JITTER
    if not linalg.cholesky_of_blocks(matrix, first_column):
        return -math.inf
    total = 0.0
    for r in range(len(matrix)):
        total -= math.log(matrix[r, r])
        if pure_count[r] > 0:
            total -= pure_count[r] * math.log(variance[r]) / 2
    return total


@lean
def whiten(factor: Floats, first_column: Ints, vector: Floats) -> None:
    """Replace b by L⁻¹b, one of L's diagonal blocks at a time."""
    for r in range(len(vector)):
        if r + 1 == len(vector) or first_column[r + 1] > r:
            linalg.forward_substitute(factor, vector[: r + 1], first_column[r])


# The emulator


@inlined
def refresh(component: Component, x: Floats, current: Floats, values: Floats, fully: bool) -> int:
    """The slot that holds the surface's mean at x and, if `fully`, its covariance."""
    slot, stale = look_up(component.memo, x, current)
    if stale:
        mean, covariance = component.mean[slot], component.covariance[slot]
        of_runs = moments(component.source, x, current, values, mean, covariance, fully)
        component.runs_log_likelihood[slot] = of_runs
    return slot


@lean
def _subtract_emulator_mean(output: Output, k: int, mean: Floats, residual: Floats) -> None:
    for r in range(len(output.setting)):
        residual[output.start + r] -= output.loadings[k, r] * mean[output.setting[r]]


@lean
def add_emulator_covariance(output: Output, k: int, covariance: Floats, out: Floats) -> None:
    """Add surface k's covariance between settings to the block's covariance between rows."""
    loading, setting = output.loadings[k], output.setting
    for r in range(len(setting)):
        own, line = covariance[setting[r]], out[output.start + r, output.start :]
        for c in range(r + 1 if loading[r] else 0):
            line[c] += loading[r] * loading[c] * own[setting[c]]


# The discrepancy and the error


@lean
def set_discrepancy_and_error(
    block: Block, x: Floats, current: Floats, values: Floats, out: Floats, error_variance: Floats
) -> None:
    """Set `out` to Cov δ + Cov e, and `error_variance` to the variance of each row's own error."""
    for o in range(block.output_count):
        output = block.outputs[o]
        start, terms = output.start, output.terms
        slot, stale = look_up(terms.memo, x, current)
        if stale:
            _sum_shared_terms(terms, x, current, values, slot)
        variances, pair = terms.variances[slot, len(terms.shared) :], 0
        for r in range(len(terms.own)):
            line, correlated = out[start + r], 0.0
            for c in range(start):
                line[c] = 0.0
            first = output.first_column[r]
            source, target = terms.covariance[slot, pair:], line[start + first : start + r + 1]
            for c in range(len(target)):
                target[c] = source[c]
            pair += len(target)
            error_variance[start + r] = linalg.dot(variances, terms.own[r])
            line[start + r] += error_variance[start + r]
            for t in range(len(variances)):
                correlated += terms.correlated[t] * variances[t] * terms.own[r, t]
            block.correlated_sd[start + r] = math.sqrt(correlated)
    sd = block.correlated_sd
    for r in range(len(block.error_correlation)):
        for c in range(r):
            out[r, c] += block.error_correlation[r, c] * sd[r] * sd[c]


@lean
def _sum_shared_terms(terms: Terms, x: Floats, current: Floats, values: Floats, slot: int) -> None:
    """The smooth terms' sum times the discrepancy's correlation, plus the other shared terms."""
    variances, total = terms.variances[slot], terms.covariance[slot]
    for t in range(len(variances)):
        variances[t] = variance_of(terms.entries[t], terms.powers[t], values)
    held, stale = look_up(terms.kernel_memo, x, current)
    correlation, smooth = terms.pair_correlation[held], terms.smooth
    if stale:
        _correlate_pairs(terms, values, correlation)
    for pair in range(len(total)):
        total[pair] = 0.0
    linalg.add_rows(total, variances, terms.shared[:smooth])
    for pair in range(len(total)):
        total[pair] *= correlation[pair]
    linalg.add_rows(total, variances[smooth:], terms.shared[smooth:])


@lean
def _correlate_pairs(terms: Terms, values: Floats, out: Floats) -> None:
    """The discrepancy's correlation. An input is warped again only if its bend has changed."""
    set_kernel(terms.kernel, values)
    kernel = terms.kernel.kernel
    for f in range(len(terms.used)):
        warped, feature, rate = terms.warped[f], terms.features[f], kernel.rate[f]
        if terms.warped_by[f] != kernel.bends[f, 0]:
            terms.warped_by[f] = kernel.bends[f, 0]
            warp_column(kernel, f, terms.settings, warped)
        for s in range(len(feature)):
            feature[s] = rate * warped[s]
    correlate_among(kernel, terms.used, terms.features, 0, terms.correlation)
    for pair in range(len(out)):
        out[pair] = terms.correlation.flat[terms.pair_settings[pair]]


@lean
def variance_of(entries: Any, power: float, values: Any) -> Any:
    """A term's variance. From Python, `values` may be (entry, draw), to give one for each draw."""
    product = 1.0
    for i in range(len(entries)):
        product = product * values[entries[i]]
    return product * product if power == 2 else product**power


@lean
def set_kernel(discrepancy: DiscrepancyKernel, values: Floats) -> None:
    """Give the discrepancy's kernel the sampled bends, smoothness and rates."""
    kernel = discrepancy.kernel
    for f in range(len(kernel.family)):
        if discrepancy.bends[f] != ONE:
            kernel.bends[f, 0] = discrepancy.bent[f] + values[discrepancy.bends[f]]
        if discrepancy.family != ONE and kernel.family[f] <= MATERN_3_2:
            kernel.family[f] = int(values[discrepancy.family])
    set_rates(kernel, values, discrepancy.betas)
