"""What a page knows of a map: its places, columns, regions, neighbours and images."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_hex
from scipy.spatial import KDTree

from .._regions import Level
from .._runtime.runs import ranks_in_runs
from .._runtime.threads import thread_count
from .._runtime.types import Doubles, Integers, Matrix
from .._table import Column, Role, Table
from .._table.cells import items_of, taken
from .._table.frames import typed_column
from ._drawing import spread_if_flat
from ._names import groups_of
from ._page_columns import anchor_of, described, packed
from ._palette import label_colors
from ._thumbnails import thumbnails

# The most rows that a page draws, so that it stays usable on a phone.
MOST_ROWS = 250_000
# The most cells that a page holds, and the most characters in its columns of text. They
# bound the size of the file.
_MOST_CELLS = 6_000_000
_MOST_CHARACTERS = 40_000_000
# The true neighbours that a page lists for each row.
_NEIGHBORS = 10


class Contents(NamedTuple):
    """The arguments of `explore`, checked."""

    Y: Any
    table: Table
    palette: Any
    levels: list[Level]
    graph: Matrix | None
    images: Any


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


def _columns(
    contents: Contents,
    columns: list[Column],
    rows: Integers,
    points: Doubles,
    notes: list[str],
) -> tuple[list[dict[str, Any]], int]:
    """Those that fit, and the place of the one that gives the colours, or -1."""
    color, palette = contents.table.color, contents.palette
    by_worth = sorted(
        columns,
        key=lambda c: (
            c is not color,
            c.role not in (Role.ID, Role.CLASS),
            not c.is_mapped,
            c.form == "values",
        ),
    )
    fitting = set(by_worth[: _MOST_CELLS // len(rows)])
    kept = [column for column in columns if column in fitting]
    if len(kept) < len(columns):
        notes.append(
            f"To stay light, it holds {len(kept):,} of {len(columns):,} columns."
        )
    grouping = (
        c for c in kept if c.form == "labels" and np.count_nonzero(c.labels.counts) > 1
    )
    color = color or next(grouping, None)
    if palette is not None and color is None:
        raise ValueError("palette needs a column to colour. Name one with color.")
    result = [
        described(c.take(rows), points, palette if c is color else None) for c in kept
    ]
    _shorten_texts(result, notes)
    return result, kept.index(color) if color else -1


def _regions(level: Level, rows: Integers, points: Doubles) -> dict[str, Any]:
    groups = groups_of(level.labels[rows])
    count = range(level.labels.max() + 1)
    return {
        "codes": packed(level.labels[rows], "<u1" if len(count) <= 256 else "<u4"),
        "names": level.names[: len(count)],
        "colors": list(map(to_hex, label_colors([""] * len(count), None))),
        "anchors": [
            anchor_of(points, groups[i]) if i in groups else None for i in count
        ],
    }


def _neighbors(Y: Any, graph: Matrix, rows: Integers) -> dict[str, Any]:
    """Each row's nearest in the data, and which of them are as near in the map."""
    n, edges = len(Y), graph[rows].tocoo()
    order = np.lexsort((edges.data, edges.row))
    order = order[(rows[edges.row] != edges.col)[order]]
    own, others = edges.row[order], edges.col[order]
    ranks = ranks_in_runs(own)
    k = min(_NEIGHBORS, ranks.max(initial=0) + 1)
    true = np.full((len(rows), k), -1)
    true[own[ranks < k], ranks[ranks < k]] = others[ranks < k]
    # Copies of one place would make the tree slow, so they count by their number.
    distinct, counts = np.unique(Y.astype(np.float64), axis=0, return_counts=True)
    wanted = np.arange(min(k + 1, len(distinct))) + 1
    gaps, near = KDTree(distinct).query(Y[rows], wanted, workers=thread_count(None))
    reach = gaps[np.arange(len(rows)), (counts[near].cumsum(axis=1) > k).argmax(axis=1)]
    lengths = np.linalg.norm(Y[true] - Y[rows, None].astype(np.float64), axis=2)
    is_kept = (lengths <= reach[:, None] * (1 + 1e-9)) & (true >= 0)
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
    if len(column) != len(contents.Y):
        raise ValueError(f"images needs one for each of the {len(contents.Y):,} rows.")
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


def page_data(contents: Contents) -> dict[str, Any]:
    """All that the page's script reads."""
    Y, rows = contents.Y, np.arange(len(contents.Y))
    notes: list[str] = []
    if len(Y) > MOST_ROWS:
        rows = np.sort(
            np.random.default_rng(0).choice(len(Y), MOST_ROWS, replace=False)
        )
        notes.append(
            f"This page holds a random sample of {MOST_ROWS:,} of {len(Y):,} rows."
        )
    points = spread_if_flat(Y[rows].astype(np.float64))
    images, named = _images(contents, rows, notes)
    columns, color = _columns(contents, named, rows, points, notes)
    axes = [
        packed(axis, "<f4" if Y.dtype == np.float32 else "<f8") for axis in points.T
    ]
    return {
        "count": len(rows),
        "axes": axes,
        "dimensions": Y.shape[1],
        "rows": packed(rows, "<u4") if len(rows) < len(Y) else None,
        "columns": columns,
        "color": color,
        "levels": [_regions(level, rows, points) for level in contents.levels],
        "neighbors": None
        if contents.graph is None
        else _neighbors(Y, contents.graph, rows),
        "images": images,
        "notes": notes,
        # A view in the URL serves only the page that it was made on.
        "edition": zlib.crc32(ascii([axes[0], *(c["name"] for c in columns)]).encode()),
    }
