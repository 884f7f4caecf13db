"""The posterior density of a calibration, joint or modular, in compiled code."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import compiled, implements, inlined
from mmu_cli.compiled.moments import moments
from mmu_cli.compiled.records import Records
from mmu_cli.methods.bayes.block import (
    EVERY_ROLE,
    add_covariance,
    add_mean,
    factor_with_noise,
    fill_with_terms,
    set_hyperparameters,
)
from mmu_cli.methods.bayes.unknowns import Parameters, log_hierarchy, meets_constraints
from mmu_cli.sampling import chain
from mmu_cli.sampling.memo import Memo, look_up, new_memo
from mmu_cli.sampling.priors import decode


class Component(NamedTuple):
    """A source of moments, and two slots for them."""

    source: Any  # `Records` of one
    memo: Memo
    mean: Floats  # (slot, setting)
    covariance: Floats  # (slot, setting, setting)
    evidence: Floats  # (slot,)


def new_component(source: Any, entries: Iterable[int], settings: int) -> Component:
    mean, covariance = np.zeros((2, settings)), np.zeros((2, settings, settings))
    return Component(Records([source]), new_memo(entries), mean, covariance, np.zeros(2))


class Model(NamedTuple):
    """Blocks are independent given θ. Unless `exact`, the components' covariances stay as set."""

    priors: Floats
    values: Floats  # of each entry, and then 1
    parameters: Parameters
    block_count: int
    blocks: Any  # `Records`, as are the components
    components: Any
    exact: int


@implements(chain.log_density, Model)
def _log_density(models: Any, x: Floats, current: Floats) -> float:
    model = models[0]
    values, parameters = model.values, model.parameters
    total = decode(model.priors, x, values)
    if total == -math.inf:
        return total
    if len(parameters.constraints) and not meets_constraints(parameters, values):
        return -math.inf
    total += log_hierarchy(parameters.members, model.priors, x, values)
    for b in range(model.block_count):
        block = model.blocks[b]
        rows, residual = block.rows, block.residual
        slot, stale = look_up(block.memo, x, current)
        factor = block.factor[slot]
        if stale:
            set_hyperparameters(block, values)
            fill_with_terms(block, EVERY_ROLE, factor)
        for r in range(len(residual)):
            residual[r] = rows.data[r]
        for k in range(len(rows.loadings)):
            component = model.components[block.first + k]
            held = refresh(component, x, current, values, model.exact > 0)
            total += component.evidence[held]
            add_mean(rows, k, component.mean[held], -1.0, residual)
            if stale:
                add_covariance(rows, k, component.covariance[held], factor)
        if stale:
            block.constant[slot] = factor_with_noise(block, factor)
        linalg.forward_substitute(factor, residual)
        total += block.constant[slot] - linalg.dot(residual, residual) / 2
    return total if total == total else -math.inf


@inlined
def refresh(component: Component, x: Floats, current: Floats, values: Floats, fully: bool) -> int:
    """The slot that holds the component's moments at x."""
    slot, stale = look_up(component.memo, x, current)
    if stale:
        mean, covariance = component.mean[slot], component.covariance[slot]
        evidence = moments(component.source, x, current, values, mean, covariance, fully)
        component.evidence[slot] = evidence
    return slot


evaluate, sweep = compiled(chain.evaluate), compiled(chain.sweep)
