"""Replicates expose a stray reading, and confirm a surprising one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from problems import latin, measured, method, runs_of, sites_at, solve, task_of, unit_space

from mmu_cli.methods.bayes.checks import checked
from mmu_cli.methods.replicates import confirmed, deviations, strays, unequal_levels
from mmu_cli.methods.ties import least_errors
from mmu_cli.problem.space import Output, Variable
from mmu_cli.problem.warnings import collected


@given(st.integers(0, 2**32))
def test_deviations_and_strays_match_a_loop_over_the_cells(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(6, size=20), rng.standard_cauchy(20)
    cells = [y[x == each] for each in x]
    off = y - np.array(list(map(np.median, cells)))
    spread = 1.4826 * np.median(np.abs(off[off != 0]))
    assert strays(measured(x, y)) == pytest.approx(off * (np.abs(off) > 5 * spread))
    scaled = [
        (one - own.mean()) / np.sqrt(1 - 1 / len(own)) if len(own) > 1 else np.nan
        for one, own in zip(y, cells, strict=True)
    ]
    assert deviations(measured(x, y))[0] == pytest.approx(scaled, nan_ok=True)


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([5.0], []),
        ([5.0, 5.1], [5.0]),
        ([5.0, 6.0], []),
        ([0.0, 0.0, 0.0], []),
        ([5.2, 5.0, 5.1], [5.1]),
        ([5.0, 50.0, 50.1], []),
        ([5.0, 50.0, 5.2, 5.1], [5.1]),
    ],
)
def test_a_reading_is_confirmed_by_most_of_its_cell_and_not_by_copies(readings, expected):
    seen = measured(np.zeros(len(readings)), readings)
    assert seen.value[confirmed(seen, np.full(len(seen), 0.1))].tolist() == expected


def test_readings_may_be_rounded_to_a_half():
    y = np.repeat([3.0, 4.5, 5.5, 6.5, 7.0], 2)
    assert least_errors(measured(y, y), 2.0)[0] == 0.25


def checks_of(task, new):
    posterior, prediction = solve(task, new)
    with collected() as found:
        left_out = checked(task, posterior).left_out
    return prediction.of("reality"), left_out.blunders, {it.kind: it.message for it in found}


@pytest.mark.parametrize("odd", [4, 8], ids=["a peak", "a failure at the edge"])
def test_replicates_that_agree_are_believed_and_named(odd):
    space, points = unit_space(1, 1), latin(25, 2, np.random.default_rng(0))
    setting = np.repeat(np.arange(9), 3)
    x = (1 + setting) / 10
    y = 0.5 * x + 0.3 * (setting == odd) + np.random.default_rng(1).normal(0, 0.01, 27)
    runs = runs_of(space, points, points.prod(axis=1))
    task = task_of(method("gp", ess=100), space, runs, measured(x, y, sd=0.01))
    reality, blunders, found = checks_of(task, sites_at([x[3 * odd]]))
    assert reality.mean() == pytest.approx(0.5 * x[3 * odd] + 0.3, abs=0.03)
    assert not blunders.any()
    assert f"one setting of y, at x0 = {x[3 * odd]:g}, is far" in found["odd-one-out"]


def test_two_settings_that_are_both_far_off_are_both_named():
    space, points = unit_space(1, 1), latin(25, 2, np.random.default_rng(0))
    x = np.repeat(np.arange(1, 10), 3) / 10
    y = 0.5 * x + 0.3 * np.isin(x, [0.3, 0.7]) + np.random.default_rng(1).normal(0, 0.01, 27)
    runs = runs_of(space, points, points.prod(axis=1))
    task = task_of(method("gp", ess=100), space, runs, measured(x, y, sd=0.01))
    with collected() as found:
        checked(task, solve(task, sites_at([0.5]))[0])
    named = [each.message.split(",")[1] for each in found if each.kind == "odd-one-out"]
    assert sorted(named) == [" at x0 = 0.3", " at x0 = 0.7"]


def test_each_level_has_its_own_scatter_if_its_replicates_say_so():
    space = replace(unit_space(0, 1), inputs=(Variable("made", 0, 1, ("cast", "forged")),))
    points = np.column_stack([np.arange(12) % 2, np.linspace(0, 1, 12)])
    level, errors = np.repeat([0, 1], 24), np.random.default_rng(0).normal(size=48)
    seen = measured(level, 0.5 + np.where(level, 0.005, 0.05) * errors)
    task = task_of(method("gp", ess=100), space, runs_of(space, points, points[:, 1]), seen)
    prediction = solve(task, sites_at([0, 1]))[1]
    found = (prediction.of("measurement") - prediction.of("reality")).std(axis=0)
    assert found == pytest.approx([0.05, 0.005], rel=0.35)


@pytest.mark.parametrize("replicates", [2, 6])
def test_levels_that_scatter_alike_are_seldom_found_not_to(replicates):
    x = np.repeat([[level, it] for level in range(3) for it in range(4)], replicates, axis=0)
    errors = np.random.default_rng(0).normal(size=(300, len(x)))
    assert sum(len(unequal_levels(measured(x, each), 0)) > 0 for each in errors) <= 12


def curves(settings, spoil):
    space = replace(unit_space(1, 1), outputs=(Output("y", index="t"),))
    points, grid = latin(25, 2, np.random.default_rng(0)), np.linspace(0, 1, 15)
    runs = runs_of(space, points, 1 + points[:, :1] * np.exp(-3 * points[:, 1:] * grid), grid=grid)
    experiment, t = np.repeat(range(len(settings)), 15), np.tile(grid, len(settings))
    x = np.array(settings)[experiment]
    y = 1 + x * np.exp(-1.5 * t) + np.random.default_rng(2).normal(0, 0.005, len(t))
    seen = measured(x, np.where(experiment == 3, spoil(y), y), index=t, experiment=experiment)
    return task_of(method("gp", ess=100), space, runs, replace(seen, sd=0 * t + 0.005))


def test_a_whole_curve_that_its_replicates_contradict_is_discounted():
    task = curves([0.2] * 3 + [0.5] * 3 + [0.8] * 3, lambda y: 10 * y)
    reality, blunders, _ = checks_of(task, sites_at([0.5], index=0.0))
    assert (blunders == (task.observations.experiment == 3)).all()
    assert np.quantile(reality, [0.05, 0.95]) == pytest.approx(1.5, abs=0.01)


def test_a_curve_with_no_replicate_that_is_unlike_the_rest_is_named():
    task = curves([0.1, 0.3, 0.5, 0.7, 0.9], lambda y: y - 0.2)
    found = checks_of(task, sites_at([0.5], index=0.0))[2]
    assert "one curve of y, at x0 = 0.7, is far" in found["odd-one-out"]
    assert "out-of-reach" not in found
