"""The Cholesky factor L of a Gram matrix BᵀB, and z = L⁻¹Bᵀy, as columns of B come and go."""

import math

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.compiled.decorators import inner


@inner
def dot(left: Floats, right: Floats, length: int | np.int64) -> float:
    total = 0.0
    for entry in range(length):
        total += left[entry] * right[entry]
    return total


@inner
def solve(lower: Floats, vector: Floats, start: int | np.int64, size: int) -> None:
    """Replace a vector, taken as zero before `start`, by L⁻¹ times it."""
    for row in range(start, size):
        known = dot(lower[row, start:], vector[start:], row - start)
        vector[row] = (vector[row] - known) * (1.0 / lower[row, row])


@inner
def own_direction(lower: Floats, position: int, size: int, out: Floats) -> None:
    """u: the unit vector that the span loses with one column, in the coordinates of z."""
    for row in range(size):
        out[row] = 1.0 if row == position else 0.0
    solve(lower, out, position, size)
    scale = 1.0 / math.sqrt(dot(out, out, size))
    for row in range(size):
        out[row] *= scale


@inner
def remove(lower: Floats, fit: Floats, other: Floats, position: int, size: int) -> None:
    """Drop a column of B by Givens rotations, which turn z (`fit`) and `other` along with L."""
    for row in range(position, size - 1):
        for entry in range(row + 2):
            lower[row, entry] = lower[row + 1, entry]
    for pivot in range(position, size - 1):
        kept, lost = lower[pivot, pivot], lower[pivot, pivot + 1]
        length = math.sqrt(kept * kept + lost * lost)
        cosine, sine = kept / length, lost / length
        for row in range(pivot, size - 1):
            _rotate(lower[row], pivot, cosine, sine)
        _rotate(fit, pivot, cosine, sine)
        _rotate(other, pivot, cosine, sine)


@inner
def _rotate(vector: Floats, first: int, cosine: float, sine: float) -> None:
    one, two = vector[first], vector[first + 1]
    vector[first], vector[first + 1] = cosine * one + sine * two, cosine * two - sine * one
