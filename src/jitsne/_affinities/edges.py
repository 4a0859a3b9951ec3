"""The sparse matrix that the kernels read."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers, Matrix

# A vector load may run this far past the last edge. It is the widest `LANES`, so
# that stored edges suit any CPU.
EDGE_PADDING = 16
# The edges in one chunk of a stage, which take about 10 microseconds.
EDGES_PER_CHUNK = 1 << 14
# A large map gets longer chunks, so that a thread meets the same neighbours again while
# they are in its cache.
_MOST_CHUNKS = 128
# The edges in one chunk of `Threads.map`, where a chunk costs far more to hand out.
EDGES_PER_BLOCK = 1 << 17


class Edges(NamedTuple):
    """A CSR matrix, whose last two arrays end in `EDGE_PADDING` zeros."""

    offsets: Integers  # int64
    columns: Integers  # uint32
    weights: Floats

    @classmethod
    def allocate(cls, lengths: Integers) -> "Edges":
        offsets = row_offsets(lengths)
        size = int(offsets[-1]) + EDGE_PADDING
        return cls(offsets, np.zeros(size, np.uint32), np.zeros(size, np.float32))

    @classmethod
    def of(cls, matrix: Matrix) -> "Edges":
        edges = cls.allocate(np.diff(matrix.indptr))
        edges.columns[: matrix.nnz] = matrix.indices
        edges.weights[: matrix.nnz] = matrix.data
        return edges

    def to_csr(self) -> Matrix:
        """A square `scipy.sparse.csr_array`, with arrays of its own."""
        n, used = len(self.offsets) - 1, slice(self.offsets[-1])
        parts = self.weights[used], self.columns[used], self.offsets
        return sparse.csr_array(parts, shape=(n, n), copy=True)

    def row_sums(self) -> Floats:
        sums = np.add.reduceat(self.weights, self.offsets[:-1])
        return np.where(np.diff(self.offsets) > 0, sums, np.float32(0))

    def times(
        self, factors: Callable[[Any, Integers], Floats], threads: Threads
    ) -> "Edges":
        """Each weight times a factor. `factors(own, columns)` gives some edges'.

        `own(values)` gives each of these edges the value of its own row.
        """
        offsets, columns, weights = self
        n, result = len(offsets) - 1, np.zeros_like(weights)

        def multiply(start: int, stop: int) -> None:
            span = slice(offsets[start], offsets[stop])
            lengths = np.diff(offsets[start : stop + 1])

            def own(values: Any) -> Any:
                return values[start:stop].repeat(lengths, axis=0)

            np.multiply(weights[span], factors(own, columns[span]), out=result[span])

        threads.map(multiply, n, EDGES_PER_BLOCK // 4 * n // len(weights) + 1)
        return self._replace(weights=result)

    @property
    def rows_per_chunk(self) -> int:
        n_edges = int(self.offsets[-1])
        size = len(self.offsets)
        return edges_per_chunk(n_edges) * size // (n_edges + size) + 1


def edges_per_chunk(n_edges: int) -> int:
    return max(EDGES_PER_CHUNK, n_edges // _MOST_CHUNKS)


def row_offsets(lengths: Integers) -> Integers:
    """Where each row starts, and the end. There may be more than 2^31 edges."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets
