"""Integrate θ out of the likelihood, as if the emulator's mean were linear in it.

A discrepancy can mimic a change of θ, so θ's spread grows with the discrepancy's size. Chains that
move one given the other are slow to cross that funnel. But about a typical θ the rows are nearly

    r ~ N(J·(θ - centre), K),   so with a normal prior,   θ | the rest ~ N(centre + A⁻¹b, A⁻¹)

where A = JᵀK⁻¹J + the prior's precision, and b = JᵀK⁻¹r + the prior's pull. Integrating θ out adds
(bᵀA⁻¹b - log det A) / 2 to the log density at the centre. The hyperparameters move freely on that
"collapsed" density, θ is drawn to suit them, and the exact density accepts or refuses the whole.
So all of this bears on how fast the chains mix, and never on what they converge to.
"""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import lean
from mmu_cli.methods.bayes.likelihood import Block, whiten

CORNER = 1e300  # makes [[A, b], [bᵀ, CORNER]] positive, so that its factor's last row is L⁻¹b


class Linearised(NamedTuple):
    """An "information" matrix holds A, and then b as a last row."""

    centre: Floats  # (parameter,), on the sampler's scale; empty in an exact density
    slopes: Floats  # (parameter, row): Jᵀ, with the blocks' rows in turn
    starts: Ints  # (block,): each one's first row
    information: Floats  # (block + 1, parameter + 1, parameter + 1); the last is the prior's

    # Room to work:
    whitened: Floats  # (parameter, row)
    factor: Floats  # (parameter + 1, parameter + 1): L, where A = LLᵀ, and then L⁻¹b
    first_column: Ints  # all 0


def new_linearised(centre: Floats, slopes: list[Floats], mean: Floats, sd: Floats) -> Linearised:
    """From each block's slopes (parameter, row), and the mean and sd of each parameter's prior."""
    size, joined = len(centre), np.ascontiguousarray(np.hstack(slopes))
    information = np.zeros((len(slopes) + 1, size + 1, size + 1))
    information[-1] = np.diag(np.append(sd**-2, CORNER))
    information[-1, -1, :-1] = (mean - centre) / sd**2
    starts = np.cumsum([0, *(each.shape[1] for each in slopes)])
    factor, zeros = np.empty((size + 1, size + 1)), np.zeros(size + 1, np.int64)
    return Linearised(centre, joined, starts, information, np.empty_like(joined), factor, zeros)


@lean
def inform(linearised: Linearised, b: int, block: Block, factor: Floats) -> None:
    """Renew block b's information, just after `likelihood.compute` has left this factor."""
    out, start = linearised.information[b], linearised.starts[b]
    whitened, residual = linearised.whitened, block.residual
    for p in range(len(whitened)):
        own = whitened[p, : len(residual)]
        for r in range(len(own)):
            own[r] = linearised.slopes[p, start + r]
        whiten(factor, block.first_column, own)
        out[-1, p] = linalg.dot(own, residual)
        for q in range(p + 1):
            out[p, q] = linalg.dot(own, whitened[q])


@lean
def log_integral(linearised: Linearised) -> float:
    """What integrating θ out adds to the log density at the centre."""
    factor, information = linearised.factor, linearised.information
    for p in range(len(factor)):
        for q in range(p + 1):
            factor[p, q] = information[-1, p, q]
            for block in range(len(information) - 1):
                factor[p, q] += information[block, p, q]
    if not linalg.cholesky_of_blocks(factor, linearised.first_column):
        return -math.inf
    total = 0.0
    for p in range(len(factor) - 1):
        total += factor[-1, p] * factor[-1, p] / 2 - math.log(factor[p, p])
    return total


@lean
def set_root(linearised: Linearised, root: Floats) -> None:
    """θ's normal as `chain.conditional` gives it, after `log_integral`."""
    factor, centre = linearised.factor, linearised.centre
    for p in range(len(centre)):
        root[-1, p] = factor[-1, p]
        for q in range(p, len(centre)):
            root[q, p] = factor[q, p]
            root[-1, p] += factor[q, p] * centre[q]
