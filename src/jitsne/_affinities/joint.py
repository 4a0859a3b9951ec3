"""The symmetric affinities P, and their conversion from and to a plain matrix."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers, Matrix
from .edges import EDGES_PER_BLOCK, Edges
from .ordering import LINKS, local_order
from .tails import Tails

# Symmetrising spreads a row's weight over about this many times its neighbours.
_WIDENING = 1.2


class Affinities(NamedTuple):
    """P, which sums to 1. Row r is row `order[r]` of the input."""

    edges: Edges
    order: Integers
    entropy: float  # -sum p log p
    tails: Tails | None = None
    # The weights by which the edges are sampled, if those aren't their own.
    chances: Floats | None = None

    @classmethod
    def from_edges(
        cls, edges: Edges, order: Integers, threads: Threads, tails: Tails | None = None
    ) -> "Affinities":
        def entropy(start: int, stop: int) -> float:
            p = edges.weights[start:stop]
            return -float(np.sum(p * np.log(p), dtype=float))

        parts = threads.map(entropy, int(edges.offsets[-1]), 2 * EDGES_PER_BLOCK)
        return cls(edges, order, sum(parts), tails)

    @classmethod
    def from_csr(cls, matrix: Matrix, threads: Threads) -> "Affinities":
        """From a square matrix of non-negative weights, in the input's order.

        P is the symmetric part of the matrix off its diagonal, scaled to sum to 1.
        """
        matrix = sparse.csr_array(matrix, dtype=np.float64)
        upper = sparse.csr_array(sparse.triu(matrix, 1))
        lower = sparse.csr_array(sparse.tril(matrix, -1))
        largest = max(upper.data.max(initial=1e-300), lower.data.max(initial=0))
        half = upper / largest + lower.T / largest
        P = sparse.csr_array((half + half.T) / (2 * half.sum() or 1), dtype=np.float32)
        P.eliminate_zeros()
        if not (counts := np.diff(P.indptr)).all():
            raise ValueError(
                f"Row {counts.argmin()} of affinities has no positive weight to "
                "another row. Drop such rows, or give each at least one neighbor."
            )
        order = local_order(_some_links(P))
        return cls.from_edges(Edges.of(P[order][:, order]), order, threads)

    @property
    def perplexity(self) -> float:
        """The perplexity that would give affinities of about this entropy."""
        return max(math.exp(self.entropy) / len(self.order) / _WIDENING, 1.0)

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
