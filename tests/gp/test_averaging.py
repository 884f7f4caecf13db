"""The emulator of runs that come in sets, and the sampler of its hyperparameters."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from problems import crossed, latin
from scipy import stats

from mmu_cli.gp import hamiltonian
from mmu_cli.gp.averaging import MEMBERS, comes_in_sets
from mmu_cli.gp.fitting import fit_gp
from mmu_cli.surface import Training

ANCHORS = np.array([[0.45, 0.6], [0.4, 0.55]])


def test_the_sampler_draws_from_a_known_skewed_density():
    """x is the logarithm of a gamma variable, and y is normal about it."""

    def loss(z):
        x, y = z
        return np.exp(x) - 3 * x + 2 * (y - x) ** 2, np.array(
            [np.exp(x) - 3 - 4 * (y - x), 4 * (y - x)]
        )

    x, y = hamiltonian.sample(loss, np.zeros(2), 4000, np.random.default_rng(0)).T
    for draws, true in (np.exp(x), 3), (x < 0, stats.gamma.cdf(1, 3)), ((y - x) ** 2, 0.25):
        assert draws.mean() == pytest.approx(true, abs=4 * array_stats.mcse(1.0 * draws[None]))


def response(u):
    return np.exp(-(1 + 2 * u[:, 1]) * u[:, 0]) + u[:, 2] * np.sin(3 * u[:, 0])


def at(theta, x):
    return np.column_stack([x, np.tile(theta, (len(x), 1))])


def training_of(points):
    return Training(points, np.zeros(3, int), response(points), np.zeros(3), inputs=1)


def in_sets(rng):
    sets = [at(each, np.linspace(0, 1, 5)) for each in ANCHORS]
    return training_of(np.vstack([latin(8, 3, rng), *sets]))


def test_only_sets_among_scattered_runs_are_averaged():
    rng = np.random.default_rng(0)
    assert not comes_in_sets(training_of(latin(18, 3, rng)))
    axes = np.linspace(0, 1, 5), np.linspace(0, 1, 4), np.linspace(0, 1, 4)
    assert not comes_in_sets(training_of(crossed(*axes)[1:]))
    assert len(fit_gp(in_sets(rng), None, rng).members) == MEMBERS


def test_it_is_sure_at_the_sets_and_honest_elsewhere():
    covered, widths = [], []
    for rng in map(np.random.default_rng, range(6)):
        surface, new = fit_gp(in_sets(rng), None, rng), rng.random((200, 3))
        mean, variance = surface.predict(new)
        covered.append(np.abs(mean - response(new)) < 1.645 * np.sqrt(variance))
        near = surface.predict(at(ANCHORS[0], rng.random(50)))[1]
        widths.append([np.sqrt(np.median(each)) for each in (near, variance)])
    near, far = np.max(widths, axis=0)
    assert np.mean(covered) > 0.85
    assert near < far / 3 and far < response(new).std()
