"""Tells a dense matrix of similarities from one of distances."""

import numpy as np
from scipy.stats import rankdata

from .._runtime.types import Matrix

# The rows that are looked at. More cost time, and with fewer chance could decide.
_SAMPLED_ROWS = 32
# The share of those rows that must look like similarities. A higher share would let a
# few odd rows hide them, and a lower one would refuse distances without structure.
_NEARLY_ALL = 0.85
# Values within this share of each other count as equal. With less, rounding would lift
# a row's copy above the diagonal. With more, other diagonals would pass for ones.
_TOLERANCE = 1e-3
# Rows are compared in a matrix of at least this size. In a smaller one they agree by
# chance, and a higher limit would leave more matrices to be judged by the diagonal.
_ROWS_TO_COMPARE = 10


def refuse_similarities(matrix: Matrix) -> None:
    """Raise if this square matrix is largest where its rows are most alike."""
    n = len(matrix)
    rows = np.linspace(0, n - 1, min(n, _SAMPLED_ROWS)).astype(int)
    rows = rows[matrix[rows, rows] > 0]  # An empty row has a cosine of 0 with itself.
    sample, own = matrix[rows], matrix[rows, rows].astype(np.float64)
    is_top = (own * (1 + _TOLERANCE) >= sample.max(axis=1)) & (own > sample.min(axis=1))
    if 2 * len(rows) < min(n, _SAMPLED_ROWS) or is_top.mean() < _NEARLY_ALL:
        return
    # Distances have such a diagonal too, where it was filled to keep each row from
    # being its own neighbour. That is seldom done with ones, so they need less proof.
    has_ones = np.allclose(own, 1, rtol=_TOLERANCE)
    share = 0.5
    if n >= _ROWS_TO_COMPARE:
        share = float(np.mean([_larger_is_nearer(matrix, row) for row in rows]))
    if share < (0.5 if has_ones else _NEARLY_ALL):
        return
    raise ValueError(
        "X holds similarities, not the distances that metric='precomputed' takes: the "
        f"diagonal is the largest value of its row. Pass {1 if has_ones else 'X.max()'}"
        " - X, or for an RBF kernel -np.log(X + 1e-30). If these are distances after "
        "all, call np.fill_diagonal(X, 0) first."
    )


def _larger_is_nearer(matrix: Matrix, row: int) -> float:
    """1 if the row's largest value points to a row more like it than its smallest does.

    It is 0 if the smallest does, and 0.5 for a tie. Rows are alike if they rank the
    others alike, which holds for distances and for similarities.
    """
    others = np.delete(np.arange(len(matrix)), row)
    values = matrix[row, others]
    ends = [values.argmax(), values.argmin()]
    block = matrix[np.ix_(np.r_[row, others[ends]], np.delete(others, ends))]
    own, of_largest, of_smallest = rankdata(block, axis=1) - (block.shape[1] + 1) / 2
    return float(1 + np.sign((own * (of_largest - of_smallest)).sum())) / 2
