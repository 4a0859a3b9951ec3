"""Places new rows in a fitted map (Poličar, Stražar and Zupan, 2021).

Each row minimises its own divergence from the fitted points, which stay still.
Nothing here depends on the batch: the search and the field come from the fit
alone, and each row has its own normaliser and the same number of steps.
"""

import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ._affinities import Edges, neighbors_for
from ._affinities.perplexity import conditional_probabilities
from ._input import Input, Metric, Rows
from ._input.fingerprints import row_fingerprints
from ._neighbors import Neighbors, Search, build_search, find_neighbors
from ._neighbors.kept import KEPT, kept_of
from ._objectives import Field, choose_formula, frozen_field, placing_objective
from ._optimize.loop import optimize
from ._optimize.phase import Phase
from ._pipeline import Embedding, Settings
from ._runtime.threads import SERIAL, Threads
from ._runtime.types import Floats, Integers, Matrix

# The perplexity of a new row, which no neighbour pulls back. With a higher one it is
# drawn between clusters more often, and with a lower one a single neighbour decides.
PLACING_PERPLEXITY = 5.0
# A row starts at the best placed of this many nearest neighbours. With fewer it may
# start at a stray one, and more cost time and rarely win.
_STARTS = 8
# The steps of descent. A row starts within a few units of its place, so more steps
# cost time and change little, while fewer leave it short of that place.
_STEPS = 40
# The learning rate. A row's affinities sum to 1, so it is a fifth of the rate at which
# a row starts to oscillate. A lower one would need more steps.
_RATE = 0.1
# The rows that one thread places at a time. Smaller chunks spend their time in
# Python, and larger ones leave cores idle.
_ROWS_PER_CHUNK = 2048
# The rows whose neighbours are held at once. More cost memory, and fewer make the
# threads wait for each other more often.
_ROWS_PER_SEARCH = 1 << 18
# A precomputed distance below this share of a row's median one is taken for rounding,
# and the two rows for equal. A lower share would miss rows that float32 has parted
# from themselves, and a higher one would merge rows that differ.
_SAME_ROW = 1e-4
# Up to this share of copies, the training rows count as distinct. A lower share would
# often cost a second search, and with a higher one familiar rows would look odd.
_FEW_COPIES = 0.05
# Fewer distinct rows than this can't give a score below 0.05, so their copies count.
_FEWEST_DISTINCT = 20


class FittedMap(NamedTuple):
    """All that placing needs, as plain data. Its fields are part of the pickle."""

    points: Floats
    rows: Matrix | None  # None where the distances were precomputed.
    metric: Any
    metric_arguments: dict[str, Any]
    exact_search: bool
    perplexity: float
    objective: str
    dof: float
    z_bar: float
    exaggeration: float
    scale: float = 1.0  # A power of 2 that brings the points to the kernel's units.
    neighbors: Neighbors | None = None  # Each row's nearest few, if the fit kept them.
    has_given_edges: bool = False  # True if a graph or affinities replaced the search.

    @classmethod
    def of(cls, result: Embedding, data: Input, settings: Settings) -> "FittedMap":
        """It shares the rows of `data`, until `with_own_rows` copies them."""
        affinities, objective = settings.affinities, settings.objective
        return cls(
            result.points.copy(),
            data.features,
            data.metric.name,
            data.metric.arguments,
            exact_search=affinities.search == "exact",
            perplexity=min(*affinities.perplexities, PLACING_PERPLEXITY),
            objective=objective.name,
            dof=objective.dof,
            z_bar=objective.z_bar,
            exaggeration=settings.schedule.exaggeration,
            scale=result.scale,
            neighbors=result.neighbors,
            has_given_edges=settings.has_given_edges,
        )

    def with_own_rows(self) -> "FittedMap":
        """The same map, safe from what the caller does to X later."""
        if self.rows is None:
            return self
        is_sparse = sparse.issparse(self.rows)
        rows = self.rows.copy() if is_sparse else np.array(self.rows, order="C")
        return self._replace(rows=rows)


class _Index(NamedTuple):
    field: Field
    search: Search | None
    fingerprints: Integers  # Those of the training rows, sorted and distinct.
    first_rows: Integers  # The first training row that has each fingerprint.


class Placer:
    """Places rows in one map. What it derives from the map is built at first use."""

    def __init__(self, fitted: FittedMap):
        self.fitted = fitted
        self.metric = Metric(fitted.metric, fitted.metric_arguments)
        self._formula = choose_formula(fitted.objective, fitted.dof, fitted.z_bar)
        self._k = neighbors_for(fitted.perplexity, len(fitted.points))
        self._scale = np.float32(fitted.scale)
        self._points = (
            fitted.points if fitted.scale == 1 else fitted.points * self._scale
        )
        self._lock = threading.Lock()
        self._index: _Index | None = None
        self._neighbors = fitted.neighbors
        self._distinct: Placer | None = None

    def _build_index(self, threads: Threads) -> _Index:
        fitted = self.fitted
        field = frozen_field(self._formula.pair, self._points, threads)
        if fitted.rows is None:
            return _Index(field, None, np.empty(0, np.uint64), np.empty(0, np.int64))
        rows = Rows(fitted.rows, self.metric)
        method = "exact" if fitted.exact_search else "auto"
        search = build_search(rows, self._k, method, threads)
        fingerprints = row_fingerprints(fitted.rows, threads)
        return _Index(field, search, *np.unique(fingerprints, return_index=True))

    def _built_index(self, threads: Threads) -> _Index:
        with self._lock:
            index = self._index = self._index or self._build_index(threads)
        return index

    def training_neighbors(self, threads: Threads) -> Neighbors:
        """Each training row's nearest few. They are searched if none were kept."""
        rows, k = self.fitted.rows, min(KEPT, len(self._points) - 1)
        with self._lock:
            kept = self._neighbors
            if rows is not None and (kept is None or kept.indices.shape[1] < k):
                method = "exact" if self.fitted.exact_search else "auto"
                found = find_neighbors(Rows(rows, self.metric), k, method, 0, threads)
                kept = self._neighbors = kept_of(found)
        if kept is None:
            raise ValueError(
                "This estimator has neither its training rows nor their distances. Fit "
                "it again, without graph or affinities."
            )
        return kept

    def without_copies(self, threads: Threads) -> "Placer":
        """A placer that knows each distinct training row once."""
        fitted, rows = self.fitted, np.sort(self._built_index(threads).first_rows)
        if not _FEWEST_DISTINCT <= len(rows) < (1 - _FEW_COPIES) * len(fitted.points):
            return self
        assert fitted.rows is not None
        with self._lock:
            self._distinct = self._distinct or Placer(
                fitted._replace(
                    points=fitted.points[rows], rows=fitted.rows[rows], neighbors=None
                )
            )
        return self._distinct

    def nearest(self, new: Input, k: int, threads: Threads) -> Neighbors:
        """The k training rows that are nearest to each new one."""
        search = self._built_index(threads).search
        search = search or build_search(new, k, "exact", threads)
        return search.nearest(new.values, k, threads)

    def place(self, new: Input, threads: Threads) -> Floats:
        index = self._built_index(threads)
        parts = [self._place_batch(batch, index, threads) for batch in batches_of(new)]
        return np.concatenate(parts)

    def _place_batch(self, batch: Input, index: _Index, threads: Threads) -> Floats:
        X = batch.values
        if index.search is None:
            neighbors = self.nearest(batch, self._k, threads)
            twins = _twins_by_distance(neighbors)
            new = np.flatnonzero(twins < 0)
            neighbors = Neighbors(neighbors.indices[new], neighbors.distances[new])
        else:
            twins = _twins_by_value(row_fingerprints(X, threads), index)
            new = np.flatnonzero(twins < 0)
            if len(new):
                neighbors = index.search.nearest(X[new], self._k, threads)
        places = self.fitted.points[twins]

        def settle(start: int, stop: int) -> None:
            near = neighbors.indices[start:stop], neighbors.distances[start:stop]
            places[new[start:stop]] = self._settle(*near, index.field)

        threads.map(settle, len(new), _ROWS_PER_CHUNK)
        return places

    def _settle(self, indices: Integers, distances: Any, field: Field) -> Floats:
        fitted, (n, k) = self.fitted, indices.shape
        weights, _ = conditional_probabilities(distances, (fitted.perplexity,))
        edges = Edges.allocate(np.full(n, k))
        edges.columns[: n * k] = indices.ravel()
        edges.weights[: n * k] = weights.ravel()
        objective = placing_objective(self._formula, edges, self._points, field)
        points = _most_central(self._points[indices], weights)
        rate = _RATE / fitted.exaggeration
        phase = Phase(_STEPS, rate, 0.5, fitted.exaggeration, is_checked=False)
        optimize(objective, points, [phase], SERIAL)
        return points / self._scale


def batches_of(new: Input) -> Iterator[Input]:
    for start in range(0, new.n_rows, _ROWS_PER_SEARCH):
        yield replace(new, values=new.values[start : start + _ROWS_PER_SEARCH])


def _most_central(near: Floats, weights: Floats) -> Floats:
    """For each row, the place of the neighbour that lies nearest to its other ones.

    `near` is (rows, k, axes). The neighbours' mean could lie between two clusters.
    """
    starts = near[:, :_STARTS]
    d2 = sum(
        (starts[:, :, None, axis] - near[:, None, :, axis]) ** 2
        for axis in range(near.shape[2])
    )
    costs = (weights[:, None] * np.log1p(d2)).sum(axis=2)
    costs[weights[:, :_STARTS] == 0] = np.inf
    return starts[np.arange(len(near)), costs.argmin(axis=1)]


def _twins_by_value(fingerprints: Integers, index: _Index) -> Integers:
    """For each row, the first training row that equals it, or -1."""
    at = np.searchsorted(index.fingerprints, fingerprints) % len(index.fingerprints)
    return np.where(index.fingerprints[at] == fingerprints, index.first_rows[at], -1)


def _twins_by_distance(neighbors: Neighbors) -> Integers:
    """For each row, the first training row at no distance from it, or -1."""
    finite = np.where(np.isfinite(neighbors.distances), neighbors.distances, 0)
    typical = np.median(finite, axis=1, keepdims=True)
    is_twin = neighbors.distances <= _SAME_ROW * typical
    first = np.where(is_twin, neighbors.indices, np.iinfo(np.int32).max).min(axis=1)
    return np.where(is_twin.any(axis=1), first, -1)
