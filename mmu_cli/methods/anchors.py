"""The values of θ at which an emulator must be right: the best fits in each mode, and a few others.

The posterior is wide while the emulator is unsure, and will shrink towards the draws whose emulated
means fit best. But a mode with fewer runs is less likely for that alone, and would never catch up.
So modes are sought among draws from the prior too, and have runs of their own until ruled out.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.constants import golden_ratio

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.space import Space
from mmu_cli.sampling.constraints import allowed

PRIOR_DRAWS = 512
BEST_FITTING, FEWEST_FITTING = 0.1, 3  # the share of a mode's draws that its anchors come from
MOST_MODES, ANCHORS_A_MODE = 3, 8
BARRIER = 2.0  # halfway between two modes, the misfit is more than so many times that at either
# Modes are compared fairly only if they have as many runs. So a mode's weight is the best mode's
# runs over its own, to this power and within these limits.
CATCH_UP, LEAST_WEIGHT, MOST_WEIGHT = 2, 0.5, 4.0
# Some anchors explore: so many are any draws of the posterior, and half as many are of the prior.
EXPLORERS, EXPLORERS_WEIGHT = 8, 0.08
# The best fits move as runs come in. So once a batch is this share of the runs before it, and two
# runs, the explorers count so many times more.
TRUSTED_SHARE, LATE_EXPLORING = 0.2, 15.0
RULED_OUT = 2.0  # a θ that misses by z sds counts exp(-(z / RULED_OUT)² / 2) times


class Misfit(Protocol):
    def __call__(self, theta: Floats, allow_for_emulator: bool) -> Floats:
        """How far each θ's emulated measurements lie from the fit: a mean square, in sds."""


class Anchors(NamedTuple):
    """The weights sum to 1. The best-fitting `mode` is 0, and anchors that explore have -1."""

    theta: Floats  # (anchor, group, parameter)
    weight: Floats
    mode: Ints

    def served_by(self, made: int, picked: int) -> Flags:
        """The anchors that a run is for, after so many that are made and so many of its batch.

        Modes and explorers take turns, by their weights. On the best mode's, all anchors count.
        """
        weight = self.weight
        if picked >= max(2, TRUSTED_SHARE * made):
            weight = weight * np.where(self.mode < 0, LATE_EXPLORING, 1.0)
        turn = (made + picked) * golden_ratio % 1 * weight.sum()
        anchor = np.searchsorted(np.cumsum(weight[:-1]), turn)
        if self.mode[anchor] < 0:
            return np.arange(len(weight)) == anchor
        return (self.mode == self.mode[anchor]) | (self.mode[anchor] == 0)


def find_anchors(
    space: Space, draws: Floats, run: Floats, misfit: Misfit, rng: np.random.Generator
) -> Anchors:
    """From equally weighted `draws` of the posterior (draw, group, parameter), and the θ that have
    been `run` (run, parameter)."""
    prior = _prior_draws(space, rng)
    theta = np.concatenate([draws, prior])
    fit = misfit(theta, allow_for_emulator=False)
    peaks = _peaks(space, theta, fit, misfit)
    nearest, of_runs = (_nearest(each, theta[peaks], theta) for each in (draws, run[:, None]))
    sets = []
    for mode, peak in enumerate(peaks):
        own = np.flatnonzero(nearest == mode)
        best = own[np.argsort(fit[own])[: max(FEWEST_FITTING, int(BEST_FITTING * len(own)))]]
        sets.append(theta[rng.permutation(np.union1d(best, [peak]))[:ANCHORS_A_MODE]])
    sets.append(np.concatenate([draws[:EXPLORERS], prior[: EXPLORERS // 2]]))
    theta, counts = np.concatenate(sets), np.array([len(each) for each in sets])
    squares = misfit(theta, allow_for_emulator=True)
    runs = 1 + np.bincount(of_runs, minlength=len(peaks))
    of_modes = np.clip((runs[0] / runs) ** CATCH_UP, LEAST_WEIGHT, MOST_WEIGHT)
    weight = np.repeat([*of_modes, EXPLORERS_WEIGHT] / counts, counts)
    weight *= np.exp(-(squares - squares.min()) / RULED_OUT**2 / 2)
    return Anchors(theta, weight / weight.sum(), np.repeat([*range(len(peaks)), -1], counts))


def towards(space: Space, theta: Floats, other: Floats, share: Floats | float) -> Floats:
    """That share of the way from one θ to the other. A parameter that has levels stays."""
    return np.where(_has_levels(space), theta, theta + share * (other - theta))


def _peaks(space: Space, theta: Floats, fit: Floats, misfit: Misfit) -> list[int]:
    """Which θ fits best in each mode. Another level of a parameter is another mode."""
    peaks: list[int] = []
    left = np.argsort(fit, kind="stable")
    while len(left) and len(peaks) < MOST_MODES:
        peaks.append(left[0])
        best, others = theta[left[0]], theta[left]
        between = misfit(towards(space, others, best, 0.5), allow_for_emulator=False)
        differs = ((others != best) & _has_levels(space)).any(axis=(1, 2))
        left = left[differs | (between > BARRIER * fit[left] + 1)]
    return peaks


def _nearest(theta: Floats, peaks: Floats, every: Floats) -> Ints:
    """Each θ's nearest peak, in the sds of `every` θ. A parameter that is NaN does not count."""
    apart = (theta[:, None] - peaks) / (every.std(axis=0) + 1e-150)
    return np.nansum(apart**2, axis=(2, 3)).argmin(axis=1)


def _has_levels(space: Space) -> Flags:
    return np.array([bool(each.levels) for each in space.parameters], dtype=bool)


def _prior_draws(space: Space, rng: np.random.Generator) -> Floats:
    """Those that meet the constraints, the same in every group: (draw, group, parameter)."""
    shares = rng.random((len(space.parameters), PRIOR_DRAWS))
    theta = np.column_stack(list(map(quantile, space.parameters, shares)))
    return theta[allowed(space, theta), None].repeat(len(space.groups) or 1, axis=1)
