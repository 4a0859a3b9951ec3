"""From the files that the user names to the rows to map, and the table beside them."""

import os
from argparse import Namespace
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._runtime.extras import needing_extra
from .._table import Column, Table, column_of
from .._table.choosing import Choice, chosen, label_of
from .._table.features import Block, features_of
from .._table.frames import typed_column
from .._table.names import matches, unused_name
from .._table.options import Options
from .._table.read import arrays
from .._table.roles import with_roles
from . import report
from .flags import TABLE_FLAGS, flag_of
from .images import PATHS, image_paths, table_of_folders

# The flags for tables that also serve the one beside an array.
_BESIDE_ARRAYS = ("without", "genes", "join")


class Earlier(NamedTuple):
    """The map of `--onto`: its rows as they were mapped, their places and labels."""

    X: Any
    Y: Any
    labels: Column | None


@dataclass(frozen=True)
class Source:
    X: Any
    table: Table
    report: list[str] = field(default_factory=list)  # How the files were read.
    is_array: bool = False
    earlier: Earlier | None = None
    images: Any = None  # An image or a path for each row.


def is_array(path: Path | str) -> bool:
    return Path(path).suffix.lower() == ".npy"


def _refuse(flags: list[str], options: Namespace) -> None:
    for name in flags:
        if getattr(options, name) is not None:
            raise ValueError(
                f"{flag_of(name)} is for tables. Name a table before the flags, as in: "
                "jitsne table.csv --columns a b"
            )


def _mapped(table: Table, options: Options) -> tuple[Choice, Block]:
    choice = chosen(table, options)
    left_out = report.left_out(choice.left_out)
    if not choice.mapped and not choice.by_words:
        raise ValueError(
            "No column has numbers to map. Name categories with --columns, or words "
            "with --text. If the columns below are wrong, pass --separator or "
            "--skip-rows.\n  " + "\n  ".join(left_out)
        )
    features = features_of(choice, options)
    return choice, features._replace(lines=features.lines + left_out)


def _onto_earlier(new: Table, path: Path, options: Options, meaning: Any) -> Source:
    """The new rows in the earlier file's terms. The flags choose among its columns."""
    from .._table.read.earlier import read_earlier, twin_of, twins_of

    earlier, Y = read_earlier(path, options, new)
    earlier = meaning.of_earlier(earlier) if meaning else earlier
    (earlier, mapped, by_words, _), features = _mapped(earlier, options)
    twins = twins_of(mapped, by_words, earlier, new)
    label = (
        twin_of(earlier.color, earlier, new)
        if options.labels and earlier.color
        else None
    )
    described = replace(
        options,
        labels=label.name if label else None,
        columns=[twins[column].name for column in mapped],
        text=[twins[column].name for column in by_words],
        without=[name for name in options.without if matches(name, new.names)],
    )
    return Source(
        features.of_new(twins),
        chosen(new, described).table,
        report.of_table(new, features.lines),
        earlier=Earlier(features.matrix, Y, earlier.color if options.labels else None),
    )


def _read_tables(flags: Namespace, options: Options) -> tuple[Table, Options, Any]:
    """The table, the options under which it is mapped, and each row's image."""
    with needing_extra("explore", "Reading a table"):
        from .._table.read.files import read_table, with_joined
    labels, folders = (
        options.labels or "",
        [path for path in flags.data if path.is_dir()],
    )
    is_file = is_array(labels) and Path(labels).exists()
    is_of_images = (
        flags.model and folders == flags.data and not (options.text or flags.images)
    )
    if is_of_images and (table := table_of_folders(folders)):
        table, images = with_joined(table, options), image_paths(table, PATHS, Path())
    else:
        table = read_table(
            flags.data, replace(options, labels=None) if is_file else options
        )
        images = flags.images and image_paths(table, flags.images, flags.data[0].parent)
    if is_file:
        name = unused_name("label", table.names)
        added = typed_column(name, arrays.read_labels(labels, len(table)))
        table = table.followed_by(added.having(is_added=True))
        options = replace(options, labels=name)
    return table, options, images


def _of_tables(flags: Namespace, folder: Path) -> Source:
    options, meaning = Options.of(vars(flags)), None
    if options.metric == "precomputed":
        raise ValueError("--metric precomputed needs the distances as a .npy file.")
    if options.scaled and options.unscaled:
        raise ValueError("Pass --scaled or --unscaled, but not both.")
    table, options, images = _read_tables(flags, options)
    if len(table) < 2 and not flags.onto:
        raise ValueError(f"{flags.data[0]} has 1 row of data. Pass one with 2 or more.")
    if flags.model:
        from .meaning import Meaning

        label_of(table, options.labels)  # A mistyped name shouldn't wait for the model.
        meaning = Meaning(flags, folder)
        table, options = meaning.of_new(table, images), meaning.options(options)
    if flags.onto:
        return replace(
            _onto_earlier(table, flags.onto, options, meaning), images=images
        )
    choice, features = _mapped(table, options)
    return Source(
        features.matrix,
        choice.table,
        report.of_table(table, features.lines),
        images=images,
    )


def _beside(path: Path, rows: int, options: Options) -> Table:
    """The table that describes an array's rows. None of it is mapped."""
    with needing_extra("explore", "Reading a table"):
        from .._table.read.files import read_beside
    table = chosen(read_beside(path, rows, options), options, maps=False).table
    groups = (c for c in table.public if c.kind == "text" and c.form == "labels")
    only = table.public if len(table.columns) == 1 else []
    color = table.color or next(iter([*only, *groups]), None)
    return replace(table, color=color, anndata=None, events=(), is_parquet=False)


def _earlier_array(path: Path, X: Any, options: Options) -> Earlier:
    """The earlier rows of an array, which the map's table has as x0, x1 and so on."""
    with needing_extra("explore", "--onto"):
        from .._table.read.earlier import read_earlier
    table, Y = read_earlier(path, options)
    by_name = {column.name: column for column in table.columns}
    columns: list[Any] = []
    while (column := by_name.get(f"x{len(columns)}")) and column.values is not None:
        columns.append(column.values)
    if X.ndim != 2 or len(columns) != X.shape[1]:
        raise ValueError(
            f"The new array has the shape {X.shape}, and {path} holds "
            f"{len(columns):,} columns of an array. It holds none of a large array or "
            "of distances. Pass rows of that width, or use TSNE.transform in Python."
        )
    label = by_name.get(options.labels or "") or by_name.get("label")
    rows = np.column_stack(columns).astype(np.result_type(X.dtype, np.float32))
    return Earlier(rows, Y, label and with_roles([label], label)[0])


def _of_arrays(paths: list[Path], tables: list[Path], flags: Namespace) -> Source:
    options, images = Options.of(vars(flags)), None
    if (
        not tables
        and os.path.isfile(options.labels or "")
        and not is_array(flags.labels)
    ):
        tables, options = [Path(flags.labels)], replace(options, labels=None)
    choosing, reading = TABLE_FLAGS.values()
    _refuse(
        [f for f in choosing if f not in _BESIDE_ARRAYS]
        if tables
        else [*choosing, *reading],
        flags,
    )
    if len(tables) > 1:
        raise ValueError("An array takes one table of labels. Add others with --join.")
    if paths:
        X, own = arrays.read_array(paths, options.metric == "precomputed")
    else:
        X, digits, images = arrays.read_digits()
        own = [digits]
    rows = len(X) if X.ndim else 0
    if options.labels and not tables:
        own = own if paths else []
        own.append(column_of("label", arrays.read_labels(options.labels, rows)))
    table = _beside(tables[0], rows, options) if tables else Table([])
    lines = report.of_table(table, []) if tables else []
    values = [] if options.metric == "precomputed" else arrays.columns_of(X)
    added = [c.having(name=unused_name(c.name, table.names)) for c in own + values]
    color = table.color or (added[len(own) - 1] if own else None)
    table = replace(table.followed_by(*added), color=color)
    if flags.images:
        images = image_paths(
            table, flags.images, tables[0].parent if tables else Path()
        )
    earlier = flags.onto and _earlier_array(flags.onto, X, options)
    return Source(X, table, lines, True, earlier, images)


def read_source(flags: Namespace, folder: Path = Path()) -> Source:
    """`folder` is that of the outputs, where a model's vectors are kept."""
    tables = [path for path in flags.data if not is_array(path)]
    if tables and tables == flags.data:
        return _of_tables(flags, folder)
    return _of_arrays([*filter(is_array, flags.data)], tables, flags)
