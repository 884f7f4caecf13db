"""The samples of the parameters that the filter weighs."""

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.errors import BadInput
from mmu_cli.methods.emulator import to_unit
from mmu_cli.methods.parameter_priors import quantile
from mmu_cli.methods.task import Task
from mmu_cli.sampling.constraints import allowed

MOST_TRIES = 100  # draws from the prior for each sample wanted
HULL_TOLERANCE = 1e-9


def draw_samples(task: Task, rng: np.random.Generator) -> Floats:
    """Draws from the prior that meet the constraints, and lie in the hull if that is asked for."""
    options, space = task.method.filter, task.space
    kept = np.empty((0, len(space.parameters)))
    for tries in range(1, MOST_TRIES + 1):
        shares = rng.random((len(space.parameters), options.samples))
        theta = np.column_stack(list(map(quantile, space.parameters, shares)))
        theta = theta[allowed(space, theta)]
        kept = np.vstack([kept, theta[_among_the_runs(task, theta)] if options.hull else theta])
        if len(kept) >= options.samples:
            return kept[: options.samples]
        if 2 * MOST_TRIES * (len(kept) + 3) < tries * options.samples:
            break
    where = "the constraints and the runs' convex hull" if options.hull else "the constraints"
    raise BadInput(
        f"{task.method.name}: under 1 in {MOST_TRIES} draws from the prior is within {where}; "
        "narrow the parameters' ranges" + (", or set filter.hull: false" if options.hull else "")
    )


def _among_the_runs(task: Task, theta: Floats) -> Flags:
    """Within the hull of every simulator's runs, in the numeric parameters that it takes."""
    parameters = task.space.parameters
    runs = to_unit(parameters, task.emulator.design[:, len(task.space.inputs) :])
    taken = np.isfinite(runs) & [not each.levels for each in parameters]
    inside = np.ones(len(theta), dtype=bool)
    for columns in np.unique(taken, axis=0):
        corners = runs[(taken == columns).all(axis=1)][:, columns]
        inside &= in_hull(np.unique(corners, axis=0), to_unit(parameters, theta)[:, columns])
    return inside


def in_hull(corners: Floats, points: Floats) -> Flags:
    """Which points are averages of the corners. Unlike listing facets, this suits any dimension."""
    from scipy.optimize import nnls

    system = np.vstack([corners.T, np.ones(len(corners))])
    misses = [nnls(system, np.append(point, 1.0))[1] for point in points]
    return np.array(misses) < HULL_TOLERANCE
