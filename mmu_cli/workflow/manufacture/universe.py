"""Manufacture a universe: measure a reality with error, and set its truth aside.

This works in memory, from a `Reality` and two sets of points. `from_spec.py` reads a spec's.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.designs import sets
from mmu_cli.designs.sets import PointSet, check_size
from mmu_cli.grouping import distinct
from mmu_cli.methods.measurement_errors import absolute_sd
from mmu_cli.problem.data import Sites
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.space import Space
from mmu_cli.workflow.manufacture.noise import Instruments
from mmu_cli.workflow.manufacture.reality import Exact, Reality
from mmu_cli.workflow.tables.covariance import as_told, check_correlated, stated_covariance
from mmu_cli.workflow.tables.long_form import SideBySide, each_experiment
from mmu_cli.workflow.tables.points import TEST, TRAIN
from mmu_cli.workflow.tables.sites import with_values


@dataclass(frozen=True)
class Manufactured:
    """What methods see, what they are scored against, and the exact values behind both."""

    evidence: Evidence
    truth: Truth
    train: Exact
    test: Exact


def manufacture(
    reality: Reality, train: PointSet, test: PointSet | None = None, folder: Path = Path()
) -> Manufactured:
    """Measure a reality at the `train` points, and afresh at the `test` points for scoring.

    With no test points, the training ones stand in. The files of any covariance are in `folder`.
    The truth has no parameters, since a reality need not be the simulator at any.
    """
    space, experiments = reality.space, reality.experiments
    written = [each.name for each in reality.model.outputs]
    noise = [experiments.noise_of(each.name) for each in space.outputs]
    between_outputs = experiments.output_correlation(written)
    instruments = Instruments(space, noise, reality.seed, reality.trial, between_outputs)
    exact = reality.at(train, TRAIN)
    exact_test = reality.at(_distinct(train) if test is None else test, TEST)

    in_order = _as_exported(space, exact.sites, written)
    once, correlation = stated_covariance(space, experiments, folder, exact.sites, in_order)
    measured = instruments.measure(once, _replicated(reality, exact, TRAIN), TRAIN, correlation)
    sites, replicate, site = each_experiment(once, len(measured))
    observations = with_values(sites, measured[replicate, site])
    if correlation is not None:
        check_correlated(len(site))
        within = correlation[np.ix_(site, site)] * (replicate[:, None] == replicate)
        observations = replace(observations, correlation=within)
    evidence = Evidence(
        as_told(experiments, written, observations), exact_test.sites, test is not None
    )

    test_sites = replace(exact_test.sites, sd=absolute_sd(exact_test.sites, observations))
    fresh = instruments.measure(test_sites, _replicated(reality, exact_test, TEST), TEST)
    no_parameters = np.full((len(space.groups) or 1, len(space.parameters)), np.nan)
    truth = Truth(exact.mean[site], exact_test.mean, fresh, no_parameters)
    return Manufactured(evidence, truth, exact, exact_test)


def _as_exported(space: Space, sites: Sites, written: list[str]) -> Ints:
    """The sites line by line of the table `experiments`, whose outputs are `written` in order."""
    column = np.array([written.index(each.name) for each in space.outputs])[sites.output]
    return np.lexsort([column, SideBySide.of(space, sites).row])


def _replicated(reality: Reality, exact: Exact, key: str) -> Floats:
    """The values that are measured: (replicate, site). Drawn scenarios are replicates already."""
    repeats = 1 if reality.experiments.drawn else reality.experiments.replicates
    check_size(exact.values.size * repeats, f"measurements for {key}")
    return np.tile(exact.values, (repeats, 1))


def _distinct(points: PointSet) -> PointSet:
    return sets.take(points, distinct(sets.matrix(points, list(points)))[0])
