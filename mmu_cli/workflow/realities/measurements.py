"""One output's real measurements, with the errors that a drawn reality may put them down to.

A measurement is the simulator, plus a model error, plus the scatter between specimens, plus the
instrument's stated error. This module gives the last three for any candidate's hyperparameters.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.designs.decades import spans_decades
from mmu_cli.grouping import distinct, end_to_end
from mmu_cli.methods.measurement_errors import absolute_sd, correlated
from mmu_cli.methods.ties import least_errors
from mmu_cli.problem.data import Observations, Sites, concatenated
from mmu_cli.problem.space import Variable
from mmu_cli.workflow.realities.families import RELEVANCE, Choices, Family, ScaledSites
from mmu_cli.workflow.realities.simulator import NEW_GROUPS, EmulatedSimulator, Parameters

MOST_ROWS, MOST_WANTED = 160, 60  # of one output: more are thinned evenly, as the cost is cubic
MOST_SCORES = 2000  # more than any candidate has hyperparameters
SLOPE_STEP = 0.25  # of a parameter's normal score, on either side of its best fit
PRIOR_DRAWS = 32  # over which the simulator's own spread is taken

# Sizes are log-normal shares of the simulator's spread: a median, and the sd of the logarithm.
# The error's keeps away from 0: no simulator is exact, though its parameters may hide that well.
ERROR_SIZE, LARGEST_ERROR = (0.1, 1.3), 3.0
UNSTATED_SCATTER = 0.05, 2.3
FLOOR = 1e-5  # of that spread: the least error that a measurement has, for the algebra's sake
# A stated sd is right three times in four: below this normal score, there is no further scatter.
SD_IS_RIGHT, SCATTER_GROWTH = 0.67, 2.0
FAINT_OUTPUT = 0.05  # scatter that grows with the output keeps this share where that is 0


class SpecimenScatter(NamedTuple):
    """Between specimens: what is each site's own, and what a whole curve shares."""

    own_sd: Floats  # (candidate, site)
    shared: Floats  # (candidate, site, factor)


@dataclass(frozen=True)
class Candidates:
    """Hyperparameters, as standard normal scores (candidate, score). See `Choices`."""

    family: Family
    scores: Floats
    seed: int
    waves: int

    def choices(self, skipped: int = 0) -> Choices:
        """What hands out the hyperparameters, from the one after the first `skipped`."""
        return Choices(self.scores[:, skipped:], self.seed, self.waves)


@dataclass(frozen=True)
class MeasuredOutput:
    """`observations` are those of one output, and `wanted` its sites that will be predicted."""

    simulator: EmulatedSimulator
    parameters: Parameters
    output: int
    observations: Observations
    wanted: Sites

    @cached_property
    def rows(self) -> Observations:
        """The measurements that realities are conditioned on."""
        seen = self.observations
        order = np.lexsort([seen.index, seen.experiment, *seen.x.T[::-1]])
        return seen.take(order[end_to_end(len(order), MOST_ROWS)])

    @cached_property
    def domain(self) -> Sites:
        """The distinct sites of the `rows`, in order, and then some that are wanted."""
        rows = self.rows.sites.take(self._distinct_rows[0])
        return concatenated([rows, self.wanted.take(end_to_end(len(self.wanted), MOST_WANTED))])

    @property
    def row_sites(self) -> Ints:
        """Each of the `rows` as a position in the `domain`."""
        return self._distinct_rows[1]

    @cached_property
    def axes(self) -> list[Variable]:
        """What the `coordinates` are."""
        space = self.simulator.space
        named = [*space.inputs, space.outputs[self.output].axis]
        return [named[at] for at in self._varying]

    def coordinates(self, sites: Sites) -> Floats:
        """The inputs with ranges, and the index, that vary over the measured and wanted sites."""
        return np.column_stack([sites.x, sites.index])[:, self._varying]

    @cached_property
    def stated_sd(self) -> float:
        """The root mean square of the stated sds; 0 if there are none."""
        return float(np.sqrt(np.mean(absolute_sd(self.rows, self.rows) ** 2)))

    def best_fit(self, sites: Sites) -> Floats:
        """The simulator at the middle of the calibrated parameters."""
        return self.simulator.mean(sites, self._around_best_fit[:1])[0]

    def scaled(self, sites: Sites) -> ScaledSites:
        """The sites on the scales that the families use."""
        space, (low, high) = self.simulator.space, self._extent
        measured = (self._evened(self.observations) - low) / (high - low)
        simulated, slopes = self._simulated_and_slopes(sites)
        columns = [at for at, each in enumerate(space.inputs) if each.levels]
        return ScaledSites(
            (self._evened(sites) - low) / (high - low),
            sites.x[:, columns].astype(np.int64),
            simulated / self._sizes[0],
            slopes / self._sizes[1],
            [len(space.inputs[at].levels) + NEW_GROUPS * (at == space.group) for at in columns],
            np.array([measured.min(axis=0), measured.max(axis=0)]),
        )

    @cached_property
    def scaled_domain(self) -> ScaledSites:
        """The `domain` on those scales."""
        return self.scaled(self.domain)

    def score_count(self, family: Family) -> int:
        """How many hyperparameters a candidate of the family has."""
        choices = Choices(np.zeros((1, MOST_SCORES)), 0, 2)
        family.features(self.scaled_domain, self.scaled_domain, lambda: choices)
        return self._own_scores + choices.used

    def error_features(self, candidates: Candidates, scaled: ScaledSites) -> Floats:
        """The model error's features (candidate, site, feature), in the user's units."""
        size = np.minimum(candidates.choices().log_normal(*ERROR_SIZE), LARGEST_ERROR)
        features = candidates.family.features(
            scaled, self.scaled_domain, lambda: candidates.choices(self._own_scores)
        )
        return self._spread * size * features

    def scatter(self, candidates: Candidates, scaled: ScaledSites) -> SpecimenScatter:
        """How specimens differ at the sites, under each candidate.

        The scatter may grow with the output. Whole curves differ only if replicates can show it.
        """
        choices = candidates.choices(1)
        size, score = self._scatter_size(choices), choices.normal()
        growth = np.hypot(FAINT_OUTPUT, scaled.simulated[:, None]) ** score.clip(0, 1)
        shapes = np.column_stack(
            [np.ones(len(scaled.simulated)), scaled.simulated, scaled.sensitivity]
        )
        shared = np.zeros((len(size), len(shapes), 0))
        if self.shared_factors:
            shared_size = self._scatter_size(choices)
            shared = shared_size * choices.log_normal(*RELEVANCE, shapes.shape[1]) * shapes
        return SpecimenScatter(np.hypot(size * growth, self._least_errors[0])[..., 0], shared)

    @cached_property
    def shared_factors(self) -> int:
        """The ways in which whole curves differ: by an offset, a factor, and each parameter."""
        rows = self.rows
        are_replicated = len(rows) > len(np.unique(rows.experiment)) > len(distinct(rows.x)[0])
        return 2 + len(self.simulator.space.parameters) if are_replicated else 0

    def row_features(self, candidates: Candidates) -> Floats:
        """The model error's features at the `rows`."""
        return self.error_features(candidates, self.scaled_domain)[:, self.row_sites]

    def error_covariance(self, candidates: Candidates) -> Floats:
        """The model error's covariance at the `rows`: (candidate, row, row)."""
        firsts, site = self._distinct_rows
        features = self.error_features(candidates, self.scaled_domain)[:, : len(firsts)]
        return (features @ features.mT)[:, site[:, None], site]

    def noise_covariance(self, candidates: Candidates) -> Floats:
        """The covariance of the scatter and the stated error: (candidate, row, row)."""
        own_sd, shared = (
            each[:, self.row_sites] for each in self.scatter(candidates, self.scaled_domain)
        )
        covariance = np.tile(self._stated_covariance, (len(own_sd), 1, 1))
        if shared.size:
            covariance += (shared @ shared.mT) * np.equal.outer(*[self.rows.experiment] * 2)
        np.einsum("cii->ci", covariance)[:] += own_sd**2
        return covariance

    def _evened(self, sites: Sites) -> Floats:
        """The `coordinates`, with those that were measured by decades on a logarithmic scale."""
        coordinates = self.coordinates(sites)
        for at, measured in enumerate(self.coordinates(self.observations).T):
            if spans_decades(measured):  # unlike the logarithm, arcsinh goes on to 0 and past it
                coordinates[:, at] = np.arcsinh(coordinates[:, at] / measured.min())
        return coordinates

    def _scatter_size(self, choices: Choices) -> Floats:
        if not self.stated_sd:
            return self._spread * choices.log_normal(*UNSTATED_SCATTER)
        excess = np.maximum(choices.normal() - SD_IS_RIGHT, 0)
        return self.stated_sd * np.expm1(SCATTER_GROWTH * excess)

    @cached_property
    def _own_scores(self) -> int:
        """The error's size and the scatter's hyperparameters come before the family's."""
        return 3 + bool(self.shared_factors) + self.shared_factors

    @cached_property
    def _stated_covariance(self) -> Floats:
        rows = self.rows
        root = correlated(np.eye(len(rows)), rows)
        correlation = root.T @ root if rows.correlation is None else rows.correlation
        sd, bias = absolute_sd(rows, rows), np.nan_to_num(rows.bias_sd)
        of_new, of_rows = self._least_errors  # the scatter has the first already
        floor = np.diag((FLOOR * self._spread) ** 2 + (of_rows**2 - of_new**2))
        return correlation * np.outer(sd, sd) + np.outer(bias, bias) + floor

    @cached_property
    def _least_errors(self) -> tuple[float, Floats]:
        return least_errors(self.rows, self._spread)

    @cached_property
    def _distinct_rows(self) -> tuple[Ints, Ints]:
        return distinct(np.column_stack([self.rows.x, self.rows.index]))

    @cached_property
    def _varying(self) -> Ints:
        sites = concatenated([self.observations.sites, self.wanted])
        has_range = [not each.levels for each in self.simulator.space.inputs] + [True]
        return np.flatnonzero(
            has_range & (np.ptp(np.column_stack([sites.x, sites.index]), axis=0) > 0)
        )

    @cached_property
    def _extent(self) -> Floats:
        coordinates = self._evened(concatenated([self.observations.sites, self.wanted]))
        return np.array([coordinates.min(axis=0), coordinates.max(axis=0)])

    @cached_property
    def _spread(self) -> float:
        """How much the simulator varies over the prior and the sites, less its wildest values."""
        rng = np.random.default_rng(0)
        like = self.parameters.some_calibrated(PRIOR_DRAWS, rng)
        theta = self.parameters.values(rng.standard_normal(like.shape), like)
        low, high = np.quantile(self.simulator.mean(self.domain, theta), [0.16, 0.84])
        return float((high - low) / 2 or np.abs(self.rows.value).max() or 1.0)

    @cached_property
    def _around_best_fit(self) -> Floats:
        """The best fit, then a step up in each parameter, then a step down: (draw, group, ...)."""
        calibrated = self.parameters.calibrated
        scores = self.parameters.scores_of(calibrated)
        middle = ((scores - np.median(scores, axis=0)) ** 2).sum(axis=(1, 2)).argmin()
        steps = SLOPE_STEP * np.eye(scores.shape[2])[:, None]
        moved = scores[middle] + np.concatenate([0 * steps[:1], steps, -steps])
        return self.parameters.values(moved, calibrated[middle])

    def _simulated_and_slopes(self, sites: Sites) -> tuple[Floats, Floats]:
        values = self.simulator.mean(sites, self._around_best_fit)
        up, down = np.split(values[1:], 2)
        return values[0], (up - down).T

    @cached_property
    def _sizes(self) -> tuple[float, float]:
        simulated, slopes = (
            float(np.sqrt(np.mean(each**2))) for each in self._simulated_and_slopes(self.domain)
        )
        return simulated or 1.0, slopes or 1.0
