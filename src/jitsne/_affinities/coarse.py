"""A coarse copy of P, whose nodes are groups of neighbouring rows."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._runtime.jit import kernel
from .._runtime.simd import Chunk, span_of
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers
from .edges import Edges
from .joint import Affinities

# The edges between groups are estimated from this many of P's for each group.
_EDGES_PER_GROUP = 60
_ROWS_PER_CHUNK = 4096


class Coarse(NamedTuple):
    affinities: Affinities
    seeds: Integers  # The row around which each group grew.
    groups: Integers  # Each row's group, or -1 if no edges lead from it to a seed.


@kernel
def _choose_groups(
    edges: Edges,
    least: np.float32,
    groups: Integers,
    rows: Integers,
    out: Integers,
    chunk: Chunk,
) -> None:
    """Write to `out` the group at the end of each row's heaviest edge that has one.

    Edges of no more than the weight `least` don't count. With none, it writes -1.
    """
    start, stop = span_of(chunk)
    for at in range(start, stop):
        row, heaviest, out[at] = rows[at], least, -1
        for edge in range(edges.offsets[row], edges.offsets[row + 1]):
            if edges.weights[edge] > heaviest and groups[edges.columns[edge]] >= 0:
                heaviest, out[at] = edges.weights[edge], groups[edges.columns[edge]]


def _grown_groups(edges: Edges, seeds: Integers, threads: Threads) -> Integers:
    """All groups grow by one edge at a time: first along heavy edges, then any."""
    groups = np.full(len(edges.offsets) - 1, -1, np.int32)
    groups[seeds] = np.arange(len(seeds))
    waiting = np.flatnonzero(groups < 0)
    for least in np.float32(1 / edges.offsets[-1]), np.float32(0):
        while len(waiting):
            chosen = np.empty(len(waiting), np.int32)
            arguments = edges, least, groups, waiting, chosen
            threads.run(_choose_groups, len(waiting), _ROWS_PER_CHUNK, *arguments)
            if chosen.max() < 0:
                break
            groups[waiting] = chosen
            waiting = waiting[chosen < 0]
    return groups


def coarsen(edges: Edges, count: int, threads: Threads) -> Coarse:
    """P between `count` groups, whose seeds are evenly spaced among the rows."""
    offsets, columns, weights = edges
    seeds = np.arange(count) * (len(offsets) - 1) // count
    groups = _grown_groups(edges, seeds, threads)
    some = np.arange(0, offsets[-1], max(offsets[-1] // (_EDGES_PER_GROUP * count), 1))
    ends = groups[[offsets.searchsorted(some, "right") - 1, columns[some]]]
    crosses = (ends[0] != ends[1]) & (ends.min(axis=0) >= 0)
    entries = weights[some[crosses]], tuple(ends[:, crosses])
    between = sparse.csr_array(entries, shape=(count, count))
    between = between + between.T
    # The optimiser's step suits nodes of equal weight, so heavy groups are scaled down.
    # Light ones stay light, as they are clusters of their own.
    sums: Floats = between.sum(axis=1)
    between = between.multiply(1 / np.maximum(sums, sums.mean() + 1e-30)[:, None])
    P = sparse.csr_array(between + between.T) / (2 * between.sum() or 1)
    order = np.arange(count, dtype=np.int32)
    return Coarse(Affinities.from_edges(Edges.of(P), order, threads), seeds, groups)
