"""A spline's mean as a sum of products: a function of some columns times one of the others.

On all combinations of two sets of points, such as settings and parameters, it is then one matrix
product, and far cheaper than a point at a time.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from mmu_cli import grouping
from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.bmars.ensemble import Ensemble, distinct, values_of
from mmu_cli.bmars.factors import COLUMN, UNUSED


@dataclass(frozen=True)
class Separated:
    """mean = Σ coefficient · left function · right function. Each side numbers its own columns."""

    left: Ints  # (function, factor, field)
    left_knots: Floats
    right: Ints
    right_knots: Floats
    pairs: Ints  # (2, function): the left and the right side of each of the ensemble's functions
    coefficients: Floats  # (function,)

    def left_values(self, left_points: Floats) -> Floats:
        """(left function, point)."""
        return values_of(self.left, self.left_knots, left_points)

    def loadings(self, left_points: Floats) -> Floats:
        """What multiplies each right function at these points: (point, right function)."""
        return (self._matrix().T @ self.left_values(left_points)).T

    def crossed(self, left_points: Floats, right_points: Floats) -> Floats:
        """The mean at every combination: (left point, right point)."""
        right = self._matrix() @ values_of(self.right, self.right_knots, right_points)
        return self.left_values(left_points).T @ right

    def on_a_grid(self, points: Floats) -> Floats:
        """The mean at points (point, column) whose right sides are few."""
        left, right = np.split(points, [len(self.left_knots)], axis=1)
        (lefts, row), (rights, column) = grouping.distinct(left), grouping.distinct(right)
        return self.crossed(left[lefts], right[rights])[row, column]

    def _matrix(self) -> "scipy.sparse.csr_array":
        shape = len(self.left), len(self.right)
        return scipy.sparse.csr_array((self.coefficients, self.pairs), shape)


def separate(ensemble: Ensemble, split: int) -> Separated:
    """The columns before `split` go to the left."""
    on_left = ensemble.functions[:, :, COLUMN] < split
    left, left_of = distinct(_only(ensemble.functions, on_left, 0))
    right, right_of = distinct(_only(ensemble.functions, ~on_left, split))
    knots, mean = ensemble.knots, ensemble.mean_coefficients
    return Separated(left, knots[:split], right, knots[split:], np.stack([left_of, right_of]), mean)


def _only(functions: Ints, wanted: Flags, first_column: int) -> Ints:
    """Each function with only its wanted factors, in the order of their columns."""
    wanted = wanted & (functions[:, :, COLUMN] != UNUSED)
    kept = functions.copy()
    kept[:, :, COLUMN] -= first_column
    kept[~wanted] = UNUSED
    order = np.argsort(np.where(wanted, kept[:, :, COLUMN], np.inf), axis=1)
    return np.take_along_axis(kept, order[:, :, None], axis=1)
