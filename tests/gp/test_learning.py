import numpy as np
import pytest
from problems import crossed, latin

from mmu_cli.gp import learning, thinning


def learn(points, values, levels=None, power=None):
    levels = np.zeros(points.shape[1], int) if levels is None else np.array(levels)
    return learning.learn_process(points, levels, values, power, np.random.default_rng(0))


def errors(process, function, points):
    mean, variance = process.predict(points)
    return mean - function(points), np.sqrt(variance)


def wavy(u):
    return np.sin(5 * u[:, 0]) * (1 + u[:, 1])


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def test_a_response_that_decays_over_decades_is_right_in_its_tail(rng):
    def decay(u):
        return (1 + u[:, 1]) * np.exp(-9 * u[:, 0])

    points, new = latin(50, 2, rng), rng.uniform(0.05, 0.95, (200, 2))
    miss, _ = errors(learn(points, decay(points)), decay, new)
    assert np.abs(miss / decay(new)).max() < 0.01


def test_a_warp_is_found_between_the_levels_of_a_crossed_design(rng):
    def saturating(u):
        return np.tanh(np.sqrt(30 * u[:, 0] + 1) * (0.3 + 0.3 * u[:, 1]))

    points = crossed((2.0 ** np.arange(6) - 1) / 31, np.linspace(0, 1, 6))
    miss, sd = errors(learn(points, saturating(points)), saturating, rng.random((200, 2)))
    assert np.sqrt(np.mean(miss**2)) < 0.003
    assert np.mean(np.abs(miss) < 1.645 * sd) > 0.85


def test_a_kink_whose_place_depends_on_a_parameter_is_followed(rng):
    def kinked(u):
        return np.minimum(u[:, 0], 0.3 + 0.4 * u[:, 1]) * (1 + u[:, 2])

    points = latin(100, 3, rng)
    process = learn(points, kinked(points))
    miss, _ = errors(process, kinked, rng.random((500, 3)))
    assert process.shear.any()
    assert np.abs(miss).mean() < 0.002


def test_a_large_crossed_design_is_not_sheared(rng, monkeypatch):
    monkeypatch.setattr(learning, "SEARCH_RUNS", 40)
    points = crossed(rng.random(5), latin(45, 2, rng))
    assert not learn(points, np.abs(points[:, 0] - points[:, 1]) + points[:, 2]).shear.any()


def test_few_runs_are_less_sure_than_many_and_far_points_than_near(rng):
    new = rng.random((100, 2))
    few, many = (learn(points, wavy(points)) for points in (latin(6, 2, rng), latin(60, 2, rng)))
    assert errors(few, wavy, new)[1].mean() > 30 * errors(many, wavy, new)[1].mean()
    sd = errors(many, wavy, np.array([[0.5, 0.5], [1.2, 0.5], [2.0, 0.5]]))[1]
    assert (sd[1:] > 10 * sd[:-1]).all()


@pytest.mark.parametrize("function", [lambda u: 0 * u[:, 0], lambda u: u[:, 0] - 2 * u[:, 1]])
def test_constant_and_linear_outputs(function, rng):
    points = latin(20, 2, rng)
    process = learn(points, function(points))
    miss, sd = errors(process, function, rng.random((50, 2)))
    assert np.abs(miss).max() < 1e-3
    assert (sd >= 0).all()
    assert np.isfinite(process.held_out()).all()


def test_noise_between_repeated_runs_is_not_taken_for_the_response(rng):
    points = np.tile(latin(25, 2, rng), (4, 1))
    process = learn(points, wavy(points) + rng.normal(0, 0.1, 100))
    miss, sd = errors(process, wavy, rng.random((100, 2)))
    assert max(np.sqrt(np.mean(miss**2)), np.median(sd)) < 0.1
    assert np.sqrt(np.median(process.held_out()[1])) == pytest.approx(0.11, rel=0.3)


def test_levels_that_respond_alike_are_found_alike(rng):
    points = np.column_stack([latin(45, 1, rng), np.arange(45) % 3])
    values = np.where(points[:, 1] == 1, np.cos(9 * points[:, 0]), np.sin(4 * points[:, 0]))
    similarity = learn(points, values + 0.01 * points[:, 1], levels=[0, 3]).level_correlation(1, 3)
    assert similarity[0, 2] > 0.99
    assert similarity[0, 1] < 0.8


def test_a_power_fixes_the_covariance(rng):
    points = latin(20, 2, rng)
    process = learn(points, wavy(points), power=1.5)
    assert list(process.kernel.exponents) == [1.5, 1.5]


def test_a_thinned_process_has_the_exact_mean_and_nearly_the_exact_spread(rng, monkeypatch):
    def rough(u):
        return np.abs(u[:, 0] - u[:, 1]) ** 1.5 + np.sin(6 * u[:, 2])

    monkeypatch.setattr(learning, "SEARCH_RUNS", 60)
    monkeypatch.setattr(learning, "EXACT_UP_TO", 150)
    monkeypatch.setattr(thinning, "KEPT", 100)
    points, new = latin(400, 3, rng), rng.random((300, 3))
    thin = learn(points, rough(points))
    exact = type(thin)(**vars(thin) | {"thinning": None, "inflation": 1.0})
    assert thin.thinning.kept == 100
    assert thin.mean(new) == pytest.approx(exact.mean(new), abs=1e-6)
    miss, sd = errors(thin, rough, new)
    assert 0.7 < np.median(sd / errors(exact, rough, new)[1]) < 2
    assert np.mean(np.abs(miss) < 1.645 * sd) > 0.8
