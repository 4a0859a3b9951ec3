"""One column of a page, ready to be written as JSON.

It is stored as the distinct texts of its cells, exactly as the table has them, and each
row's place among those. The first `known` texts are in the order of their values, and
the others are ways to write a gap. So the page searches each text once, and compares
values by their places.
"""

import base64
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from .._runtime.types import Doubles, Integers
from .._table import Column, Labels, Role
from .._table.column import MOST_CATEGORIES
from ._coloring import palette_of
from ._palette import label_colors, value_colors

# The steps of a colour bar.
_SHADES = 64
# A column of texts colours so many of its commonest, if they repeat.
_COMMONEST = 40

Legend = dict[str, str]  # Each category's colour.


def packed(array: Any, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(array, dtype).tobytes()).decode()


def packed_codes(codes: Integers) -> str:
    return packed(codes, "<u1" if codes.max() < 256 else "<u4")


def _shades(palette: Any) -> list[str]:
    return list(map(to_hex, value_colors(palette)(np.linspace(0, 1, _SHADES))))


def default_palette() -> dict[str, list[str]]:
    colors = label_colors([""] * MOST_CATEGORIES, None)
    return {"categories": list(map(to_hex, colors)), "shades": _shades(None)}


def _legend(names: list[str], palette: Any, earlier: list[Legend]) -> Legend:
    """Labels and predictions have the same categories, which keep their colours."""
    colors = palette_of(Labels(names, np.empty(0, int)), palette)
    own = dict(zip(names, map(to_hex, colors), strict=True))
    shared = max(earlier, key=lambda legend: len(own.keys() & legend), default={})
    if palette is not None or 2 * len(own.keys() & shared) <= len(own):
        return own
    every = map(to_hex, label_colors([""] * (len(shared) + len(own)), None))
    spare = (color for color in every if color not in shared.values())
    return {name: shared.get(name) or next(spare, own[name]) for name in names}


def _categories(
    column: Column, values: Integers, palette: Any, legends: list[Legend]
) -> list[Any]:
    """Those that get a colour. `values` has the category of each known text.

    A declared category that no row has is left out, but keeps its colour from others.
    It is often the name of a row that was taken out before the page was shared.
    """
    distinct, counts = column.named_labels.distinct, column.labels.counts
    shown = np.arange(len(distinct))
    if column.form == "text":
        shown = np.argsort(-counts, kind="stable")[:_COMMONEST]
        shown = shown[counts[shown] > 1]
    legends.append(
        _legend([distinct[code] for code in shown], palette, legends[:_COMMONEST])
    )
    return [
        {
            "name": distinct[code],
            "color": legends[-1][distinct[code]],
            "texts": values.searchsorted([code, code + 1]).tolist(),
        }
        for code in shown[counts[shown] > 0].tolist()
    ]


def _spell_themselves(texts: list[str], numbers: Doubles) -> bool:
    """Whether a browser gets these numbers from their texts."""
    with suppress(ValueError):
        read = np.array(texts, float)
        return bool(np.isfinite(read).all() and np.allclose(read, numbers, 1e-3, 0))
    return False


def _rank(column: Column) -> int:
    """Texts and ids tell a reader most of a row, and its mapped numbers least."""
    if column.role is Role.ID or (column.kind == "text" and column.form == "text"):
        return 0
    return (
        1
        if column.role is Role.CLASS
        else 2 + (column.is_mapped or column.kind == "vectors")
    )


def described(column: Column, palette: Any, legends: list[Legend]) -> dict[str, Any]:
    """`legends` has those of the columns before it, and gets its own."""
    texts, spellings = column.spellings
    count = len(column.labels.distinct)
    # One value may be written in several ways, as 1 and 1.0 or in two time zones.
    keys = column.labels.codes % (count + 1) * len(texts) + spellings
    pairs, codes = np.unique(keys, return_inverse=True)
    values, spellings = np.divmod(pairs, len(texts))
    values, texts = values[values < count], [texts[i] for i in spellings.tolist()]
    is_placeholder = column.kind == "vectors" and texts[0].endswith(" values]")
    result = {
        "name": column.title,
        "kind": "vectors" if is_placeholder else column.form,
        "texts": texts,
        "known": len(values),
        "codes": packed_codes(codes),
        "rank": _rank(column),
    }
    result |= {"scale": column.scale} if column.scale else {}
    result |= {"cofactor": column.cofactor} if column.cofactor else {}
    if column.form in ("labels", "text"):
        result["groups"] = _categories(column, values, palette, legends)
    elif palette is not None:
        result["colors"] = _shades(palette)
    if column.is_measured:
        numbers = column.labels.distinct[values]
        is_plain = _spell_themselves(texts[: len(values)], numbers)
        result["numbers"] = True if is_plain else packed(numbers, "<f8")
    return result
