"""A second BMARS for each output, fitted to what the weighted mean emulator leaves unexplained."""

from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.bmars_fit import fit_ensemble
from mmu_cli.methods.emulator import to_unit
from mmu_cli.methods.filter.record import FilterPosterior, SplineDiscrepancy
from mmu_cli.methods.filter.responses import emulator_mean
from mmu_cli.methods.filter.weights import weights_at
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Sites


def fit_discrepancies(
    task: Task, posterior: FilterPosterior, rng: np.random.Generator, runtime: Runtime
) -> tuple[SplineDiscrepancy, ...]:
    """A BMARS fit to the residuals of each output that was measured."""
    measured, theta = task.observations, posterior.values[0]
    settings, setting = np.unique(measured.x, axis=0, return_inverse=True)
    weight = weights_at(task, posterior, settings, np.arange(len(theta)))[:, setting]
    expected = (weight * emulator_mean(task, measured, theta)).sum(axis=0)
    left = replace(measured, value=measured.value - expected)
    fits = []
    for output in np.unique(left.output):
        own = left.take(left.output == output)
        options = task.method.filter.discrepancy
        ensemble = fit_ensemble(*_arguments(task, own), own.value, options, rng, runtime)
        fits.append(SplineDiscrepancy(own, ensemble))
    return tuple(fits)


def draw_discrepancy(
    task: Task, posterior: FilterPosterior, sites: Sites, count: int, rng: np.random.Generator
) -> Floats:
    """`count` draws (draw, site) of the discrepancy, independent of the emulator's."""
    draws = np.zeros((count, len(sites)))
    for fit in posterior.discrepancies:
        rows = np.flatnonzero(sites.output == fit.residuals.output[0])
        if len(rows):
            draws[:, rows] = fit.ensemble.sample(_arguments(task, sites.take(rows))[0], count, rng)
    return draws


def _arguments(task: Task, sites: Sites) -> tuple[Floats, Ints]:
    """What one output's discrepancy depends on, and the number of levels of each."""
    space = task.space
    shared = None if task.method.discrepancy.per_group else space.group
    columns = [column for column in range(len(space.inputs)) if column != shared]
    points = to_unit(space.inputs, sites.x)[:, columns]
    levels = [len(space.inputs[column].levels) for column in columns]
    points = np.minimum(points, [count or np.inf for count in levels])  # new groups are all alike
    if space.outputs[sites.output[0]].index:
        points, levels = np.column_stack([points, sites.index]), [*levels, 0]
    return points, np.array(levels, dtype=np.int64)
