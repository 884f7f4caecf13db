"""The `sepia` preset against SEPIA's own answers, for a scalar and for curves."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from arviz_stats.base import array_stats
from problems import draws_of, measured, method, runs_of, sites_at, solve, task_of, unit_space

from mmu_cli.gp import process
from mmu_cli.gp.crossing import uncrossed
from mmu_cli.methods import steps
from mmu_cli.methods.bayes.calibration import set_up, target_of
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.sampling.chain import evaluate
from mmu_cli.sampling.priors import encode, log_densities, table_of

DATA = Path(__file__).parent / "sepia_noisy"
EXPECTED = json.loads((DATA / "expected.json").read_text())
SPACE = Space(
    (Variable("width", 1, 32),),
    (Variable("D", 0.133, 0.533), Variable("sigma_a", 0.004, 0.016)),
    (Output("y"),),
)
TEST = sites_at(EXPECTED["x_test"], sd=0.02)
NAMES = {
    "betaU[0]": "emulator_beta[width]",
    "betaU[1]": "emulator_beta[D]",
    "betaU[2]": "emulator_beta[sigma_a]",
    "betaV": "discrepancy_beta[width]",
    "lamUz": "emulator_precision",
    "lamVz": "discrepancy_precision",
    "lamWs": "shared_nugget_precision",
    "lamWOs": "run_nugget_precision",
}


def sepia_task(noise_precision=1.0, **keys):
    runs, data = (
        np.loadtxt(DATA / f"{name}.csv", delimiter=",", skiprows=1)
        for name in ("simulations", "experiments")
    )
    runs = np.random.default_rng(1).permutation(runs)
    observations = measured(data[:, 0], data[:, 1], sd=0.02 / np.sqrt(noise_precision))
    return task_of(
        method("sepia", **keys), SPACE, runs_of(SPACE, runs[:, :3], runs[:, 3]), observations
    )


def values_at(layout, point):
    flat = {f"betaU[{i}]": beta for i, beta in enumerate(point["betaU"])} | point
    named = {ours: np.ravel(flat[theirs])[0] for theirs, ours in NAMES.items()}
    named |= dict(zip(("D", "sigma_a"), point["theta"], strict=True))
    return np.array([named[unknown.name] for unknown in layout.unknowns])


def log_likelihood(task, point, values_at=values_at):
    calibration = set_up(task)
    priors, target = calibration.layout.priors, target_of(calibration)
    x = np.array(list(map(encode, priors, values_at(calibration.layout, point))))
    prior = sum(log_densities(row, x[[i]])[0] for i, row in enumerate(table_of(priors)))
    return evaluate(target.new_model(), x[None])[0] - prior


@pytest.mark.parametrize("case", EXPECTED["points"])
def test_log_likelihood_by_kronecker_factors_and_by_cholesky(case, monkeypatch):
    point = case["point"]
    task = sepia_task(point["lamOs"])
    assert list(task.emulator.parts[0].surfaces[0].solver.bounds) == [0, 6, 11, 16]
    by_factors = log_likelihood(task, point)
    assert by_factors == pytest.approx(case["plain_loglik"], abs=1e-6)
    monkeypatch.setattr(process, "find_crossing", uncrossed)
    assert log_likelihood(task, point) == pytest.approx(by_factors, abs=1e-8)


@pytest.mark.parametrize("case", EXPECTED["points"])
def test_prediction_at_fixed_hyperparameters(case):
    count = 20_000
    task = sepia_task(case["point"]["lamOs"])
    task = replace(task, method=method("sepia", draws=count))
    calibration = set_up(task)
    values = values_at(calibration.layout, case["point"])
    values[:2] = [0.133, 0.004] + values[:2] * [0.4, 0.012]
    posterior = BayesPosterior(
        tuple(calibration.layout.unknowns),
        values[None, None],
        np.ones((1, 1)),
        prior_draws=values[None],
        best_fit=calibration.best_fit,
    )
    reality = steps.predict(task, posterior, TEST, np.random.default_rng(0), Runtime()).of(
        "reality"
    )
    sd = np.array(case["sepia_reality_sd"])
    assert np.abs((reality.mean(axis=0) - case["sepia_reality_mean"]) / sd).max() < 4 / count**0.5
    assert np.abs(reality.std(axis=0) / sd - 1).max() < 4 / (2 * count) ** 0.5


def test_posterior_and_predictions_within_monte_carlo_error():
    posterior, prediction = solve(sepia_task(ess=3000, draws=4000), TEST)
    assert posterior.convergence.converged
    theirs = EXPECTED["posterior"]
    pairs = [(draws_of(posterior, name), theirs[name]) for name in ("D", "sigma_a")]
    pairs += [(draws_of(posterior, NAMES[k]), v) for k, v in theirs["hyperparameters"].items()]
    pairs += zip(prediction.of("reality").T.reshape(8, 4, -1), theirs["reality"], strict=True)
    for draws, expected in pairs:
        for name, ours in (("mean", draws.mean()), ("sd", draws.std())):
            error = np.hypot(array_stats.mcse(draws, method=name), expected[f"mcse_{name}"])
            assert abs(ours - expected[name]) < 4 * error, (name, expected)


def curve_values_at(layout, point):
    """In the order of the layout: θ, the runs' nugget, each component, and the discrepancy."""
    components = np.column_stack(
        [np.reshape(point["betaU"], (2, 2)), point["lamUz"], point["lamWs"]]
    )
    return np.hstack([point["theta"], point["lamWOs"], *components, point["betaV"], point["lamVz"]])


def test_differences_of_log_likelihood_for_curves():
    case = json.loads((DATA.parent / "sepia_curves.json").read_text())
    grid, runs = np.array(case["grid"]), np.array(case["runs"])
    centres, spacing = np.linspace(grid[0], grid[-1], 6, retstep=True)
    bumps = np.exp(-(((grid - centres[:, None]) / spacing) ** 2) / 2)
    basis = {"y": {"grid": grid.tolist(), "vectors": bumps.tolist()}}
    space = replace(unit_space(1, 1), outputs=(Output("y", index="height"),))
    experiment, index = np.repeat([0, 1, 2], 4), np.tile(case["index"], 3)
    x, y = np.take(case["x"], experiment), np.ravel(case["y"])
    task = task_of(
        method("sepia", emulator={"components": 2}, discrepancy={"basis": basis}),
        space,
        runs_of(space, runs, np.array(case["outputs"]), grid=grid),
        measured(x, y, index=index, experiment=experiment, sd=case["sd"]),
    )
    ours = [log_likelihood(task, point, curve_values_at) for point in case["points"]]
    theirs = [point["log_likelihood"] for point in case["points"]]
    assert np.diff(ours) == pytest.approx(np.diff(theirs), abs=2e-3)
