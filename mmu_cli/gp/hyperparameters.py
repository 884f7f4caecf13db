"""Tune a process's hyperparameters to the mode of their posterior, and measure what that fits away.

They are one vector, whose `Blocks` are the kernel's numbers, the nugget's share of the variance and
the link's bend. The variance itself is solved for, and the constant mean is integrated out.
"""

import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, logit

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.compiled.decorators import compiled_in_place, lean
from mmu_cli.compiled.linalg import dot
from mmu_cli.gp import likelihood
from mmu_cli.gp.crossing import Crossing, find_crossing, uncrossed
from mmu_cli.gp.kernel import BLEND, PLACED, RIDGE, Kernel, is_continuous
from mmu_cli.gp.solver import Solver, factorise, new_solver
from mmu_cli.gp.warp import Link, bend, link_for, to_latent, unbend_slope, warp

STEP = 1e-4  # of the differences that carry derivatives through the warps and the link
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
    """One entry for each block of the vector. Of several vectors, each has a last axis more."""

    log_rate: Floats  # (feature,)
    logit_amplitude: Floats  # (feature,)
    logit_roughness: Floats  # (feature,)
    bends: Floats  # (feature, 2), less those of the structure's kernel
    shear: Floats  # (ridge, feature)
    positions: Floats  # (feature, level)
    log_nugget: Floats  # (1,)
    link: Floats  # (1,)

    def views_of(self, whole: Floats) -> "Blocks":
        """Blocks of these shapes, which follow `whole` (number, ...) as it changes."""
        ends = np.cumsum([0, *(block.size for block in self)])
        return Blocks._make(
            whole[start:end].reshape(block.shape + whole.shape[1:])
            for block, start, end in zip(self, ends, ends[1:], strict=False)
        )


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
    known = data.noise_freedom * data.noise_variance * math.exp(-log_nugget)
    return (likelihood.misfit(solver) + known) / (len(data.values) - 1 + data.noise_freedom)


class Tuning:
    """The posterior of the hyperparameters that a structure leaves free, given some runs."""

    def __init__(self, start: Hyperparameters, structure: Structure, data: Data) -> None:
        self.structure, self.data, kernel = structure, data, start.kernel
        self.ridges = np.flatnonzero(kernel.column == RIDGE)
        width = float(np.ptp(data.values)) or 1.0
        self.unit = (data.values[data.crossing.order] - data.values.min()) / width
        solver = new_solver(deepcopy(kernel), data.crossing, data.values, data.noise)
        self.solver = likelihood.differentiable(solver)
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
        self.blocks = blocks.views_of(self.whole)
        self._gradient = np.zeros((len(self.whole), 1))
        self._by_blocks = blocks.views_of(self._gradient)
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
        block = np.repeat(np.arange(len(counts)), counts)
        sd, shared = self.prior.sd, self.prior.shared
        common = shared**2 / (sd**2 + np.repeat(counts, counts) * shared**2)
        self.precision = (np.eye(len(block)) - common * (block[:, None] == block)) / sd**2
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
        log_nugget, amount = self._move_to(x)
        return Hyperparameters(deepcopy(self.solver.kernel), log_nugget, amount)

    def _move_to(self, x: Floats) -> tuple[float, float]:
        """Give the solver the kernel of these free numbers. Returns the nugget's and the link's."""
        self.whole[self.free] = x
        blocks, kernel = self.blocks, self.solver.kernel
        np.exp(blocks.log_rate, out=kernel.rate)
        expit(blocks.logit_amplitude, out=kernel.shares[:, 0])
        expit(blocks.logit_roughness, out=kernel.shares[:, 1])
        np.add(blocks.bends, self.centre, out=kernel.bends)
        kernel.shear[self.ridges], kernel.positions[:] = blocks.shear, blocks.positions
        return blocks.log_nugget.item(), blocks.link.item()

    def loss(self, x: Floats) -> tuple[float, Floats]:
        """Minus the log posterior density at the likeliest variance, and its gradient."""
        (log_nugget, amount), solver, data = self._move_to(x), self.solver, self.data
        solver.values[:], jacobian, by_link, jacobian_by_link = self._linked(amount)
        nugget = math.exp(log_nugget)
        density = factorise(solver, 1.0, nugget) + likelihood.misfit(solver) / 2
        if not math.isfinite(density):
            return 1e12, np.zeros_like(x)
        mean = likelihood.remove_mean(solver)
        variance = _variance(solver, data, log_nugget)
        if not (variance > 0 and mean.precision > 0):
            return 1e12, np.zeros_like(x)
        density += jacobian - math.log(mean.precision) / 2
        density -= (len(self.unit) - 1 + data.noise_freedom) / 2 * math.log(variance)
        density -= data.noise_freedom / 2 * log_nugget
        by, out = likelihood.gradient(solver, 1.0, nugget, variance, mean), self._by_blocks
        self._gradient.fill(0.0)
        _chain(solver, self.ridges, self.structure.warped, by.features[None], by.shares[None], out)
        excess = data.noise_variance / (nugget * variance) - 1
        out.log_nugget[0] = by.log_nugget + data.noise_freedom / 2 * excess
        out.link[0] = by.values @ by_link + jacobian_by_link
        penalty, by_penalty, _ = self._penalty(x)
        return penalty - density, by_penalty - self._gradient[self.free, 0]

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
        changes = np.zeros((len(self.whole), len(self.unit)))
        out, derivatives = self.blocks.views_of(changes), likelihood.fitted_derivatives(solver)
        _chain(solver, self.ridges, self.structure.warped, *derivatives, out)
        out.log_nugget[0] = np.exp(chosen.log_nugget) * solver.noise * solver.weights
        out.link[0] = -2 * self._linked(chosen.amount)[2]
        whiten = lapack.dtrtri(solver.matrices[0].T)[0].T
        whitened, along = whiten @ changes[self.free].T / np.sqrt(variance), whiten @ solver.values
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
        latent, jacobian = self._latent(amount)
        nudged, moved = self._latent(amount + STEP) if self.structure.linked else (latent, jacobian)
        return latent, jacobian, (nudged - latent) / STEP, (moved - jacobian) / STEP

    def _latent(self, amount: float) -> tuple[Floats, float]:
        """The log of `unbend_slope` is linear, so its value at the mean gives the log Jacobian."""
        bent = bend(self.unit, amount)
        mean = bent.sum() / len(bent)
        return bent - mean, -len(bent) * math.log(unbend_slope(mean, amount))


@compiled_in_place
def _chain(
    solver: Solver, ridges: Ints, warped: bool, by_features: Floats, by_shares: Floats, out: Blocks
) -> None:
    """The chain rule: add to `out` the derivatives by the kernel's blocks, for several cases.

    They are given by the features (case, feature, row), which are spoiled, and by the shares
    (case, feature, 2).
    """
    kernel, features = solver.kernel, solver.features
    for case in range(len(by_features)):
        by = by_features[case]
        for f in range(len(by)):
            amplitude, roughness = kernel.shares[f, 0], kernel.shares[f, 1]
            out.log_rate[f, case] += dot(by[f], features[f])
            out.logit_amplitude[f, case] += by_shares[case, f, 0] * amplitude * (1 - amplitude)
            out.logit_roughness[f, case] += by_shares[case, f, 1] * roughness * (1 - roughness)
        for r in range(len(ridges)):
            ridge = ridges[r]
            for f in range(len(by)):
                ratio = kernel.rate[ridge] / kernel.rate[f]
                out.shear[r, f, case] += ratio * dot(by[ridge], features[f])
                for row in range(by.shape[1]):
                    by[f, row] += ratio * kernel.shear[ridge, f] * by[ridge, row]
    for f in range(len(features)):
        _chain_to_column(solver, f, warped, by_features, out)


@lean
def _chain_to_column(
    solver: Solver, f: int, warped: bool, by_features: Floats, out: Blocks
) -> None:
    """From a feature to the places of its column's levels, or to the bends of its warp."""
    kernel, cases = solver.kernel, len(by_features)
    rate, first, second = kernel.rate[f], kernel.bends[f, 0], kernel.bends[f, 1]
    for row in range(len(solver.points) if kernel.column[f] != RIDGE else 0):
        value, here = solver.points[row, kernel.column[f]], solver.features[f, row]
        if kernel.family[f] == PLACED:
            for case in range(cases):
                out.positions[f, int(value), case] += rate * by_features[case, f, row]
        elif warped:
            by_first = (rate * warp(value, first + STEP, second) - here) / STEP
            by_second = (rate * warp(value, first, second + STEP) - here) / STEP
            for case in range(cases):
                out.bends[f, 0, case] += by_first * by_features[case, f, row]
                out.bends[f, 1, case] += by_second * by_features[case, f, row]
