"""The ranges of the estimator's parameters, and their meaning for a given input."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import _VALID_METRICS
from sklearn.utils._param_validation import Interval, StrOptions

from .._affinities import Affinities, AffinitySettings
from .._input import Input, Metric, checked_anchors, checked_init, holds_distances
from .._input.equal_rows import warn_of_equal_rows
from .._input.fingerprints import seem_equal
from .._objectives import (
    DEFAULT_ANGLE,
    ObjectiveSettings,
    RepulsionSettings,
    default_dof,
    fixed_normalizer,
)
from .._optimize.given_maps import with_spread
from .._optimize.schedules import (
    SNE_LEARNING_RATE,
    ScheduleSettings,
    automatic_learning_rate,
)
from .._pipeline import Settings
from .._placement import FittedMap
from .._runtime.types import Floats
from .._runtime.warn import warn
from .._shaping.anchors import Anchors

_POSITIVE = Interval(Real, 0, None, closed="neither")
_ITERATIONS = Interval(Integral, 250, None, closed="left")
_SHARE = Interval(Real, 0, 1, closed="both")
_DEFAULT_ITERATIONS = 1000
# The most dimensions on the fast path. Beyond, a point no longer fits the registers.
_MOST_DIMENSIONS = 10
_AUTO = StrOptions({"auto"})
# From this compactness, the sampled repulsion of "bce" is so weak that it may be
# reused.
_SOFT_COMPACTNESS = 0.5
# It is far beyond any use, and low enough that no force overflows float32.
_LARGEST_EXAGGERATION = 1e6

CONSTRAINTS: dict[str, list[Any]] = {
    "n_components": [Interval(Integral, 1, None, closed="left")],
    "perplexity": [_POSITIVE, _AUTO, "array-like"],
    "early_exaggeration": [Interval(Real, 1, None, closed="left")],
    "learning_rate": [_AUTO, _POSITIVE],
    "max_iter": [_ITERATIONS, None],  # None was scikit-learn 1.5's default.
    "n_iter": [_ITERATIONS, StrOptions({"deprecated"}), None],
    "n_iter_without_progress": [Interval(Integral, -1, None, closed="left")],
    "min_grad_norm": [Interval(Real, 0, None, closed="left")],
    "metric": [StrOptions({*_VALID_METRICS, "precomputed"}), callable],
    "metric_params": [dict, None],
    "init": [StrOptions({"pca", "random", "spectral"}), np.ndarray],
    "verbose": ["verbose"],
    "random_state": ["random_state"],
    "method": [StrOptions({"auto", "barnes_hut", "fft", "exact"})],
    "angle": [_SHARE],
    "n_jobs": [None, Integral],
    "schedule": [StrOptions({"auto", "fast", "classic"})],
    "neighbors": [StrOptions({"auto", "exact", "pynndescent"})],
    "objective": [StrOptions({"kl", "bce", "sne"})],
    "compactness": [_SHARE],
    "exaggeration": [Interval(Real, 0.1, _LARGEST_EXAGGERATION, closed="both")],
    "dof": [None, Interval(Real, 0.01, 1e6, closed="both")],
    "global_structure": [_SHARE],
    "anchoring": [_SHARE],
    "warm_start": ["boolean"],
    "progress": [_AUTO, "boolean"],
}


def check_combinations(tsne: Any) -> None:
    """Refuse parameters that can't work together, whatever the input is."""
    method, dimensions, init = tsne.method, tsne.n_components, tsne.init
    if method != "exact" and dimensions > _MOST_DIMENSIONS:
        raise ValueError(
            f"'n_components' should be at most {_MOST_DIMENSIONS} for method={method!r}"
            f', but is {dimensions}. Use method="exact" for more.'
        )
    if _method(tsne) == "barnes_hut" and dimensions > 3:
        raise ValueError(
            f"'n_components' should be at most 3 for the tree, but is {dimensions}. "
            'Use method="auto" with the default angle, or method="exact".'
        )
    if method == "fft" and dimensions != 2:
        raise ValueError('method="fft" makes 2-D maps only. Use method="auto".')
    if tsne.objective == "sne" and method != "exact":
        raise ValueError('objective="sne" has no fast form. Pass method="exact".')
    if holds_distances(tsne.metric) and isinstance(init, str) and init == "pca":
        raise ValueError(
            'The parameter init="pca" cannot be used with metric="precomputed". '
            'Pass init="spectral", "random" or an array.'
        )


def _method(tsne: Any) -> str:
    has_angle = tsne.method == "auto" and tsne.angle != DEFAULT_ANGLE
    return "barnes_hut" if has_angle else str(tsne.method)


def _dof(tsne: Any) -> float:
    if tsne.dof is not None:
        return float(tsne.dof)
    # These maps are made for clustering, and heavy tails part their clusters best.
    if tsne.objective == "bce" and tsne.n_components > 3 and tsne.method != "exact":
        return 0.5
    return default_dof(tsne.n_components)


def _objective(tsne: Any, n: int) -> ObjectiveSettings:
    return ObjectiveSettings(
        tsne.objective,
        _dof(tsne),
        fixed_normalizer(n, float(tsne.compactness)),
        RepulsionSettings(_method(tsne), float(tsne.angle)),
    )


def _max_iter(tsne: Any) -> int:
    max_iter = int(tsne.max_iter or _DEFAULT_ITERATIONS)
    if tsne.n_iter in (None, "deprecated"):
        return max_iter
    if max_iter not in (_DEFAULT_ITERATIONS, tsne.n_iter):
        raise ValueError(
            "Both 'n_iter' and 'max_iter' attributes were set. Pass only max_iter."
        )
    warn("'n_iter' was renamed to 'max_iter'. Pass that instead.", FutureWarning)
    return int(tsne.n_iter)


def _has_soft_repulsion(tsne: Any) -> bool:
    if tsne.objective == "bce":
        return bool(tsne.n_components > 3 and tsne.compactness >= _SOFT_COMPACTNESS)
    return bool(tsne.n_components < 3 and tsne.objective == "kl")


def _schedule(
    tsne: Any, n: int, perplexity: float, repulsion: RepulsionSettings
) -> ScheduleSettings:
    rate = tsne.learning_rate
    is_automatic = isinstance(rate, str)
    fast = tsne.schedule == "fast" or (tsne.schedule == "auto" and is_automatic)
    early = min(float(tsne.early_exaggeration), _LARGEST_EXAGGERATION)
    late = float(tsne.exaggeration)
    if is_automatic and tsne.objective == "sne":
        rate = SNE_LEARNING_RATE / (late if fast else early)
    elif is_automatic:
        rate = automatic_learning_rate(n, fast, early, late)
    return ScheduleSettings(
        fast,
        float(rate),
        early,
        late,
        _max_iter(tsne),
        int(tsne.n_iter_without_progress),
        float(tsne.min_grad_norm),
        has_soft_repulsion=_has_soft_repulsion(tsne),
        perplexity=perplexity,
        # In 3-D the tree is so slow that all pairs never outlast it.
        sums_all_pairs=tsne.n_components < 3
        and repulsion.sums_all_pairs(n, tsne.n_components),
        is_noisy=repulsion.samples(n, tsne.n_components),
    )


def resolve(
    tsne: Any, data: Input, anchors: Any = None, given: Affinities | None = None
) -> Settings:
    """What the estimator's parameters mean for this input, or why they can't serve.

    `given` are affinities that replace the search.
    """
    shape, init = (data.n_rows, int(tsne.n_components)), tsne.init
    settings = _shared_settings(tsne, data, given)
    if tsne.warm_start and hasattr(tsne, "embedding_"):
        settings = settings._replace(
            resume=_map_to_resume(tsne.embedding_, shape),
            has_resumed_rows=seem_equal(tsne._placer.fitted.rows, data.features),
        )
    shows_nothing = not (data.graph or given) and warn_of_equal_rows(data.values)
    if not isinstance(init, str):
        points = checked_init(init, shape)
        init = points if shows_nothing else with_spread(np.asarray(init, np.float64))
    places = None if anchors is None else checked_anchors(anchors, shape)
    return settings._replace(
        init=init,
        has_given_edges=bool(data.graph or given),
        global_structure=float(tsne.global_structure),
        anchors=None if places is None else Anchors(places, float(tsne.anchoring)),
    )


def _shared_settings(tsne: Any, data: Input, given: Affinities | None) -> Settings:
    n, is_exact = data.n_rows, tsne.method == "exact"
    if given:
        affinities = AffinitySettings((given.perplexity,), 0, tsne.neighbors, False)
    else:
        affinities = AffinitySettings.of(
            data, tsne.perplexity, tsne.neighbors, is_exact
        )
    objective = _objective(tsne, n)
    schedule = _schedule(tsne, n, max(affinities.perplexities), objective.repulsion)
    return Settings(int(tsne.n_components), "pca", affinities, objective, schedule)


def check_adding(tsne: Any, fitted: FittedMap) -> None:
    """Refuse to add rows to a map that these parameters can't continue."""
    if fitted.rows is None:
        raise ValueError(
            "partial_fit needs the rows themselves, which metric='precomputed' doesn't "
            "give. Fit the distances among all rows, with the old map as anchors."
        )
    metric = Metric.named(tsne.metric, tsne.metric_params).name
    had = {"n_components": fitted.points.shape[1], "metric": fitted.metric}
    for (name, old), new in zip(had.items(), (tsne.n_components, metric), strict=True):
        if old != new and not (callable(old) and callable(new)):
            raise ValueError(
                f"partial_fit can't continue a map of {name}={old!r} with {name}="
                f"{new!r}. Set it back, or call fit for a new map."
            )


def resolve_adding(tsne: Any, data: Input) -> Settings:
    """The settings for adding rows, where `data` has the old rows and the new."""
    has_given_edges = tsne._placer.fitted.has_given_edges
    return _shared_settings(tsne, data, None)._replace(has_given_edges=has_given_edges)


def _map_to_resume(points: Floats, shape: tuple[int, int]) -> Floats:
    if points.shape != shape:
        raise ValueError(
            f"warm_start can't continue a map of shape {points.shape} as one of "
            f"{shape}. Set warm_start=False, or add rows with partial_fit."
        )
    return checked_init(points, shape)
