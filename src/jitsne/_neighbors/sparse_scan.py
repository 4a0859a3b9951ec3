"""Exhaustive search of wide sparse rows under a Euclidean geometry.

A panel of queries is made dense in the columns that it uses, a query to a lane.
Each stored value of the data then costs one vector multiply-add for all of them.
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

_PANEL = (0, 1, 2, 3)
_PANEL_QUERIES = len(_PANEL) * LANES
_VALUES_PER_CALL = 1 << 25  # About 0.1 s, which an interrupt waits for.
_ROUNDING = 1e-6  # Of |x|^2 + |y|^2 - 2 x.y, relative to its first two terms.
_RESOLVED = 100 * _ROUNDING  # Neighbours nearer than this are ranked again in float64.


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
    """Offer these CSR rows to the queries, whose column c is `panel[slots[c]]`."""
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

        def convert(start: int, stop: int) -> tuple[Matrix, Doubles]:
            points = self._geometry.points(X[start:stop])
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
        slots = np.zeros(n_features, np.uint32)  # Slot 0 stays empty.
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
        if len(blurred):  # They need no second search if they found only copies.
            gaps = self._points[indices[blurred].ravel()] != queries[blurred.repeat(k)]
            blurred = blurred[np.diff(gaps.indptr[::k]) > 0]
        if len(blurred):
            indices[blurred], squared[blurred] = self._search_finely(
                queries[blurred], k
            )
        return indices, self._geometry.distances(squared)

    def _search_finely(self, queries: Matrix, k: int) -> Block:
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
        return collect(
            lambda rows, count: self._search_panel(points[rows], count),
            np.arange(points.shape[0]),
            k,
            among_themselves=queries is None,
            chunk=_PANEL_QUERIES,
            threads=threads,
            report=report,
            unit=self._geometry.unit,
        )
