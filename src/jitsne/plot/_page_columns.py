"""One column of a page, ready to be written as JSON.

It is stored as the distinct texts of its cells, exactly as the table has them, and each
row's place among those. The first `known` texts are in the order of their values, and
the others are ways to write a gap. So the page searches each text once, and compares
values by their places.
"""

import base64
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from .._runtime.types import Doubles, Integers
from .._table import Column, Labels
from ._coloring import palette_of
from ._names import central_row, groups_of, some_of
from ._palette import value_colors

# The steps of a colour bar.
_SHADES = 64
# The share of values at each end that a colour bar clips, so that an outlier doesn't
# leave all other points one colour.
_CLIPPED = 0.005
# A column of texts colours so many of its commonest, if they repeat.
_COMMONEST = 40


def packed(array: Any, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(array, dtype).tobytes()).decode()


def _shades(palette: Any) -> list[str]:
    return list(map(to_hex, value_colors(palette)(np.linspace(0, 1, _SHADES))))


# A wide table asks for these once for each column.
_default_shades = cache(partial(_shades, None))


def _scale(numbers: Doubles, codes: Integers, palette: Any) -> dict[str, Any]:
    """A colour bar: its colours, its two ends, and how many texts each step has."""
    finite = codes[codes < len(numbers)]
    finite = finite[np.isfinite(numbers[finite])]
    ends = np.zeros(2, int)
    for clipped in (_CLIPPED, 0) if len(finite) else ():
        ends = np.quantile(finite, [clipped, 1 - clipped], method="nearest")
        if numbers[ends[0]] < numbers[ends[1]]:
            break
    low, high = numbers[ends] / 2  # The difference of two halves can't overflow.
    with np.errstate(all="ignore"):
        shares = np.nan_to_num((numbers / 2 - low) / (high - low))
        steps = np.clip(shares * _SHADES, 0, _SHADES - 1).astype(int)
    return {
        "colors": _default_shades() if palette is None else _shades(palette),
        "ends": ends.tolist(),
        "steps": np.bincount(steps, minlength=_SHADES).tolist(),
    }


def anchor_of(points: Doubles, rows: Integers) -> list[float]:
    """The row at which a group's name stands, and the group's median radius."""
    row = central_row(points, rows)
    return [
        row,
        float(np.median(np.linalg.norm(points[some_of(rows)] - points[row], axis=1))),
    ]


def _legend(
    column: Column, values: Integers, points: Doubles, palette: Any
) -> dict[str, Any]:
    """The categories that get a colour. `values` has the category of each known text.

    A declared category that no row has is left out, but keeps its colour from others.
    It is often the name of a row that was taken out before the page was shared.
    """
    distinct, codes = column.named_labels
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
    shown = np.arange(len(distinct))
    if column.form == "text":
        shown = np.argsort(-counts, kind="stable")[:_COMMONEST]
        shown = shown[counts[shown] > 1]
    colors = palette_of(Labels([distinct[code] for code in shown], codes), palette)
    groups = groups_of(np.where(np.isin(codes, shown), codes, -1))
    return {
        "groups": [
            {
                "name": distinct[code],
                "color": to_hex(color),
                "texts": values.searchsorted([code, code + 1]).tolist(),
                "anchor": anchor_of(points, groups[code])
                if column.form == "labels"
                else None,
            }
            for code, color in zip(shown.tolist(), colors, strict=True)
            if code in groups
        ]
    }


def _spell_themselves(texts: list[str], numbers: Doubles) -> bool:
    """Whether a browser gets these numbers from their texts."""
    with suppress(ValueError):
        read = np.array(texts, float)
        return bool(np.isfinite(read).all() and np.allclose(read, numbers, 1e-3, 0))
    return False


def described(column: Column, points: Doubles, palette: Any) -> dict[str, Any]:
    texts, spellings = column.spellings
    count = len(column.labels.distinct)
    # One value may be written in several ways, as 1 and 1.0 or in two time zones.
    keys = column.labels.codes % (count + 1) * len(texts) + spellings
    pairs, codes = np.unique(keys, return_inverse=True)
    values, spellings = np.divmod(pairs, len(texts))
    values, texts = values[values < count], [texts[i] for i in spellings.tolist()]
    result = {
        "name": column.title,
        "kind": column.form,
        "texts": texts,
        "known": len(values),
    }
    result["codes"] = packed(codes, "<u1" if len(texts) <= 256 else "<u4")
    result["scale"] = column.scale_name
    numbers = column.labels.distinct[values] if column.is_measured else None
    if numbers is None or column.form == "labels":
        result |= _legend(column, values, points, palette)
    else:
        shaded = np.arcsinh(numbers / column.cofactor) if column.cofactor else numbers
        result |= _scale(shaded, codes, palette)
    if numbers is not None and column.form != "times":
        is_plain = _spell_themselves(texts[: len(values)], numbers)
        result["numbers"] = True if is_plain else packed(numbers, "<f8")
    return result
