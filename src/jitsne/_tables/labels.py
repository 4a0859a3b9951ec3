"""Telling whether a column holds labels, values or times, and ordering its labels."""

import datetime
import re
from collections import Counter
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .._runtime.types import Doubles, Integers

# The most labels that each get a colour of their own and a line in a legend. A guess at
# how many colours can be told apart.
MOST_LABELS = 64
# The most distinct whole numbers that count as labels, unless they are numbered without
# a gap. A guess that tells class numbers from ages.
_MOST_NUMBERED = 40
# Whole floats are class numbers if the commonest is at most this many times as frequent
# as the rarest. A guess that tells classes from counts, whose large values are rare.
_MOST_IMBALANCE = 10


class Labels(NamedTuple):
    """The labels in a legend's order, and each point's index there: -1 if missing."""

    distinct: Any
    codes: Integers


def is_missing(item: Any) -> bool:
    # NaN and pandas' NA are not equal to themselves. The comparison is read as text
    # because with NA it gives NA, which raises an error when used as a bool.
    return item is None or item is np.ma.masked or str(item == item) != "True"


def is_number(item: Any) -> bool:
    return isinstance(item, Real | Decimal) and not isinstance(item, np.timedelta64)


def text_of(label: Any) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    is_whole = isinstance(label, float) and label.is_integer() and abs(label) < 1e16
    return str(int(label) if is_whole else label)


def items_of(column: Any) -> Any:
    """An array or a series as Python objects, in which masked entries are None."""
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "Mm":  # Nanoseconds would become plain integers.
            column = column.astype(f"{column.dtype.kind}8[us]")
        return column.tolist()
    # As a list, a column of whole numbers with gaps doesn't turn into floats.
    for method in "to_pylist", "tolist", "to_list":
        if hasattr(column, method):
            return getattr(column, method)()
    return column


def declared_categories(column: Any) -> list[Any] | None:
    """All the categories of a pandas Categorical or a polars Enum, present or not."""
    categories: Any = getattr(getattr(column, "dtype", None), "categories", None)
    return list(categories) if hasattr(categories, "to_list") else None


def times_of(items: list[Any], in_utc: bool = False) -> Any:
    """The items as datetime64 or timedelta64, or None if they are not all times."""
    present = (item for item in items if not is_missing(item))
    first = next(present, None)
    for kinds, dtype in (
        ((datetime.date, np.datetime64), "M8[us]"),
        ((datetime.timedelta, np.timedelta64), "m8[us]"),
    ):
        if isinstance(first, kinds) and all(isinstance(x, kinds) for x in present):
            return np.array([_without_zone(item, in_utc) for item in items], dtype)
    return None


def in_units(seconds: Doubles) -> tuple[Doubles, str]:
    """Spans of time in the unit that suits the longest, and that unit's name."""
    longest = np.abs(np.nan_to_num(seconds)).max()
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if longest >= 3 * length:
            return seconds / length, unit
    return seconds, "seconds"


def _without_zone(time: Any, in_utc: bool) -> Any:
    if is_missing(time):
        return None
    if not getattr(time, "tzinfo", None):
        return time
    return (time.astimezone(datetime.UTC) if in_utc else time).replace(tzinfo=None)


def counted(items: list[Any]) -> dict[Any, int]:
    return {x: count for x, count in Counter(items).items() if not is_missing(x)}


def are_labels(counts: dict[Any, int]) -> bool:
    """Whether the counted items name groups, rather than measure something."""
    if len(counts) > MOST_LABELS:
        return not all(map(is_number, counts))
    if not counts or not all(map(is_number, counts)):
        return True
    if not all(float(x).is_integer() for x in counts):
        return False
    is_numbering = min(counts) in (-1, 0, 1) and max(counts) - min(counts) < len(counts)
    if len(counts) > _MOST_NUMBERED and not is_numbering:
        return False
    return (
        all(isinstance(x, Integral) for x in counts)
        or len(counts) <= 2
        or max(counts.values()) <= _MOST_IMBALANCE * min(counts.values())
    )


def natural_key(label: Any) -> str:
    """A sort key by which "T2" precedes "T10"."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), text_of(label))


def labels_of(items: list[Any], categories: list[Any] | None = None) -> Labels:
    """Order the distinct items, unless their `categories` declare an order."""
    distinct = categories
    if distinct is None:
        distinct = [item for item in dict.fromkeys(items) if not is_missing(item)]
        distinct.sort(key=None if all(map(is_number, distinct)) else natural_key)
    codes = {label: code for code, label in enumerate(distinct)}
    return Labels(distinct, np.array([codes.get(item, -1) for item in items], int))
