"""Rival simulators, ranked by their predictions of the same measurements left out."""

import numpy as np
import pytest
from scipy import stats

from mmu_cli import Study
from mmu_cli.errors import BadInput

X = np.repeat(np.linspace(0.1, 1, 6), 2)
Y = 2 * X**2 + 0.02 * np.random.default_rng(0).normal(size=len(X))


def nearest_run(simulations, test):
    """A method: the simulator's runs at the larger scale, give or take 0.02."""
    runs = simulations["scale"] == 2
    errors = 0.02 * stats.norm.ppf((np.arange(200) + 0.5) / 200)[:, None]
    draws = np.interp(test["x"], simulations["x"][runs], simulations["y"][runs]) + errors
    return {"reality": draws, "measurement": draws}


def rival(name, power, y=Y):
    x, scale = np.tile(X[::2], 2), np.repeat([1.0, 2.0], 6)
    return {
        "name": name,
        "inputs": {"x": {"range": [0, 1]}},
        "parameters": {"scale": {"range": [1, 2]}},
        "outputs": ["y"],
        "experiments": {"train": {"table": {"x": X, "y": y}}},
        "simulator": {"table": {"x": x, "scale": scale, "y": scale * x**power}},
        "methods": [{"name": "nearest", "python": nearest_run}],
    }


def test_a_wrong_simulator_is_worse_and_a_nearly_right_one_is_not(mmu):
    table = Study(rival("line", 1), jobs=1).compare(rival("square", 2), rival("close", 2.01))
    assert table.study[2] == "line" and table.worse.tolist() == [False, False, True]

    def crps(power):
        z = (Y - 2 * X**power) / 0.02
        each = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5
        return 0.02 * each.reshape(6, 2).mean(axis=1)

    by_setting = crps(1) - min(crps(2), crps(2.01), key=np.mean)
    assert table.crps_minus_best[2] == pytest.approx(by_setting.mean(), rel=0.01)
    assert table.standard_error[2] == pytest.approx(stats.sem(by_setting), rel=0.01)


def test_rivals_must_have_the_same_measurements(mmu):
    with pytest.raises(BadInput, match="have different measurements"):
        Study(rival("line", 1)).compare(rival("square", 2, Y + 0.1))
    with pytest.raises(BadInput, match="a `name` of its own"):
        Study(rival("line", 1)).compare(rival("line", 2))
