"""The simulator's outputs at every combination of some sites and some samples."""

from typing import cast

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.bmars.ensemble import Ensemble
from mmu_cli.bmars.separation import separate
from mmu_cli.bmars.splines import Splines
from mmu_cli.errors import BadInput
from mmu_cli.methods.basis import regrid
from mmu_cli.methods.emulator import Part, to_unit
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Space


def emulator_mean(task: Task, sites: Sites, theta: Floats) -> Floats:
    """The emulator's mean (sample, site), for samples `theta` (sample, parameter)."""
    mean = np.empty((len(theta), len(sites)))
    for part, rows in task.emulator.parts_serving(task.space, sites):
        settings, setting = np.unique(sites.x[rows], axis=0, return_inverse=True)
        x, parameters = _seen_by(part, task.space, settings, theta)
        basis = part.basis.at(sites.index[rows])
        latent = sum(
            vector * separate(ensemble, x.shape[1]).crossed(x, parameters).T[:, setting]
            for ensemble, vector in zip(_ensembles(part), basis.vectors.T, strict=True)
        )
        mean[:, rows] = basis.mean + basis.scale * latent
    return mean


def emulator_draws(part: Part, space: Space, x: Floats, theta: Floats) -> Floats:
    """Every draw of a part's latent weights at one setting: (draw, sample, component)."""
    setting, parameters = _seen_by(part, space, x[None], theta)
    points = np.hstack([np.repeat(setting, len(theta), axis=0), parameters])
    return np.stack(np.broadcast_arrays(*(each.at(points) for each in _ensembles(part))), axis=-1)


def simulated(task: Task, sites: Sites, theta: Floats, runtime: Runtime) -> Floats:
    """The simulator's own outputs (sample, site), for samples `theta` (sample, parameter)."""
    if runtime.simulate is None:
        raise BadInput(f"{task.method.name}: filter.through: simulator needs a model to run")
    settings, setting = np.unique(sites.x, axis=0, return_inverse=True)
    runs = runtime.simulate(
        np.tile(settings, (len(theta), 1)), np.repeat(theta, len(settings), axis=0)
    )
    values = np.empty((len(theta), len(sites)))
    for output in np.unique(sites.output):
        rows, response = np.flatnonzero(sites.output == output), runs.responses[output]
        curves = response.values.reshape(len(theta), len(settings), -1)
        position = regrid(response.grid, np.arange(curves.shape[2], dtype=float), sites.index[rows])
        below, above = (
            curves[:, setting[rows], side(position).astype(int)] for side in (np.floor, np.ceil)
        )
        values[:, rows] = below + position % 1 * (above - below)
    return values


def _seen_by(part: Part, space: Space, x: Floats, theta: Floats) -> tuple[Floats, Floats]:
    """The inputs and the parameters that a part takes, on the unit scale."""
    inputs = len(space.inputs)
    return (
        to_unit(space.inputs, x)[:, part.columns[part.columns < inputs]],
        to_unit(space.parameters, theta)[:, part.columns[part.columns >= inputs] - inputs],
    )


def _ensembles(part: Part) -> list[Ensemble]:
    return [cast(Splines, surface).ensemble for surface in part.surfaces]
