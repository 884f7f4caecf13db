"""Everything that a non-stationary process learns, as one vector with a penalised likelihood."""

from dataclasses import dataclass

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.gp import evidence
from mmu_cli.gp.crossing import Crossing
from mmu_cli.gp.kernel import LEVEL, PLACED, Kernel, features_of
from mmu_cli.gp.link import Link, link_for, slope_of, to_latent
from mmu_cli.gp.solver import Solver, factorise, new_solver

STEP = 1e-5  # of the differences that carry derivatives through the warps
RATE_SD, POSITION_SD, SHEAR_SD, LINK_SD = 2.0, 1.0, 0.5, 4.0  # of the normal penalties
ROUNDING = 1e-14  # a run: the least nugget, as a share of the variance, that keeps K positive


@dataclass(frozen=True)
class Freedom:
    """How far a fit may go: in bending the output, in bending the inputs, and in interpolating.

    The `sheared` feature may take in the others, and so follow a front that runs across columns.
    """

    linked: bool
    bend_sd: float
    least_nugget: float = 0.0
    sheared: int | None = None


@dataclass(frozen=True)
class Shape:
    """A kernel, the log of the nugget's share of the variance, and the output's bend."""

    kernel: Kernel
    log_nugget: float
    amount: float
    freedom: Freedom

    def flat(self) -> Floats:
        kernel, ends = self.kernel, [self.log_nugget, self.amount]
        rows = *kernel.bends, *kernel.positions, kernel.shear[self.free_shear]
        return np.concatenate([np.log(kernel.rate), *rows, ends])

    @property
    def free_shear(self) -> Flags:
        count = len(self.kernel.rate)
        sheared = np.arange(count)[:, None] == self.freedom.sheared
        return sheared & (self.kernel.family < LEVEL) & ~np.eye(count, dtype=bool)

    def with_flat(self, flat: Floats) -> "Shape":
        count, shear = len(self.kernel.rate), np.zeros_like(self.kernel.shear)
        placed = 3 * count + self.kernel.positions.size
        shear[self.free_shear] = flat[placed:-2]
        kernel = self.kernel._replace(
            rate=np.exp(flat[:count]),
            bends=flat[count : 3 * count].reshape(count, 2).copy(),
            positions=flat[3 * count : placed].reshape(self.kernel.positions.shape).copy(),
            shear=shear,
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
                np.full(self.free_shear.sum(), 5.0),
                [0.0, 20.0 * self.freedom.linked],
            ]
        )
        bounds = np.column_stack([-reach, reach])
        bounds[-2] = np.log(max(ROUNDING * runs, self.freedom.least_nugget)), 5.0
        return bounds

    def penalty_precisions(self) -> Floats:
        kernel = self.kernel
        sds = [RATE_SD, self.freedom.bend_sd, POSITION_SD, SHEAR_SD, np.inf, LINK_SD]
        counts = [kernel.rate.size, kernel.bends.size, kernel.positions.size]
        return np.repeat(sds, [*counts, self.free_shear.sum(), 1, 1]) ** -2.0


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
    by_bends, by_shear = _by_bends_and_shear(solver, slopes.features)
    gradient = np.concatenate(
        [
            slopes.log_rate,
            *by_bends,
            *_by_positions(solver, slopes.features),
            by_shear[shape.free_shear],
            [slopes.log_nugget, by_amount],
        ]
    )
    return precisions @ flat**2 / 2 - likelihood - jacobian, precisions * flat - gradient


def _log_jacobian(link: Link, values: Floats) -> float:
    return -np.log(slope_of(link, to_latent(link, values))).sum()


def _by_bends_and_shear(solver: Solver, by_features: Floats) -> tuple[Floats, Floats]:
    kernel = solver.kernel
    bare = kernel._replace(rate=np.ones_like(kernel.rate), shear=np.zeros_like(kernel.shear))
    warped, *nudged = (
        features_of(bare._replace(bends=kernel.bends + step), solver.points)
        for step in ([0, 0], [STEP, 0], [0, STEP])
    )
    by_sheared = kernel.rate[:, None] * by_features
    by_warped = by_sheared + kernel.shear.T @ by_sheared
    return ((nudged - warped) * by_warped).sum(axis=2).T / STEP, by_sheared @ warped.T


def _by_positions(solver: Solver, by_features: Floats) -> Floats:
    kernel = solver.kernel
    gradient = np.zeros_like(kernel.positions)
    for f in np.flatnonzero(kernel.family == PLACED):
        level = solver.points[:, kernel.column[f]].astype(int)
        gradient[f] = kernel.rate[f] * np.bincount(level, by_features[f], gradient.shape[1])
    return gradient
