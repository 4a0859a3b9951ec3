"""From what a program passes to typed columns. Data frames come in through narwhals."""

import datetime
import sys
from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .cells import is_missing, is_number, objects_of, text_of
from .column import LONGEST_LIST, Column, Table
from .images import holds_images
from .roles import with_roles

_EXACT_INTEGERS = 2**53  # Beyond, floats can't tell two of them apart.
_EPOCH = datetime.datetime(1970, 1, 1)


def _as_series(cells: Any) -> Any:
    """A narwhals series, if the cells are of a library that it knows."""
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(
        cells, pandas.Index | pandas.api.extensions.ExtensionArray
    ):
        cells = pandas.Series(cells)
    if arrow and isinstance(cells, arrow.Array):
        cells = arrow.chunked_array([cells])
    return nw.from_native(cells, series_only=True, pass_through=True)


def _categories(series: Any) -> list[str] | None:
    if isinstance(series.dtype, nw.Enum):
        return list(map(text_of, series.dtype.categories))
    # polars' categories are those of every series in the process.
    if series.dtype == nw.Categorical and not series.implementation.is_polars():
        return list(map(text_of, series.cat.get_categories().to_list()))
    return None


def _seconds(time: Any) -> float:
    if is_missing(time):
        return np.nan
    if isinstance(time, datetime.timedelta):
        return time.total_seconds()
    if not isinstance(time, datetime.datetime):
        time = datetime.datetime.combine(time, datetime.time())
    return time.timestamp() if time.tzinfo else (time - _EPOCH).total_seconds()


def _plain(item: Any) -> Any:
    if isinstance(item, list | tuple | np.ndarray) and np.ndim(objects_of(item)):
        if len(item) > LONGEST_LIST:
            return f"[{len(item):,} values]"
        return f"[{', '.join(map(str, item))}]"
    return item


def _of_array(name: str, cells: Any) -> Column:
    kind = cells.dtype.kind
    if cells.ndim > 1:
        is_images = holds_images(cells)
        return Column(name, cells, "images" if is_images else "vectors", cells)
    if kind in "Mm":
        seconds = (cells - np.zeros((), cells.dtype)) / np.timedelta64(1, "s")
        return Column(name, cells, "dates", seconds, is_span=kind == "m")
    if kind not in "biuf":
        return _of_objects(name, cells.tolist())
    values = cells.astype(np.float64)
    is_code = kind in "iu" and bool((abs(values) >= _EXACT_INTEGERS).any())
    return Column(
        name, cells, "booleans" if kind == "b" else "numbers", values, is_code=is_code
    )


def _of_objects(name: str, items: list[Any]) -> Column:
    if set(map(type, items)) <= {str, type(None)}:
        cells = objects_of(items)
        return Column(name, cells, "images" if holds_images(cells) else "text")
    items = [None if is_missing(item) else item for item in items]
    cells, known = objects_of(items), [item for item in items if item is not None]
    first, types = next(iter(known), None), set(map(type, known))
    if known and all(
        isinstance(item, np.datetime64 | np.timedelta64) for item in known
    ):
        return _of_array(name, np.array(items, f"{known[0].dtype.kind}8[us]"))
    for kinds in datetime.date, datetime.timedelta:
        if known and all(issubclass(each, kinds) for each in types):
            values, is_span = (
                np.array([*map(_seconds, items)]),
                kinds is not datetime.date,
            )
            zone = getattr(first, "tzinfo", None)
            return Column(name, cells, "dates", values, zone=zone, is_span=is_span)
    are_booleans = bool(types) and types <= {bool, np.bool_}
    if known and (are_booleans or all(map(is_number, known))):
        values = np.array(items, np.float64)
        if are_booleans:
            return Column(name, cells, "booleans", values)
        if any(issubclass(each, float | np.floating) for each in types):
            return _of_array(
                name, np.array(items, np.float32 if types == {np.float32} else float)
            )
        is_code = bool((abs(values) >= _EXACT_INTEGERS).any())
        return Column(name, cells, "numbers", values, is_code=is_code)
    if holds_images(cells):
        return Column(name, cells, "images")
    listed = first if isinstance(first, list | tuple | np.ndarray) else ()
    is_vectors = len(listed) > LONGEST_LIST and is_number(listed[0])
    cells = objects_of(list(map(_plain, items)))
    return Column(name, cells, "vectors" if is_vectors else "text")


def typed_column(name: str, cells: Any) -> Column:
    """The cells with their kind and their values, but with no role yet."""
    if isinstance(series := _as_series(cells), nw.Series):
        if (categories := _categories(series)) is not None:
            return Column(name, objects_of(series.to_list()), categories=categories)
        is_complete = series.dtype.is_integer() and not series.null_count()
        if series.dtype.is_float() or is_complete:
            dtype = np.float32 if series.dtype == nw.Float32 else None
            return _of_array(name, np.asarray(series.to_numpy(), dtype))
        return _of_objects(name, series.to_list())
    if np.ma.is_masked(cells) and cells.ndim == 1:
        is_float = cells.dtype.kind == "f"
        cells = cells.filled(np.nan) if is_float else cells.tolist()
    if hasattr(cells, "__array__"):
        return _of_array(name, np.asarray(cells))
    return _of_objects(name, list(cells))


def column_of(name: str, cells: Any) -> Column:
    """One column by itself, such as the colours of a picture."""
    if isinstance(cells, Column):
        return cells
    column = typed_column(name, cells)
    return with_roles([column], column)[0]


def _levels(index: Any) -> list[tuple[Any, Any]]:
    return [
        (name or "index", index.get_level_values(i))
        for i, name in enumerate(index.names)
    ]


def _frame_pairs(frame: Any) -> list[tuple[Any, Any]]:
    """With a pandas index, unless that only numbers the rows."""
    if not nw.dependencies.is_pandas_like_dataframe(frame):
        columns = nw.from_native(frame, eager_only=True).iter_columns()
        return [(column.name, column) for column in columns]
    # narwhals takes no repeated names, which pandas allows.
    index = frame.index
    is_numbering = index.names == [None] and index.equals(
        frame.iloc[:, :0].reset_index(drop=True).index
    )
    return [*([] if is_numbering else _levels(index)), *frame.items()]


def _pairs(table: Any) -> list[tuple[Any, Any]]:
    if table is None:
        return []
    if sparse.issparse(table):
        raise TypeError("table is a sparse matrix. Pass a dict of some dense columns.")
    # The class is asked, because a frame has an attribute for each of its columns.
    if hasattr(type(table), "obsm"):
        table = table.obs
    if nw.dependencies.is_pandas_index(table):
        return _levels(table)
    if nw.dependencies.is_pandas_series(table):
        table = table.to_frame("label" if table.name in (None, "") else table.name)
    if nw.dependencies.is_into_dataframe(table):
        return _frame_pairs(table)
    if isinstance(table, Mapping):
        return list(table.items())
    if isinstance(series := _as_series(table), nw.Series):
        return [(series.name or "label", series)]
    array = np.asanyarray(table, getattr(table, "dtype", object))
    array = array.A if isinstance(array, np.matrix) else array
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim == 2:
        return [(f"x{i}", column) for i, column in enumerate(array.T)]
    return [("label", array)]


def table_of(table: Any, n: int, color: Any = None) -> Table:
    """Any kind of table of n rows. `color` is the name of its labels."""
    if isinstance(table, Table):
        return table
    columns = []
    for name, cells in _pairs(table):
        is_column = hasattr(cells, "__len__") and np.iterable(cells)
        if (
            length := len(cells) if is_column and not isinstance(cells, str) else 1
        ) != n:
            raise ValueError(
                f"The map has {n:,} rows, but the table's column {text_of(name)!r} has "
                f"{length:,}. Pass the table whose rows were mapped."
            )
        columns.append(typed_column(text_of(name), cells))
    label = None if color is None else Table(columns).named(color)
    result = Table(with_roles(columns, label))
    return Table(result.columns, label and result.named(color))
