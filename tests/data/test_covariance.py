"""Correlated errors: read and checked, kept by `take`, and drawn by a manufactured universe."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mmu_cli.errors import BadInput
from mmu_cli.problem.warnings import collected
from mmu_cli.workflow.experiments import make_experiments

ROOT = np.random.default_rng(0).normal(size=(4, 6))
COVARIANCE = ROOT @ ROOT.T
APART = COVARIANCE * np.kron(np.eye(2), np.ones((2, 2)))
CURVES = {"y": {"index": "t"}, "z": {"index": "t"}}


def text(matrix, names=None, labels=False):
    return pd.DataFrame(matrix, names, names).to_csv(header=bool(names), index=labels)


def covariance_of(seen):
    return seen.correlation * np.outer(seen.sd, seen.sd)


@pytest.fixture
def observed(spec_of):
    def observed(table, noise, outputs=("y",), **files):
        experiments = {"train": {"table": "m.csv"}, "noise": noise}
        outputs = outputs if isinstance(outputs, dict) else list(outputs)
        spec = spec_of(experiments, None, files | {"m.csv": table}, outputs=outputs)
        seen = make_experiments(spec)[0].observations
        return seen.take(np.argsort(seen.value))

    return observed


SCALARS = "x,y\n3,0\n1,1\n2,NA\n3,2\n0,3\n"
TWO_CURVES = "x,t,y,z\n1,20,0,2\n1,10,1,3\n"


@pytest.mark.parametrize(
    ("table", "outputs", "noise", "files", "expected"),
    [
        (SCALARS, "y", {"covariance": "c"}, {"c": text(COVARIANCE)}, COVARIANCE),
        (
            SCALARS,
            "y",
            {"covariance": "c"},
            {"c": text(COVARIANCE).replace("\n", ",\n")},
            COVARIANCE,
        ),
        (SCALARS, "y", {"covariance": COVARIANCE.tolist()}, {}, COVARIANCE),
        (SCALARS, "y", {"covariance": "c"}, {"c": text(COVARIANCE, range(4))}, COVARIANCE),
        (SCALARS, "y", {"covariance": "c"}, {"c": text(COVARIANCE, range(4), True)}, COVARIANCE),
        (
            SCALARS,
            "y",
            {"covariance": "c"},
            {"c": text(COVARIANCE, list("abcd"), True)},
            COVARIANCE,
        ),
        (
            SCALARS,
            "y",
            {"covariance": ["a", "b"]},
            {"a": text(APART[:2, :2]), "b": text(APART[2:, 2:])},
            APART,
        ),
        (
            TWO_CURVES,
            CURVES,
            {"covariance": ["b", "a"]},
            {"a": text(APART[:2, :2], ["y_1", "y_2"]), "b": text(APART[2:, 2:], ["z_1", "z_2"])},
            APART,
        ),
        (
            TWO_CURVES,
            CURVES,
            {"covariance": "c"},
            {"c": text(COVARIANCE[::-1, ::-1], ["z_10", "z_20", "y_10", "y_20"])},
            COVARIANCE,
        ),
        (
            TWO_CURVES,
            CURVES,
            {"y": {"covariance": "a"}, "z": {"covariance": "b"}},
            {"a": text(APART[:2, :2]), "b": text(APART[2:, 2:])},
            APART,
        ),
    ],
)
def test_each_row_finds_its_measurement(observed, table, outputs, noise, files, expected):
    with collected() as warnings:
        seen = observed(table, noise, outputs, **files)
    assert_allclose(covariance_of(seen), expected)
    assert_allclose(
        covariance_of(seen.take(seen.value != 1)), np.delete(np.delete(expected, 1, 0), 1, 1)
    )
    assert warnings == []


def test_unnamed_rows_of_several_outputs_go_line_by_line_and_say_so(observed):
    with collected() as warnings:
        seen = observed("x,z,y\n1,0,1\n2,2,3\n", {"covariance": "c"}, "yz", c=text(COVARIANCE))
    assert_allclose(covariance_of(seen), COVARIANCE)
    assert "does not name its rows" in warnings[0].message


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (COVARIANCE[:3, :3], "3 rows in c, and there are 4 measurements"),
        (np.eye(5), "5 rows in c, and there are 4"),
        (COVARIANCE[:, :3], "square matrix, and c has 4 rows of 3 columns"),
        (np.tril(COVARIANCE), "not symmetric"),
        (np.ones((4, 4)), "not positive definite"),
        (np.diag([1, 0, 1, 1]), "line 2, column 2.*not above 0"),
    ],
)
def test_a_bad_covariance_is_named(observed, matrix, message):
    with pytest.raises(BadInput, match=message):
        observed(SCALARS, {"covariance": "c"}, c=text(matrix))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"error_correlation": -0.6}, "not positive definite"),
        ({"error_correlation": [[1, 0], [0, 1]]}, "3 rows of 3 numbers"),
        ({"error_correlation": (2 * np.eye(3)).tolist()}, "1 all along"),
        ({"error_correlation": 0.5, "noise": {"covariance": "c"}}, "cannot go with"),
        ({"noise": {"covariance": "c", "sd": 1}}, "takes the place of"),
    ],
)
def test_a_bad_correlation_is_refused_with_the_spec(spec_of, keys, message):
    with pytest.raises(BadInput, match=message):
        spec_of(keys, outputs=["y", "z", "w"])


def test_a_matrix_of_correlations_is_in_the_order_written(spec_of):
    matrix = [[1, 0.1, 0.2], [0.1, 1, 0.3], [0.2, 0.3, 1]]
    experiments = {"train": {"table": "m.csv"}, "error_correlation": matrix}
    spec = spec_of(experiments, None, {"m.csv": "x,a,b,c\n1,2,3,4\n"}, outputs=["c", "a", "b"])
    found = make_experiments(spec)[0].observations.output_correlation
    assert found[0].tolist() == [1, 0.3, 0.1]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"noise": {"covariance": COVARIANCE.tolist()}}, COVARIANCE),
        (
            {"noise": {"sd": 2}, "error_correlation": 0.8},
            4 * np.kron(np.eye(2), [[1, 0.8], [0.8, 1]]),
        ),
    ],
)
def test_a_universe_draws_such_errors(spec_of, keys, expected):
    evidence, truth = make_experiments(
        spec_of(keys | {"replicates": 500}, "pair", outputs=["y", "z"])
    )
    seen = evidence.observations
    errors = np.hstack((seen.value - truth.train).reshape(2, 500, 2))
    scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    assert_allclose(np.cov(errors.T) / scale, expected / scale, atol=4 * np.sqrt(2 / 500))
    assert np.isfinite(truth.measured).all()
    if seen.correlation is not None:
        first = [0, 1, 1000, 1001]
        assert_allclose(covariance_of(seen.take(first)), expected)
        assert seen.correlation[0, 2] == 0


def test_a_matrix_of_the_outputs_is_not_given_to_the_first_experiment_alone(observed):
    table, matrix = "x,y,z\n1,0,1\n2,2,3\n", text(COVARIANCE[:2, :2], ["y", "z"])
    with pytest.raises(BadInput, match="rows for only 1 of the 2 measurements of y"):
        observed(table, {"covariance": "c"}, "yz", c=matrix)
    seen = observed(table, {"covariance": ["c", "c"]}, "yz", c=matrix)
    assert_allclose(covariance_of(seen), np.kron(np.eye(2), COVARIANCE[:2, :2]))
