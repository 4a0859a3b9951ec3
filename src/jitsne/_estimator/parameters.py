"""The ranges of the estimator's parameters, and their meaning for a given input."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import _VALID_METRICS
from sklearn.utils._param_validation import Interval, InvalidParameterError, StrOptions

from .._input.checks import check_memory, check_precomputed, checked_init
from .._neighbors import Metric
from .._objectives.forces.repeller import DEFAULT_ANGLE
from .._optimize.schedules import SNE_LEARNING_RATE, automatic_learning_rate
from .._runtime.types import Matrix
from .._settings import (
    AffinitySettings,
    ObjectiveSettings,
    ScheduleSettings,
    Settings,
    neighbors_for,
)

_POSITIVE = Interval(Real, 0, None, closed="neither")
_AUTO = StrOptions({"auto"})
_LARGEST_EXAGGERATION = 1e6  # Far beyond any use, and safe in float32.

CONSTRAINTS: dict[str, list[Any]] = {
    "n_components": [Interval(Integral, 1, None, closed="left")],
    "perplexity": [_POSITIVE, _AUTO, "array-like"],
    "early_exaggeration": [Interval(Real, 1, None, closed="left")],
    "learning_rate": [_AUTO, _POSITIVE],
    "max_iter": [Interval(Integral, 250, None, closed="left")],
    "n_iter_without_progress": [Interval(Integral, -1, None, closed="left")],
    "min_grad_norm": [Interval(Real, 0, None, closed="left")],
    "metric": [StrOptions({*_VALID_METRICS, "precomputed"}), callable],
    "metric_params": [dict, None],
    "init": [StrOptions({"pca", "random"}), np.ndarray],
    "verbose": ["verbose"],
    "random_state": ["random_state"],
    "method": [StrOptions({"auto", "barnes_hut", "fft", "exact"})],
    "angle": [Interval(Real, 0, 1, closed="both")],
    "n_jobs": [None, Integral],
    "schedule": [StrOptions({"auto", "fast", "classic"})],
    "neighbors": [StrOptions({"auto", "exact", "pynndescent"})],
    "objective": [StrOptions({"kl", "bce", "sne"})],
    "compactness": [Interval(Real, 0, 1, closed="both")],
    "exaggeration": [Interval(Real, 0.1, _LARGEST_EXAGGERATION, closed="both")],
    "dof": [None, Interval(Real, 0.01, 1e6, closed="both")],
    "warm_start": ["boolean"],
    "progress": [_AUTO, "boolean"],
}


def resolve_perplexities(perplexity: Any, n: int) -> tuple[float, ...]:
    if isinstance(perplexity, str):
        return (min(max((n - 1) / 3, 1.0), 30.0),)
    values = list(perplexity) if np.ndim(perplexity) else [perplexity]
    if not values or not all(_POSITIVE.is_satisfied_by(value) for value in values):
        raise InvalidParameterError(
            "The 'perplexity' parameter of TSNE must be 'auto', a positive number or "
            f"a list of positive numbers. Got {perplexity!r} instead."
        )
    if max(values) >= n:
        raise ValueError(
            f"perplexity ({max(values)}) must be less than n_samples ({n}). "
            "Lower it, or use perplexity='auto'."
        )
    return tuple(float(value) for value in values)


def _objective(tsne: Any) -> ObjectiveSettings:
    method, dimensions = tsne.method, tsne.n_components
    if method != "exact" and dimensions > 3:
        raise ValueError(
            f"'n_components' should be at most 3 for method={method!r}, but is "
            f'{dimensions}. Use method="exact" for more.'
        )
    if method == "fft" and dimensions != 2:
        raise ValueError('method="fft" makes 2-D maps only. Use method="auto".')
    if tsne.objective == "sne" and method != "exact":
        raise ValueError('objective="sne" has no fast form. Pass method="exact".')
    if method == "auto" and tsne.angle != DEFAULT_ANGLE:
        method = "barnes_hut"
    dof = max(dimensions - 1, 1) if tsne.dof is None else tsne.dof
    compactness, angle = float(tsne.compactness), float(tsne.angle)
    return ObjectiveSettings(tsne.objective, float(dof), compactness, method, angle)


def _schedule(tsne: Any, n: int) -> ScheduleSettings:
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
        int(tsne.max_iter),
        int(tsne.n_iter_without_progress),
        float(tsne.min_grad_norm),
        has_soft_repulsion=tsne.n_components < 3 and tsne.objective == "kl",
    )


def _affinities(tsne: Any, X: Matrix, graph_width: int | None) -> AffinitySettings:
    n, is_exact = X.shape[0], tsne.method == "exact"
    perplexities = resolve_perplexities(tsne.perplexity, n)
    k = n - 1 if is_exact else neighbors_for(max(perplexities), graph_width or n - 1)
    if graph_width:
        perplexities = tuple(min(value, graph_width) for value in perplexities)
    check_memory(n, k, is_exact)
    metric = Metric.named(tsne.metric, tsne.metric_params).completed(X, is_exact)
    if metric.name == "precomputed":
        if isinstance(tsne.init, str) and tsne.init == "pca":
            raise ValueError(
                'The parameter init="pca" cannot be used with metric="precomputed". '
                'Pass init="random" or an array.'
            )
        check_precomputed(X, 0 if graph_width else k, is_exact)
    search = "exact" if is_exact else tsne.neighbors
    return AffinitySettings(perplexities, k, metric, search, is_exact)


def resolve(tsne: Any, X: Matrix, graph_width: int | None) -> Settings:
    """What the estimator's parameters mean for X, or an error if they can't serve."""
    n, dimensions, init = X.shape[0], int(tsne.n_components), tsne.init
    objective, affinities = _objective(tsne), _affinities(tsne, X, graph_width)
    if not isinstance(init, str):
        init = checked_init(init, (n, dimensions))
    return Settings(dimensions, init, affinities, objective, _schedule(tsne, n))
