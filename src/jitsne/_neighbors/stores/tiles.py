"""The one scan of dense rows, in tiles, under any distance of `distances.py`.

Euclidean distances in float32 are sums of squared differences. The usual matrix product
would be no faster at these shapes, would lose small distances to cancellation, and
would round differently for each batch of queries.
"""

from typing import NamedTuple

import numpy as np

from ..._runtime.arrays import aligned_array
from ..._runtime.jit import inline, kernel
from ..._runtime.simd import Vector, bits_below, item, load, lowest_bit, store, zeros
from ..._runtime.threads import Threads
from ..._runtime.types import Floats, Integers
from ..distances import TILE, TILE_ROWS, Distance, add_word, finish
from ..result import Block
from .base import Reader, Visits
from .selection import BATCH, RUN_ROWS, Pending, hold, room_for
from .shortlists import Shortlists, offer

# The values that a thread copies into tiles at once, so that they stay in the cache.
_PACKED_VALUES = 1 << 17
# The most values in a run of tiles, which stays in the second cache.
_RUN_VALUES = 1 << 15


class Tiles(NamedTuple):
    """A `Store` of dense rows, in tiles of TILE_ROWS rows.

    A tile is transposed, so that one load reads the same word of all its rows. Cell c
    has the tiles `bounds[c] : bounds[c + 1]`.
    """

    values: Floats  # (tiles, words, TILE_ROWS), padded with infinity.
    indices: Integers  # (tiles, TILE_ROWS): the number of each row.
    bounds: Integers
    distance: Distance

    @property
    def work(self) -> float:
        return self.values.size

    @property
    def _run(self) -> int:
        """The tiles that four queries scan, before the next four do."""
        return max(min(_RUN_VALUES // self.values.shape[1], RUN_ROWS) // TILE_ROWS, 1)

    def scan(self, queries: Floats, k: int, cells: Integers | None = None) -> Block:
        # The lists hold places in the tiles. Ties fall to the lowest number, and the
        # rows' own numbers would favour the start of the input.
        places, distances = self.listed(queries, k, cells).best()
        return self.indices.take(places), distances

    def listed(self, queries: Floats, k: int, cells: Integers | None) -> Shortlists:
        """The places of each query's k nearest rows."""
        n, bounds = len(queries), self.bounds
        ends = np.full(n, bounds[-1])
        if cells is not None:
            ends = (bounds[1:] * (bounds[1:] > bounds[:-1])).take(cells.T).max(axis=0)
        words, lists = (
            self.distance.words(queries, is_query=True),
            Shortlists.empty(n, k),
        )
        visits = Visits.of(bounds, n, cells, BATCH)
        _scan(self, words, visits, self._run, Pending.empty(ends, k), lists)
        return lists

    def exchange(
        self, lists: Shortlists, queries: Floats, cells: Integers, places: Integers
    ) -> None:
        """Offer the stored rows at `places` and those of their `cells` to each other.

        The shared `lists` have one for each place in the tiles.
        """
        words = self.distance.words(queries, is_query=True)
        _exchange(
            self,
            words,
            Visits.of(self.bounds, len(words), cells),
            self._run,
            lists,
            places.astype(np.uint32),
        )


def pack_tiles(
    distance: Distance, read: Reader, order: Integers, sizes: Integers, threads: Threads
) -> Tiles:
    """The `Packer` of tiles, once it is given a distance."""
    bounds = np.r_[0, np.cumsum(-(-sizes // TILE_ROWS))].astype(np.int64)
    padding = bounds[:-1] * TILE_ROWS - (np.cumsum(sizes) - sizes)
    indices = np.full((bounds[-1], TILE_ROWS), -1, np.int32)
    indices.ravel()[np.arange(len(order)) + np.repeat(padding, sizes)] = order
    first = read(order[:1])
    width = distance.words(first, is_query=False).shape[1]
    values = aligned_array((len(indices), width, TILE_ROWS), np.float32)

    def fill(start: int, stop: int) -> None:
        members = indices[start:stop].ravel()
        words = distance.words(read(np.maximum(members, 0)), is_query=False)
        words[members < 0] = np.inf
        values[start:stop] = words.reshape(-1, TILE_ROWS, width).swapaxes(1, 2)

    threads.map(fill, len(values), _PACKED_VALUES // (first.size * TILE_ROWS))
    return Tiles(values, indices, bounds, distance)


@inline
def _distances(
    tiles: Tiles, tile: int, queries: Floats, four: tuple[int, ...]
) -> tuple[Vector, ...]:
    """The distances from each of four queries to the rows of a tile."""
    a = b = c = d = zeros(TILE)
    distance, values, width = tiles.distance, tiles.values, tiles.values.shape[1]
    end = np.uint64(width - distance.trailing_words)
    for at in range(end):
        words = load(values, (tile * width + np.int64(at)) * TILE_ROWS, TILE)
        a = add_word(distance, a, words, queries[four[0], at])
        b = add_word(distance, b, words, queries[four[1], at])
        c = add_word(distance, c, words, queries[four[2], at])
        d = add_word(distance, d, words, queries[four[3], at])
    tails = values, (tile * width + np.int64(end)) * TILE_ROWS
    return (
        finish(distance, a, tails, (queries, four[0], end)),
        finish(distance, b, tails, (queries, four[1], end)),
        finish(distance, c, tails, (queries, four[2], end)),
        finish(distance, d, tails, (queries, four[3], end)),
    )


@inline
def _four(visitors: Integers, first: int, last: int) -> tuple[int, ...]:
    """The visitors from `first` on. The one at `last` stands for any beyond it."""
    return (
        visitors[first],
        visitors[min(first + 1, last)],
        visitors[min(first + 2, last)],
        visitors[min(first + 3, last)],
    )


@kernel
def _scan(
    tiles: Tiles,
    queries: Floats,
    visits: Visits,
    run: int,
    pending: Pending,
    lists: Shortlists,
) -> None:
    """Fill the `lists` of the queries (m, words), which visit in batches."""
    limits, held, (spans, visitors) = lists.limits, pending.distances, visits
    for visit in range(len(spans)):
        last = spans[visit, 3] - 1
        for start in range(spans[visit, 0], spans[visit, 1], run):
            stop = min(start + run, spans[visit, 1])
            for first in range(spans[visit, 2], last + 1, 4):
                a, b, c, d = four = _four(visitors, first, last)
                # A limit of 0 means that the query has found k copies of itself.
                if limits[a] + limits[b] + limits[c] + limits[d] == 0:
                    continue
                at_a, at_b = room_for(pending, a), room_for(pending, b)
                at_c, at_d = room_for(pending, c), room_for(pending, d)
                for tile in range(start, stop):
                    sums = _distances(tiles, tile, queries, four)
                    at = (tile - start) * TILE_ROWS
                    store(held, at_a + at, sums[0])
                    store(held, at_b + at, sums[1])
                    store(held, at_c + at, sums[2])
                    store(held, at_d + at, sums[3])
                for member in range(first, min(first + 4, last + 1)):
                    if limits[visitors[member]] > 0:
                        hold(pending, lists, visitors[member], start, stop)


@inline
def _wanted(distances: Vector, own: np.float32, theirs: Vector) -> int:
    """The low bits stand for offers to the query, and the high ones from it."""
    return bits_below(distances, own) | bits_below(distances, theirs) << 32


@kernel
def _exchange(
    tiles: Tiles,
    queries: Floats,
    visits: Visits,
    run: int,
    lists: Shortlists,
    places: Integers,
) -> None:
    limits, (spans, visitors) = lists.limits, visits
    for visit in range(len(spans)):
        last = spans[visit, 3] - 1
        for start in range(spans[visit, 0], spans[visit, 1], run):
            for first in range(spans[visit, 2], last + 1, 4):
                a, b, c, d = four = _four(visitors, first, last)
                owns = places[a], places[b], places[c], places[d]
                for tile in range(start, min(start + run, spans[visit, 1])):
                    sums, place = (
                        _distances(tiles, tile, queries, four),
                        tile * TILE_ROWS,
                    )
                    theirs = load(limits, place, TILE)
                    wanted = (
                        _wanted(sums[0], limits[owns[0]], theirs),
                        _wanted(sums[1], limits[owns[1]], theirs),
                        _wanted(sums[2], limits[owns[2]], theirs),
                        _wanted(sums[3], limits[owns[3]], theirs),
                    )
                    if not wanted[0] | wanted[1] | wanted[2] | wanted[3]:
                        continue
                    for member in range(min(4, last + 1 - first)):
                        own, near = np.int64(owns[member]), wanted[member]
                        while near:
                            bit = lowest_bit(near)
                            near &= near - 1
                            row = place + (bit & 31)
                            taker, given = (own, row) if bit < 32 else (row, own)
                            offer(lists, taker, item(sums[member], bit & 31), given)
