"""From conditional probabilities to the symmetric P.

A fit would need the most memory here. So the weights are added up where they lie, and
each of the conditionals' arrays is freed, slab by slab, as P's takes its place.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from .._runtime.jit import kernel
from .._runtime.simd import Chunk, span_of
from .._runtime.stages import chunk_count
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers
from .conditional import Conditionals, RowWeights, drain_to_conditionals
from .edges import EDGE_PADDING, EDGES_PER_CHUNK, Edges, row_offsets
from .joint import Affinities
from .tails import Tails

# Up to this many conditionals, SciPy adds the matrix to its transpose. That is
# serial, but spares a first fit a second of compiling.
FEW_EDGES = 1_500_000
# The most parts that the rows are cut into, one for each thread. Each part costs a
# counter for every row.
_MOST_PARTS = 16
# The edges that a part takes in one step, for which Ctrl-C must wait.
_EDGES_PER_STEP = 1 << 21
# The edges in a slab, a block of rows that is freed on its own. At 36 MiB, it is large
# enough for glibc's malloc to return it to the system.
_EDGES_PER_SLAB = 9 << 20


@kernel
def _add_mutual(
    columns: Integers, weights: Floats, scratch: Integers, chunk: Chunk
) -> None:
    """Where two rows chose each other, give both entries minus the sum of the two.

    The earlier row does that, so no two threads touch one entry. It bisects the sorted
    rows of all its later neighbours in step, so that their cache misses overlap.
    """
    start, stop = span_of(chunk)
    k, places = columns.shape[1], scratch[chunk[3]]
    for row in range(start, stop):
        earlier = 0
        for edge in range(k):
            places[edge] = 0
            earlier += columns[row, edge] <= row
        later, width = range(np.uint64(earlier), np.uint64(k)), np.uint32(k)
        while width > 1:
            half = np.uint32(width >> 1)
            for edge in later:
                is_passed = columns[columns[row, edge], places[edge] + half] <= row
                places[edge] += half * np.uint32(is_passed)
            width = np.uint32(width - half)
        for edge in later:
            other = columns[row, edge]
            if columns[other, places[edge]] == row:
                total = weights[row, edge] + weights[other, places[edge]]
                weights[row, edge] = weights[other, places[edge]] = -total


@kernel
def _count(
    first_rows: Integers,
    last_rows: Integers,
    columns: Integers,
    weights: Floats,
    counts: Integers,
    incoming: Integers,
    chunk: Chunk,
) -> None:
    """Order each of a part's rows: edges that it alone chose, mutual ones, empty ones.

    `counts` (n, 2) gets the ends of the first two kinds, and the part's row of
    `incoming` counts the first kind at their other end. The weights become P's.
    """
    part, _ = span_of(chunk)
    n, k = columns.shape
    scale = np.float32(0.5 / n)
    for row in range(first_rows[part], last_rows[part]):
        own = used = np.uint64(0)
        for edge in range(k):
            # Moving every entry avoids branches that would often be mispredicted.
            other, weight = columns[row, edge], weights[row, edge]
            if weight != 0:
                columns[row, used], weights[row, used] = (
                    columns[row, own],
                    weights[row, own],
                )
                place = own if weight > 0 else used
                columns[row, place], weights[row, place] = other, abs(weight) * scale
                own, used = own + np.uint64(weight > 0), used + np.uint64(1)
        counts[row, 0], counts[row, 1] = own, used
        for edge in range(own):
            incoming[part, columns[row, edge]] += 1


@kernel
def _copy_rows(
    words: Integers, counts: Integers, offsets: Integers, out: Integers
) -> None:
    for row in range(len(words)):
        first = np.uint64(offsets[row])
        for edge in range(np.uint64(counts[row, 1])):
            out[first + edge] = words[row, edge]


@kernel
def _mirror(
    first_rows: Integers,
    last_rows: Integers,
    counts: Integers,
    offsets: Integers,
    columns: Integers,
    words: Integers,
    are_columns: bool,
    cursors: Integers,
    chunk: Chunk,
) -> None:
    """Write a part's edges that one end chose to the row of the other end too.

    `words` is first `columns` itself, and then the bits of the weights. `cursors` says
    where in each row the part's next mirrored edge goes.
    """
    part, _ = span_of(chunk)
    for row in range(first_rows[part], last_rows[part]):
        for edge in range(offsets[row], offsets[row] + counts[row, 0]):
            other = columns[np.uint64(edge)]
            place = np.uint64(offsets[other] + cursors[part, other])
            words[place] = np.uint32(row) if are_columns else words[np.uint64(edge)]
            cursors[part, other] += 1


def _slabs(words: Integers, threads: Threads) -> dict[int, Integers]:
    """Consecutive rows, by their first one. Large ones can be freed one by one."""
    n, k = words.shape
    if words.size <= 2 * _EDGES_PER_SLAB:
        rows = threads.even_chunk(n)
        return {first: words[first : first + rows] for first in range(0, n, rows)}
    rows = _EDGES_PER_SLAB // k + 1
    return dict(threads.map(lambda a, b: (a, words[a:b].copy()), n, rows))


def _moved(
    slabs: dict[int, Integers], counts: Integers, offsets: Integers, threads: Threads
) -> Integers:
    """An array of P's length, into which the slabs are emptied."""
    out, firsts = np.zeros(offsets[-1] + EDGE_PADDING, np.uint32), list(slabs)

    def move(number: int, _: int) -> None:
        first = firsts[number]
        _copy_rows(slabs.pop(first), counts[first:], offsets[first:], out)

    threads.map(move, len(firsts), 1)
    return out


def drain_to_joint(rows: RowWeights, threads: Threads) -> Affinities:
    """p_ij = (p_j|i + p_i|j) / 2n."""
    P = Affinities.from_edges(_drain_to_edges(rows, threads), rows.order, threads)
    return P._replace(
        tails=rows.samples and Tails.of(*rows.samples, P.order, P.entropy)
    )


def _drain_to_edges(rows: RowWeights, threads: Threads) -> Edges:
    """A row lists its own neighbours, then the other rows that chose it, in order.

    So the result doesn't depend on how the rows are shared among the threads.
    """
    columns, weights, order = drain_to_conditionals(rows, threads)
    n, k = columns.shape
    if n * k <= FEW_EDGES:
        return Conditionals(columns, weights, order).edges
    scratch = np.empty((threads.count, k + 32), np.uint32)
    threads.run(_add_mutual, n, EDGES_PER_CHUNK // k + 1, columns, weights, scratch)
    n_parts = min(threads.count, _MOST_PARTS)
    bounds = np.arange(n_parts + 1) * n // n_parts
    n_steps = chunk_count(n * k, n_parts * _EDGES_PER_STEP)
    steps = [bounds[:-1] + np.diff(bounds) * s // n_steps for s in range(n_steps + 1)]

    def in_parts(kernel: Callable[..., None], *arguments: Any) -> None:
        for first_rows, last_rows in pairwise(steps):
            threads.run(kernel, n_parts, 1, first_rows, last_rows, *arguments)

    counts, starts = np.empty((n, 2), np.uint32), np.zeros((n_parts, n), np.uint32)
    in_parts(_count, columns, weights, counts, starts)
    # Turn each part's counts into the places in the rows at which its edges start.
    lengths = counts[:, 1]
    for incoming in starts:
        incoming[:], lengths = lengths, lengths + incoming
    offsets = row_offsets(lengths)
    slabs = _slabs(columns, threads)
    del columns
    joined = _moved(slabs, counts, offsets, threads)
    in_parts(_mirror, counts, offsets, joined, joined, True, starts.copy())
    slabs = _slabs(weights.view(np.uint32), threads)
    del weights
    bits = _moved(slabs, counts, offsets, threads)
    in_parts(_mirror, counts, offsets, joined, bits, False, starts)
    return Edges(offsets, joined, bits.view(np.float32))
