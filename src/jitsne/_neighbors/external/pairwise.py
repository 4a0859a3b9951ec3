"""Exact search under any metric of scikit-learn, a block of distances at a time."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import BallTree

from ..._input.metric import Metric
from ..._input.rescaling import Frame, as_csr, compact_copy, dense, even_sample
from ..._input.rounding import is_rounding
from ..._input.similarities import warn_of_similar_callable
from ..._runtime.threads import SERIAL, Report, Threads
from ..._runtime.types import Doubles, Integers, Matrix
from ..geometry import scale_each_row
from ..result import Block, Neighbors, collect, smallest
from .precomputed import DenseDistances

# Up to this many rows, all distances come from one call to scikit-learn, so the map
# equals that from its precomputed distances, bit for bit.
ONE_CALL_ROWS = 1000
# The most distances in one block, which bounds each thread's memory.
_PAIRS_PER_BLOCK = 1 << 20
# The most work (pairs times features) in one block. It takes about 0.1 s, for which
# Ctrl-C must wait.
_VALUES_PER_BLOCK = 1 << 26
# The most work (pairs times features) for computing the whole matrix in one call.
_VALUES_PER_CALL = 4 * _VALUES_PER_BLOCK
# Scaled values are clipped to this size. Its tenth power is finite, so a Minkowski
# distance up to p = 10 doesn't overflow.
_FARTHEST = 1e30
# A callable metric is searched with a ball tree up to this many features. Beyond, a
# tree avoids few of the n^2 calls. A guess.
_TREE_FEATURES = 15
# The rows on which a ball tree is checked against an exhaustive search. A tree that
# fails on one row in twenty is then caught 99 times in 100.
_AUDITED_ROWS = 100
# The rows on whose pairs a callable is tried, to see whether it gives similarities.
_SAMPLED_ROWS = 8


class PairwiseSearch:
    """Costs n^2 distances, except for a callable in few dimensions."""

    def __init__(self, X: Matrix, metric: Metric, tree_k: int | None = None):
        """With `tree_k`, a ball tree is used if it is exact for so many neighbours."""
        self._metric, self._is_sparse = metric, sparse.issparse(X)
        self._is_sparse &= metric.facts.is_sparse_in_sklearn
        self._scale = Frame.around(X).scale if metric.facts.is_norm else 1.0
        self._X = self._prepare(X)
        self._tree = None
        n, n_features = X.shape
        if callable(metric.name):
            some = even_sample(self._X, _SAMPLED_ROWS)
            warn_of_similar_callable(self._distances(some, some.copy()))
        is_narrow = not self._is_sparse and n_features <= _TREE_FEATURES
        if tree_k and callable(metric.name) and is_narrow and n > ONE_CALL_ROWS:
            self._tree = self._audited_tree(min(tree_k + 1, n))

    def _audited_tree(self, k: int) -> Any:
        """A ball tree, or None if it misses a neighbour of a sample of the rows.

        It does so where the callable breaks the triangle inequality.
        """
        tree = BallTree(self._X, metric=self._metric.name, **self._metric.arguments)
        for row in np.random.default_rng(0).permutation(len(self._X))[:_AUDITED_ROWS]:
            found = tree.query(self._X[[row]], k, return_distance=False)[0]
            distances = self.distances_from(np.array([row]))[0]
            if distances[found].max() > np.partition(distances, k - 1)[k - 1] * 1.00001:
                return None
        return tree

    def _prepare(self, rows: Matrix) -> Matrix:
        name, facts = self._metric.name, self._metric.facts
        if facts.is_boolean:
            return np.asarray(dense(rows), bool, order="C")
        keeps_dtype = rows.dtype == np.float32 and (name == "cosine" or callable(name))
        dtype = np.float32 if keeps_dtype else np.float64
        if self._is_sparse:
            rows = compact_copy(as_csr(rows), dtype)
        else:
            rows = np.array(dense(rows), dtype, order="C")
        if name == "cosine":
            return scale_each_row(rows)
        if facts.is_norm:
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
        if self._metric.facts.divides_by_size:
            # These metrics give 0 / 0 for two rows of zeros, which are equal rows.
            distances[np.isnan(distances)] = 0
        lowest = distances.min()
        if lowest < 0 and is_rounding(lowest, distances):
            distances, lowest = np.maximum(distances, 0), 0
        if not (lowest >= 0 and distances.max() < np.inf):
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
        # Ctrl-C can't stop a call into SciPy's slow distance loops, so the metrics that
        # use them get the whole matrix in one call only if the work is small.
        is_quick = (
            name == "cosine" or callable(name) or n * row_work <= _VALUES_PER_CALL
        )
        if queries is None and n <= ONE_CALL_ROWS and is_quick:
            matrix = DenseDistances(self._distances(self._X, None))
            return matrix.nearest(None, k, threads, report)._replace(unit=unit)
        source = self._X if queries is None else self._prepare(queries)

        def search_rows(rows: Integers, count: int) -> Block:
            if self._tree is None:
                block = self._distances(source[rows], self._X)
                return smallest(block, count, queries is not None)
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
