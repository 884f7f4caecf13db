"""Sobol indices, pair interactions and main-effect curves."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from mmu_cli.arrays import Floats
from mmu_cli.problem.results import Influence
from mmu_cli.problem.space import Space
from mmu_cli.report.content import Plot
from mmu_cli.report.figures.canvas import GREY, INK, label, name_axis, panels, say, set_ticks, short
from mmu_cli.report.study_data import MethodResults, StudyData

MOST_OUTPUTS, MOST_BARS, MOST_CURVES = 6, 12, 6
LEAST_INTERACTION = 0.001


def sensitivity_plots(method: MethodResults, data: StudyData) -> Iterator[Plot]:
    """The indices and the main effects of the first few outputs, if the method has them."""
    if not method.sensitivity:
        return
    name, colour, space = method.name, method.colour, data.space
    for influence in method.sensitivity.influences[:MOST_OUTPUTS]:
        subject = space.part_name(influence.output, influence.group)
        yield _indices(f"{name}: sensitivity of {subject}", colour, space, influence)
        yield _effects(f"{name}: main effects on {subject}", colour, space, influence)


def _indices(title: str, colour: str, space: Space, influence: Influence) -> Plot:
    names = [each.name for each in space.variables]
    ranked = influence.ranking[:MOST_BARS]
    key = {"main": Patch(color=colour), "total": Patch(color=GREY)}
    figure, (alone, together) = panels(2, height=max(1.5, 0.3 * len(ranked)), key=key, left=1.6)
    _bars(alone, influence.main[:, ranked], -0.19, 0.36, colour)
    _bars(alone, influence.total[:, ranked], 0.19, 0.36, GREY)
    _name_bars(alone, "Each variable", [short(names[each], 22) for each in ranked], len(ranked))
    first, second = np.nonzero(np.triu(influence.pairs[0]) >= LEAST_INTERACTION)
    strongest = np.argsort(-influence.pairs[0, first, second])[: len(ranked)]
    first, second = first[strongest], second[strongest]
    if len(strongest):
        _bars(together, influence.pairs[:, first, second], 0.0, 0.5, colour)
        pairs = zip(first, second, strict=True)
        ticks = [_pair_name(names[one], names[two]) for one, two in pairs]
        _name_bars(together, "Pair interactions", ticks, len(ranked))
    else:
        say(together, f"No pair's interaction reaches {LEAST_INTERACTION:.1%} of the variance.")
    caption = (
        "Sobol indices of the emulator, with every input and parameter uniform over its range. A "
        "main index is a variable's share of the variance on its own; a total index adds all its "
        "interactions. Lines span 90% of the emulator's draws."
    )
    return Plot(title, caption, figure)


def _pair_name(first: str, second: str) -> str:
    between = " " if len(first + second) <= 19 else "\n"
    return f"{short(first, 22)}{between}× {short(second, 20)}"


def _bars(panel: Axes, statistics: Floats, offset: float, height: float, colour: str) -> None:
    mean, low, high = statistics
    places = np.arange(len(mean)) + offset
    panel.barh(places, mean, height, color=colour)
    panel.hlines(places, low, high, color=INK, linewidth=1)


def _name_bars(panel: Axes, title: str, names: list[str], room: int) -> None:
    set_ticks(panel.yaxis, range(len(names)), names)
    panel.set(title=title, xlabel="share of the variance", ylim=(room - 0.5, -0.5), xlim=(0, None))


def _effects(title: str, colour: str, space: Space, influence: Influence) -> Plot:
    ranked = influence.ranking[:MOST_CURVES]
    figure, axes = panels(len(ranked), height=1.5)
    output = space.outputs[influence.output]
    for panel, column in zip(axes, ranked, strict=True):
        variable = space.variables[column]
        grid, steps = np.unique(influence.grids[column], return_index=True)
        mean, low, high = influence.effects[:, column, steps]
        if variable.levels:
            panel.vlines(grid, low, high, color=colour)
            panel.plot(grid, mean, "o", color=colour)
        else:
            panel.fill_between(grid, low, high, color=colour, alpha=0.25, linewidth=0)
            panel.plot(grid, mean, color=colour)
        panel.sharey(axes[0])
        panel.set_ylabel(label(output))
        name_axis(panel.xaxis, variable)
    along = f", and along {output.index}" if output.index else ""
    caption = (
        f"The emulator with one variable held, averaged over the others{along}, with its 90% band. "
        "The most influential variables come first."
    )
    return Plot(title, caption, figure)
