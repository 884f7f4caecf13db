"""The error of a spline between the few values at which a grid of runs holds a column.

Knots lie only at those values, so between two of them all the draws agree on a straight line. Runs
held out of a grid cannot show that error either, since other runs share each of their values.
"""

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.bmars.ensemble import Ensemble

MOST_VALUES = 40  # with more in a column, the gaps are too narrow to matter


def gap_variance(ensemble: Ensemble, levels: Ints, points: Floats) -> Floats:
    """At each of (point, column), summed over the continuous columns that lie on a grid."""
    variance = np.zeros(len(points))
    for column in np.flatnonzero(levels == 0).tolist():
        nodes = np.unique(ensemble.knots[column])
        if 3 <= len(nodes) <= min(MOST_VALUES, ensemble.knots.shape[1] // 2):
            variance += _squared_sag(ensemble, column, nodes, points)
    return variance


def _squared_sag(ensemble: Ensemble, column: int, nodes: Floats, points: Floats) -> Floats:
    """From the chord to the parabolas through one more node on either side, in mean square."""
    x = points[:, column]
    cell = np.clip(np.searchsorted(nodes, x) - 1, 0, len(nodes) - 2)
    span = (x - nodes[cell]) * (x - nodes[cell + 1])
    first = np.clip([cell - 1, cell], 0, len(nodes) - 3)
    at = nodes[first + np.arange(3)[:, None, None]]  # (node, parabola, point)
    moved = np.where(np.arange(points.shape[1]) == column, at[..., None], points)
    values = ensemble.mean(moved.reshape(-1, points.shape[1])).reshape(at.shape)
    slopes = np.diff(values, axis=0) / np.diff(at, axis=0)
    bend = (slopes[1] - slopes[0]) / (at[2] - at[0])
    return np.mean((bend * span) ** 2, axis=0)
