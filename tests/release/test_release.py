"""What any release stored still exports as it was, and can be worked on without new runs."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from mmu_cli.workspace.revisions import REVISIONS

HERE = Path(__file__).parent
MEASURED, MANUFACTURED = HERE / "study.yaml", HERE / "manufactured" / "study.yaml"
RELEASES = sorted(path.parent.name for path in HERE.glob("*/experiments.h5"))
TABLES = "experiments truth simulations posterior predictions draws scores trials cross-validation"
METHODS = ("gp", "gpmsa", "sepia", "bmars", "bmars-filter", "line")


@pytest.fixture(params=RELEASES)
def release(request, mmu, monkeypatch):
    """Both studies' run directories, in the current folder."""
    shutil.copytree(HERE / request.param, "measured")
    shutil.copytree(MANUFACTURED.parent / request.param, "runs/study")
    monkeypatch.setenv("REFUSE_RUNS", "yes")
    return request.param


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


def comparable(rows, columns):
    def cell(text):
        try:
            return f"{float(text):.9g}"
        except ValueError:
            return text

    return {tuple(cell(row[name]) for name in columns) for row in rows}


def assert_holds(now, then):
    """A later version may add rows and columns, and may change nothing."""
    assert then
    assert comparable(then, then[0]) <= comparable(now, then[0])


def states(mmu, *options):
    lines = mmu("status", MANUFACTURED, *options).ok().out.splitlines()
    return {line.split()[1]: line.split()[2] for line in lines}


def test_there_is_a_release_to_open():
    assert "1.0.0" in RELEASES


@pytest.mark.parametrize("table", [*TABLES.split(), "sensitivity"])
def test_each_table_exports_as_it_was(mmu, release, table):
    now = mmu("export", MANUFACTURED, table).ok().rows
    assert_holds(now, rows_of(f"runs/study/tables/{table}.csv"))


def test_real_measurements_export_as_they_were(mmu, release):
    options = ("--run-dir", "measured")
    now = mmu("export", MEASURED, "predictions", *options).ok().rows
    assert_holds(now, rows_of(HERE / f"{release}.csv"))
    for table in ("experiments", "simulations", "posterior", "scores"):
        assert mmu("export", MEASURED, table, *options).ok().rows


def test_nothing_that_it_stored_is_stale(mmu, release):
    stored = {
        name: state for name, state in states(mmu).items() if Path("runs/study", name).exists()
    }
    assert len(stored) > 30
    assert set(stored.values()) <= {"done", "outdated"}


def test_its_doubts_are_warnings(mmu, release):
    rows = mmu("export", MANUFACTURED, "warnings", "--method", "bmars-filter").ok().rows
    assert any("No sample got any weight" in row["message"] for row in rows)


def test_its_saved_runs_are_not_made_again(mmu, release):
    Path("runs/study/simulations.h5").unlink()
    mmu("run-simulator", MANUFACTURED).ok()
    now = mmu("export", MANUFACTURED, "simulations").ok().rows
    assert_holds(now, rows_of("runs/study/tables/simulations.csv"))


@pytest.mark.parametrize("method", METHODS)
def test_a_recomputed_prediction_agrees_with_the_stored_one(mmu, release, method):
    """From a posterior that is still current, to Monte Carlo error; else within its interval."""
    options = ("--method", method, "--jobs", 1)
    is_current = states(mmu, *options)[f"{method}/posterior.h5"] == "done"
    Path("runs/study", method, "predictions.h5").unlink()
    fits = ("fit-gp", "fit-bmars", "calibrate")
    for command in ("generate-experiments", "run-simulator", *fits, "predict"):
        mmu(command, MANUFACTURED, *options).ok()

    def reality(rows):
        kept = [row for row in rows if (row["method"], row["quantity"]) == (method, "reality")]
        return np.array([(row["mean"], row["sd"]) for row in kept], dtype=float).T

    old_mean, old_sd = reality(rows_of("runs/study/tables/predictions.csv"))
    mean, sd = reality(mmu("export", MANUFACTURED, "predictions", *options).ok().rows)
    error = np.sqrt(2 / 200)  # of a difference between means of 200 draws, in sds
    assert len(mean) == 2
    assert (abs(mean - old_mean) < (4 * error if is_current else 1.645) * old_sd).all()
    assert (abs(np.log(sd / old_sd)) < (4 * error if is_current else np.log(3))).all()


def test_a_changed_method_s_old_results_export_and_are_neither_used_nor_kept(
    mmu, release, monkeypatch
):
    monkeypatch.setitem(REVISIONS, "filter emulator", 99)
    options = ("--method", "bmars-filter")
    assert states(mmu)["bmars-filter/predictions.h5"] == "outdated"
    exported = mmu("export", MANUFACTURED, "predictions").ok()
    assert_holds(exported.rows, rows_of("runs/study/tables/predictions.csv"))
    assert f"bmars-filter: these results were made by mmu {release}" in exported.err
    Path("at.csv").write_text("width\n3\n")
    refused = mmu("predict", MANUFACTURED, "--at", "at.csv", *options)
    assert (refused.code, refused.out, f"made by mmu {release}" in refused.err) == (3, "", True)
    for command in ("generate-experiments", "run-simulator", "fit-bmars", "calibrate", "predict"):
        mmu(command, MANUFACTURED, *options).ok()
    assert "made by mmu" not in mmu("export", MANUFACTURED, "predictions", *options).ok().err


def test_its_trials_are_not_pooled_with_this_version_s(mmu, release, monkeypatch):
    monkeypatch.setattr("mmu_cli.workspace.revisions.__version__", "later")
    monkeypatch.delenv("REFUSE_RUNS")
    result = mmu("trials", MANUFACTURED, "--method", "line", "--shard", "1/1", "--jobs", 1).ok()
    assert "2 of 2 trials to run" in result.err
