"""The compiled likelihood and predictions against dense formulas over every measurement."""

from dataclasses import replace
from functools import cache

import numpy as np
import oracles
import pytest
from problems import crossed, latin, measured, method, runs_of, sites_at, task_of, unit_space
from scipy import stats

from mmu_cli.methods import steps
from mmu_cli.methods.bayes import model as compiled_model
from mmu_cli.methods.bayes.calibration import set_up, target_of
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.sampling.priors import log_densities, quantiles, table_of, values_of


def replicated(rng):
    """Two outputs, replicates with two stated sds, and a shared bias."""
    space, points = unit_space(2, 2, ("y", "z")), latin(30, 4, rng)
    runs = runs_of(space, points, np.sin(9 * points).sum(axis=1), np.exp(np.cos(7 * points).sum(1)))
    x = np.tile(rng.random((4, 2)), (5, 1))
    given = {"output": np.arange(20) // 12, "sd": np.repeat([0.1, 0.1, 0.2, 0.3, 0.3], 4)}
    return space, runs, measured(x, rng.normal(size=20), bias_sd=0.05, **given)


def curves(rng):
    """A crossed design, and curves on grids of their own with correlated errors."""
    space = replace(unit_space(1, 1), outputs=(Output("y", index="t"),))
    points, grid = crossed(np.linspace(0, 1, 4), np.linspace(0, 1, 5)), np.linspace(0, 1, 9)
    values = (
        np.sin(9 * points[:, [0]] + 11 * points[:, [1]] ** 2)
        + np.cos(8 * points[:, [1]] * points[:, [0]]) * grid
    )
    experiment = rng.permutation(np.repeat([0, 1, 2], [30, 2, 12]))
    x, index = np.array([0.2, 0.2, 0.7])[experiment], rng.random(44)
    given = {"index": index, "experiment": experiment, "sd": 0.1, "correlation_length": 0.1}
    return (
        space,
        runs_of(space, points, values, grid=grid),
        measured(x, rng.normal(size=44), **given),
    )


def grouped(rng):
    """Three groups, one of them new; a categorical parameter; and each kind of link."""
    inputs = Variable("site", 0, 2, ("a", "b", "new")), Variable("x", 0, 1)
    kind = Variable("kind", 0, 1, ("p", "q"), link="independent")
    space = Space(inputs, (kind, Variable("t", 0, 1, link="hierarchical")), (Output("y"),), group=0)
    points = np.column_stack(
        [np.full(30, np.nan), rng.random(30), np.arange(30) % 2, rng.random(30)]
    )
    runs = runs_of(space, points, np.sin(15 * points[:, 1] * points[:, 3]) + points[:, 2])
    x = np.column_stack([np.arange(8) % 2, rng.random(8)])
    return space, runs, measured(x, rng.normal(size=8))


def fronted(rng):
    """A front whose place depends on θ, which `gp` follows with a shear."""
    space, points = unit_space(1, 2), latin(60, 3, rng)
    values = np.abs(points[:, 0] - 0.3 - 0.4 * points[:, 1]) + points[:, 2]
    return space, runs_of(space, points, values), measured(rng.random(6), rng.random(6), sd=0.1)


@cache
def calibration_of(problem, preset):
    return set_up(task_of(method(preset, draws=20_000), *problem(np.random.default_rng(2))))


def prior_points(calibration, count):
    rng = np.random.default_rng(3)
    return np.column_stack(
        [quantiles(p, rng.uniform(0.1, 0.9, count)) for p in calibration.layout.priors]
    )


def log_prior(calibration, x, values):
    table = table_of(calibration.layout.priors)
    total = sum(log_densities(row, x[[i]])[0] for i, row in enumerate(table))
    for own, mean, precision in values[calibration.parameters.members]:
        sd = precision**-0.5
        total += stats.truncnorm.logpdf(own, -mean / sd, (1 - mean) / sd, mean, sd)
    return total


every_case = pytest.mark.parametrize("problem", [replicated, curves, grouped, fronted])
every_preset = pytest.mark.parametrize("preset", ["gp", "gpmsa", "sepia"])


def test_the_front_is_sheared():
    assert calibration_of(fronted, "gp").task.emulator.parts[0].surfaces[0].shear.any()


@every_case
@every_preset
def test_density_as_one_entry_after_another_changes(problem, preset):
    calibration = calibration_of(problem, preset)
    first, second = prior_points(calibration, 2)
    points = np.vstack([first, np.where(np.eye(len(first)), second, first), second, first])
    target, values = target_of(calibration), values_of(table_of(calibration.layout.priors), points)
    found = target.evaluate(target.new_model(), points)
    expected = np.array(
        [
            oracles.log_likelihood(calibration, v) + log_prior(calibration, x, v)
            for x, v in zip(points, values, strict=True)
        ]
    )
    assert found - found[0] == pytest.approx(expected - expected[0], rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("problem", [curves, grouped])
@every_preset
def test_draws_of_reality_have_the_conditional_moments(problem, preset):
    calibration = calibration_of(problem, preset)
    task, (model, _) = calibration.task, calibration.parts[0]
    values = values_of(table_of(calibration.layout.priors), prior_points(calibration, 1))
    new = sites_at([[0, 0.3], [2, 0.3], [2, 0.5]], experiment=[50, 51, 52])
    if problem is curves:
        new = sites_at(
            [0.3, 0.3, 0.8],
            index=[0.1, 0.9, 0.5],
            experiment=[50, 50, 51],
            sd=0.1,
            correlation_length=0.1,
        )
    known, fields = len(task.observations), vars(new)
    both = Sites(
        **{k: np.concatenate([getattr(task.observations, k), v]) for k, v in fields.items()}
    )
    mean, roles, _ = oracles.part_moments(calibration, model, both, values[0])
    covariance, basis = roles.sum(axis=0), model.part.basis.at(both.index)
    covariance[known:] = roles[:2].sum(axis=0)[known:]
    covariance[:, known:] = covariance[known:].T
    miss = (task.observations.value - basis.mean[:known]) / basis.scale - mean[:known]
    shift, covariance = oracles.condition(covariance, known, miss)
    stored = {"prior_draws": values, "best_fit": calibration.best_fit}
    posterior = BayesPosterior(
        tuple(calibration.layout.unknowns), values[None], np.ones((1, 1)), **stored
    )
    draws = steps.predict(task, posterior, new, np.random.default_rng(0), Runtime()).of("reality")
    left = (draws - basis.mean[known:]) / basis.scale - mean[known:] - shift
    white = np.linalg.solve(np.linalg.cholesky(covariance), left.T)
    assert np.abs(white.mean(axis=1)).max() < 4 / 20_000**0.5
    assert np.cov(white) == pytest.approx(np.eye(3), abs=4 / 10_000**0.5)


def test_all_of_these_share_one_compiled_density():
    for problem in (replicated, curves, grouped):
        for preset in ("gp", "gpmsa", "sepia"):
            calibration = calibration_of(problem, preset)
            target = target_of(calibration)
            target.evaluate(target.new_model(), prior_points(calibration, 1))
    assert sum("GpSource" in str(each) for each in compiled_model.evaluate.signatures) == 1
