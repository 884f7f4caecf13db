"""How often 90% intervals would hold the value if they were wider, about the median."""

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.scoring.forecast import Forecast
from mmu_cli.scoring.scores import Score

FACTORS = (1.25, 1.5, 2, 3, 5, 10, 30, 100)
WIDENED_METRICS = tuple(f"coverage90_times{factor}" for factor in FACTORS)


def widened(forecast: Forecast, targets: Floats) -> Floats:
    """Whether each target is within the interval times each of `FACTORS`."""
    ends, median = forecast.interval(90), forecast.interval(0)[0]
    lower, upper = median + np.multiply.outer(FACTORS, ends - median).swapaxes(0, 1)[:, :, None]
    return ((lower <= targets) & (targets <= upper)).astype(float)


SCORES = (Score(WIDENED_METRICS, widened),)
