"""Places new rows in a fitted map (Poličar, Stražar and Zupan, 2021).

Each row minimises its own divergence from the fitted points, which stay still.
Nothing here depends on the batch: the search and the field come from the fit
alone, and each row has its own normaliser and the same number of steps.
"""

import math
import threading
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ._affinities import Edges
from ._affinities.perplexity import conditional_probabilities
from ._input.fingerprints import row_fingerprints
from ._neighbors import Metric, Neighbors, Search, build_search
from ._objectives.forces.all_pairs import Field
from ._objectives.forces.attraction import add_attraction
from ._objectives.forces.pair_kernels import Gaussian, Logistic, PairKernel, student
from ._objectives.forces.repeller import frozen_field
from ._objectives.formulas import fixed_normalizer
from ._optimize.loop import Evaluation, Phase, optimize
from ._runtime.threads import SERIAL, Threads
from ._runtime.types import Floats, Integers, Matrix, axes_of
from ._settings import Settings, neighbors_for

# A new row has no neighbours pulling back, and a narrow Gaussian holds it in the
# right cluster more often than the fit's own.
PLACING_PERPLEXITY = 5.0
_STARTS = 8  # A row starts at the best placed of this many nearest neighbours.
_STEPS = 40  # A row starts within a few units of its place.
_RATE = 0.1  # A row's affinities sum to 1, so this is a fifth of the stable limit.
_ROWS_PER_CHUNK = 2048
_ROWS_PER_SEARCH = 1 << 18  # Bounds the memory of one call.
_SAME_ROW = 1e-4  # A precomputed distance this small, against the others, is rounding.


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

    @classmethod
    def of(cls, points: Floats, rows: Matrix | None, settings: Settings) -> "FittedMap":
        affinities, objective = settings.affinities, settings.objective
        return cls(
            points.copy(),
            rows,
            affinities.metric.name,
            affinities.metric.arguments,
            exact_search=affinities.search == "exact",
            perplexity=min(*affinities.perplexities, PLACING_PERPLEXITY),
            objective=objective.name,
            dof=objective.dof,
            z_bar=fixed_normalizer(len(points), objective.compactness),
            exaggeration=settings.schedule.exaggeration,
        )

    @property
    def pair(self) -> PairKernel:
        if self.objective == "sne":
            return Gaussian()
        pair = student(self.dof)
        return Logistic(pair) if self.objective == "bce" else pair


class _Index(NamedTuple):
    field: Field
    search: Search | None
    fingerprints: Integers  # Sorted and distinct.
    first_rows: Integers  # The first training row with each.


class Placer:
    """Places rows in one map. What it derives from the map is built at first use."""

    def __init__(self, fitted: FittedMap):
        self.fitted = fitted
        self._metric = Metric(fitted.metric, fitted.metric_arguments)
        self._k = neighbors_for(fitted.perplexity, len(fitted.points))
        self._lock = threading.Lock()
        self._index: _Index | None = None

    def _build_index(self, threads: Threads) -> _Index:
        fitted = self.fitted
        field = frozen_field(fitted.pair, fitted.points, threads)
        if fitted.rows is None:
            return _Index(field, None, np.empty(0, np.uint64), np.empty(0, np.int64))
        exact = fitted.exact_search
        search = build_search(fitted.rows, self._metric, self._k, exact, threads)
        fingerprints = row_fingerprints(fitted.rows, threads)
        return _Index(field, search, *np.unique(fingerprints, return_index=True))

    def place(self, X: Matrix, threads: Threads) -> Floats:
        with self._lock:
            index = self._index = self._index or self._build_index(threads)
        parts = [
            self._place_batch(X[start : start + _ROWS_PER_SEARCH], index, threads)
            for start in range(0, X.shape[0], _ROWS_PER_SEARCH)
        ]
        return np.concatenate(parts)

    def _place_batch(self, X: Matrix, index: _Index, threads: Threads) -> Floats:
        if index.search is None:
            search = build_search(X, self._metric, self._k, True, threads)
            neighbors = search.nearest(X, self._k, threads)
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

        def objective(points: Floats, phase: Phase) -> Evaluation:
            gradient, potential = field.at(points, SERIAL)
            if fitted.objective == "bce":
                gradient *= np.float32(len(fitted.points) / fitted.z_bar)
            else:
                gradient /= np.maximum(potential, np.float32(1e-20))[:, None]
            add_attraction(
                fitted.pair,
                axes_of(points),
                edges,
                points,
                fitted.points,
                2.0 * phase.exaggeration,
                gradient,
                -2.0,
                gradient,
                0,
                n,
            )
            return Evaluation(gradient, loss=lambda: math.nan)

        points = _most_central(fitted.points[indices], weights)
        phase = Phase(_STEPS, _RATE / fitted.exaggeration, 0.5, fitted.exaggeration)
        optimize(objective, points, [phase], SERIAL)
        return points


def _most_central(near: Floats, weights: Floats) -> Floats:
    """Of each row's neighbours (rows, k, axes), the place that suits the others best.

    Their mean could lie in the void between two clusters.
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


def own_copy(X: Matrix) -> Matrix:
    """The training rows, safe from what the caller does to X later."""
    return X.copy() if sparse.issparse(X) else np.array(X, order="C")
