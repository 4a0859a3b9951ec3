"""One HTML file in which to explore a map."""

import html
import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from .._regions import checked_graph, checked_levels, checked_points
from .._regions.gaps import Gaps, nearest_in
from .._table import table_of
from .._table.cells import text_of
from ._document import document_of, with_annotations
from ._page_data import Contents, Neighbors

# The height of a page in a notebook, in pixels. It fits on a laptop's screen.
_NOTEBOOK_HEIGHT = 640
_GIVEN_GRAPH = "They come from the given graph, which for a large fit is approximate."


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A change in place would not reach the page."""
    array.flags.writeable = False
    return array


class Page:
    """A map to explore, as `explore` returns it. A notebook shows it in place.

    With anywidget installed, `selection` and `annotations` follow what is done on the
    page in a notebook, and the page follows them.
    """

    def __init__(self, document: str, n_rows: int):
        self._document, self._n_rows = document, n_rows
        # A widget takes its place once a notebook shows the page.
        self._shared: Any = SimpleNamespace(
            token=f"jitsne-{uuid4().hex}", selection=[], annotations=[]
        )

    @property
    def html(self) -> str:
        """The whole document, with its annotations. It needs no network."""
        return with_annotations(self._document, self._shared.annotations)

    @property
    def selection(self) -> NDArray[np.intp]:
        """The picked rows' positions, in order. Set positions or a mask to pick."""
        return _read_only(np.array(self._shared.selection, np.intp))

    @selection.setter
    def selection(self, rows: Any) -> None:
        rows = [] if rows is None else rows
        wanted = np.asarray(list(rows) if isinstance(rows, set) else rows)
        try:
            found = np.arange(self._n_rows)[wanted.ravel()] if wanted.size else wanted
        except IndexError as error:
            raise ValueError(
                f"selection takes positions below {self._n_rows:,}, or a boolean for "
                f"each row ({error})."
            ) from error
        self._shared.selection = np.unique(found).tolist()

    @property
    def annotations(self) -> NDArray[np.object_]:
        """For each row, the name of its named selection, or "". It can be set too."""
        names = np.full(self._n_rows, "", object)
        for name, rows in self._shared.annotations:
            names[rows] = name
        return _read_only(names)

    @annotations.setter
    def annotations(self, names: Any) -> None:
        if np.shape(names) != (self._n_rows,):
            raise ValueError(
                "annotations takes a name or an empty text for each of the "
                f"{self._n_rows:,} rows."
            )
        rows_of: dict[str, list[int]] = {}
        for row, name in enumerate(np.asarray(names, object)):
            rows_of.setdefault(text_of(name).strip(), []).append(row)
        self._shared.annotations = [
            [name, rows] for name, rows in rows_of.items() if name
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file, which any browser opens.

        Parameters
        ----------
        path : str or path
            The file, whose name should end in ".html".
        """
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="map" name="{self._shared.token}" width="100%" '
            f'height="{_NOTEBOOK_HEIGHT}" '
            'style="border: 0" sandbox="allow-scripts allow-downloads" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )

    def _ipython_display_(self) -> None:
        """The page is an output of its own. A widget ends with its kernel."""
        from IPython import get_ipython
        from IPython.display import display

        display({"text/html": self._repr_html_(), "text/plain": repr(self)}, raw=True)
        if hasattr(get_ipython(), "kernel") and find_spec("anywidget"):
            from ._widget import Link

            if not isinstance(self._shared, Link):
                self._shared = Link(**vars(self._shared))
            display(self._shared)


def _checked_maps(Y: Any) -> dict[str, Any]:
    maps = {
        str(name): checked_points(each)
        for name, each in (Y if isinstance(Y, Mapping) else {"": Y}).items()
    }
    if len({len(points) for points in maps.values()}) != 1:
        sizes = ", ".join(
            f"{name!r} has {len(points):,}" for name, points in maps.items()
        )
        raise ValueError(
            f"Pass one or more maps of the same rows: {sizes or 'there is none'}."
        )
    return maps


def _neighbor_lists(graph: Any, maps: dict[str, Any], n: int) -> dict[str, Any]:
    if not isinstance(graph, Mapping):
        return (
            {}
            if graph is None
            else dict.fromkeys(maps, nearest_in(checked_graph(graph, n)))
        )
    if unknown := [name for name in map(str, graph) if name not in maps]:
        raise ValueError(
            f"graph has the key {unknown[0]!r}. Give it the keys of the maps."
        )
    return {
        str(name): nearest_in(checked_graph(each, n)) for name, each in graph.items()
    }


def explore(
    Y: Any,
    table: Any = None,
    *,
    color: Any = None,
    title: str | None = None,
    palette: Any = None,
    regions: Any = None,
    graph: Any = None,
    images: Any = None,
) -> Page:
    """Make a page on which to zoom, colour, search and lasso a map.

    The page holds the table, so whoever gets the page can read it. Past 250,000 rows
    it holds a sample, and past 6 million cells fewer columns. It then says so.

    Parameters
    ----------
    Y : array-like of shape (n_samples, n_components), or a dict of them
        The map. From three axes on it can be turned, and from four they can be chosen.
        The page switches among a dict's maps, and keeps the colours and the selection.
    table : data frame, dict of columns or array-like, optional
        What is known of each row, in the order of `Y`: a pandas, polars or Arrow
        table, an AnnData's `obs`, or a single column. A pandas index of names becomes a
        column.
    color : str, optional
        The column that colours the map at first. The default is the first that holds
        categories.
    title : str, optional
        The heading of the page.
    palette : list, dict or str, optional
        The colours of the `color` column, as in `scatter`.
    regions : list of levels, optional
        From `jitsne.find_regions`. Their names stand on the map, finer with the zoom.
    graph : sparse matrix of shape (n_samples, n_samples), optional
        Distances to the rows' neighbours, such as `TSNE.neighbor_graph_`. A click then
        shows a row's 10 nearest, and the share of them that the map keeps is a colour.
        It also tells which regions are distinct. A dict gives each map its own.
    images : str or sequence, optional
        The name of a column of paths to image files, or a path or an image for each
        row. A column of images needs no naming: arrays, Pillow's, or the bytes of a
        file, also in base 64. Their thumbnails take at most 30 MB of the page.

    Returns
    -------
    Page
        Show it in a notebook, or call its `save`.
    """
    maps = _checked_maps(Y)
    n = len(next(iter(maps.values())))
    if np.iterable(color) and not isinstance(color, str | tuple):
        raise ValueError("color is a column's name. Put its values into the table.")
    levels = [] if regions is None else checked_levels(regions, n)
    lists = _neighbor_lists(graph, maps, n)
    if lists and any(level.distinct is None for level in levels):
        gaps = Gaps.of(
            checked_graph(
                next(iter(graph.values())) if isinstance(graph, Mapping) else graph, n
            )
        )
        levels = [
            level.judged(gaps.are_distinct(level.labels.astype(int)))
            for level in levels
        ]
    title = "t-SNE map" if title is None else str(title)
    parts = levels, Neighbors(lists, _GIVEN_GRAPH), images, palette
    return Page(
        document_of(Contents(maps, table_of(table, n, color), title, *parts)), n
    )
