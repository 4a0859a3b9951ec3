"""A search of the rows among themselves, in which each distance serves both rows.

Two neighbours then find each other if either one probes the other's cell. On
embeddings that needs about a quarter of the probes. Where those are still costly, wide
rows try half of them and then follow `paths`. The audit says whether that was enough.
"""

import math
from collections.abc import Callable

import numpy as np

from ..._runtime.simd import LANES
from ..._runtime.threads import Report, Threads
from ..._runtime.types import Floats, Integers
from ..result import Block
from ..stores.base import Store, queries_per_chunk
from ..stores.reranking import Reranked
from ..stores.shortlists import Shortlists
from ..stores.tiles import Tiles
from .index import InvertedFile
from .paths import promising

# The share of the probes that wide rows try first, and how many rows they then measure
# for each neighbour. On token vectors and sentences, that has the recall of all probes.
_FIRST_SHARE, _GUESSES = 0.5, 0.5
# Guessing takes as long as scanning about this many words.
_GUESSING_WORK = 40_000 * LANES


class SymmetricCandidates:
    """Each row's candidates, from its own probes and from rows that probe its cell."""

    def __init__(
        self, cells: InvertedFile, k: int, threads: Threads, report: Report | None
    ):
        store, order, count = cells.store, cells.order, cells.symmetric_probes or 1
        tiles, length, first = store, k, count
        work = store.work * count / cells.count
        if isinstance(store, Reranked):
            tiles, length = store.tiles, store.list_length(k)
            if (1 - _FIRST_SHARE) * work > _GUESSING_WORK:
                first = math.ceil(_FIRST_SHARE * count)
        assert isinstance(tiles, Tiles)
        self._cells, self._tiles, self._k = cells, tiles, k
        self._lists = Shortlists.empty(tiles.indices.size, length, True)
        self._places = np.empty(len(order), np.int32)
        self._places[order] = np.flatnonzero(tiles.indices.ravel() >= 0)
        self._chunk = min(queries_per_chunk(work, k), threads.even_chunk(len(order)))
        # The cells that each row has scanned, while it has more to guess.
        self._probed: Integers | None = None

        # Each row first scans its own cell, which no other thread reaches yet. That
        # bounds its neighbours' distance, so most later offers are rejected at once.
        def scan_home(start: int, stop: int) -> None:
            rows = order[start:stop]
            found = tiles.listed(cells.read(rows), length, cells.homes[rows, None])
            self._lists.adopt(self._places[rows], found)

        threads.map(scan_home, len(order), self._chunk)
        probed = self._exchange(first, None, threads, report)
        if first < count:
            self._probed, (rows, true, _) = probed, cells.audited
            found = self._candidates(rows, cells.read(rows))[0]
            if not cells.goal.is_met(true, found):
                self._probed = None
                self._exchange(count, probed, threads, None)

    def _exchange(
        self, count: int, done: Integers | None, threads: Threads, report: Report | None
    ) -> Integers:
        """Scan each row's nearest cells, but for those `done`. Return them all."""
        cells = self._cells
        width = cells.nearest(cells.read(cells.order[:1]), count)[0].shape[1]
        probed = np.empty((len(cells.order), width + 1), np.int32)
        probed[:, 0] = cells.homes
        seen = probed[:, :1] if done is None else done

        def scan(start: int, stop: int) -> None:
            rows = cells.order[start:stop]
            points = cells.read(rows)
            probed[rows, 1:] = probes = cells.nearest(points, count, rows)[0]
            probes[(probes[:, :, None] == seen[rows, None]).any(axis=2)] = -1
            self._tiles.exchange(self._lists, points, probes, self._places[rows])

        threads.map(scan, len(cells.order), self._chunk, report)
        return probed

    def _candidates(self, rows: Integers, points: Floats) -> Block:
        """These rows' lists, with the best of their guesses in them."""
        store, own = self._cells.store, self._places[rows]
        places, measured = self._lists.best(own)
        indices = self._tiles.indices.take(places)
        if self._probed is None:
            return indices, measured
        assert isinstance(store, Reranked)
        count = math.ceil(_GUESSES * self._k)
        ends, is_unused = promising(
            self._tiles, self._lists, own, self._probed[rows], count
        )
        guesses = np.where(is_unused, rows[:, None], self._tiles.indices.take(ends))
        exact = store.points.squared_distances(points, guesses)
        exact[is_unused] = np.inf
        keys = np.c_[measured, exact].view(np.int32).astype(np.int64) << 32
        keys |= np.arange(keys.shape[1])
        keys.sort(axis=1)
        best = keys[:, : places.shape[1]]
        indices = np.take_along_axis(np.c_[indices, guesses], best.astype(np.int32), 1)
        return indices.astype(np.int32), (best >> 32).astype(np.int32).view(np.float32)

    def rank(
        self,
        rows: Integers,
        points: Floats,
        scan: Callable[[Store, Floats, int], Block],
    ) -> Block:
        """These rows' k nearest. `scan` serves those whose lists are too short."""
        store, k = self._cells.store, self._k
        indices, measured = self._candidates(rows, points)
        if isinstance(store, Reranked):
            length = indices.shape[1]
            (indices, measured), needed = store.rank(points, k, indices, measured)
            measured[needed > length], store = np.inf, store.widened()
        if (is_short := np.isinf(measured[:, -1])).any():
            indices[is_short], measured[is_short] = scan(store, points[is_short], k)
        return indices, measured
