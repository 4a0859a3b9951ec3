"""What explains a picture's colours: a legend, or a colour bar."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.lines import Line2D

from .._runtime.types import Integers
from .._table import Labels
from .._table.roles import MOST_LABELS
from ._coloring import Coloring
from ._lettering import literal

# The labels in a column of the legend, which is then no taller than the panel.
LEGEND_ROWS = 22
# How many labels are listed when there are too many to list all.
_COMMONEST = 40
# The most characters of a label that are drawn. The names of cell types fit.
_LONGEST_LABEL = 48


def short_text(label: str) -> str:
    """Long labels often differ only at their ends, so the middle goes."""
    text, half = label.replace("\n", " "), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"


def listed(labels: Labels) -> tuple[Integers, int]:
    """The codes of the labels that a key shows, and how many others are present."""
    counts = np.bincount(labels.codes[labels.codes >= 0])
    present = np.flatnonzero(counts)
    if len(present) <= MOST_LABELS:
        return present, 0
    commonest = np.argsort(-counts, kind="stable")[:_COMMONEST]
    return np.sort(commonest), len(present) - _COMMONEST


def name_of_gaps(taken: list[str]) -> str:
    """One that no label has."""
    name, folded = "missing", {text.lower() for text in taken}
    while name in folded:
        name = f"({name})"
    return name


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
        entries.append(
            (name_of_gaps([text for text, _ in entries]), colors.palette[-1])
        )
    return entries


def draw_key(ax: Any, markers: Any, colors: Coloring) -> None:
    """Draw the colour bar of values, or the legend of labels, for axes or a list."""
    figure, is_shared = markers.axes.figure, isinstance(ax, list)
    if colors.values is not None:
        bar = figure.colorbar(markers, ax=ax, shrink=0.8)
        if bar.solids is not None:
            bar.solids.set_alpha(1)
        if colors.unit == "date":
            zone = colors.column.zone if colors.column else None
            bar.locator = dates.AutoDateLocator(zone)
            bar.formatter = dates.ConciseDateFormatter(bar.locator, zone)
        else:
            bar.set_label(colors.unit)
    if not (entries := legend_entries(colors)):
        return
    legend = (figure if is_shared else ax).legend(
        [Line2D([], [], color=rgba, marker="o", ls="") for _, rgba in entries],
        # matplotlib drops labels that start with "_", so the real ones are set below.
        ["label"] * len(entries),
        loc="outside right center" if is_shared else "center left",
        bbox_to_anchor=None if is_shared else (1, 0.5),
        ncols=-(-len(entries) // LEGEND_ROWS),
        frameon=False,
        fontsize="small",
        handletextpad=0,
        labelspacing=0.3,
        columnspacing=0.5,
    )
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, **literal(label))
