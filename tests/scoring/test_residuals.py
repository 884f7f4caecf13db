"""Left-out scores against those of draws, unmeasured sites, and how blunders are named."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.made_up import law, sites_at, study
from scipy.special import ndtri
from specs import write_spec

from mmu_cli.problem.results import LeftOut, Prediction
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.problem.warnings import collected
from mmu_cli.scoring.extrapolation import unmeasured
from mmu_cli.scoring.metrics import COVERAGE, CRPS, RMSE, WIDTH
from mmu_cli.scoring.residuals import score_normal, warn_of_blunders
from mmu_cli.scoring.scorecard import score


def test_the_closed_forms_are_the_scores_of_normal_draws():
    data = study(outputs=2, points=5, error=0.15)
    space, measured = data.space, data.evidence.observations
    mean, sd = law(measured), np.linspace(0.05, 0.2, len(measured))
    draws = mean + np.outer(ndtri((np.arange(4000) + 0.5) / 4000), sd)
    prediction = Prediction(("measurement",), draws[None], np.full(draws.shape, 1 / 4000))
    slow = score(space, measured, prediction, (measured.value[None],) * 2)
    fast, metrics = score_normal(space, measured, mean, sd), [RMSE, CRPS, COVERAGE, WIDTH]
    assert fast.predictions[1][:, metrics] == pytest.approx(slow.predictions[1][:, metrics], 1e-3)
    assert (fast.misses == slow.misses).all() and fast.misses[..., 1:].any()


@given(st.integers(0, 2**32))
def test_a_site_is_unmeasured_if_any_coordinate_is_past_its_own_outputs_measurements(seed):
    rng = np.random.default_rng(seed)
    inputs = Variable("x", 0, 9), Variable("metal", 0, 3, tuple("abcd"))
    space = Space(inputs, (), tuple(Output(name, index="t") for name in "uvw"))
    every = sites_at(rng.integers(0, [10, 4], (6, 2)).astype(float), 3, np.arange(4.0))
    measured = every.take(rng.permutation(len(every))[:8])

    def by_hand(site):
        own = measured.take(measured.output == every.output[site])
        (x, metal), t = every.x[site], every.index[site]
        return not (
            metal in own.x[:, 1]
            and own.x[:, 0].min() <= x <= own.x[:, 0].max()
            and own.index.min() <= t <= own.index.max()
        )

    past_the_box = np.array(list(map(by_hand, range(len(every)))))
    assert unmeasured(space, measured, every)[past_the_box].all()
    assert not unmeasured(space, measured, measured).any()


def test_a_site_in_a_gap_or_in_an_unmeasured_group_is_unmeasured():
    inputs = Variable("x", 0, 9), Variable("metal", 0, 2, tuple("abc"))
    space = Space(inputs, (), (Output("u", index="t"),))
    measured = sites_at(np.array([[0.0, 0], [9, 0], [0, 1]]), 1, np.arange(2.0))
    asked = sites_at(np.array([[5.0, 0], [5, 1], [5, 2]]), 1, np.zeros(1))
    assert unmeasured(space, measured, asked).tolist() == [False, True, True]
    assert unmeasured(replace(space, group=1), measured, asked).tolist() == [False, False, True]


def test_a_scalar_at_a_measured_setting_is_not_unmeasured():
    data = study(inputs=2)
    measured = data.evidence.observations
    assert not unmeasured(data.space, measured, measured).any()
    assert unmeasured(data.space, measured, replace(measured, x=measured.x + 1)).all()


def test_a_calibration_checks_itself_and_names_a_blunder_by_its_present_line(mmu):
    x = np.linspace(0.1, 0.8, 16)
    errors = np.random.default_rng(3).uniform(-1.7, 1.7, 16) + 30 * (np.arange(16) == 5)
    y = 0.6 * x + 0.01 * errors
    table = "x,y\n" + "".join(f"{a:.4f},{b:.4f}\n" for a, b in zip(x, y, strict=True))
    Path("measured.csv").write_text(table)
    Path("model.py").write_text("def model(x, a):\n    return {'y': a * x}\n")
    spec = {
        "inputs": {"x": {"range": [0, 1]}},
        "parameters": {"a": {"range": [0, 1]}},
        "outputs": ["y"],
        "experiments": {"train": {"table": "measured.csv"}, "noise": {"sd": 0.01}},
        "simulator": {"python": "model.py:model", "design": {"lhs": 20}},
        "methods": [{"preset": "gp", "ess": 50, "draws": 50}],
    }
    path = write_spec(spec)
    mmu("run-simulator", path).ok()
    for stage in ("generate-experiments", "fit-gp", "calibrate"):
        mmu(stage, path).ok()
    rows = mmu("export", path, "residuals").ok().rows
    assert list(rows[0]) == ["method", "x", "output", "measured", "mean", "sd", "z", "outlier"]
    z, outlier = (np.array([row[name] for row in rows], float) for name in ("z", "outlier"))
    assert z == pytest.approx(errors, rel=0.2, abs=0.8)
    assert np.flatnonzero(outlier > 0.5).tolist() == [5]
    assert "measured.csv, line 7 has y" in mmu("predict", path).ok().err

    Path("measured.csv").write_text("# from the logbook\n" + table)
    mmu("generate-experiments", path).ok()
    assert "measured.csv, line 8 has y" in mmu("predict", path).ok().err
    Path("at.csv").write_text("x\n0.5\n0.9\n")
    rows = mmu("predict", path, "--at", "at.csv").ok().rows
    assert {(row["x"], row["unmeasured"]) for row in rows} == {("0.5", "false"), ("0.9", "true")}


def test_a_blunder_on_a_large_offset_is_given_with_the_figures_that_show_it():
    data = study(blunder=3)
    seen = data.evidence.observations
    seen.value[3] = 9192631770.0113
    mean, sd = np.full(len(seen), 9192631770.0063), np.full(len(seen), 0.0002)
    with collected() as found:
        warn_of_blunders(data.space, data.evidence, LeftOut(mean, sd, np.eye(len(seen))[3]))
    assert "= 9192631770.0113, where the others imply 9192631770.0063 ± 0.0002" in found[0].message
