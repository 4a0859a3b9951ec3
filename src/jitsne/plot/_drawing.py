"""What all still pictures share: the figure, its panels and the dots."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._input import checked_rows
from .._input.rescaling import dense
from ._coloring import Coloring
from ._keys import LEGEND_ROWS, legend_entries

# Endings of the style names for which a tuple, such as an RGB colour, is one value for
# all points. Such a tuple must not be shuffled with the points.
_TAKE_A_TUPLE = (
    "color",
    "colors",
    "ec",
    "fc",
    "marker",
    "linestyle",
    "linestyles",
    "ls",
)
# The side of one map's panel in a new figure.
_PANEL_INCHES = 4.5
# Past this many labels, whose colours are hard to match with a legend, names stand on
# the clusters by default.
_MOST_WITHOUT_NAMES = 20
# The total area of all markers, in square points: about a third of a panel.
_INK = 40_000
# The least area of a marker, in square points, so that it doesn't vanish between
# pixels.
_SMALLEST_MARKER = 0.8
# The dots per inch of the dots' image in SVG and PDF, which journals ask for.
_PRINT_DPI = 300


class _PaperFigure(Figure):
    """By default, matplotlib saves letters as outlines, which no editor can change."""

    def savefig(self, fname: Any, **options: Any) -> None:
        ending = Path(fname).suffix[1:] if isinstance(fname, str | Path) else ""
        if (options.get("format") or ending).lower() in ("svg", "svgz", "pdf", "eps"):
            options.setdefault("dpi", _PRINT_DPI)
        fonts = {"svg.fonttype": "none", "pdf.fonttype": 42, "ps.fonttype": 42}
        with matplotlib.rc_context(fonts):  # type: ignore[arg-type]
            super().savefig(fname, **options)


def new_figure(size: tuple[float, float] | None = None) -> Figure:
    return pyplot.figure(figsize=size, layout="constrained", FigureClass=_PaperFigure)


def checked_map(Y: Any) -> Any:
    points = dense(checked_rows(Y, "Y"))
    if points.shape[1] > 3:
        raise ValueError(
            f"Y has {points.shape[1]} columns. Pass a map, of 1 to 3 dimensions."
        )
    return points


def spread_if_flat(points: Any) -> Any:
    """Give a 1-D map a random second axis, so that its points don't hide each other."""
    if points.shape[1] > 1:
        return points
    return np.c_[points, np.random.default_rng(1).random(len(points))]


def has_many_labels(colors: Coloring) -> bool:
    return len(legend_entries(colors)) > _MOST_WITHOUT_NAMES


def new_axes(
    grid: list[list[int]], colors: Coloring, has_key: bool, is_named: bool = False
) -> list[Axes]:
    """Panels of these dimensions, row by row, with room of its own for the legend."""
    side = _PANEL_INCHES * (1.5 if is_named or has_many_labels(colors) else 1)
    side *= 1 if len(grid) == 1 and len(grid[0]) <= 3 else 0.6
    lengths = [len(text) for text, _ in legend_entries(colors)] if has_key else []
    # A letter of the legend is about 0.07 inches wide, and its marker takes 0.35.
    key = -(-len(lengths) // LEGEND_ROWS) * (0.35 + 0.07 * max(lengths, default=0))
    shape = len(grid), len(grid[0])
    height = max(side * shape[0], 0.2 * min(len(lengths), LEGEND_ROWS))
    figure = new_figure((side * shape[1] + max(key, 1), height))
    return [
        figure.add_subplot(*shape, i, projection="3d" if d == 3 else None)
        for i, d in enumerate((d for row in grid for d in row), 1)
    ]


def dot_style(n: int, area: float = 1.0) -> dict[str, Any]:
    """For n points in a panel of this share of the usual area."""
    ink = _INK * area / n
    return {
        "s": np.clip(ink, _SMALLEST_MARKER, 30),
        "alpha": np.clip(ink / _SMALLEST_MARKER, 0.2, 0.85),
        "linewidths": 0,
        "rasterized": True,
    }


def draw_dots(ax: Axes, points: Any, colors: Coloring, style: dict[str, Any]) -> Any:
    n, order = len(points), colors.order(len(points))
    arguments = dot_style(max(n, 1)) | colors.arguments(order)
    for name, value in style.items():
        is_one_style = isinstance(value, tuple) and name.endswith(_TAKE_A_TUPLE)
        # A style with a value for each point is put in the points' order.
        is_for_each = not is_one_style and np.shape(value)[:1] == (n,)
        arguments[name] = np.asarray(value)[order] if is_for_each else value
    return ax.scatter(*points[order].T, **arguments)


def hide_scales(ax: Axes, dimensions: int) -> None:
    """Hide the ticks, since a map's units mean nothing, and scale its axes equally."""
    ax.set(**{f"{axis}ticks": [] for axis in ("xyz" if dimensions == 3 else "xy")})
    if dimensions > 1:
        is_shared = len(ax.get_shared_x_axes().get_siblings(ax)) > 1
        ax.set_aspect("equal", adjustable="box" if is_shared else "datalim")
