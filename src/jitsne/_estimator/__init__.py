"""The scikit-learn estimator: parameters and fitted attributes, and no numerics.

Stored estimators name `jitsne._estimator.TSNE`, so the class is defined here.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    _fit_context,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._affinities import AnyAffinities
from .._input import Input, checked_input, checked_queries, holds_distances
from .._input.memory import explaining_memory_errors, remedy_for_fit
from .._pipeline import Embedding, Settings, fit_map
from .._placement import FittedMap, Placer
from .._reporting import Reporter
from .._runtime.threads import Threads, start_threads
from .callbacks import CallbackSupport, FitTask
from .parameters import CONSTRAINTS, check_combinations, resolve
from .storage import from_state, to_state


class TSNE(
    CallbackSupport,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    BaseEstimator,
):
    """t-distributed stochastic neighbour embedding: a map that keeps neighbours near.

    A drop-in for `sklearn.manifold.TSNE`, whose parameters are the first 15.

    Parameters
    ----------
    n_components : int, default=2
        Dimensions of the map. More than 3 need ``method="exact"``.
    perplexity : float, list of float or "auto", default=30.0
        The effective number of neighbours of each row, less than the number of
        rows. A list averages the affinities of several scales. "auto" is 30, or a
        third of the other rows where that is less.
    early_exaggeration : float, default=12.0
        Factor on the attraction in the early phase, where clusters form.
    learning_rate : float or "auto", default="auto"
        Step size. A number selects the classic schedule, unless `schedule` is given.
    max_iter : int, default=1000
        At least 250. On large input the fast schedule runs about a third of it.
    n_iter_without_progress : int, default=300
        A late phase ends after so many iterations without a lower loss.
    min_grad_norm : float, default=1e-7
        A phase ends at a gradient this small. Both are checked every 50 iterations.
    metric : str or callable, default="euclidean"
        A metric of `sklearn.metrics.pairwise_distances`, or "precomputed" if X is
        a matrix or a sparse graph of distances. Distances are squared.
    metric_params : dict, optional
        Keyword arguments of the metric.
    init : {"pca", "random"} or ndarray of shape (n_samples, n_components), \
default="pca"
        The initial map. "pca" can't serve precomputed distances. An array may be in
        any units: one too large or too small to be a map of X is rescaled.
    verbose : int, default=0
        1 prints the stages, and 2 the loss at each check too.
    random_state : int, RandomState or None, default=None
        One seed gives one map on one machine, whatever `n_jobs` is.
    method : {"auto", "barnes_hut", "fft", "exact"}, default="auto"
        How repulsion is summed. "auto" takes the fastest of all pairs, the tree
        and the mesh as the map grows. "fft" is the mesh, for 2-D maps. "exact" has
        dense affinities and costs O(n^2) in time and memory.
    angle : float, default=0.5
        The tree's accuracy, from exact at 0 to coarse at 1. Another value than the
        default makes "auto" use the tree.
    n_jobs : int, optional
        Threads for the whole fit. None is every core that the process may use, up
        to ``OMP_NUM_THREADS``; -1 is every core, and -2 all but one.
    schedule : {"auto", "fast", "classic"}, default="auto"
        "classic" is scikit-learn's. "fast" grows the map directly, and is what
        "auto" means while ``learning_rate="auto"``.
    neighbors : {"auto", "exact", "pynndescent"}, default="auto"
        The neighbour search. "auto" is approximate on large input.
    objective : {"kl", "bce", "sne"}, default="kl"
        t-SNE's KL divergence, the binary cross-entropy of neighbours against noise,
        or the original SNE, which needs ``method="exact"``.
    compactness : float, default=0.0
        For "bce": from t-SNE-like maps at 0 to compact, UMAP-like ones at 1.
    exaggeration : float, default=1.0
        Factor on the attraction after the early phase. More gives tighter clusters.
    dof : float, optional
        Degrees of freedom of the map's kernel. Fewer give heavier tails and finer
        clusters. The default is ``max(n_components - 1, 1)``.
    warm_start : bool, default=False
        Continue from `embedding_`, with no early phase. The affinities are kept,
        and computed again if X or one of their parameters has changed.
    progress : bool or "auto", default="auto"
        Show a progress bar. "auto" does so in a terminal or notebook, once a fit
        has run for three seconds, unless `verbose` is set.
    n_iter : int, optional
        The name of `max_iter` before scikit-learn 1.5. It gives a FutureWarning.

    Attributes
    ----------
    embedding_ : float32 ndarray of shape (n_samples, n_components)
        The map.
    kl_divergence_ : float
        t-SNE's KL divergence of that map, without exaggeration, for any objective.
    loss_ : float
        The value of the objective on that map, without exaggeration.
    loss_curve_ : ndarray of shape (n_checks, 2)
        The iteration and the loss, at each check and at the end of each phase.
    n_iter_ : int
        The last iteration of this fit, counted from zero.
    learning_rate_ : float
        The learning rate of the late phase.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> TSNE(random_state=0).fit_transform(load_iris().data).shape
    (150, 2)
    """

    _parameter_constraints = CONSTRAINTS
    embedding_: NDArray[np.float32]

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: float | Sequence[float] | str = 30.0,
        early_exaggeration: float = 12.0,
        learning_rate: float | str = "auto",
        max_iter: int = 1000,
        n_iter_without_progress: int = 300,
        min_grad_norm: float = 1e-7,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: dict[str, Any] | None = None,
        init: str | NDArray[Any] = "pca",
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        method: str = "auto",
        angle: float = 0.5,
        n_jobs: int | None = None,
        schedule: str = "auto",
        neighbors: str = "auto",
        objective: str = "kl",
        compactness: float = 0.0,
        exaggeration: float = 1.0,
        dof: float | None = None,
        warm_start: bool = False,
        progress: bool | str = "auto",
        n_iter: int | str = "deprecated",
    ):
        self.n_components = n_components
        self.perplexity = perplexity
        self.early_exaggeration = early_exaggeration
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.n_iter_without_progress = n_iter_without_progress
        self.min_grad_norm = min_grad_norm
        self.metric = metric
        self.metric_params = metric_params
        self.init = init
        self.verbose = verbose
        self.random_state = random_state
        self.method = method
        self.angle = angle
        self.n_jobs = n_jobs
        self.schedule = schedule
        self.neighbors = neighbors
        self.objective = objective
        self.compactness = compactness
        self.exaggeration = exaggeration
        self.dof = dof
        self.warm_start = warm_start
        self.progress = progress
        self.n_iter = n_iter

    def fit(self, X: Any, y: Any = None, *, graph: Any = None) -> Self:
        """Map the rows of X. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or with ``metric="precomputed"`` their distances.
        y : None
            Ignored.
        graph : sparse matrix of shape (n_samples, n_samples), optional
            Distances to each row's neighbours, in place of the search. A row's
            perplexity is capped at its number of neighbours. See `neighbor_graph`.

        Returns
        -------
        self
        """
        before = dict(vars(self))
        try:
            with explaining_memory_errors(remedy_for_fit(self.method == "exact")):
                self._fit(X, graph)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, graph: Any = None
    ) -> NDArray[np.float32]:
        """Map the rows of X, and return the map.

        Parameters
        ----------
        X, y, graph
            As in `fit`.

        Returns
        -------
        float32 ndarray of shape (n_samples, n_components)
        """
        return self.fit(X, graph=graph).embedding_

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Place new rows in the fitted map, which doesn't move.

        A row's place doesn't depend on the other rows of the call. A row equal to
        a training row gets the place of the first such row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_new, n_features)
            The rows, or with ``metric="precomputed"`` their distances to the
            training rows.

        Returns
        -------
        float32 ndarray of shape (n_new, n_components)
        """
        check_is_fitted(self, "embedding_")
        check = partial(validate_data, self, reset=False)
        new = checked_queries(X, self._placer.metric, check)
        remedy = "Pass fewer rows at a time, or fit a smaller sample"
        with explaining_memory_errors(remedy), start_threads(self.n_jobs) as threads:
            return self._placer.place(new, threads)

    @_fit_context(prefer_skip_nested_validation=False)
    def _fit(self, X: Any, graph: Any) -> None:
        check_combinations(self)
        data = checked_input(
            X,
            self.metric,
            self.metric_params,
            graph=graph,
            may_estimate=self.method == "exact",
            check=partial(validate_data, self),
        )
        settings = resolve(self, data)
        rng = check_random_state(self.random_state)
        reporter = Reporter(data.n_rows, self.verbose, self.progress)
        with closing(reporter), start_threads(self.n_jobs) as threads:
            task = FitTask(self, data.values)
            watch = task.watcher(partial(_fitted, data, settings))
            key, affinities = self._kept_affinities(data, settings, threads)
            result, affinities = fit_map(
                data, settings, rng, threads, reporter, watch, affinities
            )
        kept = {"_affinities_key": key, "_affinities": affinities if key else None}
        del affinities  # This makes room for the copy of X.
        self._set_or_remove(_fitted(data, settings, result, copy_rows=True) | kept)
        task.end()

    def _set_or_remove(self, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            if value is None:
                self.__dict__.pop(name, None)
            else:
                setattr(self, name, value)

    def _kept_affinities(
        self, data: Input, settings: Settings, threads: Threads
    ) -> tuple[str | None, AnyAffinities | None]:
        """With `warm_start`, this fit's key, and the kept affinities if they match."""
        if not self.warm_start:
            return None, None
        key, metric = settings.affinities.key(data, threads), data.searched.metric.name
        if key != vars(self).get("_affinities_key"):
            return key, None
        is_other_callable = callable(metric) and metric is not self._placer.metric.name
        return key, None if is_other_callable else self._affinities

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = holds_distances(self.metric)
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return to_state(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(from_state(state, TSNE().get_params()))
        self._adopt_stored_callbacks()


def _fitted(
    data: Input, settings: Settings, result: Embedding, copy_rows: bool = False
) -> dict[str, Any]:
    """The attributes of an estimator whose fit ends at this map."""
    fitted = FittedMap.of(result.points, data, settings)
    return {
        "embedding_": result.points,
        "n_iter_": result.iterations - 1,
        "kl_divergence_": result.kl_divergence,
        "loss_": result.loss,
        "loss_curve_": np.reshape(result.loss_curve, (-1, 2)),
        "learning_rate_": settings.schedule.learning_rate,
        "_placer": Placer(fitted.with_own_rows() if copy_rows else fitted),
    }
