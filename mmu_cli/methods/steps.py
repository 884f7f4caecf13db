"""Fit, calibrate and predict: the three steps of every built-in method, all in memory."""

import numpy as np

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
    calibration = filter_calibration if task.method.calibrator == "filter" else bayes_calibration
    return calibration.calibrate(task, rng, runtime)


def predict(
    task: Task, posterior: Posterior, sites: Sites, rng: np.random.Generator, runtime: Runtime
) -> Prediction:
    if isinstance(posterior, FilterPosterior):
        return filter_prediction.predict(task, posterior, sites, rng, runtime)
    assert isinstance(posterior, BayesPosterior)
    return bayes_prediction.predict(task, posterior, sites, rng, runtime)
