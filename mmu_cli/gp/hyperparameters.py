"""Tune a process's hyperparameters to the mode of their posterior, and measure what that fits away.

They are one vector, whose `Blocks` are the kernel's numbers, the nugget's share of the variance and
the link's bend. The variance itself is solved for, and the constant mean is integrated out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag, lapack
from scipy.special import expit, logit

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.gp import likelihood
from mmu_cli.gp.crossing import Crossing, find_crossing, uncrossed
from mmu_cli.gp.kernel import BLEND, PLACED, RIDGE, Kernel, is_continuous, place
from mmu_cli.gp.solver import Solver, factorise, new_solver
from mmu_cli.gp.warp import Link, bend, link_for, to_latent, unbend_slope

STEP = 1e-4  # of the differences that carry derivatives through the warps and the link
NUDGES = STEP * np.eye(2)  # of each of a warp's bends
ROUNDING = 1e-14  # times the runs: the least nugget, over the variance, that keeps K positive
TOLERANCE = 2e-3  # a step that gains less log density than this ends the tuning


class Prior(NamedTuple):
    """The prior and the bounds of each number in a block.

    It is Student's t, if it has degrees of `freedom`, so that most numbers stay near the mean and a
    few go far. Else it is normal, and the block's numbers share a part with the sd `shared`.
    """

    mean: float
    sd: float
    low: float
    high: float
    shared: float = 0.0
    freedom: float = np.inf
    step: float = 1.0  # the optimiser's unit


class Blocks(NamedTuple):
    """One entry for each block of the vector."""

    log_rate: Floats  # (feature,)
    logit_amplitude: Floats  # (feature,)
    logit_roughness: Floats  # (feature,)
    bends: Floats  # (feature, 2), less those of the structure's kernel
    shear: Floats  # (ridge, feature)
    positions: Floats  # (feature, level)
    log_nugget: Floats  # (1,)
    link: Floats  # (1,)


# Wide, and chosen on the development functions of benchmarks/standard_functions.py.
PRIORS = {
    "log_rate": Prior(0.0, 0.9, -6, 5, shared=1.0),
    "logit_amplitude": Prior(0.0, 1.5, -16, 9, shared=2.0, step=2.0),
    "logit_roughness": Prior(-4.0, 2.5, -22, 6, shared=4.0, step=3.0),
    "bends": Prior(0.0, 1.0, -12, 12, freedom=3.0),
    "shear": Prior(0.0, 1.0, -20, 20, freedom=2.0),
    "positions": Prior(0.0, 1.0, -5, 5),
    "log_nugget": Prior(0.0, np.inf, -np.inf, 5, step=3.0),
    "link": Prior(0.0, 4.0, -20, 20, step=2.0),
}
# Noise looks like roughness, and would widen the bands of a stochastic simulator's mean as such.
NOISY_PRIORS = {"logit_roughness": Prior(-7.0, 1.0, -22, 6, shared=1.0, step=3.0)}
# Where every column has levels there is no fine structure between the runs for a nugget to hold.
LEVELS_PRIORS = {"log_nugget": PRIORS["log_nugget"]._replace(high=-25.0)}


@dataclass(frozen=True)
class Data:
    """The runs that a process is tuned to. If only some can be, they are the first in `order`.

    `noise` is each run's share of the nugget. Where the nugget is known apart from these values,
    it is `noise_variance` in latent units, with so many degrees of `noise_freedom`.
    """

    points: Floats
    values: Floats
    order: Ints
    noise: Floats | None = None
    noise_variance: float = 0.0
    noise_freedom: float = 0.0
    may_cross: bool = True

    @cached_property
    def crossing(self) -> Crossing:
        may_cross = self.may_cross and self.noise is None
        return find_crossing(self.points) if may_cross else uncrossed(self.points)

    def at_most(self, count: int) -> "Data":
        """Itself, unless it has a factor of more rows than this: then so many of its runs."""
        if self.crossing.sizes.max() <= count:
            return self
        rows = self.order[:count]
        return replace(
            self,
            points=self.points[rows],
            values=self.values[rows],
            order=np.arange(count),
            noise=None if self.noise is None else self.noise[rows],
            may_cross=False,
        )


@dataclass(frozen=True)
class Hyperparameters:
    """A kernel, the log of the nugget's share of the variance, and the link's bend."""

    kernel: Kernel
    log_nugget: float
    amount: float = 0.0


@dataclass(frozen=True)
class Structure:
    """What a tuning may change. `bends` (column, 2) are the warps that it is drawn towards."""

    bends: Floats
    warped: bool
    linked: bool
    least_nugget: float = 0.0
    priors: Mapping[str, Prior] = field(default_factory=dict)  # in place of some of `PRIORS`


def solve(chosen: Hyperparameters, data: Data) -> tuple[Solver, Link, float]:
    """The solver at unit variance; the link, centred on the mean; the likeliest variance or NaN."""
    link = link_for(data.values, chosen.amount)
    solver = new_solver(chosen.kernel, data.crossing, to_latent(link, data.values), data.noise)
    if not np.isfinite(factorise(solver, 1.0, np.exp(chosen.log_nugget))):
        return solver, link, np.nan
    link = link._replace(centre=link.centre + likelihood.remove_mean(solver).value)
    return solver, link, _variance(solver, data, chosen.log_nugget)


def _variance(solver: Solver, data: Data, log_nugget: float) -> float:
    known = data.noise_freedom * data.noise_variance * np.exp(-log_nugget)
    return (likelihood.misfit(solver) + known) / (len(data.values) - 1 + data.noise_freedom)


class Tuning:
    """The posterior of the hyperparameters that a structure leaves free, given some runs."""

    def __init__(self, start: Hyperparameters, structure: Structure, data: Data) -> None:
        self.structure, self.data, kernel = structure, data, start.kernel
        self.ridges = np.flatnonzero(kernel.column == RIDGE)
        width = float(np.ptp(data.values)) or 1.0
        self.unit = (data.values[data.crossing.order] - data.values.min()) / width
        self.solver = new_solver(kernel, data.crossing, data.values, data.noise)
        continuous = is_continuous(kernel)
        self.centre = structure.bends[kernel.column] * continuous[:, None]
        logits = logit(kernel.shares.clip(1e-10, 1 - 1e-10)).T
        blocks = Blocks(
            np.log(kernel.rate),
            logits[0],
            logits[1],
            kernel.bends - self.centre,
            kernel.shear[self.ridges],
            kernel.positions,
            np.array([start.log_nugget]),
            np.array([start.amount]),
        )
        blend, placed = kernel.family == BLEND, kernel.family[:, None] == PLACED
        warped = continuous[:, None] & structure.warped
        free: tuple[Any, ...] = (
            True,
            blend,
            blend,
            warped,
            continuous,
            placed,
            True,
            structure.linked,
        )
        masks = [np.broadcast_to(a, b.shape).ravel() for a, b in zip(free, blocks, strict=True)]
        self.free: Flags = np.concatenate(masks)
        self.whole = np.concatenate([block.ravel() for block in blocks])
        ends = np.cumsum([block.size for block in blocks])
        self.blocks = Blocks._make(
            piece.reshape(block.shape)  # views, which follow `whole`
            for piece, block in zip(np.split(self.whole, ends[:-1]), blocks, strict=True)
        )
        self._set_priors([int(mask.sum()) for mask in masks])

    def _set_priors(self, counts: list[int]) -> None:
        chosen = {**PRIORS, **self.structure.priors}
        priors = [chosen[name] for name in Blocks._fields]
        self.prior: Any = Prior._make(np.repeat(priors, counts, axis=0).T)
        least = max(ROUNDING * len(self.unit), self.structure.least_nugget)
        self.low = np.where(np.isinf(self.prior.low), np.log(least), self.prior.low)
        self.high = np.maximum(self.prior.high, self.low)
        heavy, freedom = np.isfinite(self.prior.freedom), self.prior.freedom
        self._tails = np.where(heavy, [freedom + 1, freedom * self.prior.sd**2], [[0.0], [1.0]])
        self.precision = block_diag(
            *(
                (np.eye(n) - p.shared**2 / (p.sd**2 + n * p.shared**2)) / p.sd**2
                for p, n in zip(priors, counts, strict=True)
                if n
            )
        )
        self.precision[heavy] = 0.0

    def mode(self, steps: int) -> tuple[Hyperparameters, float]:
        """The best that so many steps of L-BFGS find, and its `loss`."""
        from scipy.optimize import minimize

        unit, start = self.prior.step, self.whole[self.free].clip(self.low, self.high)
        offset = 1e4 + 100 * len(self.unit)  # L-BFGS's tolerance is relative

        def scaled(x: Floats) -> tuple[float, Floats]:
            value, gradient = self.loss(x * unit)
            return value + offset, gradient * unit

        limits = {"maxiter": steps, "maxfun": 3 + 4 * steps // 3, "maxcor": 20, "maxls": 8}
        result = minimize(
            scaled,
            start / unit,
            jac=True,
            method="L-BFGS-B",
            bounds=np.column_stack([self.low / unit, self.high / unit]),
            options=limits | {"ftol": TOLERANCE / offset},
        )
        return self.at(result.x * unit), result.fun - offset

    def at(self, x: Floats) -> Hyperparameters:
        """The hyperparameters whose free numbers are x."""
        self.whole[self.free] = x
        blocks, shear = self.blocks, np.zeros(self.solver.kernel.shear.shape)
        shear[self.ridges] = blocks.shear
        kernel = self.solver.kernel._replace(
            rate=np.exp(blocks.log_rate),
            shares=expit(np.array([blocks.logit_amplitude, blocks.logit_roughness]).T, order="C"),
            bends=blocks.bends + self.centre,
            shear=shear,
            positions=blocks.positions.copy(),
        )
        return Hyperparameters(kernel, float(blocks.log_nugget[0]), float(blocks.link[0]))

    def loss(self, x: Floats) -> tuple[float, Floats]:
        """Minus the log posterior density at the likeliest variance, and its gradient."""
        chosen, data = self.at(x), self.data
        latent, jacobian, by_link, jacobian_by_link = self._linked(chosen.amount)
        solver = self.solver._replace(kernel=chosen.kernel, values=latent)
        nugget = np.exp(chosen.log_nugget)
        density = factorise(solver, 1.0, nugget) + likelihood.misfit(solver) / 2
        if not np.isfinite(density):
            return 1e12, np.zeros_like(x)
        mean = likelihood.remove_mean(solver)
        variance = _variance(solver, data, chosen.log_nugget)
        if not (variance > 0 and mean.precision > 0):
            return 1e12, np.zeros_like(x)
        density += jacobian - np.log(mean.precision) / 2
        density -= (len(latent) - 1 + data.noise_freedom) / 2 * np.log(variance)
        density -= data.noise_freedom / 2 * chosen.log_nugget
        by = likelihood.gradient(solver, 1.0, nugget, variance, mean)
        excess = data.noise_variance / (nugget * variance) - 1
        ends = (
            by.log_nugget + data.noise_freedom / 2 * excess,
            by.values @ by_link + jacobian_by_link,
        )
        gradient = self._chain(solver, by.features[None], by.shares[None], np.array([ends]))[0]
        penalty, by_penalty, _ = self._penalty(x)
        return penalty - density, by_penalty - gradient

    def leverages(self) -> Floats:
        """The share of each run's leave-one-out error that the tuning has fitted away.

        Near the mode, the free numbers act like the coefficients of a regression, on the changes
        that they make to the fitted values. These are that regression's leverages, so an error
        divided by 1 - leverage is about what tuning without the run would leave. The design must
        have one factor, and the tuning must be at its mode.
        """
        x = self.whole[self.free]
        chosen = self.at(x)
        solver, _, variance = solve(chosen, self.data)
        by_nugget = np.exp(chosen.log_nugget) * solver.noise * solver.weights
        ends = np.column_stack([by_nugget, -2 * self._linked(chosen.amount)[2]])
        changes = self._chain(solver, *likelihood.fitted_derivatives(solver), ends)
        whiten = lapack.dtrtri(solver.matrices[0].T)[0].T
        whitened, along = whiten @ changes / np.sqrt(variance), whiten @ solver.values
        whitened -= np.outer(along, along @ whitened) / (along @ along)  # the variance's part
        whitened = np.column_stack([whitened, whiten.sum(axis=1)])  # the mean is fitted too
        prior_root = np.linalg.cholesky(self.precision + np.diag(self._penalty(x)[2] + 0.02)).T
        prior_root = np.pad(prior_root, [(0, 0), (0, 1)])
        basis = np.linalg.qr(np.vstack([whitened, prior_root])).Q[: len(whitened)]
        return ((whiten.T @ basis) ** 2).sum(axis=1) / (whiten**2).sum(axis=0)

    def _penalty(self, x: Floats) -> tuple[float, Floats, Floats]:
        """Minus the log prior density, its gradient, and what a t's numbers add to `precision`."""
        apart, (power, spread) = x - self.prior.mean, self._tails
        pull, squares = self.precision @ apart, apart**2
        stiffness = power / (spread + squares)
        value = apart @ pull + power @ np.log1p(squares / spread)
        return value / 2, pull + stiffness * apart, stiffness

    def _linked(self, amount: float) -> tuple[Floats, float, Floats, float]:
        """The latent values and the link's log Jacobian, and their derivatives by its bend."""
        found = []
        for each in (amount, amount + STEP)[: 1 + self.structure.linked]:
            bent = bend(self.unit, each)
            found.append((bent - bent.sum() / len(bent), -np.log(unbend_slope(bent, each)).sum()))
        (latent, jacobian), (nudged, nudged_jacobian) = found[0], found[-1]
        return latent, jacobian, (nudged - latent) / STEP, (nudged_jacobian - jacobian) / STEP

    def _chain(
        self, solver: Solver, by_features: Floats, by_shares: Floats, ends: Floats
    ) -> Floats:
        """The chain rule, for several cases at once: derivatives (case, free number).

        They are given by the features (case, feature, row), by the shares (case, feature, 2), and
        by the vector's last two numbers (case, 2).
        """
        kernel, cases = solver.kernel, len(ends)
        by_logits = by_shares * (kernel.shares * (1 - kernel.shares))
        by_warped = kernel.rate[:, None] * by_features
        warped, by_ridges = solver.features / kernel.rate[:, None], by_warped[:, self.ridges]
        by_shear = by_ridges @ warped.T
        if by_ridges.size:
            by_warped += kernel.shear[self.ridges].T @ by_ridges
        blocks = (
            np.vecdot(by_features, solver.features),
            by_logits[..., 0],
            by_logits[..., 1],
            np.vecdot(by_warped[:, :, None], self._by_bends(solver, warped)),
            by_shear,
            np.vecdot(by_warped[:, :, None], self._levels),
            ends,
        )
        return np.concatenate([each.reshape(cases, -1) for each in blocks], axis=1)[:, self.free]

    def _by_bends(self, solver: Solver, warped: Floats) -> Floats:
        """The derivatives of the warped columns (feature, row): (feature, bend, row)."""
        bare, nudged = self._bare_kernel, np.array([warped, warped])
        for nudge, out in zip(NUDGES, nudged if self.structure.warped else (), strict=False):
            np.add(solver.kernel.bends, nudge, out=bare.bends)
            place(bare, solver.every_feature, solver.points, out)
        return ((nudged - warped) / STEP).swapaxes(0, 1)

    @cached_property
    def _bare_kernel(self) -> Kernel:
        """One that only warps, by bends of its own."""
        kernel = self.solver.kernel
        return kernel._replace(
            rate=np.ones_like(kernel.rate), shear=0 * kernel.shear, bends=kernel.bends.copy()
        )

    @cached_property
    def _levels(self) -> Floats:
        """1 where a row has a level of a feature that places its levels: (feature, level, row)."""
        kernel = self.solver.kernel
        levels = np.arange(kernel.positions.shape[1])[:, None]
        is_at = self.solver.points.T[kernel.column, None] == levels
        return is_at * (kernel.family == PLACED)[:, None, None] * 1.0
