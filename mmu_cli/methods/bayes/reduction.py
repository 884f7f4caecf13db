"""Shrink measurements to the few numbers that the emulator and the discrepancy can explain.

Replicates of a scalar become their mean. A curve becomes its projection on the vectors that load
on it. What is left over is pure error, and counts only by its sum of squares. Nothing is lost.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.bayes.terms import Term
from mmu_cli.methods.measurement_errors import carry_over, curves_of
from mmu_cli.problem.data import Sites


@dataclass(frozen=True)
class Reduction:
    """A linear map from sites to rows whose own errors are independent."""

    matrix: sparse.csr_array  # (row, site)
    site: Ints  # (row,): one of the sites behind it
    noise: Floats  # (row, site term): the error's variance for each unit of the term's
    spare: Floats  # (row, 2): leftover degrees of freedom with that variance, and their squares


def reduce_replicates(setting: Ints, data: Floats, white: Floats) -> Reduction:
    """`white` (site, site term) holds the variances that the site terms load."""
    keys = np.column_stack([setting, white])
    _, site, cell, count = np.unique(
        keys, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    matrix = sparse.csr_array((count[cell] ** -0.5, (cell, np.arange(len(cell)))))
    shifted = data - data[site][cell]  # so that equal replicates leave exactly nothing
    squares = np.bincount(cell, (shifted - (np.bincount(cell, shifted) / count)[cell]) ** 2)
    return Reduction(matrix, site, white[site], np.column_stack([count - 1.0, squares]))


def reduce_curves(
    sites: Sites, data: Floats, white: Floats, vectors: Floats, terms: list[Term]
) -> Reduction:
    span = np.hstack([vectors, *(term.loadings for term in terms if term.scope != "site")])
    curves = curves_of(sites)
    blocks, site, noise, spare = [], [], [], []
    for rows in curves:
        shape = np.sqrt(white[rows, 0] / white[rows, 0].mean())
        whiten = _decorrelator(sites.take(rows)) @ sparse.diags_array(1 / shape)
        basis, curve = _orthonormal(whiten @ span[rows]), whiten @ data[rows]
        rank, missed = basis.shape[1], curve - basis @ (basis.T @ curve)
        blocks.append(sparse.csr_array(basis.T @ whiten))
        site += [rows[0]] * rank
        noise += [(white[rows] / shape[:, None] ** 2).mean(axis=0)] * rank
        spare += [(len(rows) - rank, missed @ missed)] + [(0, 0.0)] * (rank - 1)
    matrix = sparse.block_diag(blocks, format="csc")[:, np.argsort(np.concatenate(curves))]
    return Reduction(sparse.csr_array(matrix), np.array(site), np.array(noise), np.array(spare))


def _decorrelator(curve: Sites) -> sparse.dia_array:
    carried = carry_over(curve)
    fresh = np.sqrt(1 - carried**2)
    return sparse.diags_array(
        [1 / fresh, -(carried / fresh)[1:]], offsets=[0, -1], shape=(len(curve),) * 2
    )


def _orthonormal(vectors: Floats) -> Floats:
    left, singular, _ = np.linalg.svd(vectors, full_matrices=False)
    return left[:, : max(1, np.count_nonzero(singular > 1e-7 * singular[0]))]
