"""Where sds were worked out from the readings, work them out from reality instead.

With the sd r·|y|, a reading that fell low claims a smaller error, and so gets more weight. The fit
then lies low by a share 2r², however many readings there are (Peelle's puzzle). With the sd √y it
lies one count low. So the formula is applied to an estimate of reality that no one reading sways:
the emulator, scaled to the readings nearby.
"""

import math
from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.designs.neighbourhoods import cells
from mmu_cli.grouping import distinct, rows_by_label
from mmu_cli.methods.bayes.best_fit import response
from mmu_cli.methods.bayes.terms import OutputData, split_by_output
from mmu_cli.methods.emulator import to_unit
from mmu_cli.methods.measurement_errors import sd_formula
from mmu_cli.methods.task import Task

AGREEMENT = 3.0  # a reading that is more sds than this from the estimate keeps its own sd


def with_sds_of_reality(task: Task, best: Floats) -> Task:
    """The task with such sds replaced. `best` is a θ that fits, on the unit scale.

    Readings in their logarithms have had that bias taken off them already.
    """
    sd = task.observations.sd.copy()
    for data in split_by_output(task):
        seen = data.observations
        if not data.log_sign and (formula := sd_formula(seen)):
            estimate = _estimate(data, best)
            of_reality = np.exp(formula(np.log(np.abs(estimate).clip(*np.exp(formula.domain)))))
            agrees = np.abs(seen.value - estimate) < AGREEMENT * of_reality
            own = data.part.serves(task.space, task.observations)
            sd[own] = np.where(agrees & np.isfinite(seen.sd), of_reality, seen.sd)
    return replace(task, observations=replace(task.observations, sd=sd))


def _estimate(data: OutputData, best: Floats) -> Floats:
    """At each measurement: the emulator, times the median ratio of its cell's readings to it."""
    seen, basis = data.observations, data.part.basis.at(data.observations.index)
    estimate = basis.mean + basis.scale * response(data, seen, best[None])[0]
    ratio = np.divide(seen.value, estimate, out=np.ones(len(seen)), where=estimate != 0)
    for rows in rows_by_label(_cells(data)):
        estimate[rows] *= np.median(ratio[rows])
    return estimate


def _cells(data: OutputData) -> Ints:
    """Each measurement's cell. Of n there are √n, so that the bias left is under the fit's sd."""
    seen, inputs = data.observations, data.task.space.inputs
    index = np.nan_to_num(seen.index)
    points = np.column_stack([to_unit(inputs, seen.x), index / (np.ptp(index) or 1)])
    firsts, place = distinct(points)
    has_levels = np.array([*(bool(each.levels) for each in inputs), False])
    return cells(points[firsts], has_levels, math.isqrt(len(seen)))[place]
