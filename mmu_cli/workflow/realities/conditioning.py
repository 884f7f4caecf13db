"""Condition a family of model error, and the parameters with it, on the real measurements.

Given its hyperparameters an error is Gaussian, and so are the parameters once the simulator is
linearised in them. Only the hyperparameters are therefore sampled, by adaptive importance sampling
(Cappé and others, 2004). After each round the simulator is linearised afresh, by regression over
the parameters that are then plausible; what the regression leaves counts as further error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import logsumexp, softmax

from mmu_cli.arrays import Floats
from mmu_cli.methods.emulator import group_of
from mmu_cli.workflow.realities.families import Family
from mmu_cli.workflow.realities.measurements import Candidates, MeasuredOutput

ROUNDS, CANDIDATES, KEPT = 6, 128, 32  # the last round has twice the candidates
# Before a proposal is fitted, the weights are tempered, by this power at a time, until their
# effective sample size is this share of the candidates.
TEMPERING, EFFECTIVE_SHARE = 0.7, 0.15
DRAWS, DRAWS_A_PARAMETER = 24, 4  # the fewest over which the simulator is linearised
WIDER, NARROWEST = 1.2, 0.02  # a proposal's sd beside the weighted candidates', and its least
BY_CHANCE = 2.5  # standard errors: a proposal that is this near to the prior is the prior
WAVES = 64, 256  # Fourier features while weighing: twice the distinct sites, within these bounds


@dataclass(frozen=True)
class Linearised:
    """One output's measured rows: `residual` ≈ `jacobian` @ factors + errors.

    `emulator` is the covariance of the emulator's error, and `curvature` that of the line's.
    """

    residual: Floats  # (row,)
    jacobian: Floats  # (row, factor)
    emulator: Floats  # (row, row)
    curvature: Floats

    def information(self, covariance: Floats) -> Floats:
        """What the rows say of the parameters' factors, given the other errors' covariance.

        `covariance` is (..., row, row). The result is (..., factor + 1, factor + 1): the
        likelihood's precision, bordered by its product with the mean.
        """
        both = np.column_stack([self.jacobian, self.residual])
        return both.T @ np.linalg.solve(covariance + self.emulator + self.curvature, both)


@dataclass(frozen=True)
class Conditioned:
    """A family given the measurements: equally likely hyperparameters of each output's error.

    `evidence` is the log probability density of the measurements under it. With several outputs it
    is the sum of each one's given the others.
    """

    family: Family
    scores: Sequence[Floats]  # for each output, (candidate, score)
    linearised: Sequence[Linearised]
    evidence: float


def condition(
    outputs: Sequence[MeasuredOutput], family: Family, rng: np.random.Generator
) -> Conditioned:
    """The posterior of one family's hyperparameters, given every output's measurements."""
    parameters = outputs[0].parameters
    factors = parameters.loadings.shape[2]
    repeats = 1 + (DRAWS + DRAWS_A_PARAMETER * len(parameters.space.parameters)) // KEPT
    theta = parameters.some_calibrated(repeats * KEPT, rng)
    proposals = [np.tile([[0.0], [1.0]], each.score_count(family)) for each in outputs]
    information = np.zeros((len(outputs), KEPT, factors + 1, factors + 1))
    kept, evidence, seed = list(proposals), np.zeros(len(outputs)), int(rng.integers(2**62))
    for round_ in range(ROUNDS):
        linearised = [_linearised(each, theta) for each in outputs]
        count = 2 * CANDIDATES if round_ == ROUNDS - 1 else CANDIDATES
        for at, (output, line) in enumerate(zip(outputs, linearised, strict=True)):
            normals = rng.standard_normal((count, proposals[at].shape[1]))
            scores = proposals[at][0] + proposals[at][1] * normals
            waves = int(np.clip(2 * len(output.domain), *WAVES))
            candidates = Candidates(family, scores, seed, waves)
            covariance = output.error_covariance(candidates) + output.noise_covariance(candidates)
            others = (information.sum(axis=0) - information[at]).mean(axis=0)
            log_weight = _log_evidence(line, covariance, others)
            log_weight += ((normals**2 - scores**2) / 2 + np.log(proposals[at][1])).sum(axis=1)
            evidence[at] = logsumexp(log_weight) - np.log(count)
            chosen = rng.choice(count, KEPT, p=softmax(log_weight))
            kept[at], information[at] = scores[chosen], line.information(covariance[chosen])
            proposals[at] = _next_proposal(scores, log_weight)
        drawn = [draw_factors(each, repeats, rng) for each in information.sum(axis=0)]
        like = parameters.some_calibrated(len(theta), rng)
        theta = parameters.values(parameters.scores(np.vstack(drawn)), like)
    return Conditioned(family, kept, linearised, float(evidence.sum()))


def draw_factors(information: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draws (draw, factor) of the parameters' factors, from their prior and this information."""
    mean, root = _posterior(information)
    return mean + rng.standard_normal((count, len(mean))) @ root.T


def log_density(residuals: Floats, covariance: Floats) -> Floats:
    """The log density of a normal with mean 0 at residuals (draw, row), less its constant."""
    root, failed = lapack.dpotrf(covariance, lower=True, clean=False)
    if failed:
        return np.full(len(residuals), -1e300)
    whitened = lapack.dtrtrs(root, residuals.T, lower=True)[0]
    return -(whitened**2).sum(axis=0) / 2 - np.log(root.diagonal()).sum()


def _posterior(information: Floats) -> tuple[Floats, Floats]:
    """The factors' mean, and a root of their covariance."""
    precisions, vectors = np.linalg.eigh(information[:-1, :-1])
    root = vectors / np.sqrt(1 + precisions.clip(min=0))
    return root @ (root.T @ information[:-1, -1]), root


def _log_evidence(line: Linearised, covariances: Floats, others: Floats) -> Floats:
    """Of each candidate, with the parameters integrated out given the other outputs."""
    mean, root = _posterior(others)
    reach = line.jacobian @ root
    common = reach @ reach.T + line.emulator + line.curvature
    residual = (line.residual - line.jacobian @ mean)[None]
    return np.concatenate([log_density(residual, each + common) for each in covariances])


def _linearised(output: MeasuredOutput, theta: Floats) -> Linearised:
    """By regression on each group's own normal scores, over draws (draw, group, parameter)."""
    simulator, parameters, rows = output.simulator, output.parameters, output.rows
    values, scores = simulator.mean(rows, theta), parameters.scores_of(theta)
    residual, jacobian = np.empty(len(rows)), np.empty((len(rows), parameters.loadings.shape[2]))
    left, group = values - values.mean(axis=0), group_of(simulator.space, rows.x)
    for number in np.unique(group):
        own, centre = group == number, scores[:, number].mean(axis=0)
        centred = scores[:, number] - centre
        gradient = np.linalg.lstsq(centred, left[:, own], rcond=1e-9)[0]
        left[:, own] -= centred @ gradient
        residual[own] = rows.value[own] - values[:, own].mean(axis=0) + centre @ gradient
        jacobian[own] = gradient.T @ parameters.loadings[number]
    middle = theta[((scores - scores.mean(axis=0)) ** 2).sum(axis=(1, 2)).argmin()]
    features = simulator.error_features(rows, middle, simulator.errors(rows, middle))
    return Linearised(residual, jacobian, features @ features.T, left.T @ left / len(left))


def _next_proposal(scores: Floats, log_weight: Floats) -> Floats:
    """The means and sds (2, score) of independent normals that fit the weighted candidates."""
    weight = softmax(log_weight)
    while (effective := 1 / (weight @ weight)) < EFFECTIVE_SHARE * len(weight):
        log_weight = TEMPERING * np.maximum(log_weight - log_weight.max(), -1e12)
        weight = softmax(log_weight)
    mean = weight @ scores
    sd = np.sqrt(weight @ (scores - mean) ** 2)
    chance = BY_CHANCE / np.sqrt(effective)
    is_prior = (np.abs(mean) < chance) & (np.abs(sd - 1) < chance / np.sqrt(2))
    return np.where(is_prior, [[0.0], [1.0]], [mean, np.clip(WIDER * sd, NARROWEST, WIDER)])
