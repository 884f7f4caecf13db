"""`emulator: none`: the posterior is the simulator's own, whatever the surrogate makes of it."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmu_cli import Study
from mmu_cli.errors import BadInput, ModelFailed
from mmu_cli.methods.bayes import error_models
from mmu_cli.methods.direct import calibration
from mmu_cli.methods.direct.simulator import NEGLIGIBLE, spanning
from mmu_cli.problem.results import Posterior
from mmu_cli.store import hdf5

pytestmark = pytest.mark.filterwarnings(
    "ignore::mmu_cli.errors.ResultWarning", "ignore:Code running in object mode"
)

SD = 0.05
X, T = np.array([0.3, 0.6, 0.9]), np.array([0.25, 1.0, 1.7, 2.6, 3.3])
TINY = {"distribution": "log-normal", "median": 1e-6, "sd": 0.1}
DIRECT = {"name": "direct", "preset": "gp", "emulator": "none", "draws": 400}
PLAIN = DIRECT | {"discrepancy": "none", "priors": {"extra_noise": TINY, "scatter_sd": TINY}}


def smooth(x, a, b):
    return a * x + b**2 * x**2


def stepped(x, a, b):
    """Its steps are as high as the noise, and too many for any surrogate to follow."""
    return a * x + b + SD * np.floor(60 * a + 40 * b) % (2 * SD)


def decay(t, a, b):
    return a * np.exp(-3 * b * t)


def on_its_own_grid(a, b):
    t = np.linspace(0, 4, 200 + int(50 * a))
    return {"t": t, "y": decay(t, a, b)}


def study(folder, function, measured, methods=(PLAIN,), simulator=None, **sections):
    spec = {
        "inputs": {"x": {"range": [0, 1]}} if "x" in measured else {},
        "parameters": {"a": {"range": [0, 2]}, "b": {"range": [0.01, 1], "prior": "log-uniform"}},
        "outputs": {"y": {"index": "t"} if "t" in measured else {}},
        "experiments": {"train": {"table": measured}, "noise": {"sd": SD}},
        "simulator": {"python": function} | (simulator or {}),
        "methods": list(methods),
    }
    return Study(spec | sections, folder, jobs=1)


def calibrated(study):
    study.generate_experiments()
    study.run_simulator()
    study.calibrate()
    return study.table("posterior")


def errors_against_grid(draws, function, at, y, keep=lambda a, b: True):
    """Of the mean and the variance of a and of log b, in standard errors of 400 effective draws."""
    a, log_b = np.meshgrid(np.linspace(0, 2, 901), np.linspace(np.log(0.01), 0, 901))
    misfit = sum((function(x, a, np.exp(log_b)) - one) ** 2 for x, one in zip(at, y, strict=True))
    weight = np.exp(-misfit / (2 * SD**2)) * keep(a, np.exp(log_b))
    for grid, drawn in [(a, draws["a"]), (log_b, np.log(draws["b"]))]:
        centre = np.average(grid, weights=weight)
        for power in (1, 2):
            moment = (grid - centre) ** power
            mean = np.average(moment, weights=weight)
            sd = np.sqrt(np.average((moment - mean) ** 2, weights=weight))
            yield abs(np.mean((drawn - centre) ** power) - mean) / (sd / np.sqrt(400))


@pytest.fixture
def normal_errors(monkeypatch):
    """The grid knows nothing of blunders."""
    monkeypatch.setattr(error_models, "WithBlunders", lambda clean, runs_sd: clean)


@pytest.mark.parametrize(
    ("function", "model", "name", "at"),
    [
        (smooth, smooth, "x", X),
        pytest.param(stepped, stepped, "x", X, marks=pytest.mark.study),
        (decay, on_its_own_grid, "t", T),
    ],
)
def test_the_posterior_is_the_grids(tmp_path, normal_errors, function, model, name, at):
    y = function(at, 1.0, 0.4) + SD * np.cos(7 * at)
    draws = calibrated(study(tmp_path, model, {name: at, "y": y}))
    assert max(errors_against_grid(draws, function, at, y)) < 3.5


def test_a_wrong_surrogate_changes_nothing(tmp_path, normal_errors, monkeypatch):
    """The control: the same surrogate, when the simulator is not consulted, is far off."""
    right, tables = calibration.interpolate, calibration.Tables

    def biased(priors, theta, values, allowed):
        return right(priors, theta, values + 0.4, allowed)

    monkeypatch.setattr(calibration, "interpolate", biased)
    monkeypatch.setattr(calibration, "MOST_ROUNDS", 2)
    measured = {"x": X, "y": smooth(X, 1.0, 0.4)}
    # Stated sds are finer than the runs' spread here, so 0.4 resolutions are 0.4 of an sd.
    monkeypatch.setattr("mmu_cli.methods.direct.simulator.COARSEST", 1.0)
    draws = calibrated(study(tmp_path / "exact", smooth, measured))
    assert max(errors_against_grid(draws, smooth, X, measured["y"])) < 3.5
    monkeypatch.setattr(calibration, "Tables", lambda weights, fit, _: tables(weights, fit, False))
    draws = calibrated(study(tmp_path / "screen", smooth, measured))
    assert max(errors_against_grid(draws, smooth, X, measured["y"])) > 5


def test_a_posterior_that_jumps_bound_is_flat_between_them(tmp_path):
    measured = {"x": [0.25, 0.45, 0.55, 0.8], "y": [0, 0, 1, 1]}
    keys = {"parameters": {"a": {"range": [0, 1]}}, "methods": [PLAIN | {"ess": 200}]}
    a = calibrated(study(tmp_path, lambda x, a: float(x > a), measured, **keys))["a"]
    assert np.quantile(a, [0.1, 0.5, 0.9]) == pytest.approx([0.46, 0.5, 0.54], abs=0.012)


def fails_past_one(x, a, b):
    assert not 1.0 < a < 1.1, "diverged"
    return smooth(x, a, b)


def test_an_allowed_failure_and_a_constraint_rule_parameters_out(tmp_path, normal_errors):
    measured = {"x": X, "y": smooth(X, 1.0, 0.4)}
    design = {"design": {"x": [0.1, 0.9], "a": [0.2, 0.9, 1.8], "b": [0.02, 0.6]}}
    with pytest.raises(ModelFailed, match=r"failed at a=1\.0.*diverged"):
        calibrated(study(tmp_path, fails_past_one, measured, simulator=design))
    keys = {"simulator": design | {"allow_failures": 0.2}, "constraints": ["b < 0.7"]}
    draws = calibrated(study(tmp_path, fails_past_one, measured, **keys))

    def keep(a, b):
        return ((a <= 1) | (a >= 1.1)) & (b < 0.7)

    assert keep(draws["a"], draws["b"]).all()
    assert max(errors_against_grid(draws, smooth, X, measured["y"], keep)) < 3.5


def test_each_prediction_is_the_simulators_own_and_the_calls_are_counted(tmp_path):
    def counted(a, b):
        with (tmp_path / "calls").open("a") as file:
            file.write(".")
        t = np.linspace(0, 4, 81)
        return {"t": t, "y": decay(t, a, b)}

    direct = study(tmp_path / "run", counted, {"t": T, "y": decay(T, 1.0, 0.4)}, [DIRECT])
    draws = calibrated(direct)
    notes = hdf5.read(tmp_path / "run/direct/posterior.h5", Posterior).notes
    said = sum(int(re.search(r"([\d,]+) times", note)[1].replace(",", "")) for note in notes)
    assert said + 64 == len((tmp_path / "calls").read_text()) < 8000

    t = np.linspace(0, 4, 21)
    predicted = direct.predict({"t": t}).query("quantity == 'emulator'")
    used = draws.iloc[np.arange(400) * len(draws) // 400]
    exact = decay(t, used[["a"]].to_numpy(), used[["b"]].to_numpy())
    assert predicted["mean"].to_numpy() == pytest.approx(exact.mean(axis=0), abs=SD / 100)


@pytest.mark.study
def test_with_a_discrepancy_it_agrees_with_an_emulator_that_has_no_error(tmp_path):
    x = np.linspace(0.1, 0.9, 6)
    sections = {"parameters": {"a": {"range": [0, 2]}}, "simulator": {"design": {"sobol": 32}}}
    methods = [DIRECT, {"preset": "gp", "draws": 400}]
    both = study(tmp_path, lambda x, a: a * x, {"x": x, "y": x + x**2 / 2}, methods, **sections)
    both.run()
    at = both.predict({"x": [0.5, 1.0]}).query("quantity == 'reality'")
    direct, emulated = (at[at["method"] == name] for name in ("direct", "gp"))
    assert direct["mean"].tolist() == pytest.approx(emulated["mean"].tolist(), abs=SD / 3)
    assert direct["sd"].tolist() == pytest.approx(emulated["sd"].tolist(), rel=0.25)


def test_trials_with_groups_levels_and_two_outputs(tmp_path):
    def simulator(x, a, law):
        return {"y": a * x, "z": x ** {"line": 1, "square": 2}[law]}

    spec = {
        "inputs": {"x": {"range": [0, 1]}, "rig": {"levels": ["p", "q"]}},
        "groups": "rig",
        "parameters": {
            "a": {"range": [0, 2], "link": "independent", "truth": {"p": 0.5, "q": 1.5}},
            "law": {"levels": ["line", "square"]},
        },
        "outputs": ["y", "z"],
        "reality": {"python": lambda x, rig: simulator(x, {"p": 0.5, "q": 1.5}[rig], "square")},
        "experiments": {"train": {"x": [0.4, 0.8], "rig": ["p", "q"]}, "noise": {"sd": 0.01}},
        "simulator": {"python": simulator},
        "methods": [DIRECT | {"discrepancy": "none", "ess": 50, "draws": 50}],
    }
    trials = Study(spec, tmp_path, jobs=1)
    trials.trials(2)
    scores = trials.table("trials").query("metric == 'rmse' and quantity == 'reality'")
    assert len(scores) and (scores["value"] < 0.03).all()


@pytest.mark.study
def test_realities_are_drawn_from_the_simulator_itself(tmp_path):
    quick = DIRECT | {"ess": 50, "draws": 100}
    real = study(tmp_path, on_its_own_grid, {"t": T, "y": decay(T, 1.0, 0.4)}, [quick])
    real.trials(2)
    scores = real.table("trials").query("metric == 'rmse' and quantity == 'reality'")
    assert len(scores) and (scores["value"].dropna() < 3 * SD).all()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"methods": [DIRECT, "gp"]}, "needs the points to run it at"),
        ({"methods": [DIRECT | {"preset": "gpmsa"}]}, "needs a gp emulator"),
        ({"simulator": {"stochastic": True}}, "which a stochastic simulator needs"),
        ({"simulator": {"python": None, "table": "runs.csv"}}, "cannot be called"),
        ({"simulator": {"python": lambda x, a, b, seed: a + seed % 7}}, "different results"),
    ],
)
def test_a_refusal(tmp_path, keys, words):
    with pytest.raises(BadInput, match=words):
        calibrated(study(tmp_path, smooth, {"x": X, "y": X}, **keys))


@given(st.integers(1, 40), st.integers(1, 30), st.integers(0, 99))
def test_a_basis_holds_new_curves_of_the_same_family(rank, length, seed):
    rng = np.random.default_rng(seed)
    curves = 100 * rng.normal(size=(60, rank)) @ rng.normal(size=(rank, length))
    basis = spanning(curves[:40])
    assert np.linalg.norm(curves - curves @ basis @ basis.T, axis=1).max() <= NEGLIGIBLE
    assert basis.shape[1] == (min(rank, length) if min(rank, length) <= 20 else length)
