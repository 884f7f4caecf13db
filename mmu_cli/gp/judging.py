"""Judge a tuned process on runs left out, allowing for what its tuning has fitted away."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.gp import likelihood
from mmu_cli.gp.crossing import Crossing
from mmu_cli.gp.hyperparameters import Data, Hyperparameters, Structure, Tuning, solve
from mmu_cli.gp.kernel import is_continuous
from mmu_cli.gp.mixture import DEGREES_OF_FREEDOM
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.gp.solver import Solver
from mmu_cli.gp.warp import from_latent, slope_of, to_latent
from mmu_cli.problem.streams import stream

TUNING_RUNS = 600  # the most that are tuned on. Past this, tuning fits little away
LET_DOWN = 1e-4  # the factor on a nugget that was held up while tuning
FITTED_A_COLUMN, MOST_LEVERAGE = 2.5, 0.7  # of a factor's rows, so many are used up by the tuning
# Leverage is a first-order measure. With this power on it, left-out errors matched those at new
# points on the development functions; with 1, they fell short where the runs were fewest.
LEVERAGE_POWER = 1.25
# Nor does leverage see that one mode was picked among many. Errors grow by this much more for each
# tuned number a run, or else a flexible process that has fitted few runs by luck takes all weight.
LUCK = 0.4
# The left-out errors are mostly those of a few outlying runs. Their blend with the sd that is
# claimed between the runs, which has this share, ranked the candidates better than either.
CLAIM_SHARE = 0.35


@dataclass(frozen=True)
class Candidate:
    """Hyperparameters at the mode of a structure's posterior, and the loss there."""

    chosen: Hyperparameters
    structure: Structure
    loss: float = np.inf

    def tuned(self, data: Data, steps: int) -> "Candidate":
        chosen, loss = Tuning(self.chosen, self.structure, data).mode(steps)
        return Candidate(chosen, self.structure, loss)


@dataclass(frozen=True)
class Judged:
    """A candidate given all the runs, and each run's latent error and its variance when left out.

    `error` is the mean absolute error in the outputs' units.
    """

    candidate: Candidate
    process: GaussianProcess
    miss: Floats
    variance: Floats
    error: float
    weights: Floats  # K⁻¹y

    @property
    def latent_mean(self) -> Floats:
        return to_latent(self.process.link, self.process.values) - self.miss

    @property
    def mean(self) -> Floats:
        return from_latent(self.process.link, self.latent_mean)

    @property
    def slope(self) -> Floats:
        return slope_of(self.process.link, self.latent_mean)

    @cached_property
    def scale(self) -> float:
        """The factor on its variance under which the left-out errors are likeliest, as a t."""
        squares, freedom = self.miss**2 / self.variance + 1e-30, DEGREES_OF_FREEDOM
        scale = squares.mean()
        for _ in range(12):  # EM
            scale = np.mean((freedom + 1) / (freedom + squares / scale) * squares)
        unsure = len(squares) / max(len(squares) - 2, 1)  # its posterior mean, over its mode
        return float(scale * unsure * freedom / (freedom - 2))

    @cached_property
    def typical_sd(self) -> float:
        """Its mean sd between the runs, with that scale."""
        rough = replace(self.process, roughness=self.process.nugget)
        return float(np.sqrt(self.scale * rough.predict(between_runs(rough))[1]).mean())

    @property
    def expected_error(self) -> float:
        """In proportion to that at a new run."""
        return float(self.error ** (1 - CLAIM_SHARE) * self.typical_sd**CLAIM_SHARE)


def judge(candidate: Candidate, data: Data) -> Judged:
    """Condition on the runs, and leave out each, or in a crossed design each row of a factor."""
    chosen = candidate.chosen
    if candidate.structure.least_nugget:
        chosen = replace(chosen, log_nugget=chosen.log_nugget + np.log(LET_DOWN))
    solver, link, variance = solve(chosen, data)
    while not variance > 0 and chosen.log_nugget < 0:  # more runs may need a larger nugget
        chosen = replace(chosen, log_nugget=chosen.log_nugget + 2)
        solver, link, variance = solve(chosen, data)
    values, restore = data.values[data.crossing.order], np.argsort(data.crossing.order)
    folds = list(_level_folds(solver, data.crossing)) or [
        _run_fold(solver, chosen, candidate.structure, data)
    ]
    error = sum(
        np.abs(from_latent(link, solver.values - fold.miss) - values)[fold.typical].mean()
        for fold in folds
    )
    miss, spread, _ = max(
        folds, key=lambda fold: np.mean(np.abs(fold.miss) / np.sqrt(fold.variance))
    )
    numbers = {"variance": variance, "nugget": variance * np.exp(chosen.log_nugget)}
    process = GaussianProcess.of(
        chosen.kernel, data.points, data.values, link, **numbers, nugget_shares=data.noise
    )
    return Judged(
        candidate,
        process,
        miss[restore],
        variance * spread[restore],
        float(error),
        solver.weights / variance,
    )


class Fold(NamedTuple):
    """Each run's latent error and its variance when left out, and whether it is like a new run."""

    miss: Floats
    variance: Floats
    typical: Flags


def _run_fold(solver: Solver, chosen: Hyperparameters, structure: Structure, data: Data) -> Fold:
    mean, variance = likelihood.leave_one_out(solver)
    miss = solver.values - mean
    if len(solver.owns) == 1 and len(miss) <= TUNING_RUNS:
        tuning = Tuning(chosen, structure, data)
        not_noise = 1 - np.exp(chosen.log_nugget) * solver.noise / variance
        miss /= (1 - tuning.leverages()) ** LEVERAGE_POWER
        miss *= 1 + LUCK * not_noise * tuning.free.sum() / len(miss)
    return Fold(miss, variance, np.ones(len(miss), dtype=bool))


def _level_folds(solver: Solver, crossing: Crossing) -> Iterator[Fold]:
    """One for each continuous factor of a crossed design.

    Without one value of a single column, the gap is doubled, which makes up for the tuning. Without
    its first or last the process must extrapolate, as at no new run.
    """
    sizes = crossing.sizes
    for factor, size in enumerate(sizes if len(sizes) > 1 else ()):
        columns = solver.kernel.column[solver.owns[factor] & is_continuous(solver.kernel)]
        columns = columns[np.ptp(crossing.points[:, columns], axis=0) > 0]
        if size < 3 or not len(columns):
            continue
        mean, variance = likelihood.leave_level_out(solver, factor)
        miss, inner = solver.values - mean, np.ones(size, dtype=bool)
        if len(columns) > 1:
            miss /= 1 - min(FITTED_A_COLUMN * len(columns) / size, MOST_LEVERAGE)
        elif size >= 5:
            run = crossing.points[crossing.bounds[factor] : crossing.bounds[factor + 1], columns[0]]
            inner = (run > run.min()) & (run < run.max())
        yield Fold(miss, variance, inner[np.indices(tuple(sizes))[factor].ravel()])


def between_runs(process: GaussianProcess) -> Floats:
    """Some points whose every continuous column lies between those of two runs."""
    kernel, rng = process.kernel, stream(0, "between runs")
    one, other = rng.choice(process.points, (2, 100))
    is_ranged = np.isin(np.arange(one.shape[1]), kernel.column[is_continuous(kernel)])
    return one + is_ranged * rng.beta(0.5, 0.5, one.shape) * (other - one)
