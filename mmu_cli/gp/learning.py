"""Fit a non-stationary process: a warp and a smoothness for each column, and a link."""

from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.gp import evidence
from mmu_cli.gp.crossing import Crossing, find_crossing, uncrossed
from mmu_cli.gp.kernel import GAUSSIAN, MATERN_5_2, PLACED, Kernel, plain_kernel
from mmu_cli.gp.link import Link
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.gp.search import Search
from mmu_cli.gp.shape import solve
from mmu_cli.gp.thinning import EXACT_UP_TO, thinned
from mmu_cli.gp.validation import Validated

SEARCH_RUNS = 250  # of a larger design, on which shapes are compared; the winner is tuned on more


def learn_process(
    points: Floats, levels: Ints, values: Floats, power: float | None, rng: np.random.Generator
) -> GaussianProcess:
    """`levels` counts each column's levels, or is 0. A `power` fixes the family.

    Repeated points are taken for the runs of a noisy simulator.
    """
    kernel, whole = _first_kernel(levels, power, rng), find_crossing(points)
    largest, mixed = whole.sizes.max(), _shuffled(values, rng)
    if np.ptp(values) == 0:
        link = np.array(Link(low=values[0]))
        return GaussianProcess(points, values, *kernel, 1e-20, 1e-24, link)
    distinct, run = np.unique(points, axis=0, return_inverse=True)
    noisy = len(distinct) < len(points)
    may_shear = len(whole.sizes) == 1  # a shear would tie the factors together
    if largest <= SEARCH_RUNS and not noisy:
        best = Search(whole, values).best(kernel, may_shear)
    else:
        means = np.bincount(run, values) / np.bincount(run)  # a repeat would give itself away
        few = _some(distinct, means, _shuffled(means, rng)[:SEARCH_RUNS])
        more = (
            Search(whole, values)
            if largest <= EXACT_UP_TO
            else _some(points, values, mixed[:EXACT_UP_TO])
        )
        start = few.best(kernel, may_shear).shape
        start = replace(start, log_nugget=max(start.log_nugget, -8)) if noisy else start
        best = more.judge(more.tune(start, 30)[1])
    if largest > EXACT_UP_TO:
        return thinned(best.shape, points, values, noisy, mixed)
    return _conditioned(best, whole, points, values, noisy)


def _some(points: Floats, values: Floats, rows: Ints) -> Search:
    return Search(uncrossed(points[rows]), values[rows])


def _shuffled(values: Floats, rng: np.random.Generator) -> Ints:
    """A random order that begins with the extreme outputs, which fix the link's range."""
    priority = rng.random(len(values))
    priority[[values.argmin(), values.argmax()]] = -1
    return np.argsort(priority, kind="stable")


def _first_kernel(levels: Ints, power: float | None, rng: np.random.Generator) -> Kernel:
    """A column of three levels or more also places them in a plane, so that some can be alike."""
    placed = np.repeat(np.flatnonzero(levels > 2), 2)
    columns = np.concatenate([np.arange(len(levels)), placed])
    kernel = plain_kernel(list(columns), levels[columns], power)
    kernel.family[len(levels) :] = PLACED
    if power is None:
        kernel.family[kernel.family == GAUSSIAN] = MATERN_5_2
    positions = rng.normal(0, 0.3, (len(columns), levels.max()))
    return kernel._replace(positions=positions * (kernel.family == PLACED)[:, None])


def _conditioned(
    best: Validated, crossing: Crossing, points: Floats, values: Floats, noisy: bool
) -> GaussianProcess:
    """A shape chosen to fit these runs flatters itself, the more so the more numbers it learned."""
    shape = best.shape
    solver, link, _ = solve(shape, crossing, values)
    variance = evidence.misfit(solver) / len(values)
    nugget = variance * np.exp(shape.log_nugget)
    flattery = (1 + np.count_nonzero(shape.flat()) / len(values)) ** 6
    return GaussianProcess(
        points,
        values,
        *shape.kernel,
        variance,
        nugget,
        np.array(link),
        roughness=0.0 if noisy else nugget,
        inflation=float(max(1.0, best.surprise) * flattery),
    )
