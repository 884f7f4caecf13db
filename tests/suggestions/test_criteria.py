"""The criteria by which runs and experiments are picked, against exact normal theory."""

from dataclasses import dataclass

import numpy as np
import pytest
from problems import unit_space

from mmu_cli.designs.failures import chance_of_success
from mmu_cli.methods.emulator import Part
from mmu_cli.methods.next_runs import _evened_between_modes, _Gains, _Need
from mmu_cli.scoring.narrowing import Narrowing, best_in_turn, readings


def kernel(left, right):
    return np.exp(-5 * ((left[:, None] - right) ** 2).sum(axis=2))


@dataclass
class Prior:
    """A surface that has seen no run."""

    run_noise: float
    covariance = staticmethod(kernel)

    def predict(self, points):
        return np.zeros(len(points)), np.ones(len(points))

    def noise(self, points):
        return np.full(len(points), self.run_noise)


@pytest.mark.parametrize("noise", [0.0, 0.3])
def test_a_run_s_gain_is_the_variance_that_conditioning_on_it_removes(noise):
    rng = np.random.default_rng(0)
    pairs, candidates, weight = rng.random((9, 2)), rng.random((6, 2)), rng.random(9)

    def left_by(runs):
        cross, own = kernel(pairs, candidates[runs]), kernel(candidates[runs], candidates[runs])
        explained = cross @ np.linalg.inv(own + noise * np.eye(len(runs))) @ cross.T
        return weight @ (1 - np.diag(explained))

    part = Part(0, None, np.arange(2), None, (), None)
    gains = _Gains(
        unit_space(1, 1), _Need(part, Prior(noise), pairs, weight, weight, 1.0), candidates
    )
    gains.condition_on(0)
    gains.condition_on(1)
    expected = [left_by([0, 1]) - left_by([0, 1, each]) for each in range(2, 6)]
    assert gains.of_candidates(False)[2:] == pytest.approx(expected, rel=1e-6)


def test_a_minor_mode_counts_as_much_as_the_main_one_and_a_tail_does_not():
    draws, even = np.random.default_rng(0).normal(size=(256, 3)), np.ones(256)
    assert (_evened_between_modes(draws, even) == 1).all()
    draws[:12, 0] += 100
    emphasis = _evened_between_modes(draws, even)
    assert emphasis[:12].sum() == pytest.approx(emphasis[12:].sum())


def test_the_promised_narrowing_is_that_of_a_normal_posterior():
    """The target is at 0.5, so measuring there twice beats all else."""
    rng, x, sd, count = np.random.default_rng(1), np.array([[0.5], [0.0], [0.9]]), 0.7, 20_000
    reality = rng.multivariate_normal(np.zeros(3), kernel(x, x), count)
    candidates = [readings(reality[:, [at]], rng.normal(0, sd, (2, count, 1))) for at in range(3)]
    narrowing = Narrowing(reality[:, :1], np.ones(1), np.ones(count))
    picks, narrowed = best_in_turn(narrowing, candidates, 2)
    assert picks == [0, 0]
    assert narrowed == pytest.approx(1 - (1 + np.array([1, 2]) / sd**2) ** -0.5, abs=0.01)


def test_noise_promises_nothing():
    rng = np.random.default_rng(2)
    narrowing = Narrowing(rng.normal(size=(200, 30)), np.ones(30), np.ones(200))
    assert narrowing.if_observed(rng.normal(size=(200, 40))) < 0.02


def test_a_region_of_failures_is_found_among_many_variables():
    rng = np.random.default_rng(3)
    runs, new = rng.random((60, 8)), rng.random((500, 8))
    fails = runs[:, 5] > 0.7
    chance = chance_of_success(new, runs[~fails], runs[fails])
    assert (chance[new[:, 5] > 0.8] < 0.5).mean() > 0.95
    assert (chance[new[:, 5] < 0.5] > 0.5).mean() > 0.85
