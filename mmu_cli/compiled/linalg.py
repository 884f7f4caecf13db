"""SciPy's BLAS and LAPACK for compiled code: in place, cacheable, and with no exceptions.

Matrices are in C order and symmetric ones keep their lower triangle, which Fortran calls upper.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.decorators import inlined, lean
from mmu_cli.compiled.linking import bind_routines, routine_symbol

LEFT, NORMAL, TRANSPOSED, UPPER, VECTORS = map(ord, "LNTUV")
SMALL = 16  # rows, up to which a call to LAPACK costs more than its arithmetic


def _routine(library: str, name: str) -> Any:
    """A Fortran routine as a function of one tuple. It returns the last integer, LAPACK's info."""
    symbol = routine_symbol(library, name)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bind_routines(symbol.encode())
        pointers, status = [], None
        values = cgutils.unpack_tuple(builder, arguments[0])
        for kind, value in zip(signature.args[0], values, strict=True):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            elif isinstance(kind, types.Integer):
                narrowed = context.cast(builder, value, kind, types.int32)
                pointer = status = cgutils.alloca_once_value(builder, narrowed)
            else:
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, shape, symbol), pointers)
        return builder.load(status)

    return intrinsic(lambda context, arguments: (types.int32(arguments), emit))


_dpotrf, _dpotri = (_routine("lapack", name) for name in ("dpotrf", "dpotri"))
_dpstrf, _dsyev = (_routine("lapack", name) for name in ("dpstrf", "dsyev"))
_dtrsm, _dsyrk, _dgemv = (_routine("blas", name) for name in ("dtrsm", "dsyrk", "dgemv"))


@lean
def cholesky(matrix: Floats, size: int) -> bool:
    """Replace the leading size × size corner by its factor L. False if it is not positive."""
    return _dpotrf((UPPER, size, matrix, matrix.shape[1], 0)) == 0


@lean
def cholesky_of_blocks(matrix: Floats, first_column: Ints) -> bool:
    """As `cholesky`, of a block-diagonal matrix. Each row's block begins at its `first_column`."""
    end = len(matrix)
    while end > 0:
        first = first_column[end - 1]
        if end - first <= SMALL:
            positive = _small_cholesky(matrix, first, end)
        else:
            positive = _dpotrf((UPPER, end - first, matrix[first, first:], matrix.shape[1], 0)) == 0
        if not positive:
            return False
        end = first
    return True


@lean
def _small_cholesky(matrix: Floats, first: int, end: int) -> bool:
    """Of the rows and columns from `first` to `end`, a column at a time."""
    for j in range(first, end):
        pivot = matrix[j, first:j]
        square = matrix[j, j] - dot(pivot, pivot)
        if not square > 0:
            return False
        matrix[j, j] = math.sqrt(square)
        inverse = 1 / matrix[j, j]
        for i in range(j + 1, end):
            matrix[i, j] = (matrix[i, j] - dot(pivot, matrix[i, first:])) * inverse
    return True


@lean
def invert(factor: Floats, first_column: Ints, inverse: Floats) -> None:
    """Fill the diagonal blocks of `inverse`, above and below the diagonal, with (LLᵀ)⁻¹."""
    size = end = len(factor)
    for r in range(size):
        for c in range(first_column[r], r + 1):
            inverse[r, c] = factor[r, c]
    while end > 0:
        first = first_column[end - 1]
        _dpotri((UPPER, end - first, inverse[first, first:], size, 0))
        end = first
    for r in range(size):
        for c in range(first_column[r], r):
            inverse[c, r] = inverse[r, c]


@lean
def pivoted_cholesky(matrix: Floats, pivots: Any, work: Floats) -> int:
    """Factor a semidefinite matrix and return its rank. Row i of L belongs to `pivots[i] - 1`."""
    size = len(matrix)
    _dpstrf((UPPER, size, matrix, size, pivots, pivots[size:], -1.0, work, 0))
    return pivots[size]


@lean
def eigen(matrix: Floats, size: int, values: Floats, work: Floats) -> bool:
    """Replace the leading corner by its eigenvectors, one a row."""
    return _dsyev((VECTORS, UPPER, size, matrix, matrix.shape[1], values, work, len(work), 0)) == 0


@lean
def solve_rows(factor: Floats, rows: Floats) -> None:
    """Replace each row b by L⁻¹b."""
    count, size = rows.shape
    _dtrsm((LEFT, UPPER, TRANSPOSED, NORMAL, size, count, 1.0, factor, size, rows, size))


@lean
def subtract_gram(matrix: Floats, rows: Floats) -> None:
    """matrix -= rows · rowsᵀ."""
    count, size = rows.shape
    _dsyrk((UPPER, TRANSPOSED, count, size, -1.0, rows, size, 1.0, matrix, count))


@lean
def add_rows(vector: Floats, weights: Floats, rows: Floats) -> None:
    """vector += weights · rows."""
    count, size = rows.shape
    _dgemv((NORMAL, size, count, 1.0, rows, max(size, 1), weights, 1, 1.0, vector, 1))


@inlined
def dot(short: Floats, other: Floats) -> float:
    """Over the length of the first. For short vectors this beats a call to BLAS."""
    total = 0.0
    for i in range(len(short)):
        total += short[i] * other[i]
    return total


@inlined
def four_dots(
    short: Floats, a: Floats, b: Floats, c: Floats, d: Floats
) -> tuple[float, float, float, float]:
    """The `dot` of the first with each of the others, in one pass."""
    with_a = with_b = with_c = with_d = 0.0
    for i in range(len(short)):
        with_a += short[i] * a[i]
        with_b += short[i] * b[i]
        with_c += short[i] * c[i]
        with_d += short[i] * d[i]
    return with_a, with_b, with_c, with_d


@lean
def forward_substitute(factor: Floats, vector: Floats, start: int = 0) -> None:
    """Replace b, which is zero before `start`, by L⁻¹b.

    Each row must wait for those above it, so the long part of four rows is done together, and
    the slow divisions do not wait.
    """
    last = len(vector) - 1
    for i in range(start, len(vector), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, b, c, d = factor[i], factor[j], factor[k], factor[m]
        known = four_dots(vector[start:i], a[start:], b[start:], c[start:], d[start:])
        first = (vector[i] - known[0]) * (1 / a[i])
        second = (vector[j] - known[1] - b[i] * first) * (1 / b[j])
        third = (vector[k] - known[2] - c[i] * first - c[j] * second) * (1 / c[k])
        fourth = (vector[m] - known[3] - d[i] * first - d[j] * second - d[k] * third) * (1 / d[m])
        # Backwards, so that a row past the last is overwritten by the true one.
        vector[m], vector[k], vector[j], vector[i] = fourth, third, second, first


@lean
def back_substitute(factor: Floats, vector: Floats) -> None:
    """Replace b by L⁻ᵀb."""
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= factor[i, i]
        solved, row = vector[i], factor[i]
        for j in range(i):
            vector[j] -= solved * row[j]
