"""The one scan of dense rows, in tiles, under any distance of `distances.py`.

Euclidean distances in float32 are sums of squared differences. The usual matrix product
would be no faster at these shapes, would lose small distances to cancellation, and
would round differently for each batch of queries.
"""

from typing import NamedTuple

import numpy as np

from ..._runtime.jit import inline, kernel
from ..._runtime.simd import Vector, bits_below, item, load, lowest_bit, zeros
from ..._runtime.threads import Threads
from ..._runtime.types import Floats, Integers
from ..distances import TILE, TILE_ROWS, Distance, add_word, finish
from ..result import Block
from .base import Reader, Visits
from .heaps import Heaps, push
from .shortlists import Shortlists, key_of, offer

# The values that a thread copies into tiles at once, so that they stay in the cache.
_PACKED_VALUES = 1 << 17


class ReverseOffers(NamedTuple):
    """For the symmetric search: makes each query a candidate of the rows it scans."""

    heaps: Heaps  # It has a row for each place in the tiles.
    probes: Integers  # (places, probes): the cells that each row scans itself.
    places: Integers  # (queries,): where each query is stored.
    cells: Integers  # (queries,): in which cell.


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
        self.fill(lists, queries, cells)
        # The lists hold places in the tiles. Ties fall to the lowest number, and the
        # rows' own numbers would favour the start of the input.
        places, distances = lists.best()
        return self.indices.take(places), distances

    def fill(
        self,
        lists: Shortlists,
        queries: Floats,
        cells: Integers | None,
        reverse: ReverseOffers | None = None,
    ) -> None:
        visits = Visits.of(self.bounds, len(queries), cells)
        _scan(self, self.distance.words(queries, is_query=True), visits, lists, reverse)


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
    values = np.empty((len(indices), width, TILE_ROWS), np.float32)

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


@inline
def _offer_back(
    reverse: ReverseOffers, query: int, distances: Vector, first_place: int
) -> None:
    near = bits_below(distances, load(reverse.heaps.limits, first_place, TILE))
    while near:
        row = lowest_bit(near)
        near &= near - 1
        # A row that scans the query's cell will find the query for itself.
        probes, cell, found = (
            reverse.probes[first_place + row],
            reverse.cells[query],
            False,
        )
        for probe in range(np.uint64(len(probes))):
            found |= probes[probe] == cell
        if not found:
            key = key_of(item(distances, row), reverse.places[query])
            push(reverse.heaps, first_place + row, key)


@kernel
def _scan(
    tiles: Tiles,
    queries: Floats,
    visits: Visits,
    lists: Shortlists,
    reverse: ReverseOffers | None,
) -> None:
    """Offer rows to the `lists` of the queries (m, words), at the tiles' distance."""
    limits, (spans, visitors) = lists.limits, visits
    for visit in range(len(spans)):
        last = spans[visit, 3] - 1
        for tile in range(spans[visit, 0], spans[visit, 1]):
            for first in range(spans[visit, 2], last + 1, 4):
                a, b = visitors[first], visitors[min(first + 1, last)]
                c, d = visitors[min(first + 2, last)], visitors[min(first + 3, last)]
                if limits[a] + limits[b] + limits[c] + limits[d] == 0:
                    # A limit of 0 means that the query has already found k copies of
                    # itself, and no row can be nearer.
                    continue
                distances = _distances(tiles, tile, queries, (a, b, c, d))
                for place in range(min(4, last + 1 - first)):
                    query = visitors[first + place]
                    sums = distances[place]
                    near = bits_below(sums, limits[query])
                    while near:
                        row = lowest_bit(near)
                        near &= near - 1
                        offer(lists, query, item(sums, row), tile * TILE_ROWS + row)
                    if reverse is not None:
                        _offer_back(reverse, query, sums, tile * TILE_ROWS)
