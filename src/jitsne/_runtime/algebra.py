"""The linear algebra that a map depends on, without BLAS.

BLAS rounds differently on each number of threads, and no limit on that number holds
in every build and thread. `np.einsum` and SciPy's sparse products never call it.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .jit import kernel
from .simd import LANES, item, load, zeros
from .types import Doubles, Floats, Matrix

# A vector that orthogonalising shrinks below this share of its length is taken for
# float64's rounding error, and dropped.
_DEPENDENT = 1e-13
# A matrix is squared this often to find its leading eigenvector. That tells apart
# eigenvalues within a millionth of each other.
_SQUARINGS = 24
# A column is left out of an inverse if the others explain all but this share of its
# variance, which is then taken for rounding error.
_SINGULAR = 1e-13
# NumPy multiplies a table of up to this many values within a millisecond, so a small
# first fit needn't compile a kernel for it.
_FEW_VALUES = 1 << 17

ThinProduct: TypeAlias = Callable[..., Floats]


@kernel
def _multiply(
    left: Floats, row_step: int, column_step: int, right: Floats, out: Floats
) -> None:
    """out = L @ right, with L[i, j] = left[i row_step + j column_step].

    The width of `right` and `out` is a multiple of LANES. Four rows are summed at
    once, so that no addition waits for the one before it.
    """
    n, width = out.shape
    for first in range(0, n, 4):
        at_a, at_b = first * row_step, min(first + 1, n - 1) * row_step
        at_c, at_d = min(first + 2, n - 1) * row_step, min(first + 3, n - 1) * row_step
        for column in range(0, width, LANES):
            a = b = c = d = zeros((0,))
            for j in range(len(right)):
                factors, at = load(right, j * width + column, (0,)), j * column_step
                a += left[np.uint64(at_a + at)] * factors
                b += left[np.uint64(at_b + at)] * factors
                c += left[np.uint64(at_c + at)] * factors
                d += left[np.uint64(at_d + at)] * factors
            sums = a, b, c, d
            for row in range(min(4, n - first)):
                for lane in range(LANES):
                    out[first + row, column + lane] = item(sums[row], lane)


def thin_product(left: Matrix, right: Floats, transpose: bool = False) -> Floats:
    """`left @ right`, or `left.T @ right`, in float32. `right` has few columns."""
    if sparse.issparse(left):
        return (left.T if transpose else left) @ right
    (n, m), width = left.shape, right.shape[1]
    padded = np.zeros((len(right), -(-width // LANES) * LANES), np.float32)
    padded[:, :width] = right
    out = np.empty((m if transpose else n, padded.shape[1]), np.float32)
    row_step, column_step = (1, m) if transpose else (m, 1)
    values = np.ascontiguousarray(left, np.float32).ravel()
    _multiply(values, row_step, column_step, padded, out)
    return out[:, :width]


def product(left: Any, right: Any) -> Any:
    """`left @ right`, for small or thin matrices of any precision."""
    return np.einsum("ij,kj->ik", left, np.ascontiguousarray(right.T))


def _plain_thin_product(left: Floats, right: Floats, transpose: bool = False) -> Floats:
    return product(left.T if transpose else left, right)


def thin_product_for(X: Matrix) -> ThinProduct:
    """The product for blocks of X, which compiles nothing if X is small."""
    is_small = not sparse.issparse(X) and X.size <= _FEW_VALUES
    return _plain_thin_product if is_small else thin_product


def orthonormal(columns: Any) -> Doubles:
    """The columns after Gram-Schmidt. One that depends on those before becomes 0."""
    basis = np.array(columns.T, np.float64, order="C")
    for count, vector in enumerate(basis):
        earlier, before = basis[:count], np.sqrt(np.square(vector).sum())
        for _ in range(2):  # The second pass removes the rounding errors of the first.
            vector -= np.einsum("i,ij", np.einsum("ij,j", earlier, vector), earlier)
        length = np.sqrt(np.square(vector).sum())
        vector *= 1 / length if length > _DEPENDENT * before else 0
    return basis.T


def leading_eigenvectors(matrix: Doubles, count: int) -> Doubles:
    """As columns, of a small symmetric matrix that has no negative eigenvalue."""
    found = np.zeros((len(matrix), 0))
    for _ in range(min(count, len(matrix))):
        rest = np.eye(len(matrix)) - product(found, found.T)
        power = product(product(rest, matrix), rest)
        for _ in range(_SQUARINGS):
            power /= np.abs(power).max() or 1
            power = product(power, power.T)
        found = orthonormal(np.c_[found, power[:, power.diagonal().argmax()]])
    return found


def inverse_covariance(covariance: Any) -> Doubles:
    """The inverse by Gauss-Jordan steps, with zeros for columns that add nothing."""
    swept = np.array(covariance, np.float64, ndmin=2)
    variances = np.abs(swept.diagonal())
    for j, variance in enumerate(variances):
        pivot, row, column = swept[j, j], swept[j].copy(), swept[:, j].copy()
        if abs(pivot) <= _SINGULAR * len(swept) * variance:
            swept[j], swept[:, j] = 0, 0
            continue
        swept -= np.outer(column / pivot, row)
        swept[j], swept[:, j], swept[j, j] = row / pivot, -column / pivot, 1 / pivot
    return swept
