"""A θ that fits the measurements roughly: where chains start, and the discrepancy is shaped."""

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.methods.bayes.terms import OutputData
from mmu_cli.methods.emulator import from_unit, rounded, to_unit
from mmu_cli.problem.data import Sites
from mmu_cli.problem.streams import stream
from mmu_cli.sampling.constraints import allowed

SEARCHED_SITES = 60


def response(data: OutputData, sites: Sites, theta: Floats) -> Floats:
    """The emulator's standardised mean, (case, site), for each row of θ."""
    part, inputs = data.part, data.task.space.inputs
    settings, setting = np.unique(sites.x, axis=0, return_inverse=True)
    x = rounded(to_unit(inputs, settings)) + np.zeros((len(theta), 1, 1))
    points = np.concatenate([x, np.repeat(theta[:, None], len(settings), axis=1)], axis=2)
    points = points.reshape(-1, points.shape[2]).take(part.columns, axis=1)
    weights = np.array([surface.mean(points) for surface in part.surfaces])
    weights = weights.reshape(len(weights), len(theta), len(settings))[..., setting]
    return np.einsum("kcs,sk->cs", weights, part.basis.at(sites.index).vectors)


def best_fit(outputs: list[OutputData]) -> Floats:
    """A θ on the unit scale that fits the measurements roughly, by a loss that has no scale."""
    space, rng = outputs[0].task.space, stream(0, "best fit")
    levels = np.array([len(each.levels) for each in space.parameters], dtype=int)
    pool = rng.random((32 + 16 * len(levels), len(levels)))

    def as_theta(unit: Floats) -> Floats:
        return np.where(levels > 0, np.floor(unit * levels), unit)

    for _ in range(2 + len(levels) // 2):
        theta = as_theta(pool)
        loss = sum(_misfit(data, theta) for data in outputs if len(data.observations))
        loss = loss + 1e9 * ~allowed(space, from_unit(space.parameters, theta))
        elite = pool[np.argsort(loss, kind="stable")[: len(pool) // 8]]
        a, b, c = elite[rng.integers(len(elite), size=(3, len(pool) - len(elite)))]
        pool = np.vstack([elite, (a + 0.7 * (b - c)).clip(0, 1 - 1e-9)])
    return as_theta(pool[0])


def _misfit(data: OutputData, theta: Floats) -> Floats:
    observations = data.observations
    some = observations.take(slice(None, None, 1 + len(observations) // SEARCHED_SITES))
    basis, fitted = data.part.basis.at(some.index), response(data, some, theta)
    miss = fitted - rounded((some.value - basis.mean) / basis.scale)
    typical = np.median(np.abs(miss), axis=0)
    floor = data.stated_sd(some)[:, 0] ** 2 + (0.3 * typical) ** 2 + 1e-20
    return np.log1p(miss**2 / floor).sum(axis=1)
