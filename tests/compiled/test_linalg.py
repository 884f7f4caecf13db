"""The compiled triangular solve against SciPy's."""

import numpy as np
import pytest
from scipy.linalg import solve_triangular

from mmu_cli.compiled.decorators import compiled
from mmu_cli.compiled.linalg import add_rows, forward_substitute


@compiled
def solve(factor, vector, start):
    forward_substitute(factor, vector, start)


@compiled
def add(vector, weights, rows):
    add_rows(vector, weights, rows)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (5, 7)])
def test_adding_weighted_rows_even_if_there_are_none(shape, capfd):
    rng = np.random.default_rng(0)
    rows, weights, vector = rng.random(shape), rng.random(shape[0]), rng.random(shape[1])
    expected = vector + weights @ rows
    add(vector, weights, rows)
    assert vector == pytest.approx(expected)
    assert capfd.readouterr() == ("", "")  # BLAS prints its complaints


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 11, 40])
def test_forward_substitution_from_any_row_ignores_what_is_above_the_diagonal(size):
    rng = np.random.default_rng(size)
    factor = rng.random((size + 2, size + 2)) + 3 * np.eye(size + 2)
    factor[np.triu_indices(size + 2, 1)] = np.nan
    for start in range(size):
        vector = rng.normal(size=size) * (np.arange(size) >= start)
        expected = solve_triangular(np.tril(factor[:size, :size]), vector, lower=True)
        solve(factor, vector, start)
        assert vector == pytest.approx(expected, abs=1e-12)
