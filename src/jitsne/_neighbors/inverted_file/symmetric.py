"""A search of the rows among themselves, in which each distance serves both rows.

Two neighbours then find each other if either one probes the other's cell. On
embeddings that needs about a quarter of the probes.
"""

from collections.abc import Callable

import numpy as np

from ..._runtime.threads import Report, Threads
from ..._runtime.types import Floats, Integers
from ..result import Block
from ..stores.base import Store, queries_per_chunk
from ..stores.reranking import Reranked
from ..stores.shortlists import Shortlists
from ..stores.tiles import Tiles
from .index import InvertedFile


class SymmetricCandidates:
    """Each row's candidates, from its own probes and from rows that probe its cell."""

    def __init__(
        self, cells: InvertedFile, k: int, threads: Threads, report: Report | None
    ):
        store, order, count = cells.store, cells.order, cells.symmetric_probes or 1
        tiles, length = store, k
        if isinstance(store, Reranked):
            tiles, length = store.tiles, store.list_length(k)
        assert isinstance(tiles, Tiles)
        self._store, self._tiles, self._k = store, tiles, k
        places = np.flatnonzero(tiles.indices.ravel() >= 0)
        lists = self._lists = Shortlists.empty(tiles.indices.size, length, True)
        work = store.work * count / cells.count
        chunk = min(queries_per_chunk(work, k), threads.even_chunk(len(order)))

        # Each row first scans its own cell, which no other thread reaches yet. That
        # bounds its neighbours' distance, so most later offers are rejected at once.
        def scan_home(start: int, stop: int) -> None:
            own = lists._replace(are_shared=False)
            homes = cells.homes[order[start:stop], None]
            tiles.fill(own, cells.read(order[start:stop]), homes, places[start:stop])

        def scan_others(start: int, stop: int) -> None:
            rows, own = order[start:stop], places[start:stop]
            points = cells.read(rows)
            probes = cells.nearest(points, count, rows)
            probes[probes == cells.homes[rows, None]] = -1
            tiles.fill(lists, points, probes, own)

        threads.map(scan_home, len(order), chunk)
        lists.limits[:] = np.nextafter(lists.limits, np.float32(np.inf))
        threads.map(scan_others, len(order), chunk, report)
        self._places = np.empty(len(order), np.int32)
        self._places[order] = places

    def rank(
        self,
        rows: Integers,
        points: Floats,
        scan: Callable[[Store, Floats, int], Block],
    ) -> Block:
        """These rows' k nearest. `scan` serves those whose lists are too short."""
        store, k = self._store, self._k
        places, measured = self._lists.best(self._places[rows])
        indices = self._tiles.indices.take(places)
        if isinstance(store, Reranked):
            (indices, measured), needed = store.rank(points, k, indices, measured)
            measured[needed > places.shape[1]], store = np.inf, store.widened()
        if (is_short := np.isinf(measured[:, -1])).any():
            indices[is_short], measured[is_short] = scan(store, points[is_short], k)
        return indices, measured
