"""Search of dense rows under a Euclidean geometry: exhaustive, or by probing cells.

The rows are grouped into k-means cells, and each query scans only the cells whose
centres are nearest to it (the inverted file of Sivic and Zisserman, 2003). How
many is measured, for each data set, against exhaustive search on a sample.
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
from .tiles import Tiles, pack, scan_all, scan_cells

_CELLS_PER_ROOT = 2.0  # sqrt(n) times this balances ranking cells and scanning them.
_TRAINING_ROWS_PER_CELL = 24
_KMEANS_ROUNDS = 4  # More barely lower the number of probes.
_AUDITED_ROWS = 512  # The mean recall of so many errs by about 0.003.
_MOST_PROBED_SHARE = 0.5  # Beyond this, scanning every cell costs no more.
_QUERIES_PER_CHUNK = 512  # Enough that a visited cell is mostly shared by four.
_WORK_PER_CHUNK = 1 << 32  # Differences. About 0.1 s, which an interrupt waits for.
_KEYS_PER_CHUNK = 1 << 18


def recall_goal(n: int) -> float:
    """What the sample must reach, for 0.95 (0.9 on large input) to hold on all rows."""
    return 0.98 if n <= 100_000 else 0.94


def _one_cell(points: Floats) -> Tiles:
    return pack(points.__getitem__, np.arange(len(points)), np.r_[len(points)], SERIAL)


def _nearest_cell(
    read: Callable[[Any], Floats], n: int, centres: Tiles, threads: Threads
) -> Integers:
    def assign(start: int, stop: int) -> Integers:
        return scan_all(centres, read(slice(start, stop)), 1)[0][:, 0]

    return np.concatenate(threads.map(assign, n, _QUERIES_PER_CHUNK))


def _kmeans(sample: Floats, n_cells: int, threads: Threads) -> Floats:
    """Centres for shuffled rows, by Lloyd's rounds. Empty cells are dropped."""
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
    """An order of the centres in which neighbours in the order are mostly near."""
    if len(centres) <= 2:
        return np.arange(len(centres))
    first = centres[((centres - centres.mean(axis=0)) ** 2).sum(axis=1).argmax()]
    second = centres[((centres - first) ** 2).sum(axis=1).argmax()]
    halves = np.array_split((centres * (second - first)).sum(axis=1).argsort(), 2)
    return np.concatenate([half[_chain(centres[half])] for half in halves])


class CellSearch:
    """Exhaustive unless `probed_k` says how many neighbours probing must find.

    Its randomness has a fixed seed, so the same rows always give the same search.
    """

    def __init__(
        self, X: Matrix, metric: str, threads: Threads, probed_k: int | None = None
    ):
        self._X, self._geometry = X, Geometry(X, metric)
        n = X.shape[0]
        # Shuffled, since rows sorted by place would each beat the best so far.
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
        sizes = np.bincount(cells, minlength=len(centres))
        self._order = np.sort(cells.astype(np.int64) << 32 | np.arange(n)) & 0xFFFFFFFF
        self._tiles = pack(self._read, self._order, sizes, threads)
        probes = self._probes_needed(audited, cells, probed_k, threads)
        if probes <= _MOST_PROBED_SHARE * len(sizes):
            self.probes = probes

    def _read(self, rows: Any) -> Floats:
        return self._geometry.points(self._X[rows])

    def _read_many(self, rows: Integers, threads: Threads) -> Floats:
        def read(start: int, stop: int) -> Floats:
            return self._read(rows[start:stop])

        return np.concatenate(threads.map(read, len(rows), _QUERIES_PER_CHUNK))

    def _probes_needed(
        self, audited: Integers, cells: Integers, k: int, threads: Threads
    ) -> int:
        """How many cells hold enough of the audited rows' true neighbours."""
        n_cells = len(self._tiles.bounds) - 1

        def cell_ranks(start: int, stop: int) -> Integers:
            points = self._read(audited[start:stop])
            neighbors, squared = scan_all(self._tiles, points, k + 1)
            ranks = scan_all(self._centres, points, n_cells)[0].argsort(axis=1)
            ranks = np.take_along_axis(ranks, cells[neighbors[:, 1:]], axis=1)
            # Rows among their own copies would hide the misses of the others.
            return ranks[squared[:, -1] > 0]

        chunk = min(32, self._chunk(k, probes=None))
        ranks = np.concatenate(threads.map(cell_ranks, len(audited), chunk))
        if not len(ranks):
            return 1
        return int(np.quantile(ranks, recall_goal(len(cells)), method="higher")) + 1

    def _chunk(self, k: int, probes: int | None) -> int:
        share = probes / (len(self._tiles.bounds) - 1) if probes else 1
        affordable = int(_WORK_PER_CHUNK / (share * self._tiles.values.size))
        return max(min(_QUERIES_PER_CHUNK, affordable, _KEYS_PER_CHUNK // k), 4)

    def _scan(self, points: Floats, k: int) -> Block:
        if self.probes is None:
            return scan_all(self._tiles, points, k)
        cells, _ = scan_all(self._centres, points, self.probes)
        indices, squared = scan_cells(self._tiles, points, cells, k)
        short = np.isinf(squared[:, -1])  # Their cells held fewer than k rows.
        probes, n_cells = self.probes, len(self._tiles.bounds) - 1
        while short.any() and probes < n_cells:
            probes = min(4 * probes, n_cells)
            cells, _ = scan_all(self._centres, points[short], probes)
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

        def search_rows(rows: Integers, count: int) -> Block:
            indices, squared = self._scan(self._geometry.points(source[rows]), count)
            return indices, self._geometry.distances(squared)

        return collect(
            search_rows,
            self._order if queries is None else np.arange(source.shape[0]),
            k,
            among_themselves=queries is None,
            chunk=self._chunk(k, self.probes),
            threads=threads,
            report=report,
            unit=self._geometry.unit,
        )
