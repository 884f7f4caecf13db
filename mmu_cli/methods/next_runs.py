"""The simulator runs that would most cut the emulator's share of a calibration's uncertainty.

Runs come in sets, each at one θ, its anchor. They then differ only in their inputs, so a few show
the simulator's whole response there, and the measurements need only correct it. Runs that are
scattered over the posterior, even slightly, must each be corrected for a θ of its own.

The emulator matters at the settings that are measured or asked about. But the measurements make up
for some of its error: all that looks like a change of θ, and much of the rest where they are dense.
So its errors at an anchor are first conditioned on the measurements, as on noisy runs. A run at c
then removes cov(r, c)² / var(c) from the variance at a setting r, whatever the run gives. The
runs of a set are picked in turn, each to leave the least mean sd, given those before it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.methods.anchors import Anchors, find_anchors
from mmu_cli.methods.emulator import Emulator, Part, group_of, to_unit
from mmu_cli.problem.data import Round
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.space import Space
from mmu_cli.surface import Surface

# The runs in a set, for each input and one more. Fewer leave its response unknown, and more would
# gain less than a move to a better θ.
FEWEST_IN_A_SET, MOST_IN_A_SET = 2, 4
EXPLORING = 20  # one run in so many is at a draw of the prior, where another mode may lie
KNOWN = 0.1  # a centre has no more runs once the emulator's sd there is this share of reality's
ANYWHERE = 48  # candidates whose inputs are not those of a setting that matters
MOST_SURFACES = 12  # of many outputs and components, those with the largest shares decide
JUDGED_DRAWS, JUDGED_SETTINGS = 512, 12  # of θ, and of the measurements that each is compared with
SHARE_DRAWS = 16  # over which the emulator's share is averaged
# What a change of θ can do to the output is its spread over so many draws. That variance is widened
# by this, since it stands for what was known before the measurements.
SPREAD_DRAWS, SPREAD_WIDENING = 48, 2.0
LEAST_VARIANCE = 0.05  # as a share of the noise's: no run is spent on leaving much less than this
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
    theta, run = posterior.parameter_draws(space), emulator.design[:, len(space.inputs) :]
    draws = theta[rng.choice(len(theta), JUDGED_DRAWS, p=posterior.weight.ravel())]
    judged = rng.permutation(focus.measured)[:JUDGED_SETTINGS]
    misfit = partial(_misfits, space, emulator, focus, judged)
    anchors = find_anchors(space, draws, run, _set_size(space, FEWEST_IN_A_SET), misfit, rng)
    needs = [need for part in emulator.parts for need in _needs(space, part, focus, draws, anchors)]
    share = sum(need.share for need in needs) / len(space.outputs)
    needs = sorted(needs, key=lambda need: -need.share)[:MOST_SURFACES]
    picked = np.zeros((0, len(space.variables)))

    def runs_at(anchor: Floats, least_sd: float = 0.0) -> Iterator[Floats]:
        """Each the best given those before it; or none, if the emulator's sd there is too small."""
        candidates = _as_run(space, emulator, _candidates(space, focus, anchor, rng))
        if not (usable := worth(candidates)).any():
            return
        gains = [_Gains(space, need, anchor, candidates) for need in needs]
        if sum(each.first_sd for each in gains) < least_sd:
            return
        may_repeat = sum(each.noise for each in gains) > 0
        while (usable := usable * (may_repeat | ~same_points(candidates, picked))).any():
            best = np.argmax(usable * (sum(each.of_candidates() for each in gains) + JITTER**2))
            yield candidates[best]
            for each in gains:
                each.condition_on(int(best))

    for point in islice(_in_order(space, anchors, len(run), runs_at), count):
        picked = np.vstack([picked, point])
    return Round(picked, float(share))


def same_points(points: Floats, others: Floats) -> Flags:
    """Which of the points are among the others. NaN, for a variable not taken, equals itself."""
    both = np.nan_to_num(np.vstack([points, others]))
    label = np.unique(both, axis=0, return_inverse=True)[1]
    return np.isin(label[: len(points)], label[len(points) :])


def _set_size(space: Space, for_each: int) -> int:
    return for_each * (len(space.inputs) + 1)


def _in_order(
    space: Space, anchors: Anchors, made: int, runs_at: Callable[..., Iterator[Floats]]
) -> Iterator[Floats]:
    """A set of runs at each anchor, after so many that are made, and now and then an explorer.

    The first two modes take turns run by run, since the one that is known better gains mass.
    """
    size = _set_size(space, MOST_IN_A_SET)
    centres = [islice(runs_at(each, KNOWN), size) for each in anchors.centres]
    in_turn = (islice(each, 1) for each in centres[:2] * size)
    others = (islice(runs_at(each), size) for each in chain(anchors.draws, anchors.explorers))
    usual = chain.from_iterable(chain(in_turn, centres[2:], others))
    exploring = chain.from_iterable(islice(runs_at(each), 1) for each in anchors.explorers)
    while True:
        made += 1
        turn = exploring if made % EXPLORING == 0 else usual
        if (point := next(chain(turn, usual), None)) is None:
            return
        yield point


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


def _candidates(space: Space, focus: Focus, anchor: Floats, rng: np.random.Generator) -> Floats:
    """Points (candidate, variable) at an anchor: the settings that matter, and some others."""
    x = np.vstack([focus.settings, np.zeros((ANYWHERE, len(space.inputs)))])
    for column, variable in enumerate(space.inputs):
        x[-ANYWHERE:, column] = quantile(variable, rng.random(ANYWHERE))
        x[:, column] = x[:, column].clip(variable.low, variable.high)
    return np.hstack([x, anchor[group_of(space, x)]])


def _as_run(space: Space, emulator: Emulator, points: Floats) -> Floats:
    """The distinct points as `Runs` holds them, with NaN for what their simulator does not take."""
    taken = np.zeros(points.shape, dtype=bool)
    for part in emulator.parts:
        own = _serves(space, part, points)
        taken[np.ix_(own, part.columns)] = True
        if part.group is not None:
            taken[own, space.group] = True
    points = np.where(taken, points, np.nan)
    return points[np.unique(np.nan_to_num(points), axis=0, return_index=True)[1]]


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
    """One surface at the settings that matter, in its latent units."""

    part: Part
    surface: Surface
    settings: Floats  # (setting, input)
    spread: Floats  # (setting, setting): the covariance that θ's doubt gives
    precision: Floats  # (setting,) of what is measured there, or 0
    floor: Floats  # (setting,): a variance, to which its own is added
    weight: Floats  # (setting,) of the sd that is left
    share: float  # the emulator's, of reality's variance


def _needs(
    space: Space, part: Part, focus: Focus, draws: Floats, anchors: Anchors
) -> Iterator[_Need]:
    grid, variance = focus.grids[part.output], focus.variance[part.output]
    own = _serves(space, part, focus.settings) & np.isfinite(variance).any(axis=1)
    if not own.any():
        return
    points, drawn = (
        _crossed(space, part, each, focus.settings[own])
        for each in (anchors.draws[:SHARE_DRAWS], draws[:SPREAD_DRAWS])
    )
    _, squared_slopes, variances = _moments(part, points, grid)
    total = variance[own] + (squared_slopes * variances[..., None]).sum(axis=0)
    noise, weight = focus.noise[part.output][own], focus.weight[own]
    is_measured = np.flatnonzero(own) < focus.measured
    readings = focus.readings[part.output] / focus.measured * is_measured  # at each setting
    usual_sd = np.sqrt(variance[np.isfinite(variance)]).mean()  # so that outputs count alike
    for surface, squares, latent in zip(part.surfaces, squared_slopes, variances, strict=True):
        means = surface.mean(np.concatenate(drawn)).reshape(len(drawn), -1)
        means -= means.mean(axis=0)
        size = squares.mean(axis=(0, 2)) + 1e-300
        yield _Need(
            part,
            surface,
            focus.settings[own],
            SPREAD_WIDENING * means.T @ means / len(means),
            np.minimum(readings * (squares / noise).mean(axis=(0, 2)), 1 / JITTER),
            LEAST_VARIANCE * np.minimum(noise.mean(axis=1), size / JITTER) / size + JITTER,
            weight * np.sqrt(size) / usual_sd,
            float(weight @ (latent * (squares / total).mean(axis=2)).mean(axis=0)),
        )


class _Gains:
    """What each candidate would take off one surface's weighted sd at an anchor.

    `first_sd` is that sd before the measurements or any candidate are conditioned on.
    """

    def __init__(self, space: Space, need: _Need, anchor: Floats, candidates: Floats) -> None:
        own, self._need = _serves(space, need.part, candidates), need
        points = np.nan_to_num(_seen_by(space, need.part, candidates))
        self.noise, self._settings = need.surface.noise(points) * own, len(need.settings)
        every = np.vstack([*_crossed(space, need.part, anchor[None], need.settings), points])
        felt: Floats = np.concatenate([np.ones(self._settings), own])
        self._covariance = felt[:, None] * need.surface.covariance(every, every) * felt
        self.first_sd = need.weight @ np.sqrt(self._covariance.diagonal()[: self._settings].clip(0))
        self._covariance[: self._settings, : self._settings] += need.spread
        for setting in np.flatnonzero(need.precision).tolist():
            self._observe(setting, 1 / need.precision[setting])

    def of_candidates(self) -> Floats:
        before, of_runs = np.split(self._covariance.diagonal().clip(0)[:, None], [self._settings])
        cross = self._covariance[: self._settings, self._settings :]
        after = np.maximum(before - cross**2 / (of_runs.T + self.noise + JITTER), 0)
        floor = self._need.floor[:, None]
        return self._need.weight @ (np.sqrt(before + floor) - np.sqrt(after + floor))

    def condition_on(self, run: int) -> None:
        self._observe(self._settings + run, self.noise[run])

    def _observe(self, at: int, noise: float) -> None:
        row = self._covariance[at]
        self._covariance -= np.outer(row, row / (max(row[at], 0) + noise + JITTER))
