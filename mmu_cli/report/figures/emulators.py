"""Each emulator drawn through a few of its runs, which shows how it behaves between them."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from mmu_cli.methods.emulator import Part, to_unit
from mmu_cli.methods.fitting import by_simulator
from mmu_cli.problem.data import Runs
from mmu_cli.problem.space import Space
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import GREY, Plate, label, name_axis, name_panel, panels
from mmu_cli.report.study_data import Outcome, StudyData
from mmu_cli.scoring.metrics import Z90

POINTS_ON_A_LINE = 80
RUNS_SHOWN = (0.2, 0.6, 1.0)  # by their rank in the output


def fit_plates(data: StudyData) -> Iterator[Plate]:
    space = data.space
    fitted: dict[tuple[int, int | None], list[tuple[Outcome, Part]]] = {}
    for each in data.outcomes:
        for part in each.emulator.parts if each.emulator else ():
            if not space.outputs[part.output].index and _ranged(space, part):
                fitted.setdefault((part.output, part.group), []).append((each, part))
    key = {
        "90% band": Patch(color=GREY, alpha=0.3, linewidth=0),
        "run": marks.entry(marks.MEASURED),
    }
    caption = (
        "Each emulator along one variable, with the others held as they were in three of the runs. "
        "A band that balloons between the runs means that more are needed there."
    )
    for (output, group), found in fitted.items():
        runs = dict(by_simulator(space, data.runs, output))[group]
        figure, axes = panels(len(found), key=key)
        for panel, (outcome, part) in zip(axes, found, strict=True):
            _through_runs(panel, space, part, runs, outcome.colour)
            name_panel(panel, outcome.name)
            panel.set_ylabel(label(space.outputs[output]))
            panel.sharey(axes[0])
        yield Plate(f"The emulators of {space.part_name(output, group)}", caption, figure)


def _ranged(space: Space, part: Part) -> list[int]:
    return [column for column in part.columns if not space.variables[column].levels]


def _through_runs(axes: Axes, space: Space, part: Part, runs: Runs, colour: str) -> None:
    column = _ranged(space, part)[0]
    variable, others = space.variables[column], part.columns[part.columns != column]
    points, values = runs.points, runs.responses[part.output].values[:, 0]
    steps = np.linspace(variable.low, variable.high, POINTS_ON_A_LINE)
    for run in np.argsort(values)[[round(share * (len(values) - 1)) for share in RUNS_SHOWN]]:
        line = np.tile(points[run], (len(steps), 1))
        line[:, column] = steps
        mean, sd = (each[:, 0] for each in part.predict(to_unit(space.variables, line)))
        axes.fill_between(steps, mean - Z90 * sd, mean + Z90 * sd, color=colour, alpha=0.2, lw=0)
        axes.plot(steps, mean, color=colour, linewidth=1.2)
        on_it = (points[:, others] == points[run, others]).all(axis=1)
        marks.dots(axes, points[on_it, column], values[on_it], marks.MEASURED)
    name_axis(axes.xaxis, variable)
