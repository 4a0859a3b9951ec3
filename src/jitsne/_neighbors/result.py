"""The result of a neighbour search, and what every search shares."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from .._runtime.arrays import passing_array
from .._runtime.threads import Report, Threads
from .._runtime.types import Doubles, Integers, Matrix

# The neighbours' indices and distances for some of the rows, each of shape (rows, k).
Block = tuple[Integers, Any]

# The values whose memory a thread claims at once.
_TOUCHED_VALUES = 1 << 21


class Neighbors(NamedTuple):
    """Each row's k nearest, nearest first. An infinite distance pads a short row.

    The metric's distances are `distances * unit`. Affinities don't need the unit,
    and without it float32 holds data of any scale.
    """

    indices: Integers
    distances: Any
    unit: float = 1.0
    # All rows in an order that keeps near ones together, if the search found one.
    order: Integers | None = None

    def truncated(self, k: int) -> "Neighbors":
        """A copy of each row's k nearest, with float32 distances."""
        distances = self.distances[:, :k]
        # Distances in float64 may be of any scale. Dividing by a power of 2 near their
        # median brings them into float32's range.
        some = distances[:: len(distances) // 256 + 1]
        some = some[np.isfinite(some) & (some > 0)]
        unit = 2.0 ** int(np.frexp(np.median(some))[1] - 1) if len(some) else 1.0
        with np.errstate(over="ignore"):
            scaled = (distances / distances.dtype.type(unit)).astype("f", copy=False)
        return Neighbors(self.indices[:, :k].astype(np.int32), scaled, self.unit * unit)

    def to_graph(self) -> Matrix:
        """A square CSR matrix of distances, each row sorted by distance."""
        n, is_edge = len(self.indices), np.isfinite(self.distances)
        distances = np.multiply(self.distances[is_edge], self.unit, dtype=np.float64)
        offsets = np.r_[0, is_edge.sum(axis=1).cumsum()]
        parts = distances, self.indices[is_edge], offsets
        return sparse.csr_matrix(parts, shape=(n, n))


class Search(Protocol):
    """A neighbour search among fixed rows."""

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        threads: Threads,
        report: Report | None = None,
    ) -> Neighbors:
        """The k nearest rows to each query.

        With `queries=None`, the fixed rows are the queries, and no row is its own
        neighbour. A query's result doesn't depend on the other queries.
        """


def among_all(
    search: Search, X: Matrix, rows: Integers, k: int, threads: Threads
) -> Neighbors:
    """The k nearest other rows of each of `X[rows]`. `search` must be over X."""
    found = search.nearest(X[rows], k + 1, threads)
    return Neighbors(*without_self(rows, found.indices, found.distances), found.unit)


def collect(
    search_rows: Callable[[Integers, int], Block],
    order: Integers,
    k: int,
    *,
    among_themselves: bool,
    chunk: int,
    threads: Threads,
    report: Report | None,
    dtype: type = np.float32,
    unit: float = 1.0,
) -> Neighbors:
    """Run `search_rows(rows, count)` on chunks of `order`, and gather the results.

    `order` lists every query's number once, and the results are stored by that number.
    With `among_themselves`, each query asks for one more neighbour than k, because it
    will find itself.
    """
    shape = len(order), k
    found = Neighbors(passing_array(shape, np.int32), passing_array(shape, dtype), unit)

    def touch(start: int, stop: int) -> None:
        found.indices[start:stop] = found.distances[start:stop] = 0

    # Otherwise the first chunk's scattered rows would fault in all pages, for seconds.
    threads.map(touch, len(order), _TOUCHED_VALUES // k)

    def search(start: int, stop: int) -> None:
        rows = order[start:stop]
        block = search_rows(rows, k + among_themselves)
        if among_themselves:
            block = without_self(rows, *block)
        found.indices[rows], found.distances[rows] = block

    threads.map(search, len(order), chunk, report)
    return found


def without_self(rows: Integers, indices: Integers, distances: Any) -> Block:
    """Drop each row from its own list of neighbours.

    A row with many copies may be missing from its list, and then drops the last entry.
    """
    kept = indices != rows[:, None]
    kept[kept.all(axis=1), -1] = False
    return indices[kept].reshape(len(rows), -1), distances[kept].reshape(len(rows), -1)


def smallest(distances: Doubles, k: int, for_new_rows: bool = False) -> Block:
    """The k smallest of each row of non-negative distances.

    Ties fall in a scrambled order of the columns, so they favour no place in the
    input. All rows share that order, because ties that fell at random would join the
    rows by chance and ruin the map. A new row's first copies come first.
    """
    # Non-negative floats sort in the same order as their bits read as integers. With
    # the scrambled column in the lowest bits, one partition of those integers finds the
    # columns and breaks ties. Adding 0.0 turns -0.0, whose sign bit is set, into 0.0.
    distances = np.add(distances, 0.0, dtype=np.float64, order="C")
    size = 1 << distances.shape[1].bit_length()
    # Multiplying by an odd number permutes the integers modulo a power of two. One near
    # the golden section of that power sends neighbouring columns far apart.
    factor, low_bits = int(size * 0.618) | 1, size - 1
    keys = distances.view(np.int64) & ~low_bits
    keys |= np.arange(distances.shape[1], dtype=np.int64) * factor & low_bits
    keys.partition(k - 1, axis=1)
    scrambled = np.sort(keys[:, :k], axis=1) & low_bits
    columns = scrambled * pow(factor, -1, size) & low_bits
    kept = np.take_along_axis(distances, columns, axis=1)
    if for_new_rows:
        for row in np.flatnonzero(~kept.any(axis=1)):
            columns[row] = np.flatnonzero(distances[row] == 0)[:k]
    ranks = kept.argsort(axis=1, kind="stable")
    return np.take_along_axis(columns, ranks, 1), np.take_along_axis(kept, ranks, 1)
