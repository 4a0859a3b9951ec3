"""Checks of the input, each with an error that names the cause and the remedy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import psutil
from scipy import sparse
from sklearn import config_context
from sklearn.utils import check_array

from .._neighbors.precomputed import neighbor_counts
from .._runtime.types import Floats, Matrix

# These are read as they are, a block at a time. Any other becomes the first.
_DTYPES = [
    np.dtype(code)
    for code in ["d", "f", "e", "?", "b", "B", "h", "H", "i", "I", "l", "L", "q", "Q"]
]
_DATE_TYPES = ("date", "time", "duration")  # Of NumPy, pandas and polars.
_LARGEST_COORDINATE = 1e15  # Its square must fit in float32.
# Measured at the peak of a fit.
_BYTES_PER_NEIGHBOR = 26
_BYTES_PER_EXACT_PAIR = 36


class NotNumericError(ValueError, TypeError):
    """scikit-learn raises either type for this, by the value that it meets."""


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """NumPy's failures to make a number don't say which argument held the value."""
    try:
        yield
    except (TypeError, ValueError) as error:
        signs = "could not convert", "float() argument", "sequence", "promot", "cast"
        if not any(sign in str(error) for sign in signs):
            raise
        raise NotNumericError(
            f"{name} must be a table of numbers, but: {error}. Drop or encode columns "
            "of text and dates, and drop or fill missing values."
        ) from error


def _has_dates(X: Any) -> bool:
    is_frame = hasattr(X, "columns") and hasattr(X, "dtypes")
    dtypes = set(X.dtypes) if is_frame else [getattr(X, "dtype", "")]
    return any(str(dtype).lower().startswith(_DATE_TYPES) for dtype in dtypes)


def checked_rows(
    X: Any, name: str = "X", check: Callable[..., Any] | None = None, min_rows: int = 1
) -> Matrix:
    """A finite 2-D array or canonical CSR array, which may share the caller's data."""
    if getattr(X, "ndim", 2) > 2:
        raise ValueError(
            f"{name} has {X.ndim} dimensions, but must be a table with a row for each "
            f"sample. Flatten it with {name}.reshape(len({name}), -1)."
        )
    if np.ma.is_masked(X):
        raise ValueError(f"{name} has masked values. Drop or fill them.")
    if _has_dates(X):  # They would pass as huge integers, and so would missing ones.
        raise NotNumericError(
            f"{name} must be a table of numbers, but has dates or times. Drop those "
            "columns, or turn them into numbers of a fitting scale."
        )
    if isinstance(X, np.matrix):  # What `todense` returns.
        X = np.asarray(X)
    if sparse.issparse(X) and X.format == "coo":
        X = X.copy()  # Converting it may sort it in place.
    options = {"accept_sparse": "csr", "dtype": _DTYPES, "ensure_min_samples": min_rows}
    # The kernels can't take a NaN, whatever scikit-learn has been told to assume.
    with _naming(name), config_context(assume_finite=False):
        X = check(X, **options) if check else check_array(X, input_name=name, **options)
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X)
    X.check_format(full_check=True)  # The kernels trust its indices.
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def check_distances(distances: Matrix, name: str) -> None:
    values = distances.data if sparse.issparse(distances) else distances
    if values.size and values.min() < 0:
        raise ValueError(
            f"Negative values in data passed to TSNE: {name} should contain positive "
            "distances. If it holds similarities, turn them into distances."
        )


def check_precomputed(X: Matrix, k: int, is_exact: bool) -> None:
    """For `metric="precomputed"`, where a graph must hold all k neighbours."""
    if X.shape[0] != X.shape[1]:
        raise ValueError(
            f"X should be a square distance matrix for metric='precomputed', but has "
            f"the shape {X.shape}. For rows of features, choose another metric."
        )
    check_distances(X, "X")
    if not sparse.issparse(X):
        return
    if is_exact:
        raise TypeError(
            'method="exact" needs every distance, and takes no sparse precomputed '
            'matrix. Use method="auto", or pass the dense matrix.'
        )
    fewest = int(neighbor_counts(X, among_themselves=True).min())
    if fewest < k:
        raise ValueError(
            f"{k + 1} neighbors per samples are required, but some samples have only "
            f"{fewest + 1}, counting the sample itself. Build the graph with more "
            "neighbors, lower the perplexity, or pass it as fit(X, graph=...), which "
            "makes do with the neighbors that it has."
        )


def checked_graph(graph: Any, n: int, is_exact: bool) -> tuple[Matrix, int]:
    """The graph given to `fit`, and the most neighbours that a row of it has."""
    if not sparse.issparse(graph):
        raise TypeError(
            "graph must be a SciPy sparse matrix of distances. For a dense matrix, "
            "pass it as X with metric='precomputed'."
        )
    if is_exact:
        raise ValueError('method="exact" needs every distance. Drop it, or graph.')
    if graph.shape != (n, n):
        raise ValueError(
            f"graph has the shape {graph.shape}, but X has {n} rows. Pass the square "
            "graph of exactly these rows."
        )
    graph = checked_rows(graph, "graph")
    check_distances(graph, "graph")
    return graph, int(require_neighbors(graph, "graph", among_themselves=True).max())


def require_neighbors(graph: Matrix, name: str, among_themselves: bool) -> Any:
    """The number of neighbours in each row, none of which may be 0."""
    counts = neighbor_counts(graph, among_themselves)
    if not counts.all():
        raise ValueError(
            f"Row {counts.argmin()} of {name} has no neighbors. Give each row at least "
            "one; a distance of zero must be stored explicitly."
        )
    return counts


def checked_init(init: Any, shape: tuple[int, int], name: str = "init") -> Floats:
    if np.shape(init) != shape:
        raise ValueError(
            f"{name} has the shape {np.shape(init)}, but must be (n_samples, "
            f"n_components) = {shape}. Pass such an array, 'pca' or 'random'."
        )
    points = checked_rows(init, name)
    if np.abs(points, dtype=np.float64).max() > _LARGEST_COORDINATE:
        raise ValueError(
            f"{name} has values beyond {_LARGEST_COORDINATE:g}, whose distances "
            "overflow. Scale it to a standard deviation of about 1e-4."
        )
    return np.array(points, np.float32, order="C")


def check_memory(n: int, k: int, is_exact: bool) -> None:
    """Refuse at once a fit whose affinities alone outgrow the machine."""
    needed = n * k * (_BYTES_PER_EXACT_PAIR if is_exact else _BYTES_PER_NEIGHBOR)
    installed = psutil.virtual_memory().total
    if needed > installed:
        cause = 'method="exact"' if is_exact else f"Keeping {k:,} neighbors"
        remedy = 'Use method="auto"' if is_exact else "Lower the perplexity"
        raise ValueError(
            f"{cause} for {n:,} rows needs about {needed / 1e9:,.0f} GB of memory, and "
            f"this machine has {installed / 1e9:,.0f} GB. {remedy}, or fit a sample "
            "and place the other rows with transform."
        )
