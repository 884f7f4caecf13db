"""A θ that fits the measurements roughly: where chains start, and the discrepancy is shaped."""

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.grouping import distinct, end_to_end
from mmu_cli.methods.bayes.terms import OutputData
from mmu_cli.methods.emulator import from_unit, to_unit
from mmu_cli.methods.parameter_priors import unit_prior
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.space import Space
from mmu_cli.problem.streams import stream
from mmu_cli.sampling.constraints import allowed
from mmu_cli.sampling.priors import LOG_NORMAL, draw_values, quantiles, uniform
from mmu_cli.surface import rounded

SEARCHED_SITES = 60
MOST_SETS, BEST_SETS = 100, 4  # of runs at one θ: those that are compared, and those that are kept


def response(data: OutputData, sites: Sites, theta: Floats) -> Floats:
    """The emulator's standardised mean, (case, site), for each row of θ."""
    part, inputs = data.part, data.task.space.inputs
    if not len(sites) or not len(theta):
        return np.zeros((len(theta), len(sites)))
    firsts, setting = distinct(sites.x)
    settings = sites.x[firsts]
    x = rounded(to_unit(inputs, settings)) + np.zeros((len(theta), 1, 1))
    points = np.concatenate([x, np.repeat(theta[:, None], len(settings), axis=1)], axis=2)
    points = points.reshape(-1, points.shape[2]).take(part.columns, axis=1)
    weights = np.array([surface.mean(points) for surface in part.surfaces])
    weights = weights.reshape(len(weights), len(theta), len(settings))[..., setting]
    return np.einsum("kcs,sk->cs", weights, part.basis.at(sites.index).vectors)


def misses(data: OutputData, observations: Observations, theta: Floats) -> Floats:
    """By how much the emulator's mean exceeds measurements, standardised: (case, measurement)."""
    basis = data.part.basis.at(observations.index)
    measured = rounded((observations.value - basis.mean) / basis.scale)
    return response(data, observations, theta) - measured


def best_fit(outputs: list[OutputData]) -> Floats:
    """A θ on the unit scale that fits the measurements roughly, by a loss that has no scale."""
    space, rng = outputs[0].task.space, stream(0, "best fit")
    count = len(space.parameters)
    pool = rng.random((32 + 16 * count, count))
    for _ in range(2 + count // 2):  # generations of differential evolution
        loss = _loss(outputs, from_prior_shares(space, pool))
        elite = pool[np.argsort(loss, kind="stable")[: len(pool) // 8]]
        a, b, c = elite[rng.integers(len(elite), size=(3, len(pool) - len(elite)))]
        pool = np.vstack([elite, (a + 0.7 * (b - c)).clip(0, 1 - 1e-9)])
    return np.asarray(from_prior_shares(space, pool[:1])[0])


def best_sets(outputs: list[OutputData]) -> Floats:
    """A few unit θ (set, parameter) that were run at several settings, and fit best locally.

    The emulator is surest there, so a mode beside one is narrow, and easily missed. Those are kept
    that lie farthest from any that fits better (nearest-better clustering).
    """
    task = outputs[0].task
    run = to_unit(task.space.variables, task.emulator.design)[:, len(task.space.inputs) :]
    theta, runs = np.unique(np.nan_to_num(run, nan=0.5), axis=0, return_counts=True)
    theta = theta[runs > 1]
    theta = rounded(theta[end_to_end(len(theta), MOST_SETS)])
    if not theta.size:
        return theta[:0]
    theta = theta[np.argsort(_loss(outputs, theta), kind="stable")[: max(len(theta) // 2, 8)]]
    apart = np.linalg.norm(theta[:, None] - theta, axis=2)
    apart[np.triu_indices(len(theta))] = np.inf
    return theta[np.argsort(-apart.min(axis=1), kind="stable")[:BEST_SETS]]


def from_prior_shares(space: Space, shares: Floats) -> Floats:
    """The unit θ at these quantiles (case, parameter) of the priors, which may span decades."""
    priors = [unit_prior(each, uniform()) for each in space.parameters]
    return np.reshape(list(map(draw_values, priors, shares.T)), shares.T.shape).T


def nudged(data: OutputData, theta: Floats, step: float) -> Floats:
    """θ with each of `continuous_parameters` moved in turn, by a share of its prior's width.

    One whose prior is in its logarithm is moved in that. Returns (moved parameter, parameter).
    """
    parameters, moving = data.task.space.parameters, continuous_parameters(data)
    moved = np.tile(theta, (len(moving), 1))
    for row, at in enumerate(moving):
        prior = unit_prior(parameters[at], uniform())
        width = np.ptp(quantiles(prior, np.array([0.01, 0.99])))
        if prior.kind == LOG_NORMAL:
            moved[row, at] += (theta[at] + prior.shift) * np.expm1(step * width)
        else:
            moved[row, at] += step * width
    return moved


def continuous_parameters(data: OutputData) -> list[int]:
    """The positions of those that the output's simulator takes."""
    space = data.task.space
    taken = [column - len(space.inputs) for column in data.part.columns]
    return [at for at in taken if at >= 0 and not space.parameters[at].levels]


def _loss(outputs: list[OutputData], theta: Floats) -> Floats:
    space = outputs[0].task.space
    loss = sum(_misfit(data, theta) for data in outputs if len(data.observations))
    return np.asarray(loss + 1e9 * ~allowed(space, from_unit(space.parameters, theta)))


def _misfit(data: OutputData, theta: Floats) -> Floats:
    observations = data.observations
    some = observations.take(slice(None, None, 1 + len(observations) // SEARCHED_SITES))
    miss = misses(data, some, theta)
    typical = np.median(np.abs(miss), axis=0)
    floor = data.stated_sd(some)[:, 0] ** 2 + (0.3 * typical) ** 2 + 1e-20
    return np.log1p(miss**2 / floor).sum(axis=1)
