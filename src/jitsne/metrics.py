"""Ways to judge a map, from any tool, in seconds and in linear memory.

Those that take the rows `X` and their map `Y` use exact neighbours in `X`.
"""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.utils import check_random_state, check_scalar

from ._affinities import AffinitySettings
from ._input import (
    Graph,
    Input,
    Metric,
    Rows,
    checked_init,
    checked_input,
    checked_rows,
)
from ._input.memory import FEWER_NEIGHBORS, check_memory, explaining_memory_errors
from ._input.rescaling import dense
from ._neighbors import (
    Distinct,
    distance_rows,
    exact_lists,
    find_neighbors,
)
from ._objectives import ObjectiveSettings, RepulsionSettings, default_dof
from ._pipeline import Run, find_affinities, kl_of
from ._regions import checked_graph
from ._regions.gaps import Gaps
from ._runtime.threads import Threads, start_threads, thread_count
from ._runtime.types import Doubles, Integers

__all__ = [
    "density_correlation",
    "distinct_regions",
    "global_correlation",
    "kl_divergence",
    "neighbor_recall",
    "trustworthiness",
]

_Metric = str | Callable[..., float]
_Seed = int | np.random.RandomState | None
_EUCLIDEAN = Metric("euclidean", {})
_SAMPLE_SIZE = 10_000
# The neighbours of all rows are exact up to this product of rows and values, and the
# normaliser up to this many rows. Each then takes a few seconds.
_EXACT_WORK = 5e11
_EXACT_NORMALIZER_ROWS = 100_000
# The distances that one block of rows holds for ranking.
_RANKS_PER_BLOCK = 1 << 21


def neighbor_recall(
    X: Any,
    Y: Any,
    *,
    n_neighbors: int = 10,
    per_point: bool = False,
    sample_size: int | None = _SAMPLE_SIZE,
    metric: _Metric = "euclidean",
    metric_params: dict[str, Any] | None = None,
    random_state: _Seed = 0,
    n_jobs: int | None = None,
) -> Any:
    """The share of each row's nearest neighbours that are among its nearest in Y.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows, or with ``metric="precomputed"`` their distances.
    Y : array-like of shape (n_samples, n_components)
        Their map.
    n_neighbors : int, default=10
        How many neighbours to compare.
    per_point : bool, default=False
        Return every row's recall, with no sampling. Where exact search of all rows
        would take more than seconds, their neighbours in X are approximate.
    sample_size : int or None, default=10_000
        Average over at most so many random rows, whose neighbours are sought among
        all rows. None takes every row.
    metric, metric_params, n_jobs
        As in `jitsne.TSNE`.
    random_state : int, RandomState or None, default=0
        Chooses the sample.

    Returns
    -------
    float from 0 to 1, or an ndarray of shape (n_samples,) with `per_point`
    """
    data, Y = _checked(X, Y, metric, metric_params)
    n = len(Y)
    k = check_scalar(n_neighbors, "n_neighbors", Integral, min_val=1, max_val=n - 1)
    data.check_search(k)
    if per_point and sample_size not in (None, _SAMPLE_SIZE):
        raise ValueError("per_point judges every row. Drop it, or sample_size.")
    rows = _sample(n, None if per_point else sample_size, random_state)
    check_memory(len(rows), k, is_exact=False, is_fit=False)
    with explaining_memory_errors(FEWER_NEIGHBORS), start_threads(n_jobs) as threads:
        if per_point:
            true = _all_neighbors(data, k, threads)
            mapped = _all_neighbors(Rows(Y, _EUCLIDEAN), k, threads)
        else:
            true = exact_lists(data, rows, k, threads).indices
            mapped = exact_lists(Rows(Y, _EUCLIDEAN), rows, k, threads).indices
    both = np.sort(np.hstack([true, mapped]), axis=1)
    recall = (both[:, 1:] == both[:, :-1]).sum(axis=1) / k
    return recall if per_point else float(recall.mean())


def trustworthiness(
    X: Any,
    Y: Any,
    *,
    n_neighbors: int = 5,
    sample_size: int | None = 2000,
    metric: _Metric = "euclidean",
    metric_params: dict[str, Any] | None = None,
    random_state: _Seed = 0,
    n_jobs: int | None = None,
) -> float:
    """How near in X each row's neighbours in Y are (Venna and Kaski, 2001).

    It is 1 where they are all true neighbours, and about 0.5 for a random map.
    Without sampling or tied distances it equals `sklearn.manifold.trustworthiness`.

    Parameters
    ----------
    X, Y, metric, metric_params, random_state, n_jobs
        As in `neighbor_recall`. Precomputed distances must be dense.
    n_neighbors : int, default=5
        How many neighbours to judge: fewer than half of the rows.
    sample_size : int or None, default=2000
        As in `neighbor_recall`.

    Returns
    -------
    float from 0 to 1
    """
    data, Y = _checked(X, Y, metric, metric_params, needs_all_distances=True)
    n, most = len(Y), (len(Y) - 1) // 2
    k = check_scalar(n_neighbors, "n_neighbors", Integral, min_val=1, max_val=most)
    rows = _sample(n, sample_size, random_state)
    with explaining_memory_errors(FEWER_NEIGHBORS), start_threads(n_jobs) as threads:
        mapped = exact_lists(Rows(Y, _EUCLIDEAN), rows, k, threads).indices
        distances_from = distance_rows(data)

        def penalty(start: int, stop: int) -> float:
            block, total = distances_from(rows[start:stop]), 0.0
            for row, near, distances in zip(
                rows[start:stop], mapped[start:stop], block, strict=True
            ):
                distances[row] = np.inf
                ranks = [_rank(d, distances) for d in distances[near]]
                total += sum(max(rank - k, 0) for rank in ranks)
            return total

        total = sum(threads.map(penalty, len(rows), max(_RANKS_PER_BLOCK // n, 4)))
    return float(1 - 2 * total / (len(rows) * k * (2 * n - 3 * k - 1)))


def global_correlation(
    X: Any,
    Y: Any,
    *,
    sample_size: int = 1000,
    metric: _Metric = "euclidean",
    metric_params: dict[str, Any] | None = None,
    random_state: _Seed = 0,
    n_jobs: int | None = None,
) -> float:
    """The Spearman correlation of pairwise distances in X with those in Y.

    Parameters
    ----------
    X, Y, metric, metric_params, random_state, n_jobs
        As in `neighbor_recall`. Precomputed distances must be dense.
    sample_size : int, default=1000
        Use all pairs of at most so many random rows.

    Returns
    -------
    float from -1 to 1, and 0 where all distances in X or in Y are equal
    """
    data, Y = _checked(X, Y, metric, metric_params, needs_all_distances=True)
    check_scalar(sample_size, "sample_size", Integral, min_val=3)
    rows = _sample(len(Y), sample_size, random_state)
    thread_count(n_jobs)  # The sample is too small to share, so this only checks it.
    matrix = distance_rows(data.sample(rows))(np.arange(len(rows)))
    return _rank_correlation(matrix[np.triu_indices(len(rows), 1)], pdist(Y[rows]))


def density_correlation(
    X: Any,
    Y: Any,
    *,
    n_neighbors: int = 30,
    sample_size: int | None = _SAMPLE_SIZE,
    metric: _Metric = "euclidean",
    metric_params: dict[str, Any] | None = None,
    random_state: _Seed = 0,
    n_jobs: int | None = None,
) -> float:
    """The Spearman correlation of the rows' local radii in X with those in Y.

    A row's radius is its mean distance to its nearest neighbours, in each space.

    Parameters
    ----------
    X, Y, sample_size, metric, metric_params, random_state, n_jobs
        As in `neighbor_recall`.
    n_neighbors : int, default=30
        The neighbours within a radius, or all other rows where there are fewer.

    Returns
    -------
    float from -1 to 1, and 0 where all radii in X or in Y are equal
    """
    data, Y = _checked(X, Y, metric, metric_params)
    k = min(check_scalar(n_neighbors, "n_neighbors", Integral, min_val=1), len(Y) - 1)
    data.check_search(k)
    rows = _sample(len(Y), sample_size, random_state)
    check_memory(len(rows), k, is_exact=False, is_fit=False)
    with explaining_memory_errors(FEWER_NEIGHBORS), start_threads(n_jobs) as threads:
        true, mapped = (
            exact_lists(space, rows, k, threads).distances.mean(axis=1, dtype=float)
            for space in (data, Rows(Y, _EUCLIDEAN))
        )
    return _rank_correlation(true, mapped)


def kl_divergence(
    X: Any,
    Y: Any,
    *,
    perplexity: Any = 30.0,
    dof: float | None = None,
    metric: _Metric = "euclidean",
    metric_params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
) -> float:
    """t-SNE's loss for any map, over each row's ``3 * perplexity + 1`` neighbours.

    The neighbours are exact while that takes seconds (100,000 x 50), and so is the
    normaliser (100,000 rows). The loss depends on the scale of Y, so it is fair
    only between maps that were fitted with the same kernel. Unlike `kl_divergence_`,
    it counts every copy of a row.

    Parameters
    ----------
    X, Y
        As in `neighbor_recall`.
    perplexity, dof, metric, metric_params, n_jobs
        As in `jitsne.TSNE`.

    Returns
    -------
    float, not negative
    """
    data, Y = _checked(X, Y, metric, metric_params)
    dimensions = Y.shape[1]
    settings = AffinitySettings.of(Distinct.whole(data), perplexity, _search_for(data))
    dof = default_dof(dimensions) if dof is None else dof
    dof = float(check_scalar(dof, "dof", Real, min_val=0.01, max_val=1e6))
    repulsion = RepulsionSettings(exact_loss_up_to=_EXACT_NORMALIZER_ROWS)
    objective = ObjectiveSettings("kl", dof, repulsion=repulsion)
    points = checked_init(Y, Y.shape, "Y")
    remedy = "Lower the perplexity, or pass fewer rows"
    with explaining_memory_errors(remedy), start_threads(n_jobs) as threads:
        affinities = find_affinities(data, settings, 0, Run(threads))
        return kl_of(points, affinities, objective, threads)


def distinct_regions(Y: Any, labels: Any, graph: Any) -> Any:
    """Whether the data itself has a gap around each region or cluster of a map.

    A region is distinct if far fewer of the rows' neighbours lie across its border than
    across a parallel border on either side. False means "not confirmed": a real cluster
    may touch others, or have too few rows. One of up to ten rows is never confirmed,
    nor is one whose rows have many copies.

    Parameters
    ----------
    Y : array-like of shape (n_samples, n_components)
        The map. Its own gaps count for nothing, since t-SNE can make those.
    labels : array-like of shape (n_samples,)
        Each row's region, from 0, as `find_regions` or any clustering gives it. Noise
        has -1, and counts with its neighbours.
    graph : sparse matrix of shape (n_samples, n_samples)
        The distances to each row's 10 or more nearest, such as `TSNE.neighbor_graph_`.

    Returns
    -------
    ndarray of bool, of shape (labels.max() + 1,)
    """
    n, labels = checked_rows(Y, "Y").shape[0], np.asarray(labels)
    if labels.shape != (n,) or labels.dtype.kind not in "iu" or labels.max() >= n:
        raise ValueError(
            f"labels needs a whole number below {n:,} for each of the map's {n:,} "
            "rows. For other labels, pass numpy.unique(labels, return_inverse=True)[1]."
        )
    graph = checked_graph(() if graph is None else graph, n)
    return Gaps.of(graph).are_distinct(labels.astype(np.int64))


def _checked(
    X: Any,
    Y: Any,
    metric: _Metric,
    metric_params: dict[str, Any] | None,
    needs_all_distances: bool = False,
) -> tuple[Input, Any]:
    data = checked_input(X, metric, metric_params, may_estimate=True)
    Y = dense(checked_rows(Y, "Y"))
    if data.n_rows != len(Y):
        raise ValueError(
            f"X has {data.n_rows} rows and Y has {len(Y)}. Pass the map of these rows."
        )
    if needs_all_distances and isinstance(data, Graph):
        raise TypeError("This measure needs every distance. Pass X dense.")
    return data, Y


def _rank_correlation(true: Doubles, mapped: Doubles) -> float:
    if np.ptp(true) == 0 or np.ptp(mapped) == 0:
        return 0.0
    return float(spearmanr(true, mapped).statistic)


def _rank(value: float, values: Doubles) -> float:
    """The rank of `value` among `values`, from 1. Ties share their mean rank."""
    return (
        np.count_nonzero(values < value) + np.count_nonzero(values <= value) + 1
    ) / 2


def _sample(n: int, size: int | None, random_state: _Seed) -> Integers:
    if size is None or check_scalar(size, "sample_size", Integral, min_val=1) >= n:
        return np.arange(n)
    return np.sort(check_random_state(random_state).permutation(n)[:size])


def _search_for(data: Input) -> str:
    return "exact" if data.n_rows * data.values.size <= _EXACT_WORK else "auto"


def _all_neighbors(data: Input, k: int, threads: Threads) -> Integers:
    return find_neighbors(data, k, _search_for(data), 0, threads).indices
