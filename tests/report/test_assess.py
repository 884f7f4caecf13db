"""The scores and words of one study, from a method whose answers are known."""

from pathlib import Path

import numpy as np
import pytest
from known_universe import figure, known_spec, method
from specs import write_spec

MEASUREMENTS = "x,y\n0,0.45\n0,0.55\n0.5,1.1\n1,1.4\n"


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("mmu_cli.report.study_page.write_study_report", lambda *_: None)


def real_spec(methods, **experiments):
    Path("measured.csv").write_text(MEASUREMENTS)
    experiments = {"train": {"table": "measured.csv"}, "noise": {"sd": 0.1}} | experiments
    spec = known_spec(*methods, experiments=experiments)
    del spec["reality"]
    return spec


def test_scores_agree_with_the_exported_predictions_and_truth(mmu):
    spec = write_spec(known_spec(method("wide", spread=20), method("narrow", spread=1e-3)))
    out = mmu("run", spec).ok().out
    assert "wide: covers. Its 90% intervals held 3 of 3 true values." in out
    assert "narrow: misses. Its 90% intervals held 0 of 3 true values." in out
    assert "One study is an anecdote" in out
    scores = mmu("export", spec, "scores").ok().rows
    predicted = mmu("export", spec, "predictions", "--method", "wide").rows
    x, mean, low, high = np.array(
        [[row[key] for row in predicted] for key in ("x", "mean", "q05", "q95")], float
    )
    assert figure(scores, "wide", "rmse") == pytest.approx(np.sqrt(np.mean((mean - x - 0.5) ** 2)))
    assert figure(scores, "wide", "width90") == pytest.approx(np.mean(high - low))
    assert figure(scores, "narrow", "coverage90", "parameter") == 0
    assert {row["standard_error"] for row in scores} == {""}
    only = mmu("export", spec, "scores", "--method", "wide").ok().rows
    assert only == [row for row in scores if row["method"] == "wide"]
    assert mmu("export", spec, "scores", "--set", "seed=2").code == 3


def test_the_headline_names_chains_that_did_not_converge(mmu):
    hasty = {"name": "hasty", "preset": "gp", "ess": 5000, "max_iterations": 100, "draws": 50}
    result = mmu("run", write_spec(known_spec(method("wide", spread=20), hasty)))
    assert result.code == 5
    assert "wide mostly held here. The chains of hasty did not converge." in result.out


def test_assess_needs_the_truth(mmu):
    spec = write_spec(known_spec())
    mmu("run", spec).ok()
    Path("runs/known/truth.h5").unlink()
    result = mmu("assess", spec, "--force")
    assert (result.code, "truth.h5" in result.err) == (3, True)


@pytest.mark.parametrize("experiments", [{}, {"test": {"x": [0.25]}}])
def test_with_nothing_held_out_it_is_judged_by_what_it_leaves_out(mmu, experiments):
    gp = {"name": "gp", "preset": "gp", "ess": 50, "draws": 50}
    spec = write_spec(real_spec([gp], **experiments))
    out = mmu("run", spec).ok().out
    assert "4 measurements that were left out in turn" in out and "Scores of the fit" not in out
    scores = mmu("export", spec, "scores").rows
    assert 0.03 < figure(scores, "gp", "fit_rmse", "measurement") < 0.15
    assert not [row for row in scores if row["metric"] == "rmse" and row["output"] == "y"]


def test_measurements_held_out_in_a_table_are_scored(mmu):
    Path("test.csv").write_text("x,y\n0.2,0.7\n0.8,1.7\n")
    spec = write_spec(real_spec([method(measures=True)], test={"table": "test.csv"}))
    assert "held 1 of 2 measurements that were held out. That is low" in mmu("run", spec).ok().out
    scores = mmu("export", spec, "scores").rows
    assert figure(scores, "exact", "rmse", "measurement") == pytest.approx(np.sqrt(0.4**2 / 2))


def test_cross_validation_leaves_replicates_out_together(mmu):
    spec = write_spec(real_spec([method(measures=True)]))
    assert mmu("cross-validate", spec).code == 3
    mmu("run", spec).ok()
    assert "leaving out each experiment with its replicates" in mmu("cross-validate", spec).ok().out
    residuals, setting = np.array([0.45, 0.55, 0.6, 0.4]), np.array([0, 0, 1, 2])
    errors = residuals - [residuals[setting != each].mean() for each in setting]
    rows = mmu("export", spec, "cross-validation").ok().rows
    assert figure(rows, "exact", "rmse", "measurement") == pytest.approx(
        np.sqrt(np.mean(errors**2))
    )


def test_one_experiment_cannot_be_cross_validated(mmu):
    spec = write_spec(real_spec([method()]))
    Path("measured.csv").write_text("x,y\n0,0.45\n")
    mmu("run", spec).ok()
    result = mmu("cross-validate", spec)
    assert (result.code, "at least two experiments" in result.err) == (2, True)
