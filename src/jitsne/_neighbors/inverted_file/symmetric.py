"""A search of wide rows among themselves, in which each distance serves both rows.

Two neighbours then find each other if either one probes the other's cell. On
embeddings that needs about a quarter of the probes.
"""

from collections.abc import Callable

import numpy as np

from ..._runtime.threads import Report, Threads
from ..._runtime.types import Floats, Integers
from ..distances import TILE_ROWS
from ..result import Block
from ..stores.base import Store, queries_per_chunk
from ..stores.heaps import Heaps, push_lists
from ..stores.reranking import Reranked
from ..stores.shortlists import Shortlists, split_keys
from ..stores.tiles import ReverseOffers
from .index import InvertedFile

# Each row first scans this share of its probes, for a bound on its neighbours' distance
# that rejects most candidates at once. A guess.
_FIRST_SHARE = 1 / 12


class SymmetricCandidates:
    """Each row's candidates, from its own probes and from rows that probe its cell."""

    def __init__(
        self, cells: InvertedFile, k: int, threads: Threads, report: Report | None
    ):
        store, order, count = cells.store, cells.order, cells.symmetric_probes or 1
        assert isinstance(store, Reranked)
        self._store, self._k = store, k
        tiles, length = store.tiles, store.list_length(k)
        places = np.flatnonzero(tiles.indices.ravel() >= 0)
        homes = np.searchsorted(tiles.bounds * TILE_ROWS, places, side="right") - 1
        width = cells.nearest(store.points.read(order[:1]), count).shape[1]
        probes = np.zeros((tiles.indices.size, width), np.uint16)
        farthest = np.zeros(len(probes), np.float32)
        first = int(_FIRST_SHARE * count) + 2
        work = store.work * count / cells.count
        chunk = min(queries_per_chunk(work, k), threads.even_chunk(len(order)))

        def prepare(start: int, stop: int) -> None:
            own, queries = places[start:stop], store.points.read(order[start:stop])
            probes[own] = nearest = cells.nearest(queries, count)
            farthest[own] = tiles.scan(queries, length, nearest[:, :first])[1][:, -1]

        threads.map(prepare, len(order), chunk)
        heaps = Heaps.up_to(farthest, length)
        # Ties would fall by the threads' timing if a row's own scan read live limits.
        limits = heaps.limits.copy()

        def scan(start: int, stop: int) -> None:
            own, queries = places[start:stop], store.points.read(order[start:stop])
            lists = Shortlists.empty(len(own), length)
            lists.limits[:] = limits[own]
            reverse = ReverseOffers(
                heaps, probes, own, homes[start:stop].astype(np.uint16)
            )
            tiles.fill(lists, queries, probes[own].astype(int), reverse)
            lists.keys.sort(axis=1)
            push_lists(heaps, own, lists.keys)

        threads.map(scan, len(order), chunk, report)
        self._keys, self._places = heaps.keys, np.empty_like(places)
        self._places[order] = places

    def rank(
        self,
        rows: Integers,
        points: Floats,
        scan: Callable[[Store, Floats, int], Block],
    ) -> Block:
        """These rows' k nearest. `scan` serves those whose lists are too short."""
        store, k = self._store, self._k
        places, rough = split_keys(np.sort(self._keys[self._places[rows]], axis=1))
        candidates = store.tiles.indices.take(places)
        (indices, measured), needed = store.rank(points, k, candidates, rough)
        is_short = (needed > places.shape[1]) | np.isinf(measured[:, -1])
        if is_short.any():
            found = scan(store.widened(), points[is_short], k)
            indices[is_short], measured[is_short] = found
        return indices, measured
