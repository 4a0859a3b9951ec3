"""Cells as text, from arrays of NumPy, or through `arrow.py` from those of Arrow."""

import re
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .._runtime.types import Doubles, Integers


def is_missing(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        return item is np.ma.masked
    # NaN and pandas' NA are not equal to themselves. The comparison is read as text
    # because with NA it gives NA, which raises an error when used as a bool.
    return item is None or str(item == item) != "True"


def is_number(item: Any) -> bool:
    return isinstance(item, Real | Decimal) and not isinstance(item, np.timedelta64)


def text_of(item: Any) -> str:
    """Of a Python object. A whole float loses its fraction, and a gap is empty."""
    if isinstance(item, str):
        return item
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if isinstance(item, float) and item.is_integer() and abs(item) < 1e16:
        return str(int(item))
    return "" if is_missing(item) else str(item)


def natural_key(item: Any) -> str:
    """A sort key by which "T2" precedes "T10"."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), text_of(item))


def in_units(seconds: Doubles) -> tuple[Doubles, str]:
    """Spans of time in the unit that suits the longest, and that unit's name."""
    longest = np.abs(np.nan_to_num(seconds)).max()
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if longest >= 3 * length:
            return seconds / length, unit
    return seconds, "seconds"


def factorized(items: list[Any]) -> tuple[list[Any], Integers]:
    """The distinct items in the order in which they come, and each one's place."""
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return list(places), np.fromiter(map(places.__getitem__, items), int, len(items))


def objects_of(items: Any) -> Any:
    """A 1-D array, even of items that are sequences."""
    return np.fromiter(items, object, len(items))


def taken(cells: Any, rows: Integers) -> Any:
    return cells[rows] if isinstance(cells, np.ndarray) else cells.take(rows)


def items_of(cells: Any) -> list[Any]:
    """As Python objects. An array of images gives a list of arrays."""
    if not isinstance(cells, np.ndarray):
        return cells.to_pylist()
    return list(cells) if cells.ndim > 1 else cells.tolist()


def texts_of(cells: Any) -> list[str]:
    """Each cell in the shortest text that keeps its value. A gap is empty."""
    if not isinstance(cells, np.ndarray):
        from . import arrow

        return arrow.texts_of(cells)
    if cells.ndim > 1:
        return [f"[{', '.join(map(str, row.ravel()))}]" for row in cells]
    if cells.dtype.kind == "f":
        return np.where(np.isnan(cells), "", cells.astype(str)).tolist()
    if cells.dtype.kind == "M":
        stamps = np.datetime_as_string(cells, "auto").tolist()
        return [text.replace("NaT", "").replace("T", " ") for text in stamps]
    if cells.dtype.kind == "m":  # Nanoseconds would become plain integers.
        cells = cells.astype("m8[us]")
    return list(map(text_of, cells.tolist()))


def distinct_texts(cells: Any) -> tuple[list[str], Integers]:
    """`factorized(texts_of(cells))` in any order, writing each value only once."""
    if not isinstance(cells, np.ndarray):
        from . import arrow

        return arrow.distinct_texts(cells)
    if cells.ndim > 1 or cells.dtype.kind not in "biuf":
        return factorized(texts_of(cells))
    distinct, codes = np.unique(cells, return_inverse=True)
    return [text.removesuffix(".0") for text in texts_of(distinct)], codes
