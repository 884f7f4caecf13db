"""One reality drawn from a conditioned family, and a trial's measurements of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.measurement_errors import absolute_sd, relative_sd, unit_errors
from mmu_cli.problem.data import Sites
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.results import Scatter
from mmu_cli.problem.streams import stream
from mmu_cli.sampling.constraints import allowed
from mmu_cli.workflow.manufacture.noise import jointly
from mmu_cli.workflow.questions.draws import answer_draws
from mmu_cli.workflow.questions.queries import Query
from mmu_cli.workflow.realities.conditioning import Conditioned, draw_factors, log_density
from mmu_cli.workflow.realities.measurements import Candidates, MeasuredOutput
from mmu_cli.workflow.realities.simulator import EmulatorError
from mmu_cli.workflow.tables.sites import with_values

PROPOSALS = 48  # of the parameters, from the linearised simulator; one is kept by the exact one
WAVES = 256  # Fourier features of a drawn error
SITES_AT_ONCE = 4096
TEST_REPLICATES = 4  # fresh measurements at each test site


@dataclass(frozen=True)
class DrawnOutput:
    """One output of a reality: a function drawn from the emulator, plus a model error."""

    measured: MeasuredOutput
    candidate: Candidates
    emulator_errors: Sequence[EmulatorError]
    emulator_weights: Floats
    error_weights: Floats


@dataclass(frozen=True)
class DrawnReality:
    """A whole function of the inputs, which could have given the real measurements."""

    theta: Floats  # (group, parameter)
    outputs: Sequence[DrawnOutput]

    @classmethod
    def of(
        cls, outputs: Sequence[MeasuredOutput], conditioned: Conditioned, rng: np.random.Generator
    ) -> Self:
        """Draw a reality of one family, given the measurements of all the `outputs`.

        Hyperparameters are drawn first, then the parameters, and then each output's two errors.
        """
        at = rng.integers(len(conditioned.scores[0]))
        candidates = [
            Candidates(conditioned.family, scores[[at]], int(rng.integers(2**62)), WAVES)
            for scores in conditioned.scores
        ]
        theta = _parameters(outputs, candidates, conditioned, rng)
        pairs = zip(outputs, candidates, strict=True)
        return cls(theta, [_functions(*each, theta, rng) for each in pairs])

    def at(self, sites: Sites) -> Floats:
        """Its value at each site, within the outputs' `min` and `max`."""
        values = np.empty(len(sites))
        for each, rows in self._by_output(sites):
            measured, own = each.measured, sites.take(rows)
            simulator = measured.simulator
            error = measured.error_features(each.candidate, measured.scaled(own))[0]
            value = simulator.drawn(own, self.theta, each.emulator_errors, each.emulator_weights)
            output = simulator.space.outputs[measured.output]
            values[rows] = np.clip(value + error @ each.error_weights, output.low, output.high)
        return values

    def scatter(self, sites: Sites) -> Scatter:
        """How a specimen differs from it at the sites."""
        starts = np.cumsum([0, *(each.measured.shared_factors for each in self.outputs)])
        own_sd, loadings = np.zeros((1, len(sites))), np.zeros((len(sites), starts[-1]))
        for each, rows in self._by_output(sites):
            found = each.measured.scatter(each.candidate, each.measured.scaled(sites.take(rows)))
            factors = slice(starts[each.measured.output], starts[each.measured.output + 1])
            own_sd[:, rows], loadings[rows, factors] = found.own_sd, found.shared[0]
        return Scatter(loadings, np.eye(starts[-1])[None], own_sd)

    def _by_output(self, sites: Sites) -> Iterator[tuple[DrawnOutput, Ints]]:
        for each in self.outputs:
            rows = np.flatnonzero(sites.output == each.measured.output)
            for start in range(0, len(rows), SITES_AT_ONCE):
                yield each, rows[start : start + SITES_AT_ONCE]


def _parameters(
    outputs: Sequence[MeasuredOutput],
    candidates: Sequence[Candidates],
    conditioned: Conditioned,
    rng: np.random.Generator,
) -> Floats:
    """By importance resampling, which corrects for the linearisation and keeps the constraints."""
    parameters = outputs[0].parameters
    covariances = [
        (output.error_covariance(each) + output.noise_covariance(each))[0]
        for output, each in zip(outputs, candidates, strict=True)
    ]
    each_output = list(zip(outputs, conditioned.linearised, covariances, strict=True))
    information = np.sum([line.information(own) for _, line, own in each_output], axis=0)
    factors = draw_factors(information, PROPOSALS, rng)
    like = parameters.some_calibrated(PROPOSALS, rng)
    theta = parameters.values(parameters.scores(factors), like)
    in_each_group = allowed(parameters.space, np.concatenate(theta))
    meets = in_each_group.reshape(PROPOSALS, -1).all(axis=1)
    if not meets.any():
        return parameters.with_new_groups(like[0], rng)
    theta, factors = theta[meets], factors[meets]
    log_weight = np.zeros(len(theta))
    for output, line, own in each_output:
        exact = output.rows.value - output.simulator.mean(output.rows, theta)
        linear = line.residual - factors @ line.jacobian.T
        log_weight += log_density(exact, own + line.emulator)
        log_weight -= log_density(linear, own + line.emulator + line.curvature)
    return parameters.with_new_groups(theta[rng.choice(len(theta), p=softmax(log_weight))], rng)


def _functions(
    output: MeasuredOutput, candidate: Candidates, theta: Floats, rng: np.random.Generator
) -> DrawnOutput:
    """The emulator's error and the model's, given the measurements, by Matheron's rule."""
    simulator, rows = output.simulator, output.rows
    errors = simulator.errors(output.domain, theta)
    of_emulator = simulator.error_features(rows, theta, errors)
    features = np.hstack([of_emulator, output.row_features(candidate)[0]])
    noise = output.noise_covariance(candidate)[0]
    weights = rng.standard_normal(features.shape[1])
    imagined = features @ weights + np.linalg.cholesky(noise) @ rng.standard_normal(len(rows))
    surprise = rows.value - simulator.mean(rows, theta[None])[0] - imagined
    weights += features.T @ np.linalg.solve(features @ features.T + noise, surprise)
    return DrawnOutput(output, candidate, errors, *np.split(weights, [of_emulator.shape[1]]))


@dataclass(frozen=True)
class Blunders:
    """The blunders among the real measurements: each one's output, and how far off it is."""

    output: Ints
    size: Floats
    share: float  # of the measurements of those outputs

    def shifts(self, sites: Sites, rng: np.random.Generator) -> Floats:
        """What blunders add to fresh measurements at the sites: 0 for most.

        They are as frequent as the real ones of that output, and from half to twice as large.
        """
        shifts = np.zeros(len(sites))
        for output in np.unique(self.output):
            rows = np.flatnonzero((sites.output == output) & (rng.random(len(sites)) < self.share))
            sizes = rng.choice(self.size[self.output == output], len(rows))
            signs = rng.choice([-1, 1], len(rows))
            shifts[rows] = sizes * signs * 2 ** rng.uniform(-1, 1, len(rows))
        return shifts


@dataclass(frozen=True)
class DrawnUniverse:
    """A drawn reality, measured where and as the real `evidence` was.

    `scatter_factor` is 1 for each output, unless a sweep has changed its noise.
    """

    reality: DrawnReality
    family: int  # its position in `FAMILIES`
    evidence: Evidence
    scatter_factor: Floats
    blunders: Blunders
    seed: int
    trial: int

    def experiments(self) -> tuple[Evidence, Truth]:
        """Fresh measurements at the real ones' sites, and the truth at the test sites."""
        real, test = self.evidence.observations, self.evidence.test
        sites = replace(real.sites, sd=real.sd_before_measuring)
        exact, exact_test = self.reality.at(sites), self.reality.at(test)
        values = self._measured(sites, exact[None], real.correlation, "train")[0]
        values += self.blunders.shifts(sites, self._stream("blunders"))
        fresh = self._measured(test, np.tile(exact_test, (TEST_REPLICATES, 1)), None, "test")
        observations = replace(real, value=values, sd=with_values(sites, values).sd)
        space = self.reality.outputs[0].measured.simulator.space
        no_parameters = np.full((len(space.groups) or 1, len(space.parameters)), np.nan)
        evidence = Evidence(observations, test, self.evidence.held_out)
        return evidence, Truth(exact, exact_test, fresh, no_parameters)

    def true_answers(self, queries: Sequence[Query]) -> Floats:
        """Each query's value or chance in this reality."""
        rng = self._stream("answers")
        found = (
            answer_draws(each, self.reality.at(each.sites)[None], self._scatter(each.sites), rng)
            for each in queries
        )
        return np.array([each.draws.item() for each in found])

    def _measured(
        self, sites: Sites, exact: Floats, correlation: Floats | None, key: str
    ) -> Floats:
        """Exact values (replicate, site), as specimens have them and instruments read them."""
        real, rng, scatter = self.evidence.observations, self._stream(key), self._scatter(sites)
        errors = jointly(
            unit_errors(sites, len(exact), rng), sites, correlation, real.output_correlation
        )
        errors *= np.hypot(absolute_sd(sites, real), relative_sd(sites, exact))
        bias = self._stream("bias").standard_normal(len(self.reality.outputs))[sites.output]
        shape = len(exact), sites.experiment.max() + 1, scatter.loadings.shape[1]
        shared = (rng.standard_normal(shape)[:, sites.experiment] * scatter.loadings).sum(axis=2)
        own = scatter.own_sd * rng.standard_normal(exact.shape)
        return exact + shared + own + errors + np.nan_to_num(sites.bias_sd) * bias

    def _scatter(self, sites: Sites) -> Scatter:
        factor, scatter = self.scatter_factor[sites.output], self.reality.scatter(sites)
        return Scatter(factor[:, None] * scatter.loadings, scatter.root, factor * scatter.own_sd)

    def _stream(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, "drawn reality", purpose, self.trial)
