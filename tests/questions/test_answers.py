"""Values and chances against closed forms and brute force, on draws whose truth is known."""

import numpy as np
import pytest
from scipy import stats
from specs import write_spec

from mmu_cli.errors import BadInput
from mmu_cli.problem.data import Observations, Response, Runs
from mmu_cli.problem.results import QUANTITIES, Prediction, Scatter
from mmu_cli.problem.warnings import collected
from mmu_cli.spec.loading import load_spec
from mmu_cli.workflow.questions.answering import answer_all
from mmu_cli.workflow.questions.queries import queries_of
from mmu_cli.workflow.tables.sites import stated_sites

TIMES = np.linspace(0, 1, 11)
NORMAL = {"distribution": "normal", "mean": 0, "sd": 1}
ORIGIN = {"a": [0], "b": [0]}


@pytest.fixture
def ask(tmp_path):
    """Answers one question, from a predictor of the curve `T` over `t` and the scalar `y`."""

    def ask(predict, question, grid=TIMES, curves=None, **sections):
        inputs = {"a": {"range": [-5, 5]}, "b": {"range": [-5, 5]}} | sections.pop("inputs", {})
        study = {
            "inputs": inputs,
            "parameters": {"p": {"range": [0, 1]}},
            "outputs": {"T": {"index": "t", "unit": "K"}, "y": {}},
            "experiments": {"train": {"table": "m.csv"}, "noise": {"sd": 1}},
            "simulator": {"table": "runs.csv"},
            "questions": {"q": question},
        }
        spec = load_spec(write_spec(study | sections, tmp_path / "s.yaml"))
        one = np.ones(1, dtype=int)
        sites = stated_sites(spec, np.zeros((1, len(inputs))), one, one * np.nan, one)
        measured = Observations(**vars(sites), value=np.zeros(1))
        curves = Response(grid, grid[None] if curves is None else curves)
        runs = Runs(sites.x, np.zeros((1, 1)), (curves, Response(one * np.nan, np.zeros((1, 1)))))
        queries = queries_of(spec, measured, runs)
        return list(answer_all(queries, predict, measured, np.random.default_rng(0)))

    return ask


def predictor(reality, shared=(), own=0.0):
    """From functions of the sites: reality (draw, site), and each factor's loadings (site,)."""

    def predict(sites):
        draws = np.atleast_2d(reality(sites))
        loadings = np.array([each(sites) + np.zeros(len(sites)) for each in shared])
        root = np.tile(np.eye(len(shared)), (len(draws), 1, 1))
        scatter = Scatter(loadings.reshape(-1, len(sites)).T, root, own + np.zeros(draws.shape))
        return Prediction(("reality",), draws[None], np.full(draws.shape, 1 / len(draws)), scatter)

    return predict


def time_of(sites):
    return np.nan_to_num(sites.index)


def test_a_value_is_the_expression_of_each_draw(ask):
    slopes = np.linspace(1, 2, 101)
    predict = predictor(lambda sites: np.outer(slopes, sites.x[:, 0] * time_of(sites)) + 1, own=9)
    question = {"value": "integral(T) * y", "at": {"a": [2, 4], "b": [0]}, "limit": 2.505}
    first, second = ask(predict, question)
    assert first.draws == pytest.approx(slopes + 1) and second.draws == pytest.approx(
        2 * slopes + 1
    )
    assert (first.at, first.along) == ({"a": 2, "b": 0}, {"t": (0, 1)})
    assert (first.q50, first.within_limit) == pytest.approx((2.5, 51 / 101))


def test_at_may_name_the_index_to_answer_at_or_to_reduce_over(ask):
    predict, at = predictor(time_of), ORIGIN | {"t": [0.25, 0.5]}
    rows = ask(predict, {"value": "T", "at": at})
    assert [(each.at["t"], each.mean) for each in rows] == [(0.25, 0.25), (0.5, 0.5)]
    [peak] = ask(predict, {"value": "max(T)", "at": at})
    assert (peak.mean, peak.unit) == (0.5, "K")


def test_a_value_is_averaged_over_what_varies(ask):
    predict = predictor(lambda sites: sites.x[:, 0] ** 2 + sites.x[:, 1])
    over = {"a": {"range": [0, 3]}, "b": {"levels": [1, 2]}}
    assert ask(predict, {"value": "y", "over": over})[0].mean == pytest.approx(4.5, rel=1e-3)
    [squared] = ask(predict, {"value": "y", "at": {"b": [0]}, "over": {"a": NORMAL}})
    assert squared.mean == pytest.approx(1)


@pytest.mark.parametrize(
    ("slopes", "shared", "own"),
    [
        ((0, 0), 0, 1),
        ((1, 0), 0, 0),
        ((1, 0), 0.1, 0),
        ((1, 0), 1, 1),
        ((1, 2), 0, 0),
        ((1, 1), 1, 0),
    ],
)
def test_chances_match_the_normal_tail_down_to_one_in_ten_thousand(ask, slopes, shared, own):
    over = {name: NORMAL for name, slope in zip("ab", slopes, strict=True) if slope}
    at = {name: [0] for name in "ab" if name not in over}
    for exact, error in (1e-4, 0.2), (0.7, 0.015), (0.99, 0.1):
        means = np.full((20, 1), stats.norm.ppf(exact) * np.linalg.norm([*slopes, shared, own]))
        predict = predictor(lambda sites, at=means: at + sites.x @ slopes, [lambda _: shared], own)
        [found] = ask(predict, {"chance": "y > 0", "at": at, "over": over})
        rarer = min(exact, 1 - exact)
        assert abs(found.q50 - exact) < min(error * rarer, 3 * found.sd + 0.02 * rarer)
        assert found.resolved and found.sd < 2 * error * rarer


@pytest.mark.parametrize(
    ("mean", "limit", "within"),
    [(-9, 1e-8, 0.5), (0, 1e-8, 0), (-9, 0.01, 1), (9, 1 - 1e-8, 0.5), (0, 1 - 1e-8, 1)],
)
def test_a_limit_past_the_resolution_is_decided_only_by_a_resolved_chance(ask, mean, limit, within):
    predict = predictor(lambda sites: np.full((20, len(sites)), mean), own=1)
    [found] = ask(predict, {"chance": "y > 0", "at": ORIGIN, "limit": limit})
    assert found.within_limit == pytest.approx(within)


def test_the_chance_along_one_input_is_not_a_staircase(ask):
    means = np.linspace(-1.3, -1.28, 9)
    predict = predictor(lambda sites: means[:, None] + sites.x[:, 0], own=1e-4)
    [found] = ask(predict, {"chance": "y > 0", "at": {"b": [0]}, "over": {"a": NORMAL}})
    assert found.draws == pytest.approx(stats.norm.cdf(means), abs=3e-4)


def test_an_input_in_the_condition_moves_with_the_output(ask):
    predict = predictor(lambda sites: 2 * sites.x[:, 0], own=1e-3)
    [found] = ask(predict, {"chance": "y > 2 * a + 2e-3", "at": {"b": [0]}, "over": {"a": NORMAL}})
    assert found.mean == pytest.approx(stats.norm.sf(2), rel=0.05)


def test_levels_have_exactly_equal_shares(ask):
    predict = predictor(lambda sites: sites.x[:, 0])
    thirds = {"at": {"b": [0]}, "over": {"a": {"levels": [0, 1, 5]}}}
    assert ask(predict, {"value": "y"} | thirds)[0].mean == pytest.approx(2)
    assert ask(predict, {"chance": "y > 2"} | thirds)[0].mean == pytest.approx(1 / 3)


@pytest.mark.parametrize("level", [-4.2, -3])
def test_the_chance_of_a_maximum_counts_every_point_that_may_fail(ask, level):
    predict = predictor(lambda sites: level + np.zeros(len(sites)), own=1)
    [found] = ask(predict, {"chance": "max(T) > 0", "at": ORIGIN})
    assert found.mean == pytest.approx(1 - stats.norm.sf(level) ** len(TIMES), rel=0.2)


def test_a_tangled_chance_matches_brute_force(ask):
    heights = np.array([0.6, 1.0, 1.5])
    shapes = [lambda t: 0.5 * t + 0.1, lambda t: 0.4 * np.sin(6 * t)]
    predict = predictor(
        lambda sites: heights[:, None] * np.sin(3 * time_of(sites) + 0.3 * sites.x[:, 0]),
        [lambda sites, shape=shape: shape(time_of(sites)) for shape in shapes],
        own=0.2,
    )
    condition = "max(T) > 2 or abs(mean(T) - y) > 1.2 and a < 1"
    [found] = ask(predict, {"chance": condition, "at": {"b": [0]}, "over": {"a": NORMAL}})

    rng, times, count = np.random.default_rng(1), np.append(TIMES, 0)[:, None], 400_000
    a, scatter = rng.normal(size=count), 0.2 * rng.normal(size=(len(times), count))
    scatter += sum(shape(times) * rng.normal(size=count) for shape in shapes)
    for height, chance in zip(heights, found.draws, strict=True):
        specimens = height * np.sin(3 * times + 0.3 * a) + scatter
        curve, y = specimens[:-1], specimens[-1]
        far = abs(np.trapezoid(curve, TIMES, axis=0) - y) > 1.2
        assert chance == pytest.approx(np.mean((curve.max(axis=0) > 2) | far & (a < 1)), rel=0.1)


def test_a_chance_too_small_to_resolve_says_so(ask):
    predict = predictor(lambda sites: np.zeros(len(sites)), own=1)
    questions = [("y > 7", None), ("y > 2", 1e-8), ("y > 3.7", 1e-4)]
    found = [ask(predict, {"chance": it, "at": ORIGIN, "limit": at})[0] for it, at in questions]
    assert [each.resolved for each in found] == [False, False, True]


@pytest.mark.parametrize(("points", "width"), [(1001, 0.004), (10_001, 0.0001)])
def test_a_narrow_peak_of_a_long_curve_is_kept(ask, points, width):
    def peak(t):
        return np.exp(-(((t - 0.503) / width) ** 2))

    grid, predict = np.linspace(0, 1, points), predictor(lambda sites: peak(time_of(sites)))
    question = {"chance": "max(T) > 0.99", "at": ORIGIN}
    assert ask(predict, question, grid, peak(grid)[None])[0].mean == 1


def test_specimens_keep_to_an_outputs_bounds(ask):
    predict = predictor(lambda sites: np.zeros(len(sites)), own=1)
    outputs = {"T": {"index": "t"}, "y": {"min": -1}}
    assert ask(predict, {"chance": "y < -1", "at": ORIGIN}, outputs=outputs)[0].mean == 0


@pytest.mark.parametrize(("scatter", "exact"), [(0, 0), (2, stats.norm.sf(1))])
def test_scatter_is_what_a_methods_errors_have_beyond_the_stated(ask, scatter, exact):
    def predict(sites):
        rng, reality = np.random.default_rng(2), np.zeros((4000, len(sites)))
        errors = rng.normal(size=reality.shape) + scatter * rng.normal(size=(4000, 1))
        return Prediction(QUANTITIES[2:], np.array([reality, errors]), reality + 1 / 4000)

    [found] = ask(predict, {"chance": "mean(T) > 2", "at": ORIGIN})
    assert found.mean == pytest.approx(exact, rel=0.1)


def by_group(sites):
    """Each group has its own normal offset, and all share one of sd 0.5."""
    rng, group = np.random.default_rng(3), sites.x[:, 2].astype(int)
    draws = rng.normal(size=(400, 300))[:, group] + 0.5 * rng.normal(size=(400, 1))
    return Prediction(QUANTITIES[:3], np.array([draws, 0 * draws, draws]), 0 * draws + 1 / 400)


@pytest.mark.parametrize("at", [ORIGIN, ORIGIN | {"lot": ["next"]}])
def test_a_new_specimen_is_a_new_group(ask, at):
    groups = {"inputs": {"lot": {"levels": ["old", "next"]}}, "groups": "lot"}
    [chance] = ask(by_group, {"chance": "y > 1", "at": at}, **groups)
    exact = stats.norm.sf(1 - 0.5 * stats.norm.ppf([0.05, 0.5, 0.95]))
    assert [chance.q05, chance.q50, chance.q95] == pytest.approx(exact, rel=0.2)
    [value] = ask(by_group, {"value": "y", "at": at}, **groups)
    assert (value.sd, value.shares["specimens"]) == pytest.approx((1.25**0.5, 0.8), rel=0.12)
    [old] = ask(by_group, {"chance": "y > 1", "at": ORIGIN | {"lot": ["old"]}}, **groups)
    assert set(old.draws) == {0, 1}


@pytest.mark.parametrize(("offset", "expected"), [(0, [1, 4, 9, 0]), (-1, [0, 4, 9, 0])])
def test_shares_are_the_variance_that_each_source_leaves_in_the_answer(ask, offset, expected):
    """With an offset of -1, the discrepancy undoes whatever the parameters do."""

    def predict(sites):
        mean, error, own = np.random.default_rng(4).normal(size=(3, 4000, 1)) + np.zeros(len(sites))
        emulator, discrepancy = mean + 2 * error, 3 * own + offset * mean
        draws = np.array([emulator, discrepancy, emulator + discrepancy])
        return Prediction(QUANTITIES[:3], draws, 0 * mean + 1 / 4000, emulator_error=2 * error)

    [found] = ask(predict, {"value": "y", "at": ORIGIN})
    assert list(found.shares.values()) == pytest.approx(
        np.divide(expected, sum(expected)), abs=0.03
    )


def test_undefined_draws_do_not_hide_a_source(ask):
    def predict(sites):
        emulator, own = np.random.default_rng(4).normal(size=(2, 4000, 1)) + np.zeros(len(sites))
        draws = np.array([7 + 0.1 * emulator, 3 * own, (7 + 0.1 * emulator + 3 * own).clip(0)])
        return Prediction(QUANTITIES[:3], draws, 0 * own + 1 / 4000)

    with collected():
        [found] = ask(predict, {"value": "log(y)", "at": ORIGIN})
    assert found.shares["discrepancy"] > 0.95


@pytest.mark.parametrize(("chance", "count"), [("y > 0", 1), ("y <= 0", 1), ("y > 0.1", 0)])
def test_a_threshold_that_reality_lies_on_is_doubted(ask, chance, count):
    predict = predictor(lambda sites: np.array([[0.0], [0], [0.2], [1]]) + np.zeros(len(sites)))
    with collected() as warnings:
        ask(predict, {"chance": chance, "at": ORIGIN})
    assert [each.kind for each in warnings] == ["threshold-at-bound"] * count


def test_undefined_draws_are_left_out_with_a_warning_or_refused(ask):
    predict = predictor(lambda sites: np.array([[-1.0], [1], [1], [1]]) + np.zeros(len(sites)))
    with collected() as warnings:
        assert ask(predict, {"value": "sqrt(y)", "at": ORIGIN})[0].mean == 1
    assert "25.0% of the draws" in warnings[0].message
    with pytest.raises(BadInput, match="most of the draws"):
        ask(predict, {"chance": "log(-y) > 0", "at": ORIGIN})
