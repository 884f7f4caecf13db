"""Errors against the intervals that should hold them, at a scale where small ones can be seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Space
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import Plate, label, name_axis, name_panel, panels
from mmu_cli.report.study_data import Forecast, Outcome, StudyData
from mmu_cli.report.validation_tables import Checked
from mmu_cli.scoring.metrics import Z90

HOW_TO_READ = (
    "Each value less its prediction, over the 90% interval that should hold it. About one in ten "
    "should fall outside. Each panel has its own scale."
)
MOST_CHECKED = 300  # runs in one panel

Forecasts = Sequence[tuple[Outcome, Forecast | None]]


def error_plates(data: StudyData) -> Iterator[Plate]:
    truth, observations = data.truth, data.evidence.observations
    at_test = [(each, each.test) for each in data.outcomes]
    if not np.isnan(truth.test).all():
        yield from _plates(data.space, "Errors in", at_test, "reality", truth.test[None])
    if np.isnan(truth.measured).all():
        fits = [(each, each.training) for each in data.outcomes]
        yield from _plates(data.space, "The fit to", fits, "measurement", observations.value[None])
    elif not np.allclose(truth.measured, truth.test, rtol=1e-12, atol=0):
        title = "Errors in unseen measurements of" if data.evidence.held_out else "The fit to"
        yield from _plates(data.space, title, at_test, "measurement", truth.measured)


def discrepancy_error_plates(data: StudyData) -> Iterator[Plate]:
    """Along a single input the bands show this already."""
    if data.true_discrepancy and len(data.space.inputs) != 1:
        at_test = [(each, each.test) for each in data.outcomes if each.has_discrepancy]
        title, true = "The true discrepancy less the estimated, in", data.true_discrepancy.test
        yield from _plates(data.space, title, at_test, "discrepancy", true[None])


def left_out_plates(data: StudyData) -> Iterator[Plate]:
    measured = data.evidence.observations
    forecasts = [
        (each, Forecast(measured, each.cross_validation.summary))
        for each in data.outcomes
        if each.cross_validation
    ]
    title = "Errors in left-out measurements of"
    return _plates(data.space, title, forecasts, "measurement", measured.value[None])


def check_plates(title: str, data: StudyData, checks: Sequence[Checked]) -> Iterator[Plate]:
    """For each output, how every method's emulator predicts runs that it did not see."""
    colours = {each.name: each.colour for each in data.outcomes}
    for output, group in dict.fromkeys(each[1:3] for each in checks):
        found = [(each[0], each[3]) for each in checks if each[1:3] == (output, group)]
        figure, axes = panels(len(found), key=marks.INTERVAL_KEY)
        for panel, (name, check) in zip(axes, found, strict=True):
            shown = marks.thinned(check.mean.size, MOST_CHECKED)
            actual, mean, sd = (
                each.ravel()[shown] for each in (check.actual, check.mean, check.sd)
            )
            band = np.array([mean, mean - Z90 * sd, mean + Z90 * sd])
            _errors(panel, actual, band, actual[None], colours[name])
            name_panel(panel, f"{name}, {check.scheme}")
            named = data.space.outputs[output]
            panel.set(xlabel=label(named), ylabel=label(replace(named, name="run − emulator")))
        yield Plate(f"{title} {data.space.part_name(output, group)}", HOW_TO_READ, figure)


def _plates(
    space: Space, title: str, forecasts: Forecasts, quantity: str, targets: Floats
) -> Iterator[Plate]:
    shown = [(each, it) for each, it in forecasts if it and quantity in it.summary.quantities]
    for position, output in enumerate(space.outputs):
        if not shown or np.isnan(targets[:, shown[0][1].sites.output == position]).all():
            continue
        figure, axes = panels(len(shown), key=marks.INTERVAL_KEY)
        for panel, (outcome, forecast) in zip(axes, shown, strict=True):
            rows = forecast.sites.output == position
            band = forecast.band(quantity)[:, rows]
            if len(space.inputs) == 1 and not output.index:
                places = forecast.sites.x[rows, 0]
                name_axis(panel.xaxis, space.inputs[0])
            else:
                places = band[0]
                predicted = replace(output, name="Δ") if quantity == "discrepancy" else output
                panel.set_xlabel(label(predicted, "predicted "))
            _errors(panel, places, band, targets[:, rows], outcome.colour)
            name_panel(panel, outcome.name)
            panel.set_ylabel(label(replace(output, name="error")))
        yield Plate(f"{title} {output.name}", HOW_TO_READ, figure)


def _errors(axes: Axes, places: Floats, band: Floats, targets: Floats, colour: str) -> None:
    mean, low, high = band
    few = len(np.unique(places)) <= 40
    _, once = np.unique(np.column_stack([places, low, high]), axis=0, return_index=True)
    ends = (low - mean)[once], (high - mean)[once]
    marks.bars(axes, places[once], *ends, color=colour, alpha=0.3, linewidth=5 if few else 1.5)
    missed, errors = (targets < low) | (targets > high), targets - mean
    inside = marks.MEASURED | {"color": colour, "markersize": 3.5 if few else 2}
    marks.dots(axes, places, np.where(missed, np.nan, errors), inside)
    marks.dots(
        axes,
        places,
        np.where(missed, errors, np.nan),
        marks.MISSED | {"markersize": 5 if few else 3.5},
    )
    axes.axhline(0, **marks.GUIDE)
