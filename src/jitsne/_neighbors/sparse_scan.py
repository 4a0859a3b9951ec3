"""Exhaustive search of wide sparse rows under a Euclidean geometry.

Queries are searched in small batches, called panels. A panel is stored densely, in
only the columns that its queries use. Each stored value of the data can then be
multiplied with all of the panel's queries at once, in SIMD vectors.
"""

import numpy as np
from scipy import sparse

from .._input.rescaling import block_rows
from .._runtime.jit import kernel
from .._runtime.simd import LANES, bits_below, item, load, lowest_bit, zeros
from .._runtime.threads import Report, Threads
from .._runtime.types import Doubles, Floats, Integers, Matrix
from .geometry import Geometry
from .graph import Block, Neighbors, collect, smallest
from .shortlists import Shortlists, offer

# A panel is four SIMD vectors of queries. The count is a tuple's length so that numba
# knows it when compiling. With fewer, the data is read more often. With more, the
# running sums no longer fit in the registers.
_PANEL = (0, 1, 2, 3)
# The queries in a panel: one for each lane (element) of its vectors.
_PANEL_QUERIES = len(_PANEL) * LANES
# The stored values that one call of the kernel scans, in about 0.1 s. Fewer add calls
# from Python. More delay Ctrl-C, which can't stop a running kernel.
_VALUES_PER_CALL = 1 << 25
# The float32 rounding error of |x|^2 + |y|^2 - 2 x.y, as a share of |x|^2 + |y|^2.
# Squared distances below it count as 0. With a smaller share, copies of a row would get
# distances that are only noise. With a larger one, distinct rows count as copies.
_ROUNDING = 1e-6
# A query x is searched again in float64 if its k-th squared distance is below this
# share of |x|^2. A smaller share lets rounding errors choose the neighbours. A larger
# one sends more queries through that slow search.
_RESOLVED = 100 * _ROUNDING


@kernel
def _scan(
    offsets: Integers,
    columns: Integers,
    values: Floats,
    norms: Floats,
    slots: Integers,
    panel: Floats,
    panel_norms: Floats,
    lists: Shortlists,
    start: int,
    stop: int,
) -> None:
    """Offer the CSR rows `start:stop` to the shortlists of one panel of queries.

    The squared distance is |x|^2 + |y|^2 - 2 x.y, with the squared lengths taken from
    `norms` (n,) and `panel_norms` (_PANEL_QUERIES,). `panel` has the shape (used
    columns + 1, _PANEL_QUERIES), and `panel[slots[c]]` holds every query's value in
    column c. Writes to `lists`.
    """
    query_norms = load(panel_norms, 0, _PANEL)
    for row in range(start, stop):
        dots = zeros(_PANEL)
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            slot = slots[columns[entry]]
            dots += values[entry] * load(panel, slot * _PANEL_QUERIES, _PANEL)
        squared = query_norms + norms[row] - 2 * dots
        near = bits_below(squared, load(lists.limits, 0, _PANEL))
        while near:
            query = lowest_bit(near)
            near &= near - 1
            distance = item(squared, query)
            is_noise = distance < _ROUNDING * (panel_norms[query] + norms[row])
            offer(lists, query, 0.0 if is_noise else distance, row)


def _squared_norms(points: Matrix) -> Doubles:
    squares = points.astype(np.float64).power(2)
    return squares @ np.ones(points.shape[1])


class SparseSearch:
    """Exact neighbours in time n x (stored values), and no dense copy."""

    def __init__(self, X: Matrix, metric: str, threads: Threads):
        self._geometry = Geometry(X, metric, keep_sparse=True)

        # Ties fall to the rows that are scanned first, so the rows are held shuffled.
        self._order = np.random.default_rng(0).permutation(X.shape[0])

        def convert(start: int, stop: int) -> tuple[Matrix, Doubles]:
            points = self._geometry.points(X[self._order[start:stop]])
            return points, _squared_norms(points)

        blocks = threads.map(convert, X.shape[0], 8 * block_rows(X))
        self._points = points = sparse.vstack([block for block, _ in blocks], "csr")
        self._norms = np.concatenate([norms for _, norms in blocks])
        self._csr = (
            points.indptr.astype(np.int64),
            points.indices.astype(np.int32, copy=False).view(np.uint32),
            points.data,
            self._norms.astype(np.float32),
        )

    def _search_panel(self, queries: Matrix, k: int) -> Block:
        n_queries, (n, n_features) = queries.shape[0], self._points.shape
        used = np.unique(queries.indices)
        # Columns that no query uses all point to row 0 of the panel, which stays zero.
        slots = np.zeros(n_features, np.uint32)
        slots[used] = np.arange(1, len(used) + 1)
        panel = np.zeros((len(used) + 1, _PANEL_QUERIES), np.float32)
        lanes = np.repeat(np.arange(n_queries), np.diff(queries.indptr))
        panel[slots[queries.indices], lanes] = queries.data
        norms = np.full(_PANEL_QUERIES, np.inf, np.float32)
        norms[:n_queries] = _squared_norms(queries)
        lists = Shortlists.empty(_PANEL_QUERIES, k)
        step = max(_VALUES_PER_CALL * n // (self._points.nnz + 1), 1)
        for start in range(0, n, step):
            span = start, min(start + step, n)
            _scan(*self._csr, slots, panel, norms, lists, *span)
        indices, squared = (part[:n_queries] for part in lists.best())
        blurred = np.flatnonzero(squared[:, -1] < _RESOLVED * norms[:n_queries])
        # Float32 can't rank neighbours this close, so these queries are searched again,
        # except those whose neighbours are all exact copies of the query.
        if len(blurred):
            gaps = self._points[indices[blurred].ravel()] != queries[blurred.repeat(k)]
            blurred = blurred[np.diff(gaps.indptr[::k]) > 0]
        if len(blurred):
            indices[blurred], squared[blurred] = self._search_finely(
                queries[blurred], k
            )
        return self._order[indices], self._geometry.distances(squared)

    def _search_finely(self, queries: Matrix, k: int) -> Block:
        """The k nearest rows and their squared distances, computed in float64."""
        dots = (self._points @ queries.astype(np.float64).T).T.toarray()
        norms = _squared_norms(queries)[:, None] + self._norms
        return smallest(np.maximum(norms - 2 * dots, 0), k)

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        threads: Threads,
        report: Report | None = None,
    ) -> Neighbors:
        points = self._points if queries is None else self._geometry.points(queries)
        places = (
            self._order.argsort() if queries is None else np.arange(points.shape[0])
        )
        return collect(
            lambda rows, count: self._search_panel(points[places[rows]], count),
            np.arange(points.shape[0]),
            k,
            among_themselves=queries is None,
            chunk=_PANEL_QUERIES,
            threads=threads,
            report=report,
            unit=self._geometry.unit,
        )
