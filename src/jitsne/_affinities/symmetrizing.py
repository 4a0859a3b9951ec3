"""From conditional probabilities to the symmetric P, without sorting any edge."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._runtime.jit import inline, kernel
from .._runtime.simd import LANES, lanes_before, load, sum_lanes, where_equal, zeros
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers
from .conditional import Conditionals
from .edges import EDGES_PER_CHUNK, Edges, is_weak
from .joint import Affinities

# The most parts that the rows are cut into, one for each thread. Each part keeps two
# counters for every row, so more parts cost memory, and fewer leave cores idle.
_MOST_PARTS = 16


@inline
def _find(columns: Integers, weights: Floats, row: int, column: int) -> np.float32:
    """The weight of `column` in `row`, or 0. Reads whole vectors, past the row."""
    k = columns.shape[1]
    total = zeros((0,))
    for first in range(0, k, LANES):
        at = row * k + first
        matched = where_equal(columns, at, column, load(weights, at, (0,)))
        total += lanes_before(matched, k - first)
    return sum_lanes(total)[0]


@kernel
def _match_edges(
    columns: Integers,
    weights: Floats,
    reverse: Floats,
    lengths: Integers,
    incoming: Integers,
    start: int,
    stop: int,
) -> None:
    """Write p_i|j to `reverse` (n, k), in the place where `weights` has p_j|i.

    `lengths` (2n) gets each row's number of strong and of weak edges. `incoming`
    (2n) counts the edges that reach a row from one that it didn't choose itself.
    """
    n, k = reverse.shape
    for row in range(start, stop):
        for edge in range(k):
            if weights[row, edge] > 0:
                reverse[row, edge] = _find(columns, weights, columns[row, edge], row)
        n_edges = n_weak = 0
        for edge in range(k):
            if weights[row, edge] > 0:
                other = columns[row, edge]
                total = weights[row, edge] + reverse[row, edge]
                goes_weak = is_weak(total, k, row, other)
                n_edges, n_weak = n_edges + 1, n_weak + goes_weak
                incoming[n * goes_weak + other] += reverse[row, edge] == 0
        lengths[row], lengths[n + row] = n_edges - n_weak, n_weak


@kernel
def _write_edges(
    columns: Integers,
    weights: Floats,
    reverse: Floats,
    out: Edges,
    cursors: Integers,
    start: int,
    stop: int,
) -> None:
    """Write each row's edges to `out`, and mirror those that only one end chose.

    `cursors` (2n) says where in each row of `out` the next mirrored edge goes.
    """
    n, k = reverse.shape
    scale = np.float32(0.5 / n)
    for row in range(start, stop):
        strong, weak = out.offsets[row], out.offsets[n + row]
        for edge in range(k):
            if weights[row, edge] > 0:
                other = columns[row, edge]
                total = weights[row, edge] + reverse[row, edge]
                goes_weak = is_weak(total, k, row, other)
                place = weak if goes_weak else strong
                strong, weak = strong + 1 - goes_weak, weak + goes_weak
                out.columns[place], out.weights[place] = other, total * scale
                if reverse[row, edge] == 0:
                    there = n * goes_weak + other
                    place = out.offsets[there] + cursors[there]
                    out.columns[place], out.weights[place] = row, total * scale
                    cursors[there] += 1


def symmetrize(conditionals: Conditionals, threads: Threads) -> Affinities:
    """p_ij = (p_j|i + p_i|j) / 2n.

    A row lists its own neighbours, then the other rows that chose it, in order.
    So the result doesn't depend on how the rows are shared among the threads.
    """
    columns, weights, order, _ = conditionals
    n, k = len(order), columns.shape[1]
    n_parts = min(threads.count, _MOST_PARTS)
    part_rows = -(-n // n_parts)
    step = max(EDGES_PER_CHUNK * 256 // (k * k), 1)
    reverse, lengths = np.empty((n, k), np.float32), np.zeros(2 * n, np.uint32)
    cursors = np.zeros((n_parts, 2 * n), np.uint32)

    def in_parts(task: Callable[[Integers, int, int], None]) -> None:
        """Each part takes its rows in order, in steps that an interrupt can end."""
        for done in range(0, part_rows, step):

            def advance(part: int, _: int, done: int = done) -> None:
                start = part * part_rows + done
                stop = min(start + step, (part + 1) * part_rows, n)
                task(cursors[part], start, stop)

            threads.map(advance, n_parts, 1)

    in_parts(partial(_match_edges, columns, weights, reverse, lengths))
    # Turn each part's counts into the places in the rows at which its edges start.
    for counts in cursors:
        counts[:], lengths = lengths, lengths + counts
    edges = Edges.allocate(lengths)
    in_parts(partial(_write_edges, columns, weights, reverse, edges))
    return Affinities.from_edges(edges, order, k, threads)
