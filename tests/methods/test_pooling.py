"""Many measurements pooled into cells, against the exact posterior of them all."""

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

from mmu_cli.methods.bayes import pooling
from mmu_cli.methods.bayes.calibration import set_up
from mmu_cli.methods.bayes.left_out import left_out


def simulator(u):
    return np.sin(2 * u[:, 0] + u[:, 2]) + u[:, 1] ** 2 * u[:, 2]


def reality(x, waves):
    return (
        simulator(np.column_stack([x, np.full(len(x), 0.4)]))
        + 0.08 * np.sin(waves * x[:, 0]) * x[:, 1]
    )


def problem(count, sd=0.02, waves=4.0, blunders=0, **keys):
    rng, space = np.random.default_rng(count), unit_space(2, 1)
    points, x = latin(40, 3, rng), latin(count, 2, rng)
    sds = sd * (0.5 + x[:, 1])
    y = reality(x, waves) + sds * (rng.normal(size=count) + 30 * (np.arange(count) < blunders))
    runs = runs_of(space, points, simulator(points))
    return task_of(method("gp", **keys), space, runs, measured(x, y, sd=sds))


NEW = sites_at(latin(30, 2, np.random.default_rng(1)), sd=0.02)


@pytest.mark.parametrize("count", [70, pytest.param(200, marks=pytest.mark.study)])
def test_pooling_hardly_changes_the_posterior(count, monkeypatch):
    task = problem(count, ess=200)
    assert len(set_up(task).blocks[0].values) == 40
    posterior, prediction = solve(task, NEW)
    monkeypatch.setattr(pooling, "COUNTS", ())
    exact_posterior, exact = solve(task, NEW)
    draws, exact = prediction.of("reality"), exact.of("reality")
    shift = (draws.mean(axis=0) - exact.mean(axis=0)) / exact.std(axis=0)
    assert np.sqrt(np.mean(shift**2)) < 0.35
    assert np.mean(draws.std(axis=0) / exact.std(axis=0)) == pytest.approx(1, abs=0.15)
    theta, exact = draws_of(posterior, "t0"), draws_of(exact_posterior, "t0")
    assert np.median(theta) == pytest.approx(np.median(exact), abs=0.3 * exact.std())


def test_a_discrepancy_that_needs_every_measurement_is_not_pooled():
    assert len(set_up(problem(100, sd=1e-4, waves=20)).blocks[0].values) == 100


def test_thousands_are_calibrated_and_their_blunders_named():
    task = problem(3000, blunders=5, ess=100)
    posterior, prediction = solve(task, NEW)
    draws, found = prediction.of("reality"), left_out(task, posterior)
    z = (draws.mean(axis=0) - reality(NEW.x, 4.0)) / draws.std(axis=0)
    assert np.sqrt(np.mean(z**2)) < 2 and draws.std(axis=0).mean() < 0.003
    assert np.flatnonzero(found.outlier > 0.9).tolist() == [0, 1, 2, 3, 4]
    assert ((task.observations.value - found.mean) / found.sd)[5:].std() == pytest.approx(
        1, abs=0.06
    )
