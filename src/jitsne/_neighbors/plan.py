"""Chooses the search: `build_search` shows every case."""

from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from functools import partial

import numpy as np

from .._input import Distances, Graph, Input, Metric
from .._input.rescaling import dense
from .._runtime.threads import SERIAL, Report, Threads
from .._runtime.types import Doubles, Integers, Matrix
from .external.descent import DescentSearch, can_descend
from .external.pairwise import ONE_CALL_ROWS, PairwiseSearch
from .external.precomputed import DenseDistances, SparseDistances
from .geometry import Geometry, is_nearly_dense
from .hamming import HammingSearch, compares_bits
from .inverted_file.audit import Goal
from .inverted_file.index import InvertedFile
from .result import Neighbors, Search, among_all
from .scanning import ScanSearch
from .stores.layout import Layout, byte_layout, plain_layout
from .stores.reranking import CoarseBytesError

# Beyond this product of rows and stored values, the pairwise search takes longer than
# pynndescent's minute of compiling.
_PAIRWISE_WORK = 2e11
# The most values of a sparse matrix that is made dense for a metric: 256 MB.
_SMALL_DENSE_VALUES = 1 << 25
# Up to this product of rows and values, cosine distances are scikit-learn's own, so
# the map equals that of its precomputed matrix, as its tests demand. They come from
# BLAS, which would share a larger product among threads and round it differently.
_TINY_COSINE_WORK = 10_000
# Up to this many float32 rows, an inverted file saves no time.
_CELLS_SAVE_TIME_FROM = 5000


class Purpose(Enum):
    QUERIES = auto()  # The neighbours of new rows, in any number of calls.
    GRAPH = auto()  # The neighbours of the searched rows among themselves.
    AFFINITIES = auto()  # As GRAPH, but approximate from fewer rows on.
    MAP = auto()  # As AFFINITIES, but a far neighbour may be missed sooner.


def _may_be_dense(X: Matrix) -> bool:
    return X.shape[0] * X.shape[1] <= _SMALL_DENSE_VALUES or is_nearly_dense(X)


def _scans_sparse_rows(X: Matrix, metric: Metric) -> bool:
    facts = metric.facts
    return facts.scan == "squares" and not facts.centres and not is_nearly_dense(X)


def _refuse_large_dense_copy(X: Matrix, metric: Metric) -> None:
    stays_sparse = metric.facts.is_sparse_in_sklearn or _scans_sparse_rows(X, metric)
    if not (stays_sparse or _may_be_dense(X)):
        raise TypeError(
            f"metric={metric.name!r} needs dense rows here, and X is large and sparse. "
            "Use 'euclidean', 'cosine' or 'manhattan', or reduce X with TruncatedSVD. "
            "'jaccard' serves too, with neighbors='auto' or 'exact'."
        )


def _geometry(X: Matrix, metric: Metric, is_exact: bool) -> Geometry | None:
    """The geometry in which our own scans serve this metric, if there is one."""
    facts = metric.facts
    if facts.scan == "squares":
        _refuse_large_dense_copy(X, metric)
        return Geometry(X, metric, _scans_sparse_rows(X, metric))
    # Under the other metrics, small input gets scikit-learn's distances, bit for bit.
    if not facts.scan or (X.shape[0] <= ONE_CALL_ROWS and _may_be_dense(X)):
        return None
    if compares_bits(X, metric):
        return Geometry(X, metric, not is_nearly_dense(X))
    # Exact neighbours under these norms must keep every digit that the rows have.
    needs_doubles = is_exact and X.dtype.itemsize > 4
    if facts.is_norm and is_nearly_dense(X) and not needs_doubles:
        return Geometry(X, metric)
    return None


def _is_slow_pairwise(X: Matrix) -> bool:
    # The size of a sparse matrix is its stored values. Ranking a row's distances costs
    # about as much as ten more features would.
    return bool(X.shape[0] * X.size + 10 * X.shape[0] ** 2 > _PAIRWISE_WORK)


def _is_tiny_cosine(X: Matrix, metric: Metric) -> bool:
    """Whether X is tiny, and scikit-learn's cosine distances rank it correctly."""
    if metric.name != "cosine" or X.shape[0] ** 2 * X.shape[1] > _TINY_COSINE_WORK:
        return False
    # scikit-learn puts a row of zeros as far from its copies as from any other row.
    if not dense(X).any(axis=1).all():
        return False
    # Its 1 - cos rounds away the angles of nearly parallel rows.
    nearest = PairwiseSearch(X, metric).nearest(None, 1, SERIAL).distances
    precision = np.finfo(np.float32 if X.dtype == np.float32 else np.float64).eps
    return bool(np.median(nearest) > 100 * precision)


def _scan_search(
    data: Input,
    geometry: Geometry,
    k: int,
    is_exact: bool,
    purpose: Purpose,
    threads: Threads,
) -> ScanSearch:
    X, n, is_for_map = data.values, data.n_rows, purpose is Purpose.MAP
    is_for_fit = is_for_map or purpose is Purpose.AFFINITIES

    def search_in(layout: Layout) -> ScanSearch:
        saves_time, cells = layout.holds_floats and n > _CELLS_SAVE_TIME_FROM, None
        if not is_exact and (not layout.is_quick or (is_for_fit and saves_time)):
            cells = InvertedFile(layout, n, k, Goal.of(n, k, is_for_map), threads)
        return ScanSearch(data, geometry, layout, cells, is_exact, threads)

    if layout := byte_layout(X, geometry, k, is_exact, is_for_map, threads):
        with suppress(CoarseBytesError):
            return search_in(layout)
    del layout  # It may hold a copy of the rows.
    return search_in(plain_layout(X, geometry))


def build_search(
    data: Input,
    k: int,
    method: str,
    threads: Threads,
    purpose: Purpose = Purpose.QUERIES,
    seed: int = 0,
) -> Search:
    """The search for about k neighbours. `method` is the estimator's `neighbors`."""
    X, metric = data.values, data.metric
    if isinstance(data, Graph):
        return SparseDistances(X)
    if isinstance(data, Distances):
        return DenseDistances(X)
    is_exact, is_among_themselves = method == "exact", purpose is not Purpose.QUERIES
    descends = is_among_themselves and method == "pynndescent"
    if is_among_themselves and not descends and _is_tiny_cosine(X, metric):
        return PairwiseSearch(X, metric)
    geometry = None if descends else _geometry(X, metric, is_exact)
    if geometry is None:
        _refuse_large_dense_copy(X, metric)
        may_descend = is_among_themselves and not is_exact and can_descend(metric)
        if descends or (may_descend and _is_slow_pairwise(X)):
            exact = partial(build_search, data, k, "exact", threads)
            return DescentSearch(X, metric, seed, exact)
        return PairwiseSearch(X, metric, None if is_exact else k)
    search = _scan_search(data, geometry, k, is_exact, purpose, threads)
    if geometry.is_binary and not metric.facts.is_boolean:
        return HammingSearch(X, metric, search, _may_be_dense(X))
    return search


def find_neighbors(
    data: Input,
    k: int,
    method: str,
    seed: int,
    threads: Threads,
    report: Report | None = None,
    purpose: Purpose = Purpose.GRAPH,
) -> Neighbors:
    """The k nearest other rows of each row."""
    search = build_search(data, k, method, threads, purpose, seed)
    return search.nearest(None, k, threads, report)


def distance_rows(data: Input) -> Callable[[Integers], Doubles]:
    """A function from row numbers to values ordered as their distances to all rows."""
    X, metric = data.values, data.metric
    if isinstance(data, Distances):
        return lambda rows: X[rows].astype(np.float64)
    if not is_nearly_dense(X) and compares_bits(X, metric):
        return Geometry(X, metric, is_sparse=True).ordered_as_distances(X)
    _refuse_large_dense_copy(X, metric)
    if metric.facts.scan != "squares":
        return PairwiseSearch(X, metric).distances_from
    return Geometry(X, metric, _scans_sparse_rows(X, metric)).ordered_as_distances(X)


def exact_lists(data: Input, rows: Integers, k: int, threads: Threads) -> Neighbors:
    """The k nearest others of these rows, among all."""
    search = build_search(data, k, "exact", threads)
    if len(rows) == data.n_rows:
        return search.nearest(None, k, threads)
    return among_all(search, data.values, rows, k, threads)
