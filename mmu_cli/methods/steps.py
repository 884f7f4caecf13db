"""Fit, calibrate and predict: the three steps of every built-in method, all in memory."""

import numpy as np

from mmu_cli.errors import BadInput, ModelFailed
from mmu_cli.methods.bayes import calibration as bayes_calibration
from mmu_cli.methods.bayes import prediction as bayes_prediction
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.filter import calibration as filter_calibration
from mmu_cli.methods.filter import prediction as filter_prediction
from mmu_cli.methods.filter.record import FilterPosterior
from mmu_cli.methods.fitting import fit
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Posterior, Prediction

__all__ = ["calibrate", "fit", "predict"]


def calibrate(task: Task, rng: np.random.Generator, runtime: Runtime) -> Posterior:
    _check_curves_were_simulated(task)
    calibration = filter_calibration if task.method.calibrator == "filter" else bayes_calibration
    return calibration.calibrate(task, rng, runtime)


def predict(
    task: Task, posterior: Posterior, sites: Sites, rng: np.random.Generator, runtime: Runtime
) -> Prediction:
    if isinstance(posterior, FilterPosterior):
        prediction = filter_prediction.predict(task, posterior, sites, rng, runtime)
    else:
        assert isinstance(posterior, BayesPosterior)
        prediction = bayes_prediction.predict(task, posterior, sites, rng, runtime)
    if not (np.isfinite(prediction.draws) | (prediction.weight == 0)).all():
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
