"""The pattern of the errors along curves: learn it before the chains run, and put it in place."""

from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.methods.bayes.record import CurveErrors
from mmu_cli.methods.bayes.scatter_law import learned_law
from mmu_cli.methods.bayes.terms import OutputData, ScatterLaw, split_by_output
from mmu_cli.methods.bayes.wandering_errors import learned_length
from mmu_cli.methods.task import Task


def learned_curve_errors(task: Task, best: Floats) -> CurveErrors:
    """Of each part of the emulator. `best` is a θ that fits, on the unit scale."""
    lengths, laws = [], []
    for data in split_by_output(task):
        length = learned_length(data, best)
        stated = np.nanmax(data.observations.correlation_length, initial=0)
        if (law := learned_law(data, best, length or stated)).size:
            length = learned_length(replace(data, scatter_law=law), best)
        lengths.append(length)
        laws.append(law)
    return CurveErrors(np.array(lengths), np.array(laws))


def split_with(task: Task, errors: CurveErrors | None) -> tuple[Task, list[OutputData]]:
    """The task with the learned lengths as if stated, and its outputs with their scatter's laws."""
    if errors is None:
        return task, split_by_output(task)
    seen, lengths = task.observations, task.observations.correlation_length.copy()
    for at in np.flatnonzero(errors.length):
        lengths[task.emulator.parts[at].serves(task.space, seen)] = errors.length[at]
    task = replace(task, observations=replace(seen, correlation_length=lengths))
    laws = zip(split_by_output(task), map(ScatterLaw._make, errors.scatter_law), strict=True)
    return task, [replace(data, scatter_law=law) for data, law in laws]
