"""Groups rows into cells, and measures how many cells a query must scan.

Each query scans only the k-means cells whose centres are nearest to it (the inverted
file of Sivic and Zisserman, 2003). Scanning a cell is called a probe. The number of
probes comes from the audit.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._runtime.runs import sorted_by
from ..._runtime.threads import SERIAL, Threads
from ..._runtime.types import Doubles, Floats, Integers, Matrix
from ..result import Block
from ..stores.base import Store
from ..stores.layout import Layout, shuffled
from ..stores.reranking import Reranked
from ..stores.tiles import Tiles
from .audit import Goal, audit, cell_ranks
from .quantiser import quantise, stored

# If queries must probe more than this share of the cells, the search is exhaustive. A
# guess.
_MOST_PROBED_SHARE = 0.5
# A row is a hub if it is a neighbour of this many audited rows. A guess.
_HUB_LISTS = 12
# Hubs get a cell of their own if that cuts a query's cost to this share. The gain must
# pay for storing the rows again. A guess.
_HUB_CELL_GAIN = 0.7
# The symmetric search is tried when one query costs more than this many
# multiplications. A guess.
_SYMMETRIC_WORK = 3e5
# It is used if it needs at most this share of the ordinary search's probes.
_MOST_SYMMETRIC_SHARE = 0.6
# It holds all rows' candidates at once, in sorted lists. These limit the candidates for
# each neighbour, and the neighbours.
_MOST_SYMMETRIC_CANDIDATES, _MOST_SYMMETRIC_NEIGHBORS = 2.5, 200
# A stored row chooses its probes among the cells around its own: so many that they hold
# this share of the nearer half of its probes, but no more than the second number.
_REACHED_SHARE, _MOST_AROUND = 0.99, 1500
# Where that takes over so many cells for each probe, as among unrelated small clusters,
# the centres tell little about each other. Up to 8,000 are then all scanned.
_TELLING, _AFFORDABLE_CELLS = 12, 8000
# Only a search for a map does that among up to this many cells.
_FEW_CELLS = 1024
# The multiplications that a row may spend on its full list, in about 20 microseconds.
_SAMPLED_WORK = 6e5
# In a search for a map, this share of the queries, whose neighbours reach farthest
# beyond their cells, try again. They miss the most, and would be lone dots. With the
# misses that lengthen their distances, it comes to about 3% of the rows.
_RETRIED = 0.01
# A query that tries again scans all centres, so fewer do among more than this many.
_CHEAP_CENTRES = 4000


def _may_be_symmetric(store: Store, k: int) -> bool:
    if k > _MOST_SYMMETRIC_NEIGHBORS:
        return False
    if isinstance(store, Reranked):
        return store.candidates_per_neighbor <= _MOST_SYMMETRIC_CANDIDATES
    return isinstance(store, Tiles)


def _deep_enough(
    ranks_to: Callable[[int], Integers], goal: Goal, most: int
) -> Integers:
    """The ranks to a depth at which they meet the goal, or else to `most`."""
    depth = min(32, most)
    while goal.probes(ranks := ranks_to(depth)) > depth and depth < most:
        depth = min(4 * depth, most)
    return ranks


class InvertedFile:
    """Rows grouped into cells. `store` holds them in the order `order`.

    `probes` is the number of cells that a query scans, and `symmetric_probes` that
    number in the symmetric search. Each is None where it would save too little.
    """

    def __init__(self, layout: Layout, n: int, k: int, goal: Goal, threads: Threads):
        self._layout, self.read, self.k, self.goal = layout, layout.read, k, goal
        self._centres, self.homes = quantise(layout, n, threads)
        self.count = count = self._centres.shape[0]
        self._quantiser = stored(self._centres, layout.pack_centres)
        self._lay_out(threads)
        self.audited = audited, neighbors, measured = audit(
            self.store, self.read, n, goal, threads
        )
        wanted, most = self.homes[neighbors], int(_MOST_PROBED_SHARE * count) + 1
        ranks_of = partial(cell_ranks, self._quantiser, threads=threads)
        ranks = _deep_enough(partial(ranks_of, self.read, audited, wanted), goal, most)
        ranks = self._with_hub_cell(ranks, neighbors, goal, threads)
        probes = goal.probes(ranks)
        self.probes = probes if probes < most else None
        self.symmetric_probes = self._symmetric_probes(ranks, probes, threads)
        self._around: Integers | None = None
        used = self.symmetric_probes or self.probes
        # A stored row may then find other neighbours than a new one that equals it.
        may_differ = goal.is_for_map or count > _FEW_CELLS
        if may_differ and used and len(audited) and not self._has_hub_cell:
            self._around = self._cells_around(audited, used, threads)
        self._usual_reach = np.inf
        if goal.is_for_map and self.probes and len(audited):
            centres = self.nearest(self.read(audited), self.probes)[1]
            retried = _RETRIED * min(_CHEAP_CENTRES / count, 1)
            reaches = self._reaches(measured, centres)
            self._usual_reach = np.quantile(reaches, 1 - retried)

    def _symmetric_probes(
        self, ranks: Integers, probes: int, threads: Threads
    ) -> int | None:
        """A neighbour in a far cell is also found when it probes the row's own cell."""
        work = self.store.work * probes / self.count
        if not _may_be_symmetric(self.store, self.k) or work <= _SYMMETRIC_WORK:
            return None
        fewest, depth = probes // 8, int(_MOST_SYMMETRIC_SHARE * probes) + 1
        rows, far = np.nonzero(ranks >= fewest)
        own = self.homes[self.audited.rows[rows], None]
        neighbors = self.audited.neighbors[rows, far]
        back = cell_ranks(self._quantiser, self.read, neighbors, own, depth, threads)
        ranks[rows, far] = np.minimum(ranks[rows, far], back[:, 0])
        needed = max(self.goal.probes(ranks), fewest)
        return needed if needed < depth else None

    def _cells_around(
        self, rows: Integers, used: int, threads: Threads
    ) -> Integers | None:
        """For each cell, those among which its rows choose their probes, if not all.

        A small cluster that a wall divides is torn unless each half finds the other's
        cell, which is among its very nearest. Too few such clusters are audited, so the
        nearest cells of all the `rows` decide the number.
        """
        scan, centres = self._quantiser.scan, self._centres.__getitem__
        wanted, most = (
            scan(self.read(rows), -(-used // 2))[0],
            min(self.count, _MOST_AROUND),
        )
        ranks = cell_ranks(
            self._quantiser, centres, self.homes[rows], wanted, most, threads
        )
        width = min(max(int(np.quantile(ranks, _REACHED_SHARE)) + 1, 2 * used), most)
        if width > _TELLING * used and self.count <= _AFFORDABLE_CELLS:
            return None
        if width > self.count // 3 or width < 2 * used:
            return None
        parts = threads.map(
            lambda a, b: scan(self._centres[a:b], width)[0], self.count, 128
        )
        return np.concatenate(parts)

    def probes_beyond(self, k: int) -> int:
        """The probes for more neighbours than the audit has vouched for."""
        assert self.probes
        probes = self.probes * k // self.k
        if self.goal.is_for_map:
            # Only a few rows ask, for the loss. Those of tiny clusters have their far
            # neighbours all over, and those of embeddings have many probes already.
            affordable = int(self.count * _SAMPLED_WORK / self.store.work)
            probes = max(affordable, self.probes if self.symmetric_probes else probes)
        return min(probes, self.count)

    @staticmethod
    def _reaches(measured: Floats, centres: Floats) -> Doubles:
        """Each query's distance to its tenth neighbour, over that to its last cell."""
        return measured[:, :11][:, -1] / (centres[:, -1].astype(float) + 1e-300)

    def is_doubtful(self, measured: Floats, centres: Floats) -> np.ndarray:
        """Which queries should try more cells, given the distances that they found."""
        is_far = self._reaches(measured, centres) > self._usual_reach
        return is_far | np.isinf(measured[:, -1])

    def nearest(
        self, points: Matrix, probes: int, rows: Integers | None = None
    ) -> Block:
        """The nearest cells of each query with the hubs', and their centres' distances.

        `rows` are the queries' numbers, if they are stored rows.
        """
        if rows is None or self._around is None:
            cells, measured = self._quantiser.scan(points, probes)
        else:
            homes, numbers = np.unique(self.homes[rows], return_inverse=True)
            around, pack = self._around[homes], self._layout.pack_centres
            sizes = np.full(len(homes), around.shape[1])
            centres = pack(self._centres.__getitem__, around.ravel(), sizes, SERIAL)
            cells, measured = centres.scan(points, probes, numbers[:, None])
        if self._has_hub_cell:
            cells = np.insert(cells, 1, self.count, axis=1)
        return cells, measured

    def _lay_out(self, threads: Threads) -> None:
        # Within a cell the rows are shuffled, so that ties favour no place in the
        # input.
        rows = shuffled(len(self.homes))
        self.order = sorted_by(rows, self.homes[rows])
        sizes = np.bincount(self.homes, minlength=self.count)
        self.store = self._layout.pack(self.read, self.order, sizes, threads)

    def _with_hub_cell(
        self, ranks: Integers, neighbors: Integers, goal: Goal, threads: Threads
    ) -> Integers:
        """Move the hubs to a last cell that every query scans, if that saves time.

        A hub is near many rows whose cells are far from its own, so it would force all
        queries to probe widely. Returns the ranks after that.
        """
        rows, lists = np.unique(neighbors, return_counts=True)
        hubs = rows[lists >= _HUB_LISTS]
        hub_ranks = np.where(np.isin(neighbors, hubs), 0, ranks)
        cost = goal.probes(hub_ranks) + len(hubs) / len(self.homes) * self.count
        self._has_hub_cell = cost < _HUB_CELL_GAIN * goal.probes(ranks)
        if not self._has_hub_cell:
            return ranks
        del self.store
        self.homes[hubs] = self.count
        self._lay_out(threads)
        return hub_ranks
