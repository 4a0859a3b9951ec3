"""Still pictures of maps, on matplotlib."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from .._estimator import TSNE
from .._input import checked_rows
from .._input.rescaling import dense
from ._coloring import Coloring, coloring
from ._keys import LEGEND_ROWS, LITERAL, draw_key, draw_names, legend_entries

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


def scatter(
    Y: Any,
    color: Any = None,
    *,
    ax: Axes | None = None,
    title: str | None = None,
    categorical: bool | None = None,
    legend: bool = True,
    names: bool | Literal["auto"] = "auto",
    palette: Any = None,
    **style: Any,
) -> Axes:
    """Draw a map, with markers sized for its number of points.

    Points are drawn in a shuffled order, so that no label hides the others.

    Parameters
    ----------
    Y : array-like of shape (n_samples, 1 to 3)
        The map. A 1-D map is spread upward at random, and a 3-D one needs 3-D axes.
    color : array-like of shape (n_samples,), optional
        A label, a value, a date or a colour for each point. Missing ones are grey. A
        pandas category keeps its colour in pictures where others are absent.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    title : str, optional
        Drawn as it is written, like the labels.
    categorical : bool, optional
        Whether `color` holds labels. By default text, categories and up to 40
        distinct integers are labels. So are whole floats in groups of similar size,
        unlike counts. Other numbers and dates are values.
    legend : bool, default=True
        Draw a colour bar of the values, or a legend of the labels. Past 64 labels, it
        lists the 40 commonest.
    names : bool or "auto", default="auto"
        Write each label on its cluster. "auto" does so past 20 labels.
    palette : list, dict or str, optional
        Colours in the labels' order, a dict from labels to colours, or the name of a
        colour map. The default is made for colour-blind readers too.
    **style
        Passed to `matplotlib.axes.Axes.scatter`, such as `s`, `alpha` or `cmap`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    points = checked_map(Y)
    n, dimensions = points.shape
    colors = _coloring(color, n, categorical, palette, style)
    style = {k: value for k, value in style.items() if k not in ("c", "cmap")}
    if names not in (True, False, "auto"):
        raise ValueError(f"names is {names!r}. Pass True, False or 'auto'.")
    if names != "auto" and names and colors.labels is None:
        raise ValueError("names=True needs labels. Pass them as color, or drop names.")
    if ax is None:
        ax = _new_axes([dimensions], colors, legend)[0]
    if (ax.name == "3d") != (dimensions == 3):
        raise ValueError(
            f"A {dimensions}-D map can't go on {ax.name} axes. Pass ax=None, or axes "
            "that have projection='3d' only for a 3-D map."
        )
    points = spread_if_flat(points)
    order = np.random.default_rng(0).permutation(n)
    defaults = {
        "s": np.clip(_INK / n, _SMALLEST_MARKER, 30),
        "alpha": np.clip(_INK / n / _SMALLEST_MARKER, 0.2, 0.85),
        "linewidths": 0,
        "rasterized": n > 5000,
        **colors.arguments(order),
    }
    for name, value in style.items():
        is_one_style = isinstance(value, tuple) and name.endswith(_TAKE_A_TUPLE)
        if not is_one_style and np.shape(value)[:1] == (n,):
            # A style with a value for each point is shuffled with the points.
            style[name] = np.asarray(value)[order]
    markers = ax.scatter(*points[order].T, **(defaults | style))
    _hide_scales(ax, dimensions)
    if title is not None:
        ax.set_title(str(title), **LITERAL)
    if legend:
        draw_key(ax, markers, colors)
    if names == "auto":
        names = _has_many_labels(colors)
    if names and colors.labels is not None:
        draw_names(ax, points, colors.labels)
    return ax


def side_by_side(
    maps: Mapping[str, Any],
    color: Any = None,
    *,
    axes: Sequence[Axes] | None = None,
    **options: Any,
) -> list[Axes]:
    """Draw several maps of the same rows, with one legend.

    Parameters
    ----------
    maps : mapping from title to array-like of shape (n_samples, 1 to 3)
        The maps.
    color : array-like of shape (n_samples,), optional
        As in `scatter`.
    axes : sequence of matplotlib.axes.Axes, optional
        One for each map. The default is a row in a new figure.
    **options
        Passed to `scatter`.

    Returns
    -------
    list of matplotlib.axes.Axes
    """
    if not isinstance(maps, Mapping) or not maps:
        raise ValueError("maps must be a dict from titles to one or more maps.")
    checked = {title: checked_map(Y) for title, Y in maps.items()}
    legend = options.pop("legend", True)
    if axes is None:
        n = len(next(iter(checked.values())))
        how = options.get("categorical"), options.get("palette"), options
        dimensions = [points.shape[1] for points in checked.values()]
        axes = _new_axes(dimensions, _coloring(color, n, *how), legend)
    panels = list(np.ravel(np.asarray(axes, object)))
    if len(panels) != len(maps):
        raise ValueError(f"There are {len(maps)} maps. Pass as many axes, or none.")
    for ax, (title, points) in zip(panels, checked.items(), strict=True):
        has_key = legend and ax is panels[-1]
        scatter(points, color, ax=ax, title=title, legend=has_key, **options)
    return panels


def loss_curve(tsne: TSNE, *, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw the loss of a fit, without exaggeration, against the iterations done.

    Parameters
    ----------
    tsne : jitsne.TSNE
        A fitted estimator.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    **style
        Passed to `matplotlib.axes.Axes.plot`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_is_fitted(tsne, "loss_curve_")
    if ax is None:
        ax = pyplot.subplots(layout="constrained")[1]
    iterations, losses = tsne.loss_curve_.T
    style.setdefault("marker", ".")
    ax.plot(iterations + 1, losses, **style)
    ax.set(xlabel="iterations", ylabel=f"loss ({tsne.objective})")
    return ax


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


def _coloring(
    color: Any, n: int, categorical: bool | None, palette: Any, style: dict[str, Any]
) -> Coloring:
    """The colours, which may also come under matplotlib's names `c` and `cmap`."""
    if ("c" in style and color is not None) or (
        "cmap" in style and palette is not None
    ):
        raise ValueError(
            "c means color, and cmap means palette. Pass one of each pair."
        )
    palette = style.get("cmap", palette)
    colors = coloring(style.get("c", color), n, categorical, palette)
    is_keyed = colors.labels is not None or colors.values is not None
    if not is_keyed and (palette is not None or categorical):
        raise ValueError(
            "palette and categorical need labels or values. Pass those as color."
        )
    return colors


def _has_many_labels(colors: Coloring) -> bool:
    return len(legend_entries(colors)) > _MOST_WITHOUT_NAMES


def _new_axes(dimensions: list[int], colors: Coloring, has_key: bool) -> list[Axes]:
    """A row of panels, in a figure that leaves the legend room of its own."""
    side = _PANEL_INCHES * (1.5 if _has_many_labels(colors) else 1)
    lengths = [len(text) for text, _ in legend_entries(colors)] if has_key else []
    # A letter of the legend is about 0.07 inches wide, and its marker takes 0.35.
    key = -(-len(lengths) // LEGEND_ROWS) * (0.35 + 0.07 * max(lengths, default=0))
    size = side * len(dimensions) + max(key, 1), side
    figure = pyplot.figure(figsize=size, layout="constrained")
    return [
        figure.add_subplot(1, len(dimensions), i, projection="3d" if d == 3 else None)
        for i, d in enumerate(dimensions, 1)
    ]


def _hide_scales(ax: Axes, dimensions: int) -> None:
    """Hide the ticks, since a map's units mean nothing, and scale its axes equally."""
    ax.set(**{f"{axis}ticks": [] for axis in ("xyz" if dimensions == 3 else "xy")})
    if dimensions > 1:
        is_shared = len(ax.get_shared_x_axes().get_siblings(ax)) > 1
        ax.set_aspect("equal", adjustable="box" if is_shared else "datalim")
