"""Where a new run is likely to fail, judged by the runs that did and did not."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from mmu_cli.arrays import Floats

PRIOR_SD = 5.0  # of a coefficient of the logistic regression: wide, since failures have sharp edges
NEWTON_STEPS = 25
NEARNESS = 8  # the power of the distances by which a nearby failure outweighs a success


def chance_of_success(points: Floats, succeeded: Floats, failed: Floats) -> Floats:
    """For each point (point, variable), from the points of earlier runs.

    A logistic regression on each variable and its square finds a region of failures among many
    variables. A point that is nearer to a failure than to any success is doubted as well.
    """
    if not len(failed):
        return np.ones(len(points))
    runs = np.nan_to_num(np.vstack([succeeded, failed]))
    is_success = np.arange(len(runs)) < len(succeeded)
    known, new = (_by_rank(each, runs) for each in (runs, np.nan_to_num(points)))
    coefficients = _logistic_fit(_features(known), is_success.astype(float))
    distances = cdist(new, known) + 1e-9
    ratio = distances[:, is_success].min(axis=1) / distances[:, ~is_success].min(axis=1)
    return expit(_features(new) @ coefficients) * expit(-NEARNESS * np.log(ratio))


def _by_rank(points: Floats, runs: Floats) -> Floats:
    """From -1 to 1 across the runs, so that units and scales do not matter."""
    values = [np.unique(column) for column in runs.T]
    pairs = zip(points.T, values, strict=True)
    return np.column_stack(
        [np.interp(it, each, np.linspace(-1, 1, len(each))) for it, each in pairs]
    )


def _features(ranks: Floats) -> Floats:
    return np.column_stack([np.ones(len(ranks)), ranks, ranks**2])


def _logistic_fit(features: Floats, outcome: Floats) -> Floats:
    """The posterior mode, by Newton's method."""
    coefficients, ridge = np.zeros(features.shape[1]), np.eye(features.shape[1]) / PRIOR_SD**2
    for _ in range(NEWTON_STEPS):
        chance = expit(features @ coefficients)
        gradient = features.T @ (outcome - chance) - ridge @ coefficients
        curvature = features.T * (chance * (1 - chance)) @ features + ridge
        coefficients += np.linalg.solve(curvature, gradient)
    return coefficients
