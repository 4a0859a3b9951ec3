"""Whether the data itself has a gap around a region.

A gap is crossed by few edges of the neighbour graph. So a region's border is held
against a second border, which runs along it and has half of its rows within. In one
continuous cloud, about as many edges cross both. To hold a cut against one inside each
of its sides is the idea of Karypis, Han and Kumar (1999).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._runtime.types import Doubles, Integers, Matrix

_NEIGHBORS = 10
# A gap has under this share of the inner borders' edges: in rows of many dimensions,
# and in rows of few, whose graph has chance gaps. In those, more neighbours are mutual.
_GAPS, _MUTUAL = (0.7, 0.42), (0.62, 0.7)
# Borders are drawn where edges happen to be few, and edges come in clumps. So a count
# of c is taken for c + _MARGIN * sqrt(c). All these were set so that Gaussians, cubes
# and swiss rolls of 500 to 100,000 rows have no gap.
_MARGIN = 12
# A row's copies fill its list, which then says nothing of what lies around it. So a
# region is confirmed only if its rows list at most so many copies, on average.
_MOST_COPIES = 2
# The steps by which a row without a label looks for a neighbour that has one.
_MOST_STEPS = 100


def nearest_in(graph: Matrix, k: int = _NEIGHBORS) -> Integers:
    """Each row's k nearest others, in order. A short list ends in -1."""
    n, lengths = graph.shape[0], np.diff(graph.indptr)
    rows = np.arange(n).repeat(lengths)
    is_other = graph.indices != rows
    distances = np.where(is_other, graph.data, np.inf)
    order = np.arange(len(rows))
    if (distances[1:] < distances[:-1])[rows[1:] == rows[:-1]].any():
        order = np.lexsort((distances, rows))
    others = np.append(np.where(is_other, graph.indices, -1)[order], -1)
    ranks = np.arange(min(k, max(lengths.max(), 1)))
    return others[
        np.where(ranks < lengths[:, None], graph.indptr[:-1, None] + ranks, -1)
    ]


def _completed(labels: Integers, near: Integers) -> Integers:
    """Noise joins its neighbours. Otherwise a dense core would seem distinct."""
    labels = np.append(labels.clip(-1), -1)  # The last is for the end of a short list.
    for _ in range(_MOST_STEPS):
        rows = np.flatnonzero(labels[:-1] < 0)
        theirs = labels[near[rows]]
        if (theirs < 0).all():
            break
        labels[rows] = theirs[np.arange(len(rows)), (theirs >= 0).argmax(axis=1)]
    return np.where(labels < 0, labels.max() + 1, labels)[:-1]


def _is_inner(labels: Integers, exposures: Doubles) -> NDArray[np.bool_]:
    """The half of each region that is least exposed."""
    sizes, order = np.bincount(labels), np.lexsort((exposures, labels))
    middles = (sizes.cumsum() - sizes + (sizes - 1) // 2).clip(0)
    return exposures <= exposures[order[middles]][labels]


class Gaps:
    """Of each row's nearest, and of how many of those are its copies."""

    @classmethod
    def of(cls, graph: Matrix) -> "Gaps":
        rows = np.arange(n := graph.shape[0]).repeat(np.diff(graph.indptr))
        is_copy = (graph.data == 0) & (graph.indices != rows)
        return cls(nearest_in(graph), np.bincount(rows[is_copy], None, n))

    def __init__(self, near: Integers, copies: Any = 0):
        self._spare = np.full(len(near), _MOST_COPIES) - copies
        self._near, rows = near, np.arange(len(near))
        starts, ranks = np.nonzero(near >= 0)
        self._edges = starts, near[starts, ranks]
        self._lengths = (near >= 0).sum(axis=1)
        self._degrees = (
            self._lengths + np.bincount(self._edges[1], None, len(near))
        ).clip(1)
        self._mutual = sum(
            (near[j] == rows[:, None]).any(axis=1) & (j >= 0) for j in near.T
        )

    def _summed(self, values: Doubles, is_taken: NDArray[np.bool_]) -> Any:
        """For each row, over its neighbours by the edges that are taken."""
        (a, b), n = (end[is_taken] for end in self._edges), len(values)
        return np.bincount(a, values[b], n) + np.bincount(b, values[a], n)

    def are_distinct(self, labels: Integers) -> NDArray[np.bool_]:
        """For each label from 0."""
        wanted, labels = max(labels.max() + 1, 0), _completed(labels, self._near)
        (a, b), count = self._edges, labels.max() + 1
        own, other = labels[a], labels[b]
        crosses = own != other
        leaving = self._summed(np.ones(len(labels)), crosses)
        # The chance that a random walk from a row leaves its region within two steps.
        exposures = leaving + self._summed(leaving / self._degrees, ~crosses)
        is_inner = _is_inner(labels, exposures / self._degrees)
        inner = np.bincount(own[~crosses & (is_inner[a] != is_inner[b])], None, count)
        entries = np.ones(crosses.sum()), (own[crosses], other[crosses])
        contacts = sparse.csr_array(entries, (count, count))
        # Edges thin out at a cloud's rim too, but grow no denser beyond it.
        outer = (contacts + contacts.T).sign() @ inner
        border, edges, mutual = (
            np.bincount(labels, x) for x in (leaving, self._lengths, self._mutual)
        )
        most = np.interp(mutual / edges.clip(1), _MUTUAL, _GAPS) * np.minimum(
            inner, outer
        )
        has_gap = border + _MARGIN * np.sqrt(border) <= most
        has_gap &= np.bincount(labels, self._spare) >= 0
        return (has_gap & (edges > 0) & (edges < len(a)))[:wanted]
