"""Everything that a non-stationary process learns, as one vector with a penalised likelihood."""

from dataclasses import dataclass

import numpy as np

from mmu_cli.gp import evidence
from mmu_cli.gp.crossing import Crossing
from mmu_cli.gp.kernel import LEVEL, PLACED, Kernel, features_of
from mmu_cli.gp.link import Link, link_for, slope_of, to_latent
from mmu_cli.gp.solver import Solver, factorise, new_solver
from mmu_cli.problem.arrays import Floats

STEP = 1e-5  # of the differences that carry derivatives through the warps
RATE_SD, POSITION_SD, LINK_SD = 2.0, 1.0, 4.0  # of the normal penalties
ROUNDING = 1e-14  # a run: the least nugget, as a share of the variance, that keeps K positive


@dataclass(frozen=True)
class Freedom:
    """How far a fit may go: in bending the output, in bending the inputs, and in interpolating."""

    linked: bool
    bend_sd: float
    least_nugget: float = 0.0


@dataclass(frozen=True)
class Shape:
    """A kernel, the log of the nugget's share of the variance, and the output's bend."""

    kernel: Kernel
    log_nugget: float
    amount: float
    freedom: Freedom

    def flat(self) -> Floats:
        kernel = self.kernel
        ends = [self.log_nugget, self.amount]
        return np.concatenate([np.log(kernel.rate), *kernel.bends, *kernel.positions, ends])

    def with_flat(self, flat: Floats) -> "Shape":
        count = len(self.kernel.rate)
        kernel = self.kernel._replace(
            rate=np.exp(flat[:count]),
            bends=flat[count : 3 * count].reshape(count, 2).copy(),
            positions=flat[3 * count : -2].reshape(self.kernel.positions.shape).copy(),
        )
        return Shape(kernel, flat[-2], flat[-1], self.freedom)

    def bounds(self, runs: int) -> Floats:
        """(number, 2). What a feature's family does not use is held at 0."""
        family, levels = self.kernel.family, self.kernel.positions.shape[1]
        reach = np.concatenate(
            [
                np.full(len(family), 7.0),
                np.repeat(12.0 * (family < LEVEL), 2),
                np.repeat(5.0 * (family == PLACED), levels),
                [0.0, 20.0 * self.freedom.linked],
            ]
        )
        bounds = np.column_stack([-reach, reach])
        bounds[-2] = np.log(max(ROUNDING * runs, self.freedom.least_nugget)), 5.0
        return bounds

    def penalty_precisions(self) -> Floats:
        kernel = self.kernel
        sds = [RATE_SD, self.freedom.bend_sd, POSITION_SD, np.inf, LINK_SD]
        counts = [kernel.rate.size, kernel.bends.size, kernel.positions.size, 1, 1]
        return np.repeat(sds, counts) ** -2.0


def solve(shape: Shape, crossing: Crossing, values: Floats) -> tuple[Solver, Link, float]:
    """The solver at unit variance, the link, and the log-likelihood there."""
    link = link_for(values, shape.amount)
    solver = new_solver(shape.kernel, crossing, to_latent(link, values))
    return solver, link, factorise(solver, 1.0, np.exp(shape.log_nugget))


def loss(shape: Shape, crossing: Crossing, values: Floats) -> tuple[float, Floats]:
    """Minus the penalised log-likelihood at the best variance, and its gradient."""
    flat, precisions = shape.flat(), shape.penalty_precisions()
    solver, link, likelihood = solve(shape, crossing, values)
    variance = evidence.misfit(solver) / len(values)
    if not (np.isfinite(likelihood) and variance > 0):
        return 1e12, np.zeros_like(flat)
    likelihood += len(values) * (variance - 1 - np.log(variance)) / 2
    slopes = evidence.slopes(solver, 1.0, np.exp(shape.log_nugget), variance)
    ordered = values[crossing.order]
    nudged = link_for(values, shape.amount + STEP)
    jacobian = _log_jacobian(link, ordered)
    moved = slopes.values @ (to_latent(nudged, ordered) - solver.values)
    by_amount = (moved + _log_jacobian(nudged, ordered) - jacobian) / STEP
    gradient = np.concatenate(
        [
            slopes.log_rate,
            *_by_bends(solver, slopes.features),
            *_by_positions(solver, slopes.features),
            [slopes.log_nugget, by_amount],
        ]
    )
    return precisions @ flat**2 / 2 - likelihood - jacobian, precisions * flat - gradient


def _log_jacobian(link: Link, values: Floats) -> float:
    return -np.log(slope_of(link, to_latent(link, values))).sum()


def _by_bends(solver: Solver, by_features: Floats) -> Floats:
    kernel = solver.kernel
    nudged = (kernel._replace(bends=kernel.bends + step) for step in STEP * np.eye(2))
    moved = np.array([features_of(each, solver.points) - solver.features for each in nudged])
    return (moved * by_features).sum(axis=2).T / STEP


def _by_positions(solver: Solver, by_features: Floats) -> Floats:
    kernel = solver.kernel
    gradient = np.zeros_like(kernel.positions)
    for f in np.flatnonzero(kernel.family == PLACED):
        level = solver.points[:, kernel.column[f]].astype(int)
        gradient[f] = kernel.rate[f] * np.bincount(level, by_features[f], gradient.shape[1])
    return gradient
