"""Each calibrated parameter, with its true values and every method's draws of it."""

from dataclasses import dataclass, replace

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Variable
from mmu_cli.report.study_data import StudyData


@dataclass(frozen=True)
class Calibrated:
    """A parameter, or its value in one group, with the draws of each method that has it."""

    variable: Variable
    truths: Floats
    draws: dict[str, Floats]


def calibrated(data: StudyData) -> list[Calibrated]:
    space = data.space
    found: dict[str, Calibrated] = {}
    for outcome in data.outcomes:
        for column, unknown in enumerate(outcome.posterior.unknowns):
            if unknown.parameter is None:
                continue
            groups = slice(None) if unknown.group is None else [unknown.group]
            truths = np.unique(data.truth.parameters[groups, unknown.parameter])
            variable = replace(space.parameters[unknown.parameter], name=unknown.name)
            entry = Calibrated(variable, truths[~np.isnan(truths)], {})
            draws = outcome.posterior.values[..., column].ravel()
            found.setdefault(unknown.name, entry).draws[outcome.name] = draws
    return list(found.values())
