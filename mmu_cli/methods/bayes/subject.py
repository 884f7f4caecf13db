"""One part of an emulator with its measurements: what a calibrator builds a model of."""

from dataclasses import dataclass

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.emulator import Part, rounded
from mmu_cli.methods.measurement_errors import absolute_sd
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Observations, Sites

LEAST_SD = 1e-7  # of a measurement, so that a stated 0 leaves no covariance singular


@dataclass(frozen=True)
class Subject:
    """One part of the emulator, with its own measurements."""

    task: Task
    part: Part
    observations: Observations

    @property
    def output(self) -> str:
        return self.task.space.outputs[self.part.output].name

    @property
    def is_curve(self) -> bool:
        return bool(self.task.space.outputs[self.part.output].index)

    @property
    def tags(self) -> tuple[str, ...]:
        """What tells its hyperparameters from those of other parts."""
        space, group = self.task.space, self.part.group
        named = (self.output,) * (len(space.outputs) > 1)
        return named if group is None else (*named, space.groups[group])

    @property
    def inputs(self) -> list[int]:
        """The inputs along which a discrepancy varies: all but the group."""
        space = self.task.space
        return [column for column in range(len(space.inputs)) if column != space.group]

    @property
    def levels(self) -> Ints:
        return np.array([len(self.task.space.inputs[c].levels) for c in self.inputs], dtype=int)

    def name_of(self, column: int) -> str:
        return self.task.space.variables[column].name

    def standardised(self, sd: Floats) -> Floats:
        """Sds in the user's units as one standardised loading, with 0 for those not stated."""
        return rounded(np.nan_to_num(sd) / self.part.basis.scale)[:, None]

    def stated_sd(self, sites: Sites) -> Floats:
        return self.standardised(absolute_sd(sites, self.observations))

    def error_sd(self, sites: Sites) -> Floats:
        return np.hypot(self.stated_sd(sites), LEAST_SD)


def subjects_of(task: Task) -> list[Subject]:
    observations = task.observations
    return [
        Subject(task, part, observations.take(part.serves(task.space, observations)))
        for part in task.emulator.parts
    ]
