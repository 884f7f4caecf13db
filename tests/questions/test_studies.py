"""Questions through the commands: stored, exported, redone, and scored against their truths."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from specs import write_spec

from mmu_cli import ResultWarning, Study
from mmu_cli.scoring.metrics import CRPS, WIDTH, score_sites
from mmu_cli.spec.loading import load_spec
from mmu_cli.store import hdf5
from mmu_cli.workflow.experiments import make_experiments
from mmu_cli.workflow.predictions import Predictions
from mmu_cli.workflow.questions.queries import queries_of
from mmu_cli.workflow.questions.truth import true_answers

MODELS = """
import numpy as np

def reality(x, offset, slope):
    return slope * x + offset

def simulator(x, slope):
    return slope * x

def method(test, problem, seed, width):
    rng = np.random.default_rng(seed)
    reality = (2 + width * rng.normal(size=(400, 1))) * test["x"]
    if problem["groups"]:
        levels = problem["inputs"]["lot"]["levels"]
        reality += rng.normal(size=(400, len(levels)))[:, [levels.index(it) for it in test["lot"]]]
    return {"reality": reality, "measurement": reality + 0.1 * rng.normal(size=reality.shape)}
"""
SERVICE = {"x": {"distribution": "normal", "mean": 0.5, "sd": 0.1}}
QUESTIONS = {
    "rise": {"value": "y", "at": {"x": [0.25, 0.75]}, "limit": 1},
    "high": {"chance": "y > 1.3", "over": SERVICE, "limit": 0.5},
}
OWN = {"name": "own", "python": "models.py:method", "options": {"width": 0.1}}
LOTS = {"inputs": {"x": {"range": [0, 1]}, "lot": {"levels": ["a", "b", "next"]}}, "groups": "lot"}


def line(folder=Path(), experiments=(), **sections):
    """A spec of the line y = 2x, whose simulator is right."""
    (folder / "models.py").write_text(MODELS)
    constants = {"slope": 2, "offset": 0}
    spec = {
        "inputs": {"x": {"range": [0, 1]}},
        "parameters": {"slope": {"range": [1, 3], "truth": 2}},
        "outputs": ["y"],
        "reality": {"python": "models.py:reality", "vectorised": True, "constants": constants},
        "experiments": {"train": {"grid": 5}, "noise": {"sd": 0.1}} | dict(experiments),
        "simulator": {"python": "models.py:simulator", "design": {"grid": 5}},
        "methods": [{"name": "gp", "preset": "gp", "ess": 50, "draws": 200}],
        "questions": QUESTIONS,
    }
    return write_spec(spec | sections, folder / "s.yaml")


def answered():
    """Every stage but the report."""
    study = Study("s.yaml", jobs=1)
    for stage in "generate_experiments", "run_simulator", "fit", "calibrate", "predict":
        getattr(study, stage)()


def table(result):
    return pd.read_csv(io.StringIO(result.ok().out))


def truths(path, trial=None):
    spec = load_spec(path)
    measured = make_experiments(spec, trial)[0].observations
    return true_answers(spec, queries_of(spec, measured, None), trial).tolist()


def test_answers_are_those_of_the_exported_draws_and_a_new_question_calibrates_nothing(mmu):
    line(experiments={"noise": {"sd": 0.1}, "replicates": 3})
    assert "high" in mmu("run", "s.yaml").ok().out
    answers = table(mmu("export", "s.yaml", "answers"))
    assert list(answers)[:9] == [
        "method",
        "question",
        "x",
        "mean",
        "sd",
        "q05",
        "q50",
        "q95",
        "within_limit",
    ]
    assert answers.within_limit[:2].tolist() == pytest.approx([1, 0])
    assert answers.filter(like="_share").sum(axis=1).tolist() == pytest.approx([1, 1, 1])
    assert Study("s.yaml").table("answers")["mean"].tolist() == pytest.approx(
        answers["mean"].tolist()
    )

    x = 0.5 + 0.1 * stats.norm.ppf((np.arange(150) + 0.5) / 150)
    draws = Study("s.yaml").predict({"x": [0.75, *x]}, draws=300)
    reality = draws[draws.quantity == "reality"].value.to_numpy().reshape(300, -1)
    assert answers["mean"][1] == pytest.approx(reality[:, 0].mean(), abs=0.3 * answers.sd[1])
    assert answers["mean"][2] == pytest.approx((reality[:, 1:] > 1.3).mean(), abs=0.02)

    changed = mmu("predict", "s.yaml", "--set", "questions.high.limit=1e-9").ok()
    assert "predictions.h5 is up to date" in changed.err and "high: chances within" in changed.err
    assert "(questions changed)" in mmu("export", "s.yaml", "answers").err


def test_answers_match_the_exact_posterior_of_a_line(mmu):
    exact = {"name": "exact", "preset": "gp", "emulator": "none", "discrepancy": "none"}
    line(methods=[exact], simulator={"python": "models.py:simulator", "vectorised": True})
    answered()
    measured, answers = map(Study("s.yaml").table, ("experiments", "answers"))
    squares = measured.x @ measured.x
    slopes = stats.norm.ppf(
        [0.05, 0.5, 0.95], measured.x @ measured.y / squares, 0.1 / squares**0.5
    )
    found = answers[["q05", "q50", "q95"]].to_numpy()
    assert found[1] == pytest.approx(0.75 * slopes, abs=0.25 * answers.sd[1])
    assert found[2] == pytest.approx(stats.norm.sf(1.3 / slopes, 0.5, 0.1), abs=0.4 * answers.sd[2])


@pytest.mark.parametrize("stated", ["unknown", 0.1])
def test_sepias_learned_noise_is_the_specimens_beyond_what_is_stated(mmu, stated):
    line(
        experiments={"replicates": 40, "noise": {"sd": 0.1, "stated": stated}},
        questions={"high": {"chance": "y > 1.1", "at": {"x": [0.5]}}},
        methods=[{"name": "sepia", "preset": "sepia", "ess": 50, "draws": 100}],
    )
    answered()
    true = stats.norm.sf(1) if stated == "unknown" else 0
    assert Study("s.yaml").table("answers").q50[0] == pytest.approx(true, abs=0.06)


def test_draws_too_many_to_store_still_score_and_export(mmu, monkeypatch):
    line(experiments={"test": {"grid": 3}}, questions={})
    answered()
    study, stored = Study("s.yaml", jobs=1, force=True), Path("runs/s/gp/predictions.h5")

    def results():
        found = hdf5.read(stored, Predictions)
        targets = np.array([[0.0, 1, 2]])
        scores = score_sites(found.test.of("measurement"), found.test.weight, targets).metrics()
        return found.has_draws, scores[[CRPS, WIDTH]], *map(study.table, ("predictions", "draws"))

    had_draws, scores, summary, draws = results()
    monkeypatch.setattr("mmu_cli.workflow.predictions.KEPT_OF_TEST", 10)
    monkeypatch.setattr("mmu_cli.workflow.predictions.KEPT_OF_TRAINING", 10)
    study.predict()
    has_draws, scores_now, summary_now, draws_now = results()
    assert had_draws and not has_draws and scores_now == pytest.approx(scores, rel=0.02)
    assert summary_now.equals(summary) and draws_now.equals(draws)


def test_quantiles_draws_and_a_posterior_to_hand_on(mmu):
    filtered = {"name": "filter", "preset": "bmars-filter", "emulator": {"iterations": 300}}
    line(methods=[filtered | {"filter": {"samples": 2000}}, OWN])
    answered()
    Path("at.csv").write_text("x\n0.5\n1\n")
    at = "predict", "s.yaml", "--at", "at.csv"
    summary = table(mmu(*at, "--quantiles", "0.975,0.01,0.5"))
    assert [name for name in summary if name[1:].isdigit()] == ["q05", "q50", "q95", "q01", "q975"]
    assert (summary.q01 <= summary.q05).all() and (summary.q95 <= summary.q975).all()
    draws = table(mmu(*at, "--draws", "7")).query("quantity == 'reality'")
    assert draws.groupby(["method", "x"]).weight.agg(["size", "sum"]).values == pytest.approx(
        np.tile([7, 1], (4, 1))
    )
    own = draws.query("method == 'own'").value.to_numpy()
    assert own[1::2] == pytest.approx(2 * own[::2])

    export = "export", "s.yaml", "posterior", "--method", "filter"
    whole, handed = table(mmu(*export)), table(mmu(*export, "--parameters", "--draws", "500"))
    assert list(handed) == ["method", "slope"] and len(handed) == 500
    assert handed.slope.mean() == pytest.approx(whole.weight @ whole.slope, abs=0.02)
    for wrong in (
        ("--quantiles", "1,99"),
        ("--quantiles", "1e-6"),
        ("--quantiles", "0.1", "--draws", "5"),
    ):
        assert mmu(*at, *wrong).code == 2
    assert mmu("export", "s.yaml", "scores", "--parameters").code == 2


@pytest.mark.parametrize(
    ("experiments", "sd"),
    [
        ({}, 0),
        ({"hidden": {"offset": {"distribution": "normal", "mean": 0, "sd": 0.15}}}, 0.15),
        ({"noise": {"sd": 0.1, "stated": "unknown"}}, 0.1),
        ({"noise": {"sd": 0.25, "stated": 0.2}}, 0.15),
    ],
)
def test_the_true_chance_counts_specimens_and_not_the_instrument(tmp_path, experiments, sd):
    threshold = float(1 + stats.norm.isf(2e-4) * np.hypot(0.2, sd))
    questions = QUESTIONS | {"rare": {"chance": f"y > {threshold}", "over": SERVICE}}
    found = truths(line(tmp_path, experiments, questions=questions))
    assert found[:3] == pytest.approx([0.5, 1.5, stats.norm.sf(0.3 / np.hypot(0.2, sd))], rel=0.03)
    assert found[3] == pytest.approx(2e-4, rel=0.15)


def test_new_groups_reach_every_method_and_the_truth(mmu):
    vary = {"offset": {"distribution": "normal", "mean": 0, "sd": 1, "per_group": True}}
    slope = {"slope": {"range": [1, 3], "link": "hierarchical"}}
    path = line(
        experiments={"train": {"x": [0.2, 0.8], "lot": ["a", "b"]}},
        questions={"high": {"chance": "y > 2", "at": {"x": [0.5]}}},
        methods=[OWN, {"name": "gp", "preset": "gp", "ess": 50, "draws": 100}],
        trials={"vary": vary},
        parameters=slope,
        **LOTS,
    )
    assert truths(path, trial=0) == pytest.approx([stats.norm.sf(1)], rel=0.01)
    assert np.isnan(truths(path)).all()
    answered()
    own, ours = table(mmu("export", "s.yaml", "answers"))["mean"]
    assert own == pytest.approx(stats.norm.sf(1), rel=0.05) and ours < 0.1


def test_trials_give_each_question_a_verdict_of_its_own(mmu):
    """The method is right at the test point, x = 0, and far too sure of a wrong slope."""
    line(
        experiments={"test": {"x": [0]}},
        methods=[OWN | {"options": {"width": 0.01}}],
        trials={"count": 6, "vary": {"slope": {"range": [2.5, 3]}}},
    )
    result = mmu("trials", "s.yaml", "--require-pass", "--jobs", "1")
    assert result.code == 6 and "own, about rise; own, about high" in result.err
    assert "own is overconfident about rise and high" in result.out
    scores = table(mmu("export", "s.yaml", "trials")).query("metric == 'coverage90'")
    held = scores.set_index(["output", "quantity"]).value
    assert (held["y", "reality"], held["rise", "answer"], held["high", "answer"]) == (1, 0, 0)


@pytest.mark.parametrize(("off", "is_doubted"), [(0.7, True), (5.0, False)])
def test_a_small_chance_is_doubted_beside_a_blunder_that_could_be_a_specimen(mmu, off, is_doubted):
    x = np.repeat([1.0, 2, 3], 10)
    y = 2 * x + 0.1 * np.random.default_rng(0).standard_normal(30) + off * (np.arange(30) == 12)
    study = Study(
        {
            "inputs": {"x": {"range": [0, 4]}},
            "parameters": {"k": {"range": [1, 3]}},
            "outputs": ["y"],
            "experiments": {"train": {"table": {"x": x, "y": y}}},
            "simulator": {"python": lambda x, k: k * x, "design": {"lhs": 15}},
            "methods": [{"name": "gp", "preset": "gp", "ess": 50, "draws": 100}],
            "questions": {"high": {"chance": "y > 4.5", "at": {"x": [2]}}},
        },
        jobs=1,
    )
    with pytest.warns(ResultWarning, match="blunder") as said:
        study.generate_experiments()
        study.run_simulator()
        study.fit()
        study.calibrate()
        study.predict()
    assert any("real specimens" in str(each.message) for each in said) == is_doubted
