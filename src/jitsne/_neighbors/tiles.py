"""Squared Euclidean distances from queries to tiles of rows.

The distances are sums of squared differences. The usual matrix product would be
no faster at these shapes, would lose small distances to cancellation, and would round
differently for each batch of queries.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._runtime.jit import inline, kernel
from .._runtime.simd import (
    LANES,
    Vector,
    bits_below,
    item,
    load,
    lowest_bit,
    zeros,
)
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers
from .graph import Block
from .shortlists import Shortlists, offer

# The rows in a tile, which fill two SIMD vectors. With four queries at a time, that
# makes eight independent sums, enough to keep the arithmetic units busy. A smaller tile
# leaves them idle. A larger one runs out of registers and pads the cells more.
TILE_ROWS = 2 * LANES
# The two vectors of a tile, as a tuple whose length numba knows when compiling.
_TILE = (0, 1)
# The values that a thread copies into tiles at once. Smaller blocks spend more of their
# time in Python. Larger ones make temporary copies that outgrow the cache.
_PACKED_VALUES = 1 << 18


class Tiles(NamedTuple):
    """Rows grouped into cells, and stored in tiles of TILE_ROWS rows.

    A tile is transposed, so that one load reads the same feature of all its rows. Cell
    c has the tiles `bounds[c] : bounds[c + 1]`.
    """

    values: Floats  # (tiles, features, TILE_ROWS), padded with infinity.
    indices: Integers  # (tiles, TILE_ROWS): the number of each row.
    bounds: Integers


def pack(
    read: Callable[[Integers], Floats],
    order: Integers,
    sizes: Integers,
    threads: Threads,
) -> Tiles:
    """Lay out the rows `read(order)` as consecutive cells of these sizes."""
    bounds = np.r_[0, np.cumsum(-(-sizes // TILE_ROWS))].astype(np.int64)
    padding = bounds[:-1] * TILE_ROWS - (np.cumsum(sizes) - sizes)
    indices = np.full((bounds[-1], TILE_ROWS), -1, np.int32)
    indices.ravel()[np.arange(len(order)) + np.repeat(padding, sizes)] = order
    n_features = read(order[:1]).shape[1]
    values = np.empty((len(indices), n_features, TILE_ROWS), np.float32)

    def fill(start: int, stop: int) -> None:
        members = indices[start:stop].ravel()
        rows = read(np.maximum(members, 0))
        rows[members < 0] = np.inf
        values[start:stop] = rows.reshape(-1, TILE_ROWS, n_features).swapaxes(1, 2)

    threads.map(fill, len(values), _PACKED_VALUES // (n_features * TILE_ROWS))
    return Tiles(values, indices, bounds)


@inline
def _distances(
    values: Floats, tile: int, queries: Floats, four: tuple[int, ...]
) -> tuple[Vector, ...]:
    """The squared distances from each of four queries to the rows of a tile."""
    a = b = c = d = zeros(_TILE)
    n_features = values.shape[1]
    for feature in range(np.uint64(n_features)):
        rows = load(values, (tile * n_features + np.int64(feature)) * TILE_ROWS, _TILE)
        gap_a = rows - queries[four[0], feature]
        gap_b = rows - queries[four[1], feature]
        gap_c = rows - queries[four[2], feature]
        gap_d = rows - queries[four[3], feature]
        a += gap_a * gap_a
        b += gap_b * gap_b
        c += gap_c * gap_c
        d += gap_d * gap_d
    return a, b, c, d


@kernel
def _scan(
    tiles: Tiles,
    queries: Floats,
    visitors: Integers,
    visits: Integers,
    lists: Shortlists,
) -> None:
    """Offer rows to the queries' shortlists, at the distance sum_f (x_f - q_f)^2.

    `queries` is (m, features), and `visits` is (visits, 4). A visit (a, b, c, d)
    compares the tiles a:b with the queries whose numbers are `visitors[c:d]`. Writes to
    `lists`.
    """
    limits = lists.limits
    for visit in range(len(visits)):
        last = visits[visit, 3] - 1
        for tile in range(visits[visit, 0], visits[visit, 1]):
            for first in range(visits[visit, 2], last + 1, 4):
                a, b = visitors[first], visitors[min(first + 1, last)]
                c, d = visitors[min(first + 2, last)], visitors[min(first + 3, last)]
                if limits[a] + limits[b] + limits[c] + limits[d] == 0:
                    # A limit of 0 means that the query has already found k copies of
                    # itself, and no row can be nearer.
                    continue
                distances = _distances(tiles.values, tile, queries, (a, b, c, d))
                for place in range(min(4, last + 1 - first)):
                    query = visitors[first + place]
                    sums = distances[place]
                    near = bits_below(sums, limits[query])
                    while near:
                        row = lowest_bit(near)
                        near &= near - 1
                        offer(lists, query, item(sums, row), tile * TILE_ROWS + row)


def scan_all(tiles: Tiles, queries: Floats, k: int) -> Block:
    """The k nearest rows of each query, and their squared distances."""
    visits = np.array([[0, len(tiles.values), 0, len(queries)]], np.int64)
    return _visit(tiles, queries, np.arange(len(queries)), visits, k)


def scan_cells(tiles: Tiles, queries: Floats, cells: Integers, k: int) -> Block:
    """Like `scan_all`, but each query scans only its own row of `cells`.

    `cells` has the shape (queries, probes), with each query's nearest cell first.
    """
    n_cells, (n_queries, probes) = len(tiles.bounds) - 1, cells.shape
    # Queries that visit the same cell are grouped, to share the reading of its tiles.
    # The visits run in three rounds: each query's nearest cell, its next three, and the
    # rest. Near rows are thus found early, and most later ones are rejected at once.
    rounds = np.searchsorted([1, 4], np.arange(probes), side="right")
    keys = (rounds * n_cells + cells).astype(np.int64) << 32
    keys = np.sort(keys | np.arange(n_queries)[:, None], axis=None)
    stops = keys >> 32
    edges = np.r_[0, np.flatnonzero(stops[1:] != stops[:-1]) + 1, len(keys)]
    visited = stops[edges[:-1]] % n_cells
    visits = tiles.bounds[visited], tiles.bounds[visited + 1], edges[:-1], edges[1:]
    return _visit(tiles, queries, keys, np.column_stack(visits), k)


def _visit(
    tiles: Tiles, queries: Floats, visitors: Integers, visits: Integers, k: int
) -> Block:
    lists = Shortlists.empty(len(queries), k)
    _scan(tiles, queries, visitors.astype(np.uint32), visits, lists)
    # The lists hold places in the tiles. Ties fall to the lowest number, and the rows'
    # own numbers would favour the start of the input.
    places, squared = lists.best()
    return tiles.indices.take(places), squared
