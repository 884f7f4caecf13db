"""BMARS under the modular calibrator: the preset `bmars`."""

from dataclasses import replace

import numba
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

from mmu_cli.compiled.generics import Implementer
from mmu_cli.compiled.moments import FIXED, Query, moments

X = np.linspace(0.1, 0.9, 5)


def simulator(x, a, b=0.0):
    return np.sin(3 * x) * (1 + b) + np.sinh(2 * a)


def task_with(runs, parameters=1, **keys):
    space, points = unit_space(1, parameters), latin(runs, 1 + parameters, np.random.default_rng(0))
    chosen = method("bmars", emulator={"iterations": 4000, "draws": 40}, **keys)
    data = measured(X, simulator(X, 0.4), sd=1e-4)
    return task_of(chosen, space, runs_of(space, points, simulator(*points.T)), data)


def test_the_moments_are_those_of_the_draws_at_each_groups_parameters():
    splines = task_with(40, parameters=2).emulator.parts[0].surfaces[0]
    splines = replace(splines, held_out_variance=splines.held_out_variance / 100)
    values, group = np.array([0.2, 0.7, 0.5, 1.0]), np.array([0, 1, 1, 0, 1])
    query = Query(np.pad(X[:, None], [(0, 0), (0, 2)]), group, np.array([[-1, 0, 2], [-1, 1, 2]]))
    mean, covariance = np.empty(len(X)), np.empty((len(X), len(X)))
    fill = numba.njit(lambda source, x, *out: moments(source, x, x, x, out[0], out[1], True))
    fill(Implementer(splines.source(query, FIXED)), values, mean, covariance)
    draws = splines.ensemble.at(np.column_stack([X, values[group], np.full(len(X), 0.5)]))
    noise = splines.ensemble.noise_variance.mean() * np.eye(len(X))
    assert splines.inflation > 5
    assert mean == pytest.approx(draws.mean(axis=0))
    expected = splines.inflation * (np.cov(draws.T, bias=True) + noise)
    assert covariance == pytest.approx(expected)


def test_the_emulators_error_keeps_the_posterior_honest_under_precise_measurements():
    spreads = []
    for runs in (15, 150):
        posterior, prediction = solve(task_with(runs, discrepancy="none"), sites_at([0.2, 0.6]))
        theta, reality = draws_of(posterior, "t0"), prediction.of("reality")
        assert posterior.convergence.converged
        assert abs(theta.mean() - 0.4) < 3 * theta.std()
        errors = reality.mean(axis=0) - simulator(np.array([0.2, 0.6]), 0.4)
        assert (np.abs(errors) < 3 * reality.std(axis=0)).all()
        spreads.append(theta.std())
    assert spreads[0] > 5 * spreads[1] and spreads[1] < 0.005
