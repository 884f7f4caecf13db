"""The lines through input space along which an output is drawn."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Space, Variable
from mmu_cli.report.names import setting_of
from mmu_cli.report.study_data import Forecast, Outcome, StudyData

MOST_SLICES, CURVES_SHOWN = 12, 3


@dataclass(frozen=True)
class Slice:
    """One output along the input `column` or, if that is None, along its own index.

    The other inputs are held at `setting`.
    """

    output: int
    column: int | None
    along: Variable
    setting: Floats

    def holds(self, sites: Sites) -> Flags:
        held = np.arange(len(self.setting)) != self.column
        return (sites.output == self.output) & (sites.x == self.setting)[:, held].all(axis=1)

    def places(self, sites: Sites) -> Floats:
        """Where each site lies along the slice; NaN if it is not on it."""
        along = sites.index if self.column is None else sites.x[:, self.column]
        return np.where(self.holds(sites), along, np.nan)

    def forecast(self, outcome: Outcome) -> Forecast:
        """The densest that the method has here."""
        return (
            outcome.test if self.column is None else outcome.profiles.get(self.column, outcome.test)
        )

    def title(self, space: Space) -> str:
        """What tells this slice from the others: a curve's setting, or the group."""
        named = range(len(space.inputs)) if self.column is None else {space.group} - {self.column}
        return setting_of(space, self.setting, (at for at in named if at is not None))


def slices_of(data: StudyData, output: int) -> list[Slice]:
    found = _of_a_curve if data.space.outputs[output].index else _of_a_scalar
    return list(found(data, output))[:MOST_SLICES]


def _of_a_curve(data: StudyData, output: int) -> Iterator[Slice]:
    test = data.evidence.test
    settings = np.unique(test.x[test.output == output], axis=0)
    index = data.space.outputs[output].axis
    count = min(len(settings), CURVES_SHOWN)
    for row in np.linspace(0, len(settings) - 1, count).round().astype(int):
        yield Slice(output, None, index, settings[row])


def _of_a_scalar(data: StudyData, output: int) -> Iterator[Slice]:
    """Those of the stored profiles. Without any, a lone input's: all sites lie on it."""
    space = data.space
    profiles = next((each.profiles for each in data.outcomes if each.profiles), {})
    if not profiles and len(space.inputs) == 1:
        yield Slice(output, 0, space.inputs[0], np.zeros(1))
    for column, profile in profiles.items():
        if column == space.group and len(space.inputs) > 1:
            continue
        settings = profile.sites.x[profile.sites.output == output]
        settings[:, column] = 0
        for setting in np.unique(settings, axis=0):
            yield Slice(output, column, space.inputs[column], setting)
