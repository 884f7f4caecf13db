"""From a factored solver: the log-likelihood's gradient, and predictions of left-out runs."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.linalg import lapack

from mmu_cli.arrays import Flags, Floats
from mmu_cli.compiled.decorators import compiled
from mmu_cli.compiled.linalg import dot
from mmu_cli.gp.kernel import Kernel, correlate, log_derivatives
from mmu_cli.gp.solver import Solver


@dataclass(frozen=True)
class Gradient:
    """The derivatives of the runs' log-likelihood by each of these."""

    features: Floats  # (feature, row)
    shares: Floats  # (feature, 2)
    log_rate: Floats
    log_variance: float
    log_nugget: float
    values: Floats


def misfit(solver: Solver) -> float:
    """yᵀK⁻¹y."""
    return float(solver.weights @ (solver.weights if len(solver.owns) > 1 else solver.values))


def gradient(solver: Solver, variance: float, nugget: float, scale: float = 1.0) -> Gradient:
    """The gradient where the covariance is `scale` times the one that was factored."""
    solve = _crossed_sensitivities if len(solver.owns) > 1 else _dense_sensitivities
    sensitivities, alpha, trace = solve(solver, variance, scale)
    features, shares = np.zeros_like(solver.features), np.zeros_like(solver.kernel.shares)
    for used, start, each in zip(solver.owns, solver.bounds, sensitivities, strict=False):
        _contract(solver.kernel, used, solver.features, start, each, features, shares)
    log_nugget = nugget * (float(alpha**2 @ solver.noise) / scale - trace) / 2
    log_variance = (misfit(solver) / scale - len(alpha)) / 2 - log_nugget
    log_rate = (features * solver.features).sum(axis=1)
    return Gradient(features, shares, log_rate, log_variance, log_nugget, -alpha / scale)


def fitted_derivatives(solver: Solver) -> tuple[Floats, Floats]:
    """Those of R K⁻¹y at each run, with K⁻¹y held fixed, in a design of one factor.

    They are by the features, (run, feature, row), and by the shares, (run, feature, 2).
    """
    features, shares = _mean_derivatives(solver, solver.features)
    runs = np.arange(len(solver.values))
    features[runs, :, runs] -= features.sum(axis=2)  # a run moves as a point too
    return features, shares


def mean_slopes(solver: Solver, features: Floats) -> Floats:
    """The derivatives of the mean by the features (feature, point), in a design of one factor."""
    return -_mean_derivatives(solver, features)[0].sum(axis=2).T


def _mean_derivatives(solver: Solver, features: Floats) -> tuple[Floats, Floats]:
    """Of the mean at some points, by the runs' features and by the shares."""
    count, points = features.shape
    by_features, by_shares = (
        np.empty((points, *solver.features.shape)),
        np.empty((points, count, 2)),
    )
    _differentiate(solver, features, by_features, by_shares)
    return by_features, by_shares


def leave_one_out(solver: Solver) -> tuple[Floats, Floats]:
    """Each run's mean and variance given all the others, in the crossing's order."""
    if len(solver.owns) > 1:
        vectors = _eigenvectors(solver)
        alpha = _rotate_back(vectors, solver.weights * solver.scale)
        precision = _rotate_back([each**2 for each in vectors], solver.scale**2)
    else:
        inverse_factor = lapack.dtrtri(solver.matrices[0].T)[0]
        alpha, precision = solver.weights, np.einsum("ij,ij->i", inverse_factor, inverse_factor)
    return solver.values - alpha / precision, 1 / precision


def _dense_sensitivities(
    solver: Solver, variance: float, scale: float
) -> tuple[list[Floats], Floats, float]:
    """Twice the derivative by each factor's correlations (lower triangle), K⁻¹y and tr K⁻¹N."""
    inverse, alpha = lapack.dpotri(solver.matrices[0].T)[0].T, solver.weights
    trace = float(inverse.diagonal() @ solver.noise)
    return [variance * (np.outer(alpha / scale, alpha) - inverse)], alpha, trace


def _crossed_sensitivities(
    solver: Solver, variance: float, scale: float
) -> tuple[list[Floats], Floats, float]:
    vectors, spectra = _eigenvectors(solver), np.split(solver.spectrum, solver.bounds[1:-1])
    shape = [len(each) for each in spectra]
    alpha, precision = solver.weights * solver.scale, solver.scale**2
    sensitivities = []
    for f, rows in enumerate(vectors):
        others = variance * reduce(np.multiply.outer, spectra[:f] + spectra[f + 1 :]).ravel()
        along, diagonal = (
            np.moveaxis(each.reshape(shape), f, 0).reshape(shape[f], -1)
            for each in (alpha, precision)
        )
        rotated = (along * others / scale) @ along.T - np.diag(diagonal @ others)
        sensitivities.append(rows.T @ rotated @ rows)
    return sensitivities, _rotate_back(vectors, alpha), precision.sum()


def _eigenvectors(solver: Solver) -> list[Floats]:
    return [solver.matrices[f, :size, :size] for f, size in enumerate(np.diff(solver.bounds))]


def _rotate_back(vectors: list[Floats], values: Floats) -> Floats:
    """Multiply by the transpose of the Kronecker product of `vectors`."""
    for rows in vectors:
        values = values.reshape(len(rows), -1).T @ rows
    return values.ravel()


@compiled
def _contract(
    kernel: Kernel,
    used: Flags,
    features: Floats,
    start: int,
    sensitivity: Floats,
    by_features: Floats,
    by_shares: Floats,
) -> None:
    """Carry the derivatives by one factor's correlations back to its features and shares."""
    size = len(sensitivity)
    room, derivatives = np.empty(size), np.empty((3, size))
    for i in range(1, size):
        weights = room[:i]
        correlate(kernel, used, features, start + i, features, start, weights)
        for j in range(i):
            weights[j] *= sensitivity[i, j]
        for f in range(len(used)):
            if used[f]:
                there, out = features[f, start : start + i], by_features[f, start:]
                log_derivatives(kernel, f, features[f, start + i], there, derivatives)
                for j in range(i):
                    out[j] -= weights[j] * derivatives[0, j]
                out[i] += dot(weights, derivatives[0])
                by_shares[f, 0] += dot(weights, derivatives[1])
                by_shares[f, 1] += dot(weights, derivatives[2])


@compiled
def _differentiate(solver: Solver, at: Floats, by_features: Floats, by_shares: Floats) -> None:
    kernel, size = solver.kernel, len(solver.weights)
    weights, derivatives = np.empty(size), np.empty((3, size))
    for i in range(len(by_features)):
        correlate(kernel, solver.every_feature, at, i, solver.features, solver.bounds[0], weights)
        for j in range(size):
            weights[j] *= solver.weights[j]
        for f in range(len(at)):
            log_derivatives(kernel, f, at[f, i], solver.features[f], derivatives)
            for j in range(size):
                by_features[i, f, j] = -weights[j] * derivatives[0, j]
            by_shares[i, f, 0] = dot(weights, derivatives[1])
            by_shares[i, f, 1] = dot(weights, derivatives[2])


def leave_level_out(solver: Solver, factor: int) -> tuple[Floats, Floats]:
    """As `leave_one_out`, but without any run that shares the run's row of one factor."""
    vectors, scale = _eigenvectors(solver), solver.scale
    same = [np.eye(len(each)) for each in vectors]

    def along(own: Floats, others: list[Floats]) -> list[Floats]:
        return [*others[:factor], own, *others[factor + 1 :]]

    alpha = _rotate_back(along(vectors[factor], same), solver.weights * scale)
    precision = _rotate_back(along(vectors[factor] ** 2, same), scale**2)
    miss = _rotate_back(along(same[factor], vectors), alpha / precision)
    variance = _rotate_back(along(same[factor], [each**2 for each in vectors]), 1 / precision)
    return solver.values - miss, variance
