"""How alike a Gaussian-process emulator has learned that a variable's levels are."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Variable
from mmu_cli.report.figures.canvas import INK, Plate, name_axis, name_panel, name_ticks, panels
from mmu_cli.report.study_data import Outcome, StudyData

MOST_PANELS, MOST_NUMBERED_LEVELS = 12, 5


def similarity_plates(data: StudyData) -> Iterator[Plate]:
    found = [each for outcome in data.outcomes for each in _learned(data, outcome)][:MOST_PANELS]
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
    yield Plate("Similarity between levels", caption, figure)


def _learned(data: StudyData, outcome: Outcome) -> Iterator[tuple[str, str, Variable, Floats]]:
    for part in outcome.emulator.parts if outcome.emulator else ():
        surface = part.surfaces[0]
        title = f"{outcome.name}, {data.space.part_name(part.output, part.group)}"
        for position, column in enumerate(part.columns):
            variable = data.space.variables[column]
            levels = len(variable.levels)
            if levels and (matrix := surface.level_correlation(position, levels)) is not None:
                yield title, outcome.colour, variable, matrix
