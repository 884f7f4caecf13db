"""What the methods were given: the measurements, against the simulator's runs."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from mmu_cli.problem.data import Observations, Runs
from mmu_cli.problem.space import Space
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import Plate, label, name_axis, panels, short
from mmu_cli.report.names import with_unit
from mmu_cli.report.study_data import StudyData

MOST_INPUTS, MOST_CURVES = 9, 150


def data_plates(data: StudyData) -> Iterator[Plate]:
    space, observations = data.space, data.evidence.observations
    key = {"simulator run": marks.entry(marks.RUN), "measured": marks.entry(marks.MEASURED)}
    caption = (
        "The runs span the parameters' ranges. A measurement outside their spread is one that the "
        "simulator may be unable to match."
    )
    for position, output in enumerate(space.outputs):
        measured = observations.take(observations.output == position)
        count = 1 if output.index else max(1, min(len(space.inputs), MOST_INPUTS))
        figure, axes = panels(count, key=key)
        for column, panel in enumerate(axes):
            if output.index:
                _curves(panel, data.runs, position, measured)
                panel.set_xlabel(short(with_unit(output.axis)))
            else:
                _against_input(panel, space, column, data.runs, position, measured)
            panel.set_ylabel(label(output))
        yield Plate(f"Measurements and runs of {output.name}", caption, figure)


def _curves(axes: Axes, runs: Runs, output: int, measured: Observations) -> None:
    response = runs.responses[output]
    values = response.values[marks.thinned(len(response.values), MOST_CURVES)]
    broken = np.column_stack([values, np.full(len(values), np.nan)])
    grid = np.tile([*response.grid, np.nan], len(values))
    axes.plot(grid, broken.ravel(), color=marks.RUN["color"], linewidth=0.5)
    marks.dots(axes, measured.index, measured.value, marks.MEASURED)


def _against_input(
    axes: Axes, space: Space, column: int, runs: Runs, output: int, measured: Observations
) -> None:
    values = runs.responses[output].values[:, 0]
    if not space.inputs:
        marks.dots(axes, np.linspace(-0.2, 0.2, len(values)), values, marks.RUN)
        marks.dots(axes, np.ones(1), measured.value, marks.MEASURED)
        axes.set_xticks([0, 1], ["runs", "measured"])
        axes.set_xlim(-0.6, 1.6)
        return
    variable, places = space.inputs[column], runs.x[:, column]
    if variable.levels:  # a run that serves every group stands by each in turn
        turn = np.arange(len(places))
        places = np.where(np.isnan(places), turn % len(variable.levels), places)
        places = places + np.linspace(-0.25, 0.25, len(places))
    marks.dots(axes, places, values, marks.RUN)
    marks.dots(axes, measured.x[:, column], measured.value, marks.MEASURED)
    name_axis(axes.xaxis, variable)
