"""The simulator runs that would most cut the emulator's share of a calibration's uncertainty.

The emulator matters at pairs of a setting that is measured or asked about, and a θ that the
measurements allow. A run at c removes cov(r, c)² / var(c) from its variance at such a pair r,
whatever the run gives. Runs are picked in turn, each to remove the most, given those before it,
from the average over pairs of the emulator's variance as a share of reality's. This is the
integrated mean squared error, weighted by the posterior.

An emulator of few runs can wrongly rule out another mode. So every few runs, one explores: it
removes the most variance at values of θ from the prior that are not far from fitting.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.methods.emulator import Emulator, Part, group_of, to_unit
from mmu_cli.problem.data import Round
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.space import Space
from mmu_cli.sampling.constraints import allowed
from mmu_cli.surface import Surface

PAIRS, CANDIDATES = 512, 768  # their covariance is the main cost; more change the gain by little
MOST_SURFACES = 24  # of many outputs and components, those with the largest shares decide
EXPLORE_EVERY = 5  # runs; as large a share of the pairs and of the candidates is for exploring
JUDGED_DRAWS, JUDGED_SETTINGS = 256, 12  # of θ, and of the measurements that each is compared with
# The posterior is wide while the emulator is unsure, and will shrink towards the draws whose
# emulated means fit best. So this share of the draws counts as much as all the others together.
BEST_FITTING = 0.15
# A mode with fewer runs is less likely for that alone, and would never catch up. A draw is in a
# minor mode if so large a share of the draws lies so many times further from it than is usual.
MINOR_MODE, APART = 0.3, 4.0
RULED_OUT = 2.0  # a θ that misses by z sds counts exp(-(z / RULED_OUT)² / 2) times in the share
ANYWHERE = 0.3  # the share of candidates whose inputs are not those of a pair
JITTER = 1e-10  # a variance that is only rounding, in a surface's standardised units
STEP = 1e-4  # of a latent weight, for the output's slope


@dataclass(frozen=True)
class Focus:
    """Where predictions matter. The first `measured` settings are those of measurements.

    For each output, `grids` holds values of its index. `fit` (setting, index) is the calibrated
    simulator's mean there, and `variance` that of reality's posterior, or infinite where the output
    is not simulated.
    """

    settings: Floats  # (setting, input)
    weight: Floats  # (setting,), summing to 1
    measured: int
    grids: Sequence[Floats]
    fit: Sequence[Floats]
    variance: Sequence[Floats]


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
    draws = _posterior_draws(space, posterior, rng)
    fit = _misfits(space, emulator, focus, draws, rng, allow_for_emulator=False)
    emphasis = np.where(fit <= np.quantile(fit, BEST_FITTING), 1 / BEST_FITTING, 1.0)
    emphasis = _evened_between_modes(draws.reshape(len(draws), -1), emphasis)
    prior = _prior_draws(space, rng)
    misfit = _misfits(space, emulator, focus, prior, rng, allow_for_emulator=True)

    def with_parameters(x: Floats) -> tuple[Floats, Floats]:
        """Points, of which the last are for exploring, and the misfit of each: 0 for the rest."""
        chosen = rng.choice(len(draws), len(x), p=emphasis / emphasis.sum())
        theta, misfits = draws[chosen, group_of(space, x)], np.zeros(len(x))
        if len(prior):
            nearness = 1 / (1 + misfit)
            chosen = rng.choice(len(prior), len(x) // EXPLORE_EVERY, p=nearness / nearness.sum())
            theta[-len(chosen) :], misfits[-len(chosen) :] = prior[chosen, 0], misfit[chosen]
        return np.hstack([x, theta]), misfits

    setting = rng.choice(len(focus.settings), PAIRS, p=focus.weight)
    pairs, misfits = with_parameters(focus.settings[setting])
    candidates = _as_run(
        space, emulator, with_parameters(_candidate_settings(space, focus, rng))[0]
    )
    needs = [
        need
        for part in emulator.parts
        for need in _needs(space, part, pairs, misfits, focus, setting)
    ]
    share = sum(need.share for need in needs) / len(space.outputs)
    needs = sorted(needs, key=lambda need: -need.share)[:MOST_SURFACES]
    gains = [_Gains(space, need, candidates) for need in needs]
    usable = worth(candidates)
    picked: list[int] = []
    while len(picked) < count and usable.any():
        explores = (len(emulator.design) + len(picked)) % EXPLORE_EVERY == 0
        gain = sum(each.of_candidates(explores) for each in gains)
        best = int(np.argmax(usable * (gain + JITTER**2)))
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


def _posterior_draws(space: Space, posterior: Posterior, rng: np.random.Generator) -> Floats:
    """Equally weighted draws of θ: (draw, group, parameter)."""
    theta = posterior.parameter_draws(space)
    return theta[rng.choice(len(theta), JUDGED_DRAWS, p=posterior.weight.ravel())]


def _evened_between_modes(draws: Floats, emphasis: Floats) -> Floats:
    """The emphasis of draws (draw, any), with that of minor modes raised to that of the rest."""
    spread = np.subtract(*np.quantile(draws, [0.75, 0.25], axis=0))
    scaled = draws / np.where(spread > 0, spread, np.inf)
    reach = np.quantile(cdist(scaled, scaled), MINOR_MODE, axis=1)
    is_minor = reach > APART * np.median(reach)
    if not is_minor.any():
        return emphasis
    return np.where(is_minor, emphasis[~is_minor].sum() / is_minor.sum(), emphasis)


def _prior_draws(space: Space, rng: np.random.Generator) -> Floats:
    """Those that meet the constraints, the same in every group: (draw, group, parameter)."""
    shares = rng.random((len(space.parameters), JUDGED_DRAWS))
    theta = np.column_stack(list(map(quantile, space.parameters, shares)))
    return theta[allowed(space, theta), None].repeat(len(space.groups) or 1, axis=1)


def _misfits(
    space: Space,
    emulator: Emulator,
    focus: Focus,
    theta: Floats,
    rng: np.random.Generator,
    allow_for_emulator: bool,
) -> Floats:
    """How far each draw's emulated measurements lie from the fit: a mean square, in sds."""
    squares = []
    for setting in rng.permutation(focus.measured)[: JUDGED_SETTINGS * bool(len(theta))]:
        x = np.tile(focus.settings[setting], (len(theta), 1))
        points = np.hstack([x, theta[:, group_of(space, x)[0]]])
        for part in emulator.parts:
            if _serves(space, part, x)[0] and len(grid := focus.grids[part.output]):
                mean, slopes, variances = _moments(part, _seen_by(space, part, points), grid)
                doubt = (slopes**2 * variances[..., None]).sum(axis=0) * allow_for_emulator
                doubt += focus.variance[part.output][setting]
                squares.append(((mean - focus.fit[part.output][setting]) ** 2 / doubt).mean(axis=1))
    return np.mean(squares, axis=0) if squares else np.zeros(len(theta))


def _candidate_settings(space: Space, focus: Focus, rng: np.random.Generator) -> Floats:
    """Within the inputs' ranges: most are settings that matter, and some lie anywhere."""
    x = focus.settings[rng.choice(len(focus.settings), CANDIDATES, p=focus.weight)]
    anywhere = rng.random(CANDIDATES) < ANYWHERE
    for column, variable in enumerate(space.inputs):
        x[anywhere, column] = quantile(variable, rng.random(anywhere.sum()))
        x[:, column] = x[:, column].clip(variable.low, variable.high)
    return x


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


def _moments(part: Part, points: Floats, grid: Floats) -> tuple[Floats, Floats, Floats]:
    """The output's mean (point, index), its slope in each latent weight (component, point, index),
    and each weight's variance (component, point)."""
    mean, variance = np.stack([each.predict(points) for each in part.surfaces], axis=1)
    basis = part.basis.at(grid)
    output = basis.expand(mean.T)
    nudged = np.array([basis.expand(mean.T + step) for step in STEP * np.eye(len(mean))])
    return output, (nudged - output) / STEP, variance


@dataclass(frozen=True)
class _Need:
    """One surface, its pairs, and what a unit of its variance at each adds to the share.

    `exploring` is what such a unit counts when a run explores.
    """

    part: Part
    surface: Surface
    pairs: Floats
    weight: Floats
    exploring: Floats
    share: float


def _needs(
    space: Space, part: Part, pairs: Floats, misfits: Floats, focus: Focus, setting: Ints
) -> Iterator[_Need]:
    if not ((own := _serves(space, part, pairs)).any() and len(focus.grids[part.output])):
        return
    points = _seen_by(space, part, pairs[own])
    _, slopes, variances = _moments(part, points, focus.grids[part.output])
    total = focus.variance[part.output][setting[own]] + (slopes**2 * variances[..., None]).sum(0)
    plausible = np.exp(-misfits / RULED_OUT**2 / 2)
    for surface, slope, variance in zip(part.surfaces, slopes, variances, strict=True):
        weight = plausible[own] / plausible.sum() * (slope**2 / total).mean(axis=1)
        exploring = (misfits[own] > 0) * (slope**2).mean(axis=1) / np.median(total)
        yield _Need(part, surface, points, weight, exploring, float(weight @ variance))


class _Gains:
    """What each candidate would remove from one surface's share, as runs are picked."""

    def __init__(self, space: Space, need: _Need, candidates: Floats) -> None:
        self._need, self._own = need, _serves(space, need.part, candidates)
        self._points = np.nan_to_num(_seen_by(space, need.part, candidates))
        self._cross = need.surface.covariance(need.pairs, self._points) * self._own
        self._variance = need.surface.predict(self._points)[1]
        self._explained = np.zeros((0, len(candidates)))  # by each run that is picked
        self.noise = need.surface.noise(self._points) * self._own

    def of_candidates(self, explores: bool) -> Floats:
        weight = self._need.exploring if explores else self._need.weight
        return weight @ self._cross**2 / self._variance_of_a_run()

    def condition_on(self, run: int) -> None:
        if not self._own[run]:
            return
        sd = np.sqrt(self._variance_of_a_run()[run])
        before = self._need.surface.covariance(self._points, self._points[[run]])[:, 0] * self._own
        explained = (before - self._explained[:, run] @ self._explained) / sd
        self._cross -= np.outer(self._cross[:, run] / sd, explained)
        self._variance = np.maximum(self._variance - explained**2, 0)
        self._explained = np.vstack([self._explained, explained])

    def _variance_of_a_run(self) -> Floats:
        return self._variance + self.noise + JITTER
