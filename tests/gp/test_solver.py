from dataclasses import replace

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import crossed
from scipy.optimize import approx_fprime

from mmu_cli.compiled.decorators import compiled
from mmu_cli.gp import likelihood
from mmu_cli.gp.crossing import find_crossing, uncrossed
from mmu_cli.gp.hyperparameters import Data, Hyperparameters, Structure, Tuning
from mmu_cli.gp.kernel import (
    BLEND,
    GAUSSIAN,
    LEVEL,
    MATERN_5_2,
    PLACED,
    POWER,
    RIDGE,
    Kernel,
    correlation,
    decay,
)
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.gp.solver import factorise, new_solver
from mmu_cli.gp.warp import warp

seeds = st.integers(0, 2**32)


def random_case(seed, families=(0, 1, 2, 3, BLEND)):
    """A shuffled design of three factors, one of them categorical, and any kernel on it."""
    rng = np.random.default_rng(seed)
    points = rng.permutation(crossed(rng.random((5, 2)), rng.random(4), np.arange(3)))
    family = np.array([*rng.choice(families, 3), LEVEL, PLACED])
    bends = rng.normal(size=(5, 2)) * (np.arange(5) < 3)[:, None]
    positions = rng.normal(size=(5, 3)) * (family == PLACED)[:, None]
    shear, rate = np.zeros((5, 5)), rng.uniform(0.5, 3, 5)
    shear[0, 1] = rng.normal()  # within one factor
    columns, shares = np.array([0, 1, 2, 3, 3]), rng.uniform(0.1, 0.9, (5, 2))
    kernel = Kernel(columns, family, rate, bends, positions, shear, 1.5, shares)
    return points, rng.normal(size=len(points)), kernel


def covariance_of(kernel, points):
    return 2 * oracles.correlation(kernel, points, points) + 0.01 * np.eye(len(points))


@settings(max_examples=15)
@given(seeds)
def test_both_solvers_give_the_plain_likelihood(seed):
    points, values, kernel = random_case(seed)
    assert correlation(kernel, points, points) == pytest.approx(
        oracles.correlation(kernel, points, points)
    )
    expected = oracles.log_normal(values, covariance_of(kernel, points))
    assert sorted(find_crossing(points).sizes) == [3, 4, 5]
    for crossing in (find_crossing(points), uncrossed(points)):
        found = factorise(new_solver(kernel, crossing, values), 2.0, 0.01)
        assert found == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("runs", [60, 59])
def test_predictions_and_held_out_runs(runs):
    points, values, kernel = random_case(runs)
    points, values, new = points[:runs], values[:runs], random_case(0)[0][:7] * [1.3, 1, 1, 1]
    process = GaussianProcess.of(
        kernel._replace(shear=0 * kernel.shear), points, values, variance=2.0, nugget=0.01
    )
    mean, covariance, _ = oracles.process_moments(process, new)
    assert np.array(process.predict(new)) == pytest.approx(np.array([mean, np.diag(covariance)]))
    draws = process.sample(new, 20_000, np.random.default_rng(0))
    assert np.cov(draws.T) == pytest.approx(covariance, abs=0.05 * covariance.max())
    last = oracles.condition(covariance_of(process.kernel, points), runs - 1, values[:-1])
    assert np.array(process.held_out())[:, -1] == pytest.approx([last[0].item(), last[1].item()])


@pytest.mark.parametrize("as_factors", [find_crossing, uncrossed])
def test_the_mean_that_is_removed_is_that_of_generalised_least_squares(as_factors):
    points, values, kernel = random_case(2)
    solver, centred = (new_solver(kernel, as_factors(points), values) for _ in range(2))
    factorise(solver, 2.0, 0.01)
    mean, ones = likelihood.remove_mean(solver), np.linalg.inv(covariance_of(kernel, points)).sum(0)
    assert [mean.value, mean.precision] == pytest.approx([ones @ values / ones.sum(), ones.sum()])
    centred.values[:] -= mean.value
    factorise(centred, 2.0, 0.01)
    assert solver.weights == pytest.approx(centred.weights)


def test_leaving_out_a_row_of_a_factor():
    points, values, kernel = random_case(1)
    crossing = find_crossing(points)
    solver = new_solver(kernel, crossing, values)
    factorise(solver, 2.0, 0.01)
    points, values = points[crossing.order], values[crossing.order]
    out = points[:, 2] == points[0, 2]
    order = np.argsort(out, kind="stable")
    mean, covariance = oracles.condition(covariance_of(kernel, points[order]), 45, values[~out])
    found = np.array(likelihood.leave_level_out(solver, crossing.factor_of_column[2]))
    assert found[:, out] == pytest.approx(np.array([mean, np.diag(covariance)]))


@settings(max_examples=12)
@given(seeds, st.sampled_from(["crossed", "ridge", "noisy"]), st.sampled_from([BLEND, MATERN_5_2]))
def test_the_gradient_is_that_of_the_loss(seed, kind, last):
    points, values, kernel = random_case(seed, (GAUSSIAN, POWER, BLEND, last))
    kernel, data = kernel._replace(shear=0 * kernel.shear), Data(points, values, np.arange(60))
    if kind == "ridge":
        kernel.column[2], kernel.family[2], kernel.shear[2, :2] = RIDGE, BLEND, (1.0, -0.4)
        data = replace(data, may_cross=False)
    if kind == "noisy":
        data = replace(data, noise=0.5 + points[:, 0], noise_variance=0.01, noise_freedom=7.0)
    structure = Structure(np.full((4, 2), 0.3), warped=True, linked=True)
    tuning = Tuning(Hyperparameters(kernel, -3.0, 1.5), structure, data)
    x = tuning.whole[tuning.free]
    expected = approx_fprime(x, lambda at: tuning.loss(at)[0], 1e-7)
    assert tuning.loss(x)[1] == pytest.approx(expected, rel=3e-3, abs=0.01)


@pytest.mark.parametrize(
    "points", [np.zeros((2, 3)), np.full((2, 4), 3.0), np.full((2, 4), np.nan)]
)
def test_points_that_would_be_read_out_of_bounds_are_refused(points):
    runs, _, kernel = random_case(0)
    with pytest.raises(ValueError, match=r"columns|level"):
        correlation(kernel, runs, points)


@given(seeds, st.lists(st.tuples(st.integers(2, 4), st.integers(1, 3)), min_size=2, max_size=4))
def test_any_crossing_is_found_in_any_order(seed, shapes):
    rng = np.random.default_rng(seed)
    points = crossed(*(rng.random(shape) for shape in shapes))
    points = rng.permutation(rng.permutation(points), axis=1)
    assert sorted(find_crossing(points).sizes) == sorted(rows for rows, _ in shapes)
    for broken in (points[1:], np.vstack([points[1:], points[1]])):
        assert len(find_crossing(broken).sizes) == 1


def test_columns_that_cross_only_in_pairs_are_one_factor():
    half_fraction = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    assert sorted(find_crossing(crossed(half_fraction, [0, 0.5, 1])).sizes) == [3, 4]


@compiled
def compiled_decay(x):
    return decay(x)


@given(st.floats(0, 200))
def test_decay_is_the_exponential(x):
    expected = pytest.approx(np.exp(-x), rel=1e-15 * (1 + x), abs=0)
    assert (compiled_decay(x), decay(x)) == (expected, expected)


@given(st.floats(-12, 12), st.floats(-12, 12))
def test_a_warp_rises_and_keeps_its_ends(first, second):
    warped = np.array([warp(u, first, second) for u in np.linspace(-1, 2, 61)])
    assert (np.diff(warped) > 0).all()
    assert warped[[20, 40]] == pytest.approx([0, 1], abs=1e-6)
