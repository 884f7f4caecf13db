"""Settings that were chosen by decades, as frequencies, rates and creep times are."""

import math
from collections.abc import Sequence

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Variable

FEWEST_VALUES, LEAST_RATIO = 4, 100.0


def spans_decades(values: Floats) -> bool:
    """Whether values are positive, cover two decades, and lie more evenly in their logarithms."""
    values = np.unique(values[~np.isnan(values)])
    if len(values) < FEWEST_VALUES or not 0 < LEAST_RATIO * values[0] <= values[-1]:
        return False
    in_logs, plain = (np.diff(each).max() / np.ptp(each) for each in (np.log(values), values))
    return bool(in_logs < plain)


def log_spans(variables: Sequence[Variable], points: Floats) -> Floats:
    """log(high / low) of each variable whose values in `points` span decades, and else 0."""
    return np.array(
        [
            math.log(it.high / it.low) if it.low > 0 and not it.levels and spans_decades(x) else 0.0
            for it, x in zip(variables, points.T, strict=True)
        ]
    )
