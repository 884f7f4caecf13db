"""Shrink an output's measurements to the few numbers that the model can explain: its "rows".

Replicates of a scalar become their mean. A curve becomes its projection on the vectors that load
on it. What is left over is pure error, and counts only by its sum of squares. Nothing is lost.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.measurement_errors import carry_over, curves_of
from mmu_cli.problem.data import Sites

RANK_TOLERANCE = 1e-7  # a direction along a curve that the vectors load on less is pure error


@dataclass(frozen=True)
class Reduction:
    """A linear map from measurements to rows, whose own errors are independent.

    Measurements are first whitened, and those of one "cell" (replicates, or a curve) are then
    projected on orthonormal vectors. The cell's first row holds its pure error.
    """

    matrix: sparse.csr_array  # (row, measurement)
    whiten: sparse.csr_array  # (measurement, measurement)
    pure_error: Floats  # (measurement,): the whitened data, less their projection
    first_row: Ints  # (measurement,): of its cell
    measurement: Ints  # (row,): one of those behind it
    noise: Floats  # (row, site term): the error's variance, for each unit of the term's

    @property
    def pure_count(self) -> Floats:
        """The degrees of freedom of pure error that each row holds."""
        rows = len(self.measurement)
        cell_of_row = self.first_row[self.measurement]
        measured = np.bincount(self.first_row, minlength=rows)
        return (measured - np.bincount(cell_of_row, minlength=rows)).astype(float)

    @property
    def pure_squares(self) -> Floats:
        """The sum of squares of the pure error that each row holds."""
        return np.bincount(self.first_row, self.pure_error**2, len(self.measurement)).astype(float)


def reduce_replicates(setting: Ints, data: Floats, noise: Floats) -> Reduction:
    """Merge the measurements that share a `setting` and their `noise` (measurement, site term)."""
    keys = np.column_stack([setting, noise])
    _, first, cell, count = np.unique(
        keys, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    places, shape = (cell, np.arange(len(cell))), (len(count), len(cell))
    matrix = sparse.csr_array((count[cell] ** -0.5, places), shape)
    shifted = data - data[first][cell]  # so that equal replicates leave exactly nothing
    pure = shifted - (np.bincount(cell, shifted) / count)[cell]
    whiten = sparse.eye_array(len(cell), format="csr")
    return Reduction(matrix, whiten, pure, cell, first, noise[first])


def reduce_curves(sites: Sites, data: Floats, noise: Floats, span: Floats) -> Reduction:
    """Project each curve on the vectors in `span` (measurement, vector).

    Along a curve, every site term takes the shape and the correlation of the first.
    """
    curves = curves_of(sites)
    pure, first_row = np.empty(len(data)), np.empty(len(data), dtype=np.int64)
    whiteners, projections = [], []
    measurement: list[int] = []
    row_noise: list[Floats] = []
    for rows in curves:
        shape = np.sqrt(noise[rows, 0] / noise[rows, 0].mean())
        whiten = _decorrelator(sites.take(rows)) @ sparse.diags_array(1 / shape)
        basis, curve = _orthonormal(whiten @ span[rows]), whiten @ data[rows]
        pure[rows], first_row[rows] = curve - basis @ (basis.T @ curve), len(measurement)
        whiteners.append(whiten)
        projections.append(sparse.csr_array(basis.T @ whiten))
        measurement += [rows[0]] * basis.shape[1]
        row_noise += [(noise[rows] / shape[:, None] ** 2).mean(axis=0)] * basis.shape[1]
    restore = np.argsort(np.concatenate(curves))
    return Reduction(
        sparse.csr_array(sparse.block_diag(projections, format="csc")[:, restore]),
        sparse.csr_array(sparse.block_diag(whiteners, format="csr")[restore][:, restore]),
        pure,
        first_row,
        np.array(measurement),
        np.array(row_noise),
    )


def _decorrelator(curve: Sites) -> sparse.dia_array:
    carried = carry_over(curve)
    fresh = np.sqrt(1 - carried**2)
    return sparse.diags_array(
        [1 / fresh, -(carried / fresh)[1:]], offsets=[0, -1], shape=(len(curve),) * 2
    )


def _orthonormal(vectors: Floats) -> Floats:
    left, singular, _ = np.linalg.svd(vectors, full_matrices=False)
    return left[:, : max(1, np.count_nonzero(singular > RANK_TOLERANCE * singular[0]))]
