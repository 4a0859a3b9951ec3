"""Completes distances that are given once for each pair: condensed, or a triangle."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

from .._runtime.types import Matrix
from .tables import checked_rows
from .wrappers import shape_of

# From this many rows, a triangle that repeats any one value counts as empty, as in 1 -
# np.triu(similarities). In a smaller matrix, true distances could tie by chance.
_ROWS_FOR_ANY_FILLER = 10
# The rows on which a vector is read both as an upper and as a lower triangle.
_COMPARED_ROWS = 40
# The vector is refused if `_coherence` is higher by this much for the lower triangle. A
# guess.
_CLEARLY_MORE_COHERENT = 0.25


def uncondensed(X: Any) -> Any:
    """The square matrix of distances in the form of SciPy's `pdist`, or else X."""
    if sparse.issparse(X) or len(shape_of(X)) != 1:
        return X
    pairs = checked_rows(np.asanyarray(X).reshape(1, -1))[0]
    n = math.isqrt(2 * len(pairs)) + 1
    if n * (n - 1) // 2 != len(pairs):
        raise ValueError(
            f"X is 1-D, but no number of rows has {len(pairs)} pairs. Pass a square "
            "distance matrix, or condensed distances as scipy's pdist returns them."
        )
    matrix = squareform(pairs)
    # A triangle that was listed with its diagonal has the length for one more row,
    # and its zeros then land beside the diagonal.
    if not matrix.diagonal(1).any() and pairs.any():
        raise ValueError(
            "X is 1-D, and seems to list the diagonal among its distances. Leave it "
            "out, with D[np.triu_indices(len(D), 1)], or pass the square matrix D."
        )
    if n >= _COMPARED_ROWS and _lists_lower_triangle(pairs, matrix):
        raise ValueError(
            "X is 1-D, and seems to list the lower triangle row by row, where scipy's "
            "pdist lists the upper one. Pass D[np.triu_indices(len(D), 1)], or the "
            "square matrix D."
        )
    return matrix


def _lists_lower_triangle(pairs: Any, as_upper: Matrix) -> bool:
    rows = np.linspace(0, len(as_upper) - 1, _COMPARED_ROWS).astype(np.int64)
    later, earlier = np.maximum.outer(rows, rows), np.minimum.outer(rows, rows)
    as_lower = pairs.take(later * (later - 1) // 2 + earlier, mode="clip")
    lower, upper = _coherence(as_lower), _coherence(as_upper[np.ix_(rows, rows)])
    return lower > upper + _CLEARLY_MORE_COHERENT


def _coherence(matrix: Matrix) -> float:
    """From 0 to 1: do rows that are close have similar distances to all the others?"""
    is_pair = ~np.eye(len(matrix), dtype=bool)
    ranks = np.zeros(matrix.shape)
    ranks[is_pair] = rankdata(matrix[is_pair]) / is_pair.sum() - 0.5
    gaps = np.square(ranks[:, None] - ranks) * (is_pair[:, None] & is_pair)
    unlike, ranks = gaps.sum(axis=2)[is_pair], ranks[is_pair]
    covariance = np.mean((unlike - unlike.mean()) * ranks)
    return float(abs(covariance) / (unlike.std() * ranks.std() + 1e-9))


def mirrored(values: Matrix) -> Matrix:
    """A symmetric copy of a square matrix with one empty half, or else the matrix."""
    return _mirrored_graph(values) if sparse.issparse(values) else _mirrored(values)


def _mirrored(matrix: Matrix) -> Matrix:
    n = len(matrix)
    corners = np.nan_to_num([matrix[-1, 0], matrix[0, -1]]).tolist()
    below, above = corners if n >= _ROWS_FOR_ANY_FILLER else (0, 0)
    # Where each half repeats a value of its own, the smaller one is the filler.
    for filler, is_below in sorted([(below, True), (above, False)]):
        if _is_empty(matrix, is_below, filler):
            if _is_empty(matrix, not is_below, filler):
                break
            upper = matrix if is_below else matrix.T
            whole = np.where(np.tri(n, dtype=bool), upper.T, upper)
            np.fill_diagonal(whole, np.nan_to_num(matrix.diagonal()))
            return whole
    return matrix


def _is_empty(matrix: Matrix, is_below: bool, filler: float) -> bool:
    """Whether a half holds only `filler` and NaN. A full one is told in a few rows."""
    parts = (row[:i] if is_below else row[i + 1 :] for i, row in enumerate(matrix))
    return all(((part == filler) | np.isnan(part)).all() for part in parts)


def _mirrored_graph(graph: Matrix) -> Matrix:
    # In a triangle the first or the last row has no neighbour. No graph of nearest
    # neighbours is like that, so none is taken for a triangle, or read any further.
    n, indices, starts = graph.shape[0], graph.indices, graph.indptr
    if (indices[: starts[1]] != 0).any() and (indices[starts[-2] :] != n - 1).any():
        return graph
    edges = graph.tocoo()
    if (edges.row < edges.col).any() == (edges.row > edges.col).any():
        return graph
    # Adding the transpose would drop the stored zeros, which are neighbours.
    off = edges.row != edges.col
    places = np.r_[edges.row, edges.col[off]], np.r_[edges.col, edges.row[off]]
    return sparse.csr_array((np.r_[edges.data, edges.data[off]], places), graph.shape)
