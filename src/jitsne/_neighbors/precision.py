"""Searches again in float64 for the rows whose neighbours float32 has blurred.

That happens to a tight group far from the middle of the data, as where one column
holds a batch number in the millions.
"""

import numpy as np
from scipy.spatial.distance import cdist

from .._input.rescaling import block_rows
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers, Matrix
from .._runtime.warn import warn
from .geometry import Geometry
from .graph import Neighbors, smallest, without_self

# A row is blurred if its farthest neighbour is within this share of the row's distance
# from the middle, which is about 100 steps of float32. At a lower share rounding would
# reorder neighbours unnoticed, and a higher one would search sound rows again.
_RESOLVED = 1e-5
# The most values that a fit compares again, which take about half a minute. With more,
# a fit would seem to hang. With fewer, more fits get the warning in place of a mend.
_MOST_WORK = 5e10
# The distances in one block. More cost memory, and fewer spend their time in Python.
_PAIRS_PER_BLOCK = 1 << 20


def blurred(points: Floats, farthest_squared: Floats) -> Integers:
    return farthest_squared < _RESOLVED**2 * np.einsum("ij,ij->i", points, points)


def refine(
    found: Neighbors,
    is_blurred: Integers,
    X: Matrix,
    queries: Matrix | None,
    geometry: Geometry,
    threads: Threads,
) -> None:
    """Mend the blurred rows of `found` in place, or warn if they are too many."""
    source, k = X if queries is None else queries, found.indices.shape[1]
    rows = np.flatnonzero(is_blurred)

    def has_more_than_copies(start: int, stop: int) -> Integers:
        some = rows[start:stop]
        own = geometry.points(source[some], np.float64)
        gaps = own - geometry.points(X[found.indices[some, -1]], np.float64)
        # Scaled copies of a row differ by float64's rounding under the cosine metric.
        return some[np.abs(gaps).max(axis=1) > 1e-15 * np.abs(own).max(axis=1)]

    parts = threads.map(has_more_than_copies, len(rows), block_rows(X))
    rows = np.concatenate([rows[:0], *parts])
    if not len(rows):
        return
    # Ranking a row's distances costs about as much as ten more features would.
    if queries is None and len(rows) * X.shape[0] * (X.shape[1] + 10.0) > _MOST_WORK:
        warn(
            f"{len(rows):,} rows, such as row {rows[0]}, differ from their neighbors "
            "by too little for the precision of float32, so the map may blur them. "
            "Bring the columns of X to like scales, or map far groups of rows apart."
        )
        return
    points = geometry.points(X, np.float64)

    def search(start: int, stop: int) -> None:
        some = rows[start:stop]
        block = cdist(geometry.points(source[some], np.float64), points, "sqeuclidean")
        if queries is None:
            indices, squared = without_self(some, *smallest(block, k + 1, some))
        else:
            indices, squared = smallest(block, k)
        found.indices[some] = indices
        found.distances[some] = geometry.distances(squared)

    threads.map(search, len(rows), _PAIRS_PER_BLOCK // len(points))
