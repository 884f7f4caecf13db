"""`design: {adaptive: N}`: the same runs however they are made, and none made twice."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
import terminal
from specs import write_spec

from mmu_cli import Study

MODELS = """\
import os

def simulator(x, a, b):
    if b > float(os.environ.get("FAILS_ABOVE", 9)):
        raise ValueError("diverged")
    with open(os.environ["CALLS"], "a") as calls:
        calls.write("run\\n")
    return a**2 * x + b * (1 - x) ** 2

def reality(x):
    return 0.8**2 * x + 0.3 * (1 - x) ** 2
"""
SPEC = {
    "name": "modes",
    "inputs": {"x": {"range": [0, 1]}},
    "parameters": {"a": {"range": [-1.2, 1.2]}, "b": {"range": [-1, 1]}},
    "outputs": ["y"],
    "reality": {"python": "models.py:reality"},
    "experiments": {"train": {"grid": 7}, "test": {"x": [0.45, 0.9]}, "noise": {"sd": 0.01}},
    "simulator": {"python": "models.py:simulator", "design": {"adaptive": 20, "batch": 6}},
    "methods": [{"preset": "gp", "ess": 100, "draws": 100, "discrepancy": "none"}],
}


def write_study(folder, monkeypatch):
    (folder / "models.py").write_text(MODELS)
    monkeypatch.setenv("CALLS", str(folder.parent / f"{folder.name}.calls"))
    write_spec(SPEC, folder / "spec.yaml")


def calls():
    return len(Path.cwd().with_suffix(".calls").read_text().split())


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The folder of the study as `mmu run` leaves it, and its table of runs."""
    folder = tmp_path_factory.mktemp("whole")
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(folder):
        write_study(folder, patch)
        terminal.mmu("run", "spec.yaml", "--jobs", 1).ok()
        return folder, terminal.mmu("export", "spec.yaml", "simulations").ok().out


@pytest.fixture(autouse=True)
def study(mmu, tmp_path, monkeypatch):
    write_study(tmp_path, monkeypatch)


def test_both_modes_get_runs_and_neither_is_lost(tmp_path):
    """The modes are equal. One design's shares of them are a matter of luck, so five are made."""
    lesser = []
    for seed in range(5):
        settings = {"seed": seed, "simulator.design.adaptive": 32}
        study = Study("spec.yaml", tmp_path / str(seed), settings=settings, jobs=1)
        for stage in study.generate_experiments, study.run_simulator, study.fit, study.calibrate:
            stage()
        run, drawn = study.table("simulations").a[8:], study.table("posterior").a
        lesser.append([min((a > 0.5).mean(), (a < -0.5).mean()) for a in (run, drawn)])
    assert np.min(lesser) > 0.02
    assert (np.median(lesser, axis=0) >= 0.2).all()


def test_the_report_shows_the_rounds(whole):
    page = (whole[0] / "runs/modes/report.html").read_text()
    assert "Rounds of the adaptive design" in page and "any number of simulator runs" in page


def test_a_smaller_design_then_shards_and_more_jobs_give_the_same_runs_once_each(mmu, whole):
    mmu("run-simulator", "spec.yaml", "--set", "simulator.design.adaptive=11", "--jobs", 2).ok()
    assert calls() == 11
    for options in ("--shard 1/2", "--choose-round 3", "--choose-round 3", "--shard 2/2"):
        mmu("run-simulator", "spec.yaml", *options.split(), "--jobs", 1).ok()
    assert calls() == 17
    mmu("run-simulator", "spec.yaml").ok()
    assert (calls(), mmu("export", "spec.yaml", "simulations").ok().out) == (20, whole[1])
    changed = mmu("status", "spec.yaml", "--set", "experiments.noise.sd=0.1").ok().out
    assert "the experiments changed" in changed


def test_a_round_is_a_set_of_runs_at_one_value_of_the_parameters(mmu):
    Path("models.py").write_text(MODELS.replace("a**2 * x", "(a + a**3) * x"))
    design = ("--set", "simulator.design={adaptive: 14}")
    mmu("run-simulator", "spec.yaml", *design, "--jobs", 1).ok()
    rows = mmu("export", "spec.yaml", "simulations", *design).ok().rows[8:]
    assert [len({row[name] for row in rows}) for name in "xab"] == [6, 1, 1]


def test_failures_count_against_the_whole_design_and_are_then_avoided(mmu, monkeypatch):
    monkeypatch.setenv("FAILS_ABOVE", "0.6")
    assert mmu("run-simulator", "spec.yaml", "--jobs", 1).code == 4
    allowed = ("--set", "simulator.allow_failures=0.19", "--set", "simulator.design.adaptive=16")
    result = mmu("run-simulator", "spec.yaml", *allowed, "--jobs", 1).ok()
    assert result.err.count("runs of the simulator failed") == 1
    assert calls() >= 13


def test_it_stops_early_and_says_so(mmu):
    Path("models.py").write_text(MODELS.replace("a**2 * x", "(1 + a) * x"))
    design = ("--set", "simulator.design.adaptive=38", "--set", "experiments.noise.sd=0.3")
    assert "stopped early" in mmu("run-simulator", "spec.yaml", *design, "--jobs", 1).ok().err
    assert calls() < 38
    assert "stopped early" in mmu("status", "spec.yaml", *design).ok().out


def test_each_trial_has_a_design_of_its_own(mmu):
    options = ("--set", "trials.count=2", "--set", "simulator.design.adaptive=14", "--jobs", 1)
    assert mmu("trials", "spec.yaml", "--shard", "1/1", *options).code == 0
    rounds = sorted(Path("runs").glob("modes/simulator/*/trials/*/rounds/*.h5"))
    assert (calls(), len({path.read_bytes() for path in rounds})) == (28, 2)


def test_submit_chains_a_choice_and_an_array_for_each_round(mmu):
    scripts = mmu("submit", "spec.yaml", "--dry-run").ok().out.split("#!/bin/bash")[1:]
    assert len(scripts) == 6
    assert "afterok:JOB-round-1" in scripts[1] and "--choose-round=2" in scripts[1]
    assert "afterok:JOB-choose-3" in scripts[4] and "--shard" in scripts[4]


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ("{adaptive: 20, lhs: 5}", "simulator.design.lhs: unknown key"),
        ("{adaptive: 0}", "simulator.design.adaptive: expected greater than or equal to 3"),
        ("{join: [{adaptive: 20}, {lhs: 5}]}", "'adaptive' is not a variable that can be set here"),
    ],
)
def test_a_bad_design_is_refused(mmu, design, message):
    result = mmu("status", "spec.yaml", "--set", f"simulator.design={design}")
    assert (result.code, message in result.err) == (2, True), result.err
