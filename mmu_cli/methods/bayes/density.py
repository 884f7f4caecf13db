"""The posterior density that the chains sample: the prior, times the likelihood of each block."""

import math
from typing import Any, NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.decorators import inlined, inner, lean
from mmu_cli.compiled.generics import implements
from mmu_cli.compiled.records import by_address
from mmu_cli.methods.bayes.blunders import is_due, resample
from mmu_cli.methods.bayes.likelihood import compute, log_likelihood
from mmu_cli.methods.bayes.linearised import Linearised, inform, log_integral, set_normals
from mmu_cli.sampling import chain, collapse
from mmu_cli.sampling.constraints import satisfies
from mmu_cli.sampling.memo import forget, look_up
from mmu_cli.sampling.priors import LOWER, PARTS, UPPER, decode_entry

EVERY_BLOCK = -1


@by_address
class Parameters(NamedTuple):
    """Where θ is in the sampled vector, how its groups are linked, and what constrains it."""

    entries: Ints  # (group, parameter); one row if no parameter differs between groups
    members: Ints  # (member, 3): a group's entry, then those of its normal's mean and precision
    constraints: Floats
    ends: Floats  # (2, parameter): what 0 and 1 stand for in the user's units


@by_address
class Density(NamedTuple):
    """One chain's copy of the posterior, with its own room to work."""

    priors: Floats  # (entry, field)
    most_parts: int  # that any prior has
    values: Floats  # of each entry, and then 1
    parameters: Parameters
    blocks: Any  # `Records` of `Block`
    follows_theta: int  # 0 if the emulator's covariance is frozen, to screen proposals
    linearised: Linearised  # if θ is integrated out
    felt_by: Ints  # (entry,), with the lists of blunders: its one block, or EVERY_BLOCK

    # A move changes few entries, so with many outputs most of the last evaluation still holds:
    seen: Floats  # its vector
    log_priors: Floats  # (entry,)
    log_likelihoods: Floats  # (block,), or NaN for one that has still to be worked out


@implements(chain.log_density, Density)
def _log_density(density: Density, x: Floats, current: Floats) -> float:
    if len(x) != len(density.seen):
        return math.nan
    values, parameters = density.values, density.parameters
    total = _follow(density, x)
    if total == -math.inf:
        return total
    if len(parameters.constraints) and not _meets_constraints(parameters, values):
        return -math.inf
    total += _log_hierarchy(parameters.members, density.priors, x, values)
    is_collapsed = len(density.linearised.centres) > 0
    for b in range(len(density.log_likelihoods)):
        if math.isnan(density.log_likelihoods[b]):
            block, follows = density.blocks[b], density.follows_theta > 0
            if is_collapsed:
                forget(block.total_memo)  # which holds no residual
            density.log_likelihoods[b] = log_likelihood(block, x, current, values, follows)
            if is_collapsed:
                slot, _ = look_up(block.memo, x, current)
                inform(density.linearised, b, block, block.factor[slot])
        total += density.log_likelihoods[b]
    if is_collapsed:
        total += log_integral(density.linearised)
    return total if total == total else -math.inf


@implements(collapse.conditional, Density)
def _conditional(density: Density, roots: Floats, log_weights: Floats) -> None:
    set_normals(density.linearised, roots, log_weights)


@implements(chain.resample_latents, Density)
def _resample_blunders(
    density: Density, x: Floats, wanted: Floats, rng: np.random.Generator
) -> float:
    weight = 0.0
    _follow(density, x)
    for b in range(len(density.log_likelihoods)):
        block = density.blocks[b]
        if is_due(block.blunders, rng):
            compute(block, x, x, density.values, density.follows_theta > 0)
            slot, _ = look_up(block.memo, x, x)
            factor, variance = block.factor[slot], block.error_variance[slot]
            weight += resample(block.blunders, factor, block.residual, variance, x, wanted, rng)
    return weight


@inlined
def _follow(density: Density, x: Floats) -> float:
    """Renew the values that x changes, and forget the blocks that feel them. Returns log prior."""
    table, seen, known = density.priors, density.seen, density.log_likelihoods
    first, last = _changed_span(x, seen)
    next_changed = last
    for i in range(last, max(first - density.most_parts, 0) - 1, -1):
        if x[i] != seen[i]:
            seen[i], next_changed, block = x[i], i, density.felt_by[i]
            for b in range(len(known)) if block == EVERY_BLOCK else range(block, block + 1):
                known[b] = math.nan
        if i < len(table) and next_changed <= i + table[i, PARTS]:
            density.values[i], density.log_priors[i] = decode_entry(table, x, i)
    total = 0.0
    for i in range(len(table)):
        total += density.log_priors[i]
    return total


@lean
def _changed_span(x: Floats, seen: Floats) -> tuple[int, int]:
    """The first and the last entry that differ. The loop has no branch, so it is vectorised."""
    first, last = len(x), -1
    for i in range(len(x)):
        differs = x[i] != seen[i]
        first, last = min(first, i if differs else len(x)), max(last, i if differs else -1)
    return first, last


@lean
def _log_hierarchy(members: Ints, table: Floats, x: Floats, values: Floats) -> float:
    """Each member is normal, cut to its range, on its prior's scale. Precisions are per range."""
    total = 0.0
    for i in range(len(members)):
        own, mean = members[i, 0], x[members[i, 1]]
        lower, upper = table[own, LOWER], table[own, UPPER]
        steep = math.sqrt(values[members[i, 2]] / 2) / (upper - lower)
        inside = math.erf(steep * (upper - mean)) + math.erf(steep * (mean - lower))
        gap = steep * (x[own] - mean)
        total += math.log(steep / inside) - gap * gap
    return total


@inner
def _meets_constraints(parameters: Parameters, values: Floats) -> bool:
    low, high = parameters.ends[0], parameters.ends[1]
    theta = np.empty(len(low))
    for group in range(len(parameters.entries)):
        for j in range(len(theta)):
            theta[j] = low[j] + (high[j] - low[j]) * values[parameters.entries[group, j]]
        if not satisfies(parameters.constraints, theta):
            return False
    return True
