"""A metric and its arguments in one spelling, and the table of all metrics."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._runtime.algebra import inverse_covariance, product
from .._runtime.types import Matrix
from .rescaling import dense


class Facts(NamedTuple):
    """What the searches need to know of a metric."""

    # The keys of `metric_params` that it takes.
    arguments: tuple[str, ...] = ()
    # The distance by which our own kernels rank it, if any: a key of `_SCANS` in
    # `_neighbors/geometry.py`.
    scan: str | None = None
    # For scan="squares": whether rows are scaled to unit length, and whether each row's
    # mean is subtracted before that.
    normalises: bool = False
    centres: bool = False
    # For scan="squares": the metric is this factor times the sum of squared
    # differences, or the root of that sum if None.
    share_of_squares: float | None = None
    # It tells only zeros from other values.
    is_boolean: bool = False
    # Shifting and scaling the rows only scales it, which changes no map.
    is_norm: bool = False
    # Its formula gives 0 / 0 for two rows of zeros.
    divides_by_size: bool = False
    # Whether scikit-learn, and whether pynndescent, takes sparse rows under it.
    is_sparse_in_sklearn: bool = False
    is_sparse_in_descent: bool = False


_WEIGHTED = Facts(("w",))
_BOOLEAN = Facts(("w",), is_boolean=True)
_SQUARES = Facts(scan="squares", is_sparse_in_descent=True)
_COSINE = _SQUARES._replace(normalises=True, share_of_squares=0.5)
# A metric of scikit-learn that isn't listed, or a callable, has the default facts.
_FACTS = {
    "euclidean": _SQUARES,
    "sqeuclidean": _SQUARES._replace(arguments=("w",), share_of_squares=1.0),
    "cosine": _COSINE._replace(is_sparse_in_sklearn=True),
    "correlation": _COSINE._replace(
        arguments=("w",), centres=True, is_sparse_in_descent=False
    ),
    "manhattan": Facts(
        scan="magnitudes",
        is_norm=True,
        is_sparse_in_sklearn=True,
        is_sparse_in_descent=True,
    ),
    "chebyshev": Facts(scan="largest gap", is_norm=True),
    "minkowski": Facts(("p", "w"), is_norm=True),
    "seuclidean": Facts(("V",)),
    "mahalanobis": Facts(("V", "VI")),
    "braycurtis": _WEIGHTED._replace(divides_by_size=True),
    "canberra": _WEIGHTED,
    "hamming": _WEIGHTED._replace(scan="differing bits"),
    "matching": _BOOLEAN._replace(scan="differing bits"),
    "jaccard": _BOOLEAN._replace(scan="jaccard"),
    "dice": _BOOLEAN._replace(divides_by_size=True),
    "sokalsneath": _BOOLEAN._replace(divides_by_size=True),
    "rogerstanimoto": _BOOLEAN,
    "russellrao": _BOOLEAN,
    "yule": _BOOLEAN,
}
_SYNONYMS = {
    "l2": "euclidean",
    "nan_euclidean": "euclidean",  # NaN is refused, as in scikit-learn's TSNE.
    "sokalmichener": "rogerstanimoto",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "wminkowski": "minkowski",
}
_MINKOWSKI_NAMES = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


class Metric(NamedTuple):
    name: Any  # A string or a callable.
    arguments: dict[str, Any]

    @property
    def facts(self) -> Facts:
        if callable(self.name):
            return Facts(is_sparse_in_sklearn=True)
        facts = _FACTS.get(self.name, Facts())
        # Our scans know no weights.
        return facts._replace(scan=None) if self.arguments else facts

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
            if power in _MINKOWSKI_NAMES and arguments.keys() <= {"p", "w"}:
                return cls(_MINKOWSKI_NAMES[power], {})
        if name == "mahalanobis" and "V" in arguments:
            arguments.setdefault("VI", inverse_covariance(arguments.pop("V")).T)
        known = set(_FACTS.get(name, Facts()).arguments)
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
