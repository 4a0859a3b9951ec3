"""Turns rows into the float32 points between which a scan measures a metric."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import row_norms

from .._input import Metric
from .._input.columns import UsedColumns
from .._input.rescaling import (
    Frame,
    as_csr,
    dense,
    inverse_power_of_two,
    largest_per_row,
)
from .._runtime.types import Doubles, Integers, Matrix
from .distances import (
    DIFFERING_BITS,
    JACCARD,
    LARGEST_GAP,
    MAGNITUDES,
    SQUARES,
    jaccard,
)

# For each `Facts.scan`: its distance, and SciPy's name for that.
_SCANS = {
    "squares": (SQUARES, "sqeuclidean"),
    "magnitudes": (MAGNITUDES, "cityblock"),
    "largest gap": (LARGEST_GAP, "chebyshev"),
    "differing bits": (DIFFERING_BITS, "sqeuclidean"),
    "jaccard": (JACCARD, "sqeuclidean"),
}
BINARY_SCANS = ("differing bits", "jaccard")
# float32 can't rank a neighbour that is nearer than this share of the row's distance
# from the data's centre, which is about 100 rounding steps. It is then called blurred.
_RESOLVED = 1e-5
# The same share for sparse rows, whose distances are differences of squared lengths.
_SPARSE_RESOLVED = 1e-2


def is_nearly_dense(X: Matrix) -> bool:
    """Whether a dense working copy would cost little more than X does."""
    n, n_features = X.shape
    if not sparse.issparse(X) or n_features <= 256:
        return True
    return bool(n * n_features <= 4 * X.nnz)


def squared_norms(points: Matrix) -> Doubles:
    """Each point's squared length, summed in float64."""
    if not sparse.issparse(points):
        return np.einsum("ij,ij->i", points, points, dtype=np.float64)
    norms, starts = np.zeros(points.shape[0]), points.indptr[:-1]
    is_used = starts < points.indptr[1:]
    squares = np.square(points.data, dtype=np.float64)
    norms[is_used] = np.add.reduceat(squares, starts[is_used])
    return norms


class Geometry:
    """Converts rows to float32 points between which `distance` ranks as the metric.

    The metric's own distances are `distances(measured) * unit`, where `measured` holds
    what `distance` gives for the points.
    """

    def __init__(self, X: Matrix, metric: Metric, is_sparse: bool = False):
        self._facts = facts = metric.facts
        assert facts.scan
        self.is_sparse, self.is_binary = is_sparse, facts.scan in BINARY_SCANS
        self._columns = UsedColumns.of(X) if is_sparse else UsedColumns(None)
        self.distance, self._scipy_name = _SCANS[facts.scan]
        if self.is_binary:
            self.unit = 1.0 if self.distance is JACCARD else 1 / X.shape[1]
            return
        self.frame = Frame.around(X, self._convert)
        length, share = 1 / self.frame.scale, facts.share_of_squares
        self.unit = length if share is None else length * length * share

    def points(self, rows: Matrix, dtype: type = np.float32) -> Matrix:
        if self.is_binary:
            return self._convert(rows != 0).astype(dtype)
        return self.frame.apply(self._convert(rows), dtype)

    def row_factors(self, rows: Any) -> Doubles:
        """The factor that normalises each dense row, or NaN if no factor alone can."""
        if not self._facts.normalises:
            return np.ones(len(rows))
        if self._facts.centres:
            return np.full(len(rows), np.nan)
        with np.errstate(over="ignore", under="ignore"):
            lengths = np.sqrt(squared_norms(rows))
        is_usual = (lengths > 1e-100) & (lengths < 1e100)
        factors = 1 / np.where(is_usual, lengths, np.nan)
        factors[~is_usual] = np.where(rows[~is_usual].any(axis=1), np.nan, 0)
        return factors

    def distances(self, measured: Any) -> Any:
        """Convert the points' distances to the metric's, divided by `unit`."""
        is_root = self.distance is SQUARES and self._facts.share_of_squares is None
        return np.sqrt(measured) if is_root else measured

    def resolution(self, points: Matrix) -> Doubles:
        """For each point, the least distance that float32 still ranks correctly."""
        if self.is_binary:
            return np.zeros(points.shape[0])
        if self.distance is SQUARES:
            share = _SPARSE_RESOLVED if self.is_sparse else _RESOLVED
            return share**2 * row_norms(points, squared=True)
        from_middle = cdist(points, np.zeros_like(points[:1]), self._scipy_name)[:, 0]
        return _RESOLVED * from_middle

    def measuring_from(self, points: Matrix) -> Callable[[Matrix], Doubles]:
        """A function from other float64 points to their `distance` from these."""
        if not self.is_sparse:
            return lambda others: cdist(others, points, self._scipy_name)
        by_products = _by_products(points)
        return lambda others: np.maximum(by_products(others), 0)

    def ordered_as_distances(self, X: Matrix) -> Callable[[Integers], Doubles]:
        """A function from m row numbers to (m, n) values that rank as the distances.

        It serves the Euclidean and the binary metrics.
        """
        points = self.points(X, np.float64)
        by_products, counts = _by_products(points), squared_norms(points)

        def from_rows(rows: Integers) -> Doubles:
            squared = by_products(points[rows])
            if self.distance is JACCARD:
                return jaccard(squared, counts[rows, None] + counts)
            return squared

        return from_rows

    def _convert(self, rows: Matrix) -> Matrix:
        rows = as_csr(rows) if self.is_sparse else dense(rows)
        rows = self._columns.select(rows)
        if self._facts.normalises:
            return _directions(rows, centred=self._facts.centres)
        return rows


def _by_products(points: Matrix) -> Callable[[Matrix], Doubles]:
    norms, transposed = squared_norms(points), points.T
    transposed = transposed.tocsr() if sparse.issparse(points) else transposed

    def squared_distances(others: Matrix) -> Doubles:
        squared = dense(-2 * others @ transposed)
        squared += norms
        squared += squared_norms(others)[:, None]
        return squared

    return squared_distances


def scale_each_row(rows: Matrix) -> Matrix:
    """Each row times the power of two that takes its largest value near 1."""
    factors = inverse_power_of_two(largest_per_row(rows).astype(np.float64))
    return _multiply_rows(rows, factors).astype(rows.dtype, copy=False)


def _multiply_rows(rows: Matrix, factors: Any) -> Matrix:
    if sparse.issparse(rows):
        values = rows.data * factors.repeat(np.diff(rows.indptr))
        return sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)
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
    lengths = np.sqrt(squared_norms(rows))
    is_empty = lengths == 0
    parts = [_multiply_rows(rows, 1 / (lengths + is_empty)), is_empty[:, None] * 1.0]
    if is_sparse:
        return sparse.hstack([parts[0], sparse.csr_array(parts[1])], format="csr")
    return np.hstack(parts)
