"""Groups rows into cells, and measures how many cells a query must scan.

Each query scans only the k-means cells whose centres are nearest to it (the inverted
file of Sivic and Zisserman, 2003). Scanning a cell is called a probe. The number of
probes comes from an audit: an exhaustive search for a sample of the rows.
"""

import math

import numpy as np

from ..._runtime.threads import Threads
from ..._runtime.types import Integers, Matrix
from ..result import Block
from ..stores.base import Store, queries_per_chunk
from ..stores.layout import Layout, shuffled
from ..stores.reranking import Reranked
from .quantiser import nearest_centre, train_quantiser

# The rows that are searched exhaustively, to measure how many cells a query must probe.
# Their mean recall errs by about 0.003.
_AUDITED_ROWS = 512
# If queries must probe more than this share of the cells, the search is exhaustive. A
# guess.
_MOST_PROBED_SHARE = 0.5
# The recall goal also holds for this many nearest neighbours alone, since they carry
# most of the weight.
_NEAREST = 10
# A row is a hub if it is a neighbour of this many audited rows. A guess.
_HUB_LISTS = 12
# Hubs get a cell of their own if that cuts a query's cost to this share. The gain must
# pay for storing the rows again. A guess.
_HUB_CELL_GAIN = 0.7
# The symmetric search is tried when one query costs more than this many
# multiplications. A guess.
_SYMMETRIC_WORK = 2e5
# It is used if it needs at most the first share of the ordinary search's probes, and it
# makes at least the second. Both are guesses.
_MOST_SYMMETRIC_SHARE, _LEAST_SYMMETRIC_SHARE = 0.5, 1 / 8
# The symmetric search holds all rows' candidates and probes at once. To bound its
# memory, these limit the candidates per neighbour and the probes of all rows together.
_MOST_SYMMETRIC_CANDIDATES = 2.5
_MOST_SYMMETRIC_PROBES = 1 << 27


def recall_goal(n: int) -> float:
    """The share of their true neighbours that the audited rows must find.

    It leaves a margin for a recall of 0.95 on all n rows, or 0.9 on large input.
    """
    return 0.975 if n <= 100_000 else 0.94


def _probes_needed(ranks: Integers, n: int) -> int:
    """How many cells meet the goal, for all neighbours and for the nearest few."""
    if not len(ranks):
        return 1
    lists = ranks, ranks[:, :_NEAREST]
    return 1 + max(int(np.quantile(r, recall_goal(n), method="higher")) for r in lists)


def _needs_few_candidates(store: Store) -> bool:
    return (
        isinstance(store, Reranked)
        and store.candidates_per_neighbor <= _MOST_SYMMETRIC_CANDIDATES
    )


class InvertedFile:
    """Rows grouped into cells. `store` holds them in the order `order`.

    `probes` is the number of cells that a query scans, and `symmetric_probes` that
    number in the symmetric search. Each is None where it would save too little.
    """

    def __init__(self, layout: Layout, n: int, k: int, threads: Threads):
        self._layout, order = layout, shuffled(n)
        count = math.ceil(layout.cells_per_root * math.sqrt(n))
        training = order[: layout.training_rows * count]
        self._quantiser, self.count = train_quantiser(
            layout.read, training, count, layout.pack_centres, threads
        )
        cells = nearest_centre(layout.read, np.arange(n), self._quantiser, threads)
        self._lay_out(cells, threads)
        audited, neighbors = self._audit(order[-_AUDITED_ROWS:], k, threads)
        ranks = self._ranks(audited, cells[neighbors], threads)
        probes = _probes_needed(ranks, n)
        # A hub is near many rows whose cells are far from its own. In a last cell that
        # every query scans, hubs no longer force all queries to probe widely.
        is_hub = np.bincount(neighbors.ravel(), minlength=n) >= _HUB_LISTS
        hub_ranks = np.where(is_hub[neighbors], 0, ranks)
        cost = _probes_needed(hub_ranks, n) + is_hub.mean() * self.count
        self._has_hub_cell = cost < _HUB_CELL_GAIN * probes
        if self._has_hub_cell:
            del self.store
            cells, ranks = np.where(is_hub, self.count, cells), hub_ranks
            self._lay_out(cells, threads)
            probes = _probes_needed(ranks, n)
        self.probes = probes if probes <= _MOST_PROBED_SHARE * self.count else None
        self.symmetric_probes: int | None = None
        work = self.store.work * probes / self.count
        if _needs_few_candidates(self.store) and work > _SYMMETRIC_WORK:
            # A neighbour in a far cell is also found when it probes the row's own cell.
            fewest = int(_LEAST_SYMMETRIC_SHARE * probes)
            rows, far = np.nonzero(ranks >= fewest)
            back = self._ranks(
                neighbors[rows, far], cells[audited[rows], None], threads
            )
            ranks[rows, far] = np.minimum(ranks[rows, far], back[:, 0])
            needed = max(_probes_needed(ranks, n), fewest)
            most = _MOST_SYMMETRIC_SHARE * (self.probes or self.count)
            if needed <= min(most, _MOST_SYMMETRIC_PROBES / n):
                self.symmetric_probes = needed

    def nearest(self, points: Matrix, probes: int) -> Integers:
        """The nearest cells of each query, and the hubs' cell if there is one."""
        cells, _ = self._quantiser.scan(points, probes)
        return np.insert(cells, 1, self.count, axis=1) if self._has_hub_cell else cells

    def _lay_out(self, cells: Integers, threads: Threads) -> None:
        # Sort the rows by cell: a key holds the cell above the 32 bits of the row's
        # place in the shuffle, so that ties within a cell favour no place in the input.
        order = shuffled(len(cells))
        keys = cells[order].astype(np.int64) << 32 | np.arange(len(cells))
        self.order = order[np.sort(keys) & 0xFFFFFFFF]
        sizes = np.bincount(cells, minlength=self.count)
        self.store = self._layout.pack(self._layout.read, self.order, sizes, threads)

    def _audit(self, rows: Integers, k: int, threads: Threads) -> Block:
        """The rows that can test the recall, and their true neighbours."""

        def search(start: int, stop: int) -> Block:
            return self.store.scan(self._layout.read(rows[start:stop]), k + 1)

        chunk = min(32, queries_per_chunk(self.store.work, k))
        parts = threads.map(search, len(rows), chunk)
        neighbors, measured = map(np.concatenate, zip(*parts, strict=True))
        # A row whose neighbours are all copies of it finds them in its first cell. Such
        # rows are left out, because they would inflate the recall.
        is_kept = measured[:, -1] > 0
        return rows[is_kept], neighbors[is_kept, 1:]

    def _ranks(self, rows: Integers, cells: Integers, threads: Threads) -> Integers:
        """For each row, the rank by distance of each cell in its row of `cells`."""

        def rank(start: int, stop: int) -> Integers:
            points = self._layout.read(rows[start:stop])
            by_rank = self._quantiser.scan(points, self.count)[0]
            # The last column is for the hubs' cell, which comes with the first probe.
            ranks = np.zeros((len(by_rank), self.count + 1), int)
            np.put_along_axis(ranks, by_rank, np.arange(self.count), axis=1)
            return np.take_along_axis(ranks, cells[start:stop], axis=1)

        return np.concatenate([cells[:0], *threads.map(rank, len(rows), 64)])
