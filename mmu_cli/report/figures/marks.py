"""The marks that mean the same thing in every figure, and their entries in a key."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mmu_cli.arrays import Flags, Floats
from mmu_cli.report.figures.canvas import ALARM, GREY, INK, name_rows, short

MOST_MARKS = 2000  # in one panel; more would only overlap, and swell the PDF
INNER, OUTER = 0.3, 0.13  # the opacity of a 90% band, and of a new measurement's around it
BLUNDER_REACH = 0.25  # how far past all else a blunder is drawn, as a share of their span
SAND = "#f7f0df"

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
BLUNDER: Style = _DOT | {"color": ALARM, "markersize": 9, "fillstyle": "none", "zorder": 7}
LIMIT: Style = {"color": ALARM, "linewidth": 1.2, "zorder": 3}
GIVEN = MEASURED, {"color": GREY, "linewidth": 0.6, "zorder": 1.5}  # as dots, and as a line
KEPT_BACK = UNSEEN, TRUE_LINE
UNMEASURED_ENTRY = Patch(color=SAND)


BLUNDER_NAME = "blunder (drawn nearer, if far off)"


def entry(style: Style) -> Artist:
    """The key's entry for marks in this style."""
    return Line2D([], [], **style)


def band_entry(alpha: float = INNER, colour: str | None = None) -> Artist:
    """The key's entry for a band: grey, unless all have one colour."""
    return Patch(color=colour or GREY, alpha=alpha, linewidth=0)


INTERVAL_KEY = {
    "90% interval": band_entry(),
    "inside it": entry(MEASURED | {"color": GREY}),
    "outside it": entry(MISSED),
}


def method_key(methods: Iterable[tuple[str, str]]) -> dict[str, Artist]:
    """A key's entries for methods, from their names and colours.

    A blank before each name keeps it apart from the key's other entries.
    """
    return {f" {short(name, 24)}": entry({"color": colour}) for name, colour in methods}


def weighted_dots(axes: Axes, x: Floats, y: Floats, weight: Floats, colour: str) -> None:
    """Draw weighted points, the heavier darker and on top. Those of no weight are left out."""
    order = np.argsort(weight)[np.count_nonzero(weight == 0) :]
    shades = LinearSegmentedColormap.from_list("", ["#f3f4f6", colour, "black"])
    shading = {"c": weight[order], "cmap": shades, "vmin": 0, "vmax": 1.3 * weight.max()}
    axes.scatter(x[order], y[order], s=7, linewidths=0, rasterized=True, **shading)


def thinned(count: int, most: int = MOST_MARKS) -> slice:
    """Every so many of `count` things, which leaves at most `most`."""
    return slice(None, None, max(1, -(-count // most)))


def dots(axes: Axes, x: Floats, y: Floats, style: Style) -> None:
    """Draw points, thinned if they are many. `y` may hold several for each x: (replicate, x)."""
    x, y = (each.ravel() for each in np.broadcast_arrays(x, y))
    known = np.flatnonzero(~np.isnan(x + y))
    if len(known):
        shown = known[thinned(len(known))]
        axes.plot(x[shown], y[shown], **style)


def blunders(axes: Axes, x: Floats, y: Floats) -> None:
    """Ringed dots. One that is far off is drawn just beyond the rest, so as not to squash them."""
    if not len(x):
        return
    if np.isfinite(box := axes.dataLim.get_points()).all():
        margin = BLUNDER_REACH * (box[1] - box[0])
        x, y = np.clip(np.column_stack([x, y]), box[0] - margin, box[1] + margin).T
    dots(axes, x, y, MEASURED)
    dots(axes, x, y, BLUNDER)


def bars(axes: Axes, x: Floats, low: Floats, high: Floats, **style: Any) -> None:
    """Upright intervals, drawn as one broken line: far quicker than a line for each."""
    shown = thinned(len(x))
    x, gaps = x[shown], np.full(len(x), np.nan)[shown]
    ends = np.column_stack([low[shown], high[shown], gaps])
    axes.plot(np.repeat(x, 3), ends.ravel(), solid_capstyle="butt", **style)


def histogram(axes: Axes, edges: Floats, heights: Floats, colour: str, floor: float = 0) -> None:
    """Filled steps that stand on `floor`."""
    tops = floor + np.append(heights, heights[-1])
    axes.fill_between(edges, floor, tops, step="post", color=colour, linewidth=0)


def forest(axes: Axes, rows: Sequence[str], bands: Sequence[tuple[str, Floats]]) -> None:
    """A row for each name. `bands` are each method's colour, and its means and ends (3, row)."""
    for position, (colour, (mean, low, high)) in enumerate(bands):
        places = np.arange(len(rows)) + 0.6 * ((position + 0.5) / len(bands) - 0.5)
        ends = np.column_stack([low, high, np.full(len(rows), np.nan)])
        axes.plot(ends.ravel(), np.repeat(places, 3), color=colour, solid_capstyle="butt")
        axes.plot(mean, places, **_DOT, color=colour)
    name_rows(axes, rows)


def shade_unmeasured(axes: Axes, places: Floats, beyond: Flags, are_levels: bool) -> None:
    """Tint the panel behind those of the rising `places` that are `beyond` the measurements."""
    if not beyond.any():
        return
    if beyond.all():
        axes.set_facecolor(SAND)
        return
    starts, stops = np.flatnonzero(np.diff(beyond, prepend=False, append=False)).reshape(-1, 2).T
    for start, stop in zip(starts, stops, strict=True):
        if are_levels:
            span = places[start] - 0.5, places[stop - 1] + 0.5
        else:
            span = places[max(start - 1, 0)], places[min(stop, len(places) - 1)]
        axes.axvspan(*span, color=SAND, linewidth=0, zorder=0)
