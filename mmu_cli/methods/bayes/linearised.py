"""Integrate θ out of the likelihood, as if the emulator's mean were linear in it.

A discrepancy can mimic a change of θ, so θ's spread grows with the discrepancy's size. Chains that
move one given the other are slow to cross that funnel. But about a typical θ the rows are nearly

    r ~ N(J·(θ - centre), K),   so with a normal prior,   θ | the rest ~ N(centre + A⁻¹b, A⁻¹)

where A = JᵀK⁻¹J + the prior's precision, and b = JᵀK⁻¹r + the prior's pull. Integrating θ out adds
(bᵀA⁻¹b - log det A) / 2 to the log density at the centre. Each mode has a centre of its own, and
their integrals add. The hyperparameters move freely on that "collapsed" density, θ is drawn to suit
them, and the exact density accepts or refuses the whole. So all of this bears on how fast the
chains mix, and never on what they converge to.
"""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import lean
from mmu_cli.compiled.records import by_address
from mmu_cli.methods.bayes.likelihood import Block, whiten
from mmu_cli.sampling.proposals import normalise

CORNER = 1e300  # makes [[A, b], [bᵀ, CORNER]] positive, so that its factor's last row is L⁻¹b


@by_address
class Linearised(NamedTuple):
    """An "information" matrix is [[A, b], [bᵀ, c]]. c is the misfit, less that of the first mode.

    Its order is one more than the number of parameters.
    """

    centres: Floats  # (mode, parameter), on the sampler's scale; empty in an exact density
    slopes: Floats  # (mode, order, row): Jᵀ, and then how far the mean is above the first mode's
    starts: Ints  # (block,): where each one's rows begin among those
    information: Floats  # (mode, block + 1, order, order); the last is the prior's

    # Results, and room to work:
    factors: Floats  # (mode, order, order): L, where A = LLᵀ, and then L⁻¹b
    weights: Floats  # (mode,)
    whitened: Floats  # (order, row)
    first_column: Ints  # all 0


def new_linearised(centres: Floats, slopes: list[Floats], mean: Floats, sd: Floats) -> Linearised:
    """From each block's `Linearised.slopes`, and the mean and sd of each parameter's prior."""
    modes, order, joined = len(centres), len(sd) + 1, np.concatenate(slopes, axis=2)
    information = np.zeros((modes, len(slopes) + 1, order, order))
    for own, centre in zip(information[:, -1], centres, strict=True):
        scores = np.column_stack([np.eye(len(sd)), mean - centre]) / sd[:, None]
        own[:] = scores.T @ scores
    return Linearised(
        np.ascontiguousarray(centres),
        np.ascontiguousarray(joined),
        np.cumsum([0, *(each.shape[2] for each in slopes)]),
        information,
        factors=np.empty((modes, order, order)),
        weights=np.empty(modes),
        whitened=np.empty(joined.shape[1:]),
        first_column=np.zeros(order, dtype=np.int64),
    )


@lean
def inform(linearised: Linearised, b: int, block: Block, factor: Floats) -> None:
    """Renew block b's information, just after `likelihood.compute` has left this factor."""
    start, whitened, residual = linearised.starts[b], linearised.whitened, block.residual
    for k in range(len(linearised.centres)):
        out = linearised.information[k, b]
        for p in range(len(whitened)):
            own, is_misfit = whitened[p, : len(residual)], p == len(whitened) - 1
            for r in range(len(own)):
                own[r] = linearised.slopes[k, p, start + r]
            if k or not is_misfit:
                whiten(factor, block.first_column, own)
            for r in range(len(own) if is_misfit else 0):
                own[r] = residual[r] - own[r]
            for q in range(p + 1):
                out[p, q] = linalg.dot(own, whitened[q])
        out[-1, -1] -= linalg.dot(residual, residual)


@lean
def log_integral(linearised: Linearised) -> float:
    """What integrating θ out adds to the log likelihood at the first centre."""
    for k in range(len(linearised.centres)):
        factor, information = linearised.factors[k], linearised.information[k]
        for p in range(len(factor)):
            for q in range(p + 1):
                factor[p, q] = 0.0
                for block in range(len(information)):
                    factor[p, q] += information[block, p, q]
        total, factor[-1, -1] = -factor[-1, -1] / 2, CORNER
        if not linalg.cholesky_of_blocks(factor, linearised.first_column):
            return -math.inf
        for p in range(len(factor) - 1):
            total += factor[-1, p] * factor[-1, p] / 2 - math.log(factor[p, p])
        linearised.weights[k] = total
    return normalise(linearised.weights)


@lean
def set_normals(linearised: Linearised, roots: Floats, log_weights: Floats) -> None:
    """θ's distribution as `collapse.conditional` gives it, after `log_integral`."""
    for k in range(len(linearised.centres)):
        factor, centre, root = linearised.factors[k], linearised.centres[k], roots[k]
        log_weights[k] = math.log(linearised.weights[k])
        for p in range(len(centre)):
            root[-1, p] = factor[-1, p]
            for q in range(p, len(centre)):
                root[q, p] = factor[q, p]
                root[-1, p] += factor[q, p] * centre[q]
