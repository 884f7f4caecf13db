"""The simulator within a drawn reality: its parameters, and a function drawn from its emulator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from mmu_cli.arrays import Floats, Ints
from mmu_cli.grouping import distinct
from mmu_cli.methods.emulator import Emulator, Part, group_of, to_unit
from mmu_cli.problem.data import Sites
from mmu_cli.problem.quantiles import quantile
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.space import Space
from mmu_cli.surface import BATCH, batches

SCORES = np.linspace(-4.5, 4.5, 901)  # at which each prior's quantiles are tabled
NEW_GROUPS = 256  # beyond those named, for questions about a new one
NUDGE = 1e-3  # of a component's weight, for the output's slope in it
NEGLIGIBLE = 1e-8  # of an emulator's largest variance: below this lies only rounding error


@dataclass(frozen=True)
class Parameters:
    """Every group's parameters, as a function of independent standard normal factors.

    A parameter's normal score is a part that all groups share plus a part of the group's own, with
    the sd `group_sd`: 0 if the groups are identical, 1 if independent. The score maps to the
    prior's quantile. Levels are not varied so, but taken from `calibrated`, the draws of a
    posterior.
    """

    space: Space
    calibrated: Floats  # (draw, group, parameter)

    @classmethod
    def of(cls, space: Space, posterior: Posterior) -> Self:
        """The parameters of a space, with the draws of a posterior to start from."""
        return cls(space, posterior.parameter_draws(space))

    @cached_property
    def group_sd(self) -> Floats:
        """The sd of a group's own part of each parameter's normal score.

        A hierarchical parameter's groups differ by as much as they do in the posterior.
        """
        links = [each.link for each in self.space.parameters]
        between = np.sqrt(self.scores_of(self.calibrated).var(axis=1).mean(axis=0)).clip(0.01, 0.99)
        return np.select(
            [np.equal(links, "identical"), np.equal(links, "independent")], [0, 1], between
        )

    @cached_property
    def loadings(self) -> Floats:
        """The scores (group, parameter) that each factor adds: (group, parameter, factor)."""
        groups, count = self.calibrated.shape[1:]
        shared = np.tile(np.diag(np.sqrt(1 - self.group_sd**2)), (groups, 1))
        both = np.hstack([shared, np.kron(np.eye(groups), np.diag(self.group_sd))])
        return both[:, both.any(axis=0)].reshape(groups, count, -1)

    def scores(self, factors: Floats) -> Floats:
        """From factors (draw, factor) to normal scores (draw, group, parameter)."""
        return np.einsum("gpf,df->dgp", self.loadings, factors)

    def scores_of(self, theta: Floats) -> Floats:
        """The normal scores of parameters (..., parameter). Those with levels have 0."""
        columns = zip(
            self.space.parameters, self._quantiles, np.moveaxis(theta, -1, 0), strict=True
        )
        scores = [
            np.interp(values, table, SCORES) * (not each.levels) for each, table, values in columns
        ]
        return np.stack(scores, axis=-1)

    def values(self, scores: Floats, like: Floats) -> Floats:
        """The parameters that have these scores (..., parameter), with the levels of `like`."""
        columns = zip(self._quantiles, np.moveaxis(scores, -1, 0), strict=True)
        values = np.stack([np.interp(own, SCORES, table) for table, own in columns], axis=-1)
        return np.where([bool(each.levels) for each in self.space.parameters], like, values)

    def some_calibrated(self, count: int, rng: np.random.Generator) -> Floats:
        """`count` of the posterior's draws, picked at random: (draw, group, parameter)."""
        return self.calibrated[rng.integers(len(self.calibrated), size=count)]

    def with_new_groups(self, theta: Floats, rng: np.random.Generator) -> Floats:
        """Parameters (group, parameter), followed by those of groups that no level names."""
        if not self.space.groups:
            return theta
        centre = self.scores_of(theta).mean(axis=0) * (self.group_sd < 1)
        scores = centre + self.group_sd * rng.standard_normal((NEW_GROUPS, len(self.group_sd)))
        return np.vstack([theta, self.values(scores, rng.choice(theta, NEW_GROUPS))])

    @cached_property
    def _quantiles(self) -> list[Floats]:
        return [quantile(each, ndtr(SCORES)) for each in self.space.parameters]


@dataclass(frozen=True)
class EmulatorError:
    """The error of an emulator's surface, as features: exact at `anchors`, kriged elsewhere.

    `root` maps standard normal weights to those of the covariances with the anchors.
    """

    part: int
    component: int
    anchors: Floats  # (anchor, column)
    root: Floats  # (anchor, feature)


@dataclass(frozen=True)
class EmulatedSimulator:
    """An emulator, asked for its outputs at sites. Parameters are (group, parameter)."""

    space: Space
    emulator: Emulator

    def mean(self, sites: Sites, theta: Floats) -> Floats:
        """The outputs (draw, site) for parameters (draw, group, parameter)."""
        values = np.empty((len(theta), len(sites)))
        for _, part, rows, points, setting in self._by_part(sites, theta):
            weights = _mean_weights(part, points)
            values[:, rows] = _outputs(part, weights, setting, sites.index[rows])
        return values

    def errors(self, sites: Sites, theta: Floats) -> list[EmulatorError]:
        """The errors of the surfaces that serve the sites, anchored at their settings."""
        errors = []
        for number, part, _, points, _ in self._by_part(sites, theta[None]):
            for component, surface in enumerate(part.surfaces):
                variances, vectors = np.linalg.eigh(surface.covariance(points[0], points[0]))
                real = variances > max(NEGLIGIBLE * variances[-1], -10 * variances[0], 0)
                root = vectors[:, real] / np.sqrt(variances[real])
                errors.append(EmulatorError(number, component, points[0], root))
        return errors

    def error_features(
        self, sites: Sites, theta: Floats, errors: Sequence[EmulatorError]
    ) -> Floats:
        """What a unit weight on each of the errors' features adds at the sites: (site, feature)."""
        features = [np.zeros((len(sites), each.root.shape[1])) for each in errors]
        for number, part, rows, points, setting in self._by_part(sites, theta[None]):
            nudges = NUDGE * np.eye(len(part.surfaces) + 1)[:, None, :-1]
            nudged = _outputs(
                part, _mean_weights(part, points) + nudges, setting, sites.index[rows]
            )
            slopes = (nudged[:-1] - nudged[-1]) / NUDGE
            for each, own in zip(errors, features, strict=True):
                if each.part == number:
                    latent = part.surfaces[each.component].covariance(points[0], each.anchors)
                    own[rows] = slopes[each.component, :, None] * (latent @ each.root)[setting]
        return np.hstack(features)

    def drawn(
        self, sites: Sites, theta: Floats, errors: Sequence[EmulatorError], weights: Floats
    ) -> Floats:
        """The outputs at the sites of the function that has these weights on `error_features`."""
        values = np.empty(len(sites))
        by_error = np.split(weights, np.cumsum([each.root.shape[1] for each in errors]))
        for number, part, rows, points, setting in self._by_part(sites, theta[None]):
            latent = _mean_weights(part, points)
            for each, own in zip(errors, by_error, strict=False):
                if each.part == number and len(own):
                    surface, pull = part.surfaces[each.component], each.root @ own
                    latent[0, :, each.component] += np.concatenate(
                        [
                            surface.covariance(some, each.anchors) @ pull
                            for some in batches(points[0], BATCH)
                        ]
                    )
            values[rows] = _outputs(part, latent, setting, sites.index[rows])[0]
        return values

    def _by_part(
        self, sites: Sites, theta: Floats
    ) -> Iterator[tuple[int, Part, Ints, Floats, Ints]]:
        """Each part with its sites, its points (draw, setting, column), and each site's setting."""
        for number, part in enumerate(self.emulator.parts):
            if len(rows := np.flatnonzero(part.serves(self.space, sites))):
                firsts, setting = distinct(sites.x[rows])
                x = sites.x[rows[firsts]]
                own = theta[:, group_of(self.space, x) % theta.shape[1]]
                points = np.dstack([np.broadcast_to(x, (len(theta), *x.shape)), own])
                unit = to_unit(self.space.variables, points.reshape(-1, points.shape[2]))
                seen = np.ascontiguousarray(unit[:, part.columns])
                yield number, part, rows, seen.reshape(*points.shape[:2], -1), setting


def _mean_weights(part: Part, points: Floats) -> Floats:
    """(draw, setting, component)"""
    flat = points.reshape(-1, points.shape[2])
    return np.stack([each.mean(flat).reshape(points.shape[:2]) for each in part.surfaces], axis=-1)


def _outputs(part: Part, weights: Floats, setting: Ints, index: Floats) -> Floats:
    """From weights (draw, setting, component) to each site's output: (draw, site)."""
    grid, position = np.unique(index, return_inverse=True)
    return part.basis.at(grid).expand(weights)[:, setting, position]
