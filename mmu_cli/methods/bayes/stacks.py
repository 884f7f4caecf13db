"""The likelihood's pieces for many posterior draws at once, as predictions and checks need them.

Each function takes `values` (draw, entry), whose rows end in 1, and returns a stack of arrays.
"""

import math
from typing import Any

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.compiled import linalg
from mmu_cli.compiled.decorators import compiled_in_place, lean
from mmu_cli.compiled.records import Records
from mmu_cli.gp.kernel import correlate, place
from mmu_cli.gp.spectrum import Placed
from mmu_cli.methods.bayes.likelihood import (
    JITTER,
    Component,
    DiscrepancyKernel,
    add_emulator_covariance,
    refresh,
    set_discrepancy_and_error,
    set_kernel,
)
from mmu_cli.sampling.memo import forget


def emulator_moments(component: Component, values: Floats, fully: bool) -> tuple[Floats, Floats]:
    """A surface's mean (draw, setting) and, if `fully`, covariance (draw, setting, setting)."""
    _require_entries(component.memo.entries, values)
    size = component.mean.shape[1]
    mean, covariance = np.empty((len(values), size)), np.empty((len(values) * fully, size, size))
    forget(component.memo)  # its slots may hold a mean without the covariance
    _fill_moments(component, np.ascontiguousarray(values), mean, covariance)
    return mean, covariance


@compiled_in_place
def _fill_moments(component: Component, values: Floats, mean: Floats, covariance: Floats) -> None:
    fully = len(covariance) > 0
    for d in range(len(values)):
        slot = refresh(component, values[d], values[d], values[d], fully)
        for s in range(mean.shape[1]):
            mean[d, s] = component.mean[slot, s]
            for t in range(mean.shape[1] if fully else 0):
                covariance[d, s, t] = component.covariance[slot, s, t]


def discrepancy_features(
    kernel: DiscrepancyKernel, settings: Floats, values: Floats, columns: int
) -> tuple[Placed, Floats]:
    """The discrepancy's kernel in each draw, at settings (setting, input) on the unit scale.

    Also returns the correlation (draw, setting, column) of each with the first `columns` of them.
    """
    _require_entries(np.concatenate([kernel.betas, kernel.bends, [kernel.family]]), values)
    if columns > len(settings) or kernel.kernel.column.max(initial=-1) >= settings.shape[1]:
        raise ValueError("the settings do not fit the kernel")
    draws, count = len(values), len(kernel.betas)
    features, rates = np.empty((draws, count, len(settings))), np.empty((draws, count))
    placed = Placed(features, np.empty(rates.shape, np.int64), rates, kernel.kernel.power)
    correlation = np.empty((draws, len(settings), columns))
    arrays = np.ascontiguousarray(settings), np.ascontiguousarray(values), np.ones(count, bool)
    _fill_features(kernel, *arrays, placed, correlation)
    return placed, correlation


@compiled_in_place
def _fill_features(
    kernel: DiscrepancyKernel,
    settings: Floats,
    values: Floats,
    used: Flags,
    placed: Placed,
    correlation: Floats,
) -> None:
    features = placed.features
    for d in range(len(values)):
        set_kernel(kernel, values[d])
        place(kernel.kernel, used, settings, features[d])
        for f in range(len(used)):
            placed.families[d, f], placed.rates[d, f] = (
                kernel.kernel.family[f],
                kernel.kernel.rate[f],
            )
        for s in range(len(settings)):
            correlate(kernel.kernel, used, features[d], s, features[d], 0, correlation[d, s])


def row_covariances(blocks: Records, values: Floats, emulator: list[Floats]) -> Floats:
    """The likelihood's K for the one block in `blocks`: (draw, row, row).

    `emulator` holds each surface's covariance at its measured settings, in the block's order:
    (draw or 1, setting, setting).
    """
    (block,) = blocks.items
    _require_entries(block.memo.entries, values)
    outputs = block.outputs.items
    sizes = [len(each.terms.settings) for each in outputs for _ in each.loadings]
    padded = np.zeros((len(values), len(sizes), max(sizes), max(sizes)))
    for k, (size, covariance) in enumerate(zip(sizes, emulator, strict=True)):
        padded[:, k, :size, :size] = covariance
    out = np.zeros((len(values), len(block.data), len(block.data)))
    _fill_covariances(blocks, np.ascontiguousarray(values), padded, out)
    return out


@compiled_in_place
def _fill_covariances(blocks: Any, values: Floats, emulator: Floats, out: Floats) -> None:
    block = blocks[0]
    for d in range(len(values)):
        matrix, surface = out[d], 0
        set_discrepancy_and_error(
            block, values[d], values[d], values[d], matrix, block.error_variance[0]
        )
        for o in range(block.output_count):
            for k in range(len(block.outputs[o].loadings)):
                add_emulator_covariance(block.outputs[o], k, emulator[d, surface], matrix)
                surface += 1
        for r in range(len(matrix)):
            matrix[r, r] *= 1 + JITTER
            for c in range(r):
                matrix[c, r] = matrix[r, c]


def roots(covariances: Floats) -> Floats:
    """For each semidefinite C in a stack (draw, n, n), an R with RRᵀ = C."""
    count, size, _ = covariances.shape
    out, work = np.zeros((count, size, size)), np.empty(3 * size)
    if size:
        matrices = np.ascontiguousarray(covariances.reshape(out.shape), float)
        _fill_roots(matrices, out, np.empty((size, size)), work, np.empty(size + 1, np.int32))
    return out


@compiled_in_place
def _fill_roots(
    covariances: Floats, out: Floats, factor: Floats, work: Floats, pivots: Any
) -> None:
    for d in range(len(covariances)):
        _root(covariances[d], out[d], factor, work, pivots)


@lean
def _root(covariance: Floats, out: Floats, factor: Floats, work: Floats, pivots: Any) -> None:
    """Rows are scaled to unit variance first, so that the small ones are not lost to rounding."""
    size = len(covariance)
    sd = work[2 * size :]
    for r in range(size):
        sd[r] = math.sqrt(max(covariance[r, r], 0.0))
        work[r] = 1 / sd[r] if sd[r] > 0 else 0.0
        for c in range(r + 1):
            factor[r, c] = work[r] * work[c] * covariance[r, c]
    rank = linalg.pivoted_cholesky(factor, pivots, work)
    for i in range(size if rank else 0):
        r = pivots[i] - 1
        for j in range(min(i + 1, rank)):
            out[r, j] = sd[r] * factor[i, j]


def _require_entries(entries: Ints, values: Floats) -> None:
    if values.ndim != 2 or entries.max(initial=0) >= values.shape[1]:
        raise ValueError("the draws lack entries that the model reads")
