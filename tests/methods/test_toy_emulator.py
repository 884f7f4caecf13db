"""A kind of emulator that the product has never heard of, defined here and nowhere else."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from problems import latin, measured, method, runs_of, sites_at, solve, task_of, unit_space
from specs import small_spec, write_spec

from mmu_cli.arrays import Floats
from mmu_cli.methods.emulators import EmulatorOptions
from mmu_cli.surface import Surface

pytestmark = pytest.mark.filterwarnings("ignore:Code running in object mode")


def terms(points):
    return np.column_stack([np.ones(len(points)), points])


@dataclass(frozen=True)
class Plane(Surface):
    """Least squares."""

    coefficients: Floats
    spread: Floats
    left_out: Floats

    def mean(self, points):
        return terms(points) @ self.coefficients

    def covariance(self, left, right):
        return terms(left) @ self.spread @ terms(right).T

    def held_out(self):
        return self.left_out[0], self.left_out[1]


class PlaneOptions(EmulatorOptions):
    kind: Literal["plane"] = "plane"
    noise: float = 0.001

    def fit(self, training, rng, runtime):
        design, values = terms(training.points), training.values
        inverse = np.linalg.inv(design.T @ design)
        coefficients = inverse @ design.T @ values
        free = 1 - np.diag(design @ inverse @ design.T)
        left_out = [values - (values - design @ coefficients) / free, self.noise**2 / free]
        return Plane(coefficients, self.noise**2 * inverse, np.array(left_out))


def test_a_study_calibrates_with_it(mmu):
    Path("line.py").write_text("def line(x, a=0.3):\n    return 2 * x + a\n")
    chosen = {"emulator": {"kind": "plane", "noise": 1e-4}, "discrepancy": "none"}
    spec = small_spec(
        inputs={"x": {"range": [0, 1]}},
        parameters={"a": {"range": [0, 1]}},
        outputs=["y"],
        reality={"python": "line.py:line"},
        experiments={"train": {"grid": 4}, "test": {"x": [0.5]}, "noise": {"sd": 0.01}},
        simulator={"python": "line.py:line", "design": {"lhs": 10}},
        methods=[{"name": "toy", "preset": "gp", "draws": 200, **chosen}],
    )
    mmu("run", write_spec(spec), "--jobs", 1).ok()
    a = np.array([float(row["a"]) for row in mmu("export", "spec.yaml", "posterior").ok().rows])
    assert a.mean() == pytest.approx(0.3, abs=0.02)
    assert a.std() == pytest.approx(0.01 / 2, rel=0.2)


def test_its_variances_and_draws_follow_from_its_covariance():
    rng = np.random.default_rng(0)
    plane, points = Plane(np.ones(3), np.diag([1.0, 2, 3]), np.ones((2, 1))), rng.random((600, 2))
    covariance = plane.covariance(points, points)
    assert plane.predict(points)[1] == pytest.approx(np.diag(covariance))
    np.testing.assert_allclose(np.cov(plane.sample(points, 4000, rng).T), covariance, rtol=0.15)


def test_its_exception_ends_the_sampling(monkeypatch):
    space, points = unit_space(1, 1), latin(10, 2, np.random.default_rng(0))
    runs, data = runs_of(space, points, points.sum(axis=1)), measured([0.5], [1.0], sd=0.1)
    task = task_of(method("gp", emulator="plane"), space, runs, data)
    monkeypatch.setattr(Plane, "covariance", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        solve(task, sites_at([0.2]))
