"""Experiments on a manufactured reality: measurements of it, and its truth."""

from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.designs import sets
from mmu_cli.designs.sets import PointSet, check_size
from mmu_cli.execution.models import Model
from mmu_cli.methods.measurement_errors import absolute_sd
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.manufacture.constants import (
    reality_constants,
    true_parameters,
    varied_constants,
)
from mmu_cli.workflow.manufacture.noise import Instruments
from mmu_cli.workflow.manufacture.reality import Exact, Reality
from mmu_cli.workflow.manufacture.truth_table import truth_columns
from mmu_cli.workflow.tables.covariance import as_told, check_correlated, stated_covariance
from mmu_cli.workflow.tables.long_form import distinct, each_experiment
from mmu_cli.workflow.tables.points import TEST, TRAIN, check_units, testing_points, training_points
from mmu_cli.workflow.tables.sites import with_values


def manufactured_experiments(spec: Spec, model: Model, trial: int | None) -> tuple[Evidence, Truth]:
    varied = varied_constants(spec, trial)
    reality = Reality(spec, model, reality_constants(spec, varied), trial)
    check_units(spec)
    points, held_out = training_points(spec, trial)[0], testing_points(spec, trial)
    train = reality.at(points, TRAIN)
    test = reality.at(_distinct(points) if held_out is None else held_out, TEST)

    space, experiments = spec.space, spec.experiments
    noise = [experiments.noise_of(each.name) for each in space.outputs]
    between_outputs = experiments.output_correlation(list(spec.outputs))
    instruments = Instruments(space, noise, spec.seed, trial, between_outputs)
    at, correlation = stated_covariance(
        space, experiments, spec.folder, train.sites, np.arange(len(train.sites))
    )
    measured = instruments.measure(at, _repeated(spec, train, TRAIN), TRAIN, correlation)
    sites, replicate, site = each_experiment(at, len(measured))
    observations = with_values(sites, measured[replicate, site])
    if correlation is not None:
        check_correlated(len(site))
        within = correlation[np.ix_(site, site)] * (replicate[:, None] == replicate)
        observations = replace(observations, correlation=within)
    test_sites = replace(test.sites, sd=absolute_sd(test.sites, observations))
    told = as_told(experiments, list(spec.outputs), observations)
    evidence = Evidence(told, test.sites, held_out is not None)
    shown = {"train": train} if held_out is None else {"train": train, "test": test}
    truth = Truth(
        train.mean[site],
        test.mean,
        instruments.measure(test_sites, _repeated(spec, test, TEST), TEST),
        true_parameters(spec, varied),
        truth_columns(spec, shown) if trial is None else (),
    )
    return evidence, truth


def _repeated(spec: Spec, exact: Exact, key: str) -> Floats:
    repeats = 1 if spec.experiments.drawn else spec.experiments.replicates
    check_size(exact.values.size * repeats, f"measurements for {key}")
    return np.tile(exact.values, (repeats, 1))


def _distinct(points: PointSet) -> PointSet:
    return sets.take(points, distinct(sets.matrix(points, list(points)))[0])
