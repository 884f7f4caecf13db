"""Predictions against the values that they should match, with their intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Space
from mmu_cli.report.content import Plot
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.by_output import Panel, plots_by_output, room_for_an_output
from mmu_cli.report.figures.canvas import (
    label,
    name_axis,
    name_panel,
    name_ticks,
    panels,
    space_as_measured,
)
from mmu_cli.report.study_data import MethodResults, StudyData
from mmu_cli.report.wording import joined

HOW_TO_READ = (
    "An error is a value less its prediction, and is drawn over the 90% interval that should hold "
    "it. About one in ten should fall outside."
)
FEW_PLACES = 40  # up to so many in a panel, marks are drawn large
MOST_IN_A_PANEL = 600


@dataclass(frozen=True)
class Comparison:
    """Known values (replicate, site), and each method's mean and 90% interval there (3, site)."""

    sites: Sites
    known: str  # the word for the values, such as "measured"
    values: Floats
    bands: Sequence[tuple[MethodResults, Floats]]
    blunders: Flags | bool = False

    def apart(self, values: Floats) -> tuple[Floats, Floats]:
        """Values (replicate, site) with NaN at the blunders, and the blunders' own."""
        return np.where(self.blunders, np.nan, values), values[0, self.at_blunders]

    @property
    def at_blunders(self) -> Flags:
        """Which sites are blunders."""
        return np.broadcast_to(self.blunders, len(self.sites))


def left_out_plots(data: StudyData) -> Iterator[Plot]:
    """Each measurement against the prediction that is made without it."""
    measured = data.evidence.observations
    bands = [(each, each.left_out.band) for each in data.methods if each.left_out]
    comparison = Comparison(measured, "measured", measured.value[None], bands, data.blunders)
    return _plots(data, "Left-out measurements of", comparison)


def error_plots(data: StudyData) -> Iterator[Plot]:
    """Errors against what is known at the test points or, with no other check, of the fit."""
    truth, test, measured = data.truth, data.evidence.test, data.evidence.observations
    if not np.isnan(truth.test).all():
        bands = [(each, each.test.band("reality")) for each in data.methods]
        yield from _plots(data, "Errors in", Comparison(test, "true", truth.test[None], bands))
    if data.assessment.held_out and not np.isnan(truth.measured).all():
        if not np.allclose(truth.measured, truth.test, rtol=1e-12, atol=0):
            bands = [(each, each.test.band("measurement")) for each in data.methods]
            comparison = Comparison(test, "measured", truth.measured, bands)
            yield from _plots(data, "Errors in unseen measurements of", comparison, data.is_real)
        return
    untested = [each for each in data.methods if not each.left_out]
    bands = [(each, each.training.band("measurement")) for each in untested if each.training]
    yield from _plots(
        data, "The fit to", Comparison(measured, "measured", measured.value[None], bands)
    )


def discrepancy_error_plots(data: StudyData) -> Iterator[Plot]:
    """Errors of the estimated discrepancy. With a single input, its bands show them already."""
    if data.true_discrepancy and len(data.space.inputs) != 1:
        methods = [each for each in data.methods if each.has_discrepancy]
        bands = [(each, each.test.band("discrepancy")) for each in methods]
        comparison = Comparison(data.evidence.test, "true", data.true_discrepancy.test[None], bands)
        yield from _plots(
            data, "The true discrepancy less the estimated, in", comparison, parity=False
        )


def _plots(
    data: StudyData, title: str, comparison: Comparison, parity: bool = True
) -> Iterator[Plot]:
    """A panel of errors for each method and, with several inputs, one of `parity` if it fits."""
    space, sites = data.space, comparison.sites
    bands = [(method, band) for method, band in comparison.bands if not np.isnan(band).all()]
    comparison = replace(comparison, bands=bands)
    if not bands:
        return
    key = dict(marks.INTERVAL_KEY)
    if comparison.at_blunders.any():
        key[marks.BLUNDER_NAME] = marks.entry(marks.BLUNDER)
    if data.is_crowded and not space.inputs and not space.indices:
        yield _all_outputs(space, f"{title} each output", comparison, key)
        return
    has_parity = parity and len(space.inputs) > 1 and 2 * len(bands) <= room_for_an_output(data)
    kinds = [_parity, _errors_by_place] if has_parity else [_errors_by_place]

    def panels_of(output: int) -> list[Panel]:
        rows = np.flatnonzero((sites.output == output) & ~np.isnan(comparison.values).all(axis=0))
        shown = rows[marks.thinned(len(rows), MOST_IN_A_PANEL)]
        shown = np.union1d(shown, rows[comparison.at_blunders[rows]])
        return [
            Panel(
                data.label_of(method),
                partial(kind, space, _part(comparison, method, band, shown)),
            )
            for kind in kinds
            for method, band in bands
            if len(rows)
        ]

    diagonal = "An interval that crosses the diagonal holds its value." if has_parity else ""
    yield from plots_by_output(data, title, joined(diagonal, HOW_TO_READ), key, panels_of)


def _part(whole: Comparison, method: MethodResults, band: Floats, rows: Ints) -> Comparison:
    """One method's comparison at some of the sites."""
    blunders = whole.at_blunders[rows]
    bands = [(method, band[:, rows])]
    return Comparison(whole.sites.take(rows), whole.known, whole.values[:, rows], bands, blunders)


def _parity(space: Space, part: Comparison, axes: Axes) -> None:
    [(method, band)], output = part.bands, space.outputs[part.sites.output[0]]
    sound, blunders = part.apart(part.values)
    replicate, site = np.nonzero(~np.isnan(sound))
    values, (mean, low, high) = sound[replicate, site], band[:, site]
    axes.plot(*[np.sort(values)[:: max(len(values) - 1, 1)]] * 2, **marks.GUIDE)
    is_few = len(values) <= FEW_PLACES
    marks.bars(axes, values, low, high, color=method.colour, alpha=0.3, linewidth=1 + is_few)
    _hits_and_misses(axes, values, mean, (values < low) | (values > high), method.colour, is_few)
    marks.blunders(axes, blunders, band[0, part.at_blunders])
    axes.set_xlabel(label(output, f"{part.known} "))
    axes.set_ylabel(label(replace(output, name="predicted")))


def _errors_by_place(space: Space, part: Comparison, axes: Axes) -> None:
    """Along a curve's index, or the only input, or else by the predicted value."""
    [(method, band)], output = part.bands, space.outputs[part.sites.output[0]]
    if output.index:
        places = part.sites.index
        name_axis(axes.xaxis, output.axis)
    elif len(space.inputs) == 1:
        places = part.sites.x[:, 0]
        name_axis(axes.xaxis, space.inputs[0])
    else:
        places = band[0]
        axes.set_xlabel(label(replace(output, name="prediction")))
    _errors_and_blunders(axes, places, part, band, method.colour)
    space_as_measured(axes, places)
    axes.set_ylabel(label(replace(output, name="error")))


def _all_outputs(space: Space, title: str, comparison: Comparison, key: dict[str, Artist]) -> Plot:
    """Many scalars with no inputs: one place for each, on the scale of its own interval."""
    figure, axes = panels(len(comparison.bands), min(2, len(comparison.bands)), key=key)
    places = comparison.sites.output.astype(float)
    for panel, (method, band) in zip(axes, comparison.bands, strict=True):
        half = (band[2] - band[1]) / 2
        scale = np.where(half > 0, half, np.nan)
        scaled = replace(comparison, values=comparison.values / scale)
        _errors_and_blunders(panel, places, scaled, band / scale, method.colour)
        name_ticks(panel.xaxis, [each.name for each in space.outputs])
        name_panel(panel, method.name)
        panel.set_ylabel("error / half the interval")
    return Plot(title, HOW_TO_READ, figure)


def _errors_and_blunders(
    axes: Axes, places: Floats, comparison: Comparison, band: Floats, colour: str
) -> None:
    (sound, blunders), at = comparison.apart(comparison.values), comparison.at_blunders
    draw_errors(axes, places, band, sound, colour)
    marks.blunders(axes, places[at], blunders - band[0, at])


def draw_errors(axes: Axes, places: Floats, band: Floats, values: Floats, colour: str) -> None:
    """Values (replicate, site) less their predicted means, over the intervals of a `band`."""
    mean, low, high = band
    is_few = len(np.unique(places)) <= FEW_PLACES
    _, once = np.unique(np.column_stack([places, low, high]), axis=0, return_index=True)
    ends = (low - mean)[once], (high - mean)[once]
    marks.bars(
        axes, places[once], *ends, color=colour, alpha=marks.INNER, linewidth=5 if is_few else 1.5
    )
    _hits_and_misses(axes, places, values - mean, (values < low) | (values > high), colour, is_few)
    axes.axhline(0, **marks.GUIDE)


def _hits_and_misses(
    axes: Axes, x: Floats, y: Floats, missed: Flags, colour: str, is_few: bool
) -> None:
    size = 3.5 if is_few else 2.2
    inside = marks.MEASURED | {"color": colour, "markersize": size}
    marks.dots(axes, x, np.where(missed, np.nan, y), inside)
    marks.dots(axes, x, np.where(missed, y, np.nan), marks.MISSED | {"markersize": size + 1.5})
