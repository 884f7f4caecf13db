"""Shrink an output's measurements to the few numbers that the model can explain: its "rows".

Replicates of a scalar become their mean. A curve becomes its projection on the vectors that load
on it. What is left over is pure error, and counts only by its sum of squares. Replicates of a curve
are then rotated into their mean and their contrasts, which are independent of everything else and
so cost little. Nothing is lost, unless curves are trimmed.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import helmert

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.measurement_errors import carry_over, curves_of
from mmu_cli.problem.data import Sites

RANK_TOLERANCE = 1e-7  # a direction along a curve that the vectors load on less is pure error
FEW_ROWS = 100  # curves that make no more rows than this are never trimmed
EMULATOR_REACH = 3.0  # the largest likely weight on a vector of the emulator, in the runs' sds
TERM_REACH = 0.2  # and on a vector of any other term
FAINTEST = 0.3  # a direction is trimmed if such weights move it by less than this many noise sds


@dataclass(frozen=True)
class Reduction:
    """A linear map from measurements to rows, whose own errors are independent.

    Measurements are first whitened, and those of one "cell" (replicates, or a curve) are then
    projected on orthonormal vectors. The cell's first row holds its pure error.
    """

    matrix: sparse.csr_array  # (row, measurement)
    unrotated: sparse.csr_array  # the same with no curves mixed, for what each has to itself
    first_column: Ints  # (row,): the first row that it may be correlated with
    whiten: sparse.csr_array  # (measurement, measurement)
    pure_error: Floats  # (measurement,): the whitened data, less their projection
    first_row: Ints  # (measurement,): of its cell
    measurement: Ints  # (row,): one of those behind it
    noise: Floats  # (row, site term): the error's variance, for each unit of the term's

    def of_setting(self, loadings: Floats) -> Floats:
        """Reduce loadings (measurement, vector) that replicates share, and contrasts so lack."""
        return self.matrix @ loadings * (self.first_column == 0)[:, None]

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


def replicates(setting: Ints, noise: Floats) -> Ints:
    """Number the cells of measurements that share a setting and their noise."""
    return np.unique(np.column_stack([setting, noise]), axis=0, return_inverse=True)[1]


def reduce_scalars(cell: Ints, data: Floats, noise: Floats) -> Reduction:
    """Merge each numbered cell into its weighted mean. `noise` is (measurement, site term).

    Within a cell, every site term takes the shape of the first, and keeps its mean variance.
    """
    first, size = np.unique(cell, return_index=True)[1], len(cell)
    weight = noise[first, 0][cell] / noise[:, 0]
    total, places = np.bincount(cell, weight), (cell, np.arange(size))
    matrix = sparse.csr_array((weight / np.sqrt(total[cell]), places), (len(first), size))
    shifted = data - data[first][cell]  # so that equal replicates leave exactly nothing
    pure = np.sqrt(weight) * (shifted - (np.bincount(cell, weight * shifted) / total)[cell])
    row_noise = (
        sparse.csr_array((1 / np.bincount(cell, 1 / weight)[cell], places), matrix.shape) @ noise
    )
    whiten = sparse.csr_array(sparse.diags_array(np.sqrt(weight)))
    return Reduction(matrix, matrix, np.zeros_like(first), whiten, pure, cell, first, row_noise)


def reduce_curves(
    sites: Sites,
    data: Floats,
    noise: Floats,
    emulator: Floats,
    others: list[Floats],
    rotate: bool,
    trim: bool,
) -> Reduction:
    """Project each curve on the emulator's vectors and the other terms': (measurement, vector).

    With `trim`, and many rows, the directions that no term could lift above the noise are left to
    the pure error too. With `rotate`, curves that were measured alike become mean and contrasts.
    """
    whole = _project_curves(sites, data, noise, np.hstack([emulator, *others]), rotate, 0.0)
    if not trim or np.count_nonzero(whole.first_column == 0) <= FEW_ROWS:
        return whole
    unexplained = whole.pure_squares.sum() / max(whole.pure_count.sum(), 1)
    sd = np.sqrt(max(np.median(whole.noise[:, 0]), unexplained))
    span = np.hstack([EMULATOR_REACH * emulator, *(TERM_REACH * each for each in others)])
    return _project_curves(sites, data, noise, span, rotate, FAINTEST * sd)


def _project_curves(
    sites: Sites, data: Floats, noise: Floats, span: Floats, rotate: bool, least: float
) -> Reduction:
    """Keep the directions on which `span` loads by more than `least`. The means' rows are first.

    Along a curve, every site term takes the shape and the correlation of the first.
    """
    alike = defaultdict(list)
    for number, rows in enumerate(curves_of(sites)):
        same = sites.x[rows[0]], sites.index[rows], sites.correlation_length[rows], noise[rows]
        alike[b"".join(each.tobytes() for each in same) if rotate else number].append(rows)
    curves, rotations, whiteners, bases = [], [], [], []
    contrast: list[int] = []  # of each curve: 0 for a mean
    for own in alike.values():
        shape = np.sqrt(noise[own[0], 0] / noise[own[0], 0].mean())
        whiten = _decorrelator(sites.take(own[0])) @ sparse.diags_array(1 / shape)
        basis = _orthonormal(whiten @ span[own[0]], least)
        curves += own
        contrast += range(len(own))
        whiteners += [whiten] * len(own)
        bases += [sparse.csr_array(basis.T)] * len(own)
        rotations.append(
            sparse.kron(helmert(len(own), full=True), sparse.eye_array(basis.shape[1]))
        )
    restore, ranks = np.argsort(np.concatenate(curves)), [basis.shape[0] for basis in bases]
    whiten = sparse.csr_array(sparse.block_diag(whiteners, format="csr")[restore][:, restore])
    project = sparse.csr_array(sparse.block_diag(bases, format="csc")[:, restore])
    order = np.argsort(np.repeat(contrast, ranks) > 0, kind="stable")
    curve_of_row = np.repeat(np.arange(len(curves)), ranks)[order]
    first_row = np.unique(curve_of_row, return_index=True)[1]
    return Reduction(
        sparse.csr_array(sparse.block_diag(rotations, format="csr") @ project @ whiten)[order],
        sparse.csr_array(project @ whiten)[order],
        np.where(np.array(contrast) > 0, first_row, 0)[curve_of_row],
        whiten,
        whiten @ data - project.T @ (project @ (whiten @ data)),
        np.repeat(first_row, list(map(len, curves)))[restore],
        np.array([rows[0] for rows in curves])[curve_of_row],
        np.array([noise[rows].mean(axis=0) for rows in curves])[curve_of_row],
    )


def _decorrelator(curve: Sites) -> sparse.dia_array:
    carried = carry_over(curve.index, curve.correlation_length[0])
    fresh = np.sqrt(1 - carried**2)
    return sparse.diags_array(
        [1 / fresh, -(carried / fresh)[1:]], offsets=[0, -1], shape=(len(curve),) * 2
    )


def _orthonormal(vectors: Floats, least: float) -> Floats:
    left, singular, _ = np.linalg.svd(vectors, full_matrices=False)
    return left[:, : max(1, np.count_nonzero(singular > max(RANK_TOLERANCE * singular[0], least)))]
