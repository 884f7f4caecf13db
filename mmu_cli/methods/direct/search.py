"""The first calls of the simulator: draws from the prior, and least squares from the best of them.

They find where the measurements put θ, so that the surrogate can be made accurate there.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from mmu_cli.arrays import Flags, Floats
from mmu_cli.errors import BadInput, ModelFailed
from mmu_cli.methods.direct.simulator import DirectOutput, DirectSimulator
from mmu_cli.methods.emulator import from_unit
from mmu_cli.methods.parameter_priors import unit_prior
from mmu_cli.sampling import priors
from mmu_cli.sampling.constraints import allowed

DRAWS, DRAWS_A_PARAMETER = 32, 16  # from the prior
SEARCHES, MOST_STEPS = 6, 20
STEP = 1e-4  # for a derivative, in the prior's quantiles
QUANTILES = np.linspace(0.0005, 0.9995, 1000)  # between which a prior's are interpolated
TYPICAL_MISS = 0.3  # of the start's median residual: the loss is linear past this
FAILED = 1e9  # the residual of a run that failed, or of a θ that breaks a constraint
RIVAL = 25.0  # an optimum whose loss is this near the least, or within double, may hold some mass


@dataclass(frozen=True)
class Explored:
    """Values of θ that have been simulated, on the unit scale: the `likely` ones, and the rest.

    The first likely one fits best.
    """

    likely: Floats
    others: Floats

    @property
    def theta(self) -> Floats:
        """All of them, the likely first."""
        return np.vstack([self.likely, self.others])


def search(simulator: DirectSimulator, rng: np.random.Generator) -> Explored:
    """Simulate draws of θ from the prior, and descend from the best to local optima.

    Linked groups are given the same value, which is enough for a start.
    """
    misfit = _Misfit(simulator, [each for each in simulator.outputs if len(each.measured)])
    count = DRAWS + DRAWS_A_PARAMETER * len(simulator.space.parameters)
    shares = rng.uniform(QUANTILES[0], QUANTILES[-1], (100 * count, len(misfit.tables)))
    shares = shares[misfit.is_allowed(shares)][:count]
    if not len(shares):
        raise BadInput("no value of the parameters meets the constraints and the priors")
    residuals = misfit.residuals(shares)
    order = np.argsort(_loss(residuals), kind="stable")
    if (residuals[order[0]] == FAILED).any():
        raise ModelFailed("the simulator fails at every value of the parameters that was tried")
    _refuse_randomness(misfit.outputs, misfit.theta(shares[order[:1]]))

    ends = np.array([misfit.descend(start) for start in shares[order[:SEARCHES]]])
    losses = _loss(misfit.residuals(ends))
    rivals = ends[np.argsort(losses)][np.sort(losses) <= 2 * losses.min() + RIVAL]
    likely = np.vstack([misfit.stencil(each) for each in rivals])
    others = np.vstack([shares, *misfit.visited])
    return Explored(*(misfit.theta(it[misfit.is_allowed(it)]) for it in (likely, others)))


class _Misfit:
    """The simulator less the measurements, as a function of the priors' quantiles."""

    def __init__(self, simulator: DirectSimulator, outputs: Sequence[DirectOutput]) -> None:
        self.space, self.outputs = simulator.space, outputs
        own = [unit_prior(each, priors.uniform()) for each in self.space.parameters]
        self.tables = [priors.draw_values(prior, QUANTILES) for prior in own]
        self.is_level = np.array([bool(each.levels) for each in self.space.parameters])
        self.visited: list[Floats] = []

    def theta(self, shares: Floats) -> Floats:
        pairs = zip(shares.T, self.tables, strict=True)
        theta = np.column_stack([np.interp(share, QUANTILES, table) for share, table in pairs])
        return np.where(self.is_level, theta.round(), theta)

    def is_allowed(self, shares: Floats) -> Flags:
        return allowed(self.space, from_unit(self.space.parameters, self.theta(shares)))

    def residuals(self, shares: Floats) -> Floats:
        """(θ, measurement), in resolutions."""
        is_allowed = self.is_allowed(shares)
        theta = self.theta(shares[is_allowed])
        found = np.full((len(shares), sum(len(each.measured) for each in self.outputs)), FAILED)
        found[is_allowed] = np.hstack([each.residuals(theta) for each in self.outputs])
        return np.nan_to_num(found, nan=FAILED)

    def stencil(self, shares: Floats) -> Floats:
        """The point, and then the point with each continuous parameter moved a little."""
        steps = np.diag(np.where(shares < 0.5, STEP, -STEP))[~self.is_level]
        return np.vstack([shares, shares + steps])

    def descend(self, start: Floats) -> Floats:
        """A local optimum, by a loss that a few wild measurements do not sway."""

        def whole(free: Floats) -> Floats:
            shares = start.copy()
            shares[~self.is_level] = free
            return shares

        def jacobian(free: Floats) -> Floats:
            self.visited.append((points := self.stencil(whole(free)))[:1])
            residuals = self.residuals(points)
            changes = np.where(residuals[1:] == FAILED, 0, residuals[1:] - residuals[0])
            return changes.T / (points[1:] - points[0]).sum(axis=1)

        if self.is_level.all():
            return start
        found = least_squares(
            lambda free: self.residuals(whole(free)[None])[0],
            start[~self.is_level],
            jacobian,
            bounds=(QUANTILES[0], QUANTILES[-1]),
            loss="soft_l1",
            f_scale=TYPICAL_MISS * np.median(np.abs(self.residuals(start[None]))) + 1,
            ftol=1e-3,
            max_nfev=MOST_STEPS,
        )
        return whole(found.x)


def _loss(residuals: Floats) -> Floats:
    return (np.sqrt(1 + residuals**2) - 1).sum(axis=1)


def _refuse_randomness(outputs: Sequence[DirectOutput], theta: Floats) -> None:
    """Two runs at one point, which are given different seeds, must agree."""
    if not all(each.repeats_itself(theta) for each in outputs):
        raise BadInput(
            "the simulator gives different results at one point, and `emulator: none` needs one "
            "that repeats itself; use an emulator, which learns a stochastic code's noise"
        )
