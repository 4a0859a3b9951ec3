"""The index of a map's rows: it finds the nearest of them, and the equal ones."""

import threading
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import numpy as np

from .._input import Distances, Input, Metric, Rows
from .._input.fingerprints import row_fingerprints
from .._input.mapped import Seal, is_mapped
from .._input.rescaling import block_rows
from .._neighbors import Copies, Neighbors, Search, build_search, find_neighbors
from .._neighbors.precision import remeasured
from .._pipeline import SHORT_LIST
from .._runtime.threads import SERIAL, Threads
from .._runtime.types import Doubles, Integers, Matrix

# The new rows whose neighbours are held at once.
_ROWS_PER_SEARCH = 1 << 18
# A batch is copied, so one of rows in a file has at most this many blocks.
_MAPPED_BLOCKS = 16
# A precomputed distance below this share of a row's median one is taken for rounding,
# and the two rows for equal. A guess.
_SAME_ROW = 1e-4
# The random rows to which a row's typical distance is measured.
_LANDMARKS = 63

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    """A value that is made once, at its first use, even if several threads ask."""

    def __init__(self) -> None:
        self._value: Value | None = None
        self._lock = threading.Lock()

    def get(self, make: Callable[[], Value]) -> Value:
        with self._lock:
            if self._value is None:
                self._value = make()
            return self._value


def short_lists_of_distances(data: Input, threads: Threads) -> Neighbors | None:
    """Those of precomputed distances, which an index doesn't keep to search later."""
    if data.features is not None:
        return None
    k = min(SHORT_LIST, data.n_rows - 1)
    return find_neighbors(data, k, "exact", 0, threads).truncated(k)


def _landmarks(n: int) -> Integers:
    return np.sort(np.random.default_rng(1).permutation(n)[:_LANDMARKS])


def typical_of_distances(data: Input) -> Doubles | None:
    """Each row's median distance to the landmarks, from a dense matrix of distances."""
    if not isinstance(data, Distances):
        return None
    return np.median(
        data.values[:, _landmarks(data.values.shape[1])].astype(float), axis=1
    )


class RowIndex:
    """Of the distinct rows. What it derives from them is built at first use."""

    def __init__(
        self,
        rows: Matrix | None,
        copies: Copies,
        metric: Metric,
        method: str,
        k: int,
        short_lists: Neighbors | None = None,
        typical: Doubles | None = None,
        seal: Seal | None = None,
    ):
        """`rows` is None for precomputed distances. The search is tuned for `k`."""
        self.rows, self.copies, self.metric, self._k = rows, copies, metric, k
        self.seal = seal  # For rows in a file, which may change after the fit.
        # pynndescent takes no new rows, and would compile for a minute.
        self.method = "exact" if method == "exact" else "auto"
        # Each row's nearest few, as the fit found them.
        self.kept_lists = short_lists
        # For a dense matrix of distances, what `typical_of_distances` gave.
        self.kept_typical = typical
        self._search: Lazy[Search] = Lazy()
        # What `novelty.py` measures on these rows.
        self.scorer: Lazy[Callable[[Input, Threads], Doubles]] = Lazy()
        self._short_lists: Lazy[Neighbors] = Lazy()
        self._measured_lists: Lazy[Neighbors] = Lazy()
        self._fingerprints: Lazy[tuple[Integers, Integers]] = Lazy()

    def is_intact(self, threads: Threads) -> bool:
        """False if the rows are in a file that has changed. It reads them all."""
        return self.seal is None or self.seal.fits(self.rows, threads)

    def check_rows(self, threads: Threads = SERIAL) -> None:
        if not self.is_intact(threads):
            raise ValueError(
                "The memory-mapped file of the training rows has changed or was closed "
                "since the fit. Restore it, or fit again. To be free of the file, fit "
                "np.array(X), or pickle the estimator before the file changes."
            )

    def batches(self, new: Input) -> Iterator[Input]:
        """The new rows, in the form that the other methods take."""
        step = _ROWS_PER_SEARCH
        if is_mapped(new.features):
            step = min(step, _MAPPED_BLOCKS * block_rows(new.values))
        for start in range(0, new.n_rows, step):
            yield self.copies.queries(new.take(slice(start, start + step)))

    def nearest(self, new: Input, k: int, threads: Threads) -> Neighbors:
        """The k rows that are nearest to each new one."""
        if self.rows is None:
            search = build_search(new, k, "exact", threads)
        else:
            rows = Rows(self.rows, self.metric)
            search = self._search.get(
                lambda: build_search(rows, self._k, self.method, threads)
            )
        return search.nearest(new.values, k, threads)

    def short_lists(self, threads: Threads) -> Neighbors:
        """Each row's nearest few. They are searched if the fit kept none."""
        kept = self.kept_lists
        if self.rows is not None:
            rows = Rows(self.rows, self.metric)
            k = min(SHORT_LIST, rows.n_rows - 1)
            if kept is None or kept.indices.shape[1] < k:
                return self._short_lists.get(
                    lambda: find_neighbors(rows, k, self.method, 0, threads).truncated(
                        k
                    )
                )
        if kept is None:
            raise ValueError(
                "This estimator has neither its training rows nor their distances. Fit "
                "it again."
            )
        return kept

    def measured_lists(self, threads: Threads) -> Neighbors:
        """`short_lists`, without the rounding that a fit's search allows itself."""

        def measure() -> Neighbors:
            self.check_rows(threads)
            lists = self.short_lists(threads)
            if self.rows is None:
                return lists
            return remeasured(lists, Rows(self.rows, self.metric), threads)

        return self._measured_lists.get(measure)

    def sample(self, rows: Integers) -> Rows | None:
        return None if self.rows is None else Rows(self.rows[rows], self.metric)

    def typical_distances(self, new: Input, unit: float, threads: Threads) -> Doubles:
        """Each new row's median distance to some of ours, in `unit`. 1 if unknown."""
        if self.rows is not None:
            some = Rows(self.rows[_landmarks(self.rows.shape[0])], self.metric)
            search = build_search(some, some.n_rows, "exact", threads)
            found = search.nearest(new.values, some.n_rows, threads)
            return np.median(found.distances, axis=1).astype(float) * (
                found.unit / unit
            )
        if self.kept_typical is None:
            return np.ones(new.n_rows)
        typical = typical_of_distances(new)
        if typical is None:  # A sparse graph has no long distances.
            typical = np.full(new.n_rows, np.median(self.kept_typical))
        return typical / unit

    def own_typical_distances(
        self, rows: Integers, unit: float, threads: Threads
    ) -> Doubles:
        if sample := self.sample(rows):
            return self.typical_distances(sample, unit, threads)
        return (
            np.ones(len(rows))
            if self.kept_typical is None
            else self.kept_typical[rows] / unit
        )

    def equal_or_nearest(
        self, new: Input, threads: Threads
    ) -> tuple[Integers, Neighbors | None]:
        """For each new row, ours that equals it or -1, and the others' neighbours."""
        if self.rows is None:
            near = self.nearest(new, self._k, threads)
            finite = np.where(np.isfinite(near.distances), near.distances, 0)
            is_other = near.distances[:, 0] > _SAME_ROW * np.median(finite, axis=1)
            others = Neighbors(near.indices[is_other], near.distances[is_other])
            return np.where(
                is_other, -1, near.indices[:, 0]
            ), others if is_other.any() else None
        known, rows = self._fingerprints.get(
            lambda: np.unique(row_fingerprints(self.rows, threads), return_index=True)
        )
        fingerprints = row_fingerprints(new.values, threads)
        at = np.searchsorted(known, fingerprints) % len(known)
        equal = np.where(known[at] == fingerprints, rows[at], -1)
        if not len(unknown := np.flatnonzero(equal < 0)):
            return equal, None
        return equal, self.nearest(new.take(unknown), self._k, threads)
