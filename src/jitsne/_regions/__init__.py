"""Named regions of a map: patches -> joining -> naming."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._input import checked_rows
from .._input.rescaling import dense
from .._table import table_of
from .._table.cells import is_missing
from .joining import levels_of
from .naming import names_of
from .patches import patches_of

# Hardly any map has more axes, and a search among rows of more would take hours.
MOST_AXES = 16


class Level(NamedTuple):
    """The regions of a map at one scale."""

    labels: NDArray[np.integer]
    names: list[str]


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
    return checked


def find_regions(Y: Any, table: Any = None, *, graph: Any = None) -> list[Level]:
    """Cut any tool's map into regions, and name each by what sets it apart.

    A region is one piece of the map, and lies within one region of the level above. The
    same arguments always give the same result. Regions are a guide to the map: where it
    has no gaps, their borders are no evidence of clusters.

    Parameters
    ----------
    Y : array-like of shape (n_samples, n_components)
        The map.
    table : data frame, dict of columns or array-like, optional
        What is known of each row, as in `plot.explore`. The names come from its words,
        categories and numbers. Without it they are empty.
    graph : sparse matrix of shape (n_samples, n_samples), optional
        The rows' neighbours in the data, such as `TSNE.neighbor_graph_`. They tell
        which touching parts of the map belong together.

    Returns
    -------
    list of named tuples
        One to four levels, from coarse to fine. `labels` has each row's region, counted
        from the largest. `names` is a list with a text for each region, which is empty
        if nothing sets it apart from its siblings. You may change that list.
    """
    points = checked_points(Y).astype(np.float64)
    columns = table_of(table, len(points)).public
    # The squares of huge or tiny coordinates would leave the range of floats.
    points /= abs(points).max() or 1
    levels = levels_of(patches_of(points, checked_graph(graph, len(points))))
    return list(map(Level, levels, names_of(levels, columns)))
