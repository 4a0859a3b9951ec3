"""Approximate search by pynndescent (Dong, Moses and Li, 2011), for any metric.

It takes a minute to import and compile, so nothing imports it until it runs.
"""

import threading
import warnings
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from scipy import sparse

from ..._input.metric import Metric
from ..._input.rescaling import Frame, compact_copy, dense
from ..._input.rounding import is_rounding
from ..._runtime.threads import Report, Threads
from ..._runtime.types import Matrix
from ..geometry import Geometry
from ..result import Neighbors, Search, among_all

# numba's fallback threading layer aborts the process if two threads enter it.
_one_at_a_time = threading.Lock()


def can_descend(metric: Metric) -> bool:
    """Whether pynndescent has this metric, with these arguments."""
    if callable(metric.name):
        return bool(numba.extending.is_jitted(metric.name))
    return metric.name == "minkowski" or "w" not in metric.arguments


def _translate(X: Matrix, metric: Metric) -> tuple[Matrix, Metric, float]:
    """Convert the rows and the metric to the form that pynndescent takes.

    It works in float32, so rows are centred and scaled where the metric allows. Returns
    the rows, the metric with pynndescent's argument names, and the factor that takes
    its distances back to the units of X.
    """
    name, arguments = metric
    if metric.facts.is_boolean:
        return (X != 0).astype(np.float32), metric, 1.0
    if not metric.facts.is_norm and name not in ("seuclidean", "mahalanobis"):
        return X.astype(np.float32), metric, 1.0
    frame = Frame.around(X)
    points = frame.apply(X)
    if name == "seuclidean":
        variances = np.asarray(arguments["V"]) * frame.scale**2
        return points, Metric(name, {"sigma": variances.astype(np.float32)}), 1.0
    if name == "mahalanobis":
        inverse = np.asarray(arguments["VI"]) / frame.scale**2
        return points, Metric(name, {"vinv": inverse.astype(np.float32)}), 1.0
    if name == "minkowski":
        power = arguments.get("p", 2)
        if arguments.get("w") is not None:
            points *= np.asarray(arguments["w"]) ** (1 / power)
        metric = Metric(name, {"p": power})
    return points, metric, 1 / frame.scale


def _descend(
    points: Matrix, metric: Metric, k: int, seed: int, threads: Threads
) -> Any:
    with _one_at_a_time, warnings.catch_warnings():
        # Importing pynndescent may change numba's threading layer for the whole
        # process, so the setting is put back.
        layer = numba.config.THREADING_LAYER
        import pynndescent

        numba.config.THREADING_LAYER = layer
        warnings.filterwarnings("ignore", "Failed to correctly find n_neighbors")
        return pynndescent.NNDescent(
            compact_copy(points, np.float32) if sparse.issparse(points) else points,
            metric=metric.name,
            metric_kwds=metric.arguments,
            n_neighbors=k + 1,
            random_state=seed,
            n_jobs=min(threads.count, numba.config.NUMBA_NUM_THREADS),
        ).neighbor_graph


def _approximate(
    X: Matrix, metric: Metric, k: int, seed: int, threads: Threads
) -> Neighbors:
    """Each row's k neighbours. Infinite distances pad a row that found too few."""
    if not metric.facts.is_sparse_in_descent:
        X = dense(X)
    # pynndescent's cosine distance stops at 1, so it could not rank rows that are more
    # than a right angle apart. Euclidean distance between unit vectors can.
    if metric.facts.scan == "squares":
        geometry = Geometry(X, metric, is_sparse=sparse.issparse(X))
        euclidean = Metric("euclidean", {})
        indices, distances = _descend(geometry.points(X), euclidean, k, seed, threads)
        distances, unit = geometry.distances(distances**2), geometry.unit
    else:
        points, metric, unit = _translate(X, metric)
        indices, distances = _descend(points, metric, k, seed, threads)
    if (lowest := distances.min()) < 0 and is_rounding(lowest, distances):
        distances = np.maximum(distances, 0)
    distances = np.where((indices >= 0) & (distances >= 0), distances, np.inf)
    rows = np.arange(X.shape[0])
    # pynndescent lists each row as its own first neighbour, and may list it again among
    # its duplicates. An infinite distance sorts both entries to the end.
    indices[:, 0], distances[:, 0] = -1, np.inf
    distances[indices == rows[:, None]] = np.inf
    ranks = distances.argsort(axis=1, kind="stable")[:, :k]
    indices = np.take_along_axis(indices, ranks, axis=1)
    return Neighbors(indices, np.take_along_axis(distances, ranks, axis=1), unit)


class DescentSearch:
    """A search of the rows among themselves. It takes no queries."""

    def __init__(
        self, X: Matrix, metric: Metric, seed: int, exact: Callable[[], Search]
    ):
        """`exact` builds the search for rows that get fewer than k neighbours."""
        if not can_descend(metric):
            raise ValueError(
                "neighbors='pynndescent' takes no weights in metric_params, and a "
                "callable metric only if numba has compiled it. Use neighbors='exact'."
            )
        self._X, self._metric, self._seed, self._exact = X, metric, seed, exact

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        threads: Threads,
        report: Report | None = None,
    ) -> Neighbors:
        assert queries is None
        found = _approximate(self._X, self._metric, k, self._seed, threads)
        short = np.flatnonzero(np.isinf(found.distances[:, -1]))
        if len(short):
            exact = among_all(self._exact(), self._X, short, k, threads)
            found.indices[short] = exact.indices
            found.distances[short] = exact.distances * (exact.unit / found.unit)
        return found
