"""That a figure's words fit, and that its axes suit what is drawn."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.text import Text

from mmu_cli.problem.space import Prior, Variable
from mmu_cli.report.figures.calibrators import _slowest
from mmu_cli.report.figures.canvas import (
    house_style,
    name_axis,
    name_panel,
    panels,
    space_as_measured,
    space_by_prior,
)

LEVELS = ("k-epsilon", "k-omega SST", "Spalart-Allmaras", "Reynolds stress transport")


@pytest.mark.parametrize("columns", [1, 2, 3, 4])
def test_long_levels_and_titles_neither_overlap_nor_leave_the_figure(columns, monkeypatch):
    boxes = []

    def note_its_box(text, renderer):
        if text.get_text():
            boxes.append(text.get_window_extent(renderer))

    monkeypatch.setattr(Text, "draw", note_its_box)
    with house_style():
        figure, axes = panels(columns, columns)
        for panel in axes:
            name_axis(panel.xaxis, Variable("model", 0, 3, LEVELS))
            name_panel(panel, "no-discrepancy, outlet_temperature at a noise of 0.05")
        figure.draw_without_rendering()
    assert len(boxes) > columns * (len(LEVELS) + 2)
    assert not any(one.padded(-1).overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.padded(1).count_contains(box.corners()) == 4 for box in boxes)


@pytest.mark.parametrize(("high", "scale"), [(2e-4, "linear"), (1.0, "log")])
def test_a_log_uniform_parameter_over_decades_gets_a_log_axis(high, scale):
    _, [panel] = panels(1)
    space_by_prior(panel.xaxis, Variable("rate", 1e-4, high, prior=Prior("log-uniform")))
    assert panel.get_xscale() == scale


@pytest.mark.parametrize(
    ("places", "scale"),
    [([0.1, 1, 10, 100], "log"), ([0, 1, 10, 100, 1000], "linear"), (range(1, 500), "linear")],
)
def test_what_was_measured_by_decades_gets_a_log_axis(places, scale):
    _, [panel] = panels(1)
    panel.plot(places, places)
    space_as_measured(panel, np.array(places, float))
    assert panel.get_xscale() == scale


def test_a_trace_is_of_an_unknown_that_moves():
    settled, moving = np.ones((4, 10)), np.arange(40.0).reshape(4, 10)
    assert _slowest(np.stack([settled, moving], axis=-1), np.array([40.0, 55.0])) == 1
