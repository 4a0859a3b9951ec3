"""Turns a table into finite numbers, or names the cause and the remedy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.utils import check_array

from .._runtime.types import Floats, Matrix
from .mapped import is_mapped
from .rescaling import block_rows
from .wrappers import unwrapped

# The stages convert these dtypes a block at a time, so X needs no copy. A table of
# any other dtype is converted to the first.
_DTYPES = [
    np.dtype(code)
    for code in ["d", "f", "e", "?", "b", "B", "h", "H", "i", "I", "l", "L", "q", "Q"]
]
# How the names of the dtypes for times begin in NumPy, pandas, polars and Arrow.
_DATE_TYPES = ("date", "time", "duration")
# The largest coordinate of an initial map. Squared distances must fit in float32.
_LARGEST_COORDINATE = 1e15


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
    if hasattr(X, "to_pylist"):  # Arrow's tables, and its columns.
        dtypes = X.schema.types if hasattr(X, "schema") else [X.type]
    return any(str(dtype).lower().startswith(_DATE_TYPES) for dtype in dtypes)


def checked_rows(
    X: Any,
    name: str = "X",
    check: Callable[..., Any] | None = None,
    min_rows: int = 1,
    allow_nan: bool = False,
) -> Matrix:
    """A finite 2-D array or canonical CSR array, which may share the caller's data."""
    with _naming(name):
        X = unwrapped(X, name)
    if getattr(X, "ndim", 2) > 2:
        raise ValueError(
            f"{name} has {X.ndim} dimensions, but must be a table with a row for each "
            f"sample. Flatten it with {name}.reshape(len({name}), -1)."
        )
    if np.ma.is_masked(X):
        raise ValueError(f"{name} has masked values. Drop or fill them.")
    # Dates would pass as huge integers, and so would the missing ones among them.
    if _has_dates(X):
        raise NotNumericError(
            f"{name} must be a table of numbers, but has dates or times. Drop those "
            "columns, or turn them into numbers of a fitting scale."
        )
    if isinstance(X, np.matrix):  # SciPy's `todense` returns this class.
        X = np.asarray(X)
    if sparse.issparse(X) and X.format == "coo":
        X = X.copy()  # Converting it may sort it in place.
    options = {"accept_sparse": "csr", "dtype": _DTYPES, "ensure_min_samples": min_rows}
    options["ensure_all_finite"] = "allow-nan" if allow_nan else True
    if is_in_file := is_mapped(X) and not allow_nan:
        options["ensure_all_finite"] = False  # On float16 it would make a whole mask.
    # The kernels can't take a NaN, whatever scikit-learn has been told to assume.
    with _naming(name), config_context(assume_finite=False):
        X = check(X, **options) if check else check_array(X, input_name=name, **options)
        for start in range(0, X.shape[0] * is_in_file, step := block_rows(X)):
            if not np.isfinite(block := X[start : start + step]).all():
                check_array(block, input_name=name)
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X)
    X.check_format(full_check=True)  # The kernels don't check its indices.
    if not X.has_canonical_format:
        X = _sorted_copy(X)
        X.sum_duplicates()
    return X


def _sorted_copy(X: Matrix) -> Matrix:
    """NumPy sorts rows of one length, as a kNN graph has, faster than SciPy does."""
    if np.ptp(np.diff(X.indptr)) or max(X.nnz, X.shape[1]) >= 2**31:
        return X.copy()
    keys = np.left_shift(X.indices, 32, dtype=np.int64)
    keys |= np.arange(X.nnz, dtype=np.uint32)
    keys.reshape(X.shape[0], -1).sort()
    columns = np.right_shift(keys, 32, out=np.empty_like(X.indices), casting="unsafe")
    keys &= 0xFFFFFFFF
    return sparse.csr_array((X.data.take(keys), columns, X.indptr.copy()), X.shape)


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


def checked_anchors(anchors: Any, shape: tuple[int, int]) -> Floats | None:
    """A place or NaN for each row, in a new array. None if every row is free."""
    with _naming("anchors"):
        table = unwrapped(anchors, "anchors")
        if sparse.issparse(table) or np.shape(table) != shape:
            raise ValueError(
                f"anchors has the shape {np.shape(table)}, but must be a dense array "
                f"of (n_samples, n_components) = {shape}. Give each free row NaN."
            )
        places = check_array(table, dtype=np.float64, ensure_all_finite=False)
    if (np.abs(places) > _LARGEST_COORDINATE).any():
        raise ValueError(
            f"anchors has values that are infinite or beyond {_LARGEST_COORDINATE:g}. "
            "Give places in the map's units, and NaN for a free row."
        )
    if np.ma.is_masked(table):
        places = np.where(np.ma.getmaskarray(table), np.nan, places)
    is_free = np.isnan(places)
    if len(mixed := np.flatnonzero(is_free.any(axis=1) & ~is_free.all(axis=1))):
        raise ValueError(
            f"Row {mixed[0]} of anchors is partly NaN. Give a row all its coordinates, "
            "or NaN in all of them to leave it free."
        )
    return None if is_free.all() else np.array(places, np.float32, order="C")


def checked_affinities(affinities: Any, n: int) -> Matrix:
    """Non-negative weights between the n rows, as a CSR array of float64."""
    weights = checked_rows(affinities, "affinities")
    if weights.shape != (n, n):
        raise ValueError(
            f"affinities has the shape {weights.shape}, but X has {n} rows. Pass the "
            "square matrix of similarities between exactly these rows."
        )
    weights = sparse.csr_array(weights, dtype=np.float64)
    if (weights.data < 0).any():
        raise ValueError(
            "affinities has negative values. Pass similarities from 0 upward, and set "
            "the negative ones to 0."
        )
    return weights
