"""Search of dense rows under a Euclidean geometry: exhaustive, or by probing cells.

The rows are grouped into k-means cells, and each query scans only the cells whose
centres are nearest to it (the inverted file of Sivic and Zisserman, 2003). Scanning
a cell is called a probe. The number of probes is measured for each data set, by
comparing with an exhaustive search for a sample of the rows.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from .._runtime.threads import SERIAL, Report, Threads
from .._runtime.types import Floats, Integers, Matrix
from .geometry import Geometry
from .graph import Block, Neighbors, collect
from .precision import blurred, refine
from .tiles import Tiles, pack, scan_all, scan_cells

# n rows are grouped into this many times sqrt(n) cells. With fewer cells, each probe
# scans more rows. With more, each query spends longer ranking the cells' centres.
_CELLS_PER_ROOT = 2.0
# k-means is trained on a sample of this many rows for each cell. A smaller sample
# places the centres badly, so queries need more probes. A larger one trains slowly.
_TRAINING_ROWS_PER_CELL = 24
# The rounds of k-means. Fewer leave uneven cells, so queries need more probes. More
# take longer and barely lower the number of probes.
_KMEANS_ROUNDS = 4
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


def _one_cell(points: Floats) -> Tiles:
    """Pack all points as a single cell, for exhaustive scans."""
    return pack(points.__getitem__, np.arange(len(points)), np.r_[len(points)], SERIAL)


def _nearest_cell(
    read: Callable[[Any], Floats], n: int, centres: Tiles, threads: Threads
) -> Integers:
    def assign(start: int, stop: int) -> Integers:
        return scan_all(centres, read(slice(start, stop)), 1)[0][:, 0]

    return np.concatenate(threads.map(assign, n, _QUERIES_PER_CHUNK))


def _kmeans(sample: Floats, n_cells: int, threads: Threads) -> Floats:
    """Up to `n_cells` centres, by Lloyd's algorithm. Empty cells are dropped.

    `sample` must be shuffled, because its first rows are the initial centres.
    """
    centres = sample[:n_cells]
    for _ in range(_KMEANS_ROUNDS):
        cells = _nearest_cell(
            sample.__getitem__, len(sample), _one_cell(centres), threads
        )
        sizes = np.bincount(cells)
        shares = (1 / sizes[cells]).astype(np.float32)
        averages = sparse.csr_array((shares, (cells, np.arange(len(sample)))))
        centres = (averages @ sample)[sizes > 0]
    return centres


def _chain(centres: Floats) -> Integers:
    """An order of the centres in which consecutive ones mostly lie close together.

    The centres are halved along the line between two distant ones, and each half is
    ordered in the same way.
    """
    if len(centres) <= 2:
        return np.arange(len(centres))
    first = centres[((centres - centres.mean(axis=0)) ** 2).sum(axis=1).argmax()]
    second = centres[((centres - first) ** 2).sum(axis=1).argmax()]
    halves = np.array_split((centres * (second - first)).sum(axis=1).argsort(), 2)
    return np.concatenate([half[_chain(centres[half])] for half in halves])


class CellSearch:
    """A search that probes cells if `probed_k` is given, and otherwise scans all rows.

    `probed_k` is the number of neighbours for which the number of probes is measured.
    The seed is fixed, so the same rows always give the same search.
    """

    def __init__(
        self, X: Matrix, metric: str, threads: Threads, probed_k: int | None = None
    ):
        self._X, self._geometry = X, Geometry(X, metric)
        n = X.shape[0]
        # The rows are scanned in shuffled order. In sorted data, row after row would be
        # nearer than the best so far, and each would have to be stored.
        self._order: Integers = np.random.default_rng(0).permutation(n)
        self.probes: int | None = None
        if probed_k is None:
            self._tiles = pack(self._read, self._order, np.r_[n], threads)
            return
        n_cells = math.ceil(_CELLS_PER_ROOT * math.sqrt(n))
        training = self._order[: _TRAINING_ROWS_PER_CELL * n_cells]
        audited = self._order[-_AUDITED_ROWS:]
        centres = _kmeans(self._read_many(training, threads), n_cells, threads)
        self._centres = _one_cell(centres[_chain(centres)])
        cells = _nearest_cell(self._read, n, self._centres, threads)
        self._n_cells = len(centres)
        self._lay_out(cells, threads)
        neighbors, ranks = self._audit(audited, cells, probed_k, threads)
        probes = _probes_needed(ranks, n)
        # A hub is near many rows whose cells are far from its own. In a last cell that
        # every query scans, hubs no longer force all queries to probe widely.
        is_hub = np.bincount(neighbors.ravel(), minlength=n) >= _HUB_LISTS
        with_hub_cell = _probes_needed(np.where(is_hub[neighbors], 0, ranks), n)
        if with_hub_cell + is_hub.mean() * self._n_cells < _HUB_CELL_GAIN * probes:
            del self._tiles
            self._lay_out(np.where(is_hub, self._n_cells, cells), threads)
            probes = with_hub_cell
        if probes <= _MOST_PROBED_SHARE * self._n_cells:
            self.probes = probes

    def _lay_out(self, cells: Integers, threads: Threads) -> None:
        # Sort the rows by cell: a key holds the cell above the 32 bits of the row's
        # place in the shuffle, so that ties within a cell favour no place in the input.
        shuffled = np.random.default_rng(0).permutation(len(cells))
        keys = cells[shuffled].astype(np.int64) << 32 | np.arange(len(cells))
        self._order = shuffled[np.sort(keys) & 0xFFFFFFFF]
        sizes = np.bincount(cells, minlength=self._n_cells)
        self._tiles = pack(self._read, self._order, sizes, threads)

    def _cells_to_scan(self, points: Floats, probes: int) -> Integers:
        """The nearest cells of each query, and the hubs' cell if there is one."""
        cells, _ = scan_all(self._centres, points, probes)
        if len(self._tiles.bounds) - 1 == self._n_cells:
            return cells
        return np.insert(cells, 1, self._n_cells, axis=1)

    def _read(self, rows: Any) -> Floats:
        return self._geometry.points(self._X[rows])

    def _read_many(self, rows: Integers, threads: Threads) -> Floats:
        def read(start: int, stop: int) -> Floats:
            return self._read(rows[start:stop])

        return np.concatenate(threads.map(read, len(rows), _QUERIES_PER_CHUNK))

    def _audit(
        self, audited: Integers, cells: Integers, k: int, threads: Threads
    ) -> tuple[Integers, Integers]:
        """The audited rows' true neighbours, and at which probe each would be found."""

        def search(start: int, stop: int) -> Integers:
            points = self._read(audited[start:stop])
            neighbors, squared = scan_all(self._tiles, points, k + 1)
            ranks = scan_all(self._centres, points, self._n_cells)[0].argsort(axis=1)
            ranks = np.take_along_axis(ranks, cells[neighbors[:, 1:]], axis=1)
            # A row whose neighbours are all copies of it finds them in its first cell.
            # Such rows are left out, because they would inflate the recall.
            return np.stack([neighbors[:, 1:], ranks])[:, squared[:, -1] > 0]

        chunk = min(32, self._chunk(k, probes=None))
        neighbors, ranks = np.concatenate(threads.map(search, len(audited), chunk), 1)
        return neighbors, ranks

    def _chunk(self, k: int, probes: int | None) -> int:
        share = probes / (len(self._tiles.bounds) - 1) if probes else 1
        affordable = int(_WORK_PER_CHUNK / (share * self._tiles.values.size))
        return max(min(_QUERIES_PER_CHUNK, affordable, _KEYS_PER_CHUNK // k), 4)

    def _scan(self, points: Floats, k: int) -> Block:
        if self.probes is None:
            return scan_all(self._tiles, points, k)
        cells = self._cells_to_scan(points, self.probes)
        indices, squared = scan_cells(self._tiles, points, cells, k)
        # Queries whose cells held fewer than k rows try again with more cells.
        short = np.isinf(squared[:, -1])
        probes, n_cells = self.probes, self._n_cells
        while short.any() and probes < n_cells:
            probes = min(4 * probes, n_cells)
            cells = self._cells_to_scan(points[short], probes)
            found = scan_cells(self._tiles, points[short], cells, k)
            indices[short], squared[short] = found
            short = np.isinf(squared[:, -1])
        return indices, squared

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        threads: Threads,
        report: Report | None = None,
    ) -> Neighbors:
        source = self._X if queries is None else queries
        is_blurred = np.zeros(source.shape[0], bool)

        def search_rows(rows: Integers, count: int) -> Block:
            points = self._geometry.points(source[rows])
            indices, squared = self._scan(points, count)
            is_blurred[rows] = blurred(points, squared[:, -1])
            return indices, self._geometry.distances(squared)

        found = collect(
            search_rows,
            self._order if queries is None else np.arange(source.shape[0]),
            k,
            among_themselves=queries is None,
            chunk=self._chunk(k, self.probes),
            threads=threads,
            report=report,
            unit=self._geometry.unit,
        )
        refine(found, is_blurred, self._X, queries, self._geometry, threads)
        return found
