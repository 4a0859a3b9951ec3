"""What keeps a page in a notebook and its `Page` in step."""

import anywidget
import traitlets

from ._document import asset


class Link(anywidget.AnyWidget):
    _esm = asset("widget.js")
    token = traitlets.Unicode().tag(sync=True)  # The name of the page's frame.
    selection: traitlets.List[int] = traitlets.List().tag(sync=True)
    annotations: traitlets.List[list[object]] = traitlets.List().tag(sync=True)

    def __repr__(self) -> str:
        """A saved notebook holds this, so it doesn't list every row."""
        return "page.selection"
