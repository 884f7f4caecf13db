import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.stats import qmc

from mmu_cli.designs import filling, sets
from mmu_cli.designs.filling import maximin_lhs
from mmu_cli.errors import BadInput
from mmu_cli.problem.space import Prior, Variable

A, B = Variable("a", 0, 1), Variable("b", 0, 1)
METAL = Variable("metal", 0, 2, ("tin", "lead", "zinc"))
rng = np.random.default_rng


def smallest_gap(points):
    return KDTree(points).query(points, k=2)[0][:, 1].min()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(1, 60), st.integers(1, 6))
def test_a_hypercube_has_one_point_in_each_slice(count, dimensions):
    slices = np.floor(maximin_lhs(count, dimensions, rng(0)) * count)
    assert (np.arange(count) == np.sort(slices, axis=0).T).all()


@pytest.mark.parametrize(("count", "dimensions"), [(12, 2), (100, 5), (2000, 3)])
def test_a_hypercube_is_more_spread_than_the_best_of_many_plain_ones(count, dimensions):
    plain = qmc.LatinHypercube(dimensions, rng=0)
    best = max(smallest_gap(plain.random(count)) for _ in range(30))
    assert smallest_gap(maximin_lhs(count, dimensions, rng(0))) > best


@pytest.mark.parametrize("count", [3, 10, 32])
def test_a_hypercube_balances_levels(count):
    levels = filling.lhs([A, METAL], count, rng(0))["metal"]
    assert np.ptp(np.bincount(levels.astype(int), minlength=3)) <= 1


def test_a_grid_takes_every_level_and_spaces_a_log_uniform_by_its_log():
    rate = Variable("rate", 0.01, 100, prior=Prior("log-uniform"))
    points = filling.grid([METAL, rate], 5)
    assert points["metal"].tolist() == [0] * 5 + [1] * 5 + [2] * 5
    assert points["rate"] == pytest.approx([0.01, 0.1, 1, 10, 100] * 3)


@pytest.mark.parametrize("design", [filling.lhs, filling.sobol])
def test_constraints_do_not_cost_points(design):
    points = filling.where_allowed(design, [A, B], 30, rng(0), lambda p: p["a"] + p["b"] < 0.5)
    assert len(points["a"]) == 30
    assert (points["a"] + points["b"] < 0.5).all()


def test_constraints_that_nothing_meets_are_refused():
    with pytest.raises(BadInput, match="only 0 of"):
        filling.where_allowed(filling.sobol, [A], 30, rng(0), lambda p: p["a"] > 2)


def test_a_huge_grid_is_refused_before_it_is_built():
    with pytest.raises(BadInput, match="limit is 1,000,000"):
        filling.grid([Variable(f"v{i}", 0, 1) for i in range(30)], 10)


def test_parts_must_fit_together():
    a, b = {"a": np.ones(2)}, {"b": np.ones(2)}
    with pytest.raises(BadInput, match="both set a"):
        sets.cross([a, a | b])
    with pytest.raises(BadInput, match=r"only some parts .* set b"):
        sets.join([a, a | b])
