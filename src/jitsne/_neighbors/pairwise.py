"""Exact search under any metric of scikit-learn, a block of distances at a time."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import BallTree

from .._input.metric import BOOLEAN_METRICS, NORM_METRICS, Metric
from .._input.rescaling import Frame, compact_copy, dense
from .._runtime.threads import SERIAL, Report, Threads
from .._runtime.types import Doubles, Integers, Matrix
from .geometry import scale_each_row
from .graph import Block, Neighbors, collect, smallest
from .precomputed import DenseDistances

# Up to here the whole matrix comes from one call, so the map is that of
# scikit-learn's precomputed distances, bit for bit.
ONE_CALL_ROWS = 1000
_PAIRS_PER_BLOCK = 1 << 20
_VALUES_PER_BLOCK = 1 << 26  # Pairs x features. About 0.1 s.
_VALUES_PER_CALL = 4 * _VALUES_PER_BLOCK
_FARTHEST = 1e30  # Its tenth power is finite.
_TREE_FEATURES = 15  # In more dimensions a ball tree spares few calls of a callable.


def takes_sparse_rows(metric: Metric) -> bool:
    return callable(metric.name) or metric.name in ("cosine", "manhattan")


class PairwiseSearch:
    """Costs n^2 distances, except for a callable in few dimensions."""

    def __init__(self, X: Matrix, metric: Metric):
        self._metric, self._is_sparse = metric, sparse.issparse(X)
        self._is_sparse &= takes_sparse_rows(metric)
        self._scale = Frame.around(X).scale if metric.name in NORM_METRICS else 1.0
        self._X = self._prepare(X)
        self._tree = None
        n, n_features = X.shape
        is_narrow = not self._is_sparse and n_features <= _TREE_FEATURES
        if callable(metric.name) and is_narrow and n > ONE_CALL_ROWS:
            self._tree = BallTree(self._X, metric=metric.name, **metric.arguments)

    def _prepare(self, rows: Matrix) -> Matrix:
        name = self._metric.name
        if name in BOOLEAN_METRICS:
            return np.asarray(dense(rows), bool, order="C")
        keeps_dtype = rows.dtype == np.float32 and (name == "cosine" or callable(name))
        dtype = np.float32 if keeps_dtype else np.float64
        if self._is_sparse:
            rows = compact_copy(sparse.csr_array(rows), dtype)
        else:
            rows = np.array(dense(rows), dtype, order="C")
        if name == "cosine":
            return scale_each_row(rows)
        if name in NORM_METRICS:
            values = rows.data if self._is_sparse else rows
            with np.errstate(over="ignore"):
                np.clip(values * self._scale, -_FARTHEST, _FARTHEST, out=values)
        return rows

    def _distances(self, rows: Matrix, others: Matrix | None) -> Doubles:
        name, arguments = self._metric
        name = "hamming" if name == "matching" else name
        with np.errstate(invalid="ignore", divide="ignore"):
            return self._checked(pairwise_distances(rows, others, name, **arguments))

    def distances_from(self, rows: Integers) -> Doubles:
        return self._distances(self._X[rows], self._X)

    def _checked(self, distances: Any) -> Doubles:
        if self._metric.name in ("braycurtis", "dice", "sokalsneath"):
            distances[np.isnan(distances)] = 0  # 0 / 0 between two empty rows.
        if not (distances.min() >= 0 and distances.max() < np.inf):
            raise ValueError(
                "All distances should be positive and finite, the metric given is "
                "not correct for this X. Check metric and metric_params."
            )
        return distances

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        threads: Threads,
        report: Report | None = None,
    ) -> Neighbors:
        n, unit = self._X.shape[0], 1 / self._scale
        name = self._metric.name
        row_work = max(self._X.size, 1) * (
            self._X.shape[1] if name == "mahalanobis" else 1
        )
        # An interrupt would wait for SciPy's loops, which are slow.
        is_quick = (
            name == "cosine" or callable(name) or n * row_work <= _VALUES_PER_CALL
        )
        if queries is None and n <= ONE_CALL_ROWS and is_quick:
            matrix = DenseDistances(self._distances(self._X, None))
            return matrix.nearest(None, k, threads, report)._replace(unit=unit)
        source = self._X if queries is None else self._prepare(queries)

        def search_rows(rows: Integers, count: int) -> Block:
            if self._tree is None:
                return smallest(self._distances(source[rows], self._X), count)
            distances, indices = self._tree.query(source[rows], count)
            return indices, self._checked(distances)

        return collect(
            search_rows,
            np.arange(source.shape[0]),
            k,
            among_themselves=queries is None,
            chunk=min(_PAIRS_PER_BLOCK // n, _VALUES_PER_BLOCK // row_work),
            # A callable holds the GIL, and may not expect other threads.
            threads=SERIAL if callable(name) else threads,
            report=report,
            dtype=np.float64,
            unit=unit,
        )
