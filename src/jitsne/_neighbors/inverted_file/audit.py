"""An exhaustive search for a sample of the rows, and the recall that it asks for."""

from typing import NamedTuple

import numpy as np

from ..._runtime.threads import Threads
from ..._runtime.types import Floats, Integers
from ..result import Block
from ..stores.base import Reader, Store, queries_per_chunk

# The mean recall of so many rows errs by about 0.003. A map does with twice that.
_AUDITED_ROWS, _AUDITED_FOR_MAP = 512, 256
# A search that is checked afterwards may miss this many times the neighbours that its
# goal allows. On so few rows, chance alone makes that difference.
_LENIENCE = 1.35
# The goal also holds for this many nearest neighbours alone.
_NEAREST = 10
# The share of the rows' affinity that a search for a map must find.
AFFINITY_GOAL = 0.95
# With fewer probes, a small cluster that a cell's wall divides would be torn in the
# map, however well all other rows were served.
_FEWEST_FOR_MAP = 6
# The pairs of cells that one chunk compares, which bounds its memory.
_COMPARED = 1 << 20


class Goal(NamedTuple):
    """Under each row of `weights` (any, k), find this share of the true neighbours."""

    share: float
    weights: np.ndarray
    audited: int = _AUDITED_ROWS
    fewest_probes: int = 1
    is_for_map: bool = False

    @classmethod
    def of(cls, n: int, k: int, by_affinity: bool) -> "Goal":
        ranks = np.arange(k)
        if by_affinity:
            # Whatever the data, a Gaussian's weights fall about as one over the rank.
            weights = 1 / (ranks[None] + 2)
            return cls(AFFINITY_GOAL, weights, _AUDITED_FOR_MAP, _FEWEST_FOR_MAP, True)
        # These leave a margin for a recall of 0.95 on all rows, or 0.9 on large input.
        share = 0.975 if n <= 100_000 else 0.94
        return cls(share, np.array([ranks >= 0, ranks < _NEAREST], float))

    def probes(self, ranks: Integers) -> int:
        """How many cells meet it, given the rank of each true neighbour's cell."""
        needed = self.fewest_probes
        for weights in self.weights[:, : ranks.shape[1]] if ranks.size else ():
            found = np.bincount(ranks.ravel(), np.tile(weights, len(ranks))).cumsum()
            needed = max(needed, 1 + int((found < self.share * found[-1]).sum()))
        return needed

    def is_met(self, true: Integers, found: Integers) -> bool:
        """Whether the rows' lists `found` hold enough of their `true` neighbours."""
        is_found = (true[:, :, None] == found[:, None]).any(axis=2)
        weights = self.weights[:, : true.shape[1]]
        met = (weights * is_found.sum(axis=0)).sum(axis=1)
        least = (1 - _LENIENCE * (1 - self.share)) * len(true) * weights.sum(axis=1)
        return bool((met >= least).all())


class Audited(NamedTuple):
    """The rows that can test the recall, and their true neighbours."""

    rows: Integers
    neighbors: Integers
    measured: Floats  # Their distances, after the 0 of the row itself.


def audit(store: Store, read: Reader, n: int, goal: Goal, threads: Threads) -> Audited:
    k = goal.weights.shape[1]
    rows = np.random.default_rng(1).choice(n, min(goal.audited, n), replace=False)

    def search(start: int, stop: int) -> Block:
        return store.scan(read(rows[start:stop]), k + 1)

    chunk = min(64, 2 * queries_per_chunk(store.work, k))
    parts = threads.map(search, len(rows), chunk)
    neighbors, measured = map(np.concatenate, zip(*parts, strict=True))
    # A row whose neighbours are all copies of it finds them in its first cell. Such
    # rows are left out, because they would inflate the recall.
    is_kept = measured[:, -1] > 0
    return Audited(rows[is_kept], neighbors[is_kept, 1:], measured[is_kept])


def cell_ranks(
    centres: Store,
    read: Reader,
    rows: Integers,
    cells: Integers,
    depth: int,
    threads: Threads,
) -> Integers:
    """For each row, the rank by distance of each of its `cells`, or else `depth`."""

    def rank(start: int, stop: int) -> Integers:
        nearest = centres.scan(read(rows[start:stop]), depth)[0]
        is_met = cells[start:stop, :, None] == nearest[:, None]
        return np.where(is_met.any(axis=2), is_met.argmax(axis=2), depth)

    chunk = min(_COMPARED // (cells.shape[1] * depth), threads.even_chunk(len(rows)))
    return np.concatenate([cells[:0], *threads.map(rank, len(rows), chunk)])
