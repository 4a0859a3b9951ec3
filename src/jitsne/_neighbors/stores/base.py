"""What a search needs from the rows that it scans, however they are stored."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ..._runtime.threads import Threads
from ..._runtime.types import Integers, Matrix
from ..result import Block

# The most queries that a thread takes at once. The kernel scans a cell for four queries
# at a time, so a chunk needs many that visit the same cell.
_QUERIES_PER_CHUNK = 4096
# The most products that one chunk computes. They take a few tenths of a second, for
# which Ctrl-C must wait.
_WORK_PER_CHUNK = 1 << 32
# The most neighbours (queries times k) in one chunk, so that its candidates stay in the
# cache.
_KEYS_PER_CHUNK = 1 << 18

# Gives the points of the rows that have these numbers.
Reader = Callable[[Integers], Matrix]


class Store(Protocol):
    """Points that are grouped into cells, and laid out for one kernel."""

    @property
    def work(self) -> float:
        """The cost of scanning all rows for one query, in float32 products."""

    def scan(self, queries: Matrix, k: int, cells: Integers | None = None) -> Block:
        """The k nearest rows of each query and their distances, nearest first.

        `cells` (queries, probes) limits each query to some cells, its nearest first. An
        infinite distance marks a place for which those cells had no row.
        """


# Lays out the points `read(order)` as consecutive cells of the given sizes.
Packer = Callable[[Reader, Integers, Integers, Threads], Store]


def queries_per_chunk(work: float, k: int) -> int:
    """For queries that each cost `work`, and find k neighbours."""
    affordable = int(_WORK_PER_CHUNK / work)
    return max(min(_QUERIES_PER_CHUNK, affordable, _KEYS_PER_CHUNK // k), 4)


class Visits(NamedTuple):
    """Which queries scan which parts of a store."""

    # (visits, 4): a visit (a, b, c, d) is to the parts a:b, by `visitors[c:d]`.
    spans: Integers
    visitors: Integers

    @classmethod
    def of(
        cls, bounds: Integers, n_queries: int, cells: Integers | None, batch: int = 0
    ) -> "Visits":
        """Cell c has the parts `bounds[c] : bounds[c + 1]`. A cell of -1 is none.

        Queries that visit the same cell are grouped, to share the reading of it. With a
        `batch`, each run of so many queries makes all its visits before the next does.
        """
        queries = np.arange(n_queries, dtype=np.uint32)
        if cells is None:
            size = batch or n_queries
            firsts = range(0, n_queries, size)
            whole = [(0, bounds[-1], at, min(at + size, n_queries)) for at in firsts]
            return cls(np.array(whole, np.int64), queries)
        # Otherwise the rounds are each query's nearest cell, its next three, and the
        # rest. Near rows are thus found early, and most later ones rejected at once.
        ranks, n_cells = np.arange(cells.shape[1]), len(bounds) - 1
        rounds = queries[:, None] // batch if batch else (ranks > 0) + (ranks > 3) * 1
        keys = (rounds.astype(np.int64) * n_cells + cells) << 32
        keys = np.sort((keys | queries[:, None])[cells >= 0])
        stops = keys >> 32
        edges = np.flatnonzero(np.r_[True, stops[1:] != stops[:-1], True])[
            : len(keys) + 1
        ]
        visited = stops[edges[:-1]] % n_cells
        spans = bounds[visited], bounds[visited + 1], edges[:-1], edges[1:]
        return cls(np.column_stack(spans), keys.astype(np.uint32))
