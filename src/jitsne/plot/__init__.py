"""Pictures of maps, on matplotlib (the extra `plot`)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._input import checked_rows
from .._input.rescaling import dense
from ._coloring import Coloring, coloring

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "jitsne.plot needs matplotlib. Install it, or jitsne's extra 'plot'."
    ) from error

__all__ = ["loss_curve", "scatter", "side_by_side"]

# Text options that draw a label as written, even if it contains "$" or TeX.
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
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
# The side of one map's panel in a new figure. A smaller panel crowds the markers. With
# a larger one, a row of maps outgrows the screen.
_PANEL_INCHES = 4.5
# The labels in a column of the legend, which has room for one more entry. Fewer make a
# wide legend that squeezes the map. More make one taller than the panel.
_LEGEND_ROWS = 20
# The total area of all markers, in square points: about a third of a panel. With less,
# the map looks faint. With more, markers hide each other.
_INK = 40_000
# The least area of a marker, in square points. Smaller markers vanish between the
# pixels. Larger ones blur the detail of a large map.
_SMALLEST_MARKER = 0.8


def scatter(
    Y: Any,
    color: Any = None,
    *,
    ax: Axes | None = None,
    title: str | None = None,
    categorical: bool | None = None,
    legend: bool = True,
    **style: Any,
) -> Axes:
    """Draw a map, with markers sized for its number of points.

    Points are drawn in a shuffled order, so that no label hides the others.

    Parameters
    ----------
    Y : array-like of shape (n_samples, 1 to 3)
        The map. A 1-D map is spread upward at random, and a 3-D one needs 3-D axes.
    color : array-like of shape (n_samples,), optional
        A label or a value for each point. Missing ones are grey.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    title : str, optional
        Drawn as it is written, like the labels.
    categorical : bool, optional
        Whether `color` holds labels. By default text, categories and up to 40
        distinct whole numbers are labels, and other numbers are values.
    legend : bool, default=True
        Draw a legend of the 40 commonest labels, or a colour bar of the values.
    **style
        Passed to `matplotlib.axes.Axes.scatter`, such as `s`, `alpha` or `cmap`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    points = _checked_map(Y)
    color = style.pop("c", color)  # matplotlib's name for it.
    cmap = style.pop("cmap", None)
    colors = coloring(color, len(points), categorical, cmap)
    n, dimensions = points.shape
    if ax is None:
        ax = _new_axes([dimensions])[0]
    if (ax.name == "3d") != (dimensions == 3):
        raise ValueError(
            f"A {dimensions}-D map can't go on {ax.name} axes. Pass ax=None, or axes "
            "that have projection='3d' only for a 3-D map."
        )
    rng = np.random.default_rng(0)
    order = rng.permutation(n)
    columns = [*points[order].T, *rng.random((int(dimensions == 1), n))]
    defaults = {
        "s": np.clip(_INK / n, _SMALLEST_MARKER, 30),
        "alpha": np.clip(_INK / n / _SMALLEST_MARKER, 0.2, 0.85),
        "linewidths": 0,
        "rasterized": n > 5000,
        **colors.arguments(order, cmap),
    }
    for name, value in style.items():
        is_one_style = isinstance(value, tuple) and name.endswith(_TAKE_A_TUPLE)
        if not is_one_style and np.shape(value)[:1] == (n,):
            # A style with a value for each point is shuffled with the points.
            style[name] = np.asarray(value)[order]
    markers = ax.scatter(*columns, **(defaults | style))
    _hide_scales(ax, dimensions)
    if title is not None:
        ax.set_title(str(title), **_LITERAL)
    if legend:
        _draw_key(ax, markers, colors)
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
    checked = {title: _checked_map(Y) for title, Y in maps.items()}
    if axes is None:
        axes = _new_axes([points.shape[1] for points in checked.values()])
    panels = list(np.ravel(np.asarray(axes, object)))
    if len(panels) != len(maps):
        raise ValueError(f"There are {len(maps)} maps. Pass as many axes, or none.")
    legend = options.pop("legend", True)
    for ax, (title, points) in zip(panels, checked.items(), strict=True):
        has_key = legend and ax is panels[-1]
        scatter(points, color, ax=ax, title=title, legend=has_key, **options)
    return panels


def loss_curve(tsne: Any, *, ax: Axes | None = None, **style: Any) -> Axes:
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


def _checked_map(Y: Any) -> Any:
    points = dense(checked_rows(Y, "Y"))
    if points.shape[1] > 3:
        raise ValueError(
            f"Y has {points.shape[1]} columns. Pass a map, of 1 to 3 dimensions."
        )
    return points


def _new_axes(dimensions: list[int]) -> list[Axes]:
    size = _PANEL_INCHES * len(dimensions) + 1, _PANEL_INCHES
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


def _draw_key(ax: Axes, markers: Any, colors: Coloring) -> None:
    if colors.values is not None:
        bar = ax.figure.colorbar(markers, ax=ax, shrink=0.8)
        if bar.solids is not None:
            bar.solids.set_alpha(1)
    if not colors.key:
        return
    legend = ax.legend(
        [Line2D([], [], color=rgba, marker="o", ls="") for _, rgba in colors.key],
        # matplotlib drops labels that start with "_", so the real ones are set below.
        ["label"] * len(colors.key),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=-(-len(colors.key) // (_LEGEND_ROWS + 1)),
        frameon=False,
        fontsize="small",
        handletextpad=0,
        labelspacing=0.3,
    )
    for text, (label, _) in zip(legend.get_texts(), colors.key, strict=True):
        text.set(text=label, **_LITERAL)
