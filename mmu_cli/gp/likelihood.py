"""From a factored solver: the log-likelihood's gradient, and predictions of left-out runs."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from mmu_cli.arrays import Floats
from mmu_cli.compiled.decorators import compiled
from mmu_cli.compiled.linalg import dot
from mmu_cli.gp.kernel import correlate, log_derivatives
from mmu_cli.gp.solver import Solver


class Gradient(NamedTuple):
    """The derivatives of the runs' log-likelihood by each of these."""

    features: Floats  # (feature, row)
    shares: Floats  # (feature, 2)
    log_variance: float
    log_nugget: float
    values: Floats


def differentiable(solver: Solver) -> Solver:
    """The solver, with room to keep the correlations that `gradient` needs."""
    return solver._replace(correlations=np.zeros_like(solver.matrices))


def misfit(solver: Solver) -> float:
    """yᵀK⁻¹y."""
    return float(solver.weights @ (solver.weights if len(solver.owns) > 1 else solver.values))


class UnknownMean(NamedTuple):
    """The estimate of a constant mean, its precision 1ᵀK⁻¹1, and a solver's `weights` for 1."""

    value: float
    precision: float
    weights: Floats


def remove_mean(solver: Solver) -> UnknownMean:
    """Estimate the mean by generalised least squares, and take it off a factored solver's runs."""
    if len(solver.owns) > 1:
        ones = solver.scale * reduce(np.kron, [rows.sum(axis=1) for rows in _eigenvectors(solver)])
        precision, pull = ones @ ones, ones @ solver.weights
    else:
        ones = lapack.dpotrs(solver.matrices[0].T, np.ones(len(solver.values)))[0]
        precision, pull = ones.sum(), solver.weights.sum()
    solver.values[:] -= pull / precision
    solver.weights[:] -= pull / precision * ones
    return UnknownMean(float(pull / precision), float(precision), ones)


def gradient(
    solver: Solver,
    variance: float,
    nugget: float,
    scale: float = 1.0,
    mean: UnknownMean | None = None,
) -> Gradient:
    """The gradient where the covariance is `scale` times the one that was factored.

    The solver must be `differentiable`. Given the `mean` that was removed, it is the gradient of
    the likelihood with the mean integrated out.
    """
    if solver.correlations.shape != solver.matrices.shape:
        raise ValueError("the solver has not kept its correlations")
    means = [mean.weights / math.sqrt(mean.precision)] if mean else []
    solve = _crossed_sensitivities if len(solver.owns) > 1 else _dense_sensitivities
    weights = np.array([solver.weights / math.sqrt(scale), *means])
    sensitivities, alphas, trace = solve(solver, variance, weights)
    features, shares = np.zeros(solver.features.shape), np.zeros(solver.kernel.shares.shape)
    for factor, sensitivity in enumerate(sensitivities):
        _contract(solver, factor, sensitivity, features, shares)
    log_nugget = nugget * (float(np.vdot(alphas, alphas * solver.noise)) - trace) / 2
    log_variance = (misfit(solver) / scale - len(solver.values) + len(means)) / 2 - log_nugget
    return Gradient(features, shares, log_variance, log_nugget, alphas[0] / -math.sqrt(scale))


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
    solver: Solver, variance: float, weights: Floats
) -> tuple[list[Floats], Floats, float]:
    """Twice the derivative by each factor's correlations (lower triangle), K⁻¹y and tr K⁻¹N.

    `weights` (vector, run) are the solver's for one or more y, whose misfits add up.
    """
    inverse = lapack.dpotri(solver.matrices[0].T)[0]
    trace = float(inverse.diagonal() @ solver.noise)
    sensitivity = blas.dsyrk(variance, weights.T, -variance, inverse, overwrite_c=True)
    return [sensitivity.T], weights, trace


def _crossed_sensitivities(
    solver: Solver, variance: float, weights: Floats
) -> tuple[list[Floats], Floats, float]:
    vectors, spectra = _eigenvectors(solver), np.split(solver.spectrum, solver.bounds[1:-1])
    shape = [len(each) for each in spectra]
    alphas, precision = weights * solver.scale, solver.scale**2
    sensitivities = []
    for f, rows in enumerate(vectors):
        others = variance * reduce(np.multiply.outer, spectra[:f] + spectra[f + 1 :]).ravel()
        diagonal, *alongs = (
            np.moveaxis(each.reshape(shape), f, 0).reshape(shape[f], -1)
            for each in (precision, *alphas)
        )
        rotated = sum((along * others) @ along.T for along in alongs) - np.diag(diagonal @ others)
        sensitivities.append(rows.T @ rotated @ rows)
    return sensitivities, np.array([_rotate_back(vectors, a) for a in alphas]), precision.sum()


def _eigenvectors(solver: Solver) -> list[Floats]:
    return [solver.matrices[f, :size, :size] for f, size in enumerate(np.diff(solver.bounds))]


def _rotate_back(vectors: list[Floats], values: Floats) -> Floats:
    """Multiply by the transpose of the Kronecker product of `vectors`."""
    for rows in vectors:
        values = values.reshape(len(rows), -1).T @ rows
    return values.ravel()


@compiled
def _contract(
    solver: Solver, factor: int, sensitivity: Floats, by_features: Floats, by_shares: Floats
) -> None:
    """Carry the derivatives by one factor's correlations back to its features and shares."""
    size, start = len(sensitivity), solver.bounds[factor]
    weights, derivatives = np.empty(size), np.empty((3, size))
    for i in range(1, size):
        for j in range(i):
            weights[j] = sensitivity[i, j] * solver.correlations[factor, i, j]
        for f in range(len(by_features)):
            if not solver.owns[factor, f]:
                continue
            feature, out = solver.features[f, start:], by_features[f, start:]
            log_derivatives(solver.kernel, f, feature[i], feature[:i], derivatives)
            by_gap = by_amplitude = by_roughness = 0.0
            for j in range(i):
                out[j] -= weights[j] * derivatives[0, j]
                by_gap += weights[j] * derivatives[0, j]
                by_amplitude += weights[j] * derivatives[1, j]
                by_roughness += weights[j] * derivatives[2, j]
            out[i] += by_gap
            by_shares[f, 0] += by_amplitude
            by_shares[f, 1] += by_roughness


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
