"""The runs' curves, each on a grid of its own: which stop short, and one grid for the others."""

from collections.abc import Sequence

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.errors import BadInput
from mmu_cli.grouping import end_to_end
from mmu_cli.problem.data import Response
from mmu_cli.problem.warnings import warn

Curve = tuple[Sequence[float] | Floats, Sequence[float] | Floats]  # index values, and the output's

REACHED_BY = 0.25  # an index value that fewer runs reach is beyond the simulator, not a failure
ROUNDING = 0.02  # of its length: an adaptive solver may end this much early, within its last step
MUCH_SHORTER = 0.1  # of the usual length
DETAIL = 1e-3  # the share of the values' range that a common grid may lose
FINEST_GRID = 2_000  # points, unless one run has more


def common_grid(curves: Sequence[Curve | None], sds: Sequence[Curve | None] = ()) -> Response:
    """Curves, and any stated sds of theirs, on one rising grid over the stretch that all cover.

    Grids that differ are interpolated linearly, onto points that are dense where the runs' are.
    """
    given = [rising(curve) for curve in curves if curve is not None]
    if not given:
        return Response(np.array([np.nan]), np.full((len(curves), 1), np.nan))
    low, high = max(grid[0] for grid, _ in given), min(grid[-1] for grid, _ in given)
    if low >= high:
        raise BadInput(
            f"the runs' curves share no stretch of their index: one ends at {high:g} and one "
            f"starts at {low:g}. The rows of one curve must have the same inputs and parameters"
        )
    _warn_if_cut(np.array([grid[[0, -1]] for grid, _ in given]), low, high)
    grid = _grid_that_keeps_detail(given, low, high)
    stated = any(each is not None for each in sds)
    return Response(grid, _on(grid, curves), _on(grid, sds) if stated else None)


def rising(curve: Curve) -> tuple[Floats, Floats]:
    """A curve's index values and its values, as arrays sorted by the index."""
    grid, values = (np.asarray(each, dtype=float) for each in curve)
    order = np.argsort(grid)
    return grid[order], values[order]


def short_curves(curves: Sequence[Curve | None], wanted: Floats, index: str) -> dict[int, str]:
    """The curves that miss one of the `wanted` index values which the others reach, and why.

    Where that is unknown, or beyond what the runs reach, an end that most of them share is wanted.
    """
    runs = np.flatnonzero([each is not None for each in curves])
    grids = [np.sort(each[0]) for each in curves if each is not None]
    if not grids:
        return {}
    short = {}
    for sign, verb in (-1, "starts"), (1, "stops"):
        ends, reach = np.array([_end_and_reach(sign * grid[::sign]) for grid in grids]).T
        targets = sign * wanted
        reached = targets[targets <= np.quantile(reach, 1 - REACHED_BY, method="higher")]
        target, usual = reached.max(initial=-np.inf), np.median(ends)
        if not 0 < len(reached) == len(targets) and np.isclose(ends, usual).mean() >= 0.5:
            target = max(target, usual)
        for run, end in zip(runs[reach < target].tolist(), ends[reach < target], strict=True):
            short[run] = f"{verb} at {index} = {sign * end:g}, and is needed at {sign * target:g}"
    return short


def _end_and_reach(grid: Floats) -> tuple[float, float]:
    """A rising grid's last value, and how far past it the curve still counts as known."""
    last_step = grid[-1] - grid[-2] if len(grid) > 1 else 0.0
    return grid[-1], grid[-1] + min(0.99 * last_step, ROUNDING * (grid[-1] - grid[0]))


def _warn_if_cut(ends: Floats, low: float, high: float) -> None:
    """Of a few short curves that reach all that is needed, and so cut the others down."""
    usual = np.median(ends, axis=0)
    are_alike = np.isclose(ends, usual).all(axis=1).mean() >= 0.5
    if are_alike and high - low < (1 - MUCH_SHORTER) * np.ptp(usual):
        warn(
            "short-runs",
            f"most runs' curves go from {usual[0]:g} to {usual[1]:g}, but some are shorter, so all "
            f"are used only from {low:g} to {high:g}. To predict beyond that, list the index in "
            "`experiments.test`: the short runs then count as failed",
        )


def _on(grid: Floats, curves: Sequence[Curve | None]) -> Floats:
    values = np.full((len(curves), len(grid)), np.nan)
    for run, curve in enumerate(curves):
        if curve is not None:
            values[run] = np.interp(grid, *rising(curve))
    return values


def _grid_that_keeps_detail(curves: list[tuple[Floats, Floats]], low: float, high: float) -> Floats:
    """The finest run's grid if that will do, or else ever more quantiles of all runs' points."""
    inside = [np.unique(np.clip(grid, low, high)) for grid, _ in curves]
    common = max(inside, key=lambda grid: (len(grid), grid.tobytes()))
    if all(np.array_equal(grid, common) for grid in inside):
        return common
    pooled, count = np.unique(np.concatenate(inside)), len(common)
    most = min(max(FINEST_GRID, count), len(pooled))
    allowed = DETAIL * np.ptp(np.concatenate([values for _, values in curves]))

    def loses_detail(curve: tuple[Floats, Floats], own: Floats) -> bool:
        kept = np.interp(own, common, np.interp(common, *curve))
        return bool(np.abs(kept - np.interp(own, *curve)).max() > allowed)

    while count < most and any(map(loses_detail, curves, inside)):
        count = min(2 * count, most)
        common = pooled[end_to_end(len(pooled), count)]
    return common
