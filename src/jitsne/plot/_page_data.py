"""What a page knows of a map: its places, columns, regions, neighbours and images."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from .._regions import Level, verdict_on
from .._regions.patches import set_apart
from .._runtime.threads import thread_count
from .._runtime.types import Integers
from .._table import Column, Role, Table
from .._table.cells import items_of, taken
from .._table.frames import typed_column
from .._table.names import listing
from ._drawing import spread_if_flat
from ._page_columns import Legend, default_palette, described, packed, packed_codes
from ._thumbnails import thumbnails

# The most rows that a page draws, so that it stays usable on a phone.
MOST_ROWS = 250_000
# The most cells that a page holds, and the most characters in its columns of text. They
# bound the size of the file.
_MOST_CELLS = 6_000_000
_MOST_CHARACTERS = 40_000_000


class Neighbors(NamedTuple):
    """Each row's nearest in the data, for the maps that have them."""

    lists: dict[str, Integers]  # A short list ends in -1.
    caveat: str = ""  # How far they can be trusted, unless they are exact.


class Contents(NamedTuple):
    """The arguments of `explore`, checked."""

    maps: dict[str, Any]
    table: Table
    title: str
    levels: list[Level]
    neighbors: Neighbors
    images: Any = None
    palette: Any = None

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.maps.values())))


def _shorten_texts(columns: list[dict[str, Any]], notes: list[str]) -> None:
    """Cut the longest cells if there is too much text."""
    lengths = np.array([len(text) for column in columns for text in column["texts"]])
    if lengths.sum() <= _MOST_CHARACTERS:
        return
    longest = 4096
    while longest > 32 and np.minimum(lengths, longest).sum() > _MOST_CHARACTERS:
        longest //= 2
    for column in columns:
        column["texts"] = [
            text[:longest] + "…" * (len(text) > longest) for text in column["texts"]
        ]
    if lengths.max() > longest:
        notes.append(f"Cells are cut after {longest:,} characters.")


def _fitting(columns: list[Column], color: Column | None, rows: int) -> list[Column]:
    """Those that a page has room for: the labels, the ids and the mapped ones first."""
    by_worth = sorted(
        columns,
        key=lambda c: (
            c is not color,
            c.role not in (Role.ID, Role.CLASS),
            not c.is_mapped,
            c.form == "values",
        ),
    )
    kept = set(by_worth[: _MOST_CELLS // rows])
    return [column for column in columns if column in kept]


def _columns(
    contents: Contents, columns: list[Column], rows: Integers, notes: list[str]
) -> dict[str, Any]:
    color, palette = contents.table.color, contents.palette
    kept = _fitting(columns, color, len(rows))
    is_kept = set(kept)
    left_out = [column.title for column in columns if column not in is_kept]
    if left_out:
        notes.append(
            f"To stay light, it holds {len(kept):,} of {len(columns):,} columns, and "
            f"lacks {listing(left_out)}."
        )
    grouping = (
        c for c in kept if c.form == "labels" and np.count_nonzero(c.labels.counts) > 1
    )
    color = color or next(grouping, None)
    if palette is not None and color is None:
        raise ValueError("palette needs a column to colour. Name one with color.")
    legends: list[Legend] = []
    # The first colours are those of a picture, and the other columns follow them.
    results = {
        column: described(
            column.take(rows), palette if column is color else None, legends
        )
        for column in sorted(kept, key=lambda column: column is not color)
    }
    _shorten_texts(list(results.values()), notes)
    place = kept.index(color) if color else -1
    return {
        "columns": [results[column] for column in kept],
        "color": place,
        "leftOut": left_out,
    }


def _regions(level: Level, rows: Integers) -> dict[str, Any]:
    distinct = None if level.distinct is None else level.distinct.tolist()
    return {
        "codes": packed_codes(level.labels[rows]),
        "names": level.names,
        "distinct": distinct,
    }


def _neighbors(Y: Any, near: Integers, rows: Integers) -> dict[str, Any]:
    """Each row's nearest in the data, and which of them are as near in the map."""
    (n, k), true = near.shape, near[rows]
    points = Y.astype(np.float64) / (abs(Y).max() or 1)
    tree = KDTree(set_apart(points))
    reach = tree.query(points[rows], [min(k + 1, n)], workers=thread_count(None))[0]
    squares = sum((axis[true] - axis[rows, None]) ** 2 for axis in points.T)
    is_kept = (squares <= (reach + 1e-8) ** 2) & (true >= 0)
    # Three bytes hold twice a neighbour's place in the page, and then whether it is
    # kept. The place after the last means outside the sample, and the next means none.
    places = np.r_[np.full(n, len(rows)), len(rows) + 1]
    places[rows] = np.arange(len(rows))
    words = (2 * places[true] + is_kept).astype("<u4")
    return {
        "count": int(k),
        "words": packed(words.view("u1").reshape(-1, 4)[:, :3], "u1"),
    }


def _images(
    contents: Contents, rows: Integers, notes: list[str]
) -> tuple[Any, list[Column]]:
    """The thumbnails, and the columns that are left to show as text."""
    table, source = contents.table, contents.images
    pictured = [column for column in table.public if column.kind == "images"]
    others = [c for c in table.public if c.kind != "images" or c is table.color]
    if source is None and not pictured:
        return None, others
    if source is None or isinstance(source, str):
        column = pictured[0] if source is None else table.named(source)
    else:
        column = typed_column("", source)
    if len(column) != contents.n_rows:
        raise ValueError(f"images needs one for each of the {contents.n_rows:,} rows.")
    cells = items_of(taken(column.cells, rows))
    if not (sheets := thumbnails(cells, notes)):
        if source is None:  # The column only looked like images.
            return None, table.public
        raise ValueError(
            f"None of the images can be read, such as {str(cells[0])[:100]!r}. Pass "
            "paths to local files, or images. An array needs the shape (height, "
            "width) or (height, width, channels). Nothing is fetched from a network."
        )
    if set(pictured) - {column}:
        notes.append("It shows one column of images, and leaves the others out.")
    return sheets, others


def _map(name: str, Y: Any, near: Integers | None, rows: Integers) -> dict[str, Any]:
    points, dtype = spread_if_flat(Y[rows]), "<f4" if Y.dtype == np.float32 else "<f8"
    return {
        "name": name,
        "axes": [packed(axis, dtype) for axis in points.T],
        "dimensions": Y.shape[1],
        "neighbors": None if near is None else _neighbors(Y, near, rows),
    }


def page_data(contents: Contents) -> dict[str, Any]:
    """All that the page's script reads, but for its own checksum."""
    rows = np.arange(n := contents.n_rows)
    notes: list[str] = []
    if n > MOST_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(n, MOST_ROWS, replace=False))
        notes.append(f"This page holds a random sample of {MOST_ROWS:,} of {n:,} rows.")
    images, columns = _images(contents, rows, notes)
    lists, caveat = contents.neighbors
    maps = [_map(name, Y, lists.get(name), rows) for name, Y in contents.maps.items()]
    return _columns(contents, columns, rows, notes) | {
        "count": len(rows),
        "maps": maps,
        "rows": packed(rows, "<u4") if len(rows) < n else None,
        "levels": [_regions(level, rows) for level in contents.levels],
        "verdict": verdict_on(contents.levels),
        "neighbors": caveat,
        "images": images,
        "palette": default_palette(),
        "notes": notes,
        "layout": zlib.crc32("".join(maps[0]["axes"]).encode()),
    }
