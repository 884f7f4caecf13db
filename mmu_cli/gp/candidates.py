"""The search for candidates: processes of several structures, each tuned to the runs."""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.gp import likelihood
from mmu_cli.gp.hyperparameters import (
    LEVELS_PRIORS,
    Data,
    Hyperparameters,
    Structure,
    solve,
)
from mmu_cli.gp.judging import TUNING_RUNS, Candidate, judge
from mmu_cli.gp.kernel import (
    BLEND,
    GAUSSIAN,
    MATERN_5_2,
    PLACED,
    RIDGE,
    Kernel,
    features_of,
    is_continuous,
    plain_kernel,
)
from mmu_cli.gp.warp import bend, link_for, slope_of, to_latent

SEARCH_RUNS = 250  # of a larger design, on which the structures are tried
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


def search(
    data: Data, levels: Ints, log_spans: Floats, power: float | None, rng: np.random.Generator
) -> list[Candidate]:
    """Tune each structure: stationary, warped and linked, those with a ridge, and two plain ones.

    `levels` counts each column's levels, or is 0. A `power` fixes the kernel's family.
    """
    few, crossed = data.at_most(SEARCH_RUNS), len(data.crossing.sizes) > 1
    bends = np.column_stack([log_spans, np.zeros(len(levels))])
    kernel = _first_kernel(levels, bends, power, rng)
    short = kernel._replace(rate=np.full(len(kernel.rate), _rate_for_spacing(few)))
    rigid = Structure(bends, False, False, priors=LEVELS_PRIORS if levels.all() else {})
    stationary = Candidate(Hyperparameters(short, -10.0), rigid)
    linked = may_link(few.values)
    warped = Candidate(
        Hyperparameters(_evened(kernel, few), -14.0, _straightening_bend(few) if linked else 0.0),
        replace(rigid, warped=True, linked=linked),
    )
    found = [stationary.tuned(few, FEW_STEPS + 10), warped.tuned(few, STEPS)]
    if power is None and not crossed:
        plain = (Hyperparameters(_of_family(short, each), -12.0) for each in (GAUSSIAN, MATERN_5_2))
        found += [replace(stationary, chosen=each).tuned(few, FEW_STEPS) for each in plain]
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


def _held_up(start: Candidate, smooth: bool, linked: bool, least_nugget: float) -> Candidate:
    kernel, linked = start.chosen.kernel, linked and start.structure.linked
    kernel = (_of_family(kernel, GAUSSIAN) if smooth else kernel)._replace(rate=2 * kernel.rate)
    structure = replace(start.structure, linked=linked, least_nugget=least_nugget)
    return Candidate(Hyperparameters(kernel, -12.0, start.chosen.amount * linked), structure)


def _of_family(kernel: Kernel, family: int) -> Kernel:
    """With that in place of each blend, which leaves the fewest numbers to tune."""
    blend = kernel.family == BLEND
    shares = np.where(blend[:, None], [1.0, 0.0], kernel.shares)
    return kernel._replace(family=np.where(blend, family, kernel.family), shares=shares)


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


def may_link(values: Floats) -> bool:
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
    ridged = with_ridge(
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
    ridged = with_ridge(faint, _slopes(plain, data, rng), 1.6, 0.73)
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


def with_ridge(kernel: Kernel, slopes: Floats, rate: float, amplitude: float) -> Kernel:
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
