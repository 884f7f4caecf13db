"""Trials with no `reality`: realities drawn from the measurements, and the verdict on them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from specs import write_spec

from mmu_cli.errors import BadInput
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.scoring.metrics import score_sites
from mmu_cli.scoring.trials import widening
from mmu_cli.scoring.verdicts import Finding, judge
from mmu_cli.spec.document import parse
from mmu_cli.spec.loading import changed, load_spec
from mmu_cli.workflow.experiments import make_experiments
from mmu_cli.workflow.questions.queries import queries_of
from mmu_cli.workflow.realities import conditioning
from mmu_cli.workflow.realities.drawn import DrawnReality
from mmu_cli.workflow.realities.edge import outermost
from mmu_cli.workflow.realities.families import Family
from mmu_cli.workflow.realities.measurements import Candidates
from mmu_cli.workspace import trial_plan
from mmu_cli.workspace.saved_trials import SavedSimulations
from mmu_cli.workspace.workspace import Workspace

X, SD = np.linspace(0.1, 1, 10), 0.02
NOISE = np.random.default_rng(0).normal(0, SD, 10)
RUNS = pd.DataFrame(
    [(x, k, k * x) for x in np.linspace(0, 2, 7) for k in range(5)], columns=[*"xky"]
)
LEAST_SQUARES = """
import numpy as np

def fit(experiments, test, spread):
    x, y, at = (np.array(each, float) for each in (experiments["x"], experiments["y"], test["x"]))
    k = x @ y / (x @ x) + spread * 0.02 / np.sqrt(x @ x) * np.random.default_rng(0).normal(size=200)
    noise = np.random.default_rng(1).normal(0, 0.02 * spread, (200, len(at)))
    return {"parameters": {"k": k}, "reality": {"y": np.outer(k, at)},
            "measurement": {"y": np.outer(k, at) + noise}}
"""


def problem(folder, y, **sections):
    """A simulator k x, which is measured up to x = 1 and predicted at 0.55 and 1.5."""
    RUNS.to_csv(folder / "runs.csv", index=False)
    pd.DataFrame({"x": X, "y": y}).to_csv(folder / "measured.csv", index=False)
    (folder / "own.py").write_text(LEAST_SQUARES)
    experiments = {
        "train": {"table": "measured.csv"},
        "test": {"x": [0.55, 1.5]},
        "noise": {"sd": SD},
    }
    spec = {
        "inputs": {"x": {"range": [0, 2]}},
        "parameters": {"k": {"range": [0, 4]}},
        "outputs": ["y"],
        "experiments": experiments,
        "simulator": {"table": "runs.csv"},
        "methods": [own("narrow", 0.2), own("wide", 300)],
    }
    return write_spec(spec | sections, folder / "spec.yaml")


def own(name, spread):
    return {"name": name, "python": "own.py:fit", "options": {"spread": spread}}


def realities_of(path):
    spec = load_spec(path)
    workspace = Workspace(spec, path.parent / "runs", spec.methods)
    source = trial_plan.plan_of(workspace).cases[0].source
    return spec, SavedSimulations(workspace).realities(source)


@pytest.fixture(scope="module")
def bent(tmp_path_factory):
    """The truth bends away from any line, by ten times the noise."""
    questions = {"high": {"chance": "y > 1.2", "at": {"x": [0.55]}}}
    folder = tmp_path_factory.mktemp("bent")
    return realities_of(problem(folder, 2 * X + 0.2 * np.sin(7 * X) + NOISE, questions=questions))


def test_realities_pass_through_the_data_and_part_beyond_them(bent):
    spec, plausible = bent
    evidence = make_experiments(spec)[0]
    truths = [plausible.universe(evidence, 0, trial).experiments()[1] for trial in range(20)]
    measured = np.array([each.train for each in truths]) - evidence.observations.value
    between, beyond = np.std([each.test for each in truths], axis=0)
    assert np.median(np.abs(measured)) < 1.5 * SD
    assert between < 5 * SD < beyond


def test_families_that_cannot_bend_so_are_ruled_out(bent):
    kept = {each.name for each in bent[1].resemblance.kept}
    fits = {each.name: each.evidence for each in bent[1].resemblance.families}
    assert "smooth" in kept and "blunders" not in fits
    assert fits["trend"] < fits["smooth"] - 2


def test_a_reality_is_one_function_whatever_it_is_asked(bent):
    spec, plausible = bent
    evidence = make_experiments(spec)[0]
    sites = evidence.observations.sites
    for trial in range(len(plausible.families)):
        reality = plausible.universe(evidence, 0, trial).reality
        assert_allclose(reality.at(sites)[3:5], reality.at(sites.take([4, 3]))[::-1], rtol=1e-6)


def test_trials_have_the_stated_noise_and_a_sweep_changes_only_that(bent):
    spec, plausible = bent

    def errors(variant, trial):
        evidence, truth = plausible.universe(make_experiments(variant)[0], 0, trial).experiments()
        return evidence.observations.value - truth.train, evidence.observations.sd

    halved = changed(spec, {"experiments.noise.sd": SD / 2})
    assert_allclose(errors(halved, 3), np.divide(errors(spec, 3), 2))
    sizes = [np.sqrt(np.mean(errors(spec, trial)[0] ** 2)) for trial in range(20)]
    assert np.median(sizes) == pytest.approx(SD, rel=0.3)


def test_a_true_chance_is_that_of_the_specimens(bent):
    spec, plausible = bent
    evidence = make_experiments(spec)[0]
    [query] = queries_of(spec, evidence.observations, None)
    universe = plausible.universe(evidence, 0, 0)
    [drawn] = universe.reality.outputs
    scores = drawn.candidate.scores.copy()
    scores[0, 1] = 2.0  # far more scatter than the stated sd
    scattered = replace(drawn, candidate=replace(drawn.candidate, scores=scores))
    reality = replace(universe.reality, outputs=[scattered])
    exact = norm.sf(1.2, reality.at(query.sites), reality.scatter(query.sites).own_sd)
    assert 0.01 < exact < 0.99
    assert replace(universe, reality=reality).true_answers([query]) == pytest.approx(
        exact[0], abs=0.01
    )


def test_conditioning_matches_a_grid_over_the_hyperparameters(bent):
    """For an error that is one fixed shape, its size, the scatter and k can all be put on grids."""

    def shape(at, choices):
        return np.sin(7 * (0.1 + 1.4 * at.coordinates))[None] + 0 * choices.normal(0).sum()

    class Bare(Family):
        def features(self, places, domain, choose):
            return np.repeat(shape(places, choose()), len(choose().scores), axis=0)

    family, outputs = Bare("bare", "", shape), bent[1].outputs
    scores = np.stack(np.meshgrid(*[np.linspace(-4, 4, 41)] * 2, [0.0]), axis=-1).reshape(-1, 3)
    candidates = Candidates(family, scores, 0, 2)
    covariances = outputs[0].error_covariance(candidates) + outputs[0].noise_covariance(candidates)
    k = np.linspace(0.005, 3.995, 400)
    residuals = outputs[0].rows.value - np.outer(k, X)
    density = np.exp([conditioning.log_density(residuals, each) for each in covariances])
    density *= (norm.pdf(scores[:, :2]).prod(axis=1) * 0.2**2)[:, None] / len(k)

    rng = np.random.default_rng(0)
    found = conditioning.condition(outputs, family, rng)
    assert found.evidence == pytest.approx(np.log(density.sum()), abs=0.3)
    weight = density.sum(axis=0) / density.sum()
    sd = np.sqrt(weight @ k**2 - (weight @ k) ** 2)
    drawn = [DrawnReality.of(outputs, found, rng).theta.item() for _ in range(60)]
    assert np.median(drawn) == pytest.approx(weight @ k, abs=0.6 * sd)
    assert np.subtract(*np.quantile(drawn, [0.84, 0.16])) / 2 == pytest.approx(sd, rel=0.5)


def test_blunders_in_the_data_are_in_the_trials_and_not_in_the_realities(tmp_path):
    spec, plausible = realities_of(problem(tmp_path, 2 * X + NOISE + 1.5 * (np.arange(10) == 4)))
    assert "blunders" in [each.name for each in plausible.resemblance.kept]
    evidence = make_experiments(spec)[0]
    made = [plausible.universe(evidence, 0, trial).experiments() for trial in range(24)]
    assert np.median([truth.train[4] for _, truth in made]) == pytest.approx(2 * X[4], abs=2 * SD)
    errors = np.array([each.observations.value - truth.train for each, truth in made])
    assert 0.05 < np.mean(np.abs(errors) > 0.5) < 0.2


def test_realities_are_not_pinned_to_readings_that_were_rounded(tmp_path):
    path = problem(tmp_path, 0 * X)
    pd.DataFrame({"x": X.repeat(2), "y": (1.7 * X).round(1).repeat(2)}).to_csv(tmp_path / "m.csv")
    written = parse(path.read_text(), "").data
    written["experiments"] = {"train": {"table": "m.csv"}}
    spec, plausible = realities_of(write_spec(written, path))
    evidence, truth = plausible.universe(make_experiments(spec)[0], 0, 0).experiments()
    assert 0.02 < np.std(evidence.observations.value - truth.train) < 0.1


def test_an_error_that_is_smooth_over_decades_is_explained(tmp_path):
    path, x = problem(tmp_path, 0 * X), np.logspace(-5, 0, 11).repeat(2)
    y = 2 * x + 0.1 * np.sin(np.log(x) / 2) + 0.002 * np.random.default_rng(0).normal(size=22)
    pd.DataFrame({"x": x, "y": y}).to_csv(tmp_path / "measured.csv", index=False)
    written = parse(path.read_text(), "").data
    written["experiments"]["noise"] = {"sd": 0.002}
    kept = realities_of(write_spec(written, path))[1].resemblance.kept
    assert "smooth" in [each.name for each in kept]


def test_there_is_no_verdict_if_no_family_explains_the_data(mmu):
    spec = problem(Path(), 2 * X + 3000 + NOISE)
    result = mmu("trials", spec).ok()
    assert "There is no verdict" in result.out and "overconfident" not in result.out
    assert mmu("export", spec, "trials").ok().rows == []
    assert mmu("trials", spec, "--require-pass").code == 6


def test_the_verdict_stops_when_decided_and_is_the_same_from_shards(mmu, monkeypatch):
    monkeypatch.setattr(trial_plan, "LOOKS", (14, 16))
    spec = problem(Path(), 2 * X + NOISE, methods=[own("narrow", 0.2)])
    mmu("run", spec).ok()
    out = mmu("trials", spec).ok().out
    assert "narrow: overconfident. Over 14 trials" in out and "times as wide" in out
    assert "measurements at x = 0.7 and above left out" in out and "no trace" in out
    assert "Realities over the measurements" in Path("runs/spec/trials.html").read_text()
    assert "The verdict of the trials" in Path("runs/spec/report.html").read_text()
    rows = mmu("export", spec, "trials").ok().rows
    counts = {row["family"]: float(row["value"]) for row in rows if row["metric"] == "trials"}
    assert counts.pop("all") == 14 == sum(counts.values()) and np.ptp(list(counts.values())) <= 1

    mmu("trials", spec, "--run-dir", "shards", "--shard", "2/2").ok()
    mmu("trials", spec, "--run-dir", "shards", "--jobs", "2").ok()
    assert mmu("export", spec, "trials", "--run-dir", "shards").rows == rows


def test_the_report_keeps_a_verdict_from_another_count_or_on_one_method_alone(mmu):
    spec = problem(Path(), 2 * X + NOISE, methods=[own("narrow", 0.2), own("wide", 2)])
    mmu("trials", spec, "--set", "trials.count=2", "--method", "narrow").ok()
    assert "From `mmu trials`" in mmu("run", spec).ok().out
    assert "From `mmu trials`" not in mmu("run", spec, "--set", "seed=5").ok().out


def test_a_sweep_cannot_change_what_realities_are_of(tmp_path):
    spec = load_spec(problem(tmp_path, X, trials={"sweep": {"outputs": [["z"]]}}))
    with pytest.raises(BadInput, match="cannot change the inputs"):
        trial_plan.plan_of(Workspace(spec, tmp_path, spec.methods))


@pytest.mark.parametrize("too_narrow", [1.4, 4, 20])
def test_the_widening_restores_ninety_percent(too_narrow):
    shares = (np.arange(2000) + 0.5) / 2000
    draws, truths = norm.ppf(shares)[:, None], too_narrow * norm.ppf(shares)[:, None]
    scores = score_sites(draws, np.full(draws.shape, 1 / 2000), truths).metrics()
    assert widening(scores[None]) == pytest.approx(too_narrow, rel=0.1)


def test_looking_more_than_once_takes_more_evidence():
    found = [
        next(
            n
            for n in range(4, 200, 4)
            if judge(np.resize([1.0, 1, 1, 0], n), looks).finding is Finding.OVERCONFIDENT
        )
        for looks in (1, 3)
    ]
    assert found[0] < found[1]


@pytest.mark.parametrize(
    ("asked", "left_out"), [(5.5, None), (12, [9, 10]), (100, [7, 8, 9, 10]), (0.2, [1])]
)
def test_the_edge_that_is_left_out_is_the_one_predicted_past(asked, left_out):
    def at(x):
        zeros, blank = np.zeros(len(x), int), np.full(len(x), np.nan)
        return Sites(np.column_stack([zeros, x]), zeros, blank, zeros, *[blank] * 4)

    space = Space((Variable("still", 0, 1), Variable("x", 0, 10)), (), (Output("y"),))
    x = np.arange(1.0, 11)
    found = outermost(space, at(x), at([float(asked)]))
    assert (found and x[found[3]].tolist()) == left_out
