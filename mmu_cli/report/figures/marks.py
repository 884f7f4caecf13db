"""The marks that mean the same thing in every figure, and their entries in a key."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mmu_cli.arrays import Floats
from mmu_cli.report.figures.canvas import GREY, INK, short

MOST_MARKS = 2000  # in one panel; more would only overlap, and swell the PDF

Style = dict[str, Any]
_DOT: Style = {"linestyle": "", "marker": "o"}
MEASURED: Style = _DOT | {"color": INK, "markersize": 3.5, "zorder": 4}
UNSEEN: Style = _DOT | {"color": INK, "markersize": 4.5, "markerfacecolor": "white", "zorder": 5}
RUN: Style = _DOT | {"color": "#b9c0ca", "markersize": 3, "markeredgewidth": 0}
MISSED: Style = {"linestyle": "", "marker": "x", "color": INK, "markersize": 5, "zorder": 6}
TRUE_POINT: Style = {
    "linestyle": "",
    "marker": "P",
    "color": INK,
    "markersize": 9,
    "markeredgecolor": "white",
    "zorder": 6,
}
TRUE_LINE: Style = {"color": INK, "linewidth": 1, "linestyle": (0, (4, 2)), "zorder": 4}
GUIDE: Style = {"color": GREY, "linewidth": 0.7, "zorder": 1}


def entry(style: Style) -> Artist:
    return Line2D([], [], **style)


INTERVAL_KEY = {
    "90% interval": Patch(color=GREY, alpha=0.3, linewidth=0),
    "inside it": entry(MEASURED | {"color": GREY}),
    "outside it": entry(MISSED),
}


def method_key(methods: Iterable[tuple[str, str]]) -> dict[str, Artist]:
    """From names and colours. The space keeps a name apart from the key's other entries."""
    return {f" {short(name, 24)}": entry({"color": colour}) for name, colour in methods}


def weighted_dots(axes: Axes, x: Floats, y: Floats, weight: Floats, colour: str) -> None:
    """The heavier are darker, and lie on top. Those with no weight are left out."""
    order = np.argsort(weight)[np.count_nonzero(weight == 0) :]
    shades = LinearSegmentedColormap.from_list("", ["#f3f4f6", colour, "black"])
    shading = {"c": weight[order], "cmap": shades, "vmin": 0, "vmax": 1.3 * weight.max()}
    axes.scatter(x[order], y[order], s=7, linewidths=0, rasterized=True, **shading)


def thinned(count: int, most: int = MOST_MARKS) -> slice:
    return slice(None, None, max(1, -(-count // most)))


def dots(axes: Axes, x: Floats, y: Floats, style: Style) -> None:
    """`y` may hold several values for each x: (replicate, x)."""
    x, y = (each.ravel() for each in np.broadcast_arrays(x, y))
    known = np.flatnonzero(~np.isnan(x + y))
    if len(known):
        shown = known[thinned(len(known))]
        axes.plot(x[shown], y[shown], **style)


def bars(axes: Axes, x: Floats, low: Floats, high: Floats, **style: Any) -> None:
    """Upright intervals, drawn as one broken line: far quicker than a line for each."""
    shown = thinned(len(x))
    x, gaps = x[shown], np.full(len(x), np.nan)[shown]
    ends = np.column_stack([low[shown], high[shown], gaps])
    axes.plot(np.repeat(x, 3), ends.ravel(), solid_capstyle="butt", **style)
