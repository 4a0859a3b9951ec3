"""From neighbours to the symmetric affinities P, as a sparse matrix."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._neighbors import Neighbors
from .._runtime.jit import inline, kernel
from .._runtime.simd import LANES, lanes_before, load, sum_lanes, where_equal, zeros
from .._runtime.threads import Report, Threads
from .._runtime.types import Doubles, Floats, Integers
from .ordering import local_order
from .perplexity import conditional_probabilities

# A vector load may run this far past the last edge: the widest `LANES`, so that
# stored edges suit any CPU.
EDGE_PADDING = 16
_EDGES_PER_CHUNK = 1 << 17
_MOST_PARTS = 16  # Each part of the symmetrisation keeps a counter for every row.
# An edge is weak where p_j|i + p_i|j is below this over k: about seven edges in ten,
# with a seventh of the weight. Below 1, so that tied neighbours are all strong.
_WEAK_BELOW = 0.75
# A light edge counts as strong with a chance of its weight over this over k. So the
# strong edges hold a fair sample of the light ones, which may be all that joins
# groups of near copies: about a dozen for each row.
_SAMPLED_AT = 2.25


class Edges(NamedTuple):
    """A CSR matrix, whose last two arrays end in `EDGE_PADDING` zeros."""

    offsets: Integers  # int64
    columns: Integers  # uint32
    weights: Floats

    @classmethod
    def allocate(cls, lengths: Integers) -> "Edges":
        offsets = row_offsets(lengths)
        size = int(offsets[-1]) + EDGE_PADDING
        return cls(offsets, np.zeros(size, np.uint32), np.zeros(size, np.float32))

    @property
    def rows_per_chunk(self) -> int:
        n_edges = int(self.offsets[-1] - self.offsets[0])
        return _EDGES_PER_CHUNK * len(self.offsets) // (n_edges + len(self.offsets)) + 1


def row_offsets(lengths: Integers) -> Integers:
    """Where each row starts, and the end. There may be more than 2^31 edges."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


class Conditionals(NamedTuple):
    """p_j|i on each row's k neighbours. Row r is row `order[r]` of the input.

    Rows of zeros follow the n real ones, for vector loads to run into.
    """

    columns: Integers
    weights: Floats
    order: Integers
    mean_sigma: float

    def to_dense(self) -> Doubles:
        n = len(self.order)
        matrix = np.zeros((n, n))
        for row in range(n):
            matrix[row, self.columns[row]] = self.weights[row]
        matrix /= matrix.sum(axis=1, keepdims=True)
        return matrix


class Affinities(NamedTuple):
    """P, which sums to 1. Row r is row `order[r]` of the input.

    `edges` has 2n rows: each row's strong edges, and then each row's weak ones.
    """

    edges: Edges
    order: Integers
    entropy: float  # -sum p log p
    n_neighbors: int

    @property
    def strong(self) -> Edges:
        return self.edges._replace(offsets=self.edges.offsets[: len(self.order) + 1])

    @property
    def weak(self) -> Edges:
        return self.edges._replace(offsets=self.edges.offsets[len(self.order) :])

    def sparsified(self, threads: Threads) -> Edges:
        """The strong edges, with the light ones among them standing for the weak."""
        edges, unit = self.strong, 0.5 / len(self.order) / self.n_neighbors
        weights = np.zeros(edges.offsets[-1] + EDGE_PADDING, np.float32)

        def reweigh(start: int, stop: int) -> None:
            p = edges.weights[start:stop]
            weights[start:stop] = np.where(
                p < _WEAK_BELOW * unit, _SAMPLED_AT * unit, p
            )

        threads.map(reweigh, int(edges.offsets[-1]), _EDGES_PER_CHUNK)
        return edges._replace(weights=weights)


def _mingle_duplicates(neighbors: Neighbors) -> None:
    """Where a row's neighbours are all its copies, draw them from all its copies.

    A search gives every copy the same few, whose load would shake the map apart.
    """
    n, k = neighbors.indices.shape
    rows = np.flatnonzero(neighbors.distances[:, -1] == 0)
    if len(rows) <= k + 1:
        return
    links = neighbors.indices[rows, :3]
    pairs = np.repeat(rows, links.shape[1]), links.ravel()
    graph = sparse.coo_array((np.ones(links.size), pairs), shape=(n, n))
    groups = connected_components(graph, directed=False)[1][rows]
    sizes = np.bincount(groups)
    rng = np.random.default_rng(0)
    for members in np.split(rows[groups.argsort(kind="stable")], sizes.cumsum()[:-1]):
        if len(members) > k + 1:
            shifts = rng.permutation(len(members) - 1)[:k] + 1
            for column, shift in enumerate(shifts):
                neighbors.indices[members, column] = np.roll(members, shift)


def conditional_affinities(
    neighbors: Neighbors,
    perplexities: tuple[float, ...],
    threads: Threads,
    report: Report | None = None,
) -> Conditionals:
    """Each row's Gaussian over its neighbours. May reassign tied `neighbors`."""
    _mingle_duplicates(neighbors)
    n, k = neighbors.indices.shape
    order = local_order(neighbors.indices)
    new_number = np.empty(n, np.uint32)
    new_number[order] = np.arange(n)
    padded = n + EDGE_PADDING // k + 1, k
    columns, weights = np.zeros(padded, np.uint32), np.zeros(padded, np.float32)

    def search(start: int, stop: int) -> float:
        rows = order[start:stop]
        columns[start:stop] = new_number.take(neighbors.indices[rows])
        distances = neighbors.distances[rows]
        weights[start:stop], sigmas = conditional_probabilities(distances, perplexities)
        return sigmas

    sigmas = threads.map(search, n, _EDGES_PER_CHUNK // (2 * k), report)
    return Conditionals(columns, weights, order, sum(sigmas) / n * neighbors.unit)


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


@inline
def _is_weak(total: np.float32, k: int, row: int, other: int) -> bool:
    """By a hash of the edge, which is the same from both of its ends."""
    bits = np.uint64(row + other + 1) * np.uint64(row * other + 0x2545F491)
    chance = np.int32(bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) / 2**24
    return bool(total * k < min(_WEAK_BELOW, chance * _SAMPLED_AT))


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
    """Write p_i|j beside each p_j|i, and count own edges and unanswered ones."""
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
                is_weak = _is_weak(total, k, row, other)
                n_edges, n_weak = n_edges + 1, n_weak + is_weak
                incoming[n * is_weak + other] += reverse[row, edge] == 0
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
    """Write each row's own edges, and add the unanswered ones to their other ends."""
    n, k = reverse.shape
    scale = np.float32(0.5 / n)
    for row in range(start, stop):
        strong, weak = out.offsets[row], out.offsets[n + row]
        for edge in range(k):
            if weights[row, edge] > 0:
                other = columns[row, edge]
                total = weights[row, edge] + reverse[row, edge]
                is_weak = _is_weak(total, k, row, other)
                place = weak if is_weak else strong
                strong, weak = strong + 1 - is_weak, weak + is_weak
                out.columns[place], out.weights[place] = other, total * scale
                if reverse[row, edge] == 0:
                    there = n * is_weak + other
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
    step = max(_EDGES_PER_CHUNK * 256 // (k * k), 1)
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
    for counts in cursors:  # From each part's count to where it starts in the row.
        counts[:], lengths = lengths, lengths + counts
    edges = Edges.allocate(lengths)
    in_parts(partial(_write_edges, columns, weights, reverse, edges))

    def entropy(start: int, stop: int) -> float:
        p = edges.weights[start:stop]
        return -float(np.sum(p * np.log(p), dtype=float))

    parts = threads.map(entropy, int(edges.offsets[-1]), _EDGES_PER_CHUNK)
    return Affinities(edges, order, sum(parts), k)
