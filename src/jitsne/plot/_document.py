"""The page's one file: its markup, its style, its modules and its data."""

import base64
import html
import json
import zlib
from importlib.resources import files
from string import Template
from typing import Any

from ._page_data import Contents, page_data

_ASSETS = files("jitsne.plot") / "page"
_ANNOTATIONS = '<script id="annotations" type="application/json">'


def asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _as_json(value: Any) -> str:
    """Without "<", no cell can end the element that holds it."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c")


def _import_map() -> str:
    """Each module as an address that holds it, so that none needs bundling."""
    names = sorted(file.name for file in _ASSETS.iterdir() if file.name.endswith(".js"))
    imports = {
        f"#{name.removesuffix('.js')}": "data:text/javascript;charset=utf-8;base64,"
        + base64.b64encode(asset(name).encode()).decode()
        for name in names
    }
    return _as_json({"imports": imports})


def document_of(contents: Contents) -> str:
    data = _as_json(page_data(contents))
    title = html.escape(contents.title).encode("ascii", "xmlcharrefreplace").decode()
    return Template(asset("page.html")).substitute(
        title=title,
        style=asset("page.css"),
        # A view in the URL serves only the page that it was made on.
        data=f'{data[:-1]},"edition":{zlib.crc32(data.encode())}}}',
        modules=_import_map(),
    )


def with_annotations(document: str, annotations: list[Any]) -> str:
    return document.replace(f"{_ANNOTATIONS}[]", _ANNOTATIONS + _as_json(annotations))
