"""A Gaussian process's moments at the measured settings, as θ and its hyperparameters change.

The kernel is a product, so the inputs' share of each correlation is kept while θ moves, unless
a shear has mixed θ into it.
"""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.compiled.decorators import implements, lean
from mmu_cli.compiled.linalg import subtract_gram
from mmu_cli.compiled.moments import Query, Sampled, moments
from mmu_cli.gp.crossing import find_crossing
from mmu_cli.gp.kernel import correlate_among, place, set_rates
from mmu_cli.gp.link import Link, from_latent, slope_of
from mmu_cli.gp.solver import (
    Solver,
    condition,
    correlate_with_runs,
    factorise,
    new_solver,
    whitened_size,
)
from mmu_cli.sampling.memo import Memo, look_up, new_memo

if TYPE_CHECKING:
    from mmu_cli.gp.process import GaussianProcess


class Side(NamedTuple):
    """The features that need the inputs, or those that do not, and the correlations in them."""

    moves: int  # 1 if it needs θ
    entries: Ints  # (point, column): θ's entry of the sampled vector, or -1 for an input
    used: Flags  # (feature,)
    used_by_factor: Flags
    points: Floats
    features: Floats
    with_runs: Floats  # (slot, point, row)
    among: Floats  # (slot, point, point)


class GpSource(NamedTuple):
    solvers: tuple[Solver, Solver]
    sampled: Sampled
    memo: Memo
    state: Floats  # (slot, 2): the variance, and the runs' log-likelihood
    group: Ints
    inputs: Side
    thetas: Side
    cross: Floats
    explained: Floats
    slopes: Floats
    link: Link
    inflation: float
    roughness: float


def gp_source(process: "GaussianProcess", query: Query, sampled: Sampled) -> GpSource:
    if sampled.entries:
        crossing = find_crossing(process.points)
        first, second = (new_solver(process.kernel, crossing, process.values) for _ in range(2))
    else:
        first = second = process.solver
    is_theta, settings = query.entries[0, process.column] >= 0, len(query.settings)
    takes = (process.shear != 0) | np.eye(len(is_theta), dtype=bool)
    needs_inputs = takes @ ~is_theta

    def side(used: Flags, points: Floats, entries: Ints) -> Side:
        count, moves = len(points), int((takes @ is_theta)[used].any())
        with_runs, among = np.empty((2, count, len(first.points))), np.empty((2, count, count))
        features = np.empty((len(used), count))
        return Side(moves, entries, used, first.owns & used, points, features, with_runs, among)

    return GpSource(
        (first, second),
        sampled,
        new_memo(sampled.entries),
        np.tile([process.variance, 0.0], (2, 1)),
        query.group,
        side(needs_inputs, query.settings.copy(), query.entries[query.group]),
        side(~needs_inputs, np.zeros(query.entries.shape), query.entries),
        np.empty((settings, len(first.points))),
        np.empty((settings, whitened_size(first))),
        np.empty(settings),
        process.link,
        float(process.inflation),
        float(process.roughness),
    )


@implements(moments, GpSource)
def _moments(
    sources: Any,
    x: Floats,
    current: Floats,
    values: Floats,
    mean: Floats,
    covariance: Floats,
    fully: bool,
) -> float:
    source = sources[0]
    slot, stale = look_up(source.memo, x, current)
    solver, state, thetas = source.solvers[slot], source.state[slot], source.thetas
    if stale and len(source.sampled.betas):
        set_rates(solver.kernel, values, source.sampled.betas)
        state[0] = 1 / values[source.sampled.precision]
        state[1] = factorise(solver, state[0], _nugget(source.sampled, values))
    if state[1] == -math.inf:
        return -math.inf
    if stale or source.inputs.moves:
        _correlate_side(solver, source.inputs, values, slot)
    _correlate_side(solver, thetas, values, slot)
    _multiply(source.inputs.with_runs[slot], thetas.with_runs[slot], source.group, source.cross)
    condition(solver, state[0], source.cross, mean, source.explained, fully)
    if fully:
        among, between = source.inputs.among[slot], thetas.among[slot]
        _prior_covariance(among, between, source.group, state[0], covariance)
        subtract_gram(covariance, source.explained)
        for s in range(len(mean)):
            source.slopes[s] = slope_of(source.link, mean[s])
        _unlink_covariance(source.slopes, source.inflation, source.roughness, covariance)
    for s in range(len(mean)):
        mean[s] = from_latent(source.link, mean[s])
    return state[1]


@lean
def _nugget(sampled: Sampled, values: Floats) -> float:
    total = 0.0
    for i in range(len(sampled.nugget_weights)):
        total += sampled.nugget_weights[i] / values[sampled.nugget_precisions[i]]
    return total


@lean
def _correlate_side(solver: Solver, side: Side, values: Floats, slot: int) -> None:
    for point in range(len(side.points)):
        for column in range(side.points.shape[1]):
            if side.entries[point, column] >= 0:
                side.points[point, column] = values[side.entries[point, column]]
    place(solver.kernel, side.used, side.points, side.features)
    correlate_with_runs(solver, side.used_by_factor, side.features, side.with_runs[slot])
    correlate_among(solver.kernel, side.used, side.features, solver.bounds[0], side.among[slot])


@lean
def _multiply(by_setting: Floats, by_group: Floats, group: Ints, out: Floats) -> None:
    for s in range(len(out)):
        own, shared, row = by_setting[s], by_group[group[s]], out[s]
        for j in range(len(row)):
            row[j] = own[j] * shared[j]


@lean
def _prior_covariance(
    among: Floats, between: Floats, group: Ints, variance: float, out: Floats
) -> None:
    for s in range(len(out)):
        for t in range(s + 1):
            high, low = max(group[s], group[t]), min(group[s], group[t])
            out[s, t] = variance * among[s, t] * between[high, low]


@lean
def _unlink_covariance(slopes: Floats, inflation: float, roughness: float, out: Floats) -> None:
    """Carry the lower triangle through the link's tangents, and mirror it."""
    for s in range(len(slopes)):
        out[s, s] = slopes[s] * slopes[s] * (inflation * out[s, s] + roughness)
        for t in range(s):
            out[s, t] *= inflation * slopes[s] * slopes[t]
            out[t, s] = out[s, t]
