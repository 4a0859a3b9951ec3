"""Measures again what a search has rounded: to float32, or to bytes.

float32 can't rank a tight group far from the middle of the data, as where one column
holds a batch number in the millions.
"""

import numpy as np

from .._input import Input
from .._input.rescaling import block_rows, largest_per_row
from .._runtime.threads import Threads
from .._runtime.types import Integers, Matrix
from .._runtime.warn import warn
from .geometry import Geometry, is_nearly_dense
from .result import Block, Neighbors, smallest, without_self
from .stores.layout import suits_bytes
from .stores.points import Points

# The most values that a fit compares again, in about half a minute. Beyond, it warns.
_MOST_WORK = 5e10
# A row is searched again if float32 can't rank this many of its neighbours, or two in
# an exact search. A guess at what would show in a map.
_FEWEST_BLURRED = 10
# The sides of one block of distances, which bound each thread's memory.
_QUERIES_PER_BLOCK, _ROWS_PER_BLOCK = 256, 4096


def refine(
    found: Neighbors,
    blurred: Integers,
    data: Input,
    queries: Matrix | None,
    geometry: Geometry,
    is_exact: bool,
    threads: Threads,
) -> None:
    """Mend `found` in place, or warn if that would take too long.

    `blurred` says how many of each row's neighbours are too near for float32 to rank.
    """
    X = data.values
    source, k = X if queries is None else queries, found.indices.shape[1]
    fewest = min(k, 2 if is_exact else _FEWEST_BLURRED)
    rows = np.flatnonzero(blurred >= fewest)
    # The sparse scan rounds small distances to 0, so the last blurred neighbour may be
    # a copy although others are not.
    checked = fewest if geometry.is_sparse else 1

    def has_more_than_copies(start: int, stop: int) -> Integers:
        some = rows[start:stop]
        own = geometry.points(source[some.repeat(checked)], np.float64)
        places = blurred[some, None] - 1 - np.arange(checked)
        others = found.indices[some[:, None], places].ravel()
        gaps = own - geometry.points(X[others], np.float64)
        # Scaled copies of a row differ by float64's rounding under the cosine metric.
        differs = largest_per_row(gaps) > 1e-15 * largest_per_row(own)
        return some[differs.reshape(len(some), checked).any(axis=1)]

    parts = threads.map(has_more_than_copies, len(rows), block_rows(X) // checked)
    rows = np.concatenate([rows[:0], *parts])
    if not len(rows):
        return
    n, values = X.shape[0], X.nnz if geometry.is_sparse else X.shape[0] * X.shape[1]
    # Ranking a row's distances costs about as much as ten more features would.
    if queries is None and len(rows) * (values + 10.0 * n) > _MOST_WORK:
        example = rows[0] if data.numbers is None else data.numbers[rows[0]]
        warn(
            f"{len(rows):,} rows, such as row {example}, differ from their neighbors "
            "by too little for the precision of float32, so the map may blur them. "
            "Bring the columns of X to like scales, or map far groups of rows apart."
        )
        return
    for some in np.array_split(rows, -(-len(rows) // _QUERIES_PER_BLOCK)):
        points, is_new = geometry.points(source[some], np.float64), queries is not None
        indices, measured = _nearest(
            points, X, k + (not is_new), is_new, geometry, threads
        )
        if not is_new:
            indices, measured = without_self(some, indices, measured)
        found.indices[some] = indices
        found.distances[some] = geometry.distances(measured)


def remeasured(lists: Neighbors, data: Input, threads: Threads) -> Neighbors:
    """The rows' own lists with float32's distances, where they may have bytes'."""
    X = data.values
    if data.metric.facts.scan != "squares" or not suits_bytes(X):
        return lists
    if not is_nearly_dense(X):
        return lists
    geometry = Geometry(X, data.metric)
    points = Points(X, geometry, threads)

    def measure(start: int, stop: int) -> Block:
        indices, queries = (
            lists.indices[start:stop],
            points.read(np.arange(start, stop)),
        )
        exact = geometry.distances(points.squared_distances(queries, indices))
        rough = lists.distances[start:stop] * (lists.unit / geometry.unit)
        # A larger difference is float32's own fault, which `refine` has mended.
        exact = np.where(abs(exact - rough) < 0.1 * rough, exact, rough)
        ranks = exact.argsort(axis=1, kind="stable")
        return np.take_along_axis(indices, ranks, 1), np.take_along_axis(
            exact, ranks, 1
        )

    parts = threads.map(measure, data.n_rows, block_rows(X))
    indices, distances = map(np.concatenate, zip(*parts, strict=True))
    return Neighbors(indices, distances, geometry.unit)


def _nearest(
    points: Matrix,
    X: Matrix,
    k: int,
    are_new: bool,
    geometry: Geometry,
    threads: Threads,
) -> Block:
    def search(start: int, stop: int) -> Block:
        measure = geometry.measuring_from(geometry.points(X[start:stop], np.float64))
        indices, measured = smallest(measure(points), min(k, stop - start), are_new)
        return indices + start, measured

    parts = threads.map(search, X.shape[0], max(_ROWS_PER_BLOCK, X.shape[0] // 512))
    indices, measured = map(np.hstack, zip(*parts, strict=True))
    places, measured = smallest(measured, k, are_new)
    return np.take_along_axis(indices, places, axis=1), measured
