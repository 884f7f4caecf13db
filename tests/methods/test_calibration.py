"""What a Bayesian calibration must do, on small problems whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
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
from scipy import stats

from mmu_cli.errors import BadInput
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.space import Output, Prior, Space, Variable

X = np.linspace(0.1, 0.9, 8)
NEW = sites_at([0.25, 0.65], sd=0.02)
BAYESIAN = ["gp", "gpmsa", "sepia"]


def line(space, chosen, observations, function=lambda u: u[:, 0] * u[:, 1], runs=25):
    unit = latin(runs, len(space.variables), np.random.default_rng(0))
    low, high = np.array([(each.low, each.high) for each in space.variables]).T
    points = low + unit * (high - low)
    for column, variable in enumerate(space.variables):
        if variable.levels:
            points[:, column] = (
                np.nan if column == space.group else np.arange(runs) % len(variable.levels)
            )
    return task_of(chosen, space, runs_of(space, points, function(points)), observations)


def noisy(slope, x=X, sd=0.02, seed=1):
    return slope * x + np.random.default_rng(seed).normal(0, sd, len(x))


def test_a_linear_model_with_no_discrepancy_has_the_textbook_posterior():
    y = noisy(0.6)
    task = line(
        unit_space(1, 1), method("gp", discrepancy="none", ess=2000), measured(X, y, sd=0.02)
    )
    posterior, prediction = solve(task, NEW)
    slope, sd = draws_of(posterior, "t0"), 0.02 / np.sqrt(X @ X)
    assert slope.mean() == pytest.approx(X @ y / (X @ X), abs=0.1 * sd)
    assert slope.std() == pytest.approx(sd, rel=0.07)
    assert not prediction.of("discrepancy").any()
    error = prediction.of("measurement") - prediction.of("reality")
    assert error.std() == pytest.approx(0.02, rel=0.07)


@pytest.mark.parametrize("preset", BAYESIAN)
@pytest.mark.parametrize(("scale", "offset"), [(1e9, 0), (1e-12, 0), (1.8, 32)])
def test_units_do_not_matter(preset, scale, offset):
    def answer(scale, offset):
        observations = measured(X, offset + scale * noisy(0.6, X**1.2), sd=0.02 * scale)
        task = line(
            unit_space(1, 1),
            method(preset),
            observations,
            lambda u: offset + scale * u[:, 0] * u[:, 1],
            12,
        )
        return (solve(task, NEW)[1].of("reality") - offset) / scale

    plain, other = answer(1, 0), answer(scale, offset)
    assert other.mean(axis=0) == pytest.approx(
        plain.mean(axis=0), abs=0.25 * plain.std(axis=0).min()
    )
    assert other.std(axis=0) == pytest.approx(plain.std(axis=0), rel=0.2)
    if preset == "gp":
        assert other == pytest.approx(plain, abs=1e-9)


@pytest.mark.parametrize("preset", BAYESIAN)
@pytest.mark.parametrize("spread", [0.0, 0.05])
def test_replicates_override_a_stated_sd_of_zero(preset, spread):
    x = np.repeat([0.2, 0.5, 0.8], 12)
    task = line(unit_space(1, 1), method(preset), measured(x, noisy(0.6, x, spread), sd=0.0))
    _, prediction = solve(task, sites_at([0.5], sd=0.0))
    error = prediction.of("measurement") - prediction.of("reality")
    assert error.std() == pytest.approx(spread, rel=0.3, abs=0.005)
    assert prediction.of("reality").mean() == pytest.approx(0.3, abs=0.003 + spread / 2)


@pytest.mark.parametrize("preset", BAYESIAN)
def test_a_constant_simulator_leaves_the_prior_and_the_discrepancy_does_the_rest(preset):
    observations = measured(X, 5 + noisy(6.0), sd=0.02)
    posterior, prediction = solve(
        line(unit_space(1, 1), method(preset), observations, lambda u: 5 + 0 * u[:, 0]), NEW
    )
    assert draws_of(posterior, "t0").std() == pytest.approx(12**-0.5, rel=0.15)
    assert prediction.of("reality").mean(axis=0) == pytest.approx(
        [6.5, 8.9], abs=0.25 if preset != "gp" else 0.03
    )


def test_bands_widen_away_from_the_data():
    x = X / 3
    task = line(unit_space(1, 1), method("gp"), measured(x, noisy(0.6, x + x * x, 0.002), sd=0.002))
    sd = solve(task, sites_at([0.2, 0.5, 1.0]))[1].of("reality").std(axis=0)
    assert (sd[1:] > 2 * sd[:-1]).all()


@pytest.mark.parametrize(
    ("prior", "exact"),
    [
        (Prior("normal", 3, 2), stats.truncnorm(-1, 3.5, 3, 2)),
        (Prior("log-uniform"), stats.loguniform(1, 10)),
        (Prior("log-normal", 1, 0.2), stats.lognorm(0.2, scale=np.e)),
    ],
)
def test_a_parameter_that_does_nothing_keeps_its_prior(prior, exact):
    idle, shares = Variable("idle", 1, 10, prior=prior), np.array([0.1, 0.5, 0.9])
    assert quantile(idle, shares) == pytest.approx(exact.ppf(shares), rel=1e-3)
    space = replace(unit_space(1, 1), parameters=(Variable("t0", 0, 1), idle))
    posterior, _ = solve(line(space, method("gp"), measured(X, noisy(0.6), sd=0.02)), NEW)
    assert exact.cdf(np.quantile(draws_of(posterior, "idle"), shares)) == pytest.approx(
        shares, abs=0.06
    )


def test_constraints_cut_the_posterior_and_impossible_ones_are_refused():
    space = replace(unit_space(1, 2), constraints=("t1 < t0 / 2",))
    task = line(space, method("gp"), measured(X, noisy(0.6), sd=0.02))
    posterior, _ = solve(task, NEW)
    ratio = draws_of(posterior, "t1") / draws_of(posterior, "t0")
    assert ratio.max() < 0.5
    assert ratio.mean() == pytest.approx(0.25, abs=0.03)
    with pytest.raises(BadInput, match="constraints"):
        solve(replace(task, space=replace(space, constraints=("t0 > 2",))), NEW)


@pytest.mark.parametrize("preset", ["gp", "sepia"])
@pytest.mark.parametrize("effect", [1.0, 0.0])
def test_a_level_is_found_when_the_data_can_tell(preset, effect):
    def model(u):
        return u[:, 0] * u[:, 1] + effect * np.sin(3 * (1 + u[:, 2]) * u[:, 0])

    parameters = Variable("t0", 0, 1), Variable("law", 0, 2, ("a", "b", "c"))
    y = model(np.column_stack([X, np.full(8, 0.6), np.ones(8)])) + noisy(0)
    task = line(
        replace(unit_space(1, 1), parameters=parameters),
        method(preset),
        measured(X, y, sd=0.02),
        model,
        48,
    )
    share = np.mean(draws_of(solve(task, NEW)[0], "law") == 1)
    assert share > 0.9 if effect else share == pytest.approx(1 / 3, abs=0.07)


def linked(slopes, link):
    site = Variable("site", 0, len(slopes), (*"abcdef"[: len(slopes)], "new"))
    space = Space((site, Variable("x", 0, 1)), (Variable("t", 0, 1, link=link),), (Output("y"),), 0)
    x = np.column_stack([np.repeat(np.arange(len(slopes)), 8), np.tile(X, len(slopes))])
    observations = measured(x, noisy(np.repeat(slopes, 8), x[:, 1]), sd=0.02)
    task = line(space, method("gp", discrepancy="none"), observations, lambda u: u[:, 1] * u[:, 2])
    return solve(task, sites_at([[0, 0.5]]))[0]


def test_linking_follows_how_far_the_groups_agree():
    apart, alike = [0.3, 0.4, 0.5, 0.6, 0.7], [0.5] * 5
    pooled = draws_of(linked(alike, "identical"), "t").std()
    alone = draws_of(linked(alike, "independent"), "t[a]").std()
    assert alone == pytest.approx(pooled * 5**0.5, rel=0.15)
    assert draws_of(linked(alike, "hierarchical"), "t[a]").std() < 0.85 * alone
    posterior = linked(apart, "hierarchical")
    assert draws_of(posterior, "t[a]").mean() == pytest.approx(0.3, abs=0.03)
    assert 0.13 < draws_of(posterior, "t[new]").std() < 0.25


@pytest.mark.parametrize("preset", BAYESIAN)
def test_repeated_runs_leave_nothing_singular(preset):
    space, points = unit_space(1, 1), np.tile(latin(15, 2, np.random.default_rng(0)), (3, 1))
    runs = runs_of(space, points, points[:, 0] * points[:, 1])
    _, prediction = solve(task_of(method(preset), space, runs, measured(X, 0.6 * X, sd=0.0)), NEW)
    assert prediction.of("reality").mean(axis=0) == pytest.approx([0.15, 0.39], abs=0.005)


def rising_curves(preset, index, **given):
    space, rng = (
        replace(unit_space(0, 1), outputs=(Output("y", index="t"),)),
        np.random.default_rng(0),
    )
    theta, grid = latin(12, 1, rng), np.linspace(0, 1, 11)
    runs = runs_of(space, theta, (1 + theta) * np.sqrt(grid + 0.1), grid=grid)
    x, exact = np.zeros((len(index), 0)), 1.5 * np.sqrt(np.add(index, 0.1))
    observations = measured(x, exact, index=index, experiment=0, **given)
    return task_of(method(preset, ess=100), space, runs, observations)


@pytest.mark.parametrize("preset", ["gp", "sepia"])
def test_a_curve_past_its_grid_is_predicted_with_doubt_and_not_calibrated_to(preset):
    new = sites_at(np.zeros((2, 0)), index=[1, 5], experiment=1, sd=0.01)
    draws = solve(rising_curves(preset, [0.2, 0.6, 1.05], sd=0.01), new)[1].of("reality")
    assert draws[:, 0].std() < 0.05
    assert np.quantile(draws[:, 1], 0.05) < 1.5 * np.sqrt(5.1) < np.quantile(draws[:, 1], 0.95)
    with pytest.raises(BadInput, match="but the runs give it only from 0 to 1"):
        solve(rising_curves(preset, [0.2, 1.2], sd=0.01), new)


def test_sepia_believes_stated_sds_though_one_is_zero():
    task = rising_curves("sepia", [0.1, 0.5, 0.9], sd=[0, 0.1, 0.1])
    prediction = solve(task, sites_at(np.zeros((1, 0)), index=0.7, sd=0.1))[1]
    error = prediction.of("measurement") - prediction.of("reality")
    assert error.std() == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize("discrepancy", ["none", "gp"])
@pytest.mark.parametrize("seed", range(4))
def test_two_equal_narrow_modes_share_the_draws(seed, discrepancy):
    def simulator(u):
        return (2.4 * u[:, 1] - 1.2) ** 2 * u[:, 0] + u[:, 2] * (1 - u[:, 0]) ** 2

    rng, space, x = np.random.default_rng(seed), unit_space(1, 2), np.linspace(0.1, 1, 7)
    points = latin(40, 3, rng)
    points = np.vstack([points, points * [1, -1, 1] + [0, 1, 0]])
    y = 0.64 * x + 0.5 * (1 - x) ** 2 + rng.normal(0, 0.01, 7)
    runs = runs_of(space, points, simulator(points))
    task = task_of(method("gp", discrepancy=discrepancy), space, runs, measured(x, y, sd=0.01))
    posterior, _ = solve(task, sites_at([0.5], sd=0.01))
    assert np.mean(draws_of(posterior, "t0") > 0.5) == pytest.approx(0.5, abs=0.1)
