"""From the labels or values that a user has to the colours of a scatter plot."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._runtime.types import Doubles, Integers

# The most labels in a legend, and the most distinct whole numbers that count as labels.
# With fewer, class numbers would get a colour bar. With more, the colours are too alike
# to tell apart.
_MOST_LABELS = 40
# The RGBA colour of points whose label or value is missing.
_GREY = (0.8, 0.8, 0.8, 1.0)
# The step round the colour wheel between labels. It keeps consecutive hues far apart.
_GOLDEN_STEP = (5**0.5 - 1) / 2


class Coloring(NamedTuple):
    """The colours of a plot, in one of three forms.

    Numeric data has `values`, for a colour map. Labels have `colors`, an RGBA row for
    each point, and `key`, the legend's (text, colour) pairs. A plain plot has neither.
    """

    values: Doubles | None = None
    colors: Doubles | None = None
    key: tuple[tuple[str, Any], ...] = ()

    def arguments(self, order: Integers, cmap: Any) -> dict[str, Any]:
        """The colour arguments of `Axes.scatter`, for points drawn in this order."""
        from matplotlib import colormaps

        if self.values is not None:
            cmap = colormaps.get_cmap(cmap).with_extremes(bad=_GREY)
            return {"c": self.values[order], "cmap": cmap, "plotnonfinite": True}
        return {} if self.colors is None else {"c": self.colors[order]}


def _is_missing(label: Any) -> bool:
    # NaN and pandas' NA are not equal to themselves. The comparison is read as text
    # because with NA it gives NA, which raises an error when used as a bool.
    return label is None or str(label == label) != "True"


def _text(label: Any) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    is_whole = isinstance(label, float) and label.is_integer()
    return str(int(label) if is_whole else label)


def _palette(count: int, cmap: Any) -> Doubles:
    from matplotlib import colormaps

    if cmap is not None:
        cmap = colormaps.get_cmap(cmap)
        is_short_list = count <= cmap.N <= _MOST_LABELS
        return cmap(np.arange(count) if is_short_list else np.linspace(0, 1, count))
    # tab20 alternates strong and pale colours. The ten strong ones are used first.
    if count <= 20:
        return colormaps["tab20"](np.r_[0:20:2, 1:20:2][:count])
    colors = colormaps["hsv"](np.arange(count) * _GOLDEN_STEP % 1)
    colors[:, :3] *= np.resize([0.95, 0.75, 0.55], count)[:, None]
    return colors


def _by_label(items: list[Any], labels: list[Any], cmap: Any) -> Coloring:
    codes = {label: code for code, label in enumerate(labels)}
    numbers = np.array([codes.get(item, len(labels)) for item in items])
    palette = np.vstack([_palette(len(labels), cmap), _GREY])
    counts = np.bincount(numbers, minlength=len(palette))
    shown = np.sort(np.argsort(-counts[:-1], kind="stable")[:_MOST_LABELS])
    key = [(_text(labels[code]), palette[code]) for code in shown]
    if len(labels) > len(shown):
        key.append((f"and {len(labels) - len(shown):,} more", "none"))
    if counts[-1]:
        key.append(("missing", _GREY))
    return Coloring(colors=palette[numbers], key=tuple(key))


def coloring(color: Any, n: int, categorical: bool | None, cmap: Any) -> Coloring:
    """The colours of n points.

    With `categorical=None`, the contents of `color` decide whether it holds labels.
    """
    if color is None:
        return Coloring()
    is_dated = getattr(getattr(color, "dtype", None), "kind", "") in ("M", "m")
    array = np.asarray(color).astype(str) if is_dated else np.asarray(color, object)
    if array.shape not in ((n,), (n, 1)):
        raise ValueError(
            f"color has the shape {array.shape}, but the map has {n} points. Pass one "
            "label or value for each."
        )
    items = array.ravel().tolist()
    labels = [label for label in dict.fromkeys(items) if not _is_missing(label)]
    are_numbers = all(isinstance(label, Real) for label in labels)
    if categorical is None:
        is_category = str(getattr(color, "dtype", "")) == "category"
        are_few = len(labels) <= _MOST_LABELS
        categorical = is_category or not are_numbers
        categorical |= are_numbers and are_few and all(x % 1 == 0 for x in labels)
    if categorical:
        # Labels that are digits are also sorted by length, so that "2" precedes "10".
        are_digits = all(_text(label).isdecimal() for label in labels)
        labels.sort(key=None if are_numbers else _text)
        if are_digits:
            labels.sort(key=lambda label: len(_text(label)))
        if getattr(getattr(color, "dtype", None), "ordered", False):
            labels.sort(key=list(color.dtype.categories).index)
        return _by_label(items, labels, cmap)
    if not are_numbers:
        raise ValueError("color must hold numbers for categorical=False. Omit that.")
    values = [item if isinstance(item, Real) else np.nan for item in items]
    return Coloring(values=np.array(values, np.float64))
