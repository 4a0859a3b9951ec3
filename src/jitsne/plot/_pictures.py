"""Still pictures of maps, on matplotlib."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from .._estimator import TSNE, fitted_map_of
from .._regions import Level, checked_levels, first_view, verdict_on
from .._table import Labels
from .._table.roles import MOST_LABELS
from ._coloring import Coloring, coloring
from ._drawing import (
    checked_map,
    draw_dots,
    has_many_labels,
    hide_scales,
    new_axes,
    new_figure,
    spread_if_flat,
)
from ._keys import draw_key
from ._lettering import literal
from ._names import draw_names, draw_note

# So many names of regions are written, and further ones up to so many letters in all.
# More would bury the map.
_SURE_NAMES, _MOST_LETTERS = 20, 420
_KEY_TO_BOLD = (
    "Bold: distinct, with a gap around it in the data. The others are not confirmed."
)


def scatter(
    Y: Any,
    color: Any = None,
    *,
    ax: Axes | None = None,
    title: str | None = None,
    categorical: bool | None = None,
    legend: bool = True,
    names: bool | Literal["auto"] = "auto",
    regions: Any = None,
    palette: Any = None,
    **style: Any,
) -> Axes:
    """Draw a map, with markers sized for its number of points.

    Labels are drawn in a shuffled order, so that none hides the others, and high values
    on top. A new figure saves SVG and PDF with text as text, and the dots as an image.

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
        Write each label on its cluster. "auto" does so past 20 labels. A name that
        would cover a rare cluster stands aside, with a line to its own.
    regions : levels of `jitsne.find_regions`, or one of them, optional
        Write the first level's names in place of the labels'. Named parts stand in for
        a region that has none. Distinct regions are in bold. Without `color`, the
        regions also give the colours.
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
    levels = [] if regions is None else checked_levels(regions, n)
    level = first_view(levels) if levels else None
    if level and color is None and "c" not in style:
        color, categorical, legend = level.labels, True, False
    colors = _coloring(color, n, categorical, palette, style)
    style = {k: value for k, value in style.items() if k not in ("c", "cmap")}
    if names not in (True, False, "auto"):
        raise ValueError(f"names is {names!r}. Pass True, False or 'auto'.")
    if names != "auto" and names and colors.labels is None:
        raise ValueError("names=True needs labels. Pass them as color, or drop names.")
    if level and names != "auto" and names:
        raise ValueError("names=True and regions both write on the map. Pass one.")
    if ax is None:
        ax = new_axes([[dimensions]], colors, legend, is_named=bool(level))[0]
    if (ax.name == "3d") != (dimensions == 3):
        raise ValueError(
            f"A {dimensions}-D map can't go on {ax.name} axes. Pass ax=None, or axes "
            "that have projection='3d' only for a 3-D map."
        )
    if names == "auto":
        names = has_many_labels(colors) and not (
            level and (any(level.names) or not legend)
        )
    points = spread_if_flat(points)
    markers = draw_dots(ax, points, colors, style)
    hide_scales(ax, dimensions)
    if title is not None:
        ax.set_title(str(title), **literal(str(title)))
    if legend:
        draw_key(ax, markers, colors)
    verdict = verdict_on(levels)
    if level and not names and level.distinct is not None and level.distinct.any():
        verdict = _KEY_TO_BOLD
    if verdict:  # First, since it takes room from the map.
        draw_note(ax, verdict, is_below=True)
    _write_names(ax, points, colors.labels if names else None, level)
    return ax


def _write_names(
    ax: Axes, points: Any, labels: Labels | None, level: Level | None
) -> None:
    """The labels' names, or else the regions'."""
    if labels:
        count = int(np.count_nonzero(labels.counts))
        left_out = draw_names(ax, points, labels, MOST_LABELS)
    elif level:
        bold = (
            np.zeros(len(level.names), bool)
            if level.distinct is None
            else level.distinct
        )
        names = (
            level.names if any(level.names) else ["distinct" * bool(x) for x in bold]
        )
        count = sum(map(bool, names))
        lengths = np.array(
            [len(names[i]) for i in np.argsort(-np.bincount(level.labels))]
        )
        fitting = int((lengths[lengths > 0].cumsum() <= _MOST_LETTERS).sum())
        most = max(_SURE_NAMES, fitting)
        left_out = count and draw_names(
            ax, points, Labels(names, level.labels), most, bold, wraps=True
        )
    else:
        return
    if left_out:
        draw_note(ax, f"{left_out:,} of {count:,} names are left out")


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
        axes = new_axes([dimensions], _coloring(color, n, *how), legend)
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
        ax = new_figure().add_subplot()
    iterations, losses = tsne.loss_curve_.T
    style.setdefault("marker", ".")
    ax.plot(iterations + 1, losses, **style)
    objective = fitted_map_of(tsne).placement.objective
    ax.set(xlabel="iterations", ylabel=f"loss ({objective})")
    return ax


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
