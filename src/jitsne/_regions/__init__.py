"""Named regions of a map: patches -> joining -> overview -> naming."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._input import checked_rows
from .._input.rescaling import dense
from .._table import table_of
from .._table.cells import is_missing
from .gaps import Gaps
from .joining import levels_of
from .naming import names_of
from .overview import with_overview
from .patches import nearest_dots, patches_of

# Hardly any map has more axes, and a search among rows of more would take hours.
MOST_AXES = 16


class _Named(NamedTuple):
    labels: NDArray[np.integer]
    names: list[str]


class Level(_Named):
    """The regions of a map at one scale. It unpacks as `labels, names`."""

    distinct: NDArray[np.bool_] | None = None

    def judged(self, distinct: NDArray[np.bool_] | None) -> "Level":
        self.distinct = distinct
        return self


def first_view(levels: list[Level]) -> Level:
    """The coarsest regions, with named parts in place of each that has no name."""
    labels, names = levels[0].labels, list(levels[0].names)
    verdicts = [levels[0].distinct]
    for level in levels[1:]:
        is_open = (
            ~np.array(names, bool)[labels] & np.array(level.names, bool)[level.labels]
        )
        labels = np.where(is_open, level.labels + len(names), labels)
        names += level.names
        verdicts.append(level.distinct)
    present, labels = np.unique(labels, return_inverse=True)
    view = Level(labels, [names[region] for region in present])
    known = [distinct for distinct in verdicts if distinct is not None]
    return view.judged(
        np.concatenate(known)[present] if len(known) == len(levels) else None
    )


def verdict_on(levels: list[Level]) -> str:
    """What the graph says of the regions, or "" without one."""
    counts = [level.distinct.sum() for level in levels if level.distinct is not None]
    if not counts:
        return ""
    if not any(counts):
        return "No distinct cluster: no gap in the data is confirmed around any region."
    pairs = zip(counts, levels, strict=False)
    shares = ", ".join(f"{count:,} of {len(level.names):,}" for count, level in pairs)
    return (
        f"Distinct regions, with a gap in the data, by level: {shares}. The others are "
        "not confirmed."
    )


def checked_points(Y: Any) -> NDArray[Any]:
    points = dense(checked_rows(Y, "Y"))
    if points.shape[1] > MOST_AXES:
        raise ValueError(
            f"Y has {points.shape[1]} columns. Pass a map, of 1 to {MOST_AXES} axes."
        )
    return points


def checked_graph(graph: Any, n: int) -> Any:
    if graph is not None and not (sparse.issparse(graph) and graph.shape == (n, n)):
        raise ValueError(
            f"graph must be a sparse matrix of the shape ({n}, {n}), with the "
            "distances among the map's rows. Pass the fit's neighbor_graph_."
        )
    return None if graph is None else sparse.csr_array(graph)


def _checked_names(names: Any) -> list[str]:
    if isinstance(names, Mapping):
        raise TypeError("A level's names must be a list, in the order of its regions.")
    return ["" if is_missing(name) else str(name) for name in names]


def checked_levels(regions: Any, n: int) -> list[Level]:
    """From one level or a list of them, whose names the user may have changed."""
    levels = [regions] if hasattr(regions, "names") else regions
    if not isinstance(levels, Sequence) or not all(hasattr(x, "names") for x in levels):
        raise TypeError(
            "regions must be what jitsne.find_regions returns, or one of it."
        )
    checked = [Level(np.asarray(x.labels), _checked_names(x.names)) for x in levels]
    for labels, names in checked:
        if labels.shape != (n,) or labels.dtype.kind not in "iu" or labels.min() < 0:
            raise ValueError(
                f"The regions need a number from 0 for each of the map's {n:,} rows. "
                "Find them on this map."
            )
        if len(names) <= labels.max():
            raise ValueError(
                f"A level has {labels.max() + 1} regions, but {len(names)} names. Give "
                "each a name, or an empty text."
            )
    return [
        Level(labels, names[: labels.max() + 1]).judged(
            getattr(level, "distinct", None)
        )
        for (labels, names), level in zip(checked, levels, strict=True)
    ]


def find_regions(Y: Any, table: Any = None, *, graph: Any = None) -> list[Level]:
    """Cut any tool's map into regions, and name each by what sets it apart.

    A region lies within one region of the level above. It is one piece of the map,
    except on the coarsest level of a map of over 2,000 rows. That has at most 20
    regions, so near islands may share one. The same arguments give the same result.

    Parameters
    ----------
    Y : array-like of shape (n_samples, n_components)
        The map.
    table : data frame, dict of columns or array-like, optional
        What is known of each row, as in `plot.explore`. The names come from its words,
        categories and numbers. Without it they are empty.
    graph : sparse matrix of shape (n_samples, n_samples), optional
        The rows' neighbours in the data, such as `TSNE.neighbor_graph_`. They tell
        which touching parts of the map belong together, and which are distinct.

    Returns
    -------
    list of named tuples
        One to four levels, from coarse to fine. `labels` has each row's region, counted
        from the largest. `names` is a list with a text for each region, which is empty
        if nothing is true of half of its rows and sets it apart. You may change that
        list. With a graph, the attribute `distinct` has `metrics.distinct_regions`.
    """
    points = checked_points(Y).astype(np.float64)
    columns = table_of(table, len(points)).public
    graph = checked_graph(graph, len(points))
    # The squares of huge or tiny coordinates would leave the range of floats.
    points /= abs(points).max() or 1
    # Without a graph, the map's own gaps shape the overview, and confirm nothing.
    gaps = cache(
        lambda: Gaps(nearest_dots(points)) if graph is None else Gaps.of(graph)
    )
    levels = with_overview(*levels_of(patches_of(points, graph)), points, gaps)
    return [
        Level(labels, names).judged(
            None if graph is None else gaps().are_distinct(labels)
        )
        for labels, names in zip(levels, names_of(levels, columns, points), strict=True)
    ]
