"""Cuts a map into tiny patches, one around each peak of its density."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from .._runtime.threads import thread_count
from .._runtime.types import Integers, Matrix

# The patches are found on so many rows, and each other row joins its nearest.
_MOST_ROWS = 40_000
# Two patches touch if a row of one is among this many nearest of a row of the other.
_TOUCHING = 16
# A row climbs to the densest of this many nearest, itself included.
_CLIMBING = 4
# The weight of a tie in the map, beside one in the data. It only has to place the rows
# whose neighbours in the data lie elsewhere.
_MAP_WEIGHT = 0.05


class Patches(NamedTuple):
    labels: Integers  # Each row's patch.
    ties: Matrix  # The weight between the patches that touch.
    weights: np.ndarray  # Of all of a patch's ties, whether their ends touch or not.
    has_data_ties: bool


def _between(labels: Integers, rows: Integers, others: Integers) -> Matrix:
    count = labels.max() + 1
    entries = np.ones(len(rows)), (labels[rows], labels[others])
    one_way = sparse.csr_array(entries, shape=(count, count))
    return (one_way + one_way.T) / max(len(rows), 1)


def patches_of(Y: np.ndarray, graph: Matrix | None) -> Patches:
    n, workers = len(Y), thread_count(None)
    some = np.sort(np.random.default_rng(0).permutation(n)[:_MOST_ROWS])
    # Copies of one place would make the tree slow, and fill each other's lists.
    some = some[np.unique(Y[some], True, axis=0)[1]]
    tree, m = KDTree(Y[some]), len(some)
    k = min(_TOUCHING + 1, m, max(m // 4, 2))
    distances, near = tree.query(Y[some], np.arange(k) + 1, workers=workers)
    ranks = distances.mean(axis=1).argsort(kind="stable").argsort()
    peaks = near[np.arange(m), ranks[near[:, :_CLIMBING]].argmin(axis=1)]
    while (peaks != peaks[peaks]).any():
        peaks = peaks[peaks]
    labels, is_other = np.empty(n, int), np.ones(n, bool)
    labels[some], is_other[some] = np.unique(peaks, return_inverse=True)[1], False
    labels[is_other] = labels[some[tree.query(Y[is_other], workers=workers)[1]]]
    ties = touching = _between(labels, some.repeat(k), some[near].ravel())
    if graph is not None:
        edges = graph[some].tocoo()
        ties = _between(labels, some[edges.row], edges.col) + _MAP_WEIGHT * touching
    # The imaginary part says that two patches touch, and is summed with the weights.
    both = sparse.csr_array(ties + 1j * touching)
    return Patches(labels, both, ties.sum(axis=1), graph is not None)


def set_apart(Y: np.ndarray) -> np.ndarray:
    """Copies of one place would make a tree slow. Y has about the size 1."""
    return Y + 1e-9 * np.random.default_rng(0).random(Y.shape)


def nearest_dots(
    Y: np.ndarray, k: int = 10, rows: Integers | None = None, n_jobs: int | None = None
) -> Integers:
    """The k nearest others in the map, of these rows or of all."""
    Y = set_apart(Y)
    ranks = np.arange(min(k, len(Y) - 1) or 1) + 1 + (len(Y) > 1)
    asked = Y if rows is None else Y[rows]
    return KDTree(Y).query(asked, ranks, workers=thread_count(n_jobs))[1]
