"""Every preset, through the commands, on the data that trip calibration packages up."""

import numpy as np
import pytest
from problems import latin
from specs import write_spec

STAGES = ("generate-experiments", "run-simulator", "fit-gp", "fit-bmars", "calibrate", "predict")
SPLINES = {"emulator": {"chains": 4, "iterations": 2000, "draws": 100}}
METHODS = {
    "gp": {"ess": 50},
    "gpmsa": {"ess": 50},
    "sepia": {"ess": 50},
    "bmars": {"ess": 50} | SPLINES,
    "bmars-filter": {"filter": {"samples": 1000}} | SPLINES,
}
SETTINGS = (0.1, 0.3, 0.5, 0.7, 0.9)
AT, TRUE, SD = 0.4, 0.3, 0.02


def curved(x, t):
    return np.sin(2 * x) + t + t**2


def write_table(name, columns):
    rows = np.column_stack(list(columns.values()))
    np.savetxt(name, rows, delimiter=",", header=",".join(columns))


def write_study(
    model=curved, scale=1, runs=24, copies=1, settings=SETTINGS, inputs=True, holes=False, **keys
):
    rng = np.random.default_rng(0)
    x, t = np.tile(latin(runs, 2, rng), (copies, 1)).T
    x, measured_x = (x, np.array(settings)) if inputs else (0 * x + AT, np.full(len(settings), AT))
    simulated = {"x": x, "t": t, "y": scale * model(x, t)}
    errors = SD * rng.standard_normal(len(settings))
    measured = {"x": measured_x, "y": scale * (model(measured_x, TRUE) + errors)}
    for table in (simulated, measured) if holes else ():
        table["z"] = 2 * table["y"]
        table["y"][0] = table["z"][1] = np.nan
    write_table("runs.csv", simulated)
    write_table("measured.csv", measured)
    experiments = {"train": {"table": "measured.csv"}, "noise": {"sd": scale * SD}}
    return write_spec(
        {
            "inputs": {"x": {"range": [0, 1]}} if inputs else {},
            "parameters": {"t": {"range": [0, 1]}},
            "outputs": ["y", "z"] if holes else ["y"],
            "experiments": experiments | ({"test": {"x": [AT]}} if inputs else {}),
            "simulator": {"table": "runs.csv"},
            "methods": [{"preset": name} | own | keys for name, own in METHODS.items()],
        }
    )


def predictions(mmu, **case):
    """The mean and sd of y by method and quantity, in units of the case's scale."""
    spec = write_study(**case)
    for stage in STAGES:
        mmu(stage, spec, "--jobs", 1).ok()
    return {
        (row["method"], row["quantity"]): np.array([row["mean"], row["sd"]], dtype=float)
        / case.get("scale", 1)
        for row in mmu("export", spec, "predictions").ok().rows
        if row["output"] == "y"
    }


CASES = {
    "constant": {"model": lambda x, t: 0 * x + 2},
    "linear": {"model": lambda x, t: x + 2 * t},
    "huge": {"scale": 1e9},
    "tiny": {"scale": 1e-12},
    "repeats": {"copies": 3, "settings": np.repeat([0.1, 0.5, 0.9], 2)},
    "no discrepancy": {"discrepancy": "none"},
    "no inputs": {"inputs": False},
    "one measurement": {"settings": [0.5]},
    "missing cells": {"holes": True},
}


@pytest.mark.parametrize("name", CASES)
def test_every_preset_holds_the_truth_and_adds_the_noise(mmu, name):
    found, truth = predictions(mmu, **CASES[name]), CASES[name].get("model", curved)(AT, TRUE)
    scale = CASES[name].get("scale", 1)
    spread = {  # an sd that one far draw does not move
        (row["method"], row["quantity"]): (float(row["q95"]) - float(row["q05"])) / 3.29 / scale
        for row in mmu("export", "spec.yaml", "predictions").ok().rows
        if row["output"] == "y"
    }
    for method in METHODS:
        mean, sd = found[method, "reality"]
        assert abs(mean - truth) < 3 * sd + 1e-9, method
        measured, expected = spread[method, "measurement"], np.hypot(spread[method, "reality"], SD)
        if (name, method) == ("linear", "bmars-filter"):  # exact splines are not weighted
            measured, expected = found[method, "measurement"][1], np.hypot(sd, SD)
        else:
            assert spread[method, "reality"] < 0.2, method
        if name == "one measurement" and method in ("gp", "bmars"):  # it cannot confirm its own sd
            assert measured > 0.8 * expected, method
        elif method != "gpmsa":  # it ignores a stated sd
            assert measured == pytest.approx(expected, rel=0.2), method


def test_six_runs_leave_every_preset_less_sure_than_sixty(mmu):
    few, many = (predictions(mmu, runs=runs, discrepancy="none") for runs in (6, 60))
    for method in METHODS:
        assert few[method, "reality"][1] > many[method, "reality"][1], method
