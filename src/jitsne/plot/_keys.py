"""What explains a picture's colours: a legend, a colour bar, and names on clusters."""

from typing import Any

import numpy as np
from matplotlib import dates, patheffects
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.spatial import KDTree

from .._runtime.types import Doubles, Integers
from ._coloring import Coloring
from ._labels import Labels, text_of
from ._palette import MOST_LABELS

# Text options that draw a label as written, even if it contains "$" or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
# The labels in a column of the legend, which is then no taller than the panel.
LEGEND_ROWS = 22
# How many labels are listed when there are too many to list all.
_COMMONEST = 40
# The most characters of a label that are drawn. The names of cell types fit.
_LONGEST_LABEL = 48
# The points of a label that are sampled to find its densest place.
_SAMPLED_POINTS = 300


def short_text(label: Any) -> str:
    text = text_of(label).replace("\n", " ")
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def listed(labels: Labels) -> tuple[Integers, int]:
    """The codes of the labels that a key shows, and how many others are present."""
    counts = np.bincount(labels.codes[labels.codes >= 0])
    present = np.flatnonzero(counts)
    if len(present) <= MOST_LABELS:
        return present, 0
    commonest = np.argsort(-counts, kind="stable")[:_COMMONEST]
    return np.sort(commonest), len(present) - _COMMONEST


def legend_entries(colors: Coloring) -> list[tuple[str, Any]]:
    """The text and the colour of each line of the legend."""
    if colors.labels is None:
        return []
    shown, others = listed(colors.labels)
    names = colors.labels.distinct
    entries = [(short_text(names[code]), colors.palette[code]) for code in shown]
    if others:
        entries.append((f"and {others:,} more", "none"))
    if (colors.labels.codes < 0).any():
        entries.append(("missing", colors.palette[-1]))
    return entries


def draw_key(ax: Axes, markers: Any, colors: Coloring) -> None:
    """Draw the colour bar of values, or the legend of labels."""
    if colors.values is not None:
        bar = ax.figure.colorbar(markers, ax=ax, shrink=0.8)
        if bar.solids is not None:
            bar.solids.set_alpha(1)
        if colors.unit == "date":
            bar.locator = dates.AutoDateLocator()
            bar.formatter = dates.ConciseDateFormatter(bar.locator)
        else:
            bar.set_label(colors.unit)
    if not (entries := legend_entries(colors)):
        return
    legend = ax.legend(
        [Line2D([], [], color=rgba, marker="o", ls="") for _, rgba in entries],
        # matplotlib drops labels that start with "_", so the real ones are set below.
        ["label"] * len(entries),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=-(-len(entries) // LEGEND_ROWS),
        frameon=False,
        fontsize="small",
        handletextpad=0,
        labelspacing=0.3,
        columnspacing=0.5,
    )
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, **LITERAL)


def densest_place(points: Doubles) -> Doubles:
    """Where the points crowd most. Their mean may lie between two islands."""
    sample = points[:: -(-len(points) // _SAMPLED_POINTS)]
    distances, neighbors = KDTree(sample).query(sample, max(len(sample) // 3, 2))
    crowd = neighbors[distances[:, -1].argmin()]
    return np.median(sample[crowd[crowd < len(sample)]], axis=0)


def draw_names(ax: Any, points: Doubles, labels: Labels) -> None:
    """Write each label where its points crowd, or nearby if another name is there."""
    shown = listed(labels)[0]
    sizes = np.bincount(labels.codes[labels.codes >= 0])[shown]
    style = {
        "ha": "center",
        "va": "center",
        "color": "black",
        "fontsize": "medium" if len(shown) <= LEGEND_ROWS else "x-small",
        "path_effects": [patheffects.withStroke(linewidth=2.5, foreground="white")],
        "in_layout": False,
        **LITERAL,
    }
    ax.figure.draw_without_rendering()  # This settles where the points are on paper.
    taken: list[Any] = []
    for code in shown[np.argsort(-sizes, kind="stable")]:
        place = densest_place(points[labels.codes == code])
        label = short_text(labels.distinct[code])
        if len(place) == 3:
            ax.text(*place, label, **style)
            continue
        name = ax.annotate(label, place, (0, 0), textcoords="offset points", **style)
        box = name.get_window_extent()
        if (shift := _free_shift(box, taken, ax.bbox)) is None:
            name.remove()  # The legend still has it.
            continue
        name.xyann = shift * 72 / ax.figure.dpi
        taken.append(box.translated(*shift))


def _free_shift(box: Any, taken: list[Any], frame: Any) -> Any:
    """The least move that leaves a name's box free and within the frame, or None."""
    for lines in 0, 1, -1, 2, -2, 3, -3:
        for widths in 0, 0.25, -0.25, 0.5, -0.5:
            x = max(min(widths * box.width, frame.x1 - box.x1), frame.x0 - box.x0)
            shift = np.array([x, 1.02 * lines * box.height])
            if not box.translated(*shift).count_overlaps(taken):
                return shift
    return None
