"""From neighbours to conditional probabilities: a Gaussian around each row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._neighbors import Neighbors
from .._runtime.arrays import passing_array
from .._runtime.threads import Report, Threads
from .._runtime.types import Doubles, Floats, Integers
from .edges import EDGES_PER_BLOCK, Edges
from .ordering import local_order, places_in
from .tails import Sample, leading_probabilities


class Conditionals(NamedTuple):
    """p_j|i on each row's k neighbours. Row r is row `order[r]` of the input.

    Each row is sorted by column.
    """

    columns: Integers
    weights: Floats
    order: Integers

    @classmethod
    def of_joint(cls, edges: Edges, order: Integers) -> "Conditionals":
        """n times a symmetric P, on all columns. Its rows sum to 1 only on average."""
        n = len(order)
        columns = np.broadcast_to(np.arange(n, dtype=np.uint32), (n, n))
        return cls(columns, (edges.to_csr() * np.float32(n)).toarray(), order)

    @property
    def edges(self) -> Edges:
        """The symmetric P, by SciPy. `drain_to_joint` is for large input."""
        n, k = self.columns.shape
        parts = self.weights.ravel(), self.columns.ravel(), np.arange(n + 1) * k
        half = sparse.csr_array(parts, shape=(n, n)) * np.float32(0.5 / n)
        return Edges.of(half + half.T)

    def to_dense(self) -> Doubles:
        n = len(self.order)
        matrix = np.zeros((n, n))
        for row in range(n):
            matrix[row, self.columns[row]] = self.weights[row]
        return matrix


@dataclass
class RowWeights:
    """p_j|i, before the rows are renumbered.

    Row r of `weights` belongs to row `order[r]` of `indices`, which is in the input's
    order. The functions named `drain_` take the two arrays out, to free them early.
    """

    indices: Integers
    weights: Floats
    order: Integers
    mean_sigma: float
    # Where the lists were cut short: a sample on full lists, and its rows on these.
    samples: tuple[Sample, Sample] | None = None


def _with_copies_mingled(neighbors: Neighbors) -> Integers:
    """The indices. Where all are copies of the row, they are drawn from all its copies.

    A search gives every copy the same few neighbours. Those would be pulled by all
    the others at once, so hard that the map would shake apart.
    """
    n, k = neighbors.indices.shape
    rows = np.flatnonzero(neighbors.distances[:, -1] == 0)
    if len(rows) <= k + 1:
        return neighbors.indices
    indices = neighbors.indices.copy()
    links = indices[rows, :3]
    pairs = np.repeat(rows, links.shape[1]), links.ravel()
    graph = sparse.coo_array((np.ones(links.size), pairs), shape=(n, n))
    groups = connected_components(graph, directed=False)[1][rows]
    sizes = np.bincount(groups)
    rng = np.random.default_rng(0)
    for members in np.split(rows[groups.argsort(kind="stable")], sizes.cumsum()[:-1]):
        if len(members) > k + 1:
            shifts = rng.permutation(len(members) - 1)[:k] + 1
            for column, shift in enumerate(shifts):
                indices[members, column] = np.roll(members, shift)
    return indices


def _chunk(n: int, k: int, threads: Threads) -> int:
    return min(2 * EDGES_PER_BLOCK // k, threads.even_chunk(n))


def gaussian_weights(
    neighbors: Neighbors,
    perplexities: tuple[float, ...],
    threads: Threads,
    report: Report | None = None,
    sample: Sample | None = None,
) -> RowWeights:
    """Each row's Gaussian over its neighbours, of which `sample` has full lists."""
    _, distances, unit, order = neighbors
    indices = _with_copies_mingled(neighbors)
    n, k = indices.shape
    whole = sample.columns.shape[1] if sample else k
    order = local_order(indices) if order is None else order.astype(np.int32)
    weights = passing_array((n, k), np.float32)

    def search(start: int, stop: int) -> float:
        near = distances.take(order[start:stop], axis=0)
        weights[start:stop], sigmas = leading_probabilities(near, perplexities, whole)
        return sigmas

    mean_sigma = sum(threads.map(search, n, _chunk(n, k, threads), report)) / n * unit
    if sample is None:
        return RowWeights(indices, weights, order, mean_sigma)
    own = weights[places_in(order)[sample.rows]]
    short = sample._replace(columns=indices[sample.rows], weights=own)
    return RowWeights(indices, weights, order, mean_sigma, (sample, short))


def drain_to_conditionals(rows: RowWeights, threads: Threads) -> Conditionals:
    """Renumber the rows, and sort each by column."""
    indices, weights, order = rows.indices, rows.weights, rows.order
    del rows.indices, rows.weights
    n, k = indices.shape
    new_number, columns = places_in(order), passing_array((n, k), np.uint32)

    def renumber(start: int, stop: int) -> None:
        p, some = weights[start:stop], order[start:stop]
        # An entry without weight may repeat a neighbour, so it points to its own row.
        own = np.arange(start, stop, dtype=np.uint32)[:, None]
        others = np.where(p > 0, new_number.take(indices.take(some, axis=0)), own)
        # A key holds the column above the weight's bits, so one sort moves both.
        keys = others.astype(np.int64) << 32 | p.view(np.uint32)
        keys.sort(axis=1)
        columns[start:stop] = keys >> 32
        weights[start:stop] = keys.astype(np.uint32).view(np.float32)

    threads.map(renumber, n, _chunk(n, k, threads))
    return Conditionals(columns, weights, order)
