"""One HTML file in which to explore a map, on plotly.js."""

import html
import json
import os
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from .._runtime.extras import needing_extra
from ._page_data import page_data
from ._pictures import checked_map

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
) -> Page:
    """Make a page on which to zoom, colour, search and lasso a map.

    The page holds the table, so whoever gets the page can read it. Past 250,000 rows
    it holds a sample, and past 6 million cells fewer columns. It then says so.

    Parameters
    ----------
    Y : array-like of shape (n_samples, 1 to 3)
        The map. Of a 3-D map, the first two axes are drawn.
    table : data frame, dict of columns or array-like, optional
        What is known of each row, in the order of `Y`: a pandas, polars or Arrow
        table, or a single column. A pandas index of names becomes a column.
    color : str, optional
        The column that colours the map at first. The default is the first that holds
        categories.
    title : str, optional
        The heading of the page.
    palette : list, dict or str, optional
        The colours of the `color` column, as in `scatter`.

    Returns
    -------
    Page
        Show it in a notebook, or call its `save`.
    """
    with needing_extra("explore", "jitsne.plot.explore"):
        from plotly.offline import get_plotlyjs
    data = page_data(checked_map(Y), table, color, palette)
    data["title"] = "t-SNE map" if title is None else str(title)
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    document = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        library=get_plotlyjs(),
        # Without "<", no cell can end the element that holds the data.
        data=text.replace("<", "\\u003c"),
        script=_asset("page.js"),
    )
    return Page(document)


def _asset(name: str) -> str:
    return files("jitsne.plot").joinpath(name).read_text(encoding="utf-8")
