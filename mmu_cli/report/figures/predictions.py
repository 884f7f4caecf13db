"""Bands on slices through the inputs: of reality, the simulator and the discrepancy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.grouping import end_to_end
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Space, Variable
from mmu_cli.report.content import Plot
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.by_output import Panel, plots_by_output, room_for_an_output
from mmu_cli.report.figures.canvas import MOST_PANELS, label, name_axis, space_as_measured
from mmu_cli.report.study_data import MethodResults, Predicted, StudyData
from mmu_cli.report.wording import joined, setting_of

MOST_SLICES, MOST_TEST_CURVES, MOST_LESSER_SLICES = 6, 3, 4  # of one output
MOST_NAMED_INPUTS = 3  # in a panel's title; of more, only those that tell the panels apart
MOST_STEPS = 1000  # of a band: more than a panel has dots across
FEWEST_JOINED = 5  # test points of a curve: a line through fewer would not be the curve
DENSE_CURVE = 80  # a measured curve with more points is drawn as a line


@dataclass(frozen=True)
class Slice:
    """One output along the input `column` or, if that is None, along its own index.

    The other inputs are held at `setting`. A curve's slice is `at_test`, or where it was measured.
    """

    output: int
    column: int | None
    along: Variable
    setting: Floats
    at_test: bool = False

    def holds(self, sites: Sites) -> Flags:
        """Which sites lie on it."""
        held = np.arange(len(self.setting)) != self.column
        rows = sites.output == self.output
        rows[rows] = (sites.x[rows] == self.setting)[:, held].all(axis=1)
        return rows

    def places(self, sites: Sites) -> Floats:
        """Where each site lies along the slice; NaN if it is not on it."""
        along = sites.index if self.column is None else sites.x[:, self.column]
        return np.where(self.holds(sites), along, np.nan)

    def predicted(self, method: MethodResults) -> Predicted:
        """The densest predictions that the method has here."""
        if self.column is not None:
            return method.profiles.get(self.column, method.test)
        return method.test if self.at_test else method.training or method.test


@dataclass(frozen=True)
class Points:
    """Values (replicate, site) to draw over the bands, and their name in the key."""

    name: str
    sites: Sites
    values: Floats
    style: marks.Style
    line: marks.Style | None = None  # in place of the dots, on a curve of many points


def prediction_plots(data: StudyData) -> Iterator[Plot]:
    """Scalars along each input, and curves at the test points."""

    def slices(output: int) -> list[Slice]:
        if not data.space.outputs[output].index:
            return _lines(data, output)
        return _curves(data, output, at_test=True) if data.evidence.held_out else []

    caption = "The mean and the 90% band of the true value."
    return _plots(data, data.methods, "reality", "Predictions of", caption, slices, _known(data))


def measured_curve_plots(data: StudyData) -> Iterator[Plot]:
    """Each measured curve over the calibrated one."""

    def slices(output: int) -> list[Slice]:
        return _curves(data, output, at_test=False) if data.space.outputs[output].index else []

    caption = (
        "The mean and the 90% band of the true curve, at settings that were measured. The "
        "calibration saw these measurements, so agreement here is not a test."
    )
    title = "Measured and calibrated curves of"
    return _plots(data, data.methods, "reality", title, caption, slices, _known(data))


def simulator_plots(data: StudyData) -> Iterator[Plot]:
    """The calibrated simulator alone, for each method that adds a discrepancy to it."""
    caption = (
        "The simulator at the calibrated parameters, with no discrepancy added. Where it leaves "
        "the measurements, the discrepancy has to make up the gap."
    )
    methods, slices = [each for each in data.methods if each.has_discrepancy], partial(_few, data)
    title = "The calibrated simulator of"
    return _plots(data, methods, "emulator", title, caption, slices, _known(data))


def discrepancy_plots(data: StudyData) -> Iterator[Plot]:
    """Each method's discrepancy, with the true one where that is known."""
    caption, points = "What is added to the calibrated simulator, with its 90% band.", []
    if true := data.true_discrepancy:
        caption += f" The true discrepancy is reality less {true.source} at the true parameters."
        measured, test = data.evidence.observations, data.evidence.test
        points = [
            Points("true, at a measured setting", measured, true.train, *marks.GIVEN),
            Points("true, at a test point", test, true.test, *marks.KEPT_BACK),
        ]
    methods, slices = [each for each in data.methods if each.has_discrepancy], partial(_few, data)
    return _plots(data, methods, "discrepancy", "The discrepancy in", caption, slices, points)


def _known(data: StudyData) -> list[Points]:
    """The measurements, those of them that are blunders, and what is known at the test points."""
    measured, test, truth = data.evidence.observations, data.evidence.test, data.truth
    sound = np.where(data.blunders, np.nan, measured.value)
    points = [Points("measured", measured, sound, *marks.GIVEN)]
    if not np.isnan(truth.test).all():
        return [*points, Points("truth at a test point", test, truth.test, *marks.KEPT_BACK)]
    held_out = Points("measured, held out", test, truth.measured, *marks.KEPT_BACK)
    return [*points, held_out] if data.assessment.held_out else points


def _few(data: StudyData, output: int) -> list[Slice]:
    is_curve = data.space.outputs[output].index
    slices = _curves(data, output, at_test=False) if is_curve else _lines(data, output)
    return slices[:MOST_LESSER_SLICES]


def _curves(data: StudyData, output: int, at_test: bool) -> list[Slice]:
    """At settings spread through those that were measured, or tested."""
    sites = data.evidence.test if at_test else data.evidence.observations
    rows = np.flatnonzero(sites.output == output)
    firsts = rows[np.unique(sites.experiment[rows], return_index=True)[1]]
    settings = np.unique(sites.x[firsts], axis=0)
    chosen = end_to_end(len(settings), MOST_TEST_CURVES if at_test else MOST_SLICES)
    axis = data.space.outputs[output].axis
    return [Slice(output, None, axis, setting, at_test) for setting in settings[chosen]]


def _lines(data: StudyData, output: int) -> list[Slice]:
    """Those of the stored profiles: first the input with the most lines, then by their effect.

    With no profiles, a lone input's: all sites lie on it.
    """
    space = data.space
    profiles = next((each.profiles for each in data.methods if each.profiles), {})
    if not profiles and len(space.inputs) == 1:
        return [Slice(output, 0, space.inputs[0], np.zeros(1))]
    ranked = []
    for column, profile in profiles.items():
        rows = profile.sites.output == output
        if rows.any() and (column != space.group or len(space.inputs) == 1):
            settings = profile.sites.x[rows]
            settings[:, column] = 0
            along = space.inputs[column]
            lines = [Slice(output, column, along, each) for each in np.unique(settings, axis=0)]
            ranked.append((len(lines), np.ptp(profile.band("reality")[0, rows]), lines))
    ranked.sort(key=lambda each: each[:2], reverse=True)
    return [line for *_, lines in ranked for line in lines][:MOST_SLICES]


def _plots(
    data: StudyData,
    methods: Sequence[MethodResults],
    quantity: str,
    title: str,
    caption: str,
    slices_of: Callable[[int], list[Slice]],
    points: Sequence[Points],
) -> Iterator[Plot]:
    """A panel for each method and slice or, if those would be too many, for each slice."""
    room = room_for_an_output(data)
    slices = {at: slices_of(at)[:room] for at in data.drawn_outputs}
    every = [cut for each in slices.values() for cut in each]
    methods = [each for each in methods if _reaches(each, every, quantity)]
    if not methods:
        return
    are_apart = len(methods) * max(map(len, slices.values())) <= min(room, MOST_PANELS)
    layers = {quantity: marks.INNER if are_apart else marks.OUTER}
    if are_apart and quantity == "reality":
        layers["measurement"] = marks.OUTER

    def panels_of(output: int) -> list[Panel]:
        return [
            Panel(
                ", ".join(filter(None, [group[0].name if len(group) < len(methods) else "", name])),
                partial(_panel, data, cut, group, layers, points),
            )
            for cut, name in zip(slices[output], _titles(data.space, slices[output]), strict=True)
            for group in ([[each] for each in methods] if are_apart else [methods])
        ]

    key = _key(data, methods, are_apart, layers, every, points)
    on_lines = len(data.space.inputs) > 1 and any(cut.column is not None for cut in every)
    held = (
        "Each panel varies one input, with the others held at a setting that was measured, and "
        "shows only the data on that line."
    )
    words = joined(caption, held if on_lines else "")
    yield from plots_by_output(data, title, words, key, panels_of, quantity != "discrepancy")


def _reaches(method: MethodResults, slices: Sequence[Slice], quantity: str) -> bool:
    on_a_slice = any(cut.holds(cut.predicted(method).sites).any() for cut in slices)
    return on_a_slice and quantity in method.test.summary.quantities


def _titles(space: Space, slices: Sequence[Slice]) -> list[str]:
    """The values at which each slice holds the other inputs."""
    titles = []
    for cut in slices:
        alike = np.array([each.setting for each in slices if each.column == cut.column])
        held = [at for at in range(len(space.inputs)) if at != cut.column]
        if len(held) > MOST_NAMED_INPUTS:
            held = [at for at in held if np.ptp(alike[:, at])][:MOST_NAMED_INPUTS]
        titles.append(setting_of(space, cut.setting, held))
    return titles


def _key(
    data: StudyData,
    methods: Sequence[MethodResults],
    are_apart: bool,
    layers: dict[str, float],
    slices: Sequence[Slice],
    points: Sequence[Points],
) -> dict[str, Artist]:
    """Only the marks that are drawn."""
    key = {} if are_apart else marks.method_key((each.name, each.colour) for each in methods)
    colour = methods[0].colour if len(methods) == 1 else None
    key["90% band"] = marks.band_entry(marks.INNER + marks.OUTER, colour)
    if "measurement" in layers and any(
        "measurement" in it.test.summary.quantities for it in methods
    ):
        key["for a new measurement"] = marks.band_entry(marks.OUTER, colour)
    for each in points:
        known = ~np.isnan(np.atleast_2d(each.values)).all(axis=0)
        if any((cut.holds(each.sites) & known).any() for cut in slices):
            is_dense = all(_is_dense(cut, each.sites) for cut in slices)
            key[each.name] = marks.entry((is_dense and each.line) or each.style)
    if "discrepancy" not in layers and any(len(_blunders(data, cut)[0]) for cut in slices):
        key[marks.BLUNDER_NAME] = marks.entry(marks.BLUNDER)
    if any(_unmeasured(data, cut, methods[0])[1].any() for cut in slices):
        key["beyond the measurements"] = marks.UNMEASURED_ENTRY
    return key


def _panel(
    data: StudyData,
    cut: Slice,
    methods: Sequence[MethodResults],
    layers: dict[str, float],
    points: Sequence[Points],
    axes: Axes,
) -> None:
    for position, method in enumerate(methods):
        shift = 0.12 * (position - (len(methods) - 1) / 2) * bool(cut.along.levels)
        _bands(axes, cut, method, layers, shift)
    for each in points:
        _points(axes, cut, each)
    if "discrepancy" in layers:
        axes.axhline(0, **marks.GUIDE)
    else:
        marks.blunders(axes, *_blunders(data, cut))
    name_axis(axes.xaxis, cut.along)
    seen = data.evidence.observations
    along = seen.index if cut.column is None else seen.x[:, cut.column]
    space_as_measured(axes, along[seen.output == cut.output])
    axes.set_ylabel(label(data.space.outputs[cut.output], "Δ " if "discrepancy" in layers else ""))
    marks.shade_unmeasured(axes, *_unmeasured(data, cut, methods[0]), bool(cut.along.levels))


def _blunders(data: StudyData, cut: Slice) -> tuple[Floats, Floats]:
    measured = data.evidence.observations
    rows = cut.holds(measured) & data.blunders
    return cut.places(measured)[rows], measured.value[rows]


def _in_order(cut: Slice, sites: Sites) -> tuple[Floats, Ints]:
    """The places along the slice, rising, and a site at each."""
    rows = np.flatnonzero(cut.holds(sites))
    places, firsts = np.unique(cut.places(sites)[rows], return_index=True)
    kept = marks.thinned(len(places), MOST_STEPS)
    return places[kept], rows[firsts[kept]]


def _unmeasured(data: StudyData, cut: Slice, method: MethodResults) -> tuple[Floats, Flags]:
    sites = cut.predicted(method).sites
    places, rows = _in_order(cut, sites)
    return places, data.unmeasured(sites.take(rows))


def _bands(
    axes: Axes, cut: Slice, method: MethodResults, layers: dict[str, float], shift: float
) -> None:
    """Filled where predictions are dense, and as bars at levels or at scattered sites."""
    predicted = cut.predicted(method)
    places, rows = _in_order(cut, predicted.sites)
    is_line = predicted is not method.test or (cut.column is None and len(places) >= FEWEST_JOINED)
    is_filled = is_line and not cut.along.levels and len(places) > 1
    bands = [predicted.band(quantity)[:, rows] for quantity in layers]
    for (_, low, high), alpha in zip(bands, layers.values(), strict=True):
        style: marks.Style = {"color": method.colour, "alpha": alpha}
        if is_filled:
            axes.fill_between(places, low, high, linewidth=0, **style)
        else:
            marks.bars(axes, places + shift, low, high, linewidth=8, **style)
    joining: marks.Style = {} if is_filled else {"linestyle": "", "marker": "_", "markersize": 10}
    axes.plot(places + shift, bands[0][0], color=method.colour, **joining)


def _points(axes: Axes, cut: Slice, points: Points) -> None:
    """Dots or, for a curve of many points, a thin line that does not hide the band."""
    rows = np.flatnonzero(cut.holds(points.sites))
    rows = rows[marks.thinned(len(rows))]
    places, values = cut.places(points.sites)[rows], np.atleast_2d(points.values)[:, rows]
    if points.line and _is_dense(cut, points.sites):
        ends = np.flatnonzero(np.diff(points.sites.experiment[rows])) + 1
        broken = (np.insert(each, ends, np.nan) for each in (places, values[0]))
        axes.plot(*broken, **points.line)
    else:
        marks.dots(axes, places, values, points.style)


def _is_dense(cut: Slice, sites: Sites) -> bool:
    return cut.column is None and len(np.unique(sites.index[cut.holds(sites)])) > DENSE_CURVE
