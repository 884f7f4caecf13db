"""Seeds, replicates and stated errors of a simulator whose runs at one point differ."""

import numpy as np
import pytest
from specs import small_spec

from mmu_cli.methods.runtime import Runtime
from mmu_cli.spec.loading import load_spec
from mmu_cli.workflow.cross_validation import _refits
from mmu_cli.workflow.simulation import make_runs
from mmu_cli.workflow.tables.columns import simulations_rows


@pytest.mark.parametrize(
    "keys",
    [
        {"python": "model.py:model"},
        {"python": "model.py:model", "vectorised": True},
        {"command": ["sh", "-c", 'echo {seed} > "{results}"']},
    ],
)
def test_each_replicate_has_a_seed_of_its_own_and_keeps_it(project, simulated, keys):
    (project.folder / "model.py").write_text("def model(x, k, seed): return seed")
    two = simulated(project.spec(None, [1, 2], replicates=2, **keys))
    three = simulated(project.spec(None, [1, 2], replicates=3, **keys), "--force")
    assert len(set(three)) == 6 and all(0 < seed < 2**31 for seed in three)
    assert three[0:2] + three[3:5] == two


def test_more_replicates_cost_only_the_new_ones(project, simulated):
    project.model()
    for count in (1, 3):
        assert simulated(project.spec(xs=[1], replicates=count)) == [2] * count
    assert len(project.calls()) == 3


def test_a_seed_that_is_fixed_stays_fixed(project, simulated):
    project.model("return seed", "x, k, seed=7")
    assert simulated(project.spec(xs=[1])) == [7]
    assert simulated(project.spec(xs=[1], stochastic=True, constants={"seed": 8})) == [8]
    assert simulated(project.spec(xs=[2], stochastic=True)) != [7]


@pytest.mark.parametrize(
    ("output", "returned", "sd"),
    [
        ({}, "{'y': x, 'y_sd': x / 10}", [[0.1], [0.2]]),
        ({"index": "t"}, "{'t': [1, 0], 'y': [1, 2], 'y_sd': [x, 0]}", [[0, 1], [0, 2]]),
    ],
)
def test_the_runs_carry_the_error_that_the_code_states(project, output, returned, sd):
    project.model(f"return {returned}")
    (project.folder / "curve.csv").write_text("x,t,y\n1,1,2\n")
    sections = {"outputs": {"y": output}, "experiments": {"train": {"table": "curve.csv"}}}
    spec = load_spec(project.spec(xs=[1, 2], sections=sections, stochastic=True))
    runs = make_runs(spec, None, 1)
    assert (runs.stochastic, runs.responses[0].sd.tolist()) == (True, sd)
    assert simulations_rows(spec, runs)["y_sd"].tolist() == [each for row in sd for each in row]


def test_replicates_of_a_deterministic_model_are_refused(mmu, project):
    result = mmu("run-simulator", project.spec(stochastic=False, replicates=2))
    assert (result.code, "not stochastic" in result.err) == (2, True)


def test_a_refitted_emulator_allows_for_the_noise_of_the_runs_that_it_predicts(mmu):
    def noisy(width, D, sigma_a, seed):
        return width * D + np.random.default_rng(seed).normal(0, 0.3)

    simulator = {"python": noisy, "stochastic": True, "design": {"lhs": 60}}
    spec = load_spec(small_spec(simulator=simulator))
    [refit] = _refits(spec, spec.methods[0], make_runs(spec, None, 1), Runtime())
    z = (refit.check.actual - refit.check.mean) / refit.check.sd
    assert 0.7 < z.std() < 1.4
