"""The checked input: rows of features, a matrix of distances, or a graph.

Each kind knows what a search may ask of it, so no later stage looks at `metric`
or at the container to tell them apart.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._runtime.types import Integers, Matrix
from .halves import mirrored, uncondensed
from .metric import Metric
from .rounding import is_rounding
from .similarities import check_for_similarities
from .tables import checked_rows
from .wrappers import unwrapped

_PRECOMPUTED = Metric("precomputed", {})
# Up to the default, a perplexity is lowered to suit a given graph.
_USUAL_PERPLEXITY = 30


def holds_distances(metric: Any) -> bool:
    """Whether this value of the `metric` parameter says that X holds distances."""
    return isinstance(metric, str) and metric == _PRECOMPUTED.name


@dataclass(frozen=True)
class Input:
    """A finite array or canonical CSR array, which may share the caller's data."""

    values: Matrix
    metric: Metric = _PRECOMPUTED
    # The neighbours that the caller passed beside X, which replace the search.
    graph: "Graph | None" = field(default=None, kw_only=True)
    # Where copies were dropped, the user's numbers of these rows, for messages.
    numbers: Integers | None = field(default=None, kw_only=True)

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def features(self) -> Matrix | None:
        """The rows of features, if this kind has any."""
        return None

    @property
    def searched(self) -> "Input":
        """The record that the neighbours come from."""
        return self.graph or self

    @property
    def most_neighbors(self) -> int:
        """The most neighbours that a row may ask for: those of `graph`, or all."""
        return self.graph.width if self.graph else self.n_rows - 1

    def check_search(self, k: int, is_exact: bool = False) -> None:
        """Raise if this input can't give each row k neighbours, or all if exact."""
        if is_exact and self.graph:
            raise ValueError('method="exact" needs every distance. Drop it, or graph.')

    def check_perplexity(self, perplexity: float) -> None:
        if self.graph and perplexity > max(self.graph.width, _USUAL_PERPLEXITY):
            raise ValueError(
                f"perplexity={perplexity:g} needs more neighbors than the "
                f"{self.graph.width} of the graph's longest list. Lower it, or pass "
                f"neighbor_graph(X, {int(3 * perplexity + 1)})."
            )

    def take(self, rows: Integers | slice) -> "Input":
        """Some of these new rows."""
        return replace(self, values=self.values[rows])

    def sample(self, rows: Integers) -> "Input":
        """These rows alone, as an input of the same kind."""
        return replace(self, values=self.values[np.ix_(rows, rows)], graph=None)


class Rows(Input):
    """Rows of features, between which `metric` measures."""

    @property
    def features(self) -> Matrix:
        return self.values

    def sample(self, rows: Integers) -> "Rows":
        return Rows(self.values[rows], self.metric)


class Distances(Input):
    """A dense matrix with the distance from each row to every fitted row."""


class Graph(Input):
    """Distances to some neighbours. A stored zero is one, and a self-loop is not."""

    @cached_property
    def neighbor_counts(self) -> Integers:
        graph, counts = self.values, np.diff(self.values.indptr)
        rows = np.repeat(np.arange(self.n_rows, dtype=graph.indices.dtype), counts)
        return counts - np.bincount(rows[graph.indices == rows], minlength=len(counts))

    @property
    def width(self) -> int:
        """The number of neighbours in the longest row."""
        return int(self.neighbor_counts.max())

    def check_search(self, k: int, is_exact: bool = False) -> None:
        super().check_search(k, is_exact)
        if is_exact:
            raise TypeError(
                'method="exact" needs every distance, and takes no sparse precomputed '
                'matrix. Use method="auto", or pass the dense matrix.'
            )
        if not self.graph and (fewest := int(self.neighbor_counts.min())) < k:
            raise ValueError(
                f"{k + 1} neighbors per samples are required, but some samples have "
                f"only {fewest + 1}, counting the sample itself. Build the graph with "
                "more neighbors, lower the perplexity, or pass it as fit(X, graph=...)"
                ", which makes do with the neighbors that it has."
            )


def refuse_idle_search(data: Input, neighbors: str) -> None:
    if neighbors == "pynndescent" and data.features is None:
        raise ValueError(
            "neighbors='pynndescent' has no effect on precomputed distances. Leave "
            "neighbors at its default."
        )


def checked_input(
    X: Any,
    metric: str | Callable[..., float] = "euclidean",
    metric_params: dict[str, Any] | None = None,
    *,
    graph: Any = None,
    may_estimate: bool = False,
    check: Callable[..., Any] | None = None,
) -> Input:
    """The record for the arguments of a fit, of a search or of a measure.

    `may_estimate` lets the Mahalanobis distance take its covariance from X. `check`
    replaces scikit-learn's `check_array`, for an estimator to note the columns.
    """
    if is_precomputed := holds_distances(metric):
        X = uncondensed(unwrapped(X, "X"))
    # NaN may fill the empty half of a triangle. `_distances` refuses any that is left.
    values = checked_rows(X, check=check, min_rows=2, allow_nan=is_precomputed)
    given = None if graph is None else _checked_graph(graph, values.shape[0])
    if not is_precomputed:
        resolved = Metric.named(metric, metric_params).completed(values, may_estimate)
        return Rows(values, resolved, graph=given)
    if values.shape[0] != values.shape[1]:
        raise ValueError(
            f"X should be a square distance matrix for metric='precomputed', but has "
            f"the shape {values.shape}. For rows of features, choose another metric."
        )
    values = mirrored(values)
    check_for_similarities(values)
    return replace(_distances(values, "X", ignores_diagonal=True), graph=given)


def checked_queries(
    X: Any, metric: Metric, check: Callable[..., Any] | None = None
) -> Input:
    """The record for new rows, in the terms of a fit that had this metric."""
    values = checked_rows(X, check=check)
    if not holds_distances(metric.name):
        return Rows(values, metric)
    if sparse.issparse(values):
        _require_a_neighbor(np.diff(values.indptr), "X")
    return _distances(values, "X")


def _distances(
    values: Matrix, name: str, ignores_diagonal: bool = False
) -> Distances | Graph:
    stored = values.data if sparse.issparse(values) else values
    lowest = stored.min(initial=0)
    if np.isnan(lowest):
        checked_rows(values, name)  # This raises the usual error for a NaN.
    if lowest < 0:
        if not is_rounding(lowest, stored):
            raise ValueError(
                f"Negative values in data passed to TSNE: {name} should contain "
                "positive distances. If it holds similarities, turn them into "
                "distances."
            )
        if sparse.issparse(values):
            parts = np.maximum(stored, 0), values.indices, values.indptr
            values = sparse.csr_array(parts, values.shape)
        # Most often only the diagonal is below zero, and that is not worth a copy.
        elif not ignores_diagonal or _off_diagonal(values).min() < 0:
            values = np.maximum(values, 0)
    return Graph(values) if sparse.issparse(values) else Distances(values)


def _off_diagonal(matrix: Matrix) -> Matrix:
    """The values off the diagonal of a square matrix, as a view if it is contiguous."""
    n = len(matrix)
    return matrix.ravel("K")[1:].reshape(n - 1, n + 1)[:, :-1]


def _checked_graph(graph: Any, n: int) -> Graph:
    if not sparse.issparse(graph):
        raise TypeError(
            "graph must be a SciPy sparse matrix of distances. For a dense matrix, "
            "pass it as X with metric='precomputed'."
        )
    if graph.shape != (n, n):
        raise ValueError(
            f"graph has the shape {graph.shape}, but X has {n} rows. Pass the square "
            "graph of exactly these rows."
        )
    record = Graph(_distances(mirrored(checked_rows(graph, "graph")), "graph").values)
    check_for_similarities(record.values, "graph")
    _require_a_neighbor(record.neighbor_counts, "graph")
    return record


def _require_a_neighbor(counts: Integers, name: str) -> None:
    if not counts.all():
        raise ValueError(
            f"Row {counts.argmin()} of {name} has no neighbors. Give each row at least "
            "one; a distance of zero must be stored explicitly."
        )
