"""The runs' curves, each on a grid of its own: which stop short, and one grid for the others."""

from collections.abc import Sequence

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.errors import BadInput
from mmu_cli.execution.answers import Curve
from mmu_cli.problem.data import Response


def common_grid(curves: Sequence[Curve | None]) -> Response:
    """Curves on one rising grid. Grids that differ are interpolated linearly, where all overlap."""
    given = {run: rising(curve) for run, curve in enumerate(curves) if curve is not None}
    if not given:
        return Response(np.array([np.nan]), np.full((len(curves), 1), np.nan))
    grids = [grid for grid, _ in given.values()]
    low, high = max(grid[0] for grid in grids), min(grid[-1] for grid in grids)
    if low >= high:
        raise BadInput(
            f"the runs' curves share no stretch of their index: one ends at {high:g} and one "
            f"starts at {low:g}. The rows of one curve must have the same inputs and parameters"
        )
    inside = (np.unique(np.clip(grid, low, high)) for grid in grids)
    common = max(inside, key=lambda grid: (len(grid), grid.tobytes()))
    values = np.full((len(curves), len(common)), np.nan)
    for run, curve in given.items():
        values[run] = np.interp(common, *curve)
    return Response(common, values)


def rising(curve: Curve) -> tuple[Floats, Floats]:
    grid, values = (np.asarray(each, dtype=float) for each in curve)
    order = np.argsort(grid)
    return grid[order], values[order]
