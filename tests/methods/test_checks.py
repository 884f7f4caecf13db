"""Each self-check fires on the fault that it is for, and on no other."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from problems import latin, measured, method, runs_of, task_of, unit_space

from mmu_cli.methods import steps
from mmu_cli.methods.bayes.checks import checked
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.space import Output
from mmu_cli.problem.warnings import collected

X = np.linspace(0.05, 1, 20)
NOISE = 0.01 * np.random.default_rng(5).standard_normal(20)


@cache
def fitted(parameters):
    """The simulator is (1 + t0) x, in mm, and ignores any other parameter."""
    space = replace(unit_space(1, parameters), outputs=(Output("y", "mm"),))
    points = latin(25, 1 + parameters, np.random.default_rng(0))
    runs = runs_of(space, points, (1 + points[:, 1]) * points[:, 0])
    return task_of(method("gp"), space, runs, measured(X, X))


def warnings_of(y, sd=0.01, parameters=1, **keys):
    chosen = method("gp", ess=200, **keys)
    task = replace(fitted(parameters), method=chosen, observations=measured(X, y, sd=sd))
    with collected() as found:
        checked(task, steps.calibrate(task, np.random.default_rng(0), Runtime()))
    return {each.kind: each.message for each in found}


@pytest.mark.parametrize(
    "error", [0, 0.08 * X**2, 0.5 * (X[7] == X)], ids=["none", "bow", "blunder"]
)
def test_what_the_model_allows_for_raises_no_warning(error):
    assert warnings_of(1.5 * X + NOISE + error) == {}


def test_an_overruled_sd_is_given_in_the_users_units():
    found = warnings_of(1.5 * X + 4 * NOISE)
    assert list(found) == ["stated-sd"]
    assert "times the stated 0.01 mm" in found["stated-sd"]
    learned = float(found["stated-sd"].split("an sd of ")[1].split()[0])
    assert learned == pytest.approx(4 * NOISE.std(), rel=0.25)


def test_a_posterior_is_piled_up_at_an_end_only_if_it_touches_it():
    piled = warnings_of(2.005 * X + NOISE, discrepancy="none")
    assert "t0 is piled up at the upper end of its range, 1." in piled["at-range-end"]
    assert warnings_of(1.975 * X + NOISE, discrepancy="none") == {}


def test_measurements_in_other_units_are_out_of_reach():
    message = warnings_of(15 * X, sd=0.1)["out-of-reach"]
    assert "The furthest, 15 mm, is 13 mm above" in message


def test_measurements_far_past_a_bound_are_named_and_not_held():
    task = fitted(1)
    space = replace(task.space, outputs=(Output("y", "mm", high=0.5),))
    task = replace(task, space=space, observations=measured(X, 1.5 * X + NOISE, sd=0.01))
    with collected() as warnings:
        checked(task, steps.calibrate(task, np.random.default_rng(0), Runtime()))
    found = {each.kind: each.message for each in warnings}
    assert set(found) == {"past-bound", "left-out"}
    assert "past its `max`, as far as 1.5 mm (13 of 20" in found["past-bound"]


def test_a_parameter_with_no_effect_is_left_at_its_prior():
    found = warnings_of(1.5 * X + NOISE, parameters=2)
    assert list(found) == ["at-prior"]
    assert "leave t1 at the prior" in found["at-prior"]


def test_a_method_that_cannot_predict_left_out_measurements_is_doubted():
    fixed = {"extra_noise": {"distribution": "log-normal", "median": 0.01, "sd": 0.01}}
    found = warnings_of(1.5 * X + 0.035 * np.sin(12 * X), discrepancy="none", priors=fixed)
    assert list(found) == ["left-out"]
