"""A fitted surface: its accuracy, its honesty, and awkward data."""

import numpy as np
import pytest
from bmars.spline_oracle import column_of, friedman

from mmu_cli.bmars.separation import separate
from mmu_cli.bmars.splines import Splines
from mmu_cli.errors import BadInput
from mmu_cli.methods.bmars_fit import fit_surface
from mmu_cli.methods.emulators.bmars import BmarsOptions
from mmu_cli.methods.runtime import Runtime
from mmu_cli.store import hdf5
from mmu_cli.surface import Training

BRIEF = {"chains": 4, "iterations": 4000, "draws": 40}


def fit(points, values, levels=None, jobs=1, **options):
    levels = np.zeros(points.shape[1], dtype=int) if levels is None else np.array(levels)
    training, rng = (
        Training(points, levels, values, np.zeros(len(levels))),
        np.random.default_rng(0),
    )
    return fit_surface(training, BmarsOptions(**options), rng, Runtime(jobs=jobs))


def held_out_error(splines):
    return np.mean((splines.held_out()[0] - splines.values) ** 2)


def cube(*shape, seed=0):
    return np.random.default_rng(seed).random(shape)


def with_levels(count, seed):
    points = cube(count, 3, seed=seed)
    points[:, 1] = np.floor(4 * points[:, 1])
    return points, np.isin(points[:, 1], (0, 2)) * points[:, 0] ** 2 + points[:, 2]


@pytest.fixture(scope="module")
def mixed():
    return fit(*with_levels(120, 0), levels=(0, 4, 0), degree=(1, 2), **BRIEF)


def test_pooled_chains_cover_the_friedman_function_where_one_does_not():
    points, fresh = cube(500, 10), cube(500, 10, seed=1)
    values = friedman(points) + np.random.default_rng(2).normal(size=500)

    def coverage(splines):
        low, high = np.quantile(splines.ensemble.at(fresh), (0.05, 0.95), axis=0)
        return np.mean((low <= friedman(fresh)) & (friedman(fresh) <= high))

    pooled = fit(points, values)
    assert coverage(pooled) > 0.85 > coverage(fit(points, values, chains=1))
    assert np.std(pooled.predict(fresh)[0] - friedman(fresh)) < 0.45
    assert held_out_error(pooled) == pytest.approx(1.1, abs=0.25)


def test_repeated_runs_do_not_give_away_held_out_ones():
    """The values are pure noise, so nothing but a leak could predict them."""
    points, values = cube(30, 2), np.random.default_rng(1).normal(size=30)
    splines = fit(np.tile(points, (8, 1)), np.tile(values, 8), **BRIEF)
    assert (
        np.var(splines.predict(points)[0] - values) < 0.5 * values.var() < held_out_error(splines)
    )


def test_levels_are_unordered(mixed):
    fresh, truth = with_levels(300, 1)
    assert np.std(mixed.predict(fresh)[0] - truth) < 0.01


def test_evaluation_matches_the_sum_of_its_terms(mixed):
    points, ensemble = with_levels(300, 2)[0], mixed.ensemble
    direct = np.zeros((len(ensemble), len(points)))
    terms = zip(ensemble.term_function, ensemble.term_draw, ensemble.coefficients, strict=True)
    for function, draw, coefficient in terms:
        direct[draw] += coefficient * column_of(
            ensemble.functions[function], ensemble.knots, points
        )
    assert mixed.mean(points) == pytest.approx(direct.mean(axis=0))
    assert ensemble.at(points) == pytest.approx(direct)
    assert ensemble.at(points, np.array([7, 3, 7])) == pytest.approx(direct[[7, 3, 7]])
    variance = direct.var(axis=0) + ensemble.noise_variance.mean()
    assert np.array(mixed.predict(points)) == pytest.approx(np.array([direct.mean(0), variance]))


@pytest.mark.parametrize("split", range(4))
def test_the_separated_mean_is_the_mean(mixed, split):
    left, right = with_levels(5, 3)[0][:, :split], with_levels(7, 4)[0][:, split:]
    points = np.hstack([np.repeat(left, 7, axis=0), np.tile(right, (5, 1))])
    crossed = separate(mixed.ensemble, split).crossed(left, right)
    assert crossed.ravel() == pytest.approx(mixed.predict(points)[0])


def test_threads_change_nothing_and_a_surface_can_be_stored(mixed, tmp_path):
    again = fit(*with_levels(120, 0), levels=(0, 4, 0), degree=(1, 2), jobs=3, **BRIEF)
    hdf5.write(tmp_path / "splines.h5", again, {})
    points = with_levels(9, 5)[0]
    read = hdf5.read(tmp_path / "splines.h5", Splines)
    assert np.array_equal(read.predict(points), mixed.predict(points))
    assert np.array_equal(read.held_out(), mixed.held_out())


@pytest.mark.parametrize("runs", [1, 2, 20])
def test_a_constant_is_predicted_exactly(runs):
    mean, variance = fit(cube(runs, 2), np.full(runs, 0.1), **BRIEF).predict(cube(5, 2))
    assert mean == pytest.approx(0.1, rel=1e-14) and variance == pytest.approx(0, abs=1e-30)


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e9])
def test_a_linear_output_is_fitted_closely_in_any_units(scale):
    points, fresh = cube(40, 2), 0.1 + 0.8 * cube(50, 2, seed=1)
    mean, variance = fit(points, scale * (5 + points @ [2, -1]), **BRIEF).predict(fresh)
    assert mean / scale == pytest.approx(5 + fresh @ [2, -1], abs=1e-3)
    assert (variance > 0).all() and variance.max() < (1e-2 * scale) ** 2


def test_few_runs_leave_a_surface_less_sure_than_many():
    def variance(runs):
        points = cube(runs, 2)
        splines = fit(points, np.exp(points[:, 0] + points[:, 1]), **BRIEF)
        return splines.predict(cube(99, 2, seed=1))[1].mean()

    assert variance(6) > 10 * variance(60)


def test_between_the_values_of_a_grid_the_variance_covers_the_curvature():
    runs = np.column_stack([np.repeat(np.linspace(0, 1, 5), 12), np.tile(np.linspace(0, 1, 12), 5)])
    splines = fit(runs, runs[:, 0] ** 2 + runs[:, 1], **BRIEF)
    x = np.array([0.0, 0.1, 0.375, 0.5, 0.8, 1.0])
    mean, variance = splines.predict(np.column_stack([x, np.full(6, 0.4)]))
    assert mean[2] - 0.4 - x[2] ** 2 == pytest.approx(1 / 64, rel=0.01)
    assert np.sqrt(variance) == pytest.approx(mean - 0.4 - x**2, abs=1e-3)


def test_the_options_shape_the_functions():
    points = cube(100, 5)
    options = {"hinges": 1, "degree": 3, "max_functions": 4}
    ensemble = fit(points, friedman(points), **options, **BRIEF).ensemble
    assert ensemble.functions.shape[1] == 1 and set(ensemble.functions[:, 0, 1]) == {-1, 3}
    assert np.bincount(ensemble.term_draw).max() == 5
    noisy = {"noise_precision": {"shape": 1e6, "rate": 4e6}}
    variance = fit(points, friedman(points), priors=noisy, **BRIEF).ensemble.noise_variance
    assert variance == pytest.approx(4 * friedman(points).var(), rel=0.01)


def test_too_many_levels_are_refused():
    with pytest.raises(BadInput, match="at most 63 levels"):
        BmarsOptions().check_design(np.arange(64.0)[:, None], np.array([64]))
