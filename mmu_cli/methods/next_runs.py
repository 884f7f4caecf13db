"""The simulator runs that would most cut the emulator's share of a calibration's uncertainty.

The emulator matters at the settings that are measured or asked about, and at a few values of θ that
the measurements allow, the `anchors`. But the measurements make up for some of its error: all that
looks like a change of θ, and much of the rest where they are dense. So at each anchor its errors
are first conditioned on the measurements, as on noisy runs. A run at c then removes
cov(r, c)² / var(c) from the variance at a setting r, whatever the run gives. Runs are picked in
turn, each to leave the least mean sd at one mode's anchors, given those before it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.methods.anchors import Anchors, find_anchors, towards
from mmu_cli.methods.emulator import Emulator, Part, group_of, to_unit
from mmu_cli.problem.data import Round
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.space import Space
from mmu_cli.sampling.constraints import allowed
from mmu_cli.surface import Surface

CANDIDATES = 768  # their covariance with the settings is the main cost
MOST_SURFACES = 12  # of many outputs and components, those with the largest shares decide
JUDGED_DRAWS, JUDGED_SETTINGS = 512, 12  # of θ, and of the measurements that each is compared with
# What a change of θ can do to the output is its spread over so many draws. That variance is widened
# by this, since it stands for what was known before the measurements.
SPREAD_DRAWS, SPREAD_WIDENING = 48, 2.0
LEAST_VARIANCE = 0.05  # as a share of the noise's: no run is spent on leaving much less than this
ANYWHERE = 0.3  # the share of candidates whose inputs are not those of a setting that matters
BETWEEN, DRAWN = 0.4, 0.25  # and those whose θ is between two anchors, or any draw of the posterior
# An explorer's candidates stay close to it, and move only so that they differ from each other.
FARTHEST, FARTHEST_EXPLORING = 0.5, 0.05  # of the way to the other anchor
JITTER = 1e-10  # a variance that is only rounding, in a surface's standardised units
STEP = 1e-4  # of a latent weight, for the output's slope


@dataclass(frozen=True)
class Focus:
    """Where predictions matter. The first `measured` settings are those of measurements.

    For each output, `grids` holds values of its index. `fit` (setting, index) is the calibrated
    simulator's mean there. `variance` is that of reality's posterior and `noise` that of a
    measurement's error; both are infinite where the output is not simulated. `readings` counts the
    output's measurements.
    """

    settings: Floats  # (setting, input)
    weight: Floats  # (setting,), summing to 1
    measured: int
    grids: Sequence[Floats]
    fit: Sequence[Floats]
    variance: Sequence[Floats]
    noise: Sequence[Floats]
    readings: Ints  # (output,)


def next_runs(
    space: Space,
    emulator: Emulator,
    posterior: Posterior,
    focus: Focus,
    count: int,
    worth: Callable[[Floats], Floats],
    rng: np.random.Generator,
) -> Round:
    """At most `count` runs, the best first. A larger count begins with the same ones.

    `worth` gives each candidate (candidate, variable) the chance that it is of use: 0 if it must
    not be run.
    """
    theta = posterior.parameter_draws(space)
    draws = theta[rng.choice(len(theta), JUDGED_DRAWS, p=posterior.weight.ravel())]
    judged = rng.permutation(focus.measured)[:JUDGED_SETTINGS]
    misfit = partial(_misfits, space, emulator, focus, judged)
    anchors = find_anchors(space, draws, emulator.design[:, len(space.inputs) :], misfit, rng)
    home = rng.integers(len(anchors.theta), size=CANDIDATES)
    candidates = _as_run(space, emulator, _candidates(space, focus, anchors, home, draws, rng))
    needs = [need for part in emulator.parts for need in _needs(space, part, focus, anchors, draws)]
    share = sum(need.share for need in needs) / len(space.outputs)
    needs = sorted(needs, key=lambda need: -need.share)[:MOST_SURFACES]
    gains = [_Gains(space, need, candidates) for need in needs]
    usable = worth(candidates)
    picked: list[int] = []
    while len(picked) < count and usable.any():
        served = anchors.served_by(len(emulator.design), len(picked))
        gain = sum(each.of_candidates(served) for each in gains)
        near = usable * served[home]
        best = int(np.argmax((near if near.any() else usable) * (gain + JITTER**2)))
        picked.append(best)
        if all(each.noise[best] == 0 for each in gains):
            usable[same_points(candidates, candidates[[best]])] = 0
        for each in gains:
            each.condition_on(best)
    return Round(candidates[picked], float(share))


def same_points(points: Floats, others: Floats) -> Flags:
    """Which of the points are among the others. NaN, for a variable not taken, equals itself."""
    both = np.nan_to_num(np.vstack([points, others]))
    label = np.unique(both, axis=0, return_inverse=True)[1]
    return np.isin(label[: len(points)], label[len(points) :])


def _misfits(
    space: Space,
    emulator: Emulator,
    focus: Focus,
    settings: Ints,
    theta: Floats,
    allow_for_emulator: bool,
) -> Floats:
    """A `Misfit` at some of the measured settings."""
    squares = []
    for part in emulator.parts:
        own = settings[_serves(space, part, focus.settings[settings])]
        if not (len(own) and len(grid := focus.grids[part.output])):
            continue
        points = _crossed(space, part, theta, focus.settings[own])
        doubt = focus.variance[part.output][own]
        if allow_for_emulator:
            mean, squared_slopes, variances = _moments(part, points, grid)
            doubt = doubt + (squared_slopes * variances[..., None]).sum(axis=0)
        else:
            flat = points.reshape(-1, points.shape[2])
            mean = part.basis.at(grid).expand(np.array([it.mean(flat) for it in part.surfaces]).T)
        miss = mean.reshape(len(theta), len(own), -1) - focus.fit[part.output][own]
        squares.append((miss**2 / doubt).mean(axis=2))
    return np.hstack(squares).mean(axis=1) if squares else np.zeros(len(theta))


def _candidates(
    space: Space,
    focus: Focus,
    anchors: Anchors,
    home: Ints,
    draws: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Points (candidate, variable) within the ranges, most at a setting that matters.

    Each has the θ of its `home` anchor, or one on the way to another anchor of that mode. Some
    of the best mode's have any draw of the posterior.
    """
    x = rng.choice(focus.settings, CANDIDATES)
    anywhere = rng.random(CANDIDATES) < ANYWHERE
    for column, variable in enumerate(space.inputs):
        x[anywhere, column] = quantile(variable, rng.random(anywhere.sum()))
        x[:, column] = x[:, column].clip(variable.low, variable.high)
    mode = anchors.mode[home]
    other = np.array([rng.choice(np.flatnonzero(anchors.mode == at)) for at in mode])
    group, kind = group_of(space, x), rng.random(CANDIDATES)
    theta = anchors.theta[home, group]
    share = rng.random(CANDIDATES) * np.where(mode < 0, FARTHEST_EXPLORING, FARTHEST)
    between = towards(space, theta, anchors.theta[other, group], share[:, None])
    repeats = np.ones(CANDIDATES, dtype=bool)
    repeats[np.unique(np.hstack([x, theta]), axis=0, return_index=True)[1]] = False
    moves = (repeats | (kind < BETWEEN)) & allowed(space, between)
    theta[moves] = between[moves]
    drawn = (kind > 1 - DRAWN) & (mode == 0)
    theta[drawn] = draws[rng.choice(len(draws), drawn.sum()), group[drawn]]
    return np.hstack([x, theta])


def _as_run(space: Space, emulator: Emulator, points: Floats) -> Floats:
    """The points as `Runs` holds them, with NaN for what their simulator does not take."""
    taken = np.zeros(points.shape, dtype=bool)
    for part in emulator.parts:
        own = _serves(space, part, points)
        taken[np.ix_(own, part.columns)] = True
        if part.group is not None:
            taken[own, space.group] = True
    return np.where(taken, points, np.nan)


def _serves(space: Space, part: Part, points: Floats) -> Flags:
    if part.group is None:
        return np.ones(len(points), dtype=bool)
    return group_of(space, points) == part.group


def _seen_by(space: Space, part: Part, points: Floats) -> Floats:
    return np.ascontiguousarray(to_unit(space.variables, points)[:, part.columns])


def _crossed(space: Space, part: Part, theta: Floats, settings: Floats) -> Floats:
    """Each θ at each setting, as the part sees it: (θ, setting, column)."""
    x = np.broadcast_to(settings, (len(theta), *settings.shape))
    points = np.concatenate([x, theta[:, group_of(space, settings)]], axis=2)
    return _seen_by(space, part, np.concatenate(points)).reshape(*points.shape[:2], -1)


def _moments(part: Part, points: Floats, grid: Floats) -> tuple[Floats, Floats, Floats]:
    """At `_crossed` points: the output's mean (θ, setting, index), the square of its slope in each
    latent weight (component, θ, setting, index), and their variances (component, θ, setting)."""
    flat, shape = np.concatenate(points), (-1, *points.shape[:2])
    mean, variance = np.stack([each.predict(flat) for each in part.surfaces], axis=1)
    basis = part.basis.at(grid)
    output = basis.expand(mean.T)
    nudged = np.array([basis.expand(mean.T + step) for step in STEP * np.eye(len(mean))])
    squares = ((nudged - output) / STEP).reshape(*shape, len(grid)) ** 2
    return output.reshape(squares.shape[1:]), squares, variance.reshape(shape)


@dataclass(frozen=True)
class _Need:
    """One surface at the anchors, in its latent units. The arrays are (anchor, setting) but two."""

    part: Part
    surface: Surface
    points: Floats  # (anchor, setting, column)
    spread: Floats  # (setting, setting): the covariance that θ's doubt gives
    precision: Floats  # of what is measured there, or 0
    floor: Floats  # a variance, to which its own is added
    weight: Floats  # of the sd that is left
    share: float  # the emulator's, of reality's variance


def _needs(
    space: Space, part: Part, focus: Focus, anchors: Anchors, draws: Floats
) -> Iterator[_Need]:
    grid, variance = focus.grids[part.output], focus.variance[part.output]
    own = _serves(space, part, focus.settings) & np.isfinite(variance).any(axis=1)
    if not own.any():
        return
    points, drawn = (
        _crossed(space, part, each, focus.settings[own])
        for each in (anchors.theta, draws[:SPREAD_DRAWS])
    )
    _, squared_slopes, variances = _moments(part, points, grid)
    total = variance[own] + (squared_slopes * variances[..., None]).sum(axis=0)
    noise, weight = focus.noise[part.output][own], np.outer(anchors.weight, focus.weight[own])
    is_measured = np.flatnonzero(own) < focus.measured
    readings = focus.readings[part.output] / focus.measured * is_measured  # at each setting
    usual_sd = np.sqrt(variance[np.isfinite(variance)]).mean()  # so that outputs count alike
    for surface, squares, latent in zip(part.surfaces, squared_slopes, variances, strict=True):
        means = surface.mean(np.concatenate(drawn)).reshape(len(drawn), -1)
        means -= means.mean(axis=0)
        size = squares.mean(axis=2) + 1e-300
        yield _Need(
            part,
            surface,
            points,
            SPREAD_WIDENING * means.T @ means / len(means),
            np.minimum(readings * (squares / noise).mean(axis=2), 1 / JITTER),
            LEAST_VARIANCE * np.minimum(noise.mean(axis=1), size / JITTER) / size + JITTER,
            weight * np.sqrt(size) / usual_sd,
            float(np.sum(weight * latent * (squares / total).mean(axis=2))),
        )


class _Gains:
    """What each candidate would take off one surface's weighted sd, as runs are picked."""

    def __init__(self, space: Space, need: _Need, candidates: Floats) -> None:
        self._need, self._own = need, _serves(space, need.part, candidates)
        self._points, surface = np.nan_to_num(_seen_by(space, need.part, candidates)), need.surface
        self.noise = surface.noise(self._points) * self._own
        # Covariances given the picks: (anchor, setting, setting) and (anchor, setting, candidate)
        self._among = np.array([surface.covariance(it, it) for it in need.points]) + need.spread
        cross = surface.covariance(np.concatenate(need.points), self._points) * self._own
        self._cross = cross.reshape(*need.weight.shape, -1)
        self._variance = surface.predict(self._points)[1]
        self._explained = np.zeros((0, len(candidates)))  # by each run that is picked

    def of_candidates(self, served: Flags) -> Floats:
        """At some of the anchors."""
        return np.sum([self._at(anchor) for anchor in served.nonzero()[0].tolist()], axis=0)

    def condition_on(self, run: int) -> None:
        if not self._own[run]:
            return
        sd = np.sqrt(self._variance[run] + self.noise[run] + JITTER)
        before = self._need.surface.covariance(self._points, self._points[[run]])[:, 0] * self._own
        explained = (before - self._explained[:, run] @ self._explained) / sd
        at_settings = self._cross[..., [run]] / sd
        self._among -= at_settings * at_settings.mT
        self._cross -= at_settings * explained
        self._variance = np.maximum(self._variance - explained**2, 0)
        self._explained = np.vstack([self._explained, explained])

    def _at(self, anchor: int) -> Floats:
        """At one anchor, where the measurements are conditioned on too."""
        need, among, cross = self._need, self._among[anchor], self._cross[anchor]
        measured = np.flatnonzero(need.precision[anchor])
        root = np.sqrt(need.precision[anchor, measured, None])
        sizes, axes = np.linalg.eigh(root * among[np.ix_(measured, measured)] * root.T)
        whiten = (root * axes / np.sqrt(1 + np.maximum(sizes, 0))).T
        of_settings, of_runs = whiten @ among[measured], whiten @ cross[measured]
        before = np.maximum(among.diagonal() - (of_settings**2).sum(axis=0), 0)[:, None]
        of_a_run = np.maximum(self._variance - (of_runs**2).sum(axis=0), 0) + self.noise + JITTER
        after = np.maximum(before - (cross - of_settings.T @ of_runs) ** 2 / of_a_run, 0)
        floor = need.floor[anchor, :, None]
        return need.weight[anchor] @ (np.sqrt(before + floor) - np.sqrt(after + floor))
