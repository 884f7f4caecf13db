"""The moments of a Gaussian-process emulator at a query's settings, as θ changes: compiled code.

One record serves a single process, a mixture of them, and two mixtures on either side of a jump,
so that the sampler is compiled once. `process.py`, `mixture.py` and `jump.py` give the formulas.
A kernel is a product, so the features that hold only inputs keep their correlations while θ moves.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.compiled.decorators import compiled_in_place, lean
from mmu_cli.compiled.generics import implements
from mmu_cli.compiled.linalg import dot, subtract_gram
from mmu_cli.compiled.moments import Query, Sampled, moments
from mmu_cli.compiled.records import Records, by_address
from mmu_cli.gp.kernel import RIDGE, check_points, correlate_among, place, set_rates
from mmu_cli.gp.solver import (
    Solver,
    condition,
    correlate_with_runs,
    factorise,
    local_variance,
    new_solver,
    whitened_size,
)
from mmu_cli.gp.warp import Link, from_latent, slope_of, warp
from mmu_cli.sampling.memo import Memo, look_up, new_memo

if TYPE_CHECKING:
    from mmu_cli.gp.process import GaussianProcess

SAMPLED_SHARE = 0.95  # of the boundary's variance, which a calibration samples as one shift


@by_address
class Features(NamedTuple):
    """Some of a kernel's features, at each setting or at each group, and their correlations."""

    used: Flags  # (feature,)
    used_by_factor: Flags
    values: Floats  # (feature, point)
    with_runs: Floats  # (slot, point, row)


@by_address
class ProcessSource(NamedTuple):
    """One process. A slot holds what depends on the hyperparameters, if those are sampled."""

    solvers: tuple[Solver, Solver]
    sampled: Sampled
    memo: Memo
    state: Floats  # (slot, 2): the variance, and the runs' log-likelihood
    is_input: Flags  # (feature,): whether its own column is an input
    is_theta: Flags
    inputs: Features  # those that hold only inputs; `values` are the inputs' part of all
    thetas: Features  # those that hold only θ; `values` are θ's part of all
    mixed: Features  # those that hold both; `values` are the whole of all
    among: Floats  # (slot, setting, setting): the correlation in `inputs`
    moving: Flags  # (feature,): those that are not in `inputs`
    link: Link
    inflation: float
    roughness: float
    local: tuple[Floats, Floats]
    weight: float
    mean: Floats  # (setting,); this and the rest are room to work
    scale: Floats
    explained: Floats


@by_address
class BoundaryArrays(NamedTuple):
    """A `Boundary` for compiled code, with room to work."""

    log_spans: Floats
    terms: Ints
    coefficients: Floats
    covariance: Floats
    blur: float
    columns: Floats
    values: Floats


NO_BOUNDARY = BoundaryArrays(
    np.zeros(0), np.zeros((0, 2), int), np.zeros(0), np.zeros((0, 0)), 1.0, np.zeros(0), np.zeros(0)
)


@by_address
class GpSource(NamedTuple):
    """The members of each mixture lie between two `bounds`, the one with a covariance first."""

    members: Any  # `Records` of `ProcessSource`
    bounds: Ints
    query: Query
    boundary: BoundaryArrays
    shift: int  # the entry that moves the boundary, or -1
    thetas: Floats  # (group, column); this and the rest are room to work
    point: Floats  # (column,)
    chance: Floats  # (setting,): of being on the second side of the boundary
    other_mean: Floats
    other_covariance: Floats


def gp_source(
    mixtures: Sequence[Sequence[tuple["GaussianProcess", float]]],
    query: Query,
    sampled: Sampled,
    boundary: BoundaryArrays = NO_BOUNDARY,
) -> GpSource:
    """The source for one mixture of weighted processes, or for two that a boundary parts."""
    query, size = query.checked(), len(query.settings)
    members = [
        _process_source(process, weight, query, sampled, leads=position == 0)
        for mixture in mixtures
        for position, (process, weight) in enumerate(mixture)
    ]
    other = size * (len(mixtures) > 1)
    return GpSource(
        Records(members),
        np.cumsum([0, *map(len, mixtures)]),
        query,
        boundary,
        sampled.boundary_shift,
        np.zeros(query.entries.shape),
        np.zeros(query.entries.shape[1]),
        np.zeros(other),
        np.zeros(other),
        np.zeros((other, other)),
    )


def _process_source(
    process: "GaussianProcess", weight: float, query: Query, sampled: Sampled, leads: bool
) -> ProcessSource:
    kernel, first, second = process.kernel, process.solver, process.solver
    check_points(kernel, query.settings)
    if len(sampled.betas):
        first, second = (new_solver(kernel, process.crossing, process.values) for _ in range(2))
    has_column, size = kernel.column != RIDGE, len(query.settings)
    is_theta = has_column & (query.entries[:, kernel.column] >= 0).any(axis=0)
    is_input = has_column & ~is_theta
    has_theta, has_input = (own | (kernel.shear != 0) @ own for own in (is_theta, is_input))
    slots = 1 + bool(len(sampled.betas))

    def features(used: Flags, points: int, slots: int = 1) -> Features:
        values, with_runs = np.zeros((len(used), points)), (slots, points, len(first.points))
        return Features(used, first.owns & used, values, np.empty(with_runs))

    return ProcessSource(
        (first, second),
        sampled,
        new_memo(sampled.entries if len(sampled.betas) else []),
        np.tile([process.variance, 0.0], (2, 1)),
        is_input,
        is_theta,
        features(~has_theta, size, slots),
        features(has_theta & ~has_input, len(query.entries)),
        features(has_theta & has_input, size),
        np.empty((slots, size * leads, size * leads)),
        has_theta,
        process.link,
        float(process.inflation),
        float(process.roughness),
        process.local_arrays,
        float(weight),
        np.empty(size),
        np.empty(size),
        np.empty((size * (leads or len(first.owns) > 1), whitened_size(first))),
    )


@implements(moments, GpSource)
def _moments(
    source: GpSource,
    x: Floats,
    current: Floats,
    values: Floats,
    mean: Floats,
    covariance: Floats,
    fully: bool,
) -> float:
    entries, total = source.query.entries, 0.0
    for group in range(len(entries)):
        for column in range(entries.shape[1]):
            if entries[group, column] >= 0:
                source.thetas[group, column] = values[entries[group, column]]
    for side in range(len(source.bounds) - 1):
        first, last = source.bounds[side], source.bounds[side + 1]
        own_mean = source.other_mean if side else mean
        own_covariance = source.other_covariance if side else covariance
        for k in range(first, last):
            member, leads = source.members[k], fully and k == first
            total += _process_moments(member, source, x, current, values, own_covariance, leads)
        _mix(source.members, first, last, own_mean, own_covariance, fully)
    if len(source.chance):
        _set_chances(source, values)
        _join_sides(source, mean, covariance, fully)
    for s in range(len(mean) if fully else 0):
        for t in range(s):
            covariance[t, s] = covariance[s, t]
    return total


@lean
def _process_moments(
    process: ProcessSource,
    source: GpSource,
    x: Floats,
    current: Floats,
    values: Floats,
    covariance: Floats,
    fully: bool,
) -> float:
    """Fill its own mean and, if `fully`, the covariance's lower triangle."""
    slot, stale = look_up(process.memo, x, current)
    solver, state, sampled = process.solvers[slot], process.state[slot], process.sampled
    kernel, inputs, thetas, mixed = solver.kernel, process.inputs, process.thetas, process.mixed
    if stale and len(sampled.betas):
        set_rates(kernel, values, sampled.betas)
        state[0] = 1 / values[sampled.precision]
        state[1] = factorise(solver, state[0], _nugget(sampled, values))
    if state[1] == -math.inf:
        return -math.inf
    if stale or len(sampled.betas):
        place(kernel, process.is_input, source.query.settings, inputs.values)
    if stale:
        correlate_with_runs(solver, inputs.used_by_factor, inputs.values, inputs.with_runs[slot])
        correlate_among(kernel, inputs.used, inputs.values, solver.bounds[0], process.among[slot])
    place(kernel, process.is_theta, source.thetas, thetas.values)
    correlate_with_runs(solver, thetas.used_by_factor, thetas.values, thetas.with_runs[0])
    group, cross = source.query.group, mixed.with_runs[0]
    for f in range(len(mixed.values)):
        for s in range(len(group)):
            mixed.values[f, s] = inputs.values[f, s] + thetas.values[f, group[s]]
    is_mixed = False
    for used in mixed.used:
        is_mixed |= used
    if is_mixed:
        correlate_with_runs(solver, mixed.used_by_factor, mixed.values, cross)
    for s in range(len(group)):
        own, shared, row = inputs.with_runs[slot, s], thetas.with_runs[0, group[s]], cross[s]
        for j in range(len(row)):
            row[j] = (row[j] if is_mixed else 1.0) * own[j] * shared[j]
    condition(solver, state[0], cross, process.mean, process.explained, fully)
    if fully:
        _process_covariance(process, slot, covariance)
    for s in range(len(group)):
        process.mean[s] = from_latent(process.link, process.mean[s])
    return state[1]


@lean
def _nugget(sampled: Sampled, values: Floats) -> float:
    total = 0.0
    for i in range(len(sampled.nugget_weights)):
        total += sampled.nugget_weights[i] / values[sampled.nugget_precisions[i]]
    return total


@lean
def _process_covariance(process: ProcessSource, slot: int, out: Floats) -> None:
    """From the latent mean and what the runs explain."""
    solver, features, scale = process.solvers[slot], process.mixed.values, process.scale
    variance, (factors, metric) = process.state[slot, 0], process.local
    correlate_among(solver.kernel, process.moving, features, solver.bounds[0], out)
    for s in range(len(out)):
        line, among = out[s], process.among[slot, s]
        for t in range(s + 1):
            line[t] *= variance * among[t]
    subtract_gram(out, process.explained)
    for s in range(len(out)):
        local = local_variance(solver, factors, metric, features, s, process.mixed.with_runs[0, s])
        scale[s] = slope_of(process.link, process.mean[s]) * math.sqrt(local)
        for t in range(s + 1):
            out[s, t] *= process.inflation * scale[s] * scale[t]
        out[s, s] += process.roughness * scale[s] * scale[s]


@lean
def _mix(members: Any, first: int, last: int, mean: Floats, out: Floats, fully: bool) -> None:
    """Average the members' means and, if `fully`, add their spread to the covariance."""
    for s in range(len(mean)):
        mean[s] = 0.0
    for k in range(first, last):
        weight, own = members[k].weight, members[k].mean
        for s in range(len(mean)):
            mean[s] += weight * own[s]
    for k in range(first, last if fully else first):
        weight, own = members[k].weight, members[k].mean
        for s in range(len(mean)):
            line, apart = out[s], weight * (own[s] - mean[s])
            for t in range(s + 1):
                line[t] += apart * (own[t] - mean[t])


@lean
def _set_chances(source: GpSource, values: Floats) -> None:
    query, point = source.query, source.point
    shift, left = 0.0, 1.0
    if source.shift >= 0:
        shift, left = math.sqrt(SAMPLED_SHARE) * values[source.shift], 1 - SAMPLED_SHARE
    for s in range(len(source.chance)):
        for column in range(len(point)):
            point[column] = query.settings[s, column] + source.thetas[query.group[s], column]
        score = _boundary_score(source.boundary, point) + shift
        source.chance[s] = math.erfc(-score / math.sqrt(2 * left)) / 2


@lean
def _boundary_score(boundary: BoundaryArrays, point: Floats) -> float:
    """The quadratic's mean at a point, over its sd."""
    columns, values, variance = boundary.columns, boundary.values, boundary.blur**2
    for column in range(len(point)):
        columns[1 + column] = 2 * warp(point[column], boundary.log_spans[column], 0.0) - 1
    for term in range(len(values)):
        values[term] = columns[boundary.terms[term, 0]] * columns[boundary.terms[term, 1]]
    for term in range(len(values)):
        variance += values[term] * dot(values, boundary.covariance[term])
    return dot(values, boundary.coefficients) / math.sqrt(variance)


@compiled_in_place
def boundary_scores(boundary: BoundaryArrays, points: Floats, out: Floats) -> None:
    """Fill `out` with each point's `_boundary_score`."""
    for i in range(len(out)):
        out[i] = _boundary_score(boundary, points[i])


@lean
def _join_sides(source: GpSource, mean: Floats, out: Floats, fully: bool) -> None:
    chance, other = source.chance, source.other_mean
    for s in range(len(mean) if fully else 0):
        for t in range(s + 1):
            both, either = min(chance[s], chance[t]), max(chance[s], chance[t])
            jumps = (other[s] - mean[s]) * (other[t] - mean[t])
            out[s, t] = (1 - either) * (out[s, t] + both * jumps)
            out[s, t] += both * source.other_covariance[s, t]
    for s in range(len(mean)):
        mean[s] += chance[s] * (other[s] - mean[s])
