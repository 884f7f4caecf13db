"""The arithmetic of the weights, against NumPy's histogram and by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import Delaunay

from mmu_cli.methods.filter.calibration import in_hull
from mmu_cli.methods.filter.weights import bins_for, histogram_density, merged, normalised
from mmu_cli.methods.options import FilterOptions

DENSITIES = np.array([[1.0, 2.0, 0.0, 4.0], [3.0, 1.0, 5.0, 4.0]])
EVERY = np.ones(4, dtype=bool)


@given(st.integers(0, 10**6), st.integers(1, 30), st.floats(-4, 4))
def test_a_weight_is_the_height_of_the_histogram_at_the_measurement(seed, bins, measured):
    draws = np.random.default_rng(seed).normal(np.linspace(-3, 3, 7), size=(200, 7))
    expected = []
    for column in draws.T:
        heights, edges = np.histogram(column, bins, density=True)
        expected.append(heights @ np.histogram([measured], edges)[0])
    assert histogram_density(draws, measured, bins) == pytest.approx(expected)


def test_the_ends_of_the_draws_count_and_draws_that_do_not_vary_do_not():
    draws = np.array([[0.0, 1.0, 1.0], [1.0, 3.0, 1.0]])
    assert histogram_density(draws, 1.0, 2) == pytest.approx([1.0, 0.5, 0.0])
    assert bins_for(FilterOptions(), 500) == 10


@pytest.mark.parametrize(
    ("options", "physical", "expected"),
    [
        ({}, EVERY, [4, 3, 5, 8]),
        ({"combine": "product"}, EVERY, [3, 2, 0, 16]),
        ({"combine": "unweighted"}, ~np.eye(4, dtype=bool)[0], [0, 1, 1, 1]),
        ({"top": 0.5}, EVERY, [0, 0, 5, 8]),
        ({"top": 0.001}, EVERY, [0, 0, 0, 8]),
        ({"top": 0.5}, ~np.eye(4, dtype=bool)[3], [4, 0, 5, 0]),
    ],
)
def test_weights_combine_as_the_options_say(options, physical, expected):
    options = FilterOptions(**options)
    with np.errstate(divide="ignore"):
        weight = normalised(merged(np.log(DENSITIES), options), physical, options)
    assert weight == pytest.approx(np.divide(expected, sum(expected)))


def test_a_product_of_many_densities_does_not_overflow():
    options = FilterOptions(combine="product")
    log_weight = merged(np.log(np.full((1000, 4), 1e3)), options)
    assert normalised(log_weight, EVERY, options) == pytest.approx(0.25)


@pytest.mark.parametrize("dimensions", [2, 4])
def test_the_hull_is_that_of_a_triangulation(dimensions):
    corners, points = np.split(np.random.default_rng(0).random((540, dimensions)), [40])
    inside = in_hull(corners, points)
    assert 0 < inside.sum() < 500
    assert np.array_equal(inside, Delaunay(corners).find_simplex(points) >= 0)


def test_a_hull_may_be_a_line():
    assert list(in_hull(np.array([[0.2], [0.6]]), np.array([[0.1], [0.2], [0.5]]))) == [0, 1, 1]
