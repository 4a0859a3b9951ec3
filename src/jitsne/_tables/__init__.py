"""Any kind of table that describes a map's rows, as plain named columns."""

import difflib
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .columns import Column, Formatted
from .labels import text_of

__all__ = ["Column", "Formatted", "index_of", "named_columns"]


def _levels(index: Any) -> list[tuple[Any, Any]]:
    return [
        (name or "index", index.get_level_values(i))
        for i, name in enumerate(index.names)
    ]


def _pairs(table: Any) -> list[tuple[Any, Any]]:
    if table is None:
        return []
    if sparse.issparse(table):
        raise TypeError("table is a sparse matrix. Pass a dict of some dense columns.")
    # The class is asked, because a frame has an attribute for each of its columns.
    if hasattr(type(table), "obsm"):
        table = table.obs
    if hasattr(type(table), "nlevels"):  # A pandas index.
        return _levels(table)
    if hasattr(type(table), "to_frame"):
        table = table.to_frame("label" if table.name in (None, "") else table.name)
    if hasattr(table, "iloc"):
        index = table.index
        is_numbering = index.names == [None] and index.equals(
            table.iloc[:, :0].reset_index(drop=True).index
        )
        return [*([] if is_numbering else _levels(index)), *table.items()]
    if isinstance(table, Mapping):
        return list(table.items())
    if hasattr(table, "get_columns"):
        return [(column.name, column) for column in table.get_columns()]
    if hasattr(table, "column_names"):
        return [(name, table[i]) for i, name in enumerate(table.column_names)]
    dtype = getattr(table, "dtype", np.dtype(object))
    if getattr(table, "ndim", 0) == 1 and not isinstance(dtype, np.dtype):
        return [("label", table)]  # Such as a pandas Categorical.
    array = np.asanyarray(table, dtype if isinstance(dtype, np.dtype) else object)
    array = array.A if isinstance(array, np.matrix) else array
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim == 2:
        return [(f"x{i}", column) for i, column in enumerate(array.T)]
    return [("label", array)]


def named_columns(table: Any, n: int) -> list[tuple[str, Any]]:
    """The name and the contents of each column, which must have n rows."""
    named = [(text_of(name), column) for name, column in _pairs(table)]
    for name, column in named:
        is_column = isinstance(column, Formatted) or (
            np.iterable(column) and not isinstance(column, str)
        )
        if (length := len(column) if is_column else 1) != n:
            raise ValueError(
                f"The map has {n:,} rows, but the table's column {name!r} has "
                f"{length:,}. Pass the table whose rows were mapped."
            )
    return named


def index_of(name: Any, named: list[tuple[str, Any]]) -> int:
    names = [name for name, _ in named]
    if str(name) not in names:
        near = difflib.get_close_matches(str(name), names, cutoff=0)
        remedy = f"The nearest are {near}." if near else "Pass a table that has it."
        raise ValueError(f"The table has no column {name!r}. {remedy}")
    return names.index(str(name))
