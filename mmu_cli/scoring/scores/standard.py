"""The error of the mean, the CRPS, and the coverage, width and interval score of central intervals.

CRPS and the interval score are those of Gneiting and Raftery (2007). Smaller is better for both.
"""

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.scoring.forecast import Forecast
from mmu_cli.scoring.scores import Score

LEVELS = (20, 50, 70, 80, 90, 95)  # of the central intervals, in percent


def squared_error(forecast: Forecast, targets: Floats) -> Floats:
    """The squared distance from the forecast's mean to each target."""
    return (forecast.moments()[0] - targets)[None] ** 2


def crps(forecast: Forecast, targets: Floats) -> Floats:
    """The continuous ranked probability score of each target: twice the mean quantile loss."""
    errors = forecast.draws - targets[..., None]
    return 2 * np.vecdot(((errors > 0) - forecast.probability) * errors, forecast.weight)[None]


def intervals(forecast: Forecast, targets: Floats) -> Floats:
    """Coverage at each of `LEVELS`, then width, then the interval score."""
    levels = np.array(LEVELS, dtype=float)[:, None]
    lower, upper = forecast.interval(levels)
    overshoot = np.maximum(lower - targets, 0) + np.maximum(targets - upper, 0)
    width = np.broadcast_to(upper - lower, overshoot.shape)
    return np.vstack([overshoot == 0, width, width + 2 / (1 - levels[..., None] / 100) * overshoot])


INTERVAL_METRICS = tuple(
    f"{name}{level}" for name in ("coverage", "width", "interval_score") for level in LEVELS
)
SCORES = (
    Score(("rmse",), squared_error, np.sqrt),
    Score(("crps",), crps),
    Score(INTERVAL_METRICS, intervals),
)
