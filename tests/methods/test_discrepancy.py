"""The default discrepancy and scatter: their formulas written out apart, and what they are for."""

from dataclasses import replace
from functools import cache

import numpy as np
import oracles
import pytest
from problems import (
    crossed,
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

from mmu_cli.methods.bayes.best_fit import best_fit
from mmu_cli.methods.bayes.calibration import set_up
from mmu_cli.methods.bayes.terms import DISCREPANCY, ERROR, split_by_output
from mmu_cli.methods.ties import least_errors
from mmu_cli.problem.space import Output, Prior, Variable

BEST = np.array([0.6, 0.3])
X = np.array([0.1, 0.25, 0.4, 0.6, 0.1, 0.25, 0.4, 0.6])
SIZES = {
    "discrepancy_sd": 0.2,
    "discrepancy_share[constant]": 0.5,
    "discrepancy_share[rise]": 0.7,
    "discrepancy_share[fall]": 1.1,
    "discrepancy_share[drift]": 1.3,
    "discrepancy_beta[x0]": 3.0,
    "discrepancy_bend[x0]": 0.0,
    "discrepancy_roughness": 0.0,
    "trend_sd": 0.05,
    "onset_sd": 0.02,
    "beyond_sd": 0.3,
    "scatter_sd": 0.03,
    "scatter_ratio": 4.0,
}


def simulator(x, slope, bow):
    return (1 + slope) * x + bow * x**2


@cache
def fitted():
    space, points = unit_space(1, 2), latin(50, 3, np.random.default_rng(0))
    values = simulator(*points.T)
    given = method("gp", ess=100), space, runs_of(space, points, values), measured(X, X)
    return task_of(*given), values


def measuring(x, y, **given):
    return replace(fitted()[0], observations=measured(x, y, **given))


def covariances(task, x):
    """Of each role between these settings, in the user's units, with no warp."""
    calibration = set_up(task, BEST)
    model = calibration.outputs[0].model
    model.kernel.bent[:] = 0
    model.kernel.kernel.bends[:] = 0
    values = np.array([*BEST, *(SIZES[each.name] for each in calibration.layout.unknowns[2:])])
    roles = oracles.part_moments(calibration, model, sites_at(x), values)[1]
    return roles * model.part.basis.scale**2


def test_the_discrepancy_is_the_sum_that_the_manual_gives():
    x, runs = np.array([0.1, 0.3, 0.6, 0.8, 1.0]), fitted()[1]
    scale, miss = runs.std(ddof=1), 0.1

    def eta(x):
        return simulator(x, *BEST)

    def slopes(x):
        return 0.98 * np.column_stack([x, x**2])  # the priors' width, from 1% to 99%

    def gram(vectors):
        return vectors @ vectors.T

    def unit_rms(shape):
        return gram(shape(x)) / np.mean(np.diag(gram(shape(X))))

    smooth = 0.5**2 + 1.3**2 * unit_rms(slopes)
    smooth += 0.7**2 * unit_rms(lambda x: eta(x)[:, None] - runs.min())
    smooth += 1.1**2 * unit_rms(lambda x: runs.max() - eta(x)[:, None])
    smooth *= (0.2 * scale) ** 2 * np.exp(-3 * (x[:, None] - x) ** 2)
    position = (x - 0.35) / 0.25
    height = (2 * eta(x) - eta(0.1) - eta(0.6)) / max(eta(0.6) - eta(0.1), 0.4 * np.ptp(runs))
    along = np.outer(position, position) + np.outer(height, height)
    unexplained = (1.4826 * miss / scale) ** 2
    trend = gram(slopes(x)) * along + (20 * unexplained * scale) ** 2 * (1 + along)
    onset = gram(slopes(x)) * np.outer(position, position) ** 2
    spans = (x - 0.6).clip(0) / 0.5
    unseen = spans / (spans + 0.4)
    change = eta(x) - eta(x.clip(0.1, 0.6))
    beyond = np.outer(unseen, unseen) * (np.outer(change, change) + gram(0.08 * slopes(x)))

    found = covariances(measuring(X, eta(X) + miss), x)[DISCREPANCY]
    expected = smooth + 0.05**2 * trend + 0.02**2 * onset + 0.3**2 * beyond
    assert found == pytest.approx(expected, rel=0.005)


def test_the_scatters_sd_is_linear_in_the_response():
    x, runs = np.array([0.1, 0.5, 0.9]), fitted()[1]
    level = (simulator(x, *BEST) - runs.min()) / np.ptp(runs)
    expected = runs.std(ddof=1) * (0.03 + (0.12 - 0.03) * level)
    found = covariances(measuring(X, X + np.arange(8) / 100), x)[ERROR]
    assert found == pytest.approx(np.diag(expected**2), rel=0.005)


def test_an_effect_that_sets_in_past_the_measurements_is_allowed_for():
    def reality(x):
        return simulator(x, *BEST) + 0.8 * (x - 0.5).clip(0) ** 2

    x, test = np.linspace(0.05, 0.5, 12), np.array([0.3, 0.8, 1.0])
    y = reality(x) + 0.002 * np.random.default_rng(1).standard_normal(12)
    draws = solve(measuring(x, y, sd=0.002), sites_at(test))[1].of("reality")
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    assert ((low < reality(test)) & (reality(test) < high))[1:].all()
    assert high[0] - low[0] < 2 * 1.645 * 0.002  # and between them it beats one measurement


def test_a_level_is_not_trusted_past_its_own_measurements_for_anothers_sake():
    space = replace(unit_space(0, 1), inputs=(Variable("x", 0, 1), Variable("m", 0, 1, ("a", "b"))))
    points = latin(40, 3, np.random.default_rng(0))
    points[:, 1] = points[:, 1].round()
    runs = runs_of(space, points, points[:, 0] * (1 + points[:, 1]) * (1 + points[:, 2]))
    x = np.array([*([it, 0] for it in np.linspace(0.1, 1, 10)), [0.1, 1], [0.2, 1]])
    seen = measured(x, 1.5 * x[:, 0] * (1 + x[:, 1]), sd=0.005)
    task = task_of(method("gp", ess=100), space, runs, seen)
    draws = solve(task, sites_at([[0.9, 0], [0.9, 1]]))[1].of("reality")
    of_a, of_b = np.ptp(np.quantile(draws, [0.05, 0.95], axis=0), axis=0)
    assert of_a < 0.02 and of_b > 0.4


def test_an_output_that_nobody_measured_is_not_taken_to_be_well_simulated():
    space, points = unit_space(1, 1, ("y", "z")), latin(15, 2, np.random.default_rng(0))
    runs = runs_of(space, points, points.sum(axis=1), points.prod(axis=1))
    task = task_of(method("gp", ess=100), space, runs, measured(X, X + 0.5, sd=0.01))
    draws = solve(task, sites_at([0.5], output=1))[1].of("discrepancy")
    assert np.quantile(np.abs(draws), 0.9) > 0.5 * points.prod(axis=1).std()


def test_a_level_that_nobody_measured_is_not_taken_to_be_well_simulated():
    space = replace(unit_space(0, 1), inputs=(Variable("metal", 0, 2, ("a", "b", "c")),))
    points = np.column_stack([np.arange(18) % 3, np.linspace(0, 1, 18)])
    runs = runs_of(space, points, (1 + points[:, 0]) * (1 + points[:, 1]))
    task = task_of(method("gp", ess=100), space, runs, measured([0, 1], [1.5, 3.0], sd=0.01))
    draws = solve(task, sites_at([1, 2]))[1].of("reality")
    seen, new = np.ptp(np.quantile(draws, [0.05, 0.95], axis=0), axis=0)
    assert seen < 0.1 and new > 0.5


def test_replicates_that_were_rounded_to_one_value_are_not_taken_to_be_exact():
    x = np.array([0.13, 0.41, 0.67, 0.9])
    exact = simulator(x, *BEST)
    task = measuring(x.repeat(3), exact.round(1).repeat(3))
    low, high = np.quantile(solve(task, sites_at(x))[1].of("reality"), [0.01, 0.99], axis=0)
    assert ((low < exact) & (exact < high) & (high - low < 0.3)).all()


def test_an_input_that_is_measured_in_decades_is_followed_to_a_lower_one():
    space = replace(unit_space(1, 1), inputs=(Variable("rate", 1e-4, 1e3),))
    points = crossed(np.logspace(-4, 3, 15), np.linspace(0, 1, 4))
    runs = runs_of(space, points, 0.2 * points[:, 1] * np.log(points[:, 0]))
    rate = np.logspace(-4, 2, 13)
    true = 0.1 * np.log(rate) + 0.004 * np.log(rate) ** 2
    task = task_of(method("gp", ess=100), space, runs, measured(rate[2::2], true[2::2], sd=0.005))
    low, high = np.quantile(solve(task, sites_at(rate))[1].of("reality"), [0.05, 0.95], axis=0)
    assert ((low < true) & (true < high)).all()
    assert (high - low)[2:].max() < 0.04 < (high - low)[0]


def test_readings_that_are_all_zero_show_no_last_digit():
    assert least_errors(measured([0, 0, 1, 1], [0, 0, 0, 0]), runs_sd=120)[0] < 1


def test_readings_that_tie_at_a_bound_make_no_blunders_of_the_others():
    space, points = unit_space(1, 1), latin(25, 2, np.random.default_rng(0))
    runs = runs_of(space, points, (points[:, 0] - 0.5).clip(0) * (1 + points[:, 1]))
    x = np.linspace(0.1, 0.9, 8).repeat(3)
    y = 1.5 * (x - 0.5) + 0.02 * np.random.default_rng(2).standard_normal(24)
    task = task_of(method("gp", ess=100), space, runs, measured(x, y * (x > 0.5)))
    found = solve(task, sites_at([0.8]))[1]
    errors = found.of("measurement") - found.of("reality")
    assert 0.01 < np.quantile(np.abs(errors), 0.68) < 0.04


def test_residuals_overrule_an_understated_sd():
    x = np.linspace(0, 1, 40)
    errors = 0.03 * np.random.default_rng(2).standard_normal(40)
    posterior, _ = solve(measuring(x, simulator(x, *BEST) + errors, sd=0.01), sites_at([0.5]))
    found = 0.01 * np.hypot(1, draws_of(posterior, "extra_noise"))
    assert np.median(found) == pytest.approx(errors.std(), rel=0.2)


def test_specimens_that_differ_in_one_parameter_are_seen_to():
    space = replace(unit_space(0, 2), outputs=(Output("y", index="t"),))
    rng, grid = np.random.default_rng(3), np.linspace(0.2, 1, 5)
    points = latin(30, 2, rng)
    runs = runs_of(space, points, simulator(grid, *points.T[..., None]), grid=grid)
    bows = rng.normal(0.5, 0.1, (12, 1))
    y = simulator(grid, 0.5, bows).ravel() + 0.001 * rng.standard_normal(60)
    given = {"index": np.tile(grid, 12), "experiment": np.arange(60) // 5, "sd": 0.001}
    observations = replace(measured(np.zeros(60), y, **given), x=np.zeros((60, 0)))
    task = task_of(method("gp", ess=50, max_iterations=200), space, runs, observations)
    posterior, _ = solve(task, observations.sites.take([0]))
    assert np.median(draws_of(posterior, "specimen_sd[t1]")) == pytest.approx(bows.std(), rel=0.25)
    assert np.median(draws_of(posterior, "specimen_sd[t0]")) < 0.02


def test_the_best_fit_is_searched_for_over_a_priors_decades():
    rate = Variable("rate", 1e-6, 1, prior=Prior("log-uniform"))
    space = replace(unit_space(1, 0), parameters=(rate,))
    points = latin(40, 2, np.random.default_rng(4))
    points[:, 1] = 1e-6 ** points[:, 1]
    runs = runs_of(space, points, points[:, 0] + np.log10(points[:, 1]))
    task = task_of(method("gp"), space, runs, measured(X, X - 4, sd=0.01))
    assert best_fit(split_by_output(task)) == pytest.approx([1e-4], rel=0.3)
