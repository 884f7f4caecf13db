"""The values of θ at which to run the simulator: the centre of each mode, and then others.

The posterior is wide while the emulator is unsure, and its centre is the θ that is expected to lie
nearest to the truth. The emulator's best fit is a worse guess, since it leans on what the emulator
does not know. A mode with fewer runs is less likely for that alone, and would never catch up. So
modes are sought among draws from the prior too, and take turns until they are ruled out.
"""

from typing import NamedTuple, Protocol

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.space import Space
from mmu_cli.sampling.constraints import allowed

PRIOR_DRAWS, MOST_PEAKS = 512, 6
# Halfway between two modes, the misfit is more than so many times that at either. A centre fits
# less well than a peak, and so needs less.
PEAKS_BARRIER, CENTRES_BARRIER = 2.0, 1.3
RULED_OUT = 4.0  # a misfit that is this much above the least, when the emulator's doubt is allowed
# A centre moves a little with every run. So it is put back on a θ that has too few runs, if that is
# within so many of the posterior's sds.
REACH = 0.5
BEST_OF = 8  # every other anchor that is a draw is the best fit of so many
NUDGE = 0.05  # of the way to another draw, since a chain repeats itself


class Misfit(Protocol):
    def __call__(self, theta: Floats, allow_for_emulator: bool) -> Floats:
        """How far each θ's emulated measurements lie from the fit: a mean square, in sds."""


class Anchors(NamedTuple):
    """Each is (anchor, group, parameter), in the order in which they should have runs."""

    centres: Floats  # of the modes that are not ruled out
    draws: Floats  # of the posterior
    explorers: Floats  # draws of the prior, with those that are ruled out last


def find_anchors(
    space: Space, draws: Floats, run: Floats, enough: int, misfit: Misfit, rng: np.random.Generator
) -> Anchors:
    """From equally weighted `draws` of the posterior (draw, group, parameter), and the θ that have
    been `run` (run, parameter). So many runs at one θ are `enough` to move on from it."""
    prior = _prior_draws(space, rng)
    theta = np.concatenate([draws, prior])
    fit, scale = misfit(theta, allow_for_emulator=False), theta.std(axis=0)
    peaks = _parted(space, theta[_peaks(space, theta, fit, misfit)], draws, scale, misfit)
    centres, mode = _centres(space, peaks, draws, scale)
    spread = (draws - centres[mode]).std(axis=0)
    squares = misfit(np.concatenate([peaks, prior]), allow_for_emulator=True)
    of_peaks, of_prior = np.split(squares, [len(peaks)])
    most = of_peaks.min() + RULED_OUT
    runs = np.bincount(_nearest(run[:, None], centres, scale), minlength=len(centres))
    turns = [each for each in np.argsort(runs, kind="stable") if of_peaks[each] < most]
    return Anchors(
        np.array([_unfinished(centres[each], run, enough, spread) for each in turns]),
        _good_and_any(space, draws, fit[: len(draws)], rng),
        prior[np.argsort(of_prior >= most, kind="stable")],
    )


def _peaks(space: Space, theta: Floats, fit: Floats, misfit: Misfit) -> list[int]:
    """Which θ fits best in each mode."""
    peaks: list[int] = []
    left = np.argsort(fit, kind="stable")
    while len(left) and len(peaks) < MOST_PEAKS:
        peaks.append(left[0])
        bar = PEAKS_BARRIER * fit[left]
        left = left[_are_apart(space, theta[left], theta[left[0]], bar, misfit)]
    return peaks


def _parted(space: Space, peaks: Floats, draws: Floats, scale: Floats, misfit: Misfit) -> Floats:
    """The peaks whose centres are apart too. The ends of one curved ridge are not two modes."""
    centres = _centres(space, peaks, draws, scale)[0]
    fit, kept = misfit(centres, allow_for_emulator=False), [0]
    for at in range(1, len(peaks)):
        bar = CENTRES_BARRIER * fit[kept].clip(fit[at])
        if _are_apart(space, centres[kept], centres[at], bar, misfit).all():
            kept.append(at)
    return peaks[kept]


def _are_apart(space: Space, theta: Floats, other: Floats, bar: Floats, misfit: Misfit) -> Flags:
    """Whether each θ has another level than the other, or a misfit above `bar` on the way to it."""
    between = misfit(_towards(space, theta, other, 0.5), allow_for_emulator=False)
    return ((theta != other) & _has_levels(space)).any(axis=(1, 2)) | (between > bar + 1)


def _centres(space: Space, peaks: Floats, draws: Floats, scale: Floats) -> tuple[Floats, Ints]:
    """The middle of the draws that are nearest to each peak, and each draw's mode."""
    mode = _nearest(draws, peaks, scale)
    middles = [np.mean([peak, *draws[mode == at]], axis=0) for at, peak in enumerate(peaks)]
    return _if_allowed(space, np.where(_has_levels(space), peaks, middles), peaks), mode


def _unfinished(centre: Floats, run: Floats, enough: int, spread: Floats) -> Floats:
    """For each group, a θ near the centre whose set is too small, or else the centre."""
    _, first, counts = np.unique(np.nan_to_num(run), axis=0, return_index=True, return_counts=True)
    theta = np.where(np.isnan(run[first, None]), centre, run[first, None])
    apart = np.sqrt(np.mean(((theta - centre) / (spread + 1e-100)) ** 2, axis=2))
    is_begun = (counts > 1) | (first == len(run) - 1)  # by the latest run, if by one
    apart[~is_begun | (counts >= enough)] = np.inf
    nearest = theta[apart.argmin(axis=0), np.arange(len(centre))]
    return np.where(apart.min(axis=0)[:, None] < REACH, nearest, centre)


def _good_and_any(space: Space, draws: Floats, fit: Floats, rng: np.random.Generator) -> Floats:
    """Draws that fit well, towards which the posterior will shrink, in turn with any."""
    rivals = rng.integers(len(draws), size=(len(draws), BEST_OF))
    chosen = rivals[np.arange(len(draws)), fit[rivals].argmin(axis=1)]
    chosen[1::2] = rivals[1::2, 0]
    return _if_allowed(space, _towards(space, draws[chosen], draws, NUDGE), draws[chosen])


def _if_allowed(space: Space, theta: Floats, otherwise: Floats) -> Floats:
    meets = allowed(space, np.concatenate(theta)).reshape(*theta.shape[:2], 1)
    return np.where(meets, theta, otherwise)


def _towards(space: Space, theta: Floats, other: Floats, share: float) -> Floats:
    """That share of the way from one θ to the other. A parameter that has levels stays."""
    return np.where(_has_levels(space), theta, theta + share * (other - theta))


def _nearest(theta: Floats, peaks: Floats, scale: Floats) -> Ints:
    """Each θ's nearest peak. A parameter that is NaN does not count."""
    apart = (theta[:, None] - peaks) / (scale + 1e-100)
    return np.nansum(apart**2, axis=(2, 3)).argmin(axis=1)


def _has_levels(space: Space) -> Flags:
    return np.array([bool(each.levels) for each in space.parameters], dtype=bool)


def _prior_draws(space: Space, rng: np.random.Generator) -> Floats:
    """Those that meet the constraints, the same in every group: (draw, group, parameter)."""
    shares = rng.random((len(space.parameters), PRIOR_DRAWS))
    theta = np.column_stack(list(map(quantile, space.parameters, shares)))
    return theta[allowed(space, theta), None].repeat(len(space.groups) or 1, axis=1)
