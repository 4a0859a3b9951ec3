"""A metric and its arguments, in one spelling."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._runtime.algebra import inverse_covariance, product
from .._runtime.types import Matrix
from .rescaling import dense

BOOLEAN_METRICS = frozenset(
    [
        "dice",
        "jaccard",
        "matching",
        "rogerstanimoto",
        "russellrao",
        "sokalsneath",
        "yule",
    ]
)
# Shifting and scaling the rows only scales these distances, so it changes no map.
NORM_METRICS = frozenset({"chebyshev", "manhattan", "minkowski"})
_SYNONYMS = {
    "l2": "euclidean",
    "nan_euclidean": "euclidean",  # NaN is refused, as in scikit-learn's TSNE.
    "sokalmichener": "rogerstanimoto",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "wminkowski": "minkowski",
}
_MINKOWSKI_NAMES = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
_WEIGHTED = {"braycurtis", "canberra", "correlation", "hamming", "sqeuclidean"}
# The keys of `metric_params` that each metric takes.
_ARGUMENTS = {
    **{name: {"w"} for name in _WEIGHTED | BOOLEAN_METRICS},
    "minkowski": {"p", "w"},
    "seuclidean": {"V"},
    "mahalanobis": {"V", "VI"},
}


class Metric(NamedTuple):
    name: Any  # A string or a callable.
    arguments: dict[str, Any]

    @classmethod
    def named(
        cls, metric: str | Callable[..., float], arguments: dict[str, Any] | None
    ) -> "Metric":
        """Resolve synonyms, and refuse what would otherwise fail in mid-search."""
        arguments = dict(arguments or {})
        if callable(metric):
            return cls(metric, arguments)
        arguments = copy.deepcopy(arguments)  # The caller may change them later.
        name = _SYNONYMS.get(metric, metric)
        if metric == "wminkowski" and "w" in arguments:
            arguments["w"] = np.abs(arguments["w"]) ** arguments.get("p", 2)
        if name == "minkowski" and arguments.get("w") is None:
            power = arguments.get("p", 2)
            if power in _MINKOWSKI_NAMES:
                return cls(_MINKOWSKI_NAMES[power], {})
        if name == "mahalanobis" and "V" in arguments:
            arguments.setdefault("VI", inverse_covariance(arguments.pop("V")).T)
        known = _ARGUMENTS.get(name, set())
        if name in ("euclidean", "manhattan", "chebyshev"):
            arguments.pop("p", None)  # scikit-learn's search takes and ignores it.
        if unknown := sorted(set(arguments) - known):
            raise ValueError(
                f"metric={metric!r} takes no {unknown} in metric_params. Remove them."
            )
        return cls(name, arguments)

    def completed(self, X: Matrix, estimate: bool) -> "Metric":
        """With the variances that it lacks taken from X, if `estimate` allows."""
        if self.name not in ("mahalanobis", "seuclidean") or self.arguments:
            return self
        if self.name == "mahalanobis" and not estimate:
            raise ValueError(
                "Must provide either V or VI for Mahalanobis distance, as in "
                "metric_params={'V': np.cov(X.T)}."
            )
        rows = dense(X)
        with np.errstate(over="ignore", invalid="ignore"):
            variances = np.var(rows, axis=0, ddof=1, dtype=np.float64)
        varies = (rows != rows[:1]).any(axis=0)
        if not ((variances > 1e-300) & (variances < 1e300))[varies].all():
            raise ValueError(
                f"metric={self.name!r} needs the variance of each column, and one is "
                "beyond float64. Rescale X, or drop its outliers."
            )
        if self.name == "mahalanobis":
            centred = (rows - rows.mean(axis=0, dtype=np.float64)) * varies
            covariance = product(centred.T, centred) / (len(rows) - 1)
            return Metric(self.name, {"VI": inverse_covariance(covariance)})
        return Metric(self.name, {"V": np.where(varies, variances, 1.0)})
