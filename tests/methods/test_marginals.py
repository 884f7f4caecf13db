"""The draws that serve summaries at many sites, against dense formulas and joint draws."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from methods.test_likelihood import (
    at_one_draw,
    calibration_of,
    correlated_outputs,
    exact_reality,
    fronted,
    grouped,
    replicated,
    replicated_curves,
)
from problems import latin, measured, method, runs_of, sites_at, task_of, unit_space

from mmu_cli.methods import steps
from mmu_cli.methods.bayes import marginals, regression
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.space import Output
from mmu_cli.scoring.summaries import STATISTICS, summarise


def figures(prediction):
    """(statistic, quantity, site)"""
    summary = summarise(prediction)
    return np.array([getattr(summary, name) for name in STATISTICS])


def marginal_figures(task, posterior, sites, seed=0):
    chunks = list(steps.marginals(task, posterior, sites, np.random.default_rng(seed), Runtime()))
    assert np.r_[*(rows for rows, _ in chunks)].tolist() == list(range(len(sites)))
    return np.concatenate([figures(each) for _, each in chunks], axis=-1)


def joint(task, posterior, sites, count):
    task = replace(task, method=task.method.model_copy(update={"draws": count}))
    return steps.predict(task, posterior, sites, np.random.default_rng(1), Runtime())


def errors(found, exact):
    """In sds, as a root mean square over the sites: (statistic, quantity)."""
    return np.sqrt(np.mean(((found - exact) / exact[1].clip(1e-9)) ** 2, axis=-1))


@pytest.mark.parametrize("problem", [replicated, grouped, fronted, correlated_outputs])
@pytest.mark.parametrize("preset", ["gp", "sepia"])
def test_given_one_posterior_draw_they_have_its_conditional_moments(problem, preset):
    calibration, rng = calibration_of(problem, preset), np.random.default_rng(4)
    space, known = calibration.task.space, calibration.task.observations
    x = np.vstack([known.x[:2], rng.random((198, len(space.inputs)))])
    if problem is grouped:
        x[2:, 0] = np.arange(198) % 3
    output, experiment = np.arange(200) % len(space.outputs), 100 + np.arange(200)
    new = sites_at(x, output=output, experiment=experiment, sd=0.1, bias_sd=known.bias_sd[0])
    task, posterior, values, shifts = at_one_draw(calibration, 400)
    found = marginal_figures(task, posterior, new)
    mean, covariance = exact_reality(calibration, new, values, shifts)
    sd = np.sqrt(covariance.diagonal())
    assert np.abs((found[0, 2] - mean) / sd).max() < 1e-3
    assert found[1, 2] == pytest.approx(sd, rel=0.01)
    assert (
        errors(found[..., :8], figures(joint(task, posterior, new.take(slice(8)), 5000))).max()
        < 0.15
    )


def test_curves_at_many_settings_have_them_too():
    calibration, rng = calibration_of(replicated_curves, "gp"), np.random.default_rng(4)
    given = {"index": rng.random(6000), "experiment": 100 + np.arange(6000) // 20, "sd": 0.1}
    new = sites_at(np.repeat(rng.random(300), 20), correlation_length=0.1, **given)
    task, posterior, values, shifts = at_one_draw(calibration, 100)
    found = marginal_figures(task, posterior, new)[..., ::50]
    mean, covariance = exact_reality(calibration, new.take(slice(None, None, 50)), values, shifts)
    sd = np.sqrt(covariance.diagonal())
    assert np.abs((found[0, 2] - mean) / sd).max() < 1e-3
    assert found[1, 2] == pytest.approx(sd, rel=0.02)


def test_long_curves_come_in_chunks_of_the_same_functions(monkeypatch):
    calibration = calibration_of(replicated_curves, "gp")
    given = {"index": np.tile(np.linspace(0, 1, 300), 2), "experiment": 100 + np.arange(600) // 300}
    new = sites_at(np.repeat([0.3, 0.8], 300), sd=0.1, correlation_length=0.1, **given)
    task, posterior, _, _ = at_one_draw(calibration, 50)
    monkeypatch.setattr(marginals, "DRAWS_IN_A_CHUNK", 50 * 170)
    chunks = list(steps.marginals(task, posterior, new, np.random.default_rng(1), Runtime()))
    found = np.hstack([each.of("discrepancy") for _, each in chunks])
    assert [rows.stop for rows, _ in chunks] == [170, 340, 510, 600]
    assert found == pytest.approx(joint(task, posterior, new, 50).of("discrepancy"), abs=1e-9)


@cache
def calibrated():
    """A response that meets its `min`, with relative errors, one of them far out."""
    rng, space = np.random.default_rng(3), replace(unit_space(2, 2), outputs=(Output("y", low=0),))

    def model(x, theta):
        return (x[:, 0] + 0.05) ** (1 + theta[..., 0]) * (1 + theta[..., 1] * np.sin(3 * x[:, 1]))

    points, x = latin(40, 4, rng), 0.3 + 0.5 * latin(12, 2, rng)
    value = model(x, np.array([0.4, 0.6])) + 0.05 * x[:, 1] ** 2
    observations = measured(x, value * (1 + 0.02 * rng.standard_t(3, 12)), sd=0.02 * value)
    runs = runs_of(space, points, model(points[:, :2], points[:, 2:]))
    task = task_of(method("gp", ess=200), space, runs, observations)
    return task, steps.calibrate(task, rng, Runtime())


MANY = sites_at(np.random.default_rng(5).random((3000, 2)), relative_sd=0.02)


def test_they_are_within_the_error_of_as_many_random_draws_as_were_asked_for():
    (task, posterior), rng = calibrated(), np.random.default_rng(6)
    sites = MANY.take(np.append(MANY.x[:, 0].argmin(), np.arange(60)))
    found = [marginal_figures(task, posterior, sites, seed)[..., :20] for seed in range(6)]
    many = joint(task, posterior, sites.take(slice(20)), 10_000)
    exact, weight = figures(many), np.full((1000, 20), 1e-3)
    samples = [many.draws[:, rng.integers(10_000, size=1000)] for _ in range(30)]
    random = [figures(replace(many, draws=each, weight=weight)) for each in samples]
    ours, theirs = (np.mean([errors(it, exact) ** 2 for it in each], 0) for each in (found, random))
    assert np.sqrt(ours / theirs).mean() < 1
    assert np.sqrt(ours / theirs).max() < 2
    assert found[0][2, 2].min() == 0 == exact[2, 2].min()


def test_the_regression_matches_every_site_or_gives_way(monkeypatch):
    task, posterior = calibrated()
    tried, regress = [], marginals.regress
    monkeypatch.setattr(marginals, "regress", lambda *it: tried.append(regress(*it)) or tried[-1])
    regressed = marginal_figures(task, posterior, MANY)
    monkeypatch.setattr(regression, "BASIS_DRAWS", (1,))  # too few to pass
    exact = marginal_figures(task, posterior, MANY)
    assert [each is None for each in tried] == [False, True]
    assert np.sqrt(np.mean(errors(regressed, exact) ** 2, axis=0)).max() < regression.TOLERANCE
    assert np.abs((regressed - exact) / exact[1].clip(1e-9)).max() < 0.3


@pytest.mark.parametrize("draws", [1, 3, 50])
def test_any_number_of_draws_will_do(draws):
    task, posterior = calibrated()
    task = replace(task, method=task.method.model_copy(update={"draws": draws}))
    assert np.isfinite(marginal_figures(task, posterior, MANY.take(slice(1600)))).all()
