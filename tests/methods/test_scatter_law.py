"""The scatter along a curve is of the kind that the readings show, on either scale."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from problems import latin, measured, method, runs_of, sites_at, solve, task_of, unit_space

from mmu_cli.methods.bayes.calibration import set_up
from mmu_cli.methods.bayes.terms import own_variances
from mmu_cli.methods.calibrators import Given, built_in
from mmu_cli.methods.log_scale import LogScale
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.space import Output
from mmu_cli.problem.warnings import collected

GRID, RATE = np.linspace(0, 10, 31), 0.4
NOISES = {
    "even": lambda y: 0.001 + 0 * y,
    "relative": lambda y: 0.02 * np.abs(y),
    "counts": lambda y: 0.005 * np.sqrt(y),
    "both": lambda y: 0.001 + 0.02 * y,
}


def decay(x, rate, t, floor):
    """With no floor it spans decades, and is calibrated in its logarithm."""
    return floor + (1 + x) * np.exp(-(0.3 + 0.5 * rate) * t)


@cache
def fitted(floor):
    space = replace(unit_space(1, 1), outputs=(Output("y", "V", index="t"),))
    points = latin(20, 2, np.random.default_rng(0))
    runs = runs_of(space, points, decay(*points.T[..., None], GRID, floor), grid=GRID)
    return task_of(method("gp", ess=100), space, runs, None)


def logged(floor, noise, seed, **given):
    """Four curves, and the true sd of each reading."""
    experiment, t = np.repeat(range(4), len(GRID)), np.tile(GRID, 4)
    x = 0.2 + 0.2 * experiment
    y = decay(x, RATE, t, floor)
    sd = NOISES[noise](y)
    y = y + sd * np.random.default_rng(seed).standard_normal(len(y))
    seen = measured(x, y, index=t, experiment=experiment, **given)
    return replace(fitted(floor), observations=seen), sd


def learned_sd(task):
    """Up to a factor, in the user's units."""
    (output,) = set_up(LogScale(task).task, np.array([RATE])).outputs
    scatter = np.sqrt(own_variances(output.terms)[:, -1])
    return scatter * output.data.slope(output.data.observations.value)


def checks_of(task, posterior):
    given = Given(task.space, task.observations, None, None, lambda: task.emulator)
    with collected() as found:
        posterior = built_in(task.method).checked(given, posterior, Runtime())
    return posterior.left_out, {each.kind: each.message for each in found}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("floor", [0, 0.05])
def test_the_learned_sd_is_in_proportion_to_the_true_one(floor, noise):
    assert LogScale(logged(floor, noise, 0)[0]).signs.any() == (floor == 0)
    cases = (logged(floor, noise, seed) for seed in range(9))
    assert np.median([np.log(learned_sd(task) / sd).std() for task, sd in cases]) < 0.25


def test_an_excess_over_an_uneven_stated_sd_may_be_of_one_size():
    task, _ = logged(0.05, "even", 0, sd=np.repeat([1e-4, 1e-4, 1e-4, 1e-3], len(GRID)))
    posterior, prediction = solve(task, sites_at([0.5], index=1.0, sd=1e-4))
    assert not checks_of(task, posterior)[0].blunders.any()
    errors = prediction.of("measurement") - prediction.of("reality")
    assert errors.std() == pytest.approx(0.001, rel=0.25)


def test_relative_noise_is_least_where_a_curve_crosses_zero():
    cases = (logged(-0.5, "relative", seed) for seed in range(9))
    assert np.median([np.corrcoef(learned_sd(task), sd)[0, 1] for task, sd in cases]) > 0.95


def sampled(curve, rounding):
    """Three coarse curves with a noise of 0.02, which read 0 wherever the truth is 0."""
    space, points = fitted(0).space, latin(25, 2, np.random.default_rng(0))
    runs = runs_of(space, points, curve(*points.T[..., None], GRID), grid=GRID)
    experiment, t = np.repeat(range(3), len(GRID)), np.tile(GRID, 3)
    x = 0.2 + 0.3 * experiment
    y = curve(x, RATE, t)
    y = (y + 0.02 * np.random.default_rng(0).normal(size=len(y)) * (y != 0)).round(rounding)
    seen = measured(x, y, index=t, experiment=experiment)
    return task_of(method("gp", ess=100), space, runs, seen)


@pytest.mark.parametrize(
    ("curve", "rounding"),
    [
        (lambda x, a, t: (1 + x) * (1 + a) * (t - 4.5).clip(0), 9),
        (lambda x, a, t: (1 + x) * (1 + a) * 10 * np.exp(-((t - 6) ** 2) / 0.3), 1),
    ],
    ids=["a threshold", "a sharp peak"],
)
def test_a_flat_stretch_neither_hides_the_noise_nor_makes_some(curve, rounding):
    task = sampled(curve, rounding)
    posterior, prediction = solve(task, sites_at([0.5], index=6.0))
    assert posterior.converged and checks_of(task, posterior)[0].blunders.sum() <= 2
    assert 0.012 < (prediction.of("measurement") - prediction.of("reality")).std() < 0.08


def test_an_even_scatter_is_seldom_taken_for_another_even_with_blunders():
    found = []
    for seed in range(40):
        task = logged(0.05, "even", seed)[0]
        task.observations.value[[2, 40]] += 0.5
        found.append(np.ptp(learned_sd(task)) > 0)
    assert sum(found) <= 2


@pytest.mark.parametrize(("floor", "noise"), [(0, "even"), (0.05, "relative")])
def test_clean_curves_with_no_stated_sd_have_no_blunders(floor, noise):
    task, t = logged(floor, noise, 0)[0], np.array([1.0, 8.0])
    posterior, prediction = solve(task, sites_at([0.5, 0.5], index=t, experiment=0))
    assert posterior.converged and checks_of(task, posterior)[0].blunders.sum() <= 1
    errors = prediction.of("measurement") - prediction.of("reality")
    assert errors.std(axis=0) == pytest.approx(NOISES[noise](decay(0.5, RATE, t, floor)), rel=0.4)


def test_an_overruled_sd_keeps_its_shape_and_units_in_the_logarithm():
    task = logged(0, "even", 0, sd=0.0002)[0]
    new = sites_at([0.5, 0.5], index=[0.0, 8.0], experiment=0, sd=0.0002)
    posterior, prediction = solve(task, new)
    errors = prediction.of("measurement") - prediction.of("reality")
    assert errors.std(axis=0) == pytest.approx(0.001, rel=0.25)
    message = checks_of(task, posterior)[1]["stated-sd"]
    assert "times the stated 0.0002 V" in message
    assert float(message.split("an sd of ")[1].split()[0]) == pytest.approx(0.001, rel=0.25)


def test_a_dropout_on_the_only_curve_is_predicted_from_the_rest_of_it():
    task, sd = logged(0.05, "even", 0, sd=0.001)
    one = task.observations.take(slice(len(GRID)))
    one.value[10] = -1
    task = replace(task, observations=one)
    left_out = checks_of(task, solve(task, one.sites.take(slice(1)))[0])[0]
    assert np.flatnonzero(left_out.blunders).tolist() == [10]
    assert left_out.mean[10] == pytest.approx(decay(0.2, RATE, GRID[10], 0.05), abs=3 * sd[10])
    assert sd[10] < left_out.sd[10] < 3 * sd[10]
