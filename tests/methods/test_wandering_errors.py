"""The correlation of errors along a curve is learned where they have one, and only there."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from problems import latin, measured, method, runs_of, solve, task_of, unit_space

from mmu_cli.methods.bayes.calibration import set_up, set_up_again
from mmu_cli.methods.measurement_errors import unit_errors
from mmu_cli.problem.space import Output

GRID, TIMES = np.linspace(0, 10, 81), np.linspace(0, 10, 100)


def rise(x, rate, t):
    return (1 + x) * (1 - np.exp(-(0.2 + rate) * t))


@cache
def fitted():
    space = replace(unit_space(1, 1), outputs=(Output("y", index="t"),))
    points = latin(20, 2, np.random.default_rng(0))
    runs = runs_of(space, points, rise(*points.T[..., None], GRID), grid=GRID)
    return task_of(method("gp", ess=50, draws=200), space, runs, None)


def logged(length, seed, size=0.03, times=TIMES, **given):
    """Three curves, whose errors have this correlation length."""
    experiment, t = np.repeat(range(3), len(times)), np.tile(times, 3)
    x = 0.2 + 0.3 * experiment
    seen = measured(x, rise(x, 0.3, t), index=t, experiment=experiment, **given)
    wandering = replace(seen, correlation_length=0 * t + length)
    errors = size * unit_errors(wandering, 1, np.random.default_rng(seed))[0]
    return replace(fitted(), observations=replace(seen, value=seen.value + errors))


def learned(task):
    return set_up(task, np.array([0.3])).task.observations.correlation_length[0]


@pytest.mark.parametrize("length", [0, 0.2, 0.5])
@pytest.mark.parametrize("sd", [np.nan, 0.03])
def test_the_length_is_the_true_one_or_a_little_more(length, sd):
    found = [learned(logged(length, seed, sd=sd)) for seed in range(40)]
    assert 0.9 * length <= np.median(found) <= 1.4 * length


def test_a_slow_wandering_is_found_though_the_fit_takes_up_most_of_it():
    assert all(learned(logged(1, seed, sd=0.03)) > 0.2 for seed in range(8))


def test_unevenly_spaced_readings_give_the_same_length():
    times = np.append(np.linspace(0, 0.3, 50), np.linspace(0.5, 10, 50))
    found = [learned(logged(0.3, seed, times=times)) for seed in range(20)]
    assert np.median(found) == pytest.approx(0.3, rel=0.4)


def test_noise_that_dies_away_is_not_taken_for_wandering():
    size = np.tile(0.1 * np.exp(-TIMES / 2), 3)
    assert np.mean([learned(logged(0, seed, size)) > 0 for seed in range(30)]) < 0.15


def test_blunders_do_not_hide_it():
    task = logged(0.5, 0)
    value = task.observations.value + 5 * (np.arange(300) % 70 == 30)
    typed = replace(task, observations=replace(task.observations, value=value))
    assert learned(typed) > 0.6 * learned(task)


def test_a_stated_length_stays_and_a_faint_pattern_sets_none():
    assert learned(logged(0.5, 0, correlation_length=0.01)) == 0.01
    assert learned(logged(0.5, 0, size=0.003, sd=0.03)) == 0


def test_a_posterior_keeps_the_length_that_it_was_drawn_with():
    task = logged(0.5, 0)
    posterior = solve(task, task.observations.sites.take(slice(1)))[0]
    assert posterior.curve_errors.length[0] > 0
    again = set_up_again(logged(0, 0), posterior).task.observations.correlation_length
    assert (again == posterior.curve_errors.length[0]).all()


def test_with_no_stated_sd_the_readings_of_a_curve_weigh_alike():
    """All that is known of their error is the little that the basis misses, which is uneven."""
    (output,) = set_up(logged(0, 0), np.array([0.3])).outputs
    weights = output.reduction.whiten.diagonal()
    assert weights.max() < 1.1 * weights.min()
