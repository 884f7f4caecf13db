import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmu_cli.problem.results import Prediction
from mmu_cli.scoring.summaries import moments, quantiles, summarise

PROBABILITIES = np.linspace(0, 1, 21)


def column(values):
    return np.array(values, dtype=float)[:, None]


def test_the_weighted_percentile_is_the_thesis_formula():
    # Sorted, the draws stand at 0.05, 0.25 and 0.7.
    found = quantiles(column([30, 10, 20]), column([0.6, 0.1, 0.3]), [0.01, 0.15, 0.475, 0.9])
    assert found.ravel() == pytest.approx([10, 15, 25, 30])


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=40))
def test_equal_weights_give_hazens_percentiles(values):
    found = quantiles(column(values), np.full((len(values), 1), 1 / len(values)), PROBABILITIES)
    expected = np.quantile(values, PROBABILITIES, method="hazen")
    assert found.ravel() == pytest.approx(expected, abs=1e-4)
    uneven = column([1 / len(values)] * len(values) + [0])
    assert quantiles(column([*values, 0]), uneven, PROBABILITIES) == pytest.approx(found, abs=1e-4)


@pytest.mark.parametrize("ignored", [-1e9, 2.5, np.nan])
def test_a_draw_with_no_weight_changes_nothing(ignored):
    draws, weight = column([1, 2, 4, ignored]), column([0.2, 0.5, 0.3, 0])
    kept = draws[:3], weight[:3]
    assert np.array_equal(moments(draws, weight), moments(*kept))
    assert np.array_equal(quantiles(draws, weight, PROBABILITIES), quantiles(*kept, PROBABILITIES))


def test_each_site_is_summarised_by_its_own_weights():
    grid = np.linspace(-8, 8, 4001)
    weight = np.exp(-0.5 * ((grid[:, None] - [0, 2]) / [1, 0.5]) ** 2)
    draws = np.broadcast_to(grid[:, None], (1, *weight.shape))
    summary = summarise(Prediction(("reality",), draws, weight / weight.sum(axis=0)))
    assert summary.mean[0] == pytest.approx([0, 2], abs=1e-9)
    assert summary.sd[0] == pytest.approx([1, 0.5])
    assert summary.q05[0] == pytest.approx([-1.6449, 2 - 0.8224], abs=1e-3)
    assert summary.q95[0] == pytest.approx([1.6449, 2 + 0.8224], abs=1e-3)
