"""The universes' own physics, against slower or independent solutions."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mmu_cli.spec.loading import load_spec
from mmu_cli.stages.generate_experiments import make_experiments
from mmu_cli.workflow.simulation import make_runs

CONFIGS = Path(__file__).parents[2] / "configs"


def models(name):
    return runpy.run_path(str(CONFIGS / f"{name}.py"))


def fall_time(acceleration, height):
    def landed(time, state):
        return state[0] - height

    def change(time, state):
        return [state[1], acceleration(state[1])]

    return solve_ivp(change, (0, 20), [0, 1e-12], events=landed, rtol=1e-9, atol=1e-12).t_events[0][
        0
    ]


@pytest.mark.parametrize(
    "path", sorted(CONFIGS.glob("universes/*.yaml")), ids=lambda path: path.stem
)
def test_a_universe_has_a_modest_budget_and_runs_that_reach_its_reality(path):
    spec = load_spec(path)
    evidence, truth = make_experiments(spec, trial=0)
    simulated = make_runs(spec, trial=0, jobs=1).responses[0].values
    assert 4 <= len(np.unique(evidence.observations.experiment)) <= 16
    assert 60 <= len(simulated) <= 200
    beyond = evidence.test.x[:, 0] > evidence.observations.x[:, 0].max()
    assert beyond.all() if path.stem.endswith("_beyond") else len(evidence.test) >= 20
    assert simulated.min() < np.median(truth.test) < simulated.max()


@pytest.mark.parametrize(("height", "radius"), [(2, 0.05), (40, 0.01)])
def test_the_falling_ball_obeys_its_equation_of_motion(height, radius):
    ball = models("universes/falling_ball")

    def acceleration(speed):
        drag = 0.45 / radius * speed**2 * ball["sphere_drag"](2 * radius * speed / 1.5e-5)
        return (9.81 * 58.8 - drag) / 60.6

    real, simple = ball["real_fall"], ball["constant_drag"]
    assert real(np.array([height]), radius) == pytest.approx(
        fall_time(acceleration, height), rel=1e-4
    )
    expected = fall_time(lambda speed: 9.81 - 0.003 / radius * speed**2, height)
    assert simple(height, radius, 9.81, 0.4) == pytest.approx(expected)


def test_the_dropped_balls_curve_obeys_its_equation_of_motion():
    curve = models("features/ball_drop")["with_viscosity"](0.02)
    expected = fall_time(lambda speed: 9.81 - 0.5 * speed - 0.13125 * speed**2, 20)
    assert np.interp(20, curve["height"], curve["time"]) == pytest.approx(expected)


def test_the_pendulum_obeys_its_equation_of_motion():
    def change(time, state):
        return [state[1], -9.81 * np.sin(state[0]) - (0.1 + 0.12 * abs(state[1])) * state[1]]

    exact = solve_ivp(change, (0, 5), [np.radians(40), 0], t_eval=[1, 4.5], rtol=1e-10, atol=1e-12)
    swing = models("universes/pendulum")["wide_swing"]
    assert swing(exact.t) == pytest.approx(np.degrees(exact.y[0]), abs=1e-3)


def test_the_dense_gas_has_its_critical_point():
    pressure = models("universes/dense_gas")["peng_robinson"]
    density = 7377 / (0.3074 * 8.314 * 304.13)  # Peng and Robinson's critical compressibility
    assert pressure(304.13, density * np.array([0.98, 1, 1.02])) == pytest.approx(7.377, rel=1e-3)
