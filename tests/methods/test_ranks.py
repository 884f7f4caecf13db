"""Simulation-based calibration: with data from its own prior, the truth's rank is uniform."""

from dataclasses import replace

import numpy as np
import oracles
import pytest
from problems import break_the_sampler, latin, measured, method, runs_of, task_of, unit_space
from scipy import stats

from mmu_cli.gp.kernel import with_betas
from mmu_cli.methods.bayes import blunders
from mmu_cli.methods.bayes.calibration import set_up, target_of
from mmu_cli.sampling.priors import draw_values
from mmu_cli.sampling.sampler import Goal, sample

BEST = np.array([0.5])  # shapes are part of the scaling, which is held fixed


def template(preset):
    space, points = unit_space(1, 1), latin(10, 2, np.random.default_rng(0))
    runs = runs_of(space, points, np.sin(3 * points[:, 0] + 2 * points[:, 1]))
    observations = measured([0.1, 0.4, 0.4, 0.7, 0.9], np.zeros(5), sd=0.05)
    return task_of(method(preset), space, runs, observations)


def with_drawn_runs(task, values, rng):
    """For a joint calibrator, the runs come from the prior too."""
    model, (part,) = set_up(task, BEST).outputs[0].model, task.emulator.parts
    (sampled,), (process,) = model.sampled, part.surfaces
    if not sampled.entries:
        return task
    kernel = with_betas(process.kernel, values[sampled.betas])
    covariance = (
        oracles.correlation(kernel, process.points, process.points) / values[sampled.precision]
    )
    covariance += np.eye(len(covariance)) * (1 / values[sampled.nugget_precisions]).sum()
    process = replace(
        process, values=rng.multivariate_normal(np.zeros(len(covariance)), covariance)
    )
    return replace(
        task, emulator=replace(task.emulator, parts=(replace(part, surfaces=(process,)),))
    )


def drawn_blunders(calibration, rng):
    """From their prior, which allows no more than the list can hold."""
    (block,) = calibration.blocks
    while block.capacity:
        shares = rng.dirichlet(blunders.PRIOR_COUNTS)
        sizes = rng.choice(blunders.SIZES, len(block.measurements), p=shares)
        if np.count_nonzero(sizes) <= block.capacity:
            return rng.normal(0, sizes * block.errors.blunder_unit)
    return 0.0


def rank_of_truth(task, rng):
    values = np.array([draw_values(p, rng.random(1))[0] for p in set_up(task, BEST).layout.priors])
    task = with_drawn_runs(task, values, rng)
    calibration, basis = set_up(task, BEST), task.emulator.parts[0].basis
    mean, roles, _ = oracles.part_moments(
        calibration, calibration.outputs[0].model, task.observations, values
    )
    data = basis.mean + basis.scale * rng.multivariate_normal(mean, roles.sum(axis=0))
    data += drawn_blunders(calibration, rng)
    task = replace(task, observations=replace(task.observations, value=data))
    goal = Goal(ess=100, max_iterations=300)
    draws = sample(target_of(set_up(task, BEST)), goal, int(rng.integers(2**32)))[0]
    draws = draws[..., : len(values)]
    return (draws < values).mean(axis=(0, 1)) + rng.random(len(values)) * (draws == values).mean(
        axis=(0, 1)
    )


def least_p_value(preset, count):
    """Of tests for a shift and for a wrong spread, in each unknown and in all together."""
    task, rng = template(preset), np.random.default_rng(11)
    ranks = np.array([rank_of_truth(task, rng) for _ in range(count)])
    folded = np.abs(2 * ranks - 1)
    values = [stats.kstest(each, "uniform").pvalue for each in (*ranks.T, *folded.T)]
    values.append(stats.ttest_1samp(folded.mean(axis=1), 0.5).pvalue)
    return min(values) * len(values)


@pytest.mark.parametrize("preset", ["gp", "gpmsa", "sepia"])
@pytest.mark.parametrize("count", [30, pytest.param(600, marks=pytest.mark.study)])
def test_ranks_are_uniform(preset, count):
    assert least_p_value(preset, count) > 0.01


@pytest.mark.parametrize("preset", ["gp", "gpmsa"])
def test_ranks_expose_a_broken_sampler(preset, monkeypatch):
    break_the_sampler(monkeypatch)
    assert least_p_value(preset, 30) < 0.01
