"""Searches again in float64 for rows whose neighbours float32 can't rank.

That happens to a tight group far from the middle of the data, as where one column holds
a batch number in the millions.
"""

import numpy as np

from .._input import Input
from .._input.rescaling import block_rows, largest_per_row
from .._runtime.threads import Threads
from .._runtime.types import Integers, Matrix
from .._runtime.warn import warn
from .geometry import Geometry
from .result import Neighbors, smallest, without_self

# The most values that a fit compares again, in about half a minute. Beyond, it warns.
_MOST_WORK = 5e10
# A row is searched again if float32 can't rank this many of its neighbours, or two in
# an exact search. A guess at what would show in a map.
_FEWEST_BLURRED = 10
# The distances in one block, which bounds each thread's memory.
_PAIRS_PER_BLOCK = 1 << 20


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
    measure = geometry.measuring_from(geometry.points(X, np.float64))

    def search(start: int, stop: int) -> None:
        some = rows[start:stop]
        block = measure(geometry.points(source[some], np.float64))
        if queries is None:
            indices, measured = without_self(some, *smallest(block, k + 1))
        else:
            indices, measured = smallest(block, k, for_new_rows=True)
        found.indices[some] = indices
        found.distances[some] = geometry.distances(measured)

    threads.map(search, len(rows), _PAIRS_PER_BLOCK // n)
