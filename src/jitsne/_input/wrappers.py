"""Takes a table out of its wrapping: a column of vectors, or an AnnData."""

from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse

# How the names of the dtypes that can hold vectors begin in pandas and polars.
_VECTOR_TYPES = ("object", "list", "array", "large_list", "fixed_size_list")


def unwrapped(X: Any, name: str) -> Any:
    """The table that a column of vectors holds. Anything else is returned as it is."""
    # The class is asked, because a frame has an attribute for each of its columns.
    if hasattr(type(X), "obsm"):
        raise ValueError(
            f"{name} is an AnnData, which holds several tables. Pass one of them, such "
            'as adata.obsm["X_pca"] for its principal components, or adata.X.'
        )
    if sparse.issparse(X):
        return X
    shape = shape_of(X)
    if len(shape) == 1 or shape[1:] == (1,):
        return _stacked(X, name)
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        _refuse_vectors_among_columns(X, name)
    return X


def shape_of(X: Any) -> tuple[int, ...]:
    """The shape that X tells without being converted, or () if it tells none."""
    if hasattr(X, "shape"):
        return tuple(X.shape)
    is_arrow_column = hasattr(X, "to_pylist") and hasattr(X, "type")
    is_flat_list = isinstance(X, list | tuple) and len(X) > 0 and np.isscalar(X[0])
    return (len(X),) if is_arrow_column or is_flat_list else ()


def _stacked(X: Any, name: str) -> Any:
    """The vectors of a single column as rows, or X if the column holds no vectors."""
    is_polars_frame = hasattr(type(X), "to_series") and len(shape_of(X)) == 2
    column = np.asarray(X.to_series() if is_polars_frame else X)
    if column.size != len(column):  # polars has stacked vectors of a fixed length.
        return column
    if column.dtype.kind not in "OU":
        return X
    cells = column.ravel()
    if len(cells) and all(map(sparse.issparse, cells)):
        return sparse.vstack([cell.reshape(1, -1) for cell in cells], format="csr")
    if any(isinstance(cell, str) and cell.startswith("[") for cell in cells):
        raise ValueError(
            f"{name} is a column of vectors written as text, as in a CSV file. Read "
            'them with np.array([text.strip("[]").replace(",", " ").split() for text '
            "in column], float)."
        )
    vectors = [np.asarray(cell) for cell in cells]
    if not any(vector.ndim for vector in vectors):
        return X
    _require_one_length(vectors, name)
    return np.array([vector.ravel() for vector in vectors])


def _require_one_length(vectors: list[Any], name: str) -> None:
    usual = Counter(v.size for v in vectors if v.ndim).most_common(1)[0][0]
    for row, vector in enumerate(vectors):
        if not vector.ndim:
            raise ValueError(
                f"Row {row} of {name} has no vector, but {vector}. Drop such rows, "
                "with dropna() in pandas or drop_nulls() in polars."
            )
        # A model that is given one sample at a time returns the shape (1, length).
        if vector.size not in vector.shape:
            raise ValueError(
                f"Row {row} of {name} holds an array of the shape {vector.shape}, not "
                "a vector. Flatten them with [np.ravel(v) for v in column]."
            )
        if vector.size != usual:
            raise ValueError(
                f"Row {row} of {name} has a vector of length {vector.size}, but the "
                f"usual length is {usual}. Drop such rows, or pad them to one length."
            )


def _refuse_vectors_among_columns(frame: Any, name: str) -> None:
    dtypes = list(frame.dtypes)
    nested = {d for d in set(dtypes) if str(d).lower().startswith(_VECTOR_TYPES)}
    if not nested or not hasattr(frame, "shape") or not len(frame):
        return
    first = frame.iloc[0] if hasattr(frame, "iloc") else frame.row(0)
    for column, cell in zip(frame.columns, first, strict=True):
        if isinstance(cell, list | tuple | np.ndarray) and np.ndim(cell):
            raise ValueError(
                f"The column {column!r} of {name} holds vectors, beside other columns. "
                f"Pass it alone, as {name}[{column!r}]."
            )
