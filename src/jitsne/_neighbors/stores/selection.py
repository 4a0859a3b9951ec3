"""Picks a query's nearest rows from a scan's distances, with hardly a branch.

Offered one by one, four times k rows would each be among the best so far, and each
would cost a mispredicted branch. So the distances are held back, and dealt into 2k
heaps. The k-th smallest of the heaps' minima bounds the k-th distance, and only about
1.4 k rows lie within that bound.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._runtime.arrays import aligned_array
from ..._runtime.jit import inline
from ..._runtime.simd import (
    bits_below,
    bits_of,
    count_bits,
    from_bits,
    load,
    lowest_bit,
    minimum,
    store,
    zeros,
)
from ..._runtime.types import Floats, Integers
from ..distances import TILE, TILE_ROWS
from .shortlists import Shortlists, offer

# The queries whose distances are held at once, and how many each may hold. Together
# they take 2 MB. An odd number of cache lines keeps the queries in different sets.
BATCH, _HELD_ROWS = 128, 4096 + 64
# The most rows in a run of tiles, whose distances are held in one go.
RUN_ROWS = 512
_HELD_TILES = _HELD_ROWS // TILE_ROWS


class Pending(NamedTuple):
    """The distances that the queries of one batch have not yet sifted."""

    distances: Floats  # (BATCH, _HELD_ROWS)
    tiles: Integers  # (BATCH, _HELD_TILES): the tile of each TILE_ROWS of those.
    counts: Integers  # (BATCH,): of tiles.
    minima: Floats  # Room for one query's heaps.
    marks: Integers  # Room for a bit for each of its rows, and the place of each 64.
    ends: Integers  # For each query, the end of the last tiles that it visits.

    @classmethod
    def empty(cls, ends: Integers, k: int) -> "Pending":
        n, heaps = min(len(ends), BATCH), -(-2 * k // TILE_ROWS) * TILE_ROWS
        return cls(
            aligned_array((n, _HELD_ROWS), np.float32),
            np.empty((n, _HELD_TILES), np.uint32),
            np.zeros(n, np.int64),
            np.empty(heaps, np.float32),
            np.empty((_HELD_ROWS // 64 + 1, 2), np.int64),
            ends,
        )


@inline
def _bound(pending: Pending, start: Any, stop: Any, k: int, limit: np.float32) -> int:
    """The bits of a limit, no higher than `limit`, below which k held distances lie."""
    minima = pending.minima
    for heap in range(0, len(minima), TILE_ROWS):
        least = zeros(TILE) + limit
        for at in range(start + heap, stop, len(minima)):
            least = minimum(load(pending.distances, at, TILE), least)
        store(minima, heap, least)
    # Distances sort as their bits do. Bisect until a few more than k minima are below.
    low, high = 0, bits_of(limit)
    middle = high
    while high - low > 1:
        count = 0
        for heap in range(0, len(minima), TILE_ROWS):
            count += count_bits(bits_below(load(minima, heap, TILE), from_bits(middle)))
        low, high = (middle, high) if count < k else (low, middle)
        if k <= count <= k + 1 + (k >> 3):
            break
        middle = (low + high) >> 1
    return high


@inline
def _sift(pending: Pending, lists: Shortlists, query: int) -> None:
    """Offer a query's held distances to its list."""
    slot = np.uint32(query % BATCH)
    start, count = slot * _HELD_ROWS, pending.counts[slot]
    stop, distances = start + count * TILE_ROWS, pending.distances
    limit = from_bits(_bound(pending, start, stop, lists.k, lists.limits[query]))
    lists.limits[query], pending.counts[slot] = limit, 0
    # Mark the rows within the limit by bits, and keep the words that have any.
    marks, words = pending.marks, np.uint64(0)
    for first in range(start, stop, 64):
        near = 0
        for bit in range(0, 64, TILE_ROWS):
            near |= bits_below(load(distances, first + bit, TILE), limit) << bit
        near &= (1 << (stop - first)) - 1 if first + 64 > stop else -1
        marks[words, 0], marks[words, 1] = near, first - start
        words += np.uint64(near != 0)
    word = np.uint64(0)
    while word < words:
        near = marks[word, 0]
        at = np.uint64(marks[word, 1] + lowest_bit(near))
        marks[word, 0] = near = near & (near - 1)
        word += np.uint64(near == 0)
        tile = pending.tiles[slot, at // np.uint64(TILE_ROWS)]
        place = np.int64(tile) * TILE_ROWS + np.int64(at % np.uint64(TILE_ROWS))
        offer(lists, query, distances[slot, at], place)


@inline
def room_for(pending: Pending, query: int) -> int:
    """The flat place for a query's distances to its next run of tiles."""
    slot = query % np.uint32(BATCH)
    return slot * _HELD_ROWS + pending.counts[slot] * TILE_ROWS


@inline
def hold(
    pending: Pending, lists: Shortlists, query: int, start: int, stop: int
) -> None:
    """Take note of those distances. They are sifted at the end, or for want of room."""
    slot = query % np.uint32(BATCH)
    count = pending.counts[slot]
    pending.counts[slot] = total = count + stop - start
    while count < total:
        pending.tiles[slot, np.uint64(count)] = stop - (total - count)
        count += 1
    if stop == pending.ends[query] or total * TILE_ROWS > _HELD_ROWS - RUN_ROWS:
        _sift(pending, lists, query)
