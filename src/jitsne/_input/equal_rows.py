"""The warning for input whose rows don't differ."""

import numpy as np
from scipy import sparse

from .._runtime.types import Matrix
from .._runtime.warn import warn
from .rescaling import block_rows

# Floats that differ by less than this share of their size count as equal. It allows for
# the rounding that a few operations leave in float64.
_ROUNDING = 1e-12


class EqualRowsWarning(UserWarning, RuntimeWarning):
    """scikit-learn gives a RuntimeWarning here, and we have promised a UserWarning."""


def _differ(rows: Matrix, first: Matrix) -> bool:
    if sparse.issparse(rows):
        return bool((rows != first[np.zeros(rows.shape[0], int)]).nnz)
    if rows.dtype != np.float64:
        return bool((rows != first).any())
    with np.errstate(over="ignore"):
        return bool((np.abs(rows - first) > _ROUNDING * np.abs(first)).any())


def warn_of_equal_rows(X: Matrix) -> bool:
    """Whether it warned. It stops at the first block that differs from row 0."""
    step = block_rows(X)
    starts = range(0, X.shape[0], step)
    are_equal = not any(_differ(X[start : start + step], X[:1]) for start in starts)
    if are_equal:
        warn(
            "All rows of X are equal, or differ only by rounding, so PCA "
            "initialization is not meaningful and the map shows nothing. Check how X "
            "was made.",
            EqualRowsWarning,
        )
    return are_equal
