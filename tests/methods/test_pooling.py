"""Many measurements pooled into cells, against the exact posterior of them all."""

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

from mmu_cli.methods.bayes import pooling, reduction
from mmu_cli.methods.bayes.calibration import set_up, target_of
from mmu_cli.methods.bayes.left_out import left_out
from mmu_cli.problem.space import Output
from mmu_cli.sampling.chain import evaluate
from mmu_cli.sampling.sampler import Chains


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


@pytest.mark.parametrize("count", [120, pytest.param(200, marks=pytest.mark.study)])
def test_pooling_hardly_changes_the_posterior(count, monkeypatch):
    task = problem(count, ess=200)
    assert len(set_up(task).blocks[0].values) == 60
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
    assert len(set_up(problem(130, sd=1e-4, waves=20)).blocks[0].values) == 130


def test_thousands_are_calibrated_and_their_blunders_named():
    task = problem(3000, blunders=5, ess=100, max_iterations=300)
    posterior, prediction = solve(task, NEW)
    draws, found = prediction.of("reality"), left_out(set_up(task), posterior)
    z = (draws.mean(axis=0) - reality(NEW.x, 4.0)) / draws.std(axis=0)
    assert np.sqrt(np.mean(z**2)) < 2 and draws.std(axis=0).mean() < 0.003
    assert np.flatnonzero(found.outlier > 0.9).tolist() == [0, 1, 2, 3, 4]
    assert ((task.observations.value - found.mean) / found.sd)[5:].std() == pytest.approx(
        1, abs=0.06
    )


def test_trimming_long_curves_hardly_changes_the_likelihood(monkeypatch):
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 60)
    space = replace(unit_space(1, 1), outputs=(Output("y", index="t"),))
    points, x = latin(30, 2, rng), np.repeat(np.linspace(0, 1, 9), 60)
    runs = runs_of(space, points, np.exp(-(1 + 2 * points.sum(1, keepdims=True)) * grid), grid=grid)
    index = np.tile(grid, 9)
    y = np.exp(-(2 + 2 * x) * index) + 0.03 * x * index**2 + rng.normal(0, 0.01, len(x))
    observations = measured(x, y, index=index, experiment=np.arange(len(x)) // 60, sd=0.01)
    task = task_of(method("gp", ess=50, max_iterations=100), space, runs, observations)
    trimmed = set_up(task)
    draws = (
        Chains(target_of(trimmed), 0, 1)
        .start()
        .draws[:, ::6]
        .reshape(-1, len(trimmed.layout) + trimmed.latents)
    )
    monkeypatch.setattr(reduction, "FEW_ROWS", np.inf)
    exact = set_up(task)
    assert len(trimmed.blocks[0].values) < len(exact.blocks[0].values)
    found = [evaluate(each.new_model(), draws.copy()) for each in map(target_of, (trimmed, exact))]
    assert np.std(found[0]) > 1 and np.std(found[0] - found[1]) < 0.1
