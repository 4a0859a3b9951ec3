"""Brings back the rows that a growing map has left in its gaps.

A row whose neighbours lie in several clusters can balance between them, as a lone dot
that looks like an outlier. Its loss is lower beside one of them, but descent can't
take it there through the repulsion of that cluster's edge.
"""

import numpy as np

from .._affinities import Edges
from .._runtime.jit import kernel
from .._runtime.simd import Chunk, span_of
from .._runtime.threads import Threads
from .._runtime.types import Floats

# A row is adrift if its nearest neighbour in the map is this many times as far as is
# usual, and beyond this distance, at which an edge has lost most of its pull. On MNIST
# that is one row in a thousand.
_ADRIFT, _LEAST_DISTANCE = 12.0, 4.0
# The rows that tell what is usual.
_SAMPLED_ROWS = 100
# It lands this share of its way short of its neighbour.
_SHORT = 0.01


@kernel
def _gather(
    edges: Edges, points: Floats, limit: float, out: Floats, chunk: Chunk
) -> None:
    """Write to `out` the new place of each row whose edges all have d2 > limit."""
    start, stop = span_of(chunk)
    for row in range(np.uint64(start), np.uint64(stop)):
        edge, end = np.uint64(edges.offsets[row]), np.uint64(edges.offsets[row + 1])
        heaviest, is_adrift = edge, edge < end
        while is_adrift and edge < end:
            d2 = np.float32(0)
            for axis in range(np.uint64(points.shape[1])):
                gap = points[row, axis] - points[edges.columns[edge], axis]
                d2 += gap * gap
            is_adrift = d2 > limit
            heaviest = (
                edge if edges.weights[edge] > edges.weights[heaviest] else heaviest
            )
            edge += np.uint64(1)
        for axis in range(np.uint64(points.shape[1] * is_adrift)):
            target = points[edges.columns[heaviest], axis]
            out[row, axis] = target + _SHORT * (points[row, axis] - target)


def gather_strays(edges: Edges, threads: Threads, points: Floats) -> None:
    """Move each row that is near none of its neighbours to the heaviest of them."""
    (offsets, columns, _), n = edges, len(points)
    nearest = [
        np.square(points[columns[offsets[row] : offsets[row + 1]]] - points[row])
        .sum(axis=1)
        .min()
        for row in range(0, n, n // _SAMPLED_ROWS + 1)
        if offsets[row] < offsets[row + 1]
    ]
    limit = max(_ADRIFT**2 * float(np.median(nearest or 0)), _LEAST_DISTANCE**2)
    threads.run(
        _gather, n, 4 * edges.rows_per_chunk, edges, points.copy(), limit, points
    )
