"""The simulator's runs, and how each emulator behaves at them and between them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from mmu_cli.arrays import Floats
from mmu_cli.methods.emulator import Part, to_unit
from mmu_cli.methods.fitting import by_simulator
from mmu_cli.problem.data import Observations, Response, Runs
from mmu_cli.problem.results import Check
from mmu_cli.problem.space import Space, Variable
from mmu_cli.report.content import Plot
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.by_output import Panel, plots_by_output
from mmu_cli.report.figures.canvas import (
    INK,
    MOST_PANELS,
    label,
    name_axis,
    name_panel,
    name_ticks,
    panels,
    set_ticks,
    space_as_measured,
)
from mmu_cli.report.figures.residuals import HOW_TO_READ, draw_errors
from mmu_cli.report.study_data import MethodResults, StudyData
from mmu_cli.scoring.metrics import Z90

MOST_INPUTS, MOST_CURVES, POINTS_ON_A_CURVE = 6, 100, 200  # in the figure of the runs
POINTS_ON_A_LINE, RUNS_ON_LINES = 80, (0.2, 0.6, 1.0)  # the runs by their rank in the output
MOST_CHECKED = 300  # left-out runs in one panel
MOST_NUMBERED_LEVELS = 5

Checked = tuple[MethodResults, int, int | None, Check]  # with the output and the group


def run_plots(data: StudyData, runs: Runs) -> Iterator[Plot]:
    """The measurements among the simulator's runs."""
    space, observations = data.space, data.evidence.observations

    def panels_of(output: int) -> list[Panel]:
        measured = observations.take(observations.output == output)
        if space.outputs[output].index:
            return [Panel("", partial(_curves, space, output, runs.responses[output], measured))]
        columns = range(max(1, min(len(space.inputs), MOST_INPUTS)))
        return [Panel("", partial(_by_input, space, output, at, runs, measured)) for at in columns]

    key = {"simulator run": marks.entry(marks.RUN), "measured": marks.entry(marks.MEASURED)}
    caption = (
        "The runs differ in their parameters as well as their inputs. A measurement outside their "
        "spread is one that the simulator may be unable to match."
    )
    return plots_by_output(data, "Measurements and runs of", caption, key, panels_of)


def _curves(
    space: Space, output: int, response: Response, measured: Observations, axes: Axes
) -> None:
    along = marks.thinned(len(response.grid), POINTS_ON_A_CURVE)
    values = response.values[marks.thinned(len(response.values), MOST_CURVES), along]
    broken = np.column_stack([values, np.full(len(values), np.nan)])
    grid = np.tile([*response.grid[along], np.nan], len(values))
    axes.plot(grid, broken.ravel(), color=marks.RUN["color"], linewidth=0.5)
    marks.dots(axes, measured.index, measured.value, marks.MEASURED)
    name_axis(axes.xaxis, space.outputs[output].axis)
    space_as_measured(axes, measured.index)
    axes.set_ylabel(label(space.outputs[output]))


def _by_input(
    space: Space, output: int, column: int, runs: Runs, measured: Observations, axes: Axes
) -> None:
    values = runs.responses[output].values[:, 0]
    axes.set_ylabel(label(space.outputs[output]))
    if not space.inputs:
        marks.dots(axes, np.linspace(-0.2, 0.2, len(values)), values, marks.RUN)
        marks.dots(axes, np.ones(1), measured.value, marks.MEASURED)
        set_ticks(axes.xaxis, [0, 1], ["runs", "measured"])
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


def emulator_plots(data: StudyData, runs: Runs) -> Iterator[Plot]:
    """Each emulator of a scalar drawn through a few of its runs."""
    space = data.space

    def panels_of(output: int) -> list[Panel]:
        return [
            Panel(
                _title(data, method, part.group), partial(_through_runs, space, part, runs, method)
            )
            for method, part in data.emulator_parts
            if part.output == output and not space.outputs[output].index and _ranged(space, part)
        ]

    key = {"90% band": marks.band_entry(), "run": marks.entry(marks.MEASURED)}
    caption = (
        "Each emulator along one variable, with the others held as they were in three of the runs. "
        "A band that balloons between the runs means that more are needed there."
    )
    return plots_by_output(data, "The emulators of", caption, key, panels_of, one_scale=True)


def _title(data: StudyData, method: MethodResults, group: int | None) -> str:
    """What tells one emulator of an output from the others."""
    simulator = "" if group is None else data.space.groups[group]
    return ", ".join(filter(None, [data.label_of(method), simulator]))


def _ranged(space: Space, part: Part) -> list[int]:
    return [column for column in part.columns if not space.variables[column].levels]


def _through_runs(space: Space, part: Part, runs: Runs, method: MethodResults, axes: Axes) -> None:
    runs = dict(by_simulator(space, runs, part.output))[part.group]
    column, colour = _ranged(space, part)[0], method.colour
    variable, others = space.variables[column], part.columns[part.columns != column]
    points, values = runs.points, runs.responses[part.output].values[:, 0]
    steps = np.linspace(variable.low, variable.high, POINTS_ON_A_LINE)
    for run in np.argsort(values)[[round(share * (len(values) - 1)) for share in RUNS_ON_LINES]]:
        line = np.tile(points[run], (len(steps), 1))
        line[:, column] = steps
        mean, sd = (each[:, 0] for each in part.predict(to_unit(space.variables, line)))
        axes.fill_between(steps, mean - Z90 * sd, mean + Z90 * sd, color=colour, alpha=0.2, lw=0)
        axes.plot(steps, mean, color=colour, linewidth=1.2)
        on_it = (points[:, others] == points[run, others]).all(axis=1)
        marks.dots(axes, points[on_it, column], values[on_it], marks.MEASURED)
    name_axis(axes.xaxis, variable)
    axes.set_ylabel(label(space.outputs[part.output]))


def check_plots(title: str, data: StudyData, checks: Sequence[Checked]) -> Iterator[Plot]:
    """How each emulator predicts runs that it did not see."""

    def draw(method: MethodResults, output: int, check: Check, axes: Axes) -> None:
        shown = marks.thinned(check.mean.size, MOST_CHECKED)
        actual, mean, sd = (each.ravel()[shown] for each in (check.actual, check.mean, check.sd))
        band = np.array([mean, mean - Z90 * sd, mean + Z90 * sd])
        draw_errors(axes, actual, band, actual[None], method.colour)
        named = data.space.outputs[output]
        axes.set(xlabel=label(named), ylabel=label(replace(named, name="run − emulator")))

    def panels_of(output: int) -> list[Panel]:
        return [
            Panel(_title(data, method, group), partial(draw, method, output, check))
            for method, its_output, group, check in checks
            if its_output == output
        ]

    return plots_by_output(data, title, HOW_TO_READ, marks.INTERVAL_KEY, panels_of)


def similarity_plots(data: StudyData) -> Iterator[Plot]:
    """How alike the emulators have learned that a variable's levels are."""
    found = list(_similarities(data))[:MOST_PANELS]
    if not found:
        return
    figure, axes = panels(len(found), 3 if len(found) > 1 else 2, left=0.9)
    for panel, (title, colour, variable, matrix) in zip(axes, found, strict=True):
        shades = LinearSegmentedColormap.from_list("", ["white", colour])
        panel.imshow(matrix, cmap=shades, vmin=0, vmax=1.6, aspect="auto", interpolation="none")
        name_panel(panel, title)
        name_axis(panel.xaxis, variable)
        name_ticks(panel.yaxis, variable.levels)
        panel.invert_yaxis()
        if len(matrix) <= MOST_NUMBERED_LEVELS:
            for (row, column), value in np.ndenumerate(matrix):
                panel.text(column, row, f"{value:.3f}", color=INK, size=8, ha="center", va="center")
    caption = (
        "The correlation that the emulator has learned between runs that differ only in the level. "
        "Near 1, runs at one level tell much about the other. For a curve it is that of the first "
        "principal component."
    )
    yield Plot("Similarity between levels", caption, figure)


def _similarities(data: StudyData) -> Iterator[tuple[str, str, Variable, Floats]]:
    for method, part in data.emulator_parts:
        title = f"{method.name}, {data.space.part_name(part.output, part.group)}"
        for position, column in enumerate(part.columns):
            variable = data.space.variables[column]
            if variable.levels:
                matrix = part.surfaces[0].level_correlation(position, len(variable.levels))
                if matrix is not None:
                    yield title, method.colour, variable, matrix
