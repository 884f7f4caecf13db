"""Factor the runs' covariance K = variance · R + nugget · N, and condition new points on the runs.

N is diagonal, and the identity unless the runs' noise differs. One factor is solved by Cholesky.
Several are solved by the eigenvectors of each, since the nugget keeps the inverse of a Kronecker
product from being the product of the inverses.
"""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import compiled_in_place, lean
from mmu_cli.compiled.records import by_address
from mmu_cli.gp.crossing import Crossing
from mmu_cli.gp.kernel import Kernel, check_points, correlate, correlate_among, place


@by_address
class Solver(NamedTuple):
    """A design, its outputs and room for their factorisation. A row is a row of some factor."""

    kernel: Kernel
    points: Floats  # (row, column)
    bounds: Ints
    owns: Flags  # (factor, feature)
    every_feature: Flags
    noise: Floats  # (run,): N
    values: Floats  # (run,), in the crossing's order
    features: Floats  # (feature, row)
    matrices: Floats  # (factor, size, size): the Cholesky factor, or each factor's eigenvectors
    spectrum: Floats  # (row,): each factor's eigenvalues
    scale: Floats  # (run,): K's eigenvalues to the power -1/2
    weights: Floats  # (run,): K⁻¹y, or with several factors K^(-1/2) y in the eigenbasis
    work: Floats
    correlations: Floats = np.zeros((0, 0, 0))  # `matrices` before factoring, if it has room


def new_solver(
    kernel: Kernel, crossing: Crossing, values: Floats, noise: Floats | None = None
) -> Solver:
    """A solver that is not yet factored. It has its own copy of the rates, which a sampler changes.

    `noise` is each run's share of the nugget, in a design of one factor.
    """
    factors, size, rows = len(crossing.sizes), int(crossing.sizes.max()), len(crossing.points)
    check_points(kernel, crossing.points)
    if noise is not None and (factors > 1 or len(noise) != size):
        raise ValueError("noise needs a design of one factor, and a number for each run")
    return Solver(
        kernel._replace(rate=kernel.rate.copy()),
        np.ascontiguousarray(crossing.points),
        crossing.bounds,
        crossing.factor_of_column[kernel.column] == np.arange(factors)[:, None],
        np.ones(len(kernel.column), dtype=bool),
        np.ones(len(values)) if noise is None else noise[crossing.order],
        values[crossing.order],
        np.zeros((len(kernel.column), rows)),
        np.zeros((factors, size, size)),
        np.zeros(rows),
        np.zeros(len(values)),
        np.zeros(len(values)),
        np.zeros(max(len(values), 64 * size)),
    )


@compiled_in_place
def factorise(solver: Solver, variance: float, nugget: float) -> float:
    """Return the runs' log-likelihood without its 2π terms, or -inf if K is not positive."""
    place(solver.kernel, solver.every_feature, solver.points, solver.features)
    for f in range(len(solver.owns)):
        start, stop, used = solver.bounds[f], solver.bounds[f + 1], solver.owns[f]
        correlate_among(
            solver.kernel, used, solver.features, start, solver.matrices[f, : stop - start]
        )
    for f in range(len(solver.correlations)):
        for i in range(solver.matrices.shape[1]):
            kept, row = solver.correlations[f, i], solver.matrices[f, i]
            for j in range(i):
                kept[j] = row[j]
    if len(solver.owns) == 1:
        return _by_cholesky(solver, variance, nugget)
    return _by_eigenvectors(solver, variance, nugget)


@lean
def _by_cholesky(solver: Solver, variance: float, nugget: float) -> float:
    matrix, values, weights = solver.matrices[0], solver.values, solver.weights
    for i in range(len(values)):
        row = matrix[i]
        for j in range(i + 1):
            row[j] *= variance
        row[i] += nugget * solver.noise[i]
        weights[i] = values[i]
    if not linalg.cholesky(matrix, len(values)):
        return -math.inf
    linalg.forward_substitute(matrix, weights)
    total = -linalg.dot(weights, weights) / 2
    linalg.back_substitute(matrix, weights)
    for i in range(len(values)):
        total -= math.log(matrix[i, i])
    return total


@lean
def _by_eigenvectors(solver: Solver, variance: float, nugget: float) -> float:
    runs, weights, scale, work = len(solver.values), solver.weights, solver.scale, solver.work
    for i in range(runs):
        weights[i] = solver.values[i]
    scale[0], filled = variance, 1
    for f in range(len(solver.owns) - 1, -1, -1):
        spectrum = solver.spectrum[solver.bounds[f] : solver.bounds[f + 1]]
        size, rest = len(spectrum), runs // len(spectrum)
        if not linalg.eigen(solver.matrices[f], size, spectrum, work):
            return -math.inf
        for i in range(size):  # rotate the last axis, and make it the first
            spectrum[i] = max(spectrum[i], 0.0)
            for r in range(rest):
                work[i * rest + r] = linalg.dot(solver.matrices[f, i, :size], weights[r * size :])
        for i in range(runs):
            weights[i] = work[i]
        filled = _prepend_factor(spectrum, scale, filled)
    total = 0.0
    for i in range(runs):
        scale[i] = 1 / math.sqrt(scale[i] + nugget)
        weights[i] *= scale[i]
        total += math.log(scale[i]) - weights[i] * weights[i] / 2
    return total


@lean
def _prepend_factor(factor: Floats, product: Floats, filled: int) -> int:
    """Replace `product[:filled]` by factor ⊗ itself, and return the new length."""
    for i in range(len(factor) - 1, 0, -1):
        value, block = factor[i], product[i * filled :]
        for j in range(filled):
            block[j] = value * product[j]
    value = factor[0]
    for j in range(filled):
        product[j] *= value
    return filled * len(factor)


@lean
def correlate_with_runs(solver: Solver, used: Flags, features: Floats, out: Floats) -> None:
    """Fill `out` (point, row). `used` (factor, feature) says which features count in each."""
    for f in range(len(used)):
        start, stop = solver.bounds[f], solver.bounds[f + 1]
        for i in range(len(out)):
            correlate(
                solver.kernel, used[f], features, i, solver.features, start, out[i, start:stop]
            )


@lean
def condition(
    solver: Solver, variance: float, cross: Floats, mean: Floats, explained: Floats, fully: bool
) -> None:
    """From correlations with the runs (point, row), find each point's mean; `cross` is spoiled.

    If `fully`, also fill `explained`, whose Gram matrix is what the runs take off the covariance.
    """
    if len(solver.owns) > 1:
        for i in range(len(mean)):
            _whiten_by_factors(solver, variance, cross[i], explained[i])
            mean[i] = linalg.dot(solver.weights, explained[i])
        return
    for i in range(len(mean)):
        mean[i] = variance * linalg.dot(solver.weights, cross[i])
        if fully:
            for j in range(explained.shape[1]):
                explained[i, j] = variance * cross[i, j]
    if fully:
        linalg.solve_rows(solver.matrices[0], explained)


@lean
def _whiten_by_factors(solver: Solver, variance: float, cross: Floats, out: Floats) -> None:
    out[0], filled = variance, 1
    for f in range(len(solver.owns) - 1, -1, -1):
        own = cross[solver.bounds[f] : solver.bounds[f + 1]]
        rotated = out[len(out) - len(own) :]  # borrowed: the product has not reached it yet
        for i in range(len(own)):
            rotated[i] = linalg.dot(own, solver.matrices[f, i])
        for i in range(len(own)):
            own[i] = rotated[i]
        filled = _prepend_factor(own, out, filled)
    scale = solver.scale
    for j in range(len(out)):
        out[j] *= scale[j]


@lean
def local_variance(
    solver: Solver, local: Floats, metric: Floats, features: Floats, i: int, work: Floats
) -> float:
    """The average of `local`, a number for each of the first runs, over those near point i.

    `metric` weighs each feature's squared gap. With no such numbers it is 1.
    """
    apart, total, weight = work[: len(local)], 1e-300, 1e-300
    for run in range(len(apart)):
        apart[run] = 1.0
    for f in range(len(metric)):
        scale, here, there = metric[f], features[f, i], solver.features[f]
        for run in range(len(apart)):
            apart[run] += scale * (here - there[run]) * (here - there[run])
    for run in range(len(apart)):
        near = 1 / ((apart[run] * apart[run]) * (apart[run] * apart[run]))
        total, weight = total + near * local[run], weight + near
    return total / weight


@compiled_in_place
def condition_at(
    solver: Solver,
    variance: float,
    features: Floats,
    cross: Floats,
    mean: Floats,
    explained: Floats,
    fully: bool,
) -> None:
    """`condition`, from the points' features. `cross` (point, row) is room to work."""
    correlate_with_runs(solver, solver.owns, features, cross)
    condition(solver, variance, cross, mean, explained, fully)


@compiled_in_place
def local_variances(
    solver: Solver, local: Floats, metric: Floats, features: Floats, out: Floats, work: Floats
) -> None:
    """Fill `out` with `local_variance` at each point. `work` is as long as `local`."""
    for i in range(len(out)):
        out[i] = local_variance(solver, local, metric, features, i, work)


def whitened_size(solver: Solver) -> int:
    """The width of `explained`. In a thinned solver it is less than the number of runs."""
    return len(solver.values) if len(solver.owns) > 1 else solver.matrices.shape[1]
