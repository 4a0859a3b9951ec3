"""Nearest neighbours: one search for each kind of input, and the choice among them."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._input import Distances, Graph, Input, Metric, Rows
from .._runtime.threads import Report, Threads
from .._runtime.types import Doubles, Integers, Matrix
from .bits import HammingSearch, compares_bits
from .descent import can_descend, descend
from .geometry import EUCLIDEAN_METRICS, OTHER_NORMS, Geometry
from .graph import Neighbors, Search, without_self
from .pairwise import ONE_CALL_ROWS, PairwiseSearch, takes_sparse_rows
from .precomputed import DenseDistances, SparseDistances
from .scanning import ScanSearch

__all__ = [
    "Neighbors",
    "Search",
    "build_search",
    "distance_rows",
    "find_neighbors",
]

# The product of rows and stored values beyond which pynndescent replaces the pairwise
# search. Below it, pynndescent's minute of compiling would cost more than it saves, and
# above it the quadratic search takes many minutes.
_PAIRWISE_WORK = 2e11
# A sparse matrix is made dense for a metric that needs it up to this many values,
# which are 256 MB. More could exhaust the memory, and fewer would refuse small input.
_SMALL_DENSE_VALUES = 1 << 25
# Up to this product of rows and values, cosine distances are scikit-learn's own, so
# the map equals that of its precomputed matrix, as its tests demand. They come from
# BLAS, which would share a larger product among threads and round it differently.
_TINY_COSINE_WORK = 10_000


def _is_nearly_dense(X: Matrix) -> bool:
    """Whether a dense working copy would cost little more than X does."""
    n, n_features = X.shape
    if not sparse.issparse(X) or n_features <= 256:
        return True
    return bool(n * n_features <= 4 * X.nnz)


def _is_euclidean(metric: Metric) -> bool:
    return metric.name in EUCLIDEAN_METRICS and not metric.arguments


def _scans_sparse_rows(X: Matrix, metric: Metric) -> bool:
    has_scan = _is_euclidean(metric) and metric.name != "correlation"
    return has_scan and not _is_nearly_dense(X)


def _geometry(X: Matrix, metric: Metric) -> Geometry | None:
    """The geometry in which our own scans serve this metric, if there is one."""
    if _is_euclidean(metric):
        _refuse_large_dense_copy(X, metric)
        return Geometry(X, metric.name, _scans_sparse_rows(X, metric))
    # Small input keeps the very distances of scikit-learn under the other metrics.
    if X.shape[0] <= ONE_CALL_ROWS and _may_be_dense(X):
        return None
    if compares_bits(X, metric):
        return Geometry(X, metric.name, not _is_nearly_dense(X))
    if metric.name in OTHER_NORMS and _is_nearly_dense(X):
        return Geometry(X, metric.name)
    return None


def _may_be_dense(X: Matrix) -> bool:
    return X.shape[0] * X.shape[1] <= _SMALL_DENSE_VALUES or _is_nearly_dense(X)


def _refuse_large_dense_copy(X: Matrix, metric: Metric) -> None:
    stays_sparse = takes_sparse_rows(metric) or _scans_sparse_rows(X, metric)
    if not (stays_sparse or _may_be_dense(X)):
        raise TypeError(
            f"metric={metric.name!r} needs dense rows here, and X is large and sparse. "
            "Use 'euclidean', 'cosine' or 'manhattan', or reduce X with TruncatedSVD. "
            "'jaccard' serves too, with neighbors='auto' or 'exact'."
        )


def build_search(data: Input, k: int, method: str, threads: Threads) -> Search:
    """The search for this input, by a `method` of `ScanSearch`.

    The "exact" one uses neither cells nor a tree.
    """
    X, metric, exact = data.values, data.metric, method == "exact"
    if isinstance(data, Graph):
        return SparseDistances(X)
    if isinstance(data, Distances):
        return DenseDistances(X)
    # Exact neighbours under these norms must keep every digit that the rows have.
    needs_doubles = exact and metric.name in OTHER_NORMS and X.dtype.itemsize > 4
    geometry = None if needs_doubles else _geometry(X, metric)
    if geometry is None:
        _refuse_large_dense_copy(X, metric)
        return PairwiseSearch(X, metric, None if exact else k)
    search = ScanSearch(X, geometry, k, method, threads)
    return (
        HammingSearch(X, metric, search, _may_be_dense(X))
        if metric.name == "hamming"
        else search
    )


def distance_rows(data: Input) -> Callable[[Integers], Doubles]:
    """A function from row numbers to values ordered as their distances to all rows."""
    X, metric = data.values, data.metric
    if isinstance(data, Distances):
        return lambda rows: X[rows].astype(np.float64)
    if not _is_nearly_dense(X) and compares_bits(X, metric):
        return Geometry(X, metric.name, is_sparse=True).ordered_as_distances(X)
    _refuse_large_dense_copy(X, metric)
    if not _is_euclidean(metric):
        return PairwiseSearch(X, metric).distances_from
    geometry = Geometry(X, metric.name, _scans_sparse_rows(X, metric))
    return geometry.ordered_as_distances(X)


def _needs_descent(X: Matrix, metric: Metric) -> bool:
    # The size of a sparse matrix is its stored values. Ranking a row's distances costs
    # about as much as ten more features would.
    work = X.shape[0] * X.size + 10 * X.shape[0] ** 2
    if _is_euclidean(metric) or work <= _PAIRWISE_WORK or not can_descend(metric):
        return False
    return _geometry(X, metric) is None


def find_neighbors(
    data: Input,
    k: int,
    method: str,
    seed: int,
    threads: Threads,
    report: Report | None = None,
) -> Neighbors:
    """The k nearest other rows of each row, by "auto", "exact" or "pynndescent".

    "hasty" is like "auto", but approximate on middling input too.
    """
    X, metric = data.values, data.metric
    if isinstance(data, Rows) and (
        method == "pynndescent" or (method != "exact" and _needs_descent(X, metric))
    ):
        return _descend_and_complete(data, k, seed, threads)
    is_tiny = X.shape[0] ** 2 * X.shape[1] <= _TINY_COSINE_WORK
    if metric.name == "cosine" and is_tiny and _has_no_empty_row(X):
        found = PairwiseSearch(X, metric).nearest(None, k, threads, report)
        # scikit-learn's 1 - cos rounds away the angles of nearly parallel rows.
        precision = np.finfo(np.float32 if X.dtype == np.float32 else np.float64).eps
        if np.median(found.distances[:, 0]) > 100 * precision:
            return found
    search = build_search(data, k, method, threads)
    return search.nearest(None, k, threads, report)


def _has_no_empty_row(X: Matrix) -> bool:
    # scikit-learn puts an empty row as far from its copies as from any other row.
    return bool(np.all((X != 0).sum(axis=1)))


def _descend_and_complete(data: Rows, k: int, seed: int, threads: Threads) -> Neighbors:
    """Search with pynndescent, and exactly for the rows that it leaves short."""
    X, metric = data.values, data.metric
    if not can_descend(metric):
        raise ValueError(
            "neighbors='pynndescent' takes no weights in metric_params, and a callable "
            "metric only if numba has compiled it. Use neighbors='exact'."
        )
    _refuse_large_dense_copy(X, metric)
    found = descend(X, metric, k, seed, threads)
    short = np.flatnonzero(np.isinf(found.distances[:, -1]))
    if len(short):
        search = build_search(data, k, "exact", threads)
        exact = search.nearest(X[short], k + 1, threads)
        distances = exact.distances * (exact.unit / found.unit)
        rows = without_self(short, exact.indices, distances)
        found.indices[short], found.distances[short] = rows
    return found
