"""Averages values over each row's neighbours."""

import numpy as np

from .._affinities import Edges
from .._runtime.jit import kernel
from .._runtime.simd import Chunk, span_of
from .._runtime.threads import Threads
from .._runtime.types import Floats


@kernel
def _multiply(edges: Edges, values: Floats, out: Floats, chunk: Chunk) -> None:
    start, stop = span_of(chunk)
    for row in range(np.uint64(start), np.uint64(stop)):
        span = range(np.uint64(edges.offsets[row]), np.uint64(edges.offsets[row + 1]))
        for axis in range(np.uint64(values.shape[1])):
            total = np.float32(0)
            for edge in span:
                total += edges.weights[edge] * values[edges.columns[edge], axis]
            out[row, axis] = total


def neighbor_sums(edges: Edges, values: Floats, threads: Threads) -> Floats:
    """P @ values."""
    out = np.empty_like(values)
    threads.run(_multiply, len(out), edges.rows_per_chunk, edges, values, out)
    return out


def smoothed(edges: Edges, values: Floats, rounds: int, threads: Threads) -> Floats:
    """`values` (n, columns), replaced so many times by their neighbours' mean."""
    sums = edges.row_sums()[:, None]
    for _ in range(rounds):
        totals = neighbor_sums(edges, values, threads)
        values = np.divide(totals, sums, out=values.copy(), where=sums > 1e-30)
    return values
