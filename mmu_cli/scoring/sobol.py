"""Sobol indices of a function that is known only through draws of it, by quasi-Monte Carlo.

A and B are two sets of points, and A_i is A with variable i from B. With d_i = f(A_i) - f(A) and
e_i = f(B_i) - f(B), the total variance of i is E(d_i² + e_i²)/4 (Jansen 1999), its main variance
is -E(d_i e_i)/2, and that of the pure interaction of i and j is E(d_i e_j).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Floats

# Points of the unit cube (point, variable) to (draw, point, component). Variances are summed over
# the components, which must be orthonormal.
Draws = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Indices:
    """Shares of the variance, for each draw of the function."""

    main: Annotated[Floats, "draw", "variable"]
    total: Annotated[Floats, "draw", "variable"]
    pairs: Annotated[Floats, "draw", "variable", "other"]


def sobol_indices(function: Draws, variables: int, base: int, rng: np.random.Generator) -> Indices:
    """The main, total and pair indices of each draw of a function of so many `variables`.

    `function` is called once, at 2 · base · (variables + 1) points. `base` is a power of 2.
    """
    first, second = np.hsplit(_spread(2 * variables, base, rng), 2)
    swapped = np.eye(variables + 1, variables, k=-1, dtype=bool)[:, None]
    points = np.stack([np.where(swapped, second, first), np.where(swapped, first, second)])
    draws = function(points.reshape(-1, variables))
    shares = np.stack([_shares(draw.reshape(*points.shape[:3], -1)) for draw in draws])
    pairs, total = shares[:, :-1], shares[:, -1]
    main = -np.diagonal(pairs, axis1=1, axis2=2) / 2
    return Indices(*(np.clip(each, 0, 1) for each in (main, total, pairs * ~swapped[1:, 0])))


def _shares(values: Floats) -> Floats:
    """From (A or B, swap, point, component): the matrix E(d_i e_j), over a row of totals."""
    variance = values[:, 0].var(axis=(0, 1)).sum()
    d, e = (values[:, 1:] - values[:, :1]).reshape(2, values.shape[1] - 1, -1)
    sums = np.vstack([(d @ e.T + e @ d.T) / 2, (d**2 + e**2).sum(axis=1) / 4])
    return sums / (values.shape[2] * variance) if sums.any() else sums


def main_effects(function: Draws, grids: Floats, base: int, rng: np.random.Generator) -> Floats:
    """The function with one variable held at each step of its grid, averaged over the others.

    `grids` is (variable, step), and the mean is over `base` points. Returns (draw, variable, step,
    component).
    """
    variables = len(grids)
    held = np.eye(variables, dtype=bool)[:, None, None]
    points = np.where(held, grids[:, :, None, None], _spread(variables, base, rng))
    draws = function(points.reshape(-1, variables))
    return draws.reshape(len(draws), *points.shape[:3], -1).mean(axis=3)


def _spread(dimensions: int, count: int, rng: np.random.Generator) -> Floats:
    from scipy.stats import qmc

    return qmc.Sobol(dimensions, rng=rng).random(count)
