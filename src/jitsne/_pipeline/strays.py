"""Brings back the rows that a growing map has left in its gaps.

A row whose neighbours lie in several clusters can balance between them, as a lone dot
that looks like an outlier. Its loss is lower beside one of them, but descent can't
take it there through the repulsion of that cluster's edge.
"""

from typing import Any

import numpy as np

from .._affinities import Edges
from .._runtime.types import Floats, Integers

# A row is adrift if its nearest neighbour in the map is this many times as far as is
# usual, and beyond this distance, at which an edge has lost most of its pull. On MNIST
# that is one row in a thousand.
_ADRIFT, _LEAST_DISTANCE = 12.0, 4.0
# The rows that tell what is usual.
_SAMPLED_ROWS = 100
# It lands this share of its way short of its neighbour.
_SHORT = 0.01
# So many edges of each row are tried at once, which rules out nearly all rows.
_FIRST_EDGES = 8


def gather_strays(edges: Edges, points: Floats) -> None:
    """Move each row that is near none of its neighbours to the heaviest of them."""
    (offsets, columns, weights), lengths = edges, np.diff(edges.offsets)

    def squared_gaps(own: Floats, listed: Integers | slice) -> Floats:
        gaps = points.take(columns[listed], axis=0) - own
        return np.einsum("ij,ij->i", gaps, gaps)

    def nearest(row: Any) -> float:
        return squared_gaps(points[row], slice(*offsets[row : row + 2])).min()

    rows = np.flatnonzero(lengths)
    usual = np.median([*map(nearest, rows[:: len(rows) // _SAMPLED_ROWS + 1])] or 0)
    limit = max(_ADRIFT**2 * usual, _LEAST_DISTANCE**2)
    for rank in range(_FIRST_EDGES):
        listed = offsets[rows] + lengths[rows] * rank // _FIRST_EDGES
        rows = rows[squared_gaps(points.take(rows, axis=0), listed) > limit]
    strays = [row for row in rows if nearest(row) > limit]
    heaviest = [
        offsets[i] + weights[offsets[i] : offsets[i + 1]].argmax() for i in strays
    ]
    targets = points[columns[heaviest]]
    points[strays] = targets + _SHORT * (points[strays] - targets)
