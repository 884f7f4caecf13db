from dataclasses import replace

import numpy as np
import oracles
import pytest
from problems import crossed, latin

from mmu_cli.compiled.moments import FIXED, Query
from mmu_cli.gp import candidates, fitting, judging
from mmu_cli.gp.hyperparameters import Data
from mmu_cli.methods.bayes.assembly import new_component
from mmu_cli.methods.bayes.stacks import emulator_moments
from mmu_cli.surface import Training, crps, unit_quantile


def learn(points, values, levels=None, power=None, **others):
    levels = np.zeros(points.shape[1], int) if levels is None else np.array(levels)
    training = replace(Training(points, levels, values, np.zeros(len(levels))), **others)
    return fitting.fit_gp(training, power, np.random.default_rng(0))


def share_within(surface, function, points, level):
    miss, sd = errors(surface, function, points)
    return np.mean(np.abs(miss) <= sd * unit_quantile((1 + level) / 2, surface.degrees_of_freedom))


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
    assert np.abs(miss).mean() < 0.002


def test_a_large_crossed_design_stays_crossed(rng, monkeypatch):
    monkeypatch.setattr(candidates, "SEARCH_RUNS", 40)
    points = crossed(rng.random(5), latin(45, 2, rng))
    mixture = learn(points, np.sin(3 * (points[:, 0] - points[:, 1])) + points[:, 2])
    assert all(len(member.crossing.sizes) == 2 for member in mixture.members)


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
    assert all(list(member.kernel.exponents) == [1.5, 1.5] for member in process.members)


def test_a_thinned_process_has_the_exact_mean_and_nearly_the_exact_spread(rng, monkeypatch):
    def rough(u):
        return np.abs(u[:, 0] - u[:, 1]) ** 1.5 + np.sin(6 * u[:, 2])

    monkeypatch.setattr(candidates, "SEARCH_RUNS", 60)
    monkeypatch.setattr(candidates, "TUNING_RUNS", 100)
    monkeypatch.setattr(fitting, "EXACT_UP_TO", 150)
    monkeypatch.setattr(fitting, "KEPT", 100)
    points, new = latin(400, 3, rng), rng.random((300, 3))
    (thin,) = learn(points, rough(points)).members
    exact = replace(thin, thinning=None, inflation=thin.roughness / thin.nugget)
    assert thin.thinning.kept == 100
    rounding = 0.1 * np.finfo(float).eps * thin.variance / thin.nugget  # of two separate solves
    assert thin.mean(new) == pytest.approx(exact.mean(new), abs=max(1e-6, rounding))
    miss, sd = errors(thin, rough, new)
    assert 0.7 < np.median(sd / errors(exact, rough, new)[1]) < 2
    assert np.mean(np.abs(miss) < 1.645 * sd) > 0.8


def bumpy(u):
    return np.exp(u[:, 0] * u[:, 1]) / (1 + u[:, 2] + u[:, 3] ** 2) + u[:, 4] * u[:, 5]


def jumping(u):
    return np.sin(2 * u[:, 0]) + (1 + u[:, 2]) * (u[:, 0] > 0.2 + 0.5 * u[:, 1])


def floored(u):
    return np.maximum(u[:, 0] + u[:, 1] * u[:, 2] - 0.6, 0)


def peaked(u):
    return u[:, 2] + 1 / (0.05 + (u[:, 0] - 0.3) ** 2 + (u[:, 1] - 0.6) ** 2)


@pytest.mark.parametrize(
    ("function", "columns", "runs"),
    [(bumpy, 6, 36), (jumping, 3, 60), (floored, 3, 45), (peaked, 3, 45)],
)
def test_the_error_bars_hold_and_the_held_out_runs_foretell_the_error(function, columns, runs, rng):
    inside, far, foretold = [], [], []
    for _ in range(3):
        points, new = latin(runs, columns, rng), rng.random((1000, columns))
        surface = learn(points, function(points))
        inside.append(share_within(surface, function, new, 0.9))
        far.append(1 - share_within(surface, function, new, 0.999))
        (mean, variance), (miss, sd) = surface.held_out(), errors(surface, function, new)
        foretold.append(
            crps(mean - function(points), variance, 4).mean() / crps(miss, sd**2, 4).mean()
        )
    assert np.mean(inside) > 0.85 and np.mean(far) < 0.01
    assert 0.4 < np.exp(np.log(foretold).mean()) < 2.5


def test_leverage_foretells_what_tuning_without_a_run_would_miss(rng, monkeypatch):
    monkeypatch.setattr(judging, "LUCK", 0.0)  # these refits start from the mode that was picked
    points = latin(30, 6, rng)
    data, flat = Data(points, bumpy(points), np.arange(30)), np.zeros(6)
    best = candidates.search(data, flat.astype(int), flat, None, rng)[0]
    judged, refitted = judging.judge(best, data), []
    for run in range(0, 30, 2):
        others = replace(data, order=np.roll(data.order, -run - 1)).at_most(29)
        process = judging.judge(best.tuned(others, 60), others).process
        refitted.append(abs(process.mean(points[[run]])[0] - data.values[run]))
    plain = np.abs(judged.process.held_out()[0] - data.values)[::2].mean()
    allowed_for = np.abs(judged.mean - data.values)[::2].mean()
    assert plain < np.mean(refitted) / 2 < allowed_for < 2 * np.mean(refitted)


def test_a_jump_is_followed_and_the_bands_widen_where_it_may_lie(rng):
    points = latin(80, 3, rng)
    jump = learn(points, jumping(points))
    across = np.column_stack([[0.25, 0.47, 0.65], np.full((3, 2), 0.5)])
    miss, sd = errors(jump, jumping, across)
    assert np.abs(miss[[0, 2]]).max() < 0.03
    assert sd[1] > 10 * sd[[0, 2]].max()


@pytest.mark.parametrize("function", [bumpy, jumping])
def test_the_compiled_moments_are_the_surfaces_own(function, rng):
    points, settings = latin(60, 6, rng), rng.random((9, 6)) * [1, 0, 0, 0, 0, 1]
    surface, values = learn(points, function(points)), rng.random((1, 9))
    entries = np.array([[-1, 0, 1, 2, 3, -1], [-1, 4, 5, 6, 7, -1]])
    query = Query(settings, np.arange(9) % 2, entries)
    (mean,), (covariance,) = emulator_moments(new_component(surface, FIXED, query), values, True)
    at, slack = query.points(values[0]), 1e-3 * covariance.max()
    assert surface.has_boundary == (function is jumping)
    assert mean == pytest.approx(surface.mean(at))
    assert covariance == pytest.approx(surface.covariance(at, at), abs=slack)
    assert covariance.diagonal() == pytest.approx(surface.predict(at)[1], abs=slack)
    assert np.linalg.eigvalsh(covariance)[0] > -slack
    if function is bumpy:
        assert covariance == pytest.approx(oracles.mixture_moments(surface, at)[1], abs=slack)


def noise_sd(u):
    return 0.02 + 0.3 * u[:, 0] ** 2


@pytest.mark.parametrize("told_by", ["repeats", "sds", "the spec", "nothing"])
def test_noise_that_varies_is_learned_and_left_out_of_the_function(told_by, rng):
    points = np.tile(latin(50, 2, rng), (4, 1)) if told_by == "repeats" else latin(200, 2, rng)
    told = {"sds": {"noise_variances": noise_sd(points) ** 2}, "the spec": {"stochastic": True}}
    values = wavy(points) + noise_sd(points) * rng.standard_normal(200)
    surface, new = learn(points, values, **told.get(told_by, {})), rng.random((500, 2))
    miss, sd = errors(surface, wavy, new)
    assert surface.noise_is_inferred == (told_by == "nothing")
    assert np.abs(np.log(np.sqrt(surface.noise(new)) / noise_sd(new))).mean() < 0.3
    assert max(np.abs(miss).mean(), sd.mean()) < noise_sd(new).mean() / 2
    assert share_within(surface, wavy, new, 0.9) > 0.75


def test_a_code_that_is_said_not_to_be_stochastic_keeps_its_scatter(rng):
    points = latin(100, 2, rng)
    surface = learn(points, wavy(points) + rng.normal(0, 0.1, 100), stochastic=False)
    assert not surface.noise(points).any()
    assert np.median(errors(surface, wavy, rng.random((50, 2)))[1]) > 0.1


def test_the_crps_of_a_t_is_the_mean_pinball_loss():
    levels = (np.arange(20_000) + 0.5) / 20_000
    for freedom in (4, np.inf):
        miss = 0.7 + 2 * np.array([unit_quantile(level, freedom) for level in levels])
        expected = 2 * np.mean(miss * ((miss > 0) - levels))
        assert crps(np.array(0.7), np.array(4.0), freedom) == pytest.approx(expected, rel=1e-3)


def test_a_design_of_levels_alone_is_known_exactly():
    points = np.arange(5.0)[:, None]
    mean, variance = learn(points, points[:, 0] ** 2, levels=[5]).predict(points)
    assert mean == pytest.approx(points[:, 0] ** 2, abs=1e-3)
    assert variance.max() < 1e-2


@pytest.mark.parametrize(
    ("function", "jumps"),
    [
        (lambda u: np.sin(u.sum(axis=1)), False),
        (lambda u: np.tanh(4 * (u[:, 0] - u[:, 1])) + u[:, 2], False),
        (lambda u: np.cos(6 * u[:, 0]) * np.cos(6 * u[:, 1]), False),
        (jumping, True),
    ],
)
def test_on_a_grid_only_a_real_jump_is_taken_for_one(function, jumps):
    points = crossed(*[np.linspace(0, 1, 5)] * 3)
    assert learn(points, function(points)).has_boundary == jumps
