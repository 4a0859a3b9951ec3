"""The labels that supervise a map: classes of any type, or numbers to regress on."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._runtime.types import Doubles
from .._runtime.warn import warn

# Whole numbers or texts are surely classes if there are at most this many, or if a
# class has this many rows on average. Otherwise they may be prices or ids. Guesses.
_FEW_CLASSES, _ROWS_PER_CLASS = 20, 10


class Targets(NamedTuple):
    """Each row's number, or its place in `classes`. NaN means unknown."""

    values: Doubles
    classes: list[Any] | None = None

    def followed_by(self, y: Any, n: int, target_type: str) -> "Targets":
        """These labels, and then those of n new rows, which may bring new classes."""
        cells = _cells(y, n)
        if self.classes is None:
            new = _numbers(cells)
        else:
            new = _classes(cells, self.classes)
            added = (new.classes or [])[len(self.classes) :]
            _refuse_other_types(self.classes, added, target_type)
        return new._replace(values=np.r_[self.values, new.values])


def _type_of(label: Any, has_fractions: bool) -> type:
    """Targets of two such types are never equal, though they may print alike."""
    if isinstance(label, Real | Decimal):
        return float if float(label) % 1 > 0 and not has_fractions else int
    return next((t for t in (str, datetime) if isinstance(label, t)), type(label))


def _refuse_other_types(old: list[Any], added: list[Any], target_type: str) -> None:
    # float32's 0.1 doesn't equal float64's, so fractions are compared in the former.
    rounded = {np.float32(label) for label in old if _type_of(label, False) is float}
    has_fractions = target_type == "classes" or bool(rounded)
    types = {_type_of(label, has_fractions) for label in old}
    for label in added:
        is_rounded = _type_of(label, False) is float and np.float32(label) in rounded
        if is_rounded or _type_of(label, has_fractions) not in types:
            raise ValueError(
                f"y has the label {label!r}, which is of another type than the map's "
                f"classes, such as {old[0]!r}. Convert y to their type."
            )


def _cells(y: Any, n: int) -> list[Any]:
    """Plain Python values, with None for every kind of gap."""
    if y is None:
        raise ValueError(
            "With supervision, TSNE requires y to be passed, but the target y is None. "
            "Pass a label for each row, or set supervision=0."
        )
    # NumPy would turn a NaN among texts into the text "nan".
    array: Any = np.ma.asarray(y, object if isinstance(y, list | tuple) else None)
    if array.shape not in ((n,), (n, 1)):
        raise ValueError(
            f"y has the shape {array.shape}, and X has {n:,} rows. Pass one label for "
            "each row, and not a column for each class."
        )
    if array.dtype.kind in "mM":  # Nanoseconds would become plain integers.
        array = array.astype(f"{array.dtype.kind}8[us]")
    cells = (
        c.item() if isinstance(c, np.generic) else c for c in array.ravel().tolist()
    )
    # A gap doesn't equal itself: NaN and NaT say False to that, and pandas' NA says NA.
    return [cell if (cell == cell) is True else None for cell in cells]


def _in_seconds(cell: Any) -> Any:
    """A time as a number. Any other cell stays as it is."""
    if isinstance(cell, datetime):
        return (cell - datetime(1970, 1, 1, tzinfo=cell.tzinfo and UTC)).total_seconds()
    if isinstance(cell, date):
        return (cell - date(1970, 1, 1)).total_seconds()
    return cell.total_seconds() if isinstance(cell, timedelta) else cell


def _numbers(cells: list[Any]) -> Targets:
    try:
        values = np.array(list(map(_in_seconds, cells)), np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"y must hold numbers here, but doesn't ({error}). Pass numbers, or fit "
            "with target_type='classes'."
        ) from error
    return Targets(values)


def _classes(cells: list[Any], known: list[Any]) -> Targets:
    try:
        kinds = [
            kind for kind in dict.fromkeys(known + cells) if kind not in (None, -1)
        ]
    except TypeError as error:
        raise TypeError(
            f"y holds more than one label in a row ({error}). Pass one for each row."
        ) from error
    places = {kind: place for place, kind in enumerate(kinds)}
    return Targets(np.array([places.get(c, np.nan) for c in cells], float), kinds)


def _guessed(cells: list[Any], dtype: str) -> Targets:
    labels = _classes(cells, [])
    kinds = labels.classes or []
    if not kinds or dtype.lower().startswith(("categor", "enum")):
        return labels
    are_times = all(isinstance(kind, date | timedelta) for kind in kinds)
    are_numbers = all(isinstance(kind, Real | Decimal) for kind in kinds)
    if are_times or (are_numbers and any(float(kind) % 1 > 0 for kind in kinds)):
        return _numbers(cells)
    if len(kinds) > max(_FEW_CLASSES, len(cells) / _ROWS_PER_CLASS):
        raise ValueError(
            f"y has {len(kinds):,} different values in {len(cells):,} rows, such as "
            f"{kinds[0]!r}, which are many for classes. Pass target_type='classes' if "
            "they are, or target_type='numbers' to regress on them."
        )
    return labels


def checked_labels(y: Any, n: int, target_type: str) -> Targets:
    cells = _cells(y, n)
    if target_type == "auto":
        labels = _guessed(cells, str(getattr(y, "dtype", "")))
    else:
        labels = _numbers(cells) if target_type == "numbers" else _classes(cells, [])
    if np.isnan(labels.values).all():
        raise ValueError(
            "Every label in y is unknown: -1, None or NaN. Pass some known ones, or "
            "set supervision=0."
        )
    if np.nanmin(labels.values) == np.nanmax(labels.values):
        warn(
            "All known labels in y are equal, so supervision parts no rows. The class "
            "-1 means unknown: if it is a class, give it another number."
        )
    return labels
