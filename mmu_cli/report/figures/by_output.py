"""Figures that are drawn for every output: one for each of a few, or one that many share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from mmu_cli.report.content import Plot
from mmu_cli.report.figures.canvas import MOST_PANELS, name_panel, panels
from mmu_cli.report.study_data import MOST_OUTPUT_PANELS, StudyData
from mmu_cli.report.wording import joined


@dataclass(frozen=True)
class Panel:
    """A panel's title, and a function that draws it."""

    title: str
    draw: Callable[[Axes], None]


def room_for_an_output(data: StudyData) -> int:
    """The number of panels that one output may have in a figure."""
    return max(1, MOST_OUTPUT_PANELS // len(data.drawn_outputs)) if data.is_crowded else MOST_PANELS


def plots_by_output(
    data: StudyData,
    title: str,
    caption: str,
    key: Mapping[str, Artist],
    panels_of: Callable[[int], Sequence[Panel]],
    one_scale: bool = False,
) -> Iterator[Plot]:
    """The figures of the panels that `panels_of` gives for the output at each position.

    The output's name is added to `title`. With `one_scale`, its panels share their upright axis.
    """
    outputs, room = data.space.outputs, room_for_an_output(data)
    found = {outputs[at].name: each[:room] for at in data.drawn_outputs if (each := panels_of(at))}
    if len(found) > 1 and (data.is_crowded or max(map(len, found.values())) <= 2):
        cut = len(data.drawn_outputs) < len(outputs)
        chosen = f"Of the {len(outputs)} outputs, those whose intervals held least are shown."
        yield _plot(
            f"{title} each output", joined(caption, chosen if cut else ""), key, found, one_scale
        )
    else:
        for name, its_panels in found.items():
            yield _plot(f"{title} {name}", caption, key, {"": its_panels}, one_scale)


def _plot(
    title: str,
    caption: str,
    key: Mapping[str, Artist],
    by_output: Mapping[str, Sequence[Panel]],
    one_scale: bool,
) -> Plot:
    count = sum(map(len, by_output.values()))
    are_pairs = all(len(each) == 2 for each in by_output.values())
    figure, axes = panels(count, 2 if are_pairs else 0, height=2.3 if count <= 2 else 1.9, key=key)
    free = iter(axes)
    for name, its_panels in by_output.items():
        own = [next(free) for _ in its_panels]
        for place, panel in zip(own, its_panels, strict=True):
            panel.draw(place)
            name_panel(place, ", ".join(filter(None, [name, panel.title])))
            if one_scale and place is not own[0]:
                place.sharey(own[0])
        own[0].autoscale_view()
    return Plot(title, caption, figure)
