"""A coarse copy of P, whose nodes are groups of neighbouring rows.

A row's strong edges are those of about its typical weight or more. Groups grow along
strong edges alone, so no group spans two clusters, however small those are.
"""

from typing import NamedTuple

import numpy as np

from .._runtime.jit import inline, kernel
from .._runtime.runs import sorted_by
from .._runtime.simd import Chunk, span_of
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers
from .edges import EDGES_PER_BLOCK, Edges, row_offsets
from .joint import Affinities

# An edge is strong from this share of its row's typical weight. At a perplexity of 30,
# groups then have 5 to 13 rows on average.
_STRONG = 0.8
_ROWS_PER_CHUNK = 1024


class Coarse(NamedTuple):
    affinities: Affinities
    groups: Integers  # For each row.


@inline
def _lot(row: int) -> np.uint32:
    """A different pseudo-random number for each row."""
    bits = np.uint32(np.uint32(row) * np.uint32(0x9E3779B1))
    return np.uint32((bits ^ bits >> np.uint32(15)) * np.uint32(0x85EBCA6B))


@kernel
def _follow(
    edges: Edges,
    strong: Floats,
    groups: Integers,
    rows: Integers,
    out: Integers,
    chunk: Chunk,
) -> None:
    """Write to `out` the group of each row's heaviest strong edge that leads to one.

    A row whose lot is below those of all its strong neighbours gets -2, and starts a
    group. Any other gets -1 for now. Falling lots lead from it to such a seed.
    """
    start, stop = span_of(chunk)
    for at in range(start, stop):
        row = rows[at]
        heaviest, group, lot, is_seed = np.float32(0), -1, _lot(row), True
        for edge in range(
            np.uint64(edges.offsets[row]), np.uint64(edges.offsets[row + 1])
        ):
            other, weight = edges.columns[edge], edges.weights[edge]
            is_strong = weight > strong[row]
            is_seed &= not (is_strong & (_lot(other) < lot))
            if is_strong & (weight > heaviest) & (groups[other] >= 0):
                heaviest, group = weight, groups[other]
        out[at] = -2 if is_seed else group


def _groups(P: Affinities, threads: Threads) -> Integers:
    """Each row's group. They are numbered in the order of their seeds."""
    groups, strong = np.full(len(P.order), -1, np.int32), _STRONG * P.typical
    waiting = np.arange(len(groups))
    while len(waiting):
        chosen = np.empty(len(waiting), np.int32)
        arguments = P.edges, strong, groups, waiting, chosen
        threads.run(_follow, len(waiting), _ROWS_PER_CHUNK, *arguments)
        seeds = np.flatnonzero(chosen == -2)  # All come in the first round.
        chosen[seeds] = np.arange(len(seeds))
        groups[waiting] = chosen
        waiting = waiting[chosen < 0]
    return groups


@kernel
def _join(
    edges: Edges,
    groups: Integers,
    members: Integers,
    bounds: Integers,
    sums: Floats,
    columns: Integers,
    weights: Floats,
    lengths: Integers,
) -> np.int64:
    """Sum the edges from some groups to each other group, and return their number.

    Group g has the rows `members[bounds[g] : bounds[g + 1]]`. Its edges are written to
    `columns` and `weights`, and counted in `lengths`. `sums` must hold zeros.
    """
    used = np.uint64(0)
    for group in range(len(lengths)):
        first, own = used, groups[members[bounds[group]]]
        sums[own] = 1  # This keeps the group out of its own list.
        for row in members[bounds[group] : bounds[group + 1]]:
            for edge in range(
                np.uint64(edges.offsets[row]), np.uint64(edges.offsets[row + 1])
            ):
                columns[used] = other = np.uint32(groups[edges.columns[edge]])
                used += np.uint64((sums[other] == 0) & (edges.weights[edge] > 0))
                sums[other] += edges.weights[edge]
        for at in range(first, used):
            weights[at], sums[columns[at]] = sums[columns[at]], 0
        lengths[group], sums[own] = used - first, 0
    return np.int64(used)


def _between(edges: Edges, groups: Integers, threads: Threads) -> Edges:
    members, sizes = sorted_by(np.arange(len(groups)), groups), np.bincount(groups)
    bounds, lengths = row_offsets(sizes), np.empty(len(sizes), np.int64)

    def join(start: int, stop: int) -> tuple[Integers, Floats]:
        rows = members[bounds[start] : bounds[stop]]
        room = int((edges.offsets[rows + 1] - edges.offsets[rows]).sum()) + 1
        found = np.empty(room, np.uint32), np.empty(room, np.float32)
        sums, own = np.zeros(len(sizes), np.float32), lengths[start:stop]
        used = _join(edges, groups, members, bounds[start:], sums, *found, own)
        return found[0][:used].copy(), found[1][:used].copy()

    chunk = 4 * EDGES_PER_BLOCK * len(sizes) // len(edges.weights) + 1
    columns, weights = zip(*threads.map(join, len(sizes), chunk), strict=True)
    between = Edges.allocate(lengths)
    np.concatenate(columns, out=between.columns[: between.offsets[-1]])
    np.concatenate(weights, out=between.weights[: between.offsets[-1]])
    return between


def coarsen(P: Affinities, threads: Threads) -> Coarse:
    groups = _groups(P, threads)
    between = _between(P.edges, groups, threads)
    # All nodes repel alike, so heavy groups are scaled down to the mean weight. Light
    # ones stay light, as they are clusters of their own.
    sums = between.row_sums().astype(np.float64)
    scales = 1 / np.maximum(sums, sums.mean() + 1e-100)
    scales /= 2 * (sums * scales).sum() or 1
    between = between.times(lambda own, to: own(scales) + scales.take(to), threads)
    order = np.arange(len(sums), dtype=np.int32)
    return Coarse(Affinities.from_edges(between, order, threads), groups)
