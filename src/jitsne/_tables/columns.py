"""What one column holds: labels, values, texts or images."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from .._runtime.types import Doubles, Integers
from . import labels
from .images import is_image
from .labels import MOST_LABELS, Labels

# The most categories that are all coloured and listed: enough for a cell atlas.
MOST_CATEGORIES = 300
# Up to this many distinct texts are categories even if few rows share them, so that a
# tiny table has a legend.
_FEW_CATEGORIES = 20
# The longest list that a cell shows in full. Nobody reads a longer vector.
LONGEST_LIST = 16


@dataclass
class Formatted:
    """What a file's column means, and how the file writes the cells of some rows."""

    texts: Callable[[Integers], list[str]]
    values: Any

    def __len__(self) -> int:
        return len(self.values)

    @property
    def dtype(self) -> Any:
        return getattr(self.values, "dtype", "")


def cells_at(column: Any, rows: Integers) -> list[Any]:
    """As Python objects. An array of images stays a list of arrays."""
    column = column.values if isinstance(column, Formatted) else column
    if isinstance(column, np.ndarray):
        return list(column[rows] if column.ndim > 1 else labels.items_of(column[rows]))
    if hasattr(column, "gather") or hasattr(column, "take"):  # polars, pandas, Arrow
        some = column.gather(rows) if hasattr(column, "gather") else column.take(rows)
        return list(labels.items_of(some))
    items = list(column)
    return [items[row] for row in rows.tolist()]


def holds_images(column: Any) -> bool:
    some = cells_at(column, np.arange(0, len(column), len(column) // 100 + 1))
    known = [c for c in some if isinstance(c, np.ndarray) or not labels.is_missing(c)]
    return 2 * sum(map(is_image, known)) > sum(
        not isinstance(c, str) or c > "" for c in known
    )


def _plain(cell: Any) -> Any:
    if isinstance(cell, list | tuple | np.ndarray) and np.iterable(cell):
        if len(cell) > LONGEST_LIST:
            return f"[{len(cell):,} values]"
        return f"[{', '.join(map(str, cell))}]"
    return cell if isinstance(cell, Hashable) or cell is np.ma.masked else str(cell)


def _plain_cells(column: Any, rows: Integers) -> list[Any]:
    cells = cells_at(column, rows)
    dtype = getattr(column, "dtype", getattr(column, "type", ""))  # Or Arrow's.
    is_single = str(dtype).lower() in ("float32", "float", "float[pyarrow]")
    if is_single and getattr(column, "ndim", 1) == 1:
        # By way of text, 0.1 doesn't become 0.10000000149.
        return [
            None if labels.is_missing(c) else float(str(np.float32(c))) for c in cells
        ]
    if set(map(type, cells)) <= {str, int, float, bool, type(None)}:
        return cells
    return list(map(_plain, cells))


def _as_numbers(column: Any) -> Any:
    """The column as a masked array, if NumPy holds it as numbers."""
    dtype = getattr(column, "dtype", None)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "iuf" or column.ndim > 1:
        return None
    return column if isinstance(column, np.ndarray) else np.asarray(column)


def _of_numbers(array: Any) -> tuple[Labels, Doubles | None]:
    values = np.ma.getdata(array)
    is_known = ~np.ma.getmaskarray(array) & (values == values)
    codes = np.full(len(array), -1)
    distinct, codes[is_known], counts = np.unique(values[is_known], False, True, True)
    if len(distinct) <= MOST_LABELS and labels.are_labels(
        dict(zip(distinct.tolist(), counts.tolist(), strict=True))
    ):
        return Labels(distinct.tolist(), codes), None
    return Labels(distinct, codes), distinct.astype(np.float64)


def _of_times(cells: list[Any], times: Any) -> tuple[Labels, Doubles]:
    is_known, codes = ~np.isnat(times), np.full(len(cells), -1)
    distinct, first, codes[is_known] = np.unique(times[is_known], True, True)
    found = Labels([cells[i] for i in np.flatnonzero(is_known)[first]], codes)
    return found, distinct.astype(np.int64).astype(np.float64)


class Column(NamedTuple):
    """Of some rows. `labels` has their distinct values in order, and each row's."""

    name: str
    kind: Literal["labels", "values", "times", "text"]
    labels: Labels
    numbers: Doubles | None = None  # The size of each distinct value or time.

    @classmethod
    def of(cls, name: str, column: Any, rows: Integers) -> "Column":
        column = column.values if isinstance(column, Formatted) else column
        if (array := _as_numbers(column)) is not None:
            found, numbers = _of_numbers(array[rows])
            return cls(name, "labels" if numbers is None else "values", found, numbers)
        cells, categories = (
            _plain_cells(column, rows),
            labels.declared_categories(column),
        )
        if (
            not categories
            and (times := labels.times_of(cells, in_utc=True)) is not None
        ):
            return cls(name, "times", *_of_times(cells, times))
        found = labels.labels_of(cells, categories)
        if not categories and not labels.are_labels(labels.counted(cells)):
            return cls(name, "values", found, np.array(found.distinct, float))
        present = len(np.setdiff1d(found.codes, -1))
        is_text = len(found.distinct) > MOST_CATEGORIES or present > max(
            len(rows) / 2, _FEW_CATEGORIES
        )
        return cls(name, "text" if is_text else "labels", found)


def own_texts(column: Any, rows: Integers) -> tuple[list[str], Integers]:
    """The distinct texts of these cells, as the table has them, and each row's."""
    if isinstance(column, Formatted):
        texts = column.texts(rows)
    elif (array := _as_numbers(column)) is not None:
        (distinct, codes), _ = _of_numbers(array[rows])
        texts = np.array(distinct, array.dtype).astype(str).tolist()
        return [*(text.removesuffix(".0") for text in texts), ""], codes % (
            len(texts) + 1
        )
    elif isinstance(column, np.ndarray) and column.dtype.kind == "M":
        stamps = np.datetime_as_string(column[rows], "auto").tolist()
        texts = [text.replace("NaT", "").replace("T", " ") for text in stamps]
    else:
        cells = _plain_cells(column, rows)
        texts = ["" if labels.is_missing(c) else labels.text_of(c) for c in cells]
    return labels.labels_of(texts, list(dict.fromkeys(texts)))
