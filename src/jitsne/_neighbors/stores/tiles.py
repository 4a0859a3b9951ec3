"""The one scan of dense rows, in tiles, under any distance of `distances.py`.

Euclidean distances in float32 are sums of squared differences. The usual matrix product
would be no faster at these shapes, would lose small distances to cancellation, and
would round differently for each batch of queries.
"""

from typing import NamedTuple

import numpy as np

from ..._runtime.arrays import aligned_array
from ..._runtime.jit import inline, kernel
from ..._runtime.simd import Vector, bits_below, item, load, lowest_bit, zeros
from ..._runtime.threads import Threads
from ..._runtime.types import Floats, Integers
from ..distances import TILE, TILE_ROWS, Distance, add_word, finish
from ..result import Block
from .base import Reader, Visits
from .shortlists import Shortlists, offer

# The values that a thread copies into tiles at once, so that they stay in the cache.
_PACKED_VALUES = 1 << 17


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

    def scan(self, queries: Floats, k: int, cells: Integers | None = None) -> Block:
        lists = Shortlists.empty(len(queries), k)
        self.fill(lists, queries, cells, np.arange(len(queries)))
        # The lists hold places in the tiles. Ties fall to the lowest number, and the
        # rows' own numbers would favour the start of the input.
        places, distances = lists.best()
        return self.indices.take(places), distances

    def fill(
        self,
        lists: Shortlists,
        queries: Floats,
        cells: Integers | None,
        owners: Integers,
    ) -> None:
        """Offer rows to each query's list, whose number is in `owners`.

        Shared lists have one for each place in the tiles. There the queries are stored
        rows, and each is also offered to the rows that it scans.
        """
        visits = Visits.of(self.bounds, len(queries), cells)
        _scan(self, self.distance.words(queries, is_query=True), visits, lists, owners)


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
    distance, width = tiles.distance, tiles.values.shape[1]
    end = width - distance.trailing_words
    for at in range(np.uint64(end)):
        words = load(tiles.values, (tile * width + np.int64(at)) * TILE_ROWS, TILE)
        a = add_word(distance, a, words, queries[four[0], at])
        b = add_word(distance, b, words, queries[four[1], at])
        c = add_word(distance, c, words, queries[four[2], at])
        d = add_word(distance, d, words, queries[four[3], at])
    tails = tiles.values[tile][end:]
    return (
        finish(distance, a, tails, queries[four[0]][end:]),
        finish(distance, b, tails, queries[four[1]][end:]),
        finish(distance, c, tails, queries[four[2]][end:]),
        finish(distance, d, tails, queries[four[3]][end:]),
    )


@kernel
def _scan(
    tiles: Tiles,
    queries: Floats,
    visits: Visits,
    lists: Shortlists,
    owners: Integers,
) -> None:
    """Offer rows to the `lists` of the queries (m, words), at the tiles' distance."""
    limits, (spans, visitors) = lists.limits, visits
    for visit in range(len(spans)):
        last = spans[visit, 3] - 1
        for tile in range(spans[visit, 0], spans[visit, 1]):
            place = tile * TILE_ROWS
            for first in range(spans[visit, 2], last + 1, 4):
                a, b = visitors[first], visitors[min(first + 1, last)]
                c, d = visitors[min(first + 2, last)], visitors[min(first + 3, last)]
                four = owners[a], owners[b], owners[c], owners[d]
                if (
                    limits[four[0]]
                    + limits[four[1]]
                    + limits[four[2]]
                    + limits[four[3]]
                    == 0
                ):
                    # A limit of 0 means that the query has already found k copies of
                    # itself, and no row can be nearer.
                    continue
                distances = _distances(tiles, tile, queries, (a, b, c, d))
                for member in range(min(4, last + 1 - first)):
                    owner, sums = four[member], distances[member]
                    # The low bits stand for offers to the query, the high ones from it.
                    near = bits_below(sums, limits[owner])
                    if lists.are_shared:
                        near |= bits_below(sums, load(limits, place, TILE)) << 32
                    while near:
                        bit = lowest_bit(near)
                        near &= near - 1
                        row = place + (bit & 31)
                        taker, given = (owner, row) if bit < 32 else (row, owner)
                        offer(lists, taker, item(sums, bit & 31), given)
