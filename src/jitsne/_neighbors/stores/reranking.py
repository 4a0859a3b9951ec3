"""Reranking wide rows: a scan of bytes lists candidates, and float32 ranks them.

How many candidates that needs is measured on each data set. Each query then checks its
own list, and asks for a longer one if the bytes were too coarse for its neighbours.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._runtime.threads import Threads
from ..._runtime.types import Floats, Integers
from ..codes import ERROR, STEP
from ..distances import BYTE_BOUND, Distance
from ..result import Block
from .base import Reader
from .points import Points
from .tiles import Tiles, pack_tiles

# A list's length is judged by max(k, this many) neighbours. With very few, a list in
# random order could pass by luck.
_FEWEST_JUDGED = 32
# Let r be the place in the list of its last neighbour but one, and m the number of
# other candidates before it. The list is long enough at r + _SPARE_SHARE * m +
# _SPARE_PLACES. Both numbers are guesses.
_SPARE_PLACES = 6
_SPARE_SHARE = 0.5
# A query whose list is too short tries one that is this many times as long. A guess.
_WIDENING = 2.5
# The length of the lists is measured on this many rows, and made enough for this share
# of them. The other queries scan twice.
_TRIED_ROWS = 128
_SERVED_SHARE = 0.98
# Bytes are used if _FITTING_SHARE of the tried rows need at most _LONGEST_LIST
# candidates per neighbour, and at most _MOST_LISTED_SHARE of all rows. These are
# guesses at where reranking costs as much as a scan in float32.
_FITTING_SHARE = 0.9
_LONGEST_LIST = 8
_MOST_LISTED_SHARE = 0.05
# The most candidates that a thread holds at once, which bounds its memory.
_MOST_CANDIDATES = 1 << 17
# A map takes a row's distances in bytes as they are if its nearest neighbour is this
# many quantisation errors away, and its farthest this many steps beyond. The distances
# then err by at most 2%, and the affinities by about a tenth.
_TRUSTED_ERRORS, _TRUSTED_STEPS = 7, 15


class CoarseBytesError(Exception):
    """Bytes can't tell the neighbours of these rows apart."""


class Reranked(NamedTuple):
    """A `Store` whose distances are float32 sums of squared differences.

    It is exact if the tiles' distance is BYTE_BOUND.
    """

    tiles: Tiles
    points: Points
    candidates_per_neighbor: float
    # For a map, which needs no last digits: each row's step and quantisation error.
    roundings: Floats | None = None

    @property
    def work(self) -> float:
        return self.tiles.work

    def list_length(self, k: int) -> int:
        return math.ceil(self.candidates_per_neighbor * max(k, _FEWEST_JUDGED))

    def widened(self) -> "Reranked":
        longer = _WIDENING * self.candidates_per_neighbor
        return self._replace(candidates_per_neighbor=longer)

    def scan(self, queries: Floats, k: int, cells: Integers | None = None) -> Block:
        indices = np.empty((len(queries), k), np.int32)
        distances, length = np.empty(indices.shape, np.float32), self.list_length(k)
        step = _MOST_CANDIDATES // length + 1
        for start in range(0, len(queries), step):
            some = np.arange(start, min(start + step, len(queries)))
            points = queries[start : start + step]
            own_cells = None if cells is None else cells[some]
            candidates = self.tiles.scan(points, length, own_cells)
            (indices[some], distances[some]), needed = self.rank(points, k, *candidates)
            if len(short := some[needed > length]):
                own_cells = None if cells is None else cells[short]
                found = self.widened().scan(queries[short], k, own_cells)
                indices[short], distances[short] = found
        return indices, distances

    def rank(
        self, queries: Floats, k: int, rows: Integers, rough: Floats
    ) -> tuple[Block, Integers]:
        """The best k of the candidate `rows`, and how long each list had to be.

        `rough` holds their distances in bytes, by which they are sorted.
        """
        if self.roundings is None or k < 2:
            return self._rank_exactly(queries, k, rows, rough)
        found, needed = (
            (rows[:, :k].copy(), rough[:, :k].copy()),
            np.zeros(len(rows), int),
        )
        steps, errors = (values.take(found[0]).max(axis=1) for values in self.roundings)
        # The first candidate is the row itself.
        nearest, farthest = np.sqrt(rough[:, [1, k - 1]].T)
        is_coarse = (nearest < _TRUSTED_ERRORS * errors) | np.isinf(farthest)
        is_coarse |= farthest < nearest + _TRUSTED_STEPS * steps
        if len(some := np.flatnonzero(is_coarse)):
            (found[0][some], found[1][some]), needed[some] = self._rank_exactly(
                queries[some], k, rows[some], rough[some]
            )
        return found, needed

    def _rank_exactly(
        self, queries: Floats, k: int, rows: Integers, rough: Floats
    ) -> tuple[Block, Integers]:
        length = rows.shape[1]
        exact = self.points.squared_distances(queries, np.maximum(rows, 0))
        exact[np.isinf(rough)] = np.inf
        # A key holds the distance above the candidate's place in the list.
        keys = exact.view(np.int32).astype(np.int64) << 32 | np.arange(length)
        keys.sort(axis=1)
        places = keys[:, : max(k, _FEWEST_JUDGED)].astype(np.int32)
        exact = np.take_along_axis(exact, places, axis=1)
        if self.tiles.distance is BYTE_BOUND:
            needed = (rough < exact[:, k - 1 : k]).sum(axis=1) + 1
        else:
            reach = np.sort(places, axis=1)[:, -2] + 1
            others = reach - (places.shape[1] - 1)
            needed = reach + (_SPARE_SHARE * others).astype(int) + _SPARE_PLACES
            needed[exact[:, k - 1] == 0] = 0
        # A list that isn't full holds every row that there is.
        is_partial = np.isinf(rough[:, -1])
        needed[is_partial] = np.minimum(needed[is_partial], length)
        return (np.take_along_axis(rows, places[:, :k], axis=1), exact[:, :k]), needed


def may_rerank(n: int, k: int) -> bool:
    """Whether n is so large that the candidates can be a small share of the rows."""
    return 1.5 * max(k, _FEWEST_JUDGED) <= _MOST_LISTED_SHARE * n


def pack_reranked(
    distance: Distance,
    points: Points,
    k: int,
    is_for_map: bool,
    read: Reader,
    order: Integers,
    sizes: Integers,
    threads: Threads,
) -> Reranked:
    """The `Packer` of wide rows, once it is given its first four arguments."""
    tiles = pack_tiles(distance, read, order, sizes, threads)
    store = Reranked(tiles, points, _candidates_needed(tiles, points, k, threads))
    if not is_for_map:
        return store
    roundings, is_row = np.empty((2, len(order)), np.float32), tiles.indices >= 0
    for values, word in zip(roundings, (STEP, ERROR), strict=True):
        values[tiles.indices[is_row]] = tiles.values[:, word - distance.trailing_words][
            is_row
        ]
    return store._replace(roundings=roundings)


def _candidates_needed(tiles: Tiles, points: Points, k: int, threads: Threads) -> float:
    """For each neighbour. It raises `CoarseBytesError` if they would be too many."""
    n, judged, store = points.count, max(k, _FEWEST_JUDGED), Reranked(tiles, points, 1)
    tried = np.random.default_rng(1).choice(n, min(_TRIED_ROWS, n), replace=False)
    length = max(min(_LONGEST_LIST * judged, int(_MOST_LISTED_SHARE * n)), judged + 1)

    def measure(start: int, stop: int) -> Integers:
        queries = points.read(tried[start:stop])
        return store.rank(queries, k, *tiles.scan(queries, length))[1]

    needed = np.concatenate(threads.map(measure, len(tried), 32))
    needed = needed[needed <= length]
    if len(needed) < _FITTING_SHARE * len(tried):
        raise CoarseBytesError
    enough = max(int(np.quantile(needed, _SERVED_SHARE, method="higher")), judged + 1)
    return enough / judged
