"""From conditional probabilities to the symmetric P, in time linear in the edges."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._runtime.jit import inline, kernel
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers
from .conditional import Conditionals
from .edges import EDGES_PER_CHUNK, Edges, is_weak
from .joint import Affinities

# The most parts that the rows are cut into, one for each thread. Each part keeps three
# counters for every row, so more parts cost memory, and fewer leave cores idle.
_MOST_PARTS = 16


@inline
def _find(
    columns: Integers, weights: Floats, row: int, column: int, bookmarks: Integers
) -> np.float32:
    """The weight of `column` in `row`, or 0.

    A row is asked for rising columns, so each search goes on from where the one before
    it stopped, and all of them together read the row once. The first one bisects.
    """
    place, last = np.int64(bookmarks[row]), columns.shape[1] - 1
    end = last if place == 0 else place
    while place < end:
        middle = (place + end) // 2
        is_before = columns[row, middle] < column
        place, end = (middle + 1, end) if is_before else (place, middle)
    while place < last and columns[row, place] < column:
        place += 1
    bookmarks[row] = place
    return weights[row, place] * np.float32(columns[row, place] == column)


@kernel
def _match_edges(
    columns: Integers,
    weights: Floats,
    reverse: Floats,
    lengths: Integers,
    bookmarks: Integers,
    incoming: Integers,
    start: int,
    stop: int,
) -> None:
    """Write p_i|j to `reverse` (n, k), in the place where `weights` has p_j|i.

    `lengths` (2n) gets each row's number of strong and of weak edges. `incoming`
    (2n) counts the edges that reach a row from one that it didn't choose itself.
    `bookmarks` (n) keeps where the last search in each row stopped.
    """
    n, k = reverse.shape
    for row in range(start, stop):
        for edge in range(k):
            if weights[row, edge] > 0:
                other = columns[row, edge]
                reverse[row, edge] = _find(columns, weights, other, row, bookmarks)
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
    step = max(16 * EDGES_PER_CHUNK // k, 1)
    reverse, lengths = np.empty((n, k), np.float32), np.zeros(2 * n, np.uint32)
    cursors = np.zeros((n_parts, 2 * n), np.uint32)

    def in_parts(task: Callable[..., None], *own: Integers) -> None:
        """Each part takes its rows in order, in steps that an interrupt can end.

        It gets its own row of each array in `own`.
        """
        for done in range(0, part_rows, step):

            def advance(part: int, _: int, done: int = done) -> None:
                start = part * part_rows + done
                stop = min(start + step, (part + 1) * part_rows, n)
                task(*(array[part] for array in own), start, stop)

            threads.map(advance, n_parts, 1)

    match = partial(_match_edges, columns, weights, reverse, lengths)
    in_parts(match, np.zeros((n_parts, n), np.uint32), cursors)
    # Turn each part's counts into the places in the rows at which its edges start.
    for counts in cursors:
        counts[:], lengths = lengths, lengths + counts
    edges = Edges.allocate(lengths)
    in_parts(partial(_write_edges, columns, weights, reverse, edges), cursors)
    return Affinities.from_edges(edges, order, k, threads)
