"""From neighbours to conditional probabilities: a Gaussian around each row."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._neighbors import Neighbors
from .._neighbors.hubs import warn_of_hubs
from .._runtime.arrays import passing_array
from .._runtime.threads import Report, Threads
from .._runtime.types import Doubles, Floats, Integers
from .edges import EDGES_PER_BLOCK, Edges
from .ordering import local_order
from .perplexity import conditional_probabilities


class Conditionals(NamedTuple):
    """p_j|i on each row's k neighbours. Row r is row `order[r]` of the input.

    Each row is sorted by column.
    """

    columns: Integers
    weights: Floats
    order: Integers
    mean_sigma: float

    @property
    def edges(self) -> Edges:
        """The symmetric P, by SciPy. `symmetrize` is for large input."""
        n, k = self.columns.shape
        parts = self.weights.ravel(), self.columns.ravel(), np.arange(n + 1) * k
        half = sparse.csr_array(parts, shape=(n, n)) * np.float32(0.5 / n)
        return Edges.of(half + half.T)

    def to_dense(self) -> Doubles:
        n = len(self.order)
        matrix = np.zeros((n, n))
        for row in range(n):
            matrix[row, self.columns[row]] = self.weights[row]
        matrix /= matrix.sum(axis=1, keepdims=True)
        return matrix


def _mingle_duplicates(neighbors: Neighbors) -> None:
    """Where a row's neighbours are all its copies, draw them from all its copies.

    A search gives every copy the same few neighbours. Those would be pulled by all
    the others at once, so hard that the map would shake apart.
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
    indices, distances, unit, order = neighbors
    del neighbors
    # Hubs take nearly all of a row's weight once they are as many as the perplexity.
    warn_of_hubs(indices[:, : math.ceil(max(perplexities))], threads)
    n, k = indices.shape
    order = local_order(indices) if order is None else order.astype(np.int32)
    chunk = min(2 * EDGES_PER_BLOCK // k, threads.even_chunk(n))
    weights = passing_array((n, k), np.float32)

    def search(start: int, stop: int) -> float:
        near = distances[order[start:stop]]
        weights[start:stop], sigmas = conditional_probabilities(near, perplexities)
        return sigmas

    mean_sigma = sum(threads.map(search, n, chunk, report)) / n * unit
    distances = None  # This makes room for the columns.
    new_number, columns = np.empty(n, np.uint32), passing_array((n, k), np.uint32)
    new_number[order] = np.arange(n)

    def renumber(start: int, stop: int) -> None:
        p, rows = weights[start:stop], order[start:stop]
        # An entry without weight may repeat a neighbour, so it points to its own row.
        own = np.arange(start, stop, dtype=np.uint32)[:, None]
        others = np.where(p > 0, new_number.take(indices[rows]), own)
        # A key holds the column above the weight's bits, so one sort moves both.
        keys = others.astype(np.int64) << 32 | p.view(np.uint32)
        keys.sort(axis=1)
        columns[start:stop] = keys >> 32
        weights[start:stop] = keys.astype(np.uint32).view(np.float32)

    threads.map(renumber, n, chunk)
    return Conditionals(columns, weights, order, mean_sigma)
