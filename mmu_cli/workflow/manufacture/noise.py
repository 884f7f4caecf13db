"""Measurement errors. Standard draws are scaled last, so a swept sd moves no random number."""

import math
from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.methods.measurement_errors import correlated
from mmu_cli.problem.data import Sites
from mmu_cli.problem.streams import stream
from mmu_cli.spec.experiments import Noise
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.tables.points import TRAIN, of_trial


def with_errors(spec: Spec, sites: Sites, exact: Floats, key: str, trial: int | None) -> Floats:
    """Measurements (replicate, site). An output's bias is the same in training and in testing."""
    measured = exact.copy()
    for position, output in enumerate(spec.space.outputs):
        noise, here = spec.experiments.noise_of(output.name), sites.output == position
        rng = stream(spec.seed, *of_trial(trial, key, "noise", output.name))
        errors = _standard(noise, exact[:, here].shape, rng)
        if output.index and noise.correlation_length:
            length = np.full(here.sum(), noise.correlation_length)
            errors = correlated(errors, replace(sites.take(here), correlation_length=length))
        if noise.blunders and key == TRAIN:
            own = stream(spec.seed, *of_trial(trial, "blunders", output.name))
            errors += _blunders(noise, errors.shape, own)
        size = noise.relative * np.abs(exact[:, here]) if noise.relative else noise.sd or 0
        bias = stream(spec.seed, *of_trial(trial, "bias", output.name)).standard_normal()
        measured[:, here] += size * errors + noise.bias * bias
    return measured


def _standard(noise: Noise, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    if noise.distribution == "uniform":
        return rng.uniform(-math.sqrt(3), math.sqrt(3), shape)
    if noise.distribution == "student-t":
        freedom = noise.degrees_of_freedom
        return rng.standard_t(freedom, shape) * math.sqrt((freedom - 2) / freedom)
    return rng.standard_normal(shape)


def _blunders(noise: Noise, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """In standard deviations: 0 for most measurements, and log-uniform in size for the rest."""
    happens, signs = rng.random(shape) < noise.blunders, rng.choice([-1.0, 1.0], shape)
    return happens * signs * noise.blunder_size * 2 ** rng.uniform(-1, 1, shape)
