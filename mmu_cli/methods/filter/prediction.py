"""Predict with the weighted samples. As in the thesis, each goes through the emulator's mean."""

from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.filter.discrepancy import draw_discrepancy
from mmu_cli.methods.filter.record import FilterPosterior
from mmu_cli.methods.filter.responses import emulator_mean, simulated
from mmu_cli.methods.filter.weights import weights_at
from mmu_cli.methods.measurement_errors import draw_stated_errors
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.results import QUANTITIES, Prediction
from mmu_cli.scoring.summaries import resampled


def predict(
    task: Task, posterior: FilterPosterior, sites: Sites, rng: np.random.Generator, runtime: Runtime
) -> Prediction:
    """Weighted draws of every quantity at the sites."""
    count = task.method.draws
    samples, sample, share = _select(task, posterior, count)
    theta = posterior.values[0, samples]
    if task.method.filter.through == "simulator":
        emulator = simulated(task, sites, theta, runtime)[sample]
    else:
        emulator = emulator_mean(task, sites, theta)[sample]
    settings, setting = np.unique(sites.x, axis=0, return_inverse=True)
    weight = weights_at(task, posterior, settings, samples)[sample] / share[:, None]
    discrepancy = draw_discrepancy(task, posterior, sites, count, rng)
    reality = emulator + discrepancy
    measurement = reality + draw_errors(sites, task.observations, reality, rng)
    draws = np.stack([emulator, discrepancy, reality, measurement])
    return Prediction(QUANTITIES, draws, (weight / weight.sum(axis=0))[:, setting])


def _select(task: Task, posterior: FilterPosterior, count: int) -> tuple[Ints, Ints, Floats]:
    """The samples to use, which of them each draw takes, and what to divide its weight by.

    If there are draws enough, every sample that matters has some, and keeps its exact weight.
    Otherwise they are resampled systematically, which needs no generator: their order is random.
    """
    everyone = np.arange(posterior.weight.size)
    local = weights_at(task, posterior, posterior.settings, everyone).mean(axis=1)
    matters = (local + posterior.weight[0]) / 2
    weighted = np.flatnonzero(matters)
    if len(weighted) > count:
        samples, sample = np.unique(resampled(matters, count), return_inverse=True)
        return samples, sample, matters[samples][sample]
    extra = resampled(matters[weighted], count - len(weighted))
    sample = np.append(np.arange(len(weighted)), extra)
    return weighted, sample, np.bincount(sample)[sample].astype(float)


def draw_errors(
    sites: Sites, measured: Observations, reality: Floats, rng: np.random.Generator
) -> Floats:
    """Draws (draw, site) of new measurements' errors. Those of two outputs are independent."""
    measured, errors = with_replicate_sd(measured), np.empty_like(reality)
    for output in np.unique(sites.output):
        rows = sites.output == output
        errors[:, rows] = draw_stated_errors(sites.take(rows), measured, reality[:, rows], rng)
    return errors


def with_replicate_sd(measured: Observations) -> Observations:
    """An output that states no sd gets the pooled sd of its replicates, if any differ."""
    sd = measured.sd.copy()
    for output in np.setdiff1d(measured.output, measured.output[np.isfinite(sd)]):
        rows = measured.output == output
        own = measured.take(rows)
        places = np.column_stack([own.x, np.nan_to_num(own.index)])
        _, first, site = np.unique(places, axis=0, return_index=True, return_inverse=True)
        if (own.value != own.value[first][site]).any():
            scatter = own.value - (np.bincount(site, own.value) / np.bincount(site))[site]
            sd[rows] = np.sqrt(scatter @ scatter / (len(own) - len(first)))
    return replace(measured, sd=sd)
