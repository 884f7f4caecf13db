"""Split points into groups of neighbours."""

import numpy as np

from mmu_cli.arrays import Floats, Ints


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
