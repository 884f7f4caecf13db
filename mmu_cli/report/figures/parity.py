"""Predictions against the values that they should match, at every test point."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from mmu_cli.arrays import Floats
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import Plate, label, name_panel, panels
from mmu_cli.report.study_data import StudyData


def parity_plates(data: StudyData) -> Iterator[Plate]:
    """With several inputs, few test points or none lie on the lines that bands are drawn along."""
    if len(data.space.inputs) < 2:
        return
    quantity, known, targets = "reality", "true", data.truth.test[None]
    if np.isnan(targets).all():
        quantity, known, targets = "measurement", "measured", data.truth.measured
    outcomes = [each for each in data.outcomes if quantity in each.test.summary.quantities]
    caption = (
        f"Each predicted mean and its 90% interval, against the {known} value. An interval holds "
        "its value if it crosses the diagonal."
    )
    for position, output in enumerate(data.space.outputs):
        rows = data.evidence.test.output == position
        if not outcomes or np.isnan(targets[:, rows]).all():
            continue
        predicted = replace(output, name="predicted")
        figure, axes = panels(len(outcomes), key=marks.INTERVAL_KEY)
        for panel, outcome in zip(axes, outcomes, strict=True):
            _parity(panel, targets[:, rows], outcome.test.band(quantity)[:, rows], outcome.colour)
            name_panel(panel, outcome.name)
            panel.set(xlabel=label(output, f"{known} "), ylabel=label(predicted))
            panel.sharey(axes[0])
        yield Plate(f"Predicted against {known} {output.name}", caption, figure)


def _parity(axes: Axes, targets: Floats, band: Floats, colour: str) -> None:
    """`targets` is (replicate, site), and `band` holds the mean and the ends (3, site)."""
    replicate, site = np.nonzero(~np.isnan(targets))
    values, (mean, low, high) = targets[replicate, site], band[:, site]
    axes.plot(*[[values.min(), values.max()]] * 2, **marks.GUIDE)
    marks.bars(axes, values, low, high, color=colour, alpha=0.4, linewidth=2)
    missed = (values < low) | (values > high)
    marks.dots(axes, values[~missed], mean[~missed], marks.MEASURED | {"color": colour})
    marks.dots(axes, values[missed], mean[missed], marks.MISSED)
