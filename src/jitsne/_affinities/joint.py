"""The symmetric affinities P, and their conversion from and to a plain matrix."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._runtime.threads import Threads
from .._runtime.types import Integers, Matrix
from .edges import EDGES_PER_BLOCK, Edges
from .ordering import LINKS, local_order


class Affinities(NamedTuple):
    """P, which sums to 1. Row r is row `order[r]` of the input."""

    edges: Edges
    order: Integers
    entropy: float  # -sum p log p

    @classmethod
    def from_edges(
        cls, edges: Edges, order: Integers, threads: Threads
    ) -> "Affinities":
        def entropy(start: int, stop: int) -> float:
            p = edges.weights[start:stop]
            return -float(np.sum(p * np.log(p), dtype=float))

        parts = threads.map(entropy, int(edges.offsets[-1]), 2 * EDGES_PER_BLOCK)
        return cls(edges, order, sum(parts))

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
        order = local_order(_some_links(P))
        return cls.from_edges(Edges.of(P[order][:, order]), order, threads)

    def to_csr(self) -> Matrix:
        """P as a `scipy.sparse.csr_array`, in the input's order."""
        offsets, columns, weights = self.edges
        n, size = len(self.order), offsets[-1]
        rows = self.order.repeat(np.diff(offsets))
        places = rows, self.order[columns[:size]]
        return sparse.csr_array((weights[:size], places), shape=(n, n))


def _some_links(P: Matrix) -> Integers:
    """A few columns from across each row. An empty row links to itself."""
    lengths = np.diff(P.indptr).astype(np.int64)[:, None]
    steps = np.arange(LINKS) * lengths // LINKS
    columns = P.indices.take(P.indptr[:-1, None] + steps, mode="clip")
    return np.where(lengths > 0, columns, np.arange(len(lengths))[:, None])
