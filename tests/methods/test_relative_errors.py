"""Sds that depend on the readings, or on their logarithms, must not pull a fit to one side."""

from dataclasses import replace

import numpy as np
import pytest
from problems import latin, measured, method, runs_of, sites_at, solve, task_of, unit_space

from mmu_cli.methods.bayes.calibration import set_up
from mmu_cli.methods.log_scale import LogScale
from mmu_cli.problem.space import Output

SHARE = 0.2


def line(x, y, sd):
    """The output is 1 + θ · x."""
    space, points = unit_space(1, 1), latin(20, 2, np.random.default_rng(0))
    runs = runs_of(space, points, 1 + points.prod(axis=1))
    return task_of(method("gp", ess=100), space, runs, measured(x, y, sd=sd))


def read(true):
    """Each pair of neighbours has opposite errors, so that chance does not blur a bias."""
    errors = np.random.default_rng(1).standard_normal((len(true) // 2, 1)).clip(-3, 3) * [1, -1]
    return true * (1 + SHARE * errors.ravel())


def test_a_share_of_each_reading_does_not_pull_reality_down():
    x = np.repeat(np.linspace(0.1, 1, 8), 50)
    y = read(1 + 0.5 * x)
    reality = solve(line(x, y, SHARE * y), sites_at([0.5]))[1].of("reality")
    assert reality.mean() == pytest.approx(1.25, rel=0.02)  # the readings' own sds give 8% less


def test_the_root_of_each_count_does_not_either():
    x = np.linspace(0.1, 1, 2000)
    true = 1 + 0.5 * x  # in tens of counts
    y = np.random.default_rng(2).poisson(10 * true) / 10
    used = set_up(line(x, y, np.sqrt(y / 10))).task.observations.sd
    assert np.average(y - true, weights=used.clip(0.1) ** -2) == pytest.approx(0, abs=0.025)


def test_other_sds_and_those_of_far_readings_are_left_as_they_are():
    x = np.linspace(0.1, 1, 30)
    y, sd = read(1 + 0.5 * x), SHARE * (1 + 0.5 * x)
    assert (set_up(line(x, y, sd)).task.observations.sd == sd).all()
    y[7] *= 10
    used = set_up(line(x, y, SHARE * y)).task.observations.sd
    assert used[7] == SHARE * y[7]
    assert np.median(np.abs(used / sd - 1)) < 0.1


@pytest.mark.parametrize("follows_readings", [True, False])
def test_logarithms_are_right_on_average(follows_readings):
    grid, k = np.linspace(0, 12, 25), np.linspace(0.5, 1.5, 12)[:, None]
    space = replace(unit_space(0, 1), outputs=(Output("y", index="t"),))
    times = np.linspace(0, 12, 4000)
    true = np.exp(-times)
    y = read(true)
    sd = SHARE * (y if follows_readings else true)
    data = measured(np.zeros((len(y), 0)), y, index=times, experiment=0, sd=sd)
    runs = runs_of(space, k - 0.5, np.exp(-k * grid), grid=grid)
    logs = LogScale(task_of(method("gp"), space, runs, data)).task.observations
    assert np.average(logs.value + times, weights=logs.sd**-2) == pytest.approx(0, abs=0.006)


def test_counts_in_their_logarithms_are_corrected_only_once():
    def decay(x, a, t):
        return 25 * (1 + x) * np.exp(a + (5 + 2 * a) * (1 - t))

    space = replace(unit_space(1, 1), outputs=(Output("y", index="t"),))
    points, grid = latin(20, 2, np.random.default_rng(0)), np.linspace(0, 1, 60)
    runs, t = runs_of(space, points, decay(*points.T[..., None], grid), grid=grid), grid[30:]
    counts = np.random.default_rng(0).poisson(decay(0, 0.1, t))
    seen = measured(0 * t, counts, index=t, experiment=0, sd=np.sqrt(counts))
    task = LogScale(task_of(method("gp"), space, runs, seen)).task
    assert task.log_signs == {0: 1}
    assert set_up(task).task.observations.sd == pytest.approx(task.observations.sd)
