"""Processes of several structures, each tuned to the runs and then judged on runs left out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.gp import likelihood
from mmu_cli.gp.crossing import Crossing
from mmu_cli.gp.hyperparameters import (
    LEVELS_PRIORS,
    Data,
    Hyperparameters,
    Structure,
    Tuning,
    solve,
)
from mmu_cli.gp.kernel import (
    BLEND,
    GAUSSIAN,
    PLACED,
    RIDGE,
    Kernel,
    features_of,
    is_continuous,
    plain_kernel,
)
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.gp.solver import Solver
from mmu_cli.gp.warp import bend, from_latent, link_for, slope_of, to_latent

SEARCH_RUNS = 250  # of a larger design, on which the structures are tried
TUNING_RUNS = 600  # on which the best are tuned further. Past this, tuning fits little away
STEPS, FEW_STEPS = 80, 30  # of L-BFGS: from a start, and from a mode or with few numbers free
FEWEST_FOR_LINK = 15
AMOUNTS = np.linspace(-16, 16, 33)  # the bends that are tried for a start
# In a crossed design the faint patterns within a factor's rows outweigh, in the likelihood, the
# gaps between the rows. A nugget that is held up while tuning hides those patterns, and is then let
# down. Each start says whether the kernel is squared exponential, whether it has a link, and this.
CROSSED_STARTS = (
    (False, False, 1e-7),
    (False, True, 1e-4),
    (True, True, 1e-7),
    (True, True, 1e-5),
    (True, False, 1e-4),
)
LET_DOWN = 1e-4
FITTED_A_COLUMN, MOST_LEVERAGE = 2.5, 0.7  # of a factor's rows, so many are used up by the tuning
# Leverage is a first-order measure. With this power on it, left-out errors matched those at new
# points on the development functions; with 1, they fell short where the runs were fewest.
LEVERAGE_POWER = 1.25


@dataclass(frozen=True)
class Candidate:
    """Hyperparameters at the mode of a structure's posterior, and the loss there."""

    chosen: Hyperparameters
    structure: Structure
    loss: float = np.inf

    def tuned(self, data: Data, steps: int) -> "Candidate":
        chosen, loss = Tuning(self.chosen, self.structure, data).mode(steps)
        return Candidate(chosen, self.structure, loss)


@dataclass(frozen=True)
class Judged:
    """A candidate given all the runs, and each run's latent error and its variance when left out.

    `error` is the mean absolute error in the outputs' units.
    """

    candidate: Candidate
    process: GaussianProcess
    miss: Floats
    variance: Floats
    error: float
    weights: Floats  # K⁻¹y

    @property
    def latent_mean(self) -> Floats:
        return to_latent(self.process.link, self.process.values) - self.miss

    @property
    def mean(self) -> Floats:
        return from_latent(self.process.link, self.latent_mean)

    @property
    def slope(self) -> Floats:
        return slope_of(self.process.link, self.latent_mean)


def search(
    data: Data, levels: Ints, log_spans: Floats, power: float | None, rng: np.random.Generator
) -> list[Candidate]:
    """Tune each structure: stationary, warped and linked, each of those with a ridge, and plain.

    `levels` counts each column's levels, or is 0. A `power` fixes the kernel's family.
    """
    few, crossed = data.at_most(SEARCH_RUNS), len(data.crossing.sizes) > 1
    bends = np.column_stack([log_spans, np.zeros(len(levels))])
    kernel = _first_kernel(levels, bends, power, rng)
    short = kernel._replace(rate=np.full(len(kernel.rate), _rate_for_spacing(few)))
    rigid = Structure(bends, False, False, priors=LEVELS_PRIORS if levels.all() else {})
    stationary = Candidate(Hyperparameters(short, -10.0), rigid)
    linked = _may_link(few.values)
    warped = Candidate(
        Hyperparameters(_evened(kernel, few), -14.0, _straightening_bend(few) if linked else 0.0),
        replace(rigid, warped=True, linked=linked),
    )
    found = [stationary.tuned(few, FEW_STEPS + 10), warped.tuned(few, STEPS)]
    if power is None and not crossed:
        plain = Hyperparameters(_squared_exponential(short), -12.0)
        found.append(replace(stationary, chosen=plain).tuned(few, FEW_STEPS))
    if crossed:
        found += [_held_up(warped, *start).tuned(few, 2 * FEW_STEPS) for start in CROSSED_STARTS]
    elif (kernel.family == BLEND).sum() > 1:
        best = min(found[:2], key=attrgetter("loss"))
        starts = _across_curvature(best, few, rng), _along_gradient(found[0], few, rng)
        found += [start.tuned(few, STEPS) for start in starts]
        found.sort(key=attrgetter("loss"))
        found[0] = found[0].tuned(few, STEPS)
    if few is data:
        return found
    found.sort(key=lambda candidate: judge(candidate, few).error)
    more = data.at_most(TUNING_RUNS)
    return [each.tuned(more, FEW_STEPS) for each in found[:2]] + found[2:]


def judge(candidate: Candidate, data: Data) -> Judged:
    """Condition on the runs, and leave out each, or in a crossed design each row of a factor."""
    chosen = candidate.chosen
    if candidate.structure.least_nugget:
        chosen = replace(chosen, log_nugget=chosen.log_nugget + np.log(LET_DOWN))
    solver, link, variance = solve(chosen, data)
    while not variance > 0 and chosen.log_nugget < 0:  # more runs may need a larger nugget
        chosen = replace(chosen, log_nugget=chosen.log_nugget + 2)
        solver, link, variance = solve(chosen, data)
    values, restore = data.values[data.crossing.order], np.argsort(data.crossing.order)
    folds = list(_level_folds(solver, data.crossing)) or [
        _run_fold(solver, chosen, candidate.structure, data)
    ]
    error = sum(
        np.abs(from_latent(link, solver.values - fold.miss) - values)[fold.typical].mean()
        for fold in folds
    )
    miss, spread, _ = max(
        folds, key=lambda fold: np.mean(np.abs(fold.miss) / np.sqrt(fold.variance))
    )
    numbers = {"variance": variance, "nugget": variance * np.exp(chosen.log_nugget)}
    process = GaussianProcess.of(
        chosen.kernel, data.points, data.values, link, **numbers, nugget_shares=data.noise
    )
    return Judged(
        candidate,
        process,
        miss[restore],
        variance * spread[restore],
        float(error),
        solver.weights / variance,
    )


class Fold(NamedTuple):
    """Each run's latent error and its variance when left out, and whether it is like a new run."""

    miss: Floats
    variance: Floats
    typical: Flags


def _run_fold(solver: Solver, chosen: Hyperparameters, structure: Structure, data: Data) -> Fold:
    mean, variance = likelihood.leave_one_out(solver)
    miss = solver.values - mean
    if len(solver.owns) == 1 and len(miss) <= TUNING_RUNS:
        miss /= (1 - Tuning(chosen, structure, data).leverages()) ** LEVERAGE_POWER
    return Fold(miss, variance, np.ones(len(miss), dtype=bool))


def _level_folds(solver: Solver, crossing: Crossing) -> Iterator[Fold]:
    """One for each continuous factor of a crossed design.

    Without one value of a single column, the gap is doubled, which makes up for the tuning. Without
    its first or last the process must extrapolate, as at no new run.
    """
    sizes = crossing.sizes
    for factor, size in enumerate(sizes if len(sizes) > 1 else ()):
        columns = solver.kernel.column[solver.owns[factor] & is_continuous(solver.kernel)]
        columns = columns[np.ptp(crossing.points[:, columns], axis=0) > 0]
        if size < 3 or not len(columns):
            continue
        mean, variance = likelihood.leave_level_out(solver, factor)
        miss, inner = solver.values - mean, np.ones(size, dtype=bool)
        if len(columns) > 1:
            miss /= 1 - min(FITTED_A_COLUMN * len(columns) / size, MOST_LEVERAGE)
        elif size >= 5:
            run = crossing.points[crossing.bounds[factor] : crossing.bounds[factor + 1], columns[0]]
            inner = (run > run.min()) & (run < run.max())
        yield Fold(miss, variance, inner[np.indices(tuple(sizes))[factor].ravel()])


def _held_up(start: Candidate, smooth: bool, linked: bool, least_nugget: float) -> Candidate:
    kernel, linked = start.chosen.kernel, linked and start.structure.linked
    kernel = (_squared_exponential(kernel) if smooth else kernel)._replace(rate=2 * kernel.rate)
    structure = replace(start.structure, linked=linked, least_nugget=least_nugget)
    return Candidate(Hyperparameters(kernel, -12.0, start.chosen.amount * linked), structure)


def _squared_exponential(kernel: Kernel) -> Kernel:
    """With that in place of each blend, which leaves the fewest numbers to tune."""
    blend = kernel.family == BLEND
    shares = np.where(blend[:, None], [1.0, 0.0], kernel.shares)
    return kernel._replace(family=np.where(blend, GAUSSIAN, kernel.family), shares=shares)


def _first_kernel(
    levels: Ints, bends: Floats, power: float | None, rng: np.random.Generator
) -> Kernel:
    """A column of three levels or more also places them in a plane, so that some can be alike."""
    placed = np.repeat(np.flatnonzero(levels > 2), 2)
    columns = np.concatenate([np.arange(len(levels)), placed])
    kernel = plain_kernel(list(columns), levels[columns], power)
    kernel.family[len(levels) :] = PLACED
    if power is None:
        kernel.family[kernel.family == GAUSSIAN] = BLEND
    kernel.shares[kernel.family == BLEND] = 0.88, 0.005
    positions = rng.normal(0, 0.3, (len(columns), levels.max()))
    return kernel._replace(
        positions=positions * (kernel.family == PLACED)[:, None], bends=bends[columns]
    )


def _rate_for_spacing(data: Data) -> float:
    """One that resolves what the runs can. From a long length-scale, a peak looks like noise."""
    runs, columns = data.points.shape
    return max(1.0, min(runs ** (1 / columns) / 2, 8.0))


def _may_link(values: Floats) -> bool:
    """Ties at an end of the outputs' range would reward a link that stretches it for ever."""
    ties = max((values == values.min()).sum(), (values == values.max()).sum())
    return bool(len(values) >= FEWEST_FOR_LINK and ties <= max(2, len(values) // 50))


def _straightening_bend(data: Data) -> float:
    """The link under which a sum of parabolas, or of lines if runs are few, is likeliest."""
    runs, columns = data.points.shape
    powers = [data.points**power for power in (1, 2)[: 1 + (runs > 4 * columns)]]
    span = np.linalg.qr(np.column_stack([np.ones(runs), *powers])).Q

    def loss(amount: float) -> float:
        link = link_for(data.values, amount)
        latent = to_latent(link, data.values)
        left = np.sum((latent - span @ (span.T @ latent)) ** 2) + 1e-24
        return runs / 2 * np.log(left) + np.log(slope_of(link, latent)).sum() + amount**2 / 32

    return min(AMOUNTS, key=loss)


def _evened(kernel: Kernel, data: Data) -> Kernel:
    """Each unbent column bent so that its runs are evenly spaced, as their designer meant."""
    bends, mild = kernel.bends.copy(), AMOUNTS[np.abs(AMOUNTS) <= 8]
    for f in np.flatnonzero(is_continuous(kernel) & (bends[:, 0] == 0)):
        run = np.unique(data.points[:, kernel.column[f]].clip(0, 1))
        even = np.linspace(0, 1, len(run))
        bends[f, 0] = mild[np.argmin([np.var(bend(run, a) - even) + 1e-5 * a**2 for a in mild])]
    return kernel._replace(bends=bends)


def _across_curvature(plain: Candidate, data: Data, rng: np.random.Generator) -> Candidate:
    """A start with a ridge in the direction where the slope changes most, as across a kink."""
    kernel, slopes = plain.chosen.kernel, _slopes(plain, data, rng)
    blend = kernel.family == BLEND
    shares = kernel.shares.copy()
    shares[blend, 0] /= np.e + (1 - np.e) * shares[blend, 0]  # its odds, over e
    shares[blend, 1] = shares[blend, 1].clip(3e-4)
    ridged = _with_ridge(
        kernel._replace(shares=shares),
        slopes - slopes.mean(axis=1, keepdims=True),
        kernel.rate[blend].max(),
        kernel.shares[blend, 0].max(),
    )
    start = replace(plain.chosen, kernel=ridged, log_nugget=max(plain.chosen.log_nugget, -14))
    return Candidate(start, replace(plain.structure, warped=True))


def _along_gradient(plain: Candidate, data: Data, rng: np.random.Generator) -> Candidate:
    """A fresh start in which a ridge along the steepest direction does most of the work."""
    kernel = plain.chosen.kernel
    blend = kernel.family == BLEND
    faint = kernel._replace(
        rate=np.where(blend, 0.6, kernel.rate),
        shares=np.where(blend[:, None], [0.12, 0.05], kernel.shares),
    )
    ridged = _with_ridge(faint, _slopes(plain, data, rng), 1.6, 0.73)
    return Candidate(Hyperparameters(ridged, -10.0), replace(plain.structure, warped=True))


def _slopes(candidate: Candidate, data: Data, rng: np.random.Generator) -> Floats:
    """Of the latent mean by each warped column, at shuffled runs: (feature, point)."""
    kernel = candidate.chosen.kernel
    solver, _, _ = solve(candidate.chosen, data)
    at = features_of(kernel, rng.permuted(np.tile(data.points, (2, 1)), axis=0)[:200])
    return (
        kernel.rate[:, None]
        * likelihood.mean_slopes(solver, at)
        * (kernel.family == BLEND)[:, None]
    )


def _with_ridge(kernel: Kernel, slopes: Floats, rate: float, amplitude: float) -> Kernel:
    """One more feature, along the slopes' leading direction (their active subspace)."""
    direction = np.linalg.eigh(slopes @ slopes.T).eigenvectors[:, -1] * (kernel.family == BLEND)
    shear = np.pad(kernel.shear, (0, 1))
    shear[-1, :-1] = direction / (direction[np.abs(direction).argmax()] or 1.0)
    return Kernel(
        np.append(kernel.column, RIDGE),
        np.append(kernel.family, BLEND),
        np.append(kernel.rate, rate),
        np.pad(kernel.bends, [(0, 1), (0, 0)]),
        np.pad(kernel.positions, [(0, 1), (0, 0)]),
        shear,
        kernel.power,
        np.vstack([kernel.shares, [amplitude, 0.05]]),
    )
