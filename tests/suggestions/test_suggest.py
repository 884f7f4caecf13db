"""`mmu suggest`, for a user whose runs and measurements are tables."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import terminal
from specs import write_spec

from mmu_cli import Study

SPEC = {
    "inputs": {"x": {"range": [0, 1]}, "grade": {"levels": ["soft", "hard"]}},
    "parameters": {"a": {"range": [0, 4]}, "b": {"range": [0, 4]}},
    "constraints": ["a + b < 6"],
    "outputs": ["y"],
    "experiments": {
        "train": {"table": "measured.csv"},
        "test": {"x": [0.9], "grade": ["hard"]},
        "noise": {"sd": 0.01},
    },
    "simulator": {"table": "runs.csv"},
    "methods": [{"preset": "gp", "ess": 50, "draws": 200}],
}
STAGES = ("generate-experiments", "run-simulator", "fit-gp", "calibrate")


def with_results(table, **parameters):
    """The code fails wherever b is above 3."""
    a, b = (parameters.get(name, table.get(name)) for name in "ab")
    y = np.sin(a * table.x) + 0.3 * b * table.x**2 + 0.2 * (table.grade == "hard")
    return table.assign(y=np.where(b > 3, np.nan, y))


def calibrate():
    for stage in STAGES:
        terminal.mmu(stage, "spec.yaml", "--jobs", 1).ok()


@pytest.fixture(scope="module")
def calibrated_folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("suggest"), np.random.default_rng(0)
    x, a, b = rng.random((3, 24)) * [[1], [4], [4]]
    runs = pd.DataFrame({"x": x, "grade": ["soft", "hard"] * 12, "a": a, "b": b})
    measured = pd.DataFrame({"x": [0.1, 0.25, 0.4, 0.5], "grade": ["soft", "hard"] * 2})
    with contextlib.chdir(folder):
        with_results(runs).to_csv("runs.csv", index=False)
        with_results(measured, a=3, b=2).to_csv("measured.csv", index=False)
        write_spec(SPEC)
        calibrate()
    return folder


@pytest.fixture(autouse=True)
def calibrated(mmu, calibrated_folder, tmp_path):
    shutil.copytree(calibrated_folder, tmp_path, dirs_exist_ok=True)


def suggested(mmu, *words):
    result = mmu("suggest", "spec.yaml", *words).ok()
    Path("next.csv").write_text(result.out)
    return pd.read_csv("next.csv")


def width(mmu):
    """The emulator's sd at the test point, which is all of the uncertainty there that runs cut."""
    Path("at.csv").write_text("x,grade,a,b\n0.9,hard,3,2\n")
    return float(mmu("emulate", "spec.yaml", "--at", "at.csv").ok().rows[0]["sd"])


def test_runs_keep_to_the_problem_avoid_failures_and_narrow_the_emulator(mmu):
    before, new = width(mmu), suggested(mmu, "runs", "--count", 10)
    assert list(new) == ["x", "grade", "a", "b"]
    assert (len(new.drop_duplicates()), set(new.grade) <= {"soft", "hard"}) == (10, True)
    assert (new.a + new.b < 6).all() and new.x.between(0, 1).all()
    runs = pd.read_csv("runs.csv")
    assert new.b.max() < runs.b[runs.y.isna()].median()
    assert suggested(mmu, "runs", "--count", 3).equals(new[:3])
    with_results(new).to_csv("runs.csv", mode="a", header=False, index=False)
    assert mmu("suggest", "spec.yaml", "runs").code == 3
    calibrate()
    assert width(mmu) < before


def test_experiments_go_to_the_test_point_or_else_to_the_question(mmu):
    best = suggested(mmu, "experiments", "--count", 3)
    assert (best.grade[0], best.x[0] > 0.75) == ("hard", True)
    assert best.narrowing.is_monotonic_increasing and 0.5 < best.narrowing[0] < 1
    question = "questions={low: {value: y, at: {x: [0.7], grade: [soft]}}}"
    best = suggested(mmu, "experiments", "--count", 1, "--set", question)
    assert (best.grade[0], best.x[0]) == ("soft", pytest.approx(0.7, abs=0.1))


def test_among_limits_the_experiments_and_allows_replicates(mmu):
    Path("possible.csv").write_text("x,grade\n0.1,soft\n0.8,hard\n")
    best = suggested(mmu, "experiments", "--count", 5, "--among", "possible.csv")
    assert (len(best), best.x[0], set(best.x) <= {0.1, 0.8}) == (5, 0.8, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run", "did you mean 'runs'?"),
        ("runs --count 0", "--count must be from 1 to 500"),
        ("runs --among runs.csv", "--among is for experiments"),
        ("experiments --among nowhere.csv", "nowhere.csv"),
    ],
)
def test_a_bad_request_is_refused(mmu, words, message):
    result = mmu("suggest", "spec.yaml", *words.split())
    assert (result.code, message in result.err) == (2, True)


def test_a_large_batch_for_one_measured_curve_has_no_repeats(tmp_path):
    def decay(a, b):
        t = np.linspace(0, 1, 8)
        return {"t": t, "y": b * np.exp(-a * t), "total": a + b}

    spec = {
        "parameters": {"a": {"range": [0, 2]}, "b": {"range": [1, 2]}},
        "outputs": {"y": {"index": "t"}, "total": {}},
        "reality": {"python": lambda: decay(0.7, 1.4)},
        "experiments": {"noise": {"sd": 0.01}},
        "simulator": {"python": decay, "design": {"lhs": 8}},
        "methods": [{"preset": "gp", "ess": 50, "discrepancy": "none"}],
    }
    study = Study(spec, tmp_path / "curve", jobs=1)
    for stage in study.generate_experiments, study.run_simulator, study.fit, study.calibrate:
        stage()
    new = study.suggest("runs", 150)
    assert len(new.drop_duplicates()) == 150
    assert new.iloc[0].to_dict() == pytest.approx({"a": 0.7, "b": 1.4}, abs=0.1)


def test_no_run_is_repeated_where_the_only_parameter_has_levels(tmp_path):
    def bowl(x, side):
        return np.sin(9 * x) * (1 + 0.01 * (side == "left"))

    spec = {
        "inputs": {"x": {"range": [0, 1]}},
        "parameters": {"side": {"levels": ["left", "right"]}},
        "outputs": ["y"],
        "reality": {"python": lambda x: bowl(x, "left")},
        "experiments": {"train": {"grid": 4}, "test": {"grid": 5}, "noise": {"sd": 0.05}},
        "simulator": {"python": bowl, "design": {"lhs": 8}},
        "methods": [{"preset": "gp", "ess": 50}],
    }
    study = Study(spec, tmp_path / "levels", jobs=1)
    for stage in study.generate_experiments, study.run_simulator, study.fit, study.calibrate:
        stage()
    assert len(study.suggest("runs", 60).drop_duplicates()) == 60


def advice(spec, folder):
    study = Study(spec | {"methods": [{"preset": "gp", "ess": 50}]}, folder, jobs=1)
    for stage in study.generate_experiments, study.run_simulator, study.fit, study.calibrate:
        stage()
    return study.suggest("experiments", 1).iloc[0]


def test_a_question_about_an_unmeasured_group_is_best_served_by_measuring_it(tmp_path):
    measured = {"x": [0.5, 1] * 3, "batch": list("AABBCC"), "y": [0.5, 1, 0.7, 1.4, 0.9, 1.8]}
    spec = {
        "inputs": {"x": {"range": [0, 1]}, "batch": {"levels": list("ABCD")}},
        "groups": "batch",
        "parameters": {"a": {"range": [0, 3], "link": "hierarchical"}},
        "outputs": ["y"],
        "experiments": {"train": {"table": measured}, "noise": {"sd": 0.01}},
        "simulator": {"python": lambda x, a: a * x, "design": {"lhs": 20}},
        "questions": {"next": {"value": "y", "at": {"x": [0.8], "batch": ["D"]}}},
    }
    best = advice(spec, tmp_path / "groups")
    assert (best.batch, best.narrowing > 0.8) == ("D", True)


def test_an_input_that_is_measured_in_decades_is_suggested_in_them(tmp_path):
    rate = np.array([1, 10, 100, 1000])
    measured = {"rate": rate, "y": 0.1 * np.log(rate)}
    spec = {
        "inputs": {"rate": {"range": [1e-4, 1e3]}},
        "parameters": {"a": {"range": [0, 0.3]}},
        "outputs": ["y"],
        "experiments": {
            "train": {"table": measured},
            "test": {"rate": [0.002]},
            "noise": {"sd": 0.005},
        },
        "simulator": {
            "python": lambda rate, a: a * np.log(rate),
            "design": {"rate": np.logspace(-4, 3, 15).tolist(), "a": [0, 0.1, 0.2, 0.3]},
        },
    }
    assert 5e-4 < advice(spec, tmp_path / "decades").rate < 0.01
