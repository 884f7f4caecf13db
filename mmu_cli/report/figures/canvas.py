"""What all figures share: one look, a grid of panels, and labels with units.

Drawing is most of what a report costs. So panels are laid out by arithmetic, since matplotlib's
layout engines draw a figure twice, and their ticks are drawn by `_Ticks`.
"""

import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import AutoLocator, FixedFormatter, FixedLocator, LogLocator
from matplotlib.transforms import Affine2D, Bbox

from mmu_cli.arrays import Floats
from mmu_cli.designs.decades import spans_decades
from mmu_cli.problem.space import Output, Variable

INK, GREY, FAINT, ALARM = "#1c2430", "#8b94a1", "#e9ebef", "#c1121f"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a user's name is not TeX
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # fixed, which spares a search for a free place
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.5,
}
DOTS_PER_INCH = 150
WIDTH = 9.6  # of a full row of panels; this and the margins are in inches
LEFT, RIGHT, TOP, BOTTOM, KEY, ROW = 0.75, 0.15, 0.42, 0.5, 0.28, 0.2
TITLE_LETTERS, SMALL_TITLE_LETTERS, TICK_LETTERS = 11.5, 13, 15  # that fit in an inch
TICK_LENGTH, TICK_GAP, TICK_SIZE = 3.5, 6, 8  # in points
ROW_LETTERS = 26  # in the name of a row
MOST_PANELS = 12  # of one figure


class PanelGrid(Figure):
    """A figure that knows the cell, in dots, which each of its panels and their labels fill."""

    cells: list[Bbox]

    def key_boxes(self) -> dict[str, Bbox]:
        """Where each entry of the key lies, with its mark. The figure must have been drawn."""
        em = STYLE["font.size"] * DOTS_PER_INCH / 72
        mark = (STYLE["legend.handlelength"] + STYLE["legend.handletextpad"] + 0.3) * em
        boxes = {}
        for text in (each for legend in self.legends for each in legend.get_texts()):
            box = text.get_window_extent()
            middle = (box.y0 + box.y1) / 2
            low, high = middle - 0.7 * em, middle + 0.7 * em
            boxes[text.get_text()] = Bbox([[box.x0 - mark, low], [box.x1 + 0.3 * em, high]])
        return boxes


class _Ticks(Artist):
    """Draws an axis from its own locator, formatter and label, at half of matplotlib's cost.

    Matplotlib builds five artists for each tick, and measures them all before it draws any.
    """

    def __init__(self, axis: Axis) -> None:
        super().__init__()
        self.axis = axis
        axis.set_visible(False)

    def draw(self, renderer: RendererBase) -> None:
        axis, axes = self.axis, self.axis.axes
        is_x = axis is axes.xaxis
        low, high = sorted(axis.get_view_interval())
        slack = 1e-9 * (high - low)
        values = list(axis.get_major_locator()())
        ticks = [
            ((value, 0) if is_x else (0, value), words)
            for value, words in zip(
                values, axis.get_major_formatter().format_ticks(values), strict=True
            )
            if low - slack <= value <= high + slack
        ]
        edge = axes.get_xaxis_transform() if is_x else axes.get_yaxis_transform()
        if ticks and axes.spines["bottom" if is_x else "left"].get_visible():
            x, y = zip(*(place for place, _ in ticks), strict=True)
            style: dict[str, Any] = {"marker": 3 if is_x else 0, "markersize": TICK_LENGTH}
            Line2D(x, y, ls="", color=GREY, mew=0.7, transform=edge, **style).draw(renderer)
        gap = (0, -TICK_GAP) if is_x else (-TICK_GAP, 0)
        text = Text(size=TICK_SIZE, figure=axes.figure)
        if any("\n" in words for _, words in ticks):
            text.set_linespacing(0.95)
        text.set(ha="center" if is_x else "right", va="top" if is_x else "center_baseline")
        text.set_transform(
            edge + Affine2D().translate(*np.asarray(renderer.points_to_pixels(np.array(gap))))
        )
        for place, words in ticks:
            text.set_position(place)
            text.set_text(words)
            text.draw(renderer)
        axis.label.draw(renderer)


@contextmanager
def house_style() -> Iterator[None]:
    """Figures are made and saved inside this, whatever the user's matplotlibrc says."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def panels(
    count: int,
    columns: int = 0,
    height: float = 1.9,
    key: Mapping[str, Artist] | None = None,
    left: float = LEFT,
) -> tuple[PanelGrid, list[Axes]]:
    """A figure of `count` panels, row by row, under a key of labelled marks.

    `height` is that of a panel, and `left` the room for its upright axis, both in inches.
    """
    columns = columns or (2 if count == 4 else min(count, 3))
    rows = math.ceil(count / columns)
    cell = np.array([WIDTH / max(columns, 2), TOP + height + BOTTOM])
    across = _entries_across(list(key or [""]), cell[0] * columns)
    size = cell * (columns, rows) + (0, KEY * math.ceil(len(key or ()) / across))
    figure = PanelGrid(figsize=tuple(size), dpi=DOTS_PER_INCH)
    figure.cells, grid = [], []
    for position in range(count):
        corner = cell * (position % columns, rows - 1 - position // columns)
        figure.cells.append(Bbox(DOTS_PER_INCH * np.array([corner, corner + cell])))
        box = np.array([np.add(corner, (left, BOTTOM)), (cell[0] - left - RIGHT, height)]) / size
        grid.append(_tidy(figure.add_axes(tuple(box.ravel())), left))
    if key:
        figure.legend(key.values(), key.keys(), loc="upper center", ncols=across, borderaxespad=0)
    return figure, grid


def _entries_across(labels: Sequence[str], width: float) -> int:
    """All of a key's entries if they fit in a row, or as many as the longest leaves room for."""
    widths = [0.5 + 0.07 * len(each) for each in labels]
    return len(labels) if sum(widths) <= width else max(1, int(width / max(widths)))


def _tidy(axes: Axes, left: float) -> Axes:
    """Few ticks, and labels at fixed places, so that nothing must be measured to draw them."""
    box = _in_inches(axes)
    for axis in (axes.xaxis, axes.yaxis):
        locator = AutoLocator()
        bins = 5 if axis is axes.yaxis else max(3, round(1.6 * box.width))
        locator.set_params(nbins=bins, steps=[1, 2, 5, 10])  # steps of 2.5 make longer labels
        axis.set_major_locator(locator)
        axis.set_major_formatter(lambda value, position: _tick(value))
        axes.add_artist(_Ticks(axis))
    axes.xaxis.set_label_coords(0.5, -0.27 / box.height)
    axes.yaxis.set_label_coords(-(min(left, LEFT) - 0.2) / box.width, 0.5)
    return axes


def _in_inches(axes: Axes) -> Bbox:
    return axes.bbox.transformed(axes.figure.dpi_scale_trans.inverted())


def _tick(value: float) -> str:
    """Each tick carries its own power of ten, since one set in a corner is easily missed."""
    value = float(f"{value:.10g}")
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return np.format_float_positional(value + 0.0, trim="-").replace("-", "−")
    text = np.format_float_scientific(value, trim="-", exp_digits=1)
    return text.replace("+", "").replace("-", "−")


def short(text: str, length: int = 30) -> str:
    """Text cut in the middle to fit a panel: names that differ tend to do so at an end."""
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length // 2]}…{line[-(length - 1) // 2 :]}"


def label(named: Variable | Output, prefix: str = "") -> str:
    """A name and its unit, each cut to fit an axis."""
    name = prefix + short(named.name, 28)
    return f"{name} ({short(named.unit, 14)})" if named.unit else name


def name_axis(axis: Axis, variable: Variable) -> None:
    """Label an axis with a variable's name and unit, and its ticks with the levels."""
    axis.set_label_text(label(variable))
    if variable.levels:
        name_ticks(axis, variable.levels)


def name_ticks(axis: Axis, names: Sequence[str]) -> None:
    """Label an axis's ticks at 0, 1, 2… with names, each cut to the room that it has."""
    step = math.ceil(len(names) / 10)
    ends = -0.5, len(names) - 0.5
    if axis is axis.axes.xaxis:
        share = _in_inches(axis.axes).width * step / len(names)
        room = max(3, int(share * TICK_LETTERS))
        axis.axes.set_xlim(ends)
    else:
        room = 9
        axis.axes.set_ylim(ends)
    labels = [_fitted(each, room) for each in names[::step]]
    set_ticks(axis, range(0, len(names), step), labels)
    if any("\n" in each for each in labels) and axis is axis.axes.xaxis:
        axis.set_label_coords(0.5, -0.35 / _in_inches(axis.axes).height)


def room_for(names: Iterable[str]) -> float:
    """The margin in inches, for `left` of `panels`, that rows with these names need."""
    return max(LEFT, 0.2 + min(max(map(len, names)), ROW_LETTERS) / (TICK_LETTERS - 1))


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Name the rows at 0, 1, 2… from the top down, as in a forest plot: as many as have room."""
    step = math.ceil(len(names) * ROW / 1.5 / _in_inches(axes).height)
    labels = [short(each, ROW_LETTERS) for each in names[::step]]
    set_ticks(axes.yaxis, range(0, len(names), step), labels)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.spines["left"].set_visible(False)


def set_ticks(axis: Axis, places: Sequence[float], labels: Sequence[str]) -> None:
    """As `axis.set_ticks`, which would build the artists that `_Ticks` spares."""
    axis.set_major_locator(FixedLocator(places))
    axis.set_major_formatter(FixedFormatter(labels))


def name_panel(axes: Axes, title: str) -> None:
    """Give a panel its title: smaller and on two lines, if it is too long."""
    width = _in_inches(axes).width + RIGHT
    if len(title) <= width * TITLE_LETTERS:
        axes.set_title(title)
    else:
        axes.set_title(_fitted(title, int(width * SMALL_TITLE_LETTERS)), size=8)


def _fitted(text: str, room: int) -> str:
    """On at most two lines of `room` letters, broken after a comma or between words."""
    text = " ".join(text.split())
    first, *_ = textwrap.wrap(text, room, break_long_words=False) or [""]
    if len(text) > room and len(text) - (comma := first.rfind(",") + 1) <= room:
        first = first[:comma]
    return "\n".join(short(line, room) for line in (first, text.removeprefix(first)) if line)


def space_by_prior(axis: Axis, variable: Variable) -> None:
    """Make the axis logarithmic for a log-uniform parameter that spans a decade or more."""
    if variable.is_logarithmic and variable.high >= 10 * variable.low:
        use_logarithms(axis, variable.high / variable.low)


def space_as_measured(axes: Axes, places: Floats) -> None:
    """Make the x axis logarithmic, if what is drawn allows it and these places span decades."""
    low, high = axes.xaxis.get_data_interval()
    if low > 0 and spans_decades(places):
        use_logarithms(axes.xaxis, high / low)


def use_logarithms(axis: Axis, ratio: float) -> None:
    """Give an axis a logarithmic scale, with ticks to suit the `ratio` of its ends."""
    axis.axes.set(**{"xscale" if axis is axis.axes.xaxis else "yscale": "log"})
    axis.set_major_locator(LogLocator(subs=(1,) if ratio >= 100 else (1, 3), numticks=7))
    axis.set_major_formatter(lambda value, position: _tick(value))


def say(axes: Axes, words: str) -> None:
    """Words in place of a panel that has nothing to show."""
    axes.spines[:].set_visible(False)
    for axis in (axes.xaxis, axes.yaxis):
        set_ticks(axis, [], [])
    text = textwrap.fill(words, 30)
    axes.text(0.5, 0.5, text, color=GREY, ha="center", va="center", transform=axes.transAxes)
