"""The metrics that are Euclidean distance after a change of coordinates."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from .._input.rescaling import Frame, dense, inverse_power_of_two, largest_per_row
from .._runtime.types import Doubles, Integers, Matrix

# The metrics that `Geometry` can express as Euclidean distance.
EUCLIDEAN_METRICS = ("euclidean", "sqeuclidean", "cosine", "correlation")


class Geometry:
    """Converts rows to float32 points whose Euclidean distances rank as the metric's.

    The metric's own distances are `distances(squared) * unit`, where `squared` holds
    the squared distances between the points.
    """

    def __init__(self, X: Matrix, metric: str, keep_sparse: bool = False):
        self._metric, self._keep_sparse = metric, keep_sparse
        self._frame = Frame.around(X, self._convert)
        length = 1 / self._frame.scale
        squared = length * length / (1 if metric == "sqeuclidean" else 2)
        self.unit = length if metric == "euclidean" else squared

    def points(self, rows: Matrix, dtype: type = np.float32) -> Matrix:
        return self._frame.apply(self._convert(rows), dtype)

    def distances(self, squared: Any) -> Any:
        """Convert squared distances of points to the metric's, divided by `unit`."""
        return np.sqrt(squared) if self._metric == "euclidean" else squared

    def squared_distances(self, X: Matrix) -> Callable[[Integers], Doubles]:
        """A function from m row numbers to the (m, n) squared distances of points."""
        points = self.points(X, np.float64)
        norms = row_norms(points, squared=True)

        def from_rows(rows: Integers) -> Doubles:
            squared = dense(-2 * points[rows] @ points.T)
            squared += norms
            squared += norms[rows, None]
            return squared

        return from_rows

    def _convert(self, rows: Matrix) -> Matrix:
        rows = sparse.csr_array(rows) if self._keep_sparse else dense(rows)
        if self._metric in ("cosine", "correlation"):
            return _directions(rows, centred=self._metric == "correlation")
        return rows


def scale_each_row(rows: Matrix) -> Matrix:
    """Each row times the power of two that takes its largest value near 1."""
    factors = inverse_power_of_two(largest_per_row(rows).astype(np.float64))
    return _multiply_rows(rows, factors).astype(rows.dtype, copy=False)


def _multiply_rows(rows: Matrix, factors: Any) -> Matrix:
    if sparse.issparse(rows):
        return sparse.diags_array(factors) @ rows
    return rows * factors[:, None]


def _directions(rows: Matrix, centred: bool) -> Matrix:
    """The rows as unit vectors, for which 1 - cos is half the squared distance.

    A row of zeros has no direction, so it becomes the unit vector along an extra
    column. That puts it at a cosine distance of 0 from other such rows, and of 1 from
    all the rest. `centred` first subtracts each row's mean, for correlation.
    """
    is_sparse = sparse.issparse(rows)
    rows = (
        rows.astype(np.float64) if is_sparse else np.array(rows, np.float64, order="C")
    )
    rows = scale_each_row(rows)
    if centred:
        # Subtracting the first value makes a constant row exactly zero, which
        # subtracting its rounded mean might not.
        rows -= rows[:, :1].copy()
        rows -= rows.mean(axis=1, keepdims=True)
    lengths = np.sqrt((rows * rows).sum(axis=1))
    is_empty = lengths == 0
    parts = [_multiply_rows(rows, 1 / (lengths + is_empty)), is_empty[:, None] * 1.0]
    if is_sparse:
        return sparse.hstack([parts[0], sparse.csr_array(parts[1])], format="csr")
    return np.hstack(parts)
