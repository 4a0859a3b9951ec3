"""The public neighbour graph and affinities."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, validate_params

from ._affinities import Affinities, AffinitySettings
from ._estimator.parameters import CONSTRAINTS
from ._input import checked_input
from ._input.memory import (
    FEWER_NEIGHBORS,
    check_memory,
    explaining_memory_errors,
    remedy_for_fit,
)
from ._input.records import refuse_idle_search
from ._neighbors import Distinct, find_neighbors
from ._pipeline import Run, find_affinities, search_seed
from ._runtime.threads import start_threads

_SHARED = ("metric", "metric_params", "neighbors", "random_state", "n_jobs")


@validate_params(
    {
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        **{name: CONSTRAINTS[name] for name in _SHARED},
    },
    prefer_skip_nested_validation=False,
)
def neighbor_graph(
    X: Any,
    n_neighbors: int = 91,
    *,
    metric: str | Callable[..., float] = "euclidean",
    metric_params: dict[str, Any] | None = None,
    neighbors: str = "auto",
    random_state: int | np.random.RandomState | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Search once, for many calls of ``TSNE.fit(X, graph=...)``.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows.
    n_neighbors : int, default=91
        Neighbours of each row, or all other rows where there are fewer. A fit uses
        up to ``3 * perplexity + 1``, so the default serves perplexities up to 30.
    metric, metric_params, neighbors, random_state, n_jobs
        As in `TSNE`, except that "auto" stays exact on somewhat more rows.

    Returns
    -------
    scipy.sparse.csr_matrix of shape (n_samples, n_samples)
        Each row's distances to its neighbours, nearest first, without itself.
    """
    data = checked_input(X, metric, metric_params)
    refuse_idle_search(data, neighbors)
    k = min(int(n_neighbors), data.most_neighbors)
    data.check_search(k)
    check_memory(data.n_rows, k, is_exact=False, is_fit=False)
    seed = search_seed(check_random_state(random_state))
    with explaining_memory_errors(FEWER_NEIGHBORS), start_threads(n_jobs) as threads:
        return find_neighbors(data, k, neighbors, seed, threads).to_graph()


@validate_params(
    {name: CONSTRAINTS[name] for name in ("perplexity", *_SHARED)},
    prefer_skip_nested_validation=False,
)
def affinity_matrix(
    X: Any,
    perplexity: float | Sequence[float] | str = 30.0,
    *,
    metric: str | Callable[..., float] = "euclidean",
    metric_params: dict[str, Any] | None = None,
    neighbors: str = "auto",
    random_state: int | np.random.RandomState | None = None,
    n_jobs: int | None = None,
) -> Any:
    """t-SNE's affinities P, to change or mix for ``TSNE.fit(X, affinities=...)``.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows.
    perplexity, metric, metric_params, neighbors, random_state, n_jobs
        As in `TSNE`.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_samples, n_samples)
        It is symmetric, and sums to 1.
    """
    data = checked_input(X, metric, metric_params)
    settings = AffinitySettings.of(Distinct.whole(data), perplexity, neighbors)
    seed, remedy = search_seed(check_random_state(random_state)), remedy_for_fit(False)
    with explaining_memory_errors(remedy), start_threads(n_jobs) as threads:
        found = find_affinities(data, settings, seed, Run(threads))
    assert isinstance(found, Affinities)
    return found.to_csr()
