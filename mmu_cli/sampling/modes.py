"""Where chains start: at the best of many local optima, with the curvature there.

R-hat cannot see a mode that no chain finds, and chains started from the prior often miss the one
that holds nearly all the mass.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.generics import Implementer
from mmu_cli.errors import BadInput
from mmu_cli.problem.streams import stream
from mmu_cli.sampling.chain import evaluate
from mmu_cli.sampling.priors import (
    CORRELATION,
    GAMMA,
    LEVEL,
    Prior,
    draw_values,
    quantiles,
    table_of,
    values_of,
)
from mmu_cli.sampling.target import Target
from mmu_cli.sampling.threads import in_threads

SEARCHES = 16
CANDIDATES = 16  # random points behind each search's start
MOST_CLIMBED = 50  # entries in one search, whose cost is about cubic in them
DISTINCT = 6.0  # in sds of the best optimum: two that are further apart each get a chain
VALLEY = 8.0  # the fall in log density, halfway between two optima, that makes them two modes
MOST_MODES = 6
RIVAL = 12.0  # an optimum this far below the best, in log density, may yet hold its share of mass
SETTLED = 0.02  # a search ends at a step that gains less log density than this
FIRST_STEP = 1.0  # of a search, at most, in the priors' sds
OFFSET = 1e6  # of the loss, which makes L-BFGS's relative tolerance an absolute one
GUESSING_DRAWS = 96  # from which a model guesses its latents
CLEAR = 1.0  # the log of the odds at which the mode with those is preferred to that with none

Density = Callable[[Floats], Floats]


class Box(NamedTuple):
    """The width of each entry's prior, and its bounds, a little inside the true ones."""

    spread: Floats
    lower: Floats
    upper: Floats


def box_of(priors: tuple[Prior, ...]) -> Box:
    spread = np.array([np.ptp(quantiles(prior, np.array([0.16, 0.84]))) / 2 for prior in priors])
    lower, upper = np.array([(prior.lower, prior.upper) for prior in priors]).T
    return Box(spread, lower + 1e-9 * spread, upper - 1e-9 * spread)


class Start(NamedTuple):
    """The best local optima, best first, as whole vectors; and the covariance about the first."""

    points: Floats
    laplace: Floats

    def spread_over(self, count: int, parameters: Ints) -> Floats:
        """So many points: those that are distinct, and then some from last to best."""
        others = np.linspace(len(self.points) - 1, 0, count).round().astype(int)
        return self.points[np.append(self._distinct(parameters), others)[:count]]

    def modes(self, density: Density, parameters: Ints) -> Floats:
        """The best point in each mode. Between two modes there is a valley, seen from both."""

        def faces_valley(point: Floats, other: Floats) -> bool:
            halfway = point.copy()
            halfway[parameters] = (point + other)[parameters] / 2
            return bool(np.subtract(*density(np.array([point, halfway]))) > VALLEY)

        found: list[Floats] = []
        for point in self.points[self._distinct(parameters)]:
            if all(faces_valley(point, each) and faces_valley(each, point) for each in found):
                found.append(point)
        return np.array(found[:MOST_MODES])

    def _distinct(self, parameters: Ints) -> list[int]:
        root = np.linalg.cholesky(self.laplace[np.ix_(parameters, parameters)])
        white, found = self.points[:, parameters] @ np.linalg.inv(root).T, [0]
        for at, point in enumerate(white):
            if np.linalg.norm(white[found] - point, axis=1).min() > DISTINCT:
                found.append(at)
        return found


def first_start(target: Target, models: Sequence[Implementer], box: Box, seed: int) -> Start:
    """With no latents or, if their mode holds more mass, with those that the model guesses."""
    model, plain = models[0], start_given(np.zeros(target.latents.size), target, models, box, seed)
    if not target.latents.guess:
        return plain
    values = _plausible_values(target, model, box, plain, stream(seed, "latents"))
    if len(values) < GUESSING_DRAWS // 8 or not (guess := target.latents.guess(values)).any():
        return plain

    def log_mass(start: Start) -> float:
        x, moving = start.points[:1], np.flatnonzero(start.laplace.diagonal())
        volume = np.linalg.slogdet(start.laplace[np.ix_(moving, moving)])[1] / 2
        return float(evaluate(model, x)[0] + target.latents.log_mass(x[0]) + volume)

    rival = start_given(guess, target, models, box, seed)
    return rival if log_mass(rival) > log_mass(plain) + CLEAR else plain


def _plausible_values(
    target: Target, model: Implementer, box: Box, start: Start, rng: np.random.Generator
) -> Floats:
    """(draw, entry): parameters from twice the spread about the best point, and others' priors."""
    moved, points = target.parameters, np.tile(start.points[0], (GUESSING_DRAWS, 1))
    root = np.linalg.cholesky(start.laplace[np.ix_(moved, moved)])
    points[:, moved] += 2 * rng.standard_normal((len(points), len(moved))) @ root.T
    points[:, moved] = points[:, moved].clip(box.lower[moved], box.upper[moved])
    points = points[np.isfinite(evaluate(model, points)), : len(target.priors)]
    values = values_of(table_of(target.priors), points)
    for entry in np.setdiff1d(np.arange(len(target.priors)), moved):
        values[:, entry] = draw_values(target.priors[entry], rng.random(len(values)))
    return values


def start_given(
    latents: Floats, target: Target, models: Sequence[Implementer], box: Box, seed: int
) -> Start:
    """The optima of the target's density, with these latents held. Each thread has a model."""

    def whole(points: Floats) -> Floats:
        vectors = np.empty((len(points), points.shape[1] + len(latents)))
        vectors[:, : points.shape[1]], vectors[:, points.shape[1] :] = points, latents
        return vectors

    def density_of(own: Implementer) -> Density:
        return lambda points: evaluate(own, whole(points))

    exact, rough = density_of(models[0]), list(map(density_of, models))
    if target.new_screen and target.guess is not None:
        likely = _likely(target)[None]
        if np.isfinite(exact(likely)[0]):
            new_screen = target.new_screen(likely)
            rough = [density_of(new_screen()) for _ in models]
    optima = _optima(target, rough, exact, box, stream(seed, "optima"))
    return Start(whole(optima), _laplace(target, rough[0], optima[0], box))


def _likely(target: Target) -> Floats:
    """Its guess, and where it has none, the priors' medians."""
    medians = np.array([quantiles(prior, np.array([0.5]))[0] for prior in target.priors])
    return (
        medians if target.guess is None else np.where(np.isnan(target.guess), medians, target.guess)
    )


def _optima(
    target: Target, densities: list[Density], judge: Density, box: Box, rng: np.random.Generator
) -> Floats:
    """The best local optima, best first: (optimum, entry). All share their costly entries.

    They are sought on `densities`, one for each thread, which may be cheap likenesses of the
    `judge` that ranks them.

    Very many nuisances are shared too, and are fitted a block at a time.
    """
    free, shared = np.concatenate([target.parameters, *target.nuisances]), target.costly
    if is_large := len(free) > MOST_CLIMBED:
        free, shared = target.parameters, target.nuisances + target.costly

    def climb(own: Density, start: Floats) -> Iterator[Floats]:
        yield _climb(target, own, start, free, box)

    density = densities[0]
    starts = _starts(target, density, shared, box, rng)
    points = np.concatenate(in_threads(climb, densities, starts))
    best = points[density(points).argmax()]
    for entries in shared:
        points[:, entries] = _climb(target, density, best, entries, box)[entries]
    if is_large:
        points = np.concatenate(in_threads(climb, densities, list(points)))
    heights = judge(points)
    order = np.argsort(-heights, kind="stable")
    return points[order[heights[order] > heights.max() - RIVAL]]


def _starts(
    target: Target, density: Density, shared: tuple[Ints, ...], box: Box, rng: np.random.Generator
) -> list[Floats]:
    """Every other one is the best of a few random points. The first few hold the guessed θ.

    The target's hints follow them.
    """
    guess = np.full(len(target.priors), np.nan) if target.guess is None else target.guess
    starts: list[Floats] = []
    likely = _likely(target)
    for _ in range(200):  # constraints may leave little room
        count = SEARCHES * CANDIDATES
        points = np.column_stack([_scattered(prior, count, rng) for prior in target.priors])
        for entries in shared:
            points[:, entries] = likely[entries]
        guided = points[: count // 4]
        guided[:] = np.where(np.isnan(guess), guided, guess)
        points = points.clip(box.lower, box.upper)
        heights = np.nan_to_num(density(points), nan=-np.inf, neginf=-np.inf)
        best = heights.reshape(SEARCHES, -1).argmax(axis=1) + CANDIDATES * np.arange(SEARCHES)
        blind = best - best % CANDIDATES  # a narrow mode is seldom the best of a few
        best[1::2] = np.where(np.isfinite(heights[blind]), blind, best)[1::2]
        starts += list(points[best[np.isfinite(heights[best])]])
        if len(starts) >= SEARCHES // 2:
            break
    if not starts:
        raise BadInput("no value of the parameters meets the constraints and the priors")
    hints = np.zeros((0, len(likely))) if target.hints is None else target.hints
    hinted = np.where(np.isnan(hints), likely, hints).clip(box.lower, box.upper)
    return [*starts, *hinted[np.isfinite(density(hinted))]]


def _scattered(prior: Prior, count: int, rng: np.random.Generator) -> Floats:
    """Draws from the prior; but a vague one may hide a mode far out, so those range wider."""
    if prior.kind == GAMMA and prior.a <= 1:
        return np.repeat(rng.uniform(-8, 12, count // CANDIDATES), CANDIDATES)
    if prior.kind == CORRELATION:
        return np.exp(rng.uniform(-3, 3, count) / 5)
    return quantiles(prior, rng.random(count))


def _climb(target: Target, density: Density, start: Floats, entries: Ints, box: Box) -> Floats:
    """The local optimum in those of the entries that are continuous, by L-BFGS."""
    from scipy.optimize import minimize

    entries = np.array([each for each in entries if target.priors[each].kind != LEVEL], dtype=int)
    if not len(entries):
        return start
    spread, upper = box.spread[entries], box.upper[entries]
    points = np.tile(start, (1 + len(entries), 1))
    rows = 1 + np.arange(len(entries))
    floor = density(start[None])[0] - 1

    def loss(scaled: Floats, unit: Floats) -> tuple[float, Floats]:
        here = scaled * unit
        step = np.where(here + 1e-6 * spread < upper, 1e-6, -1e-6)
        points[:, entries] = here
        points[rows, entries] += step * spread
        heights = density(points)
        if not np.isfinite(heights).all():
            return OFFSET - floor, np.zeros(len(entries))
        return OFFSET - heights[0], (heights[0] - heights[1:]) / step * (unit / spread)

    # Within bounds, L-BFGS's first step is the gradient itself, which can leap to a far corner.
    slope = float(np.linalg.norm(loss(start[entries] / spread, spread)[1]))
    unit = spread * np.sqrt(FIRST_STEP / max(slope, FIRST_STEP))
    result = minimize(
        loss,
        start[entries] / unit,
        args=(unit,),
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([box.lower[entries], upper]) / unit[:, None],
        options={"maxiter": 20 + 2 * len(entries), "ftol": SETTLED / OFFSET},
    )
    points[0, entries] = result.x * unit
    return points[0].clip(box.lower, box.upper)


def _laplace(target: Target, density: Density, mode: Floats, box: Box) -> Floats:
    """The inverse curvature within each block, and nowhere wider than the prior."""
    covariance = np.zeros((len(mode), len(mode)))
    for entries in filter(len, (target.parameters, *target.nuisances, *target.costly)):
        scale = np.array([_width(density, mode, entry, box) for entry in entries])
        curvature, vectors = np.linalg.eigh(_curvature(density, mode, entries, scale, box))
        precision = vectors * np.abs(curvature) @ vectors.T
        precision += np.diag((scale / box.spread[entries]) ** 2)
        covariance[np.ix_(entries, entries)] = np.linalg.inv(precision) * np.outer(scale, scale)
    return covariance


def _width(density: Density, mode: Floats, entry: int, box: Box) -> float:
    """About half the distance along one entry over which the density falls by a half nat."""
    width = box.spread[entry] / 2
    for _ in range(12):
        points = np.tile(mode, (3, 1))
        points[1:, entry] += width, -width
        heights = density(points)
        fall = heights[0] - heights[1:][np.isfinite(heights[1:])]
        if len(fall) and fall.mean() < 0.5:
            break
        width /= np.clip(np.sqrt(8 * fall.mean()), 2, 10) if len(fall) else 4
    return float(width)


def _curvature(density: Density, mode: Floats, entries: Ints, scale: Floats, box: Box) -> Floats:
    """Minus the second differences, in units of `scale`."""
    centre = mode.copy()
    centre[entries] = mode[entries].clip(box.lower[entries] + scale, box.upper[entries] - scale)
    first, second = np.array(list(combinations_with_replacement(range(len(entries)), 2))).T
    shifts = np.zeros((1 + len(first), len(mode)))
    shifts[1 + np.arange(len(first)), entries[first]] = scale[first]
    shifts[1 + np.arange(len(first)), entries[second]] = scale[second]
    heights = density(centre + np.concatenate([shifts, -shifts[1:]]))
    with np.errstate(invalid="ignore"):
        along = 2 * heights[0] - heights[1:].reshape(2, -1).sum(axis=0)
        single = along[first == second]
        mixed = (along - single[first] - single[second]) / 2
    curvature = np.zeros((len(entries), len(entries)))
    curvature[first, second] = curvature[second, first] = np.where(np.isfinite(mixed), mixed, 0)
    np.fill_diagonal(curvature, np.where(np.isfinite(single), single, 1))
    return curvature
