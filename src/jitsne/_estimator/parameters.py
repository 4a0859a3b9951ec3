"""The estimator's parameters: their ranges, and their meaning for a given input."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import _VALID_METRICS
from sklearn.utils._param_validation import (
    Interval,
    StrOptions,
    validate_parameter_constraints,
)

from .._affinities import Affinities, AffinitySettings
from .._affinities.reweighting import Reweighting
from .._affinities.settings import POSITIVE
from .._fitted import FittedMap, Task
from .._input import Input, Metric, checked_anchors, checked_init, holds_distances
from .._input.equal_rows import warn_of_equal_rows
from .._input.labels import Targets, checked_labels
from .._neighbors import Distinct
from .._objectives import (
    DEFAULT_ANGLE,
    ObjectiveSettings,
    RepulsionSettings,
    default_dof,
    fixed_normalizer,
)
from .._optimize.schedule import LARGEST_EXAGGERATION, Schedule
from .._pipeline import Request, Settings
from .._start import Anchors
from .._start.given import with_spread
from .affinities import given_affinities

_ITERATIONS = Interval(Integral, 250, None, closed="left")
_SHARE = Interval(Real, 0, 1, closed="both")
_AUTO = StrOptions({"auto"})
_DEFAULT_ITERATIONS, _DEFAULT_PATIENCE = 1000, 300
# The most dimensions on the fast path. Beyond, a point no longer fits the registers.
_MOST_DIMENSIONS = 10

CONSTRAINTS: dict[str, list[Any]] = {
    "n_components": [Interval(Integral, 1, None, closed="left")],
    "perplexity": [POSITIVE, _AUTO, "array-like"],
    "early_exaggeration": [Interval(Real, 1, None, closed="left")],
    "learning_rate": [_AUTO, POSITIVE],
    "max_iter": [_ITERATIONS, None],  # None was scikit-learn 1.5's default.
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
    "objective": [StrOptions({"auto", "kl", "bce", "sne"})],
    "compactness": [_AUTO, _SHARE],
    "exaggeration": [Interval(Real, 0.1, LARGEST_EXAGGERATION, closed="both")],
    "dof": [None, Interval(Real, 0.01, 1e6, closed="both")],
    "global_structure": [_SHARE],
    "supervision": [_SHARE],
    "target_type": [StrOptions({"auto", "classes", "numbers"})],
    "density": [_SHARE],
    "anchoring": [_SHARE],
    "warm_start": ["boolean"],
    "progress": [_AUTO, "boolean"],
}


@dataclass(frozen=True)
class Parameters:
    """Those of `TSNE` that shape the map, checked. Its docstring explains them.

    `objective` and `compactness` are what "auto" means for the others.
    """

    n_components: int
    perplexity: Any
    early_exaggeration: float
    learning_rate: float | str
    max_iter: int | None
    n_iter_without_progress: int
    min_grad_norm: float
    metric: str | Callable[..., float]
    metric_params: dict[str, Any] | None
    init: Any
    method: str
    angle: float
    schedule: str
    neighbors: str
    objective: str
    compactness: float
    exaggeration: float
    dof: float | None
    global_structure: float
    supervision: float
    target_type: str
    density: float
    anchoring: float
    warm_start: bool

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> "Parameters":
        """From an estimator's attributes, or from its `get_params()`."""
        validate_parameter_constraints(CONSTRAINTS, values, "TSNE")
        given = {field.name: values[field.name] for field in fields(cls)}
        is_for_clustering = (
            given["objective"] == "auto"
            and given["n_components"] > 3
            and given["method"] != "exact"
        )
        if given["objective"] == "auto":
            given["objective"] = "bce" if is_for_clustering else "kl"
        if given["compactness"] == "auto":
            given["compactness"] = float(is_for_clustering)
        parameters = cls(**given)
        parameters._check_combinations()
        parameters._refuse_without_effect()
        return parameters

    def _check_combinations(self) -> None:
        """Refuse parameters that can't work together, whatever the input is."""
        method, dimensions, init = self.method, self.n_components, self.init
        if method != "exact" and dimensions > _MOST_DIMENSIONS:
            raise ValueError(
                f"'n_components' should be at most {_MOST_DIMENSIONS} for method="
                f'{method!r}, but is {dimensions}. Use method="exact" for more.'
            )
        if self._repulsion.method == "barnes_hut" and dimensions > 3:
            raise ValueError(
                f"'n_components' should be at most 3 for the tree, but is {dimensions}."
                ' Use method="auto" with the default angle, or method="exact".'
            )
        if method == "fft" and dimensions != 2:
            raise ValueError('method="fft" makes 2-D maps only. Use method="auto".')
        if self.objective == "sne" and method != "exact":
            raise ValueError('objective="sne" has no fast form. Pass method="exact".')
        if holds_distances(self.metric) and isinstance(init, str) and init == "pca":
            raise ValueError(
                'The parameter init="pca" cannot be used with metric="precomputed". '
                'Pass init="spectral", "random" or an array.'
            )

    def _refuse_without_effect(self) -> None:
        """scikit-learn ignores `angle` under "exact", so that one is let pass."""
        has_patience = self.n_iter_without_progress != _DEFAULT_PATIENCE
        for is_idle, name, cause in (
            (
                self.compactness and self.objective != "bce",
                "compactness",
                'unless objective="bce"',
            ),
            (
                self.dof is not None and self.objective == "sne",
                "dof",
                'under objective="sne"',
            ),
            (
                self.density and self.objective == "sne",
                "density",
                'under objective="sne", which weighs all rows alike',
            ),
            (
                self.target_type != "auto" and not self.supervision,
                "target_type",
                "without supervision",
            ),
            (
                self.angle != DEFAULT_ANGLE and self.method == "fft",
                "angle",
                'under method="fft"',
            ),
            (
                has_patience and self.exaggeration != 1,
                "n_iter_without_progress",
                "unless exaggeration=1",
            ),
            (
                self.neighbors == "pynndescent" and self.method == "exact",
                "neighbors",
                'under method="exact"',
            ),
        ):
            if is_idle:
                raise ValueError(
                    f"{name}={getattr(self, name)!r} has no effect {cause}. Leave "
                    f"{name} at its default, or change the other parameter."
                )

    @property
    def _repulsion(self) -> RepulsionSettings:
        has_angle = self.method == "auto" and self.angle != DEFAULT_ANGLE
        method = "barnes_hut" if has_angle else self.method
        return RepulsionSettings(method, float(self.angle))

    @property
    def _dof(self) -> float:
        if self.dof is not None:
            return float(self.dof)
        # These maps are made for clustering, and heavy tails part their clusters best.
        if self.objective == "bce" and self.n_components > 3 and self.method != "exact":
            return 0.5
        return default_dof(self.n_components)

    def objective_for(self, n: int) -> ObjectiveSettings:
        z_bar = fixed_normalizer(n, float(self.compactness))
        return ObjectiveSettings(self.objective, self._dof, z_bar, self._repulsion)

    def labels(self, y: Any, n: int) -> Targets | None:
        return checked_labels(y, n, self.target_type) if self.supervision else None

    def more_labels(self, old: Any, n_old: int, y: Any, n: int) -> Targets | None:
        """Those of a map's rows, which are `old` if it had any, and then of n more."""
        if old:
            y = y if self.supervision else [None] * n
            return Targets(*old).followed_by(y, n, self.target_type)
        new = self.labels(y, n)
        return new and new._replace(values=np.r_[np.full(n_old, np.nan), new.values])

    def task(self, data: Input, y: Any, affinities: Any, anchors: Any) -> Task:
        """For the arguments of a fit. What can't work is refused at once."""
        given = given_affinities(data, affinities, self.method)
        self._affinities(Distinct.whole(data), given)
        labels = self.labels(y, data.n_rows)
        request = self.request(data, bool(data.graph or given), anchors)
        settings_for = partial(self.settings, given=given, labels=labels)
        return Task(data, request, settings_for, given, None, bool(self.warm_start))

    def _affinities(self, rows: Distinct, given: Affinities | None) -> AffinitySettings:
        if given:
            return AffinitySettings((given.perplexity,), 0, self.neighbors, False)
        is_exact = self.method == "exact"
        return AffinitySettings.of(
            rows, self.perplexity, self.neighbors, is_exact, is_for_map=True
        )

    def settings(
        self,
        rows: Distinct,
        given: Affinities | None = None,
        labels: Targets | None = None,
    ) -> Settings:
        """For these rows, or an error. `given` affinities replace the search."""
        n, is_exact, rate = rows.data.n_rows, self.method == "exact", self.learning_rate
        affinities = self._affinities(rows, given)
        objective = self.objective_for(n)
        # A script that sets the rate has tuned it for scikit-learn's schedule.
        is_fast = self.schedule == "fast" or self.schedule == rate == "auto"
        schedule = Schedule(
            is_fast,
            learning_rate=0.0 if isinstance(rate, str) else float(rate),
            early_exaggeration=float(self.early_exaggeration),
            exaggeration=float(self.exaggeration),
            max_iter=int(self.max_iter or _DEFAULT_ITERATIONS),
            patience=int(self.n_iter_without_progress),
            min_gradient_norm=float(self.min_grad_norm),
            is_sampled=self._repulsion.samples(n, self.n_components) and not is_exact,
        ).suited_to(
            n,
            perplexity=max(affinities.perplexities),
            dof=objective.dof,
            is_summed=objective.name == "sne",
        )
        reweighting = Reweighting(float(self.supervision), float(self.density), labels)
        return Settings(affinities, objective, schedule, reweighting)

    def request(
        self,
        data: Input,
        has_given_edges: bool = False,
        anchors: Any = None,
    ) -> Request:
        shape, init = (data.n_rows, int(self.n_components)), self.init
        shows_nothing = not has_given_edges and warn_of_equal_rows(data.values)
        if not isinstance(init, str):
            points = checked_init(init, shape)
            init = (
                points if shows_nothing else with_spread(np.asarray(init, np.float64))
            )
        places = None if anchors is None else checked_anchors(anchors, shape)
        anchors = None if places is None else Anchors(places, float(self.anchoring))
        return Request(shape[1], init, None, anchors, float(self.global_structure))

    def check_adding(self, fitted: FittedMap) -> None:
        """Refuse to add rows to a map that these parameters can't continue."""
        if fitted.index.rows is None:
            raise ValueError(
                "partial_fit needs the rows themselves, which metric='precomputed' "
                "doesn't give. Fit the distances among all rows, with the old map as "
                "anchors."
            )
        metric = Metric.named(self.metric, self.metric_params).name
        for name, old, new in (
            ("n_components", fitted.points.shape[1], self.n_components),
            ("metric", fitted.index.metric.name, metric),
        ):
            if old != new and not (callable(old) and callable(new)):
                raise ValueError(
                    f"partial_fit can't continue a map of {name}={old!r} with {name}="
                    f"{new!r}. Set it back, or call fit for a new map."
                )
