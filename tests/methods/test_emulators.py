"""What users see of an emulator, and the calibrations that depend on its knowing its error."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from problems import (
    draws_of,
    latin,
    measured,
    method,
    runs_of,
    sites_at,
    solve,
    task_of,
    unit_space,
)
from specs import small_spec, write_spec

from mmu_cli.methods import steps
from mmu_cli.methods.emulator import to_unit
from mmu_cli.methods.log_scale import LogScale
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.results import ErrorSizes, LeftOut
from mmu_cli.problem.space import Output, Prior, Variable
from mmu_cli.problem.warnings import collected

CODE = """\
import numpy as np
def sim(x, a, b=0.5):
    t = np.linspace(0, 1, 5)
    return {"y": abs(x - a) ** 1.5 + b * x, "t": t, "curve": np.sin(3 * x) * t + a * b}
"""


def y_of(x, a, b):
    return abs(x - a) ** 1.5 + b * x


@pytest.fixture
def fitted(mmu):
    """What `fit-gp` printed, for a study with a scalar and a curve that is not calibrated."""
    Path("code.py").write_text(CODE)
    spec = small_spec(
        inputs={"x": {"range": [0, 1]}},
        parameters={"b": {"range": [0, 1]}, "a": {"range": [0, 1]}},
        outputs={"y": {}, "curve": {"index": "t"}},
        reality={"python": "code.py:sim", "constants": {"a": 0.3}},
        experiments={"train": {"grid": 4}, "noise": {"sd": 0.01}},
        simulator={"python": "code.py:sim", "design": {"lhs": 36}},
    )
    mmu("run-simulator", write_spec(spec), "--jobs", 1).ok()
    return mmu("fit-gp", "spec.yaml").ok().out


def write_points(points):
    np.savetxt("at.csv", points, delimiter=",", header="x,a,b", comments="")


def column(rows, name, output="y"):
    return np.array([float(row[name]) for row in rows if row["output"] == output])


def test_emulate_covers_new_runs_with_the_error_that_fit_gp_foretold(mmu, fitted):
    write_points(points := np.random.default_rng(0).random((400, 3)))
    rows = mmu("emulate", "spec.yaml", "--at", "at.csv", "--quantiles", "0.01,0.99").ok().rows
    names = "method x t b a output mean sd q05 q50 q95 q01 q99"
    assert " ".join(rows[0]) == names and len(rows) == 400 * 6
    truth = y_of(*points.T)
    assert np.mean((column(rows, "q05") < truth) & (truth < column(rows, "q95"))) > 0.85
    table = mmu("export", "spec.yaml", "emulators").ok().rows
    assert [row["metric"] for row in table] == ["rmse", "crps", "coverage90"] * 2
    claimed, true = column(table, "value")[0], np.sqrt(np.mean((column(rows, "mean") - truth) ** 2))
    assert true / 2.5 < claimed < 2.5 * true
    assert f"{claimed:.2g}" in fitted


def test_its_draws_are_joint_and_have_its_quantiles(mmu, fitted):
    write_points([[0.5, 0.5, 0.5], [0.501, 0.5, 0.5], [0.1, 0.9, 0.2]])
    summary = mmu("emulate", "spec.yaml", "--at", "at.csv").ok().rows
    rows = mmu("emulate", "spec.yaml", "--at", "at.csv", "--draws", 2000).ok().rows
    assert " ".join(rows[0]) == "method draw weight x t b a output quantity value"
    for output in ("y", "curve"):
        draws = column(rows, "value", output).reshape(2000, -1)
        assert (draws < column(summary, "q95", output)).mean(axis=0) == pytest.approx(
            0.95, abs=0.02
        )
    assert np.corrcoef(column(rows, "value").reshape(2000, 3).T)[0, 1] > 0.95


def test_it_needs_every_parameter_and_says_when_it_extrapolates(mmu, fitted):
    Path("at.csv").write_text("x,a\n0.5,0.5\n")
    refused = mmu("emulate", "spec.yaml", "--at", "at.csv")
    assert refused.code == 2 and "'b'" in refused.err
    write_points([[0.5, 1.5, 0.5]])
    assert "extrapolates" in mmu("emulate", "spec.yaml", "--at", "at.csv").ok().err
    for index, is_past in ((1.0, False), (1.2, True)):
        Path("at.csv").write_text(f"x,a,b,t\n0.5,0.5,0.5,{index}\n")
        assert ("extrapolates" in mmu("emulate", "spec.yaml", "--at", "at.csv").ok().err) == is_past


def test_predict_says_that_it_ignores_parameters(mmu):
    mmu("run", write_spec(small_spec()), "--jobs", 1).ok()
    Path("at.csv").write_text("width,D\n2,0.3\n")
    said = mmu("predict", "spec.yaml", "--at", "at.csv").ok().err
    assert "gives D, which is ignored" in said and "mmu emulate" in said


def interval(posterior, name="t0"):
    return np.quantile(draws_of(posterior, name), [0.05, 0.95])


def test_a_jump_is_placed_anywhere_between_the_measurements_on_its_sides():
    def step(x, c):
        return x + 2.0 * (x > c)

    rng, x = np.random.default_rng(0), np.linspace(0.05, 0.95, 10)
    space, points = unit_space(1, 1), latin(80, 2, rng)
    data = measured(x, step(x, 0.5) + rng.normal(0, 0.03, 10), sd=0.03)
    task = task_of(method("gp", ess=200), space, runs_of(space, points, step(*points.T)), data)
    assert interval(solve(task, sites_at([0.2]))[0]) == pytest.approx([0.455, 0.545], abs=0.025)


@pytest.mark.parametrize("preset", ["gp", "bmars"])
def test_a_parameter_that_spans_decades_is_emulated_in_its_logarithm(preset):
    k = Variable("t0", 1e-20, 1e-8, prior=Prior("log-uniform"))
    space, points = (
        replace(unit_space(1, 1), parameters=(k,)),
        latin(60, 2, np.random.default_rng(0)),
    )
    values, points[:, 1] = points[:, 0] + np.sin(2 * points[:, 1]), 10 ** (12 * points[:, 1] - 20)
    brief = {"emulator": {"iterations": 3000, "chains": 4}} if preset == "bmars" else {}
    runs = runs_of(space, points, values)
    (part,) = task_of(method(preset, **brief), space, runs, None).emulator.parts
    new = np.array([[0.5, 1e-19], [0.5, 1e-17], [0.5, 1e-11]])
    expected = 0.5 + np.sin(2 * np.array([1, 3, 9]) / 12)
    assert part.predict(to_unit(space.variables, new))[0][:, 0] == pytest.approx(expected, abs=0.02)


GRID, TIMES = np.linspace(0, 12, 49), np.arange(1.0, 13)


def decay_task(sd, curve=lambda k, t: 1e6 * np.exp(-(0.5 + k) * t)):
    rng, k = np.random.default_rng(1), np.linspace(0, 1, 20)[:, None]
    space = replace(unit_space(0, 1), outputs=(Output("y", index="t"),))
    true = curve(0.43, TIMES)
    values = true + sd(true) * rng.standard_normal(len(TIMES))
    data = measured(np.zeros((12, 0)), values, index=TIMES, experiment=0, sd=sd(true))
    runs = runs_of(space, k, curve(k, GRID), grid=GRID)
    return task_of(method("gp", ess=200, discrepancy="none"), space, runs, data)


def test_a_curve_that_falls_five_decades_is_calibrated_in_its_logarithm():
    task, late = decay_task(lambda y: 0.05 * y), np.array([4.5, 10.5])
    new = sites_at(np.zeros((2, 0)), index=late, experiment=0, relative_sd=0.05)
    posterior, prediction = solve(task, new)
    low, high = interval(posterior)
    assert high - low == pytest.approx(2 * 1.645 * 0.05 / np.linalg.norm(TIMES), rel=0.3)
    assert (low + high) / 2 == pytest.approx(0.43, abs=0.006)
    reality = prediction.of("reality")
    assert reality.mean(axis=0) == pytest.approx(1e6 * np.exp(-0.93 * late), rel=0.06)
    errors = prediction.of("measurement") / reality - 1
    assert errors.std(axis=0) == pytest.approx([0.05, 0.05], rel=0.25)


def test_a_blunder_in_the_logarithm_is_judged_by_the_stated_sd():
    task = decay_task(lambda y: 0 * y + 1.0)
    sound = task.observations.value
    typed = replace(task.observations, value=sound * np.where(TIMES == 11, 10, 1))
    scale = LogScale(replace(task, observations=typed))
    posterior = replace(
        steps.calibrate(task, np.random.default_rng(0), Runtime()),
        left_out=LeftOut(np.log(sound), scale.task.observations.sd, 0 * sound),
        error_sizes=ErrorSizes(*np.ones((2, 1, 1))),
    )
    assert scale.checks(posterior).left_out.sd == pytest.approx(np.ones(12))


def test_a_tail_that_is_lost_in_noise_is_calibrated_as_it_is():
    task = decay_task(lambda y: 0 * y + 500.0)
    assert task.emulator.parts[0].basis.log_sign and not LogScale(task).signs.any()
    posterior, _ = solve(task, sites_at(np.zeros((1, 0)), index=2.0))
    assert interval(posterior) == pytest.approx([0.43, 0.43], abs=0.01)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_curve_may_start_from_zero_and_have_either_sign(sign):
    def pulse(k, t):
        return sign * t * np.exp(-(0.5 + k) * t)

    (part,), index = (
        decay_task(lambda y: 0.05 * abs(y), pulse).emulator.parts,
        np.array([0.1, 11.1]),
    )
    mean, _, low, high = part.summary(np.full((2, 1), 0.43), index, [0.05, 0.95])
    assert mean[0] == pytest.approx(0.4 * pulse(0.43, 0.25), rel=0.01)
    assert mean[1] == pytest.approx(pulse(0.43, 11.1), rel=0.01)
    assert (low <= mean).all() and (mean <= high).all()


def test_reality_carries_none_of_a_monte_carlo_codes_noise():
    def mean(x, a):
        return (0.5 + a) * (2 + 50 * x / (1 + 5 * x))

    rng, x = np.random.default_rng(2), np.linspace(0, 1, 10)
    space, points = unit_space(1, 1), latin(60, 2, rng)
    runs = runs_of(space, points, mean(*points.T) + rng.normal(0, 0.5, 60))
    data = measured(x, mean(x, 0.5) + rng.normal(0, 0.05, 10), sd=0.05)
    with collected() as warnings:
        task = task_of(method("gp", ess=100), space, runs, data)
    new = np.linspace(0.06, 0.94, 9)
    low, high = np.quantile(solve(task, sites_at(new))[1].of("reality"), [0.05, 0.95], axis=0)
    assert [each.kind for each in warnings] == ["noisy-runs"]
    assert np.mean(high - low) < 0.26
    assert np.mean((low < mean(new, 0.5)) & (mean(new, 0.5) < high)) > 0.6


def absorbed(t, ka, ke, dose):
    t, ka, ke = 0.25 + 20 * t, 0.8 + 2 * ka, 0.1 + 0.5 * ke
    return (1 + dose) * ka / (ka - ke) * (np.exp(-ke * t) - np.exp(-ka * t))


def ringing(t, frequency, damping):
    return np.exp(-3 * t * (0.2 + damping)) * np.cos(3 * t * (2 + 2 * frequency))


def yielding(strain, limit, hardening):
    elastic = np.minimum(strain, 0.3 + 0.4 * limit)
    return elastic + 0.4 * hardening * np.sqrt(strain - elastic)


@pytest.mark.study
@pytest.mark.parametrize("discrepancy", ["none", "gp"])
def test_the_parameters_of_an_exact_simulator_are_covered(discrepancy):
    """With ten runs a column, and measurements so precise that the emulator's error leads."""
    covered, x = {}, np.linspace(0.03, 0.9, 8)
    for simulator, count in ((absorbed, 3), (ringing, 2), (yielding, 2)):
        for trial in range(12):
            rng, space = np.random.default_rng(trial), unit_space(1, count)
            points, truth = latin(10 * (1 + count), 1 + count, rng), rng.random(count)
            data = measured(x, simulator(x, *truth) + rng.normal(0, 0.003, 8), sd=0.003)
            chosen = method("gp", ess=100, discrepancy=discrepancy)
            task = task_of(chosen, space, runs_of(space, points, simulator(*points.T)), data)
            posterior = steps.calibrate(task, rng, Runtime())
            ends = np.array([interval(posterior, f"t{at}") for at in range(count)])
            covered.setdefault(simulator.__name__, []).extend(
                (ends[:, 0] < truth) & (truth < ends[:, 1])
            )
    print({name: np.mean(each) for name, each in covered.items()})
    assert np.concatenate(list(covered.values())).mean() >= 0.85
