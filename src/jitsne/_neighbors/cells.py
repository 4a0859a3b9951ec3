"""The search of rows under a `Geometry`: exhaustive, or by probing cells.

The rows are grouped into k-means cells, and each query scans only the cells whose
centres are nearest to it (the inverted file of Sivic and Zisserman, 2003). Scanning
a cell is called a probe. The number of probes is measured for each data set, by
comparing with an exhaustive search for a sample of the rows.
"""

import math

import numpy as np

from .._runtime.threads import Report, Threads
from .._runtime.types import Integers, Matrix
from .centres import nearest_centre, train_centres
from .geometry import Geometry
from .graph import Block, Neighbors, collect
from .layouts import choose_layout, shuffled
from .precision import refine

# The rows that are searched exhaustively, to measure how many cells a query must probe.
# Their mean recall errs by about 0.003. Fewer rows make that estimate noisier, and each
# added row costs a scan of all the data.
_AUDITED_ROWS = 512
# If queries must probe more than this share of the cells, the search is exhaustive. A
# smaller share gives up probing where it still saves time. A larger one accepts
# approximate neighbours where exact ones cost no more.
_MOST_PROBED_SHARE = 0.5
# The most queries that a thread takes at once. The kernel scans a cell for four queries
# at a time, and in a smaller chunk too few visit the same cell to fill those four
# places. Larger chunks are shared less evenly among the threads.
_QUERIES_PER_CHUNK = 512
# The most coordinate differences that one chunk computes, which take about 0.1 s. A
# smaller limit leaves too few queries to share a scan. A larger one delays Ctrl-C,
# which waits for the running chunks.
_WORK_PER_CHUNK = 1 << 32
# The most neighbours (queries times k) in one chunk. A smaller limit leaves too few
# queries to share a scan when k is large. A larger one lets each thread's lists of
# candidates outgrow the cache.
_KEYS_PER_CHUNK = 1 << 18
# The recall must also hold for this many nearest neighbours, which carry most of the
# weight. Among more, a few missed hubs would go unnoticed. Fewer make it noisy.
_NEAREST = 10
# A row is a hub if it is in this many of the audited rows' lists. With a lower count
# ordinary rows would fill the hubs' cell, and a higher one would miss local hubs.
_HUB_LISTS = 12
# Hubs get a cell if that cuts the scanning to this share. At a higher share, laying the
# rows out again would cost more than it saves. A lower one passes up real gains.
_HUB_CELL_GAIN = 0.7


def recall_goal(n: int) -> float:
    """The share of their true neighbours that the audited rows must find.

    It leaves a margin for a recall of 0.95 on all n rows, or 0.9 on large input.
    """
    return 0.98 if n <= 100_000 else 0.94


def _probes_needed(ranks: Integers, n: int) -> int:
    """How many cells meet the goal, for all neighbours and for the nearest few."""
    if not len(ranks):
        return 1
    lists = ranks, ranks[:, :_NEAREST]
    return 1 + max(int(np.quantile(r, recall_goal(n), method="higher")) for r in lists)


class CellSearch:
    """A search for about k neighbours. The same rows always give the same search.

    `method` is "exact", "auto", or "cells" to try cells however few the rows are.
    """

    def __init__(
        self, X: Matrix, geometry: Geometry, k: int, method: str, threads: Threads
    ):
        self._X, self._geometry, n = X, geometry, X.shape[0]
        layout = choose_layout(X, geometry, k, method == "exact", threads)
        self._layout, self._order = layout._replace(whole=None), shuffled(n)
        self.probes: int | None = None
        self.n_cells, self._has_hub_cell = 1, False
        if method == "exact" or (method == "auto" and layout.is_quick):
            self._store = layout.whole or layout.pack(
                layout.read, self._order, np.r_[n], threads
            )
            return
        del layout
        self._group_into_cells(k, threads)

    def _group_into_cells(self, k: int, threads: Threads) -> None:
        layout, n = self._layout, len(self._order)
        count = math.ceil(layout.cells_per_root * math.sqrt(n))
        training = self._order[: layout.training_rows * count]
        audited = self._order[-_AUDITED_ROWS:]
        self._centres, self.n_cells = train_centres(
            layout.read, training, count, layout.pack_centres, threads
        )
        cells = nearest_centre(layout.read, np.arange(n), self._centres, threads)
        self._lay_out(cells, threads)
        neighbors, ranks = self._audit(audited, cells, k, threads)
        probes = _probes_needed(ranks, n)
        # A hub is near many rows whose cells are far from its own. In a last cell that
        # every query scans, hubs no longer force all queries to probe widely.
        is_hub = np.bincount(neighbors.ravel(), minlength=n) >= _HUB_LISTS
        with_hub_cell = _probes_needed(np.where(is_hub[neighbors], 0, ranks), n)
        if with_hub_cell + is_hub.mean() * self.n_cells < _HUB_CELL_GAIN * probes:
            del self._store
            self._lay_out(np.where(is_hub, self.n_cells, cells), threads)
            probes, self._has_hub_cell = with_hub_cell, True
        if probes <= _MOST_PROBED_SHARE * self.n_cells:
            self.probes = probes

    def _lay_out(self, cells: Integers, threads: Threads) -> None:
        # Sort the rows by cell: a key holds the cell above the 32 bits of the row's
        # place in the shuffle, so that ties within a cell favour no place in the input.
        order = shuffled(len(cells))
        keys = cells[order].astype(np.int64) << 32 | np.arange(len(cells))
        self._order = order[np.sort(keys) & 0xFFFFFFFF]
        sizes = np.bincount(cells, minlength=self.n_cells)
        self._store = self._layout.pack(self._layout.read, self._order, sizes, threads)

    def _cells_to_scan(self, points: Matrix, probes: int) -> Integers:
        """The nearest cells of each query, and the hubs' cell if there is one."""
        cells, _ = self._centres.scan(points, probes)
        return (
            np.insert(cells, 1, self.n_cells, axis=1) if self._has_hub_cell else cells
        )

    def _audit(
        self, audited: Integers, cells: Integers, k: int, threads: Threads
    ) -> tuple[Integers, Integers]:
        """The audited rows' true neighbours, and at which probe each would be found."""

        def search(start: int, stop: int) -> Integers:
            points = self._layout.read(audited[start:stop])
            neighbors, measured = self._store.scan(points, k + 1)
            ranks = self._centres.scan(points, self.n_cells)[0].argsort(axis=1)
            ranks = np.take_along_axis(ranks, cells[neighbors[:, 1:]], axis=1)
            # A row whose neighbours are all copies of it finds them in its first cell.
            # Such rows are left out, because they would inflate the recall.
            return np.stack([neighbors[:, 1:], ranks])[:, measured[:, -1] > 0]

        chunk = min(32, self._chunk(k, probes=None))
        neighbors, ranks = np.concatenate(threads.map(search, len(audited), chunk), 1)
        return neighbors, ranks

    def _chunk(self, k: int, probes: int | None) -> int:
        share = probes / self.n_cells if probes else 1
        affordable = int(_WORK_PER_CHUNK / (share * self._store.work))
        return max(min(_QUERIES_PER_CHUNK, affordable, _KEYS_PER_CHUNK // k), 4)

    def _scan(self, points: Matrix, k: int) -> Block:
        if self.probes is None:
            return self._store.scan(points, k)
        cells = self._cells_to_scan(points, self.probes)
        indices, measured = self._store.scan(points, k, cells)
        # Queries whose cells held fewer than k rows try again with more cells.
        short, probes = np.flatnonzero(np.isinf(measured[:, -1])), self.probes
        while len(short) and probes < self.n_cells:
            probes = min(4 * probes, self.n_cells)
            cells = self._cells_to_scan(points[short], probes)
            indices[short], measured[short] = self._store.scan(points[short], k, cells)
            short = np.flatnonzero(np.isinf(measured[:, -1]))
        return indices, measured

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        threads: Threads,
        report: Report | None = None,
    ) -> Neighbors:
        order = self._order if queries is None else np.arange(queries.shape[0])
        blurred, geometry = np.zeros(len(order), np.int32), self._geometry

        def search_rows(rows: Integers, count: int) -> Block:
            if queries is None:
                points = self._layout.read(rows)
            else:
                points = geometry.points(queries[rows])
            indices, measured = self._scan(points, count)
            is_blurred = measured < geometry.resolution(points)[:, None]
            blurred[rows] = is_blurred.sum(axis=1) - (queries is None)
            return indices, geometry.distances(measured)

        found = collect(
            search_rows,
            order,
            k,
            among_themselves=queries is None,
            chunk=self._chunk(k, self.probes),
            threads=threads,
            report=report,
            unit=geometry.unit,
        )
        refine(found, blurred, self._X, queries, geometry, threads)
        return found
