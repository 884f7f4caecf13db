"""The compiled likelihood and predictions against dense formulas over every measurement."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numba
import numpy as np
import oracles
import pytest
from problems import crossed, latin, measured, method, runs_of, sites_at, task_of, unit_space
from scipy import stats
from scipy.linalg import block_diag

from mmu_cli.methods import steps
from mmu_cli.methods.bayes import linearised
from mmu_cli.methods.bayes.calibration import set_up, shifts_in, target_of
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.sampling.chain import evaluate
from mmu_cli.sampling.priors import log_densities, quantiles, table_of, values_of
from mmu_cli.sampling.sampler import Chains


def replicated(rng):
    """Two outputs, replicates with two stated sds, and a shared bias."""
    space, points = unit_space(2, 2, ("y", "z")), latin(30, 4, rng)
    runs = runs_of(space, points, np.sin(9 * points).sum(axis=1), np.exp(np.cos(7 * points).sum(1)))
    x = np.tile(rng.random((4, 2)), (5, 1))
    given = {"output": np.arange(20) // 12, "sd": np.repeat([0.1, 0.1, 0.2, 0.3, 0.3], 4)}
    return space, runs, measured(x, rng.normal(size=20), bias_sd=0.05, **given)


def curves(rng):
    """A crossed design, and curves on grids of their own with correlated errors."""
    space = replace(unit_space(1, 1), outputs=(Output("y", index="t"),))
    points, grid = crossed(np.linspace(0, 1, 4), np.linspace(0, 1, 5)), np.linspace(0, 1, 9)
    values = (
        np.sin(9 * points[:, [0]] + 11 * points[:, [1]] ** 2)
        + np.cos(8 * points[:, [1]] * points[:, [0]]) * grid
    )
    experiment = rng.permutation(np.repeat([0, 1, 2], [30, 2, 12]))
    x, index = np.array([0.2, 0.2, 0.7])[experiment], rng.random(44)
    given = {"index": index, "experiment": experiment, "sd": 0.1, "correlation_length": 0.1}
    return (
        space,
        runs_of(space, points, values, grid=grid),
        measured(x, rng.normal(size=44), **given),
    )


def grouped(rng):
    """Three groups, one of them new; a categorical parameter; and each kind of link."""
    inputs = Variable("site", 0, 2, ("a", "b", "new")), Variable("x", 0, 1)
    kind = Variable("kind", 0, 1, ("p", "q"), link="independent")
    space = Space(inputs, (kind, Variable("t", 0, 1, link="hierarchical")), (Output("y"),), group=0)
    points = np.column_stack(
        [np.full(30, np.nan), rng.random(30), np.arange(30) % 2, rng.random(30)]
    )
    runs = runs_of(space, points, np.sin(15 * points[:, 1] * points[:, 3]) + points[:, 2])
    x = np.column_stack([np.arange(8) % 2, rng.random(8)])
    return space, runs, measured(x, rng.normal(size=8))


def fronted(rng):
    """A front whose place depends on θ, which `gp` follows with a shear."""
    space, points = unit_space(1, 2), latin(60, 3, rng)
    values = np.abs(points[:, 0] - 0.3 - 0.4 * points[:, 1]) + points[:, 2]
    return space, runs_of(space, points, values), measured(rng.random(6), rng.random(6), sd=0.1)


def correlated_outputs(rng):
    """Replicates of two outputs whose errors go together, with one value missing."""
    space, runs, _ = replicated(rng)
    x, experiment = np.tile(rng.random((3, 2)), (4, 1))[1:], np.tile(np.arange(6), 2)[1:]
    given = {"output": (np.arange(12) // 6)[1:], "experiment": experiment, "sd": 0.2}
    observations = measured(x, rng.normal(size=11), **given)
    return space, runs, replace(observations, output_correlation=np.array([[1, -0.8], [-0.8, 1]]))


def replicated_curves(rng):
    """Three curves that were measured alike, two more elsewhere, and one on a grid of its own."""
    space, runs, _ = curves(rng)
    experiment, grid = np.repeat(np.arange(6), 5), rng.random(5)
    x, index = np.array([0.2, 0.7, 0.2, 0.2, 0.7, 0.7])[experiment], [*grid] * 5 + [*rng.random(5)]
    given = {"index": index, "experiment": experiment, "sd": 0.1, "correlation_length": 0.1}
    return space, runs, measured(x, rng.normal(size=30), **given).take(rng.permutation(30))


def dense(rng):
    """Curves with a covariance between all of their values."""
    space, runs, observations = curves(rng)
    correlation = np.corrcoef(rng.normal(size=(44, 60)) + rng.normal(size=60))
    given = {"sd": rng.uniform(0.05, 0.2, 44), "correlation_length": np.zeros(44)}
    return space, runs, replace(observations, correlation=correlation, **given)


@cache
def calibration_of(problem, preset):
    return set_up(task_of(method(preset, draws=20_000), *problem(np.random.default_rng(2))))


def prior_points(calibration, count):
    rng = np.random.default_rng(3)
    return np.column_stack(
        [quantiles(p, rng.uniform(0.1, 0.9, count)) for p in calibration.layout.priors]
    )


def log_prior(calibration, x, values):
    table, x = table_of(calibration.layout.priors), x.copy()
    for size, prior in enumerate(target_of(calibration).priors):
        x[size] -= np.log(np.linalg.norm(values[size + 1 :][: prior.parts]) or 1)
    total = sum(log_densities(row, x[[i]])[0] for i, row in enumerate(table))
    for own, mean, precision in values[calibration.parameters.members]:
        sd = precision**-0.5
        total += stats.truncnorm.logpdf(own, -mean / sd, (1 - mean) / sd, mean, sd)
    return total


def some_blunders(calibration, count):
    """Lists with up to this many blunders in each block."""
    lists, rng = [np.zeros(0)], np.random.default_rng(count)
    for block in calibration.blocks:
        listed, own = np.zeros((block.capacity, 3)), min(count, block.capacity)
        which = np.sort(rng.choice(len(block.measurements), own, replace=False))
        listed[:own] = np.column_stack([which, rng.normal(size=own), np.ones(own)])
        lists.append(listed.ravel())
    return np.concatenate(lists)


def shifts_of(calibration, draws):
    shifts = np.zeros((len(draws), len(calibration.task.observations)))
    if found := shifts_in(calibration, draws):
        shifts[found.draw, found.measurement] = found.shift
    return shifts


every_case = pytest.mark.parametrize(
    "problem", [replicated, curves, grouped, fronted, correlated_outputs, replicated_curves, dense]
)
every_preset = pytest.mark.parametrize("preset", ["gp", "gpmsa", "sepia"])


def test_the_front_has_a_ridge():
    (mixture,) = calibration_of(fronted, "gp").task.emulator.parts[0].surfaces
    assert mixture.members[0].shear.any()


@every_case
@every_preset
def test_density_as_one_entry_after_another_changes(problem, preset):
    calibration = calibration_of(problem, preset)
    first, second = prior_points(calibration, 2)
    points = np.vstack([first, np.where(np.eye(len(first)), second, first), second, first])
    target = target_of(calibration)
    values = values_of(table_of(target.priors), points)
    lists = np.array([some_blunders(calibration, row % 3) for row in range(len(points))])
    found = evaluate(target.new_model(), np.hstack([points, lists]))
    shifts = shifts_of(calibration, np.hstack([points, lists]))
    expected = np.array(
        [
            oracles.log_likelihood(calibration, v, shift) + log_prior(calibration, x, v)
            for x, v, shift in zip(points, values, shifts, strict=True)
        ]
    )
    assert found - found[0] == pytest.approx(expected - expected[0], rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_integrating_out_a_linear_theta(seed):
    rng = np.random.default_rng(seed)
    centres, (mean, sd) = rng.uniform(0.2, 1, (2, 2, 1 + seed))
    slopes = [rng.normal(size=(2, len(sd) + 1, rows)) for rows in (5, 2)]
    slopes[0][0, -1] = slopes[1][0, -1] = 0
    roots = [np.tril(rng.normal(size=(rows, rows))) + 4 * np.eye(rows) for rows in (5, 2)]
    residuals = [rng.normal(size=rows) for rows in (5, 2)]
    model = linearised.new_linearised(centres, slopes, mean, sd)
    for b, (root, own) in enumerate(zip(roots, residuals, strict=True)):
        block = SimpleNamespace(residual=np.linalg.solve(root, own), first_column=[0] * len(own))
        linearised.inform(model, b, block, root)
    noise, residual = block_diag(*(root @ root.T for root in roots)), np.concatenate(residuals)
    total = stats.multivariate_normal(cov=noise).logpdf(residual) - np.log(sd).sum()
    total += linearised.log_integral(model)
    found, log_weights = np.zeros((2, len(sd) + 1, len(sd))), np.zeros(2)
    linearised.set_normals(model, found, log_weights)

    for k, own in enumerate(np.concatenate(slopes, axis=2)):
        slope, apart = own[:-1].T, residual - own[-1] - (mean - centres[k]) @ own[:-1]
        whole = noise + slope * sd**2 @ slope.T
        evidence = stats.multivariate_normal(cov=whole).logpdf(apart)
        assert total + log_weights[k] == pytest.approx(evidence)
        expected = mean + sd**2 * (slope.T @ np.linalg.solve(whole, apart))
        assert np.linalg.solve(found[k, :-1].T, found[k, -1]) == pytest.approx(expected)


def test_the_collapsed_density_of_a_linear_simulator_is_nearly_the_exact_one():
    rng = np.random.default_rng(0)
    space, points, x = unit_space(1, 2, ("y", "z")), latin(30, 3, rng), latin(8, 1, rng)
    runs = runs_of(space, points, points[:, 0] * 3 + points[:, 1], points @ [1, 1, -2])
    values = np.concatenate([3 * x[:, 0] + 0.4, x[:, 0] - 0.6]) + rng.normal(0, 0.02, 16)
    output, experiment = np.divmod(np.arange(16), 8)
    data = measured(np.tile(x, (2, 1)), values, sd=0.02, output=output, experiment=experiment)
    chains = Chains(target_of(set_up(task_of(method("gp"), space, runs, data))), seed=0, jobs=1)
    assert chains.advance(chains.start(), 100, keep=0).collapsed > 0.9


def at_one_draw(calibration, count):
    """A task that draws `count` predictions, a posterior of one draw, and that draw's values."""
    values = values_of(table_of(calibration.layout.priors), prior_points(calibration, 1))
    latents = some_blunders(calibration, 1)[None]
    stored = {"prior_draws": values, "best_fit": calibration.best_fit}
    stored["blunders"] = shifts_in(calibration, np.hstack([values, latents]))
    unknowns, task = tuple(calibration.layout.unknowns), calibration.task
    task = replace(task, method=task.method.model_copy(update={"draws": count}))
    posterior = BayesPosterior(unknowns, values[None], np.ones((1, 1)), **stored)
    return task, posterior, values[0], shifts_of(calibration, np.hstack([values, latents]))[0]


def exact_reality(calibration, new, values, shifts):
    """The mean and covariance of reality at new sites, given the measurements."""
    observations = calibration.task.observations
    known, old = len(observations), vars(observations.sites)
    both = Sites(**{name: np.concatenate([old[name], each]) for name, each in vars(new).items()})
    mean, roles, _ = oracles.joint_moments(calibration, both, values)
    covariance = roles.sum(axis=0)
    covariance[known:] = roles[:2].sum(axis=0)[known:]
    covariance[:, known:] = covariance[known:].T
    miss = observations.value - shifts - mean[:known]
    shift, covariance = oracles.condition(covariance, known, miss)
    return mean[known:] + shift, covariance


ON_CURVES = sites_at([0.3, 0.3, 0.8], index=[0.1, 0.9, 0.5], experiment=[50, 50, 51], sd=0.1)
NEW_SITES = {
    curves: replace(ON_CURVES, correlation_length=np.full(3, 0.1)),
    replicated_curves: replace(ON_CURVES, correlation_length=np.full(3, 0.1)),
    dense: ON_CURVES,
    grouped: sites_at([[0, 0.3], [2, 0.3], [2, 0.5]], experiment=[50, 51, 52]),
    correlated_outputs: sites_at(
        [[0.5, 0.5], [0.5, 0.5], [0.2, 0.9]], output=[0, 1, 1], experiment=[50, 50, 51], sd=0.2
    ),
}


@pytest.mark.parametrize("problem", NEW_SITES)
@every_preset
def test_draws_of_reality_have_the_conditional_moments(problem, preset):
    calibration, new, count = calibration_of(problem, preset), NEW_SITES[problem], 10_000
    task, posterior, values, shifts = at_one_draw(calibration, count)
    mean, covariance = exact_reality(calibration, new, values, shifts)
    draws = steps.predict(task, posterior, new, np.random.default_rng(0), Runtime()).of("reality")
    white = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mean).T)
    assert np.abs(white.mean(axis=1)).max() < 4 / count**0.5
    assert np.cov(white) == pytest.approx(np.eye(3), abs=4 / (count / 2) ** 0.5)


@pytest.mark.parametrize(
    ("problem", "preset"), [(replicated, "gp"), (replicated, "gpmsa"), (grouped, "gp")]
)
@pytest.mark.parametrize("size", [600, pytest.param(5000, marks=pytest.mark.study)])
def test_draws_at_many_points_are_joint(problem, preset, size):
    """The variances of points, of differences between far and near ones, and of their mean."""
    calibration, rng, count = calibration_of(problem, preset), np.random.default_rng(4), 2000
    x = rng.random((size, 2))
    if problem is grouped:
        x[:, 0] = np.arange(size) % 2 * 2
    new = sites_at(x, experiment=100 + np.arange(size), sd=0.1)
    task, posterior, values, shifts = at_one_draw(calibration, count)
    mean, covariance = exact_reality(calibration, new, values, shifts)
    draws = steps.predict(task, posterior, new, rng, Runtime()).of("reality") - mean
    some, eye = np.arange(40), np.eye(size)
    nearest = np.argsort(((x[some, None] - x) ** 2).sum(axis=2), axis=1)[:, 1]
    contrasts = np.vstack(
        [eye[some], eye[some] - eye[-1 - some], eye[some] - eye[nearest], eye.sum(0)]
    )
    z = draws @ contrasts.T / np.sqrt((contrasts @ covariance * contrasts).sum(axis=1))
    assert np.abs(z.mean(axis=0)).max() < 4.5 / count**0.5
    assert (np.abs((z**2).mean(axis=0) - 1) < 4.5 * (z**2).std(axis=0) / count**0.5).all()
    assert np.mean(np.abs(z) < 1.645) == pytest.approx(0.9, abs=0.02)


def test_a_posterior_of_another_model_is_refused():
    task, posterior, _, _ = at_one_draw(calibration_of(grouped, "gp"), 20)
    swapped = replace(posterior, unknowns=posterior.unknowns[::-1])
    with pytest.raises(ValueError, match="not of this method"):
        steps.predict(task, swapped, NEW_SITES[grouped], np.random.default_rng(0), Runtime())


def test_all_of_these_share_one_compiled_density():
    kinds = set()
    for problem in (replicated, curves, grouped):
        for preset in ("gp", "gpmsa", "sepia"):
            calibration = calibration_of(problem, preset)
            target = target_of(calibration)
            point = np.append(prior_points(calibration, 1), some_blunders(calibration, 0))
            assert np.isfinite(evaluate(target.new_model(), point[None])).all()
            kinds.add(numba.typeof(target.new_model().record))
    assert len(kinds) == 1
