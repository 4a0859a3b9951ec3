"""Translates between all rows and the distinct ones, which alone a fit sees."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._input import Distances, Graph, Input, Rows
from .._input.mapped import rows_of
from .._runtime.threads import Threads
from .._runtime.types import Integers, Matrix
from .result import Neighbors
from .sameness import first_copies


class Copies:
    """Which rows are the same. Equal rows form a group, which is one distinct row.

    This class serves an input without copies, and so changes nothing. It is then false.
    """

    def __init__(self, n_rows: int):
        self.n_rows = self.n_distinct = n_rows

    @staticmethod
    def of(first: Integers) -> "Copies":
        """From each row's first copy. Rows that are all equal are left as they are."""
        is_first = first == np.arange(len(first))
        if is_first.all() or is_first.sum() < 2:
            return Copies(len(first))
        return Groups((is_first.cumsum() - 1)[first], np.flatnonzero(is_first))

    def __bool__(self) -> bool:
        return self.n_distinct < self.n_rows

    @cached_property
    def groups(self) -> Integers:
        """The number of each row's distinct row."""
        return np.arange(self.n_rows)

    @cached_property
    def counts(self) -> Integers:
        """How many rows each distinct one stands for."""
        return np.bincount(self.groups)

    def to_distinct(self, values: Any) -> Any:
        """Of values for all rows, those of each group's first."""
        return values

    def to_all(self, values: Any) -> Any:
        """Of values for the distinct rows, each row's."""
        return values

    def sums(self, values: Any) -> Any:
        """The sum of each group's rows of a matrix."""
        return values

    def distinct(self, data: Input) -> Input:
        """The input with each group's first row alone."""
        return data

    def queries(self, new: Input) -> Input:
        """New rows, with their precomputed distances to the groups."""
        return new

    def lists_of_all(self, lists: Neighbors) -> Neighbors:
        """A later copy lists its first, and then that one's neighbours."""
        return lists

    def counted(self, near: Neighbors, k: int) -> Neighbors:
        """The first k of lists in which each group stands once for each of its rows.

        `near` must have k distinct rows, or all of them.
        """
        return near

    def to_plain(self) -> tuple[Integers, Integers] | None:
        return None


class Groups(Copies):
    """Those of an input that has some. Groups are in the order of their first rows."""

    def __init__(self, groups: Integers, first_rows: Integers):
        self.groups, self._first_rows = groups, first_rows
        self.n_rows, self.n_distinct = len(groups), len(first_rows)

    def to_distinct(self, values: Any) -> Any:
        return values[self._first_rows]

    def to_all(self, values: Any) -> Any:
        return values[self.groups]

    def sums(self, values: Any) -> Any:
        members = np.ones(self.n_rows, "f"), (self.groups, np.arange(self.n_rows))
        return sparse.csr_array(members) @ values

    def distinct(self, data: Input) -> Input:
        graph = data.graph and Graph(self._merged_graph(data.graph.values))
        if isinstance(data, Graph):
            values = self._merged_graph(data.values)
        elif isinstance(data, Rows):
            values = rows_of(data.values, self._first_rows)
        else:
            values = data.sample(self._first_rows).values
        return replace(data, values=values, graph=graph, numbers=self._first_rows)

    def queries(self, new: Input) -> Input:
        if isinstance(new, Graph):
            edges, shape = new.values.tocoo(), (new.n_rows, self.n_distinct)
            ends = edges.row, self.groups[edges.col]
            return Graph(_shortest(*ends, edges.data, shape))
        if isinstance(new, Rows):
            return new
        return Distances(new.values[:, self._first_rows])

    def lists_of_all(self, lists: Neighbors) -> Neighbors:
        indices = self.to_all(self._first_rows[lists.indices])
        distances, firsts = self.to_all(lists.distances), self.to_all(self._first_rows)
        later = np.flatnonzero(firsts != np.arange(self.n_rows))
        indices[later] = np.c_[firsts[later], indices[later, :-1]]
        distances[later] = np.c_[np.zeros(len(later)), distances[later, :-1]]
        return Neighbors(indices, distances, lists.unit)

    def counted(self, near: Neighbors, k: int) -> Neighbors:
        counts = self.counts[near.indices]
        taken = (k - (counts.cumsum(axis=1) - counts)).clip(0, counts).ravel()
        indices, distances = (a.repeat(taken).reshape(-1, k) for a in near[:2])
        return Neighbors(indices, distances, near.unit)

    def to_plain(self) -> tuple[Integers, Integers]:
        return self.groups, self._first_rows

    def _merged_graph(self, graph: Matrix) -> Matrix:
        edges, count = graph.tocoo(), self.n_distinct
        ends = np.array([self.groups[edges.row], self.groups[edges.col]])
        ends, lengths = ends[:, ends[0] != ends[1]], edges.data[ends[0] != ends[1]]
        # A group whose lists held only copies has the rows that chose it.
        is_turned = np.bincount(ends[0], minlength=count)[ends[1]] == 0
        rows, columns = np.hstack([ends, ends[::-1, is_turned]])
        return _shortest(
            rows, columns, np.r_[lengths, lengths[is_turned]], (count, count)
        )


def _shortest(
    rows: Integers, columns: Integers, lengths: Any, shape: tuple[int, int]
) -> Matrix:
    """A CSR graph with the shortest edge for each pair. Stored zeros are kept."""
    order = np.lexsort((lengths, columns, rows))
    pairs = rows[order].astype(np.int64) * shape[1] + columns[order]
    kept = order[np.diff(pairs, prepend=-1) > 0]
    offsets = np.searchsorted(rows[kept], np.arange(shape[0] + 1))
    return sparse.csr_array((lengths[kept], columns[kept], offsets), shape)


class Distinct(NamedTuple):
    """An input without its copies, and where they were."""

    data: Input
    copies: Copies

    @classmethod
    def of(cls, data: Input, threads: Threads) -> "Distinct":
        copies = Copies.of(first_copies(data.searched, threads))
        return cls(copies.distinct(data), copies)

    @classmethod
    def whole(cls, data: Input) -> "Distinct":
        """All rows, as if none were a copy."""
        return cls(data, Copies(data.n_rows))

    def followed_by(self, stacked: Rows, threads: Threads) -> "Distinct":
        """Our rows and then new ones. `stacked` has our distinct rows and the new."""
        first, n_old = first_copies(stacked, threads), self.data.n_rows
        first[:n_old] = np.arange(n_old)
        kept = np.flatnonzero(first == np.arange(len(first)))
        groups = np.r_[self.copies.groups, np.searchsorted(kept, first[n_old:])]
        if len(groups) == len(kept):
            return Distinct.whole(stacked)
        numbers = np.unique(groups, return_index=True)[1]
        rows = stacked.values
        rows = rows_of(rows, kept) if len(kept) < len(first) else rows
        data = Rows(rows, stacked.metric, numbers=numbers)
        return Distinct(data, Groups(groups, numbers))
