"""The symmetric affinities P, and their conversion from and to a plain matrix."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._runtime.jit import kernel
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers, Matrix
from .edges import EDGE_PADDING, EDGES_PER_CHUNK, SAMPLED_AT, WEAK_BELOW, Edges, is_weak
from .ordering import LINKS, local_order


class Affinities(NamedTuple):
    """P, which sums to 1. Row r is row `order[r]` of the input.

    `edges` has 2n rows: each row's strong edges, and then each row's weak ones.
    """

    edges: Edges
    order: Integers
    entropy: float  # -sum p log p
    n_neighbors: int

    @property
    def strong(self) -> Edges:
        return self.edges._replace(offsets=self.edges.offsets[: len(self.order) + 1])

    @property
    def weak(self) -> Edges:
        return self.edges._replace(offsets=self.edges.offsets[len(self.order) :])

    def sparsified(self, threads: Threads) -> Edges:
        """The strong edges, with the light ones reweighted to stand for the weak."""
        edges, unit = self.strong, 0.5 / len(self.order) / self.n_neighbors
        weights = np.zeros(edges.offsets[-1] + EDGE_PADDING, np.float32)

        def reweigh(start: int, stop: int) -> None:
            p = edges.weights[start:stop]
            weights[start:stop] = np.where(p < WEAK_BELOW * unit, SAMPLED_AT * unit, p)

        threads.map(reweigh, int(edges.offsets[-1]), EDGES_PER_CHUNK)
        return edges._replace(weights=weights)

    @classmethod
    def from_edges(
        cls, edges: Edges, order: Integers, n_neighbors: int, threads: Threads
    ) -> "Affinities":
        def entropy(start: int, stop: int) -> float:
            p = edges.weights[start:stop]
            return -float(np.sum(p * np.log(p), dtype=float))

        parts = threads.map(entropy, int(edges.offsets[-1]), EDGES_PER_CHUNK)
        return cls(edges, order, sum(parts), n_neighbors)

    @classmethod
    def from_csr(cls, matrix: Matrix, threads: Threads) -> "Affinities":
        """From a square matrix of non-negative weights, in the input's order.

        P is the symmetric part of the matrix off its diagonal, scaled to sum to 1.
        """
        matrix = sparse.csr_array(matrix)
        if not np.isfinite(matrix.data).all() or (matrix.data < 0).any():
            raise ValueError("Affinities must be finite, and none may be negative.")
        upper = sparse.triu(matrix, 1).astype(float) + sparse.tril(matrix, -1).T
        P = sparse.csr_array(upper + upper.T)
        if not P.count_nonzero():
            raise ValueError("Affinities need a positive weight between two rows.")
        P = (P / P.sum()).astype(np.float32)
        P.eliminate_zeros()
        n, k = P.shape[0], max(int(np.median(np.diff(P.indptr))), 1)
        order = local_order(_some_links(P))
        P = P[order][:, order].tocoo()
        goes_weak = np.empty(P.nnz, np.uint8)
        ends = P.row.astype(np.int64), P.col.astype(np.int64)
        weights = P.data * np.float32(2 * n)
        threads.run(_mark_weak, P.nnz, EDGES_PER_CHUNK, *ends, weights, k, goes_weak)
        places = ends[0] + n * goes_weak.astype(np.int64), ends[1]
        both = sparse.csr_array((P.data, places), shape=(2 * n, n))
        edges = Edges.allocate(np.diff(both.indptr))
        edges.columns[: P.nnz], edges.weights[: P.nnz] = both.indices, both.data
        return cls.from_edges(edges, order, k, threads)

    def to_csr(self) -> Matrix:
        """P as a `scipy.sparse.csr_array`, in the input's order."""
        offsets, columns, weights = self.edges
        n, size = len(self.order), offsets[-1]
        rows = np.tile(self.order, 2).repeat(np.diff(offsets))
        places = rows, self.order[columns[:size]]
        return sparse.csr_array((weights[:size], places), shape=(n, n))


def _some_links(P: Matrix) -> Integers:
    """A few columns from across each row. An empty row links to itself."""
    lengths = np.diff(P.indptr).astype(np.int64)[:, None]
    steps = np.arange(LINKS) * lengths // LINKS
    columns = P.indices.take(P.indptr[:-1, None] + steps, mode="clip")
    return np.where(lengths > 0, columns, np.arange(len(lengths))[:, None])


@kernel
def _mark_weak(
    rows: Integers,
    columns: Integers,
    weights: Floats,
    k: int,
    out: Integers,
    start: int,
    stop: int,
) -> None:
    for edge in range(start, stop):
        out[edge] = is_weak(weights[edge], k, rows[edge], columns[edge])
