"""Input that is a table: from its files to the matrix, and to the outputs' columns."""

from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._tables.columns import LONGEST_LIST, Formatted, holds_images
from . import report
from .arrays import read_labels
from .cells import array_of, is_text, texts_of
from .earlier import read_earlier, twin_of, twins_of
from .features import Block, features_of
from .formats import read_file
from .names import matches
from .roles import CLASSES, WITHOUT, Roles, roles_of
from .source import Earlier, Field, Source, unused_name
from .stacking import FILE, stacked
from .table import Column, Table
from .totals import refuse_summary_rows
from .values import interpreted


def _read(path: Path, options: Namespace) -> Table:
    table = interpreted(read_file(path, options), options.decimal, options.gaps or [])
    if options.skip_footer is None and not (table.is_cytometry or table.anndata):
        refuse_summary_rows(table)
    return table


def _read_all(paths: list[Path], options: Namespace) -> Table:
    if len(paths) == 1:
        return _read(paths[0], options)
    tables = []
    for path in paths:
        try:
            tables.append(_read(path, options))
        except ValueError as error:
            raise ValueError(
                f"{error}" if str(path) in str(error) else f"{path}: {error}"
            ) from error
    names = list({column.name: 0 for table in tables for column in table.columns})

    def named(*flags: list[str] | None) -> set[str]:
        return {
            names[i] for flag in flags for n in flag or () for i in matches(n, names)
        }

    chosen = named(options.columns, options.text)
    optional = named(options.without) | ({*names} - chosen if chosen else set())
    return stacked(tables, paths, optional)


def _with_label_file(table: Table, options: Namespace) -> tuple[Table, Namespace]:
    """If --labels is a .npy file, add its labels to the table, and name that column."""
    if not (options.labels or "").endswith(".npy") or not Path(options.labels).exists():
        return table, options
    name = unused_name("label", {column.name for column in table.columns})
    labels = array_of(read_labels(options.labels, len(table)).astype(str))
    added = interpreted(Table([Column(name, labels, is_spelled=True)]), "point", [])
    return (
        replace(table, columns=table.columns + added.columns),
        Namespace(**vars(options) | {"labels": name}),
    )


def _colored_by(column: Column) -> Any:
    """What the column holds, in a form by which a picture can be coloured."""
    cells = column.cells
    if pa.types.is_dictionary(cells.type):
        codes = cells.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        places, categories = pd.factorize(np.array(texts_of(cells.dictionary), object))
        return pd.Categorical.from_codes(np.append(places, -1)[codes], categories)
    if column.kind == "vectors" and column.values is not None:
        return list(column.values)
    if column.kind == "dates":
        is_span = pa.types.is_duration(cells.type)
        return (column.values * 1e6).astype("m8[us]" if is_span else "M8[us]")
    is_declared_text = is_text(cells) and not column.is_spelled
    if column.kind != "numbers" or column.is_code or column.doubt or is_declared_text:
        return [text.strip() or None for text in texts_of(cells)]
    present = column.present
    if (present % 1).any() or (abs(present) >= 2**53).any():
        return column.values
    whole = np.nan_to_num(column.values).astype(np.int64)
    return np.ma.array(whole, mask=np.isnan(column.values))


def _shown(column: Column) -> Any:
    """The column as the page gets it: with the texts that the table has."""
    cells = column.cells
    if "binary" in str(cells.type) and holds_images(cells):
        return cells
    if column.kind == "vectors" and column.values is not None:
        if column.values.shape[1] > LONGEST_LIST:
            return column.values
        return texts_of(cells)
    return Formatted(lambda rows: texts_of(cells.take(rows)), _colored_by(column))


def _field(column: Column) -> Field:
    is_plain = column.is_spelled and not (column.is_code or column.unit or column.doubt)
    numbers = column.values if is_plain and column.kind == "numbers" else None
    return Field(column.name, column.cells, texts_of, numbers)


def _source(X: Any, table: Table, roles: Roles, lines: list[str]) -> Source:
    columns = [column for column in table.columns if column.cells is not None]
    files = [column for column in columns if column.aside == FILE]
    private = set(roles.left_out.get(WITHOUT, ())) - {roles.label}
    colors = [roles.label, *roles.left_out.get(CLASSES, ()), *files]
    label = next((c for c in colors if c is not None and c not in private), None)
    shown: dict[str, Any] = {}
    color = None
    for column in columns:
        if column not in private:
            name = unused_name(column.title, shown)
            shown[name] = _shown(column)
            color = name if column is label else color
    labels = None if label is None else _colored_by(label)
    written, lines = list(map(_field, columns)), report.report(table, lines)
    return Source(
        X, written, shown, color, labels, lines, table.metadata, table.anndata
    )


def read_table(options: Namespace) -> Source:
    if options.metric == "precomputed":
        raise ValueError("--metric precomputed needs the distances as a .npy file.")
    if options.scaled and options.unscaled:
        raise ValueError("Pass --scaled or --unscaled, but not both.")
    table, options = _with_label_file(_read_all(options.data, options), options)
    if options.onto:
        return _onto_earlier(table, options)
    roles, features, lines = _mapped(table, options)
    return _source(features.matrix, table, roles, lines)


def _mapped(table: Table, options: Namespace) -> tuple[Roles, Block, list[str]]:
    roles = roles_of(table, options)
    left_out = report.left_out(roles.left_out)
    if not roles.mapped and not roles.by_words:
        raise ValueError(
            "No column has numbers to map. Name categories with --columns, or words "
            "with --text. If the columns below are wrong, pass --separator or "
            "--skip-rows.\n  " + "\n  ".join(left_out)
        )
    features = features_of(table, roles, options)
    return roles, features, features.lines + left_out


def _onto_earlier(new: Table, options: Namespace) -> Source:
    """The new rows in the earlier file's terms. The flags choose among its columns."""
    earlier, Y = read_earlier(options, new)
    roles, features, lines = _mapped(earlier, options)
    X = features.of_new(twins_of(roles.mapped, roles.by_words, earlier, new))
    names = [column.name for column in new.columns]
    private = [new.columns[i] for n in options.without or () for i in matches(n, names)]
    label = roles.label and twin_of(roles.label, earlier, new)
    source = _source(X, new, Roles([], [], {WITHOUT: private}, label), lines)
    labels = roles.label and _colored_by(roles.label)
    return source._replace(earlier=Earlier(features.matrix, Y, labels))


def earlier_array(options: Namespace, X: Any) -> Earlier:
    """The earlier rows of an array, which the map's table has as x0, x1 and so on."""
    table, Y = read_earlier(options)
    values = {column.name: column.values for column in table.columns}
    columns: list[Any] = []
    while (column := values.get(f"x{len(columns)}")) is not None:
        columns.append(column)
    if X.ndim != 2 or len(columns) != X.shape[1]:
        raise ValueError(
            f"The new array has the shape {X.shape}, and {options.onto} holds "
            f"{len(columns):,} columns of an array. It holds none of a large array or "
            "of distances. Pass rows of that width, or use TSNE.transform in Python."
        )
    label = options.labels if options.labels in values else "label"
    labels = next((_colored_by(c) for c in table.columns if c.name == label), None)
    dtype = np.result_type(X.dtype, np.float32)
    return Earlier(np.column_stack(columns).astype(dtype), Y, labels)


def beside_array(array: Source, rows: int, path: Path, options: Namespace) -> Source:
    """The array, with a table that describes its rows. None of the table is mapped."""
    unsummed = vars(options) | {"skip_footer": options.skip_footer or 0}
    table = None
    with suppress(ValueError):  # A list of labels often has no header.
        table = _read(path, Namespace(**unsummed | {"no_header": True}))
    if table is None or len(table) != rows:
        table = _read(path, Namespace(**unsummed))
    if len(table) != rows:
        raise ValueError(
            f"{path} has {len(table):,} rows, and the array has {rows:,}. Pass a table "
            "with one row for each of the array's."
        )
    if len(table.columns) == 1 and table.columns[0].name == "x0":
        table = replace(table, columns=[replace(table.columns[0], name="label")])
    roles = roles_of(table, options)
    if roles.label is None:
        few = (
            c
            for c in table.columns
            if c.kind == "text" and len(set(texts_of(c.cells))) <= rows / 2
        )
        only = table.columns if len(table.columns) == 1 else []
        roles = roles._replace(
            label=next(iter([*only, *roles.left_out.get(CLASSES, ()), *few]), None)
        )
        if roles.label in roles.left_out.get(WITHOUT, ()):
            roles = roles._replace(label=None)
    described = _source(array.X, table, roles, [])
    taken = {field.name for field in described.written}
    return described._replace(
        written=described.written
        + [f._replace(name=unused_name(f.name, taken)) for f in array.written],
        shown=described.shown
        | {unused_name(name, taken): c for name, c in array.shown.items()},
        anndata=None,
    )
