"""Sobol indices against exact ones: of the estimator alone, and through both emulators."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from problems import latin, method, runs_of, unit_space

from mmu_cli.methods import steps
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.sensitivity import analyse
from mmu_cli.problem.space import Output, Variable
from mmu_cli.scoring.sobol import main_effects, sobol_indices

ISHIGAMI_MAIN, ISHIGAMI_PAIR = np.array([0.3139, 0.4424, 0.0]), 0.2437
ISHIGAMI_TOTAL = ISHIGAMI_MAIN + np.array([ISHIGAMI_PAIR, 0, ISHIGAMI_PAIR])
BRIEF = {"chains": 4, "iterations": 4000, "draws": 40}


def ishigami(cube):
    a, b, c = (np.pi * (2 * cube - 1)).T
    return (np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2)[None, :, None]


def influence_of(space, points, values, **grid):
    rng, runs = np.random.default_rng(0), runs_of(space, points, values, **grid)
    emulator = steps.fit(method("bmars", emulator=BRIEF), space, runs, rng, Runtime())
    return analyse(space, emulator, rng, Runtime()).influences[0]


def test_the_estimator_on_the_ishigami_function_itself():
    found = sobol_indices(ishigami, 3, 4096, np.random.default_rng(0))
    assert found.main[0] == pytest.approx(ISHIGAMI_MAIN, abs=0.005)
    assert found.total[0] == pytest.approx(ISHIGAMI_TOTAL, abs=0.005)
    pairs = np.zeros((3, 3))
    pairs[0, 2] = pairs[2, 0] = ISHIGAMI_PAIR
    assert found.pairs[0] == pytest.approx(pairs, abs=0.005)


def test_a_three_way_interaction_is_no_pairs():
    def product(cube):
        return np.prod(cube - 0.5, axis=1)[None, :, None]

    found = sobol_indices(product, 3, 4096, np.random.default_rng(0))
    assert found.total == pytest.approx(1, abs=0.02) and found.pairs.max() < 0.02


def test_main_effect_curves_are_conditional_means():
    grid = np.linspace(0, 1, 9)
    effects = main_effects(ishigami, np.tile(grid, (3, 1)), 1024, np.random.default_rng(0))
    wave = np.sin(np.pi * (2 * grid - 1))
    exact = [wave * (1 + 0.02 * np.pi**4) + 3.5, 7 * wave**2, np.full(9, 3.5)]
    assert effects[0, :, :, 0] == pytest.approx(np.array(exact), abs=0.02)


def test_both_emulators_give_the_ishigami_indices(mmu):
    spec = Path(__file__).parents[2] / "configs" / "ishigami.yaml"
    for command in ("run-simulator", "fit-gp", "fit-bmars"):
        mmu(command, spec).ok()
    assert mmu("export", spec, "sensitivity").code == 3
    assert "total (90%)" in mmu("sensitivity", spec).ok().out
    rows = mmu("export", spec, "sensitivity").ok().rows
    assert list(rows[0]) == ["method", "output", "variable", "kind", "mean", "q05", "q95"]
    assert [(row["method"], row["variable"], row["kind"]) for row in rows] == [
        (name, variable, kind)
        for name in ("gp", "bmars")
        for kind in ("main", "total")
        for variable in ("x1", "x2", "x3")
    ]
    exact = np.tile([*ISHIGAMI_MAIN, *ISHIGAMI_TOTAL], 2)
    assert [float(row["mean"]) for row in rows] == pytest.approx(exact, abs=0.02)
    assert all(0 <= float(row["q05"]) <= float(row["q95"]) <= 1 for row in rows)


def test_a_curves_indices_are_shares_of_its_whole_variance_and_levels_are_equally_likely():
    grid, points = np.linspace(0, 1, 11), latin(90, 3, np.random.default_rng(1))
    points[:, 0] = np.floor(3 * points[:, 0])
    inputs = (Variable("kind", 0, 2, ("a", "b", "c")),)
    space = replace(unit_space(1, 2), inputs=inputs, outputs=(Output("y", index="t"),))
    values = (points[:, :1] == 1) + 4 * points[:, 1:2] * grid
    found = influence_of(space, points, values, grid=grid)
    shares = np.array([2 / 9, np.mean(grid**2) * 16 / 12, 0])
    assert found.main[0] == pytest.approx(shares / shares.sum(), abs=0.01)
    assert found.effects[0, 0] == pytest.approx(1 + (found.grids[0] == 1), abs=0.02)


def test_fewer_runs_give_wider_intervals_and_a_constant_depends_on_nothing():
    def width(runs):
        points = latin(runs, 3, np.random.default_rng(2))
        return np.ptp(influence_of(unit_space(1, 2), points, ishigami(points)[0]).main[1:, 0])

    assert width(40) > 3 * width(400)
    points = latin(10, 2, np.random.default_rng(3))
    assert not influence_of(unit_space(1, 1), points, np.full(10, 0.1)).total.any()
