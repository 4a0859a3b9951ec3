"""From the labels, values or colours that a user has to the colours of points."""

import re
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates
from matplotlib.colors import (
    CSS4_COLORS,
    TABLEAU_COLORS,
    AsinhNorm,
    is_color_like,
    to_rgba_array,
)

from .._runtime.types import Doubles, Integers
from .._table import Column, Labels, column_of
from .._table.cells import in_units, items_of
from ._palette import GREY, label_colors, value_colors

_HEX_COLOR = re.compile("#([0-9a-fA-F]{2}){3,4}")
# Labels such as "red" and "white" name kinds of wine, and white points would vanish. So
# a word is its own colour only if one of its channels is below this. "pink" passes, and
# "ivory" doesn't.
_PALEST = 0.8


class Coloring(NamedTuple):
    """The colours of a plot.

    Values have `values` and their `cmap`. Labels have `labels` and a row of `palette`
    for each. They, and colours given as colours, have `colors`: a row for each point.
    """

    values: Doubles | None = None
    cmap: Any = None
    unit: str = ""
    column: Column | None = None  # That of the values.
    colors: Doubles | None = None
    labels: Labels | None = None
    palette: Any = None

    def take(self, rows: Integers) -> "Coloring":
        """The colours of some points, on the scale of all."""
        return self._replace(
            values=None if self.values is None else self.values[rows],
            colors=None if self.colors is None else self.colors[rows],
            labels=self.labels and self.labels._replace(codes=self.labels.codes[rows]),
        )

    def order(self, n: int) -> Integers:
        """Shuffled, so that no label hides the others, but with high values on top."""
        order = np.random.default_rng(0).permutation(n)
        if self.values is None:
            return order
        heights = np.nan_to_num(self.values[order], nan=-np.inf)
        return order[heights.argsort(kind="stable")]

    def arguments(self, order: Integers) -> dict[str, Any]:
        """The colour arguments of `Axes.scatter`, for points drawn in this order."""
        if self.values is not None:
            cofactor = self.column and self.column.cofactor
            scale = {"norm": AsinhNorm(cofactor)} if cofactor else {}
            return {
                "c": self.values[order],
                "cmap": self.cmap,
                "plotnonfinite": True,
            } | scale
        return {} if self.colors is None else {"c": self.colors[order]}


def _is_color_code(label: Any) -> bool:
    return isinstance(label, str) and (
        label in TABLEAU_COLORS or _HEX_COLOR.fullmatch(label) is not None
    )


def _is_color_word(label: Any) -> bool:
    is_word = isinstance(label, str) and label.lower() in CSS4_COLORS
    return is_word and to_rgba_array(label.lower()).min() < _PALEST


def palette_of(labels: Labels, palette: Any) -> Doubles:
    """A colour for each label. Labels that are all colours get those colours."""
    names = labels.distinct
    are_colors = all(_is_color_code(name) or _is_color_word(name) for name in names)
    if palette is None and names and are_colors:
        palette = [name.lower() for name in names]
    return label_colors(names, palette)


def _as_channels(array: Any, n: int) -> Doubles | None:
    """The RGBA rows of an array that holds one colour, or channels for each point."""
    if array.shape in ((3,), (4,)) and len(array) != n:
        array = array[None]
    if array.ndim == 0 and is_color_like(array.item()):
        return to_rgba_array(array.item()).repeat(n, axis=0)
    if array.ndim != 2 or len(array) not in (1, n) or array.shape[1] not in (3, 4):
        return None
    try:
        return np.resize(to_rgba_array(array.astype(np.float64)), (n, 4))
    except (TypeError, ValueError):
        return None


def _by_values(column: Column, palette: Any) -> Coloring:
    if column.categories is not None:  # They may be numbers.
        column = column_of(column.name, items_of(column.cells))
    values, unit = column.values, column.scale_name
    if values is None and (column.labels.codes < 0).all():
        values = np.full(len(column), np.nan)
    if values is None or values.ndim > 1:
        raise ValueError("color must hold numbers for categorical=False. Omit that.")
    if column.is_span:
        values, unit = in_units(values)
    elif column.kind == "dates":
        values, unit = dates.date2num((values * 1e6).astype("M8[us]")), "date"
    return Coloring(values, value_colors(palette), unit, column)


def coloring(color: Any, n: int, categorical: bool | None, palette: Any) -> Coloring:
    """The colours of n points.

    With `categorical=None`, the contents of `color` decide what it holds.
    """
    if color is None:
        return Coloring()
    if not isinstance(color, Column):
        array = color if hasattr(color, "shape") else np.asarray(color, object)
        if array.shape not in ((n,), (n, 1)):
            if (channels := _as_channels(np.asarray(array), n)) is not None:
                return Coloring(colors=channels)
            raise ValueError(
                f"color has the shape {tuple(array.shape)}, but the map has {n} "
                "points. Pass one label or value for each, or colours, whose channels "
                "run from 0 to 1."
            )
        color = column_of("", color if len(array.shape) == 1 else np.ma.ravel(array))
    if categorical is False or (not categorical and color.form in ("values", "times")):
        return _by_values(color, palette)
    labels = color.named_labels
    colors = np.vstack([palette_of(labels, palette), GREY])
    are_codes = labels.distinct and all(map(_is_color_code, labels.distinct))
    if are_codes and palette is None and not categorical:
        return Coloring(colors=colors[labels.codes])
    return Coloring(colors=colors[labels.codes], labels=labels, palette=colors)
