"""Hamiltonian Monte Carlo, for a smooth density whose prior is the standard normal."""

import math
from collections.abc import Callable

import numpy as np

from mmu_cli.arrays import Floats

LEAPS = 10  # in a move, each of which takes a gradient
FIRST_STEP, ACCEPTED = 0.1, 0.7  # the step is adapted until this share of the moves is accepted
STEP_JITTER = 0.6, 1.3  # so that some moves get through where the density is narrow
BURN_IN = 0.2  # of the moves
DIVERGED = 50.0  # a move is given up once its energy has grown by this much

Loss = Callable[[Floats], tuple[float, Floats]]


def sample(loss: Loss, start: Floats, moves: int, rng: np.random.Generator) -> Floats:
    """A chain (draw, number), less its burn-in. `loss` is minus the log density, and its gradient.

    The step's adaptation dwindles but never stops, since so short a chain is still finding its way.
    """
    here, step, chain = (start, *loss(start)), FIRST_STEP, []
    for move in range(moves):
        there, chance = _leap(loss, *here, step * rng.uniform(*STEP_JITTER), rng)
        if rng.random() < chance:
            here = there
        step *= np.exp((chance - ACCEPTED) / (2 + move / 5))
        chain.append(here[0])
    return np.array(chain[int(BURN_IN * moves) :])


def _leap(
    loss: Loss, x: Floats, value: float, gradient: Floats, step: float, rng: np.random.Generator
) -> tuple[tuple[Floats, float, Floats], float]:
    """Where a random push leads, with the loss and gradient there, and the chance of accepting."""
    momentum = rng.standard_normal(len(x))
    energy = value + float(momentum @ momentum) / 2
    for _ in range(LEAPS):
        momentum -= step / 2 * gradient
        x = x + step * momentum
        value, gradient = loss(x)
        if not value < energy + DIVERGED:
            return (x, value, gradient), 0.0
        momentum -= step / 2 * gradient
    kinetic = float(momentum @ momentum) / 2
    return (x, value, gradient), math.exp(min(0.0, energy - value - kinetic))
