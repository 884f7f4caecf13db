"""From a factored solver: the log-likelihood's derivatives, and predictions of left-out runs."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.linalg import lapack

from mmu_cli.arrays import Flags, Floats
from mmu_cli.compiled.decorators import compiled
from mmu_cli.gp.kernel import Kernel, correlate, weighted_slope
from mmu_cli.gp.solver import Solver


@dataclass(frozen=True)
class Slopes:
    """Derivatives of the log-likelihood."""

    features: Floats  # (feature, row)
    log_rate: Floats
    log_variance: float
    log_nugget: float
    values: Floats


def misfit(solver: Solver) -> float:
    """yᵀK⁻¹y."""
    return float(solver.weights @ (solver.weights if len(solver.owns) > 1 else solver.values))


def slopes(solver: Solver, variance: float, nugget: float, stretch: float = 1.0) -> Slopes:
    """The derivatives where the covariance is `stretch` times the one that was factored."""
    solve = _crossed_sensitivities if len(solver.owns) > 1 else _dense_sensitivities
    sensitivities, alpha, trace = solve(solver, variance, stretch)
    features = np.zeros_like(solver.features)
    for f, sensitivity in enumerate(sensitivities):
        _contract(
            solver.kernel, solver.owns[f], solver.features, solver.bounds[f], sensitivity, features
        )
    log_nugget = nugget * (float(alpha @ alpha) / stretch - trace) / 2
    log_variance = (misfit(solver) / stretch - len(alpha)) / 2 - log_nugget
    log_rate = (features * solver.features).sum(axis=1)
    return Slopes(features, log_rate, log_variance, log_nugget, -alpha / stretch)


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
    solver: Solver, variance: float, stretch: float
) -> tuple[list[Floats], Floats, float]:
    """Twice the derivative by each factor's correlations (lower triangle), K⁻¹y and tr K⁻¹."""
    inverse, alpha = lapack.dpotri(solver.matrices[0].T)[0].T, solver.weights
    return [variance * (np.outer(alpha / stretch, alpha) - inverse)], alpha, np.trace(inverse)


def _crossed_sensitivities(
    solver: Solver, variance: float, stretch: float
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
        rotated = (along * others / stretch) @ along.T - np.diag(diagonal @ others)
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
    kernel: Kernel, used: Flags, features: Floats, start: int, sensitivity: Floats, out: Floats
) -> None:
    size = len(sensitivity)
    weights = np.empty((size, size))
    for i in range(size):
        correlate(kernel, used, features, i + start, features, start, weights[i, : i + 1])
        for j in range(i + 1):
            weights[i, j] *= sensitivity[i, j]
            weights[j, i] = weights[i, j]
    for f in range(len(used)):
        if used[f]:
            there = features[f, start:]
            for i in range(size):
                out[f, start + i] = weighted_slope(kernel, f, there[i], there, weights[i])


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
