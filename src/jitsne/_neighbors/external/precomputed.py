"""Neighbours from distances that the caller has: a dense matrix or a sparse graph."""

import numpy as np

from ..._runtime.threads import Report, Threads
from ..._runtime.types import Integers, Matrix
from ..result import Block, Neighbors, collect, smallest

# The distances that a thread handles at once, so that their copies stay in the cache.
_VALUES_PER_BLOCK = 1 << 19


class DenseDistances:
    """A search in an (n, n) matrix of distances, whose diagonal is ignored.

    A query is a row of distances to the same n rows.
    """

    def __init__(self, distances: Matrix):
        self._distances = distances

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        threads: Threads,
        report: Report | None = None,
    ) -> Neighbors:
        source = self._distances if queries is None else queries

        def search_rows(rows: Integers, count: int) -> Block:
            block = source[rows].astype(np.float64, copy=False)
            if queries is None:
                block[np.arange(len(rows)), rows] = np.inf
            return smallest(block, count, queries is not None)

        return collect(
            search_rows,
            np.arange(source.shape[0]),
            k,
            among_themselves=False,
            chunk=_VALUES_PER_BLOCK // source.shape[1],
            threads=threads,
            report=report,
            dtype=np.float64,
        )


class SparseDistances:
    """A search in a CSR graph of distances, with sorted and unique column indices.

    A stored zero is a neighbour at distance 0. Entries on the diagonal are ignored.
    """

    def __init__(self, graph: Matrix):
        self._graph = graph

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        threads: Threads,
        report: Report | None = None,
    ) -> Neighbors:
        graph = self._graph if queries is None else queries
        lengths = np.diff(graph.indptr)

        def search_rows(rows: Integers, count: int) -> Block:
            places = np.arange(max(lengths[rows].max(), count))
            entries = np.minimum(graph.indptr[rows, None] + places, graph.nnz - 1)
            columns = graph.indices.take(entries)
            is_edge = places < lengths[rows, None]
            if queries is None:
                is_edge &= columns != rows[:, None]
            block = np.where(is_edge, graph.data.take(entries), np.inf)
            nearest, distances = smallest(block, count, queries is not None)
            return np.take_along_axis(columns, nearest, axis=1), distances

        return collect(
            search_rows,
            np.arange(graph.shape[0]),
            k,
            among_themselves=False,
            chunk=_VALUES_PER_BLOCK // max(int(lengths.max()), k),
            threads=threads,
            report=report,
            dtype=np.float64,
        )
