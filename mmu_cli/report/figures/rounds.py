"""Where an adaptive design put its runs, round by round."""

from collections.abc import Iterator, Sequence

import numpy as np

from mmu_cli.problem.data import Round
from mmu_cli.problem.space import Space
from mmu_cli.report.content import COLOURS, Plot
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import GREY, MOST_PANELS, name_axis, panels, space_by_prior

FIRST, CHOSEN = (marks.MEASURED | {"color": colour} for colour in (GREY, COLOURS[0]))


def round_plots(space: Space, rounds: Sequence[Round]) -> Iterator[Plot]:
    """Each parameter's value in each run, in the order in which the runs were chosen."""
    points, first = np.vstack([each.points for each in rounds]), len(rounds[0].points)
    order, shown = np.arange(1.0, len(points) + 1), space.parameters[:MOST_PANELS]
    key = {"first round": marks.entry(FIRST), "later rounds": marks.entry(CHOSEN)}
    figure, grid = panels(len(shown), key=key)
    for axes, variable, values in zip(grid, shown, points.T[len(space.inputs) :], strict=False):
        marks.dots(axes, order[:first], values[:first], FIRST)
        marks.dots(axes, order[first:], values[first:], CHOSEN)
        for end in np.cumsum([len(each.points) for each in rounds if len(each.points)])[:-1]:
            axes.axvline(end + 0.5, **marks.GUIDE)
        axes.set_xlabel("run")
        space_by_prior(axes.yaxis, variable)
        name_axis(axes.yaxis, variable)
    caption = (
        "Lines part the rounds. Later runs gather where the measurements allow the parameters to "
        "be, and stay spread over any that they leave open."
    )
    yield Plot("The parameters of each run", caption, figure)
