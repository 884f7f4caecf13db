"""BMARS written the slow and obvious way."""

import numpy as np

from mmu_cli.bmars.factors import INDICATOR, UNUSED


def column_of(function, knots, points):
    """A basis function at (point, column)."""
    value = np.ones(len(points))
    for column, degree, sign, place in function.tolist():
        if column == UNUSED:
            continue
        if degree == INDICATOR:
            value *= np.isin(points[:, column], [bit for bit in range(63) if place >> bit & 1])
        else:
            reach = sign * (points[:, column] - knots[column, place])
            value *= np.where(reach > 0, reach**degree, 0)
    return value


def design_of(functions, model):
    return np.column_stack([column_of(each, model.points, model.points.T) for each in functions])


def explained(design, values):
    return np.sum((design @ np.linalg.lstsq(design, values)[0]) ** 2)


def log_marginal(design, model, precision):
    """log p(y | functions, τ), up to a constant, from y's full covariance σ²(I + P/τ)."""
    runs, (shape, rate) = len(design), model.noise_precision
    covariance = np.eye(runs) + design @ np.linalg.pinv(design) / precision
    misfit = model.values @ np.linalg.solve(covariance, model.values)
    return -np.linalg.slogdet(covariance)[1] / 2 - (shape + runs / 2) * np.log(rate + misfit / 2)


def friedman(x):
    wave = 10 * np.sin(np.pi * x[:, 0] * x[:, 1])
    return wave + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
