"""The symmetric affinities P, and their conversion from and to a plain matrix."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._runtime.jit import kernel
from .._runtime.simd import (
    LANES,
    Chunk,
    lanes_before,
    load,
    maximum,
    span_of,
    sum_lanes,
    zeros,
)
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers, Matrix
from .._runtime.vector_math import log_of_one_plus
from .edges import Edges
from .ordering import LINKS, local_order
from .tails import Tails

# Symmetrising spreads a row's weight over about this many times its neighbours.
_WIDENING = 1.2


@kernel
def _measure(edges: Edges, entropies: Floats, typical: Floats, chunk: Chunk) -> None:
    """Write each row's -sum p log p, and its typical weight."""
    start, stop = span_of(chunk)
    for row in range(start, stop):
        masses = sums = zeros((0,))
        end = edges.offsets[row + 1]
        for edge in range(edges.offsets[row], end, LANES):
            p = lanes_before(load(edges.weights, edge, (0,)), end - edge)
            masses += p
            sums += p * log_of_one_plus(1 / maximum(p, 1e-30) - 1)
        entropies[row], mass = sum_lanes(sums)[0], sum_lanes(masses)[0]
        typical[row] = math.exp(-entropies[row] / mass) if mass > 0 else 0


class Affinities(NamedTuple):
    """P, which sums to 1. Row r is row `order[r]` of the input."""

    edges: Edges
    order: Integers
    entropy: float  # -sum p log p
    # Each row's sum divided by its perplexity: the geometric mean of its weights, in
    # which each counts by its size.
    typical: Floats
    tails: Tails | None = None

    @classmethod
    def from_edges(
        cls, edges: Edges, order: Integers, threads: Threads
    ) -> "Affinities":
        entropies, typical = (np.empty(len(order), np.float32) for _ in range(2))
        arguments = edges, entropies, typical
        threads.run(_measure, len(order), edges.rows_per_chunk, *arguments)
        return cls(edges, order, float(entropies.sum(dtype=float)), typical)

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
