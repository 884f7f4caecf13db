"""Fit a non-stationary process: a warp and a smoothness for each column, and a link."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mmu_cli.gp import evidence
from mmu_cli.gp.crossing import Crossing, find_crossing, uncrossed
from mmu_cli.gp.kernel import GAUSSIAN, MATERN_3_2, MATERN_5_2, PLACED, Kernel, plain_kernel
from mmu_cli.gp.link import Link, link_for, slope_of, to_latent
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.gp.shape import Shape, loss, solve
from mmu_cli.gp.thinning import EXACT_UP_TO, thinned
from mmu_cli.gp.warp import bend
from mmu_cli.problem.arrays import Floats, Ints

SEARCH_RUNS = 300  # scattered runs on which families and starts are compared
TUNING_RUNS = 1500  # and on which the winner is tuned


@dataclass(frozen=True)
class Fit:
    loss: float
    shape: Shape


Tuner = Callable[[Shape, int], Fit]


def learn_process(
    points: Floats, levels: Ints, values: Floats, power: float | None, rng: np.random.Generator
) -> GaussianProcess:
    """`levels` counts each column's levels, or is 0. A `power` fixes the family."""
    kernel = _first_kernel(levels, power, rng)
    distinct = len(np.unique(points, axis=0))
    noisy = distinct < len(np.unique(np.column_stack([points, values]), axis=0))
    mixed = _shuffled(values, rng)
    if np.ptp(values) == 0:
        link = np.array(Link(low=values[0]))
        return GaussianProcess(points, values, *kernel, 1e-20, 1e-24, link)
    whole = find_crossing(points)
    crossed = len(whole.sizes) > 1 and whole.sizes.max() <= TUNING_RUNS
    linked = _can_link(values)

    def tuner(most: int) -> Tuner:
        crossing = whole if crossed else uncrossed(points[mixed[:most]])
        some = values if crossed else values[mixed[:most]]
        return lambda shape, steps: _tune(shape, crossing, some, linked, steps)

    search = tuner(SEARCH_RUNS)
    starts = _starts(kernel, points, values if linked else None)
    best = min((search(start, 60) for start in starts), key=lambda fit: fit.loss)
    shape = (best if power else _choose_families(search, best)).shape
    shape = tuner(TUNING_RUNS)(shape, 100 if crossed or len(values) <= SEARCH_RUNS else 30).shape
    if len(whole.sizes) == 1 and len(values) > EXACT_UP_TO:
        return thinned(shape, points, values, noisy, mixed)
    return _conditioned(shape, whole, points, values, noisy)


def _shuffled(values: Floats, rng: np.random.Generator) -> Ints:
    """A random order that begins with the extreme outputs, which fix the link's range."""
    priority = rng.random(len(values))
    priority[[values.argmin(), values.argmax()]] = -1
    return np.argsort(priority, kind="stable")


def _can_link(values: Floats) -> bool:
    """Ties at an end of the range would reward stretching it without limit."""
    ties = max((values == values.min()).sum(), (values == values.max()).sum())
    return len(values) >= 15 and ties <= max(2, len(values) // 50)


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


def _starts(kernel: Kernel, points: Floats, values: Floats | None) -> list[Shape]:
    """Nothing bent; and the bends that make the design even and the outputs most nearly normal."""
    amounts = np.linspace(-16, 16, 65)
    bends = np.zeros_like(kernel.bends)
    for f in np.flatnonzero(kernel.family <= MATERN_3_2):
        run = np.unique(points[:, kernel.column[f]].clip(0, 1))
        even = np.linspace(0, 1, len(run))
        bends[f, 0] = min(amounts[16:-16], key=lambda a: np.var(bend(run, a) - even) + 1e-5 * a**2)
    amount = 0.0 if values is None else min(amounts, key=lambda a: _abnormality(values, a))
    rough = kernel._replace(bends=bends, rate=2 * kernel.rate)
    return [Shape(kernel, -10.0, 0.0), Shape(rough, -14.0, amount)]


def _abnormality(values: Floats, amount: float) -> float:
    link = link_for(values, amount)
    latent = to_latent(link, values)
    return np.log(latent.std()) + np.log(slope_of(link, latent)).mean()


def _tune(start: Shape, crossing: Crossing, values: Floats, linked: bool, steps: int) -> Fit:
    from scipy.optimize import minimize

    bounds = start.bounds(len(values), linked)
    result = minimize(
        lambda flat: loss(start.with_flat(flat), crossing, values),
        start.flat().clip(*bounds.T),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-6, "maxcor": 30, "maxls": 8},
    )
    return Fit(result.fun, start.with_flat(result.x))


def _choose_families(tune: Tuner, best: Fit) -> Fit:
    """Try each smoothness in all columns, and then the next one in each column alone."""

    def attempt(base: Fit, features: Ints, family: int, steps: int) -> Fit:
        kernel = base.shape.kernel
        families, rate = kernel.family.copy(), kernel.rate.copy()
        rate[features] *= 2.0 ** (families[features] - family)  # rougher ones need longer ranges
        families[features] = family
        return tune(replace(base.shape, kernel=kernel._replace(family=families, rate=rate)), steps)

    smooth = np.flatnonzero(best.shape.kernel.family == MATERN_5_2)
    others = [attempt(best, smooth, family, 40) for family in (GAUSSIAN, MATERN_3_2)]
    best = min(best, *others, key=lambda fit: fit.loss)
    for f in smooth if len(smooth) > 1 else []:
        now = best.shape.kernel.family[f]
        other = MATERN_5_2
        if now == MATERN_5_2:
            other = (
                MATERN_3_2
                if best.shape.kernel.rate[f] == best.shape.kernel.rate.max()
                else GAUSSIAN
            )
        best = min(best, attempt(best, np.array([f]), other, 12), key=lambda fit: fit.loss)
    return best


def _conditioned(
    shape: Shape, crossing: Crossing, points: Floats, values: Floats, noisy: bool
) -> GaussianProcess:
    solver, link, _ = solve(shape, crossing, values)
    variance = evidence.misfit(solver) / len(values)
    nugget = variance * np.exp(shape.log_nugget)
    mean, spread = evidence.leave_one_out(solver)
    surprise = np.mean((solver.values - mean) ** 2 / (variance * spread))
    learned = np.count_nonzero(shape.flat())
    inflation = max(1.0, surprise) * (1 + learned / len(values)) ** 4
    return GaussianProcess(
        points,
        values,
        *shape.kernel,
        variance,
        nugget,
        np.array(link),
        roughness=0.0 if noisy else nugget,
        inflation=float(inflation),
    )
