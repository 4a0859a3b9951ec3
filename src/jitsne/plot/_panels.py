"""One map in several panels: for each sample, each marker, or both."""

import math
from copy import deepcopy
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from .._table import column_of, table_of
from ._coloring import Coloring, coloring
from ._drawing import (
    checked_map,
    dot_style,
    draw_dots,
    hide_scales,
    new_axes,
    spread_if_flat,
)
from ._keys import draw_key, name_of_gaps, short_text
from ._lettering import literal
from ._names import groups_of
from ._palette import value_colors

# More panels would be too small to read, and mostly come from a column of ids.
_MOST_PANELS = 64
# Up to this many panels stand in one row.
_ONE_ROW = 4
_CONTEXT = "#e6e6e6"  # The rows of other panels. It is lighter than a gap.


def _parts(by: Any, n: int) -> dict[tuple[int, str], Any]:
    """The rows of each sample, under its number and its name."""
    if by is None:
        return {(0, ""): np.arange(n)}
    if np.shape(by) != (n,):
        raise ValueError(f"by needs a label for each of the map's {n:,} rows.")
    distinct, codes = column_of("", by).named_labels
    names = list(map(short_text, distinct))
    names.append(name_of_gaps(names))
    groups = groups_of(codes % len(names))
    return {(code, names[code]): groups[code] for code in sorted(groups)}


def _colorings(
    color: Any, n: int, categorical: bool | None, palette: Any
) -> list[tuple[str, Coloring]]:
    if not (hasattr(color, "columns") or isinstance(color, dict)):
        return [("", coloring(color, n, categorical, palette))]
    is_frame = hasattr(color, "iloc")  # Its index is no marker.
    columns = table_of(color.reset_index(drop=True) if is_frame else color, n).columns
    if categorical or not 0 < len(columns) <= _MOST_PANELS:
        raise ValueError(
            f"A table as color needs 1 to {_MOST_PANELS} columns of numbers, and no "
            "categorical=True. Choose its columns."
        )
    value_colors(palette)  # A wrong palette has an error of its own.
    markers = []
    for column in columns:
        try:
            markers.append(
                (short_text(column.name), coloring(column, n, False, palette))
            )
        except ValueError as error:
            raise ValueError(
                f"The column {column.name!r} of color holds no marker's numbers. Leave "
                "it out, or pass it alone."
            ) from error
    return markers


def _range_of(colorings: list[Coloring], style: dict[str, Any]) -> dict[str, Any]:
    """One scale of colours for all these values."""
    values = [colors.values for colors in colorings if colors.values is not None]
    if not values:
        return {}
    # This knows the names of norms. A copy lets each marker have its own range.
    norm = ScalarMappable(deepcopy(style.get("norm"))).norm
    for end in {"vmin", "vmax"} & style.keys():
        setattr(norm, end, style[end])
    norm.autoscale_None(np.ma.masked_invalid(np.concatenate(values)))
    return {"norm": norm, "vmin": None, "vmax": None}


def panels(
    Y: Any,
    color: Any = None,
    *,
    by: Any = None,
    share_colors: bool = True,
    categorical: bool | None = None,
    palette: Any = None,
    **style: Any,
) -> list[Axes]:
    """Draw one map for each sample or each marker, with shared limits and colours.

    High values are drawn on top. The figure saves SVG and PDF as `scatter`'s does.

    Parameters
    ----------
    Y : array-like of shape (n_samples, 1 to 3)
        The map.
    color : array-like of shape (n_samples,), or a data frame or dict of them, optional
        As in `scatter`. Each column of a table is a marker, and gets a panel.
    by : array-like of shape (n_samples,), optional
        Each row's sample. A sample gets a panel, with the other rows in light grey.
        With markers too, each marker gets a row of panels.
    share_colors : bool, default=True
        False gives each marker a colour bar of its own, for markers in unlike units.
    categorical, palette
        As in `scatter`.
    **style
        Passed to `matplotlib.axes.Axes.scatter`, such as `s`, `vmin` or `vmax`.

    Returns
    -------
    list of matplotlib.axes.Axes
        Row by row.
    """
    points = checked_map(Y)
    n, dimensions = points.shape
    parts = _parts(by, n)
    markers = _colorings(color, n, categorical, style.pop("cmap", palette))
    if (count := len(parts) * len(markers)) > _MOST_PANELS:
        raise ValueError(
            f"That would be {count:,} panels. Pass at most {_MOST_PANELS} samples "
            "times markers."
        )
    width = count if count <= _ONE_ROW else math.ceil(count**0.5)
    width = len(parts) if min(len(parts), len(markers)) > 1 else width
    grid = [[dimensions] * min(width, count - i) for i in range(0, count, width)]
    axes, points = new_axes(grid, markers[0][1], has_key=True), spread_if_flat(points)
    dots = dot_style(n, 1 if count <= 3 else 0.4)
    shared = _range_of([colors for _, colors in markers], style)
    for row, (marker, colors) in enumerate(markers):
        own = axes[row * len(parts) : (row + 1) * len(parts)]
        scale = shared if share_colors else _range_of([colors], style)
        for ax, ((_, sample), rows) in zip(own, parts.items(), strict=True):
            # With the others behind it, each panel has the limits of the whole map.
            ax.scatter(*np.delete(points, rows, axis=0).T, color=_CONTEXT, **dots)
            some = {
                k: np.asarray(v)[rows] if np.shape(v) == (n,) else v
                for k, v in style.items()
            }
            drawn = draw_dots(ax, points[rows], colors.take(rows), dots | some | scale)
            title = ", ".join(filter(None, [marker, sample]))
            ax.set_title(title, **literal(title))
            hide_scales(ax, dimensions)
            if dimensions == 2:  # Panels of unequal shape would widen their limits.
                ax.set_adjustable("box")
        if not share_colors:
            draw_key(own, drawn, colors)
    if share_colors:
        draw_key(axes, drawn, colors)
    return axes
