"""The values of θ at which an emulator must be right: the best fits in each mode, and a few others.

The posterior is wide while the emulator is unsure, and will shrink towards the draws whose emulated
means fit best. But a mode with fewer runs is less likely for that alone, and would never catch up.
So modes are sought among draws from the prior too, and have runs of their own until ruled out.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.constants import golden_ratio
from scipy.spatial.distance import cdist

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.space import Space
from mmu_cli.sampling.constraints import allowed

PRIOR_DRAWS = 512
BEST_FITTING, FEWEST_FITTING = 0.1, 3  # the share of a mode's draws that its anchors come from
MOST_MODES, ANCHORS_A_MODE = 3, 8
BARRIER = 2.0  # halfway between two modes, the misfit is more than so many times that at either
# The best-fitting mode has a weight of 1. Another's is its share of the posterior, plus the first
# of these, over the second. If those weights add up to more than the third, they are scaled down.
LEAST_SHARE, FULL_SHARE, RIVALS_WEIGHT = 0.04, 0.2, 0.7
# Some anchors explore: so many are any draws of the posterior, and as many are of the prior.
EXPLORERS, EXPLORERS_WEIGHT = 3, 0.08
RULED_OUT = 2.0  # a θ that misses by z sds counts exp(-(z / RULED_OUT)² / 2) times


class Misfit(Protocol):
    def __call__(self, theta: Floats, allow_for_emulator: bool) -> Floats:
        """How far each θ's emulated measurements lie from the fit: a mean square, in sds."""


class Anchors(NamedTuple):
    """The weights sum to 1. Those that explore are a `mode` of their own, the last."""

    theta: Floats  # (anchor, group, parameter)
    weight: Floats
    mode: Ints

    def served_by(self, run: int) -> Flags:
        """The anchors that a design's run is for. The modes take turns, by their weights.

        On the best mode's turn all anchors count, since a run may serve several.
        """
        turn = run * golden_ratio % 1
        mode = self.mode[np.searchsorted(np.cumsum(self.weight[:-1]), turn)]
        return (self.mode == mode) | (mode == 0)


def find_anchors(space: Space, draws: Floats, misfit: Misfit, rng: np.random.Generator) -> Anchors:
    """From equally weighted `draws` of the posterior: (draw, group, parameter)."""
    prior = _prior_draws(space, rng)
    theta = np.concatenate([draws, prior])
    fit = misfit(theta, allow_for_emulator=False)
    peaks = _peaks(space, theta, fit, misfit)
    scaled = theta.reshape(len(theta), -1) / (theta.std(axis=0).ravel() + 1e-300)
    nearest = cdist(scaled[: len(draws)], scaled[peaks]).argmin(axis=1)
    sets = []
    for mode, peak in enumerate(peaks):
        own = np.flatnonzero(nearest == mode)
        best = own[np.argsort(fit[own])[: max(FEWEST_FITTING, int(BEST_FITTING * len(own)))]]
        sets.append(theta[rng.permutation(np.union1d(best, [peak]))[:ANCHORS_A_MODE]])
    sets.append(np.concatenate([draws[:EXPLORERS], prior[:EXPLORERS]]))
    theta, counts = np.concatenate(sets), np.array([len(each) for each in sets])
    squares = misfit(theta, allow_for_emulator=True)
    rivals = np.bincount(nearest, minlength=len(peaks))[1:] / len(draws) + LEAST_SHARE
    rivals /= max(FULL_SHARE, rivals.sum() / RIVALS_WEIGHT)
    weight = np.repeat([1.0, *rivals, EXPLORERS_WEIGHT] / counts, counts)
    weight *= np.exp(-(squares - squares.min()) / RULED_OUT**2 / 2)
    return Anchors(theta, weight / weight.sum(), np.repeat(np.arange(len(sets)), counts))


def halfway(space: Space, theta: Floats, other: Floats) -> Floats:
    """A parameter that has levels keeps the first's."""
    return np.where(_has_levels(space), theta, (theta + other) / 2)


def _peaks(space: Space, theta: Floats, fit: Floats, misfit: Misfit) -> list[int]:
    """Which θ fits best in each mode. Another level of a parameter is another mode."""
    peaks: list[int] = []
    left = np.argsort(fit, kind="stable")
    while len(left) and len(peaks) < MOST_MODES:
        peaks.append(left[0])
        best, others = theta[left[0]], theta[left]
        between = misfit(halfway(space, others, best), allow_for_emulator=False)
        differs = ((others != best) & _has_levels(space)).any(axis=(1, 2))
        left = left[differs | (between > BARRIER * fit[left] + 1)]
    return peaks


def _has_levels(space: Space) -> Flags:
    return np.array([bool(each.levels) for each in space.parameters], dtype=bool)


def _prior_draws(space: Space, rng: np.random.Generator) -> Floats:
    """Those that meet the constraints, the same in every group: (draw, group, parameter)."""
    shares = rng.random((len(space.parameters), PRIOR_DRAWS))
    theta = np.column_stack(list(map(quantile, space.parameters, shares)))
    return theta[allowed(space, theta), None].repeat(len(space.groups) or 1, axis=1)
