import numpy as np
import pytest

from mmu_cli.errors import BadInput
from mmu_cli.stages.generate_experiments import make_experiments
from mmu_cli.workflow.tables.points import design_points, written_order

TWO = {"a": {"range": [0, 1]}, "b": {"range": [0, 1]}}


@pytest.fixture
def design(spec_of):
    def design(points, trial=None, **sections):
        simulator = {"python": "models.py:line", "design": points}
        spec = spec_of(simulator=simulator, **{"parameters": TWO} | sections)
        return np.hstack(design_points(spec.simulator.design, spec.space, spec.folder, 1, trial))

    return design


def test_a_part_with_no_over_takes_what_the_others_leave(design):
    points = design({"cross": [{"grid": 2}, {"x": [3]}]})
    assert points.tolist() == [[3, 0, 0], [3, 0, 1], [3, 1, 0], [3, 1, 1]]


@pytest.mark.parametrize(
    ("small", "grown"),
    [({"sobol": 10}, {"sobol": 37}), ({"lhs": 10}, {"join": [{"lhs": 10}, {"lhs": 10}]})],
)
def test_a_design_that_grows_keeps_its_points(design, small, grown):
    points = design(grown, constraints=["a < b"])
    np.testing.assert_array_equal(points[:10], design(small, constraints=["a < b"]))
    assert len(np.unique(points, axis=0)) == len(points) >= 20
    assert (points[:, 1] < points[:, 2]).all()


def test_a_constraint_across_the_parts_of_a_cross_drops_points(design):
    points = design({"x": [1], "a": [0, 1], "b": [0.5]}, constraints=["a < b"])
    assert points.tolist() == [[1, 0, 0.5]]


def test_each_trial_draws_its_own_design(design):
    assert not np.isin(design({"lhs": 5}, trial=0), design({"lhs": 5}, trial=1)).any()


def test_a_design_can_be_a_table_crossed_with_a_grid(design):
    points = design({"cross": [{"table": "p.csv"}, {"grid": 2}]}, files={"p.csv": "B,a\n.1,.2\n"})
    assert points.tolist() == [[0, 0.2, 0.1], [4, 0.2, 0.1]]


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ({"lsh": 10}, r"line \d+.*simulator.design.lsh.*did you mean 'lhs'"),
        ({"lhs": 10, "ovre": ["x"]}, "unknown key 'ovre'"),
        ({"lhs": 10, "grid": 3}, "`cross` or `join`"),
        ({"lhs": 10, "over": ["x", "c"]}, "'c' is not a variable"),
        ({"lhs": 10, "over": ["x", "a"]}, "simulator.design: no values are given for b"),
        ({"x": [1], "a": ["big"], "b": [1]}, "'big' is not a number"),
        ({"x": [100], "a": [1], "b": [1]}, "far outside the range of x"),
        ({"x": [10**400]}, "finite"),
        ({"x": [True]}, "True is not a number"),
        ({"join": [{"grid": 90}] * 500}, "1,458,000 points"),
        ({"x": []}, "expected a list"),
        ({"grid": 101}, "1,030,301 points"),
        ({"cross": [{"lhs": 3}, {"lhs": 3}]}, "no variable left"),
    ],
)
def test_bad_points_are_named(design, points, message):
    with pytest.raises(BadInput, match=message):
        design(points)


def test_test_points_can_be_put_in_the_order_written(spec_of):
    inputs = {"x": {"range": [0, 4]}, "w": {"range": [0, 4]}}
    spec = spec_of(
        {"train": {"grid": 2}, "test": {"x": [3, 1], "w": [2, 0]}}, "plane", inputs=inputs
    )
    evidence, truth = make_experiments(spec)
    assert truth.test[written_order(spec, evidence.test)].tolist() == [23, 3, 21, 1]
