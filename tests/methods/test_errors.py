"""Blunders, correlated errors, bounds and left-out residuals, against exact answers."""

import itertools
from dataclasses import replace

import numpy as np
import oracles
import pytest
from arviz_stats.base import array_stats
from problems import (
    draws_of,
    latin,
    measured,
    method,
    runs_of,
    sites_at,
    solve,
    task_of,
    unit_space,
)
from scipy import sparse, stats

from mmu_cli.methods import steps
from mmu_cli.methods.bayes import blunders
from mmu_cli.methods.bayes.calibration import set_up, shifts_in, target_of
from mmu_cli.methods.bayes.error_models import replicate_correlation, tail_variance
from mmu_cli.methods.bayes.left_out import error_sizes, left_out
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.space import Output
from mmu_cli.sampling import sampler
from mmu_cli.sampling.plan import Plan, plan_for
from mmu_cli.sampling.priors import quantiles, table_of, values_of
from mmu_cli.sampling.sampler import Chains

X = np.linspace(0.1, 1, 10)


def lines(observations, outputs=("y",), **keys):
    """Each output is θ · x."""
    space, points = unit_space(1, 1, outputs), latin(25, 2, np.random.default_rng(0))
    runs = runs_of(space, points, *[points.prod(axis=1)] * len(outputs))
    return task_of(method("gp", **keys), space, runs, observations)


def scalars_with_replicates(rng):
    x = np.array([0.2, 0.2, 0.2, 0.5, 0.7, 0.9, 0.9])
    y = 0.5 * x + 0.02 * (rng.normal(size=7) + np.array([0, 5, 0, 0, 5, 0, 0]))
    return lines(measured(x, y, sd=0.02))


def a_correlated_curve(rng):
    space = replace(unit_space(0, 1), outputs=(Output("y", index="t"),))
    theta, grid, index = latin(12, 1, rng), np.linspace(0, 1, 11), np.linspace(0.1, 0.9, 8)
    runs = runs_of(space, theta, (1 + theta) * grid, grid=grid)
    y = 1.5 * index + 0.02 * (0.3 * rng.normal(size=8) + 2.2 * (np.arange(8) == 3))
    given = {"index": index, "experiment": 0, "sd": 0.02, "correlation_length": 0.2}
    observations = measured(np.zeros((8, 0)), y, **given)
    return task_of(method("gp", discrepancy="none"), space, runs, observations)


def replicated_curves(rng):
    task = a_correlated_curve(rng)
    given = {"index": np.tile([0.2, 0.5, 0.9], 3), "experiment": np.arange(9) // 3, "sd": 0.02}
    y = 1.5 * given["index"] + 0.02 * (0.3 * rng.normal(size=9) + 4.5 * (np.arange(9) == 4))
    return replace(task, observations=measured(np.zeros((9, 0)), y, **given))


def exact_blunders(calibration, values):
    """Each measurement's chance of a shift, and its mean shift, over every choice of classes."""
    observations, (block,) = calibration.task.observations, calibration.blocks
    mean, roles, _ = oracles.joint_moments(calibration, observations.sites, values)
    miss, count, found = observations.value - mean, len(observations), []
    for shifted in range(block.capacity + 1):
        for where in itertools.combinations(np.flatnonzero(block.errors.blunder_unit), shifted):
            for classes in itertools.product(range(1, len(blunders.SIZES)), repeat=shifted):
                size = np.zeros(count, int)
                size[list(where)] = classes
                counts = np.bincount(size, minlength=len(blunders.SIZES))
                prior = stats.dirichlet_multinomial.logpmf(counts, blunders.PRIOR_COUNTS, count)
                prior -= stats.multinomial.logpmf(counts, count, np.full(len(counts), 1 / 8))
                extra = (blunders.SIZES[size] * block.errors.blunder_unit) ** 2
                covariance = roles.sum(axis=0) + np.diag(extra)
                shift = extra * np.linalg.solve(covariance, miss)
                found.append((prior + oracles.log_normal(miss, covariance), size > 0, shift))
    logs, shifted, shifts = map(np.array, zip(*found, strict=True))
    weight = np.exp(logs - logs.max())
    return weight @ shifted / weight.sum(), weight @ shifts / weight.sum()


@pytest.mark.parametrize(
    "problem", [scalars_with_replicates, a_correlated_curve, replicated_curves]
)
def test_the_gibbs_step_has_the_exact_posterior_of_the_blunders(problem, monkeypatch):
    monkeypatch.setattr(blunders, "MOST_SHARE", 0.3)  # so that the oracle has few sets to sum
    calibration = set_up(problem(np.random.default_rng(5)))
    target, count = target_of(calibration), 40_000
    x = np.array([quantiles(each, np.array([0.5]))[0] for each in target.priors])
    chance, shift = exact_blunders(calibration, values_of(table_of(target.priors), x[None])[0])
    assert ((chance > 0.05) & (chance < 0.95)).any()

    chains = Chains(target, 0, 1)
    state = replace(
        chains.start(), draws=np.tile(np.append(x, [0] * target.latents.size), (4, 1, 1))
    )
    schedule = plan_for(target).schedule(state.steps, False, 0.0, False)
    no_moves = schedule._replace(shares=0 * schedule.shares)
    monkeypatch.setattr(Plan, "schedule", lambda *_: no_moves)
    draws = chains.advance(replace(state, rounds=0), count // 4, keep=0).draws.reshape(count, -1)
    found, size = shifts_in(calibration, draws), len(chance)
    assert np.bincount(found.measurement, minlength=size) / count == pytest.approx(
        chance, abs=0.015
    )
    assert np.bincount(found.measurement, found.shift, size) / count == pytest.approx(
        shift, abs=2e-3
    )


def test_jumps_between_sets_of_blunders_keep_the_posterior(monkeypatch):
    target = target_of(set_up(scalars_with_replicates(np.random.default_rng(5))))

    def counts(slow):
        monkeypatch.setattr(sampler, "SLOW_LATENTS", slow)
        draws, _ = sampler.sample(target, sampler.Goal(ess=4000), 1)
        return np.count_nonzero(draws[..., len(target.priors) + 2 :: 3], axis=2) * 1.0

    plain, jumping = counts(np.inf), counts(0)
    error = np.hypot(*map(array_stats.mcse, (plain, jumping)))
    assert plain.std() > 0.3 and not np.array_equal(plain, jumping)
    assert jumping.mean() == pytest.approx(plain.mean(), abs=4 * error)


@pytest.mark.parametrize("seed", range(2))
def test_blunders_that_hide_each_other_are_all_named(seed):
    rng, x = np.random.default_rng(seed), np.linspace(0.05, 1, 14)
    spoilt, errors = np.sort(rng.choice(np.arange(1, 13), 4, replace=False)), rng.normal(size=14)
    errors[spoilt] += [30, -25, -35, 28]
    task = lines(measured(x, 0.5 * x + 0.05 * x**2 + 0.01 * errors, sd=0.01))
    posterior, _ = solve(task, sites_at([0.5], sd=0.01))
    assert np.flatnonzero(left_out(set_up(task), posterior).blunders).tolist() == spoilt.tolist()


@pytest.mark.parametrize("size", [12, 300, 30_000])
@pytest.mark.parametrize("sd", [0.01, np.nan])
def test_a_blunder_of_any_size_is_named_and_costs_little(size, sd):
    x = np.linspace(0.05, 1, 20)
    clean = 0.5 * x + 0.05 * x**2 + np.random.default_rng(1).normal(0, 0.01, 20)
    new, truth = sites_at([0.3, 0.4, 0.5], sd=0.01), np.array([0.1545, 0.208, 0.2625])
    task = lines(measured(x, clean + 0.01 * size * (np.arange(20) == 7), sd=sd))
    posterior, prediction = solve(task, new)
    assert posterior.converged
    assert np.flatnonzero(left_out(set_up(task), posterior).outlier > 0.5).tolist() == [7]
    assert prediction.of("reality").mean(axis=0) == pytest.approx(truth, abs=0.01)
    assert prediction.of("measurement").std() < 0.05


def test_left_out_predictions_are_those_of_a_calibration_without_the_setting():
    x = np.repeat(X[::2], 2)
    y = 0.6 * x + 0.1 * x**2 + np.random.default_rng(2).normal(0, 0.01, 10)
    task = lines(measured(x, y, sd=0.01))
    quick = left_out(set_up(task), solve(task, sites_at([0.5]))[0])
    for first in range(0, 10, 2):
        without = replace(task, observations=task.observations.take(x != x[first]))
        draws = solve(without, sites_at(x[[first]], sd=0.01))[1].of("measurement")
        sd = np.ptp(np.quantile(draws, [0.05, 0.95])) / 3.29
        assert quick.mean[first] == pytest.approx(draws.mean(), abs=0.5 * sd)
        if 0 < first < 8:
            assert quick.sd[first] == pytest.approx(sd, rel=0.35)
        else:  # a new calibration also allows for what may lie past its last measurement
            assert 0.5 * sd < quick.sd[first] < 1.35 * sd


def test_a_left_out_measurement_is_known_as_well_as_a_shared_error_allows():
    covariance = 0.01**2 * np.eye(10) + 0.2**2
    y = 0.5 * X + 0.1 + 0.01 * np.random.default_rng(0).standard_normal(10)
    sd = np.sqrt(covariance[0, 0])
    task = lines(replace(measured(X, y, sd=sd), correlation=covariance / sd**2), ess=100)
    posterior = steps.calibrate(task, np.random.default_rng(0), Runtime())
    assert np.median(left_out(set_up(task, posterior.best_fit), posterior).sd) < 0.03


def test_heavy_tails_count_as_the_specimens_scatter_and_blunders_do_not():
    shifts = sparse.csr_array([[2.0, 4, 0], [0, 5, 0], [-4, 4, 0], [0, 0, 20]])
    assert tail_variance(shifts).tolist() == [2, 0, 8, 0]


def two_outputs(correlation, replicates, rng):
    x, count = np.repeat(X[::2], replicates), 5 * replicates
    errors = 0.03 * rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], count)
    given = {"output": np.repeat([0, 1], count), "experiment": np.tile(np.arange(count), 2)}
    return measured(np.tile(x, 2), (0.5 * x + errors.T).ravel(), **given)


@pytest.mark.parametrize("correlation", [-0.8, 0.8])
def test_a_stated_correlation_gives_the_textbook_posterior(correlation):
    observations = two_outputs(correlation, 1, np.random.default_rng(3))
    observations = replace(observations, value=0.5 * observations.x[:, 0])  # so no tail is heavy
    matrix = np.array([[1, correlation], [correlation, 1]])
    observations = replace(observations, sd=np.full(10, 0.03), output_correlation=matrix)
    task = lines(observations, ("y", "z"), discrepancy="none", ess=2000)
    posterior, prediction = solve(task, sites_at([0.5, 0.5], output=[0, 1], experiment=0, sd=0.03))
    exact = 0.03 * np.sqrt((1 + correlation) / 2 / (X[::2] @ X[::2]))
    assert draws_of(posterior, "t0").std() == pytest.approx(exact, rel=0.07)
    errors = prediction.of("measurement") - prediction.of("reality")
    assert np.corrcoef(errors.T)[0, 1] == pytest.approx(correlation, abs=0.1)


def test_replicates_teach_the_correlation_and_the_size_of_the_errors():
    task = lines(two_outputs(0.9, 12, np.random.default_rng(4)), ("y", "z"), discrepancy="none")
    posterior, _ = solve(task, sites_at([0.5]))
    exact = 0.03 * np.sqrt(1.9 / 2 / (12 * X[::2] @ X[::2]))
    assert draws_of(posterior, "t0").std() == pytest.approx(exact, rel=0.25)
    assert np.median(error_sizes(set_up(task), posterior).scatter, axis=0) == pytest.approx(
        0.03, rel=0.25
    )
    new, rng = sites_at([0.5, 0.5], output=[0, 1], experiment=0), np.random.default_rng(0)
    prediction = steps.predict(task, posterior, new, rng, Runtime(for_questions=True))
    errors = prediction.of("measurement") - prediction.of("reality")
    assert np.corrcoef(errors.T)[0, 1] == pytest.approx(0.9, abs=0.1)
    root = prediction.scatter.loadings @ prediction.scatter.root
    assert (root @ root.mT).mean(axis=0) == pytest.approx(np.cov(errors.T), rel=0.2)


def test_independent_replicates_are_seldom_found_correlated():
    rng = np.random.default_rng(6)
    found = [replicate_correlation(two_outputs(0.0, 4, rng), 2)[0, 1] for _ in range(300)]
    assert np.count_nonzero(found) <= 9


@pytest.mark.parametrize(("correlation", "spoilt"), [(0.0, [5, 45]), (0.95, [5])])
def test_a_blunder_neither_makes_nor_hides_a_correlation(correlation, spoilt):
    for seed in range(10):
        clean = two_outputs(correlation, 8, np.random.default_rng(seed))
        typed = replace(clean, value=clean.value + 5 * np.isin(np.arange(80), spoilt))
        assert replicate_correlation(typed, 2)[0, 1] == pytest.approx(correlation, abs=0.1)


def test_new_measurements_have_the_noise_that_overruled_a_relative_sd():
    x = np.linspace(0.3, 1, 40)
    y = 0.5 * x * (1 + 0.05 * np.random.default_rng(7).normal(size=40))
    task = lines(measured(x, y, sd=0.01 * y, relative_sd=0.01), ess=100, discrepancy="none")
    prediction = solve(task, sites_at([0.4, 0.9], relative_sd=0.01))[1]
    errors = prediction.of("measurement") / prediction.of("reality") - 1
    assert errors.std(axis=0) == pytest.approx(0.05, rel=0.3)


def test_one_precise_reading_does_not_swamp_its_curve():
    task = a_correlated_curve(np.random.default_rng(0))
    index = np.linspace(0, 1, 30)
    y = 1.5 * index * (1 + 0.01 * np.random.default_rng(8).normal(size=30))
    given = {"index": index, "experiment": 0, "sd": 0.015 * index}
    posterior, _ = solve(
        replace(task, observations=measured(np.zeros((30, 0)), y, **given)),
        sites_at(np.zeros((1, 0)), index=0.5),
    )
    assert draws_of(posterior, "t0").mean() == pytest.approx(0.5, abs=0.01)
    assert draws_of(posterior, "t0").std() < 0.01
