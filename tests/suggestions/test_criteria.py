"""The criteria by which runs and experiments are picked, against exact normal theory."""

from dataclasses import dataclass

import numpy as np
import pytest
from problems import unit_space

from mmu_cli.designs.failures import chance_of_success
from mmu_cli.methods.anchors import find_anchors
from mmu_cli.methods.emulator import Part
from mmu_cli.methods.next_runs import _Gains, _Need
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
def test_a_run_s_gain_is_the_sd_that_it_removes_given_the_measurements(noise):
    rng, anchor = np.random.default_rng(0), np.array([[0.4]])
    settings, candidates, weight = rng.random((5, 1)), rng.random((6, 2)), rng.random(5)
    spread, precision = np.cov(rng.normal(size=(5, 9))), np.array([30.0, 8, 2, 0, 0])

    def left_by(runs):
        every = np.vstack([np.hstack([settings, anchor.repeat(5, axis=0)]), candidates[runs]])
        joint, seen = kernel(every, every), [0, 1, 2, *range(5, len(every))]
        joint[:5, :5] += spread
        errors = np.diag([*1 / precision[:3], *[noise] * len(runs)])
        joint -= joint[:, seen] @ np.linalg.solve(joint[np.ix_(seen, seen)] + errors, joint[seen])
        return weight @ np.sqrt(np.diag(joint)[:5] + 0.01)

    part, floor = Part(0, None, np.arange(2), None, (), None), np.full(5, 0.01)
    need = _Need(part, Prior(noise), settings, spread, precision, floor, weight, 1.0)
    gains = _Gains(unit_space(1, 1), need, anchor, candidates)
    gains.condition_on(0)
    gains.condition_on(1)
    expected = [left_by([0, 1]) - left_by([0, 1, each]) for each in range(2, 6)]
    assert gains.of_candidates()[2:] == pytest.approx(expected, rel=1e-6)


def anchors_after(run, misses_by=8):
    """The posterior is about 0.2. Another mode, at 0.8, misses the measurements by so many sds."""

    def misfit(theta, allow_for_emulator):
        a = theta[:, 0, 0]
        squares = np.minimum((a - 0.2) ** 2, (a - 0.8) ** 2 + 1e-4) / 0.02**2
        return squares + misses_by**2 * (a > 0.5)

    rng = np.random.default_rng(0)
    draws = rng.normal(0.2, 0.02, (200, 1, 1))
    return find_anchors(unit_space(1, 1), draws, np.array(run)[:, None], 4, misfit, rng)


@pytest.mark.parametrize(
    ("run", "misses_by", "centres"),
    [([0.3, 0.1], 0, [0.8, 0.2]), ([0.3, 0.7, 0.9], 0, [0.2, 0.8]), ([0.3, 0.1], 8, [0.2])],
)
def test_a_mode_that_the_posterior_has_lost_has_its_turn_unless_it_is_ruled_out(
    run, misses_by, centres
):
    assert anchors_after(run, misses_by).centres.ravel() == pytest.approx(centres, abs=0.005)


@pytest.mark.parametrize(
    ("run", "goes_on"),
    [
        ([0.5, 0.206], True),
        ([0.206, 0.206, 0.5], True),
        ([0.206, 0.5], False),
        ([0.206] * 4, False),
        ([0.24, 0.24], False),
    ],
)
def test_a_small_set_near_the_centre_is_finished_before_another_is_begun(run, goes_on):
    assert (anchors_after(run).centres.item() in run) == goes_on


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
