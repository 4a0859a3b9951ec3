"""The scikit-learn estimator: parameters and fitted attributes, and no numerics.

Stored estimators name `jitsne._estimator.TSNE`, so the class is defined here.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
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

from .._fitted import Earlier, FittedMap, KeptAffinities, MapWatcher, fit
from .._input import Input, checked_input, checked_queries, holds_distances
from .._input.memory import explaining_memory_errors, remedy_for_fit
from .._pipeline import Run
from .._reporting import Reporter
from .._runtime.threads import Threads, start_threads
from .._runtime.types import Matrix
from .callbacks import CallbackSupport
from .parameters import CONSTRAINTS, Parameters
from .storage import from_state, to_state


def _attributes_of(fitted: FittedMap) -> dict[str, Any]:
    """Those of an estimator that has just made this map."""
    assert fitted.origin
    embedding, settings = fitted.origin
    labels = settings.reweighting.labels
    return {
        "embedding_": fitted.points.copy(),
        "n_iter_": embedding.iterations - 1,
        "kl_divergence_": embedding.kl_divergence,
        "loss_": embedding.loss,
        "loss_curve_": np.reshape(embedding.loss_curve, (-1, 2)),
        "learning_rate_": settings.schedule.learning_rate,
        "_labels": labels and tuple(labels),
        "_map": fitted,
    }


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
        Dimensions of the map. More than 10 need ``method="exact"``.
    perplexity : float, list of float or "auto", default=30.0
        The effective number of neighbours of each row, less than the number of
        rows. A list averages the affinities of several scales. "auto" is 30, or a
        third of the other rows where that is less.
    early_exaggeration : float, default=12.0
        Factor on the attraction in the early phase, where clusters form. The fast
        schedule needs less, and takes a power of it: 3 for the default.
    learning_rate : float or "auto", default="auto"
        Step size. A number selects the classic schedule, unless `schedule` is given.
    max_iter : int, default=1000
        At least 250. On large input the fast schedule runs about a tenth of it.
    n_iter_without_progress : int, default=300
        A late phase ends after so many iterations without a lower loss.
    min_grad_norm : float, default=1e-7
        A phase ends at a gradient this small. Both are checked every 50 iterations.
    metric : str or callable, default="euclidean"
        A metric of `sklearn.metrics.pairwise_distances`, or "precomputed" if X is
        a matrix or a sparse graph of distances. Distances are squared.
    metric_params : dict, optional
        Keyword arguments of the metric.
    init : {"pca", "spectral", "random"} or ndarray, default="pca"
        The initial map. "spectral" is the affinities' Laplacian eigenmap, which unlike
        "pca" serves precomputed distances. An array of shape (n_samples, n_components)
        may be in any units. A finished map of X is continued at its size.
    verbose : int, default=0
        1 prints the stages, and 2 the loss at each check too.
    random_state : int, RandomState or None, default=None
        One seed gives one map on one machine, whatever `n_jobs` is.
    method : {"auto", "barnes_hut", "fft", "exact"}, default="auto"
        How repulsion is summed. "auto" takes the fastest of all pairs, the tree
        and the mesh as the map grows, and samples pairs beyond 3 dimensions. "fft" is
        the mesh, for 2-D maps. "exact" costs O(n^2) in time and memory.
    angle : float, default=0.5
        The tree's accuracy, from exact at 0 to coarse at 1. Another value than the
        default makes "auto" use the tree.
    n_jobs : int, optional
        Threads for the whole fit. None is every core that the process may use, up
        to ``OMP_NUM_THREADS``; -1 is every core, and -2 all but one.
    schedule : {"auto", "fast", "classic"}, default="auto"
        "classic" is scikit-learn's. "fast" lays out groups of rows first, grows the map
        directly, and shifts a little weight to the nearest neighbours. It is what
        "auto" means while ``learning_rate="auto"``.
    neighbors : {"auto", "exact", "pynndescent"}, default="auto"
        The neighbour search. On large input "auto" is approximate, and leaves out
        the far neighbours, which have little weight: those of a given `graph` too.
    objective : {"auto", "kl", "bce", "sne"}, default="auto"
        t-SNE's KL divergence, the binary cross-entropy of neighbours against noise,
        or the original SNE, which needs ``method="exact"``. "auto" is "kl", except in
        more than 3 dimensions without ``method="exact"``. Such a map is for
        clustering, and gets "bce".
    compactness : float or "auto", default="auto"
        For "bce": from t-SNE-like maps at 0 to compact, UMAP-like ones at 1. "auto" is
        1 where ``objective="auto"`` means "bce", and otherwise 0.
    exaggeration : float, default=1.0
        Factor on the attraction after the early phase. More gives tighter clusters.
    dof : float, optional
        Degrees of freedom of the map's kernel. Fewer give heavier tails and finer
        clusters. The default is ``max(n_components - 1, 1)``, but 0.5 for "bce" in
        more than 3 dimensions, unless the method is "exact".
    global_structure : float, default=0.0
        From 0 to 1: how strongly the map is drawn toward the data's large-scale shape.
        0.5 is recommended where the distances between clusters matter.
    supervision : float, default=0.0
        From 0 to 1: how far the labels `y` part unlike rows. 0.5 is recommended. Such a
        map parts random labels too, so judge it by new rows.
    target_type : {"auto", "classes", "numbers"}, default="auto"
        What `y` holds. "auto" takes it for numbers to regress on if some have a
        fraction or are times, and otherwise for classes. It refuses more than 20
        classes of under 10 rows on average, unless the dtype is categorical.
    density : float, default=0.0
        From 0 to 1: how far a cluster's area shows its spread in the data, and not
        only its number of rows. 0.5 is recommended.
    anchoring : float, default=0.5
        From 0 to 1: how firmly `anchors` hold their rows. 0 only starts from them, and
        1 pins the rows exactly, as it does the old rows of `partial_fit`.
    warm_start : bool, default=False
        Continue from `embedding_`, with no early phase. The affinities are kept,
        and computed again if X or one of their parameters has changed.
    progress : bool or "auto", default="auto"
        Show a progress bar. "auto" does so in a terminal or notebook, once a fit
        has run for three seconds, unless `verbose` is set.

    Attributes
    ----------
    embedding_ : float32 ndarray of shape (n_samples, n_components)
        The map.
    kl_divergence_ : float
        t-SNE's KL divergence of that map, without exaggeration, for any objective.
        It is against the plain affinities of ``3 * perplexity + 1`` neighbours, with
        the far ones from a sample on large input. Copies of a row count once. After
        `partial_fit` it is an estimate.
    loss_ : float
        The value of the objective on that map, with any springs, labels and density,
        and no exaggeration.
    neighbor_graph_ : scipy.sparse.csr_matrix of shape (n_samples, n_samples)
        Each row's distances to its 16 nearest under `metric`, nearest first. Copies
        count once: a later one lists the first at 0, and then that one's neighbours.
        They are searched at first use after a fit of over 500,000 rows, or one that
        was given a graph or affinities.
    loss_curve_ : ndarray of shape (n_checks, 2)
        The iteration and the loss, at each check, after the early phase and at the end.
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
    _map: FittedMap
    _keeps_rows = True
    _kept: KeptAffinities | None = None
    _labels: tuple[Any, ...] | None = None  # The fields of `Targets`.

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
        objective: str = "auto",
        compactness: float | str = "auto",
        exaggeration: float = 1.0,
        dof: float | None = None,
        global_structure: float = 0.0,
        supervision: float = 0.0,
        target_type: str = "auto",
        density: float = 0.0,
        anchoring: float = 0.5,
        warm_start: bool = False,
        progress: bool | str = "auto",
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
        self.global_structure = global_structure
        self.supervision = supervision
        self.target_type = target_type
        self.density = density
        self.anchoring = anchoring
        self.warm_start = warm_start
        self.progress = progress

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        graph: Any = None,
        affinities: Any = None,
        anchors: Any = None,
    ) -> Self:
        """Map the rows of X. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or with ``metric="precomputed"`` their distances.
        y : array-like of shape (n_samples,), optional
            Classes of any type, or numbers. None, NaN and the class -1 mean unknown.
            It is ignored without `supervision`, and needed with it.
        graph : sparse matrix of shape (n_samples, n_samples), optional
            Distances to each row's neighbours, in place of the search. A row's
            perplexity is capped at its number of neighbours, and one above both 30 and
            the longest list is refused. See `neighbor_graph`.
        affinities : array or sparse matrix of shape (n_samples, n_samples), optional
            Similarities between the rows, in place of the search and the perplexity.
            They are made symmetric and scaled to sum to 1. See `affinity_matrix`.
        anchors : array-like of shape (n_samples, n_components), optional
            A place for each row, or NaN for a free row. The map starts from them, is
            held to them as firmly as `anchoring` says, and has their units.

        Returns
        -------
        self
        """
        with self._unchanged_by_failure():
            self._fit(X, y, graph, affinities, anchors)
        return self

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        *,
        graph: Any = None,
        affinities: Any = None,
        anchors: Any = None,
    ) -> NDArray[np.float32]:
        """Map the rows of X, and return the map.

        Parameters
        ----------
        X, y, graph, affinities, anchors
            As in `fit`.

        Returns
        -------
        float32 ndarray of shape (n_samples, n_components)
        """
        self.fit(X, y, graph=graph, affinities=affinities, anchors=anchors)
        return self.embedding_

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows to the map, which swells to make room. The first call is `fit`.

        `embedding_` then holds the old rows, and after them these. Rows of a kind that
        the map lacks form a cluster of their own. The losses are estimates.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_new, n_features)
            The new rows.
        y : array-like of shape (n_new,), optional
            Their labels, as in `fit`.

        Returns
        -------
        self
        """
        if not hasattr(self, "embedding_"):
            return self.fit(X, y)
        with self._unchanged_by_failure():
            self._add(X, y)
        return self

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
        with self._querying(X) as (new, threads):
            return self._map.place(new, threads)

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """How like the training rows each new row is, in the data and not in the map.

        The score is the share of training rows that lie as far from their neighbours.
        So one familiar row in twenty scores below 0.05, which is a good threshold.
        Fewer do where rows repeat, since a row that the fit saw often is familiar.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_new, n_features)
            As in `transform`.

        Returns
        -------
        ndarray of shape (n_new,)
            From 0 for a row like no other to 1 for a very usual one.
        """
        with self._querying(X) as (new, threads):
            return self._map.score(new, threads)

    def _checked_queries(self, X: Any) -> Input:
        check = partial(validate_data, self, reset=False)
        return checked_queries(X, self._map.index.metric, check)

    @contextmanager
    def _querying(self, X: Any) -> Iterator[tuple[Input, Threads]]:
        check_is_fitted(self, "embedding_")
        new = self._checked_queries(X)
        remedy = "Pass fewer rows at a time, or fit a smaller sample"
        with explaining_memory_errors(remedy), start_threads(self.n_jobs) as threads:
            self._map.index.check_rows(threads)
            yield new, threads

    @contextmanager
    def _unchanged_by_failure(self) -> Iterator[None]:
        before = dict(vars(self))
        try:
            with explaining_memory_errors(remedy_for_fit(self.method == "exact")):
                yield
        except BaseException:
            self.__dict__ = before
            raise

    @contextmanager
    def _running(self, X: Matrix) -> Iterator[tuple[Run, MapWatcher | None]]:
        rng = check_random_state(self.random_state)
        with (
            start_threads(self.n_jobs) as threads,
            closing(Reporter(self.verbose, self.progress)) as reporter,
        ):
            task = self._begin_task(X)
            yield Run(threads, rng, reporter), task.watcher(_attributes_of)
        task.end()

    @_fit_context(prefer_skip_nested_validation=False)
    def _fit(self, X: Any, y: Any, graph: Any, affinities: Any, anchors: Any) -> None:
        parameters = Parameters.checked(vars(self))
        data = checked_input(
            X,
            self.metric,
            self.metric_params,
            graph=graph,
            may_estimate=self.method == "exact",
            check=partial(validate_data, self),
        )
        task = parameters.task(data, y, affinities, anchors)
        task = task._replace(keeps_rows=self._keeps_rows)
        if self.warm_start and hasattr(self, "embedding_"):
            task = task._replace(
                earlier=Earlier(self.embedding_, self._map, self._kept)
            )
        with self._running(data.values) as running:
            fitted, self._kept = fit(task, *running)
            self.__dict__.update(_attributes_of(fitted))

    @_fit_context(prefer_skip_nested_validation=False)
    def _add(self, X: Any, y: Any) -> None:
        parameters, old = Parameters.checked(vars(self)), self._map
        parameters.check_adding(old)
        new = self._checked_queries(X)
        labels = parameters.more_labels(self._labels, len(old.points), y, new.n_rows)
        settings_for = partial(parameters.settings, labels=labels)
        with self._running(new.values) as running:
            grown = old.add(new, settings_for, self.anchoring == 1, *running)
            self.__dict__.update(_attributes_of(grown), _kept=None)

    @property
    def neighbor_graph_(self) -> Any:
        """The distances to each row's 16 nearest, as a square CSR matrix."""
        check_is_fitted(self, "embedding_")
        with start_threads(self.n_jobs) as threads:
            return self._map.neighbor_graph(threads)

    def __dir__(self) -> list[str]:
        # scikit-learn reads every attribute, for this list and a notebook's display.
        # Reading `neighbor_graph_` may take a whole search, or fail on a changed file.
        names = set(object.__dir__(self)) - {"neighbor_graph_"}
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return [name for name in names if hasattr(self, name)]

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = holds_distances(self.metric)
        tags.input_tags.sparse = True
        tags.target_tags.required = bool(self.supervision)
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return to_state(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(from_state(state, TSNE().get_params()))
        self._adopt_stored_callbacks()

    def __copy__(self) -> Self:
        # Callbacks get a copy in each iteration. Storing the map would read its rows
        # from their file each time, so the copy shares it.
        attributes, twin = dict(vars(self)), object.__new__(type(self))
        shared = {"_map": attributes.pop("_map")} if "_map" in attributes else {}
        twin.__setstate__(to_state(attributes) | shared)
        return twin


def refuse_lasting(tsne: TSNE, caller: str) -> None:
    """Refuse the parameters that need a later call, for a caller that makes none."""
    for name in "warm_start", "anchoring":
        if getattr(tsne, name) != getattr(TSNE(), name):
            raise ValueError(f"{name} has no effect in {caller}. Drop it, or use TSNE.")


def fitted_map_of(tsne: TSNE) -> FittedMap:
    """For the package's own functions. Users have the estimator's methods."""
    return tsne._map
