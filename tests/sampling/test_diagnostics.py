"""R-hat and the effective sample size against ArviZ's."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from mmu_cli.sampling.diagnostics import diagnose


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(100, 700), st.floats(-0.5, 0.9), st.floats(0, 0.2))
def test_both_are_those_of_arviz(seed, length, memory, disagreement):
    rng = np.random.default_rng(seed)
    chains = lfilter([1], [1, -memory], rng.normal(size=(4, length, 3)), axis=1)
    chains += disagreement * rng.normal(size=(4, 1, 3))
    chains[..., 1], chains[..., 2] = np.exp(chains[..., 1]), np.round(chains[..., 2])
    rhat, ess = diagnose(chains)
    assert rhat == pytest.approx(array_stats.rhat(chains, chain_axis=0, draw_axis=1), abs=1e-3)
    assert ess == pytest.approx(array_stats.ess(chains, chain_axis=0, draw_axis=1), rel=0.03)


def test_a_constant_passes_and_stuck_chains_fail():
    chains = np.stack([np.ones((4, 100)), np.tile([[0.0], [0], [1], [1]], 100)], axis=2)
    rhat, ess = diagnose(chains)
    assert (rhat[0], ess[0]) == (1, 400)
    assert rhat[1] > 2 and ess[1] < 20
