"""The map of where in each input's range the methods' intervals miss."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.patches import Patch

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Space, Variable
from mmu_cli.report.content import Plot
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import INK, name_axis, name_rows, panels, room_for
from mmu_cli.report.misses import MOSTLY
from mmu_cli.scoring.metrics import SCORED
from mmu_cli.scoring.misses import ABOVE, BELOW, SCORED_VALUES, bins

STEPS = (0, 0.15, 0.3, 0.5, 0.75, 1)  # the first holds the one in ten that should miss
SHADES = ("#dde6ee", "#fdd9a8", "#f9a05c", "#dd5a2b", "#8f2410")
MOST_DIRECTIONS, MOST_OUTPUTS = 8, 3


def miss_plots(
    space: Space, directions: Sequence[Variable], misses: Mapping[str, Floats], at: str = ""
) -> Iterator[Plot | str]:
    """A map for each of the outputs that are missed most: of reality, or else of measurements.

    `misses` are each method's (quantity, output, direction, bin, side), and `at` ends the titles.
    """
    missed = sum(each[..., [BELOW, ABOVE]].sum(axis=(0, 2, 3, 4)) for each in misses.values())
    for position in sorted(np.argsort(-missed, kind="stable")[:MOST_OUTPUTS]):
        output = space.outputs[position]
        for row, quantity in enumerate(SCORED):
            counts = {method: each[row, position] for method, each in misses.items()}
            if not any(each.any() for each in counts.values()):
                continue
            if any(each[..., [BELOW, ABOVE]].any() for each in counts.values()):
                yield _plot(f"Misses in {output.name}, {quantity}{at}", directions, counts)
            else:
                yield f"No method's 90% intervals missed {output.name} ({quantity}){at}."
            break


def _plot(title: str, directions: Sequence[Variable], misses: Mapping[str, Floats]) -> Plot:
    """From each method's misses (direction, bin, side)."""
    names = [f"{low:.0%} to {high:.0%}" for low, high in pairwise(STEPS)]
    key = {name: Patch(color=shade) for name, shade in zip(names, SHADES, strict=True)}
    used = np.flatnonzero(np.any(list(misses.values()), axis=(0, 2, 3)))
    shown = {position: directions[position] for position in used[:MOST_DIRECTIONS]}
    height = max(0.6, 0.27 * len(misses))
    figure, axes = panels(len(shown), min(2, len(shown)), height, key, left=room_for(misses))
    for panel, (position, variable) in zip(axes, shown.items(), strict=True):
        _map(
            panel,
            variable,
            np.array([each[position, : bins(variable)] for each in misses.values()]),
        )
        name_rows(panel, list(misses))
    caption = (
        "The share of values outside the 90% intervals, which should be 10% everywhere. Where most "
        "misses lie on one side, ▲ marks predictions that are too high and ▼ too low. Nothing was "
        "tested in the blank cells."
    )
    return Plot(title, caption, figure)


def _map(axes: Axes, variable: Variable, counts: Floats) -> None:
    below, above = counts[..., BELOW], counts[..., ABOVE]
    share = np.ma.divide(below + above, counts[..., SCORED_VALUES])
    margin = 0.5 if variable.levels else 0.0
    edges = np.linspace(variable.low - margin, variable.high + margin, bins(variable) + 1)
    rows = np.arange(len(counts) + 1) - 0.5
    shading: marks.Style = {
        "cmap": ListedColormap(SHADES),
        "norm": BoundaryNorm(STEPS, len(SHADES)),
    }
    axes.pcolormesh(edges, rows, share, edgecolors="white", linewidth=1, **shading)
    centres = (edges[:-1] + edges[1:]) / 2
    for side, marker in ((below, "^"), (above, "v")):
        row, column = np.nonzero((side > MOSTLY * (below + above)) & (share.filled(0) >= STEPS[1]))
        style = marks.UNSEEN | {"marker": marker, "color": INK, "markeredgewidth": 0.5}
        marks.dots(axes, centres[column], row.astype(float), style)
    name_axis(axes.xaxis, variable)
