"""Each method's bands along the inputs: of reality, the emulator and the discrepancy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Space
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import GREY, Plate, label, name_axis, name_panel, panels
from mmu_cli.report.figures.slices import MOST_SLICES, Slice, slices_of
from mmu_cli.report.names import setting_of
from mmu_cli.report.study_data import Outcome, StudyData
from mmu_cli.report.wording import joined

INNER, OUTER = 0.3, 0.12  # the opacity of a quantity's band, and of the measurement's around it
LONGEST_TITLE = 30
MOST_PANELS = 12  # past this the methods share panels


@dataclass(frozen=True)
class _Points:
    """Values (replicate, site) to draw over the bands, at the training sites or the test sites."""

    label: str
    at_test: bool
    values: Floats
    style: marks.Style


def prediction_plates(data: StudyData) -> Iterator[Plate]:
    caption = "Each method's mean and 90% band for reality."
    return _plates(data, data.outcomes, "reality", "Predictions of", caption, _reality(data))


def emulator_plates(data: StudyData) -> Iterator[Plate]:
    caption = (
        "The emulator at the calibrated parameters, with no discrepancy added. Where it leaves the "
        "data, no setting of the parameters lets the simulator match reality."
    )
    title = "The calibrated simulator of"
    return _plates(data, _discrepant(data), "emulator", title, caption, _reality(data))


def discrepancy_plates(data: StudyData) -> Iterator[Plate]:
    caption, points = "What each method adds to its calibrated emulator, with its 90% band.", []
    if true := data.true_discrepancy:
        caption += f" The true discrepancy is reality less {true.source} at the true parameters."
        points = [
            _Points("true, at a measured setting", False, true.train, marks.MEASURED),
            _Points("true, at a test point", True, true.test, marks.UNSEEN),
        ]
    return _plates(data, _discrepant(data), "discrepancy", "The discrepancy in", caption, points)


def _discrepant(data: StudyData) -> list[Outcome]:
    """With no discrepancy, the calibrated emulator is the prediction, and is already drawn."""
    return [each for each in data.outcomes if each.has_discrepancy]


def _reality(data: StudyData) -> list[_Points]:
    points = [_Points("measured", False, data.evidence.observations.value, marks.MEASURED)]
    if not np.isnan(data.truth.test).all():
        return [*points, _Points("truth at a test point", True, data.truth.test, marks.UNSEEN)]
    held_out = _Points("measured, held out", True, data.truth.measured, marks.UNSEEN)
    return [*points, held_out] if data.assessment.held_out else points


def _plates(
    data: StudyData,
    outcomes: Sequence[Outcome],
    quantity: str,
    title: str,
    caption: str,
    points: Sequence[_Points],
) -> Iterator[Plate]:
    for position, output in enumerate(data.space.outputs):
        slices = slices_of(data, position)
        if shown := [each for each in outcomes if _reaches(each, slices, quantity)]:
            figure = _figure(data, shown, slices, quantity, points)
            has_outer = quantity == "reality" and _are_apart(shown, slices)
            outer = "Any paler band adds measurement error." if has_outer else ""
            words = joined(caption, outer, _legend(data, slices))
            yield Plate(f"{title} {output.name}", words, figure)


def _figure(
    data: StudyData,
    outcomes: Sequence[Outcome],
    slices: Sequence[Slice],
    quantity: str,
    points: Sequence[_Points],
) -> Figure:
    """A panel for each method and slice or, if those would be too many, for each slice."""
    apart = _are_apart(outcomes, slices)
    rows = [[each] for each in outcomes] if apart else [outcomes]
    layers = {quantity: INNER if apart else OUTER}
    if apart and quantity == "reality":
        layers["measurement"] = OUTER
    key = _key(data, slices, points, [] if apart else outcomes)
    columns = len(slices) if len(rows) > 1 and 1 < len(slices) <= 4 else 0
    figure, axes = panels(len(rows) * len(slices), columns, key=key)
    cuts = list(zip(slices, _names(data, slices), strict=True))
    for panel, (row, (cut, name)) in zip(axes, product(rows, cuts), strict=True):
        for position, outcome in enumerate(row):
            shift = 0.12 * (position - (len(row) - 1) / 2) * bool(cut.along.levels)
            _bands(panel, cut, outcome, quantity, layers, shift)
        _overlay(panel, data, cut, points)
        name_panel(panel, ", ".join(filter(None, [row[0].name if apart else "", name])))
        output = data.space.outputs[cut.output]
        panel.set_ylabel(label(output, "Δ " * (quantity == "discrepancy")))
        if quantity == "discrepancy":
            panel.axhline(0, **marks.GUIDE)
        else:
            panel.sharey(axes[0])
    return figure


def _are_apart(outcomes: Sequence[Outcome], slices: Sequence[Slice]) -> bool:
    return len(outcomes) * len(slices) <= MOST_PANELS


def _reaches(outcome: Outcome, slices: Sequence[Slice], quantity: str) -> bool:
    on_a_slice = any(cut.holds(cut.forecast(outcome).sites).any() for cut in slices)
    return on_a_slice and quantity in outcome.test.summary.quantities


def _key(
    data: StudyData, slices: Sequence[Slice], points: Sequence[_Points], sharing: Sequence[Outcome]
) -> dict[str, Artist]:
    key = marks.method_key((each.name, each.colour) for each in sharing)
    key["90% band"] = Patch(color=GREY, alpha=INNER, linewidth=0)
    for each in points:
        sites = data.evidence.test if each.at_test else data.evidence.observations
        if any(cut.holds(sites).any() for cut in slices):
            key[each.label] = marks.entry(each.style)
    return key


def _bands(
    axes: Axes,
    cut: Slice,
    outcome: Outcome,
    quantity: str,
    layers: Mapping[str, float],
    shift: float,
) -> None:
    """Filled where predictions are dense, and as bars at levels or at scattered sites."""
    forecast = cut.forecast(outcome)
    places = cut.places(forecast.sites) + shift
    order = np.argsort(places)[: np.count_nonzero(~np.isnan(places))]
    dense = not cut.along.levels and (cut.column is None or forecast is not outcome.test)
    for name, alpha in layers.items():
        _, low, high = forecast.band(name)[:, order]
        style: marks.Style = {"color": outcome.colour, "alpha": alpha}
        if dense:
            axes.fill_between(places[order], low, high, linewidth=0, **style)
        else:
            marks.bars(axes, places[order], low, high, linewidth=6, **style)
    joining: marks.Style = {} if dense else {"linestyle": "", "marker": "_", "markersize": 8}
    axes.plot(places[order], forecast.band(quantity)[0, order], color=outcome.colour, **joining)


def _overlay(axes: Axes, data: StudyData, cut: Slice, points: Sequence[_Points]) -> None:
    for each in points:
        sites = data.evidence.test if each.at_test else data.evidence.observations
        marks.dots(axes, cut.places(sites), each.values, each.style)
    name_axis(axes.xaxis, cut.along)


def _names(data: StudyData, slices: Sequence[Slice]) -> list[str]:
    """Titles too long for a panel become numbers, which the caption explains."""
    titles = [cut.title(data.space) for cut in slices]
    if max(map(len, titles)) <= LONGEST_TITLE:
        return titles
    return [f"setting {list(dict.fromkeys(titles)).index(each) + 1}" for each in titles]


def _legend(data: StudyData, slices: Sequence[Slice]) -> str:
    titles = dict(zip(_names(data, slices), (cut.title(data.space) for cut in slices), strict=True))
    sentences = [f"At {name}, {title}." for name, title in titles.items() if name != title]
    if slices[0].column is not None and len(data.space.inputs) > 1 + (data.space.group is not None):
        sentences.append(
            f"In each panel the other inputs are held at {_held(data.space, slices)}. Only data "
            "that lie on that line are shown."
        )
    if len(slices) == MOST_SLICES:
        sentences.append(f"No more than {MOST_SLICES} such lines are drawn.")
    return joined(*sentences)


def _held(space: Space, slices: Sequence[Slice]) -> str:
    """Each input's value in a slice that runs along another."""
    held = {
        at: setting_of(space, cut.setting, [at])
        for cut in slices
        for at in range(len(space.inputs))
        if at not in (cut.column, space.group)
    }
    return ", ".join(held[at] for at in sorted(held))
