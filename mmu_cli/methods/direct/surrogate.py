"""A cheap likeness of the simulator at the measured settings, which screens a chain's proposals.

It interpolates between the values of θ that have been simulated, with multiquadric radial basis
functions: they need no training but one linear solve, whatever the number of outputs. It decides
only how quickly the chains mix, never what they converge to.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.spatial.distance import cdist

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import lean
from mmu_cli.compiled.generics import Implementer, implements
from mmu_cli.compiled.moments import Query, Sampled, moments, python_source
from mmu_cli.compiled.records import Records, by_address
from mmu_cli.methods.direct.simulator import SimulatorSurface
from mmu_cli.sampling import priors
from mmu_cli.sampling.priors import Prior

LENGTHS = (0.1, 0.5, 2.0)  # of the basis functions, in prior widths; leaving out chooses one
LEAST_NUGGET = 1e-12  # below this the solve is lost in rounding


@by_address
class Interpolant(NamedTuple):
    """f(θ) = constant + Σ_i coefficient_i · √(length² + distance² from centre i)."""

    kinds: Ints  # (parameter,): its prior's, which says if it is a level or on a log scale
    shifts: Floats  # (parameter,): added before a logarithm is taken
    widths: Floats  # (parameter,)
    centres: Floats  # (centre, parameter), on the priors' scale and in their widths
    length: float
    coefficients: Floats  # (value, centre + 1); the last column is the constant


def interpolate(of: Sequence[Prior], theta: Floats, values: Floats, allowed: Floats) -> Interpolant:
    """Through `values` (θ, value), missing each row by about as much as it is `allowed`."""
    kinds, shifts = np.array([each.kind for each in of]), np.array([each.shift for each in of])
    widths = np.array([np.ptp(priors.quantiles(each, np.array([0.01, 0.99]))) for each in of])
    is_log, is_level = kinds == priors.LOG_NORMAL, kinds == priors.LEVEL
    centres = theta.copy()
    centres[:, is_log] = np.log(theta[:, is_log] + shifts[is_log])
    centres /= widths
    squares = cdist(centres[:, ~is_level], centres[:, ~is_level], "sqeuclidean")
    squares += (centres[:, None, is_level] != centres[:, is_level]).sum(axis=2)
    size = np.quantile(np.linalg.norm(values - np.median(values, axis=0), axis=1), 0.75)
    nugget = np.maximum((allowed / (size or 1.0)) ** 2, LEAST_NUGGET)

    def fitted(length: float) -> tuple[float, float, Floats]:
        """Each row's error when it is left out comes from the inverse's diagonal (Rippa, 1999)."""
        system = np.pad(np.sqrt(length**2 + squares) - np.diag(nugget), (0, 1), constant_values=1)
        system[-1, -1] = 0
        factors = lu_factor(system)
        coefficients = lu_solve(factors, np.pad(values, ((0, 1), (0, 0))))
        diagonal = np.diag(lu_solve(factors, np.eye(len(system))))
        missed = np.linalg.norm(coefficients, axis=1)[:-1] / np.abs(diagonal[:-1])
        return float(np.log1p((missed / allowed) ** 2).mean()), length, coefficients

    _, length, coefficients = min(map(fitted, LENGTHS), key=lambda each: each[0])
    return Interpolant(kinds, shifts, widths, centres, length, coefficients.T.copy())


@by_address
class Table(NamedTuple):
    """All of one output's weights at one query, which the sources of its components share."""

    entries: Ints  # (group, parameter): where θ is in the sampled vector
    group: Ints  # (setting,)
    theta: Floats  # (group, parameter), at which the weights were last worked out
    weights: Floats  # (setting × component,)
    is_exact: int
    simulator: Implementer  # the `PythonSource` that fills in the exact weights
    interpolant: Interpolant  # that gives the surrogate's instead

    # Room to work:
    place: Floats  # (parameter,)
    basis: Floats  # (centre + 1,), which ends in 1


@by_address
class TableSource(NamedTuple):
    table: Any  # `Records` of one `Table`
    component: int


class Tables:
    """Makes an output's table for the likelihood, from the simulator or from its surrogate."""

    def __init__(
        self, weights: Callable[[Floats], Floats], interpolant: Interpolant, is_exact: bool
    ) -> None:
        self._weights, self._interpolant, self._is_exact = weights, interpolant, is_exact
        self._made: Records | None = None

    def at(self, query: Query) -> Records:
        """The query must be that of the measured settings. All chains may share one table, as they
        take their turns in one thread."""
        if self._made is None:
            weights = np.empty(len(self._interpolant.coefficients))

            def fill(points: Floats) -> Floats:
                weights[:] = self._weights(points).ravel()
                return np.zeros(len(points))

            simulator = python_source(query, fill, lambda left, right: np.zeros(1))
            entries = np.ascontiguousarray(query.entries[:, (query.entries >= 0).any(axis=0)])
            table = Table(
                entries,
                query.group,
                np.full(entries.shape, np.nan),
                weights,
                int(self._is_exact),
                Implementer(simulator),
                self._interpolant,
                np.empty(entries.shape[1]),
                np.ones(len(self._interpolant.centres) + 1),
            )
            self._made = Records([table])
        return self._made


@dataclass(frozen=True)
class TabledSurface(SimulatorSurface):
    """For the chains: one call into Python, or none, serves all of an output's components."""

    tables: Tables

    def source(self, query: Query, sampled: Sampled) -> TableSource:
        return TableSource(self.tables.at(query), self.component)


@implements(moments, TableSource)
def _moments(
    source: TableSource,
    x: Floats,
    current: Floats,
    values: Floats,
    mean: Floats,
    covariance: Floats,
    fully: bool,
) -> float:
    table = source.table[0]
    moved = False
    for group in range(len(table.entries)):
        if _moves(table.entries[group], values, table.theta[group]):
            moved = True
            if not table.is_exact:
                _interpolate(table, group)
    if moved and table.is_exact:
        moments(table.simulator, x, current, values, mean, covariance, False)
    components = len(table.weights) // len(mean)
    for s in range(len(mean)):
        mean[s] = table.weights[s * components + source.component]
        for t in range(len(mean) if fully else 0):
            covariance[s, t] = 0.0
    return 0.0


@lean
def _moves(entries: Ints, values: Floats, theta: Floats) -> bool:
    """Set θ to its entries' values, and say whether that changed it."""
    moved = theta.size == 0
    for p in range(len(theta)):
        moved = moved or theta[p] != values[entries[p]]
        theta[p] = values[entries[p]]
    return moved


@lean
def _interpolate(table: Table, group: int) -> None:
    """Set the weights of one group's settings to the surrogate's."""
    surrogate, place = table.interpolant, table.place
    for p in range(len(place)):
        value = table.theta[group, p]
        if surrogate.kinds[p] == priors.LOG_NORMAL:
            value = math.log(value + surrogate.shifts[p])
        place[p] = value / surrogate.widths[p]
    for i in range(len(surrogate.centres)):
        squared = surrogate.length**2
        for p in range(len(place)):
            gap = place[p] - surrogate.centres[i, p]
            is_other_level = surrogate.kinds[p] == priors.LEVEL and abs(gap) > 1e-9
            squared += 1.0 if is_other_level else gap * gap
        table.basis[i] = math.sqrt(squared)
    components = len(table.weights) // len(table.group)
    for w in range(len(table.weights)):
        if table.group[w // components] == group:
            table.weights[w] = linalg.dot(table.basis, surrogate.coefficients[w])
