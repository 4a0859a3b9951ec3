"""What a page knows of a map and its table, ready to be written as JSON.

A column is stored as its distinct texts in order, and each row's index among them. So
the page searches each text once, and compares values by comparing indices.
"""

import difflib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from .._runtime.types import Doubles, Integers
from . import _labels
from ._coloring import palette_of
from ._keys import densest_place, listed
from ._labels import Labels
from ._palette import value_colors
from ._pictures import spread_if_flat

# The most rows that a page draws, so that it stays usable without a graphics card.
MOST_ROWS = 250_000
# The most cells that a page holds, and the most characters in its columns of text. They
# bound the size of the file.
_MOST_CELLS = 6_000_000
_MOST_CHARACTERS = 40_000_000
# The most categories that are all coloured and listed: enough for a cell atlas.
_MOST_CATEGORIES = 300
# Up to this many distinct texts are categories even if few rows share them, so that a
# tiny table has a legend.
_FEW_CATEGORIES = 20
# The steps of a colour bar. Each is a layer to draw.
_SHADES = 32
# The share of values at each end that a colour bar clips, so that an outlier doesn't
# leave all other points one colour.
_CLIPPED = 0.005
# The longest list that a cell shows in full. Nobody reads a longer vector.
_LONGEST_LIST = 16


@dataclass
class FormattedValues:
    """A column of numbers or dates, and how the table writes those of some rows."""

    texts: Callable[[Integers], list[str]]
    values: Any
    dtype = "float"

    def __len__(self) -> int:
        return len(self.values)


def _named_columns(table: Any) -> list[tuple[Any, Any]]:
    """The name and the contents of each column, for any kind of table."""
    if table is None:
        return []
    if hasattr(table, "to_frame"):
        table = table.to_frame("label" if table.name in (None, "") else table.name)
    if hasattr(table, "iloc"):
        index = table.index
        is_numbering = index.name is None and list(index) == list(range(len(index)))
        return [
            *([] if is_numbering else [(index.name or "index", index)]),
            *table.items(),
        ]
    if isinstance(table, Mapping):
        return list(table.items())
    if hasattr(table, "get_columns"):
        return [(column.name, column) for column in table.get_columns()]
    if hasattr(table, "column_names"):
        return [
            (name, table[i].to_pylist()) for i, name in enumerate(table.column_names)
        ]
    array = np.asanyarray(table, getattr(table, "dtype", object))
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim == 2:
        return [(f"x{i}", column) for i, column in enumerate(array.T)]
    return [("label", array)]


def _shown_cell(item: Any) -> Any:
    if isinstance(item, list | tuple | np.ndarray) and np.iterable(item):
        return str(item) if len(item) <= _LONGEST_LIST else f"[{len(item):,} values]"
    return item if isinstance(item, Hashable) or item is np.ma.masked else str(item)


def _cells(column: Any, rows: Integers) -> list[Any]:
    if str(getattr(column, "dtype", "")) in ("float16", "float32", "Float32"):
        # By way of text, 0.1 doesn't become 0.10000000149.
        column = np.ma.filled(np.asanyarray(column), np.nan).astype(str).astype(float)
    items = _labels.items_of(column)
    cells = [items[row] for row in rows.tolist()]
    if set(map(type, cells)) <= {str, int, float, bool, type(None)}:
        return cells
    return [_shown_cell(cell) for cell in cells]


def _shades(palette: Any) -> list[str]:
    return list(map(to_hex, value_colors(palette)(np.linspace(0, 1, _SHADES))))


# A wide table asks for these once for each column.
_default_shades = cache(partial(_shades, None))


def _scale(numbers: Doubles, codes: Integers, palette: Any) -> dict[str, Any]:
    """A colour bar: its colours, its two ends, and the step of each distinct value."""
    finite = codes[codes >= 0]
    finite = finite[np.isfinite(numbers[finite])]
    ends = np.zeros(2, int)
    for clipped in (_CLIPPED, 0) if len(finite) else ():
        ends = np.quantile(finite, [clipped, 1 - clipped], method="nearest")
        if ends[0] < ends[1]:
            break
    low, high = numbers[ends] / 2  # The difference of two halves can't overflow.
    with np.errstate(all="ignore"):
        shares = np.nan_to_num((numbers / 2 - low) / (high - low))
        steps = np.clip(shares * _SHADES, 0, _SHADES - 1).astype(int)
    return {
        "kind": "values",
        "colors": _default_shades() if palette is None else _shades(palette),
        "ends": ends.tolist(),
        # The values are in order, so the count in each step says which they are.
        "steps": np.bincount(steps, minlength=_SHADES).tolist(),
    }


def _legend(labels: Labels, points: Doubles, palette: Any) -> dict[str, Any]:
    """The categories that get a colour, and where the names of the commonest stand."""
    count, present = len(labels.distinct), len(np.setdiff1d(labels.codes, -1))
    is_text = count > _MOST_CATEGORIES or present > max(
        len(points) / 2, _FEW_CATEGORIES
    )
    named = listed(labels)[0]
    shown = named if is_text else np.arange(count)
    colors = palette_of(
        labels._replace(distinct=[labels.distinct[code] for code in shown]), palette
    )
    groups = {int(code): points[labels.codes == code] for code in named}
    by_size = sorted(groups, key=lambda code: -len(groups[code]))
    return {
        "kind": "text" if is_text else "labels",
        "shown": shown.tolist(),
        "colors": list(map(to_hex, colors)),
        "places": [[code, *densest_place(groups[code]).tolist()] for code in by_size],
    }


def _ordered(
    cells: list[Any], categories: list[Any] | None
) -> tuple[Labels, Doubles | None]:
    """The distinct cells in order, and unless they are labels, their sizes."""
    times = None if categories else _labels.times_of(cells)
    if times is None:
        labels = _labels.labels_of(cells, categories)
        are_labels = categories or _labels.are_labels(cells)
        return labels, None if are_labels else np.array(labels.distinct, float)
    is_known = ~np.isnat(times)
    distinct, first, inverse = np.unique(times[is_known], True, True)
    codes = np.full(len(cells), -1)
    codes[is_known] = inverse
    labels = Labels([cells[i] for i in np.flatnonzero(is_known)[first]], codes)
    return labels, distinct.astype(np.int64).astype(np.float64)


def _by_text(labels: Labels, texts: Any) -> tuple[Labels, Integers]:
    """Labels of the texts in the order of their values, and each one's old code."""
    pairs = list(zip(labels.codes.tolist(), map(str.strip, texts), strict=True))
    distinct = sorted(pair for pair in set(pairs) if pair[0] >= 0)
    codes = _labels.labels_of(pairs, distinct).codes
    old_codes = np.array([code for code, _ in distinct], int)
    return Labels([text for _, text in distinct], codes), old_codes


def _without_absent(legend: dict[str, Any]) -> dict[str, Any]:
    """Drop the declared categories that no row has. The others keep their colours.

    They are often the names of rows that were taken out before the page was shared.
    """
    present = sorted(set(legend["codes"]) - {-1})
    new = {-1: -1} | {code: i for i, code in enumerate(present)}
    colors = dict(zip(legend["shown"], legend["colors"], strict=True))
    return legend | {
        "texts": [legend["texts"][code] for code in present],
        "codes": [new[code] for code in legend["codes"]],
        "shown": [new[code] for code in colors if code in new],
        "colors": [color for code, color in colors.items() if code in new],
        "places": [[new[code], *place] for code, *place in legend["places"]],
    }


def _described(
    column: Any, rows: Integers, points: Doubles, palette: Any
) -> dict[str, Any]:
    values = column.values if isinstance(column, FormattedValues) else column
    labels, numbers = _ordered(
        _cells(values, rows), _labels.declared_categories(values)
    )
    if isinstance(column, FormattedValues):
        labels, old_codes = _by_text(labels, column.texts(rows))
        numbers = None if numbers is None else numbers[old_codes]
    key = (
        _legend(labels, points, palette)
        if numbers is None
        else _scale(numbers, labels.codes, palette)
    )
    texts = list(map(_labels.text_of, labels.distinct))
    described = {"texts": texts, "codes": labels.codes.tolist(), **key}
    return described if numbers is not None else _without_absent(described)


def _index_of(color: Any, names: list[str]) -> int:
    if np.iterable(color) and not isinstance(color, str | tuple):
        raise ValueError("color is a column's name. Put its values into the table.")
    if str(color) not in names:
        near = difflib.get_close_matches(str(color), names, cutoff=0)
        remedy = f"The nearest are {near}." if near else "Pass a table that has it."
        raise ValueError(f"The table has no column {color!r}. {remedy}")
    return names.index(str(color))


def _shorten_texts(columns: list[dict[str, Any]]) -> int | None:
    """Cut the longest cells if there is too much text, and return their new length."""
    lengths = np.array([len(text) for column in columns for text in column["texts"]])
    if lengths.sum() <= _MOST_CHARACTERS:
        return None
    longest = 4096
    while longest > 32 and np.minimum(lengths, longest).sum() > _MOST_CHARACTERS:
        longest //= 2
    for column in columns:
        column["texts"] = [
            text[:longest] + "…" * (len(text) > longest) for text in column["texts"]
        ]
    return longest if lengths.max() > longest else None


def _is_numeric(column: Any) -> bool:
    return (
        str(getattr(column, "dtype", "")).lower().startswith(("float", "int", "uint"))
    )


def page_data(Y: Doubles, table: Any, color: Any, palette: Any) -> dict[str, Any]:
    """All that the page's script reads."""
    n, notes = len(Y), []
    named = _named_columns(table)
    names = [_labels.text_of(name) for name, _ in named]
    for name, (_, column) in zip(names, named, strict=True):
        is_column = isinstance(column, FormattedValues) or (
            np.iterable(column) and not isinstance(column, str)
        )
        if (length := len(column) if is_column else 1) != n:
            raise ValueError(
                f"The map has {n:,} rows, but the table's column {name!r} has "
                f"{length:,}. Pass the table whose rows were mapped."
            )
    chosen = None if color is None else _index_of(color, names)
    rows = np.arange(n)
    if n > MOST_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(n, MOST_ROWS, replace=False))
        notes.append(f"This page holds a random sample of {MOST_ROWS:,} of {n:,} rows.")
    if Y.shape[1] == 3:
        notes.append("It shows the first two of the map's three axes.")
    by_worth = sorted(
        range(len(named)), key=lambda i: (i != chosen, _is_numeric(named[i][1]))
    )
    kept = sorted(by_worth[: _MOST_CELLS // len(rows)])
    if len(kept) < len(named):
        notes.append(
            f"To stay light, it holds {len(kept):,} of {len(named):,} columns."
        )
    points = spread_if_flat(Y[rows].astype(np.float64))
    columns = [
        {"name": names[i]}
        | _described(named[i][1], rows, points[:, :2], palette if i == chosen else None)
        for i in kept
    ]
    if chosen is None:
        grouping = (c["kind"] == "labels" and len(c["texts"]) > 1 for c in columns)
        first = next((i for i, is_so in enumerate(grouping) if is_so), -1)
        if palette is not None and first < 0:
            raise ValueError("palette needs a column to colour. Name one with color.")
        if palette is not None:
            column = named[kept[first]][1]
            columns[first] |= _described(column, rows, points[:, :2], palette)
    else:
        first = kept.index(chosen)
    if longest := _shorten_texts(columns):
        notes.append(f"Cells are cut after {longest:,} characters.")
    digits = 6 - int(np.log10(np.ptp(points, axis=0).max() or 1))
    return {
        "axes": points.round(digits).T.tolist(),
        "dimensions": Y.shape[1],
        "rows": rows.tolist() if n > MOST_ROWS else None,
        "columns": columns,
        "color": first,
        "notes": notes,
    }
