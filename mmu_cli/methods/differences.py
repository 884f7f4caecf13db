"""Third differences along curves. They are blind to a parabola, so they show mainly the noise."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mmu_cli.arrays import Floats, Ints
from mmu_cli.grouping import end_to_end
from mmu_cli.methods.measurement_errors import curves_of
from mmu_cli.problem.data import Observations

READINGS = 4  # neighbours in one difference
MOST = 1500  # differences, spread evenly over the curves
LEAST_FLAT = 0.1  # the share of them from which flat stretches count


class Differences(NamedTuple):
    """Those whose readings are not all equal, and whether many were."""

    rows: Ints  # (difference, reading): positions among the measurements
    weights: Floats  # (difference, reading), with a sum of squares of 1
    has_flat_stretches: bool

    def of(self, values: Floats) -> Floats:
        """From values (measurement, column) to (difference, column)."""
        return np.asarray(np.einsum("dr,drc->dc", self.weights, values[self.rows]))


def differences(seen: Observations) -> Differences:
    """Of one output's measurements. A scalar has none."""
    curves = curves_of(seen) if np.isfinite(seen.index).any() else []
    windows = [sliding_window_view(rows, READINGS) for rows in curves if len(rows) >= READINGS]
    rows = np.vstack([np.empty((0, READINGS), dtype=np.int64), *windows])
    rows = rows[end_to_end(len(rows), MOST)]
    rows = rows[np.diff(seen.index[rows]).all(axis=1)]
    is_flat = ~np.diff(seen.value[rows]).any(axis=1)
    index = seen.index[rows[~is_flat]]
    apart = (index[:, :, None] - index[:, None]) / np.ptp(index, axis=1)[:, None, None]
    weights = 1 / (apart + np.eye(READINGS)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return Differences(rows[~is_flat], weights, bool(is_flat.sum() > LEAST_FLAT * len(rows)))
