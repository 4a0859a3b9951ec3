"""One HTML file in which to explore a map."""

import html
import json
import os
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from .._regions import checked_graph, checked_levels, checked_points
from .._table import table_of
from ._page_data import Contents, page_data

# The files of the page's script. Each uses only those before it as it loads.
_SCRIPTS = (
    "text data state view search selection dots names legend contrast rows download "
    "gestures main"
)
# The height of a page in a notebook, in pixels. It fits on a laptop's screen.
_NOTEBOOK_HEIGHT = 640


class Page:
    """A map to explore, as `explore` returns it. A notebook shows it in place.

    Attributes
    ----------
    html : str
        The whole document, which needs no network.
    """

    def __init__(self, html: str):
        self.html = html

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
            f'<iframe title="map" width="100%" height="{_NOTEBOOK_HEIGHT}" '
            'style="border: 0" sandbox="allow-scripts allow-downloads" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )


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
    Y : array-like of shape (n_samples, n_components)
        The map. From three axes on it can be turned, and from four they can be chosen.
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
    images : str or sequence, optional
        The name of a column of paths to image files, or a path or an image for each
        row. A column of images needs no naming: arrays, Pillow's, or the bytes of a
        file, also in base 64. Their thumbnails take at most 30 MB of the page.

    Returns
    -------
    Page
        Show it in a notebook, or call its `save`.
    """
    points = checked_points(Y)
    n = len(points)
    if np.iterable(color) and not isinstance(color, str | tuple):
        raise ValueError("color is a column's name. Put its values into the table.")
    levels = [] if regions is None else checked_levels(regions, n)
    parts = table_of(table, n, color), palette, levels, checked_graph(graph, n), images
    data = page_data(Contents(points, *parts))
    data["title"] = "t-SNE map" if title is None else str(title)
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    document = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        # Without "<", no cell can end the element that holds the data.
        data=text.replace("<", "\\u003c"),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split()),
    )
    return Page(document)


def _asset(name: str) -> str:
    return (files("jitsne.plot") / "page" / name).read_text(encoding="utf-8")
