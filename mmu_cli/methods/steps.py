"""Fit, calibrate and predict: the three steps of every built-in method, all in memory."""

from typing import Any

import numpy as np

from mmu_cli.errors import BadInput, ModelFailed
from mmu_cli.methods.calibrators import Marginals, built_in
from mmu_cli.methods.fitting import fit
from mmu_cli.methods.log_scale import LogScale
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Posterior, Prediction

__all__ = ["calibrate", "fit", "marginals", "predict"]


def calibrate(task: Task, rng: np.random.Generator, runtime: Runtime) -> Posterior:
    """The posterior of the task's method."""
    check_task(task)
    return built_in(task.method).algorithm.calibrate(LogScale(task).task, rng, runtime)


def check_task(task: Task) -> None:
    """Refuse measurements that the method cannot calibrate to."""
    _check_curves_were_simulated(task)
    built_in(task.method).check_measurements(task.space, task.observations)


def predict(
    task: Task, posterior: Posterior, sites: Sites, rng: np.random.Generator, runtime: Runtime
) -> Prediction:
    """Draws at the sites, given the posterior that `calibrate` returned for this task."""
    scale = LogScale(task)
    scaled, sizes = scale.sites(sites, posterior)
    found = built_in(task.method).algorithm.predict(scale.task, posterior, scaled, rng, runtime)
    return _finite(task, scale.prediction(found, sites, sizes))


def marginals(
    task: Task, posterior: Any, sites: Sites, rng: np.random.Generator, runtime: Runtime
) -> Marginals:
    """As `predict`, for a Bayesian calibrator's summaries: see `Calibrator.marginals`."""
    from mmu_cli.methods.bayes.marginals import marginals

    scale = LogScale(task)
    scaled, sizes = scale.sites(sites, posterior)
    for rows, found in marginals(scale.task, posterior, scaled, rng, runtime):
        yield rows, _finite(task, scale.prediction(found, sites.take(rows), sizes[rows]))


def _finite(task: Task, prediction: Prediction) -> Prediction:
    finite = np.isfinite(prediction.draws)
    if not (finite.all() or (finite | (prediction.weight == 0)).all()):
        raise ModelFailed(f"the predictions of {task.method.name} are not all finite")
    return prediction


def _check_curves_were_simulated(task: Task) -> None:
    """A measurement can be compared with the runs up to one step past the ends of their grid."""
    for part in task.emulator.parts:
        grid, output = part.basis.grid, task.space.outputs[part.output]
        index = task.observations.index[part.serves(task.space, task.observations)]
        if len(grid) < 2:
            continue
        far = index[(index < 2 * grid[0] - grid[1]) | (index > 2 * grid[-1] - grid[-2])]
        if len(far):
            raise BadInput(
                f"{output.name} is measured at {output.index} = {far[0]:g}, but the runs give it "
                f"only from {grid[0]:g} to {grid[-1]:g}; extend them, or leave such values out"
            )
