"""What all figures share: one look, a grid of panels, and labels with units.

Panels are laid out by arithmetic. Matplotlib's layout engines draw a figure twice, and drawing is
most of what a report costs.
"""

import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, LogLocator, NullLocator
from matplotlib.transforms import Bbox

from mmu_cli.problem.space import Output, Variable

INK, GREY, FAINT = "#1c2430", "#8b94a1", "#e9ebef"
# Okabe and Ito's colours for the colour-blind, without the yellow, then three of Paul Tol's.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933"),
)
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
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.5,
}
WIDTH = 9.6  # of a full row of panels; this and the margins are in inches
LEFT, RIGHT, TOP, BOTTOM, KEY = 0.75, 0.15, 0.42, 0.5, 0.28
TITLE_LETTERS, SMALL_TITLE_LETTERS, TICK_LETTERS = 11.5, 13, 15  # that fit in an inch


@dataclass(frozen=True)
class Plate:
    """A figure and its words. The title also names its files."""

    title: str
    caption: str
    figure: Figure


@contextmanager
def house_style() -> Iterator[None]:
    """Figures are made and saved inside this, whatever the user's matplotlibrc says."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def colour_of(position: int) -> str:
    """The colour of the method at this position in the spec."""
    return COLOURS[position % len(COLOURS)]


def panels(
    count: int,
    columns: int = 0,
    height: float = 1.9,
    key: Mapping[str, Artist] | None = None,
    left: float = LEFT,
) -> tuple[Figure, list[Axes]]:
    """`count` panels, row by row, under a key of labelled marks."""
    columns = columns or (2 if count == 4 else min(count, 3))
    rows = math.ceil(count / columns)
    cell = min(WIDTH / columns, 2 * WIDTH / 3)
    across = _entries_across(list(key or [""]), cell * columns)
    header = KEY * math.ceil(len(key or ()) / across)
    size = cell * columns, header + rows * (TOP + height + BOTTOM)
    figure = Figure(figsize=size)
    grid = []
    for position in range(count):
        row, column = divmod(position, columns)
        x, y = column * cell + left, (rows - 1 - row) * (TOP + height + BOTTOM) + BOTTOM
        box = x / size[0], y / size[1], (cell - left - RIGHT) / size[0], height / size[1]
        grid.append(_tidy(figure.add_axes(box), left))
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
    axes.xaxis.set_label_coords(0.5, -0.27 / box.height)
    axes.yaxis.set_label_coords(-(left - 0.2) / box.width, 0.5)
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
    name = prefix + short(named.name, 28)
    return f"{name} ({short(named.unit, 14)})" if named.unit else name


def name_axis(axis: Axis, variable: Variable) -> None:
    """Label an axis with a variable's name and unit, and its ticks with the levels."""
    axis.set_label_text(label(variable))
    if variable.levels:
        name_ticks(axis, variable.levels)


def name_ticks(axis: Axis, names: Sequence[str]) -> None:
    """Each name gets its share of the axis's length, or beside an upright axis, the margin."""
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
    is_wrapped = any("\n" in each for each in labels)
    axis.set_ticks(range(0, len(names), step), labels, linespacing=0.9 if is_wrapped else 1.2)
    if is_wrapped and axis is axis.axes.xaxis:
        axis.set_label_coords(0.5, -0.35 / _in_inches(axis.axes).height)


def name_panel(axes: Axes, title: str) -> None:
    """A title that is too long for its panel is set smaller, on two lines."""
    width = _in_inches(axes).width + RIGHT
    if len(title) <= width * TITLE_LETTERS:
        axes.set_title(title)
    else:
        axes.set_title(_fitted(title, int(width * SMALL_TITLE_LETTERS)), size=8)


def _fitted(text: str, room: int) -> str:
    """On at most two lines of `room` letters, broken between words if it has several."""
    text = " ".join(text.split())
    first, *_ = textwrap.wrap(text, room, break_long_words=False) or [""]
    return "\n".join(short(line, room) for line in (first, text.removeprefix(first)) if line)


def space_by_prior(axis: Axis, variable: Variable) -> None:
    """A log-uniform parameter would crowd into one end of a linear axis."""
    if variable.is_logarithmic and variable.high >= 10 * variable.low:
        axis.axes.set(**{"xscale" if axis is axis.axes.xaxis else "yscale": "log"})
        decades = math.log10(variable.high / variable.low)
        axis.set_major_locator(LogLocator(subs=(1,) if decades >= 2 else (1, 3), numticks=5))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(lambda value, position: _tick(value))


def say(axes: Axes, words: str) -> None:
    """Words in place of a panel that has nothing to show."""
    axes.set_axis_off()
    text = textwrap.fill(words, 30)
    axes.text(0.5, 0.5, text, color=GREY, ha="center", va="center", transform=axes.transAxes)
