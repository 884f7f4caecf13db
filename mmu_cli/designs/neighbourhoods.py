"""Split points into groups of neighbours."""

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.grouping import rows_by_label


def neighbourhoods(points: Floats, count: int) -> list[Ints]:
    """The rows of `count` compact groups of nearly equal size, or of fewer if rows run out.

    `points` (point, column) are cut in two along the column in which they spread most, and each
    side again.
    """

    def split(rows: Ints, pieces: int) -> list[Ints]:
        if pieces == 1:
            return [rows]
        here = points[rows]
        if here.shape[1]:
            rows = rows[np.argsort(here[:, here.var(axis=0).argmax()], kind="stable")]
        cut = len(rows) * (pieces // 2) // pieces
        return split(rows[:cut], pieces // 2) + split(rows[cut:], pieces - pieces // 2)

    return split(np.arange(len(points)), min(count, len(points))) if len(points) else []


def cells(points: Floats, has_levels: Flags, count: int) -> Ints:
    """Each point's number among about `count` neighbourhoods, none of which mixes levels.

    `has_levels` flags the columns of `points` (point, column) that hold levels.
    """
    kind = np.unique(points[:, has_levels], axis=0, return_inverse=True)[1]
    cell, made = np.empty(len(points), dtype=np.int64), 0
    for rows in rows_by_label(kind):
        for near in neighbourhoods(points[rows], max(1, count * len(rows) // len(points))):
            cell[rows[near]], made = made, made + 1
    return cell
