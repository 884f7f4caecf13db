"""Slow and obvious twins of the compiled maths."""

import numpy as np

from mmu_cli.gp import kernel as families
from mmu_cli.gp.warp import from_latent, slope_of, to_latent, warp
from mmu_cli.methods.bayes.unknowns import ONE
from mmu_cli.methods.emulator import group_of, to_unit


def _features(kernel, points):
    columns = []
    for f, (column, family) in enumerate(zip(kernel.column, kernel.family, strict=True)):
        values = points[:, column] * (column != families.RIDGE)
        if family == families.PLACED:
            values = kernel.positions[f, values.astype(int)]
        elif family != families.LEVEL:
            values = [warp(u, *kernel.bends[f]) for u in values]
        columns.append(values)
    return kernel.rate[:, None] * (columns + kernel.shear @ columns)


def correlation(kernel, left, right):
    product = np.ones((len(left), len(right)))
    both = _features(kernel, left), _features(kernel, right)
    for family, rate, (amplitude, roughness), a, b in zip(
        kernel.family, kernel.rate, kernel.shares, *both, strict=True
    ):
        d = np.abs(a[:, None] - b)
        wendland = np.maximum(1 - d / 6**0.5, 0) ** 3 * (1 + 3 * d / 6**0.5)
        blend = (1 - roughness) * (1 + d**2 / 16) ** -16 + roughness * wendland
        product *= {
            families.BLEND: 1 - amplitude + amplitude * blend,
            families.GAUSSIAN: np.exp(-(d**2)),
            families.PLACED: np.exp(-(d**2)),
            families.MATERN_5_2: (1 + 10**0.5 * d + 10 * d**2 / 3) * np.exp(-(10**0.5) * d),
            families.MATERN_3_2: (1 + 6**0.5 * d) * np.exp(-(6**0.5) * d),
            families.POWER: np.exp(-(d**kernel.power)),
            families.LEVEL: np.where(d > 0, np.exp(-(rate**2) / 2), 1),
        }[family]
    return product


def log_normal(values, covariance):
    """Without the 2π terms."""
    return -(np.linalg.slogdet(covariance)[1] + values @ np.linalg.solve(covariance, values)) / 2


def condition(covariance, known, values):
    """The mean and covariance of the entries after the first `known`, given those."""
    gain = np.linalg.solve(covariance[:known, :known], covariance[:known, known:]).T
    return gain @ values, covariance[known:, known:] - gain @ covariance[:known, known:]


def process_moments(process, points, kernel=None, variance=None, nugget=None):
    """Mean and covariance at the points, and the runs' log-likelihood."""
    shares = 1 if process.nugget_shares is None else process.nugget_shares
    runs, both = len(process.values), np.vstack([process.points, points])
    covariance = (variance or process.variance) * correlation(kernel or process.kernel, both, both)
    covariance[range(runs), range(runs)] += (nugget or process.nugget) * shares
    latent = to_latent(process.link, process.values)
    mean, left = condition(covariance, runs, latent)
    left = process.inflation * left + process.roughness * (points[:, None] == points).all(axis=2)
    slope = slope_of(process.link, mean)
    if process.local:
        here, there = _features(process.kernel, points), _features(process.kernel, process.points)
        near = (1 + ((here.T[:, None] - there.T) ** 2) @ process.local.metric) ** -4
        slope = slope * np.sqrt(near @ process.local.factors / near.sum(axis=1))
    evidence = log_normal(latent, covariance[:runs, :runs])
    return from_latent(process.link, mean), slope[:, None] * left * slope, evidence


def mixture_moments(mixture, points):
    """The best member's covariance, and the weighted mean and spread of all."""
    means, covariances, _ = zip(*(process_moments(m, points) for m in mixture.members), strict=True)
    spread = np.cov(np.transpose(means), aweights=mixture.weights, bias=True)
    return mixture.weights @ means, covariances[0] + spread, 0.0


def part_moments(calibration, model, sites, values):
    """Standardised mean, each role's covariance, and the runs' log-likelihood, over all sites."""
    space, entries = calibration.task.space, calibration.parameters.entries
    values, x, group = (
        np.append(values, 1),
        to_unit(space.inputs, sites.x),
        group_of(space, sites.x),
    )
    points = np.hstack([x, values[entries[group * (len(entries) > 1)]]])[:, model.part.columns]
    vectors = model.part.basis.at(sites.index).vectors
    mean, roles, total = np.zeros(len(x)), np.zeros((3, len(x), len(x))), 0.0
    for process, sampled, vector in zip(model.part.surfaces, model.sampled, vectors.T, strict=True):
        chosen = ()
        if sampled.entries:
            nugget = sampled.nugget_weights @ (1 / values[sampled.nugget_precisions])
            kernel = families.with_betas(process.kernel, values[sampled.betas])
            chosen = kernel, 1 / values[sampled.precision], nugget
        moments = process_moments if chosen else mixture_moments
        own, covariance, evidence = moments(process, points, *chosen)
        mean, total = mean + vector * own, total + evidence * bool(chosen)
        roles[0] += np.outer(vector, vector) * covariance
    together = sites.experiment[:, None] == sites.experiment
    apart = group * calibration.task.method.discrepancy.per_group
    along = np.eye(len(x))
    if sites.correlation_length.any():
        along = together * np.exp(
            -np.abs(sites.index[:, None] - sites.index) / sites.correlation_length
        )
    reach = {"site": along, "experiment": together, "all": 1.0, "group": apart[:, None] == apart}
    reach["smooth"] = _smoothness(model.kernel, x, values) * (apart[:, None] == apart)
    for term in model.terms_at(sites, True):
        roles[term.role] += (
            np.prod(values[list(term.entries)]) ** term.power
            * term.loadings
            @ term.loadings.T
            * reach[term.scope]
        )
    return mean, roles, total


def _smoothness(smoothness, x, values):
    kernel = families.with_betas(smoothness.kernel, values[smoothness.betas])
    bends, family = kernel.bends.copy(), kernel.family.copy()
    bends[:, 0] = smoothness.bent + values[smoothness.bends] * (smoothness.bends != ONE)
    if smoothness.family != ONE:
        family[family != families.LEVEL] = values[smoothness.family]
    return correlation(kernel._replace(bends=bends, family=family), x, x)


def joint_moments(calibration, sites, values):
    """In the user's units, over every site of every output: mean, each role's covariance, and the
    runs' log-likelihood. The first sites are the task's own measurements."""
    space, observations = calibration.task.space, calibration.task.observations
    mean, roles, total = np.zeros(len(sites)), np.zeros((3, len(sites), len(sites))), 0.0
    for output in calibration.outputs:
        at = np.flatnonzero(output.model.part.serves(space, sites))
        own, covariances, evidence = part_moments(calibration, output.model, sites.take(at), values)
        basis = output.model.part.basis.at(sites.index[at])
        mean[at], total = basis.mean + basis.scale * own, total + evidence
        roles[:, at[:, None], at] = basis.scale**2 * covariances
    count = len(observations)
    stated = np.outer(observations.sd, observations.sd) * (1 - np.eye(count))
    if calibration.task.method.preset == "gpmsa":  # it ignores what is stated
        return mean, roles, total
    if observations.correlation is not None:
        roles[2, :count, :count] += stated * observations.correlation
    if observations.output_correlation is not None:
        between = observations.output_correlation[observations.output][:, observations.output]
        together = observations.experiment[:, None] == observations.experiment
        roles[2, :count, :count] += stated * between * together
    return mean, roles, total


def log_likelihood(calibration, values, shifts=0.0):
    """Of every measurement less its shift, with nothing reduced and nothing kept."""
    observations = calibration.task.observations
    mean, roles, evidence = joint_moments(calibration, observations.sites, values)
    return evidence + log_normal(observations.value - shifts - mean, roles.sum(axis=0))
