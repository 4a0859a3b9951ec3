"""Input that is a table: choosing the columns to map, and saying which they are."""

import difflib
import re
from argparse import Namespace
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..plot._page_data import Worded
from . import features
from .arrays import read_labels
from .columns import Column, interpreted, is_id
from .features import Block, folded
from .reading import Sheet, read_sheet
from .source import Source, listing, quoted, unused_name

# These metrics compare the values themselves, which standardising would ruin.
_UNSCALED_METRICS = (
    "hamming",
    "jaccard",
    "dice",
    "haversine",
    "braycurtis",
    "canberra",
)
# Vectors of this length are mapped by default, however many other numbers there are.
# Shorter ones may be boxes or colours, and some embeddings are no longer.
_SURELY_EMBEDDING = 16


def _find(name: str, columns: list[Column]) -> Column:
    """The column of this name. Letter case and spaces count only to break a tie."""
    found = [column for column in columns if column.name == name]
    found = found or [
        column for column in columns if folded(column.name) == folded(name)
    ]
    if len(found) > 1:
        raise ValueError(
            f"{len(found)} columns are called {quoted(name)}. Rename all but one."
        )
    if not found:
        titles = {folded(column.name): column.title for column in columns}
        near = difflib.get_close_matches(folded(name), titles, cutoff=0.5)
        names = listing([quoted(titles[key]) for key in near or titles])
        hint = "The nearest names are" if near else "The columns are"
        remedy = " If those aren't its names, pass --separator or --skip-rows."
        raise ValueError(
            f"There is no column {quoted(name)}. {hint} {names}.{remedy * (not near)}"
        )
    return found[0]


def _find_all(names: list[str] | None, columns: list[Column]) -> list[Column]:
    """The named columns, in the table's order. Names may be joined by commas."""
    known = {folded(column.name) for column in columns}
    parts = (
        [name] if folded(name) in known else filter(None, name.split(","))
        for name in names or ()
    )
    found = {_find(name, columns) for part in parts for name in part}
    return [column for column in columns if column in found]


def _flaw(column: Column) -> str | None:
    """Why a column can't tell rows apart, if that is so."""
    if column.kind not in ("numbers", "dates") or column.doubt:
        return None
    present = column.values[~np.isnan(column.values)]
    if not len(present):
        return "empty"
    return "constant" if present.min() == present.max() else None


def _reason_to_skip(column: Column, chosen_kind: str | None) -> str | None:
    """Why a column that no flag names stays out of the map, if it does."""
    if chosen_kind is None:
        return "not asked for"
    if re.fullmatch("tsne[0-9]+_*", column.name):
        return "an earlier map"
    if column.kind == "numbers" and is_id(column):
        return "ids"
    if column.kind != chosen_kind or column.values is None:
        return column.kind
    return _flaw(column)


def _default_kind(columns: list[Column]) -> str:
    """Vectors such as embeddings stand for the whole row, unlike a pair of numbers."""
    count = sum(_reason_to_skip(column, "numbers") is None for column in columns)
    vectors = (c for c in columns if _reason_to_skip(c, "vectors") is None)
    width = max((column.values.shape[1] for column in vectors), default=-1)
    return "vectors" if width >= min(count, _SURELY_EMBEDDING) else "numbers"


def _choose(
    columns: list[Column], label: Column | None, has_matrix: bool, options: Namespace
) -> tuple[list[Column], list[Column], dict[str, list[Column]]]:
    """The columns to map, those to map by words, and the others under their reasons."""
    named, texts, without = (
        _find_all(names, columns)
        for names in (options.columns, options.text, options.without)
    )
    chosen_kind: str | None = None
    if not (named or texts or has_matrix):
        chosen_kind = _default_kind(
            [c for c in columns if c is not label and c not in without]
        )
    used: list[Column] = []
    skipped: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        if column in without:
            reason: str | None = "--without"
        elif column in texts:
            continue
        elif column in named:
            reason = _flaw(column)
        else:
            reason = (
                "the labels"
                if column is label
                else _reason_to_skip(column, chosen_kind)
            )
        (used if reason is None else skipped[reason]).append(column)
    return used, [column for column in texts if column not in without], skipped


def _blocks(used: list[Column], texts: list[Column], options: Namespace) -> list[Block]:
    for column in used:
        if column.doubt:
            raise ValueError(column.doubt)
    blocks = []
    if measured := [c for c in used if c.kind in ("numbers", "dates")]:
        is_unscaled = options.unscaled or options.metric in _UNSCALED_METRICS
        if options.metric == "haversine":  # Latitude comes first, whatever its name.
            order = [_find(name, measured) for name in options.columns or ()]
            blocks += [
                features.numbers([column], False) for column in order or measured
            ]
        else:
            blocks.append(features.numbers(measured, not is_unscaled))
    for column in sorted(used, key=lambda column: folded(column.name)):
        if column.kind == "text":
            blocks.append(features.categories(column))
        elif column.kind == "vectors":
            blocks.append(features.vectors(column.title, column.values))
    return blocks + ([features.words(texts)] if texts else [])


def _colored_by(column: Column) -> Any:
    """What the column holds, in a form by which a picture can be coloured."""
    if column.categories is not None:
        cells = pd.Series(column.cells)
        return pd.Categorical(
            cells.where(cells.isin(column.categories)), column.categories
        )
    if column.kind == "vectors" and column.values is not None:
        return list(column.values)
    if column.kind == "dates":
        return pd.to_datetime(column.values, unit="s")
    if column.kind == "text" or column.is_code or column.doubt:
        return [cell.strip() or None for cell in column.cells]
    is_gap, values = np.isnan(column.values), np.nan_to_num(column.values)
    if (
        column.cells.dtype == object
        and (abs(values) < 2**53).all()
        and not (values % 1).any()
    ):
        return np.ma.array(values.astype(np.int64), mask=is_gap)
    return column.values if column.cells.dtype == object else column.cells


def _shown(column: Column) -> Any:
    """The column as the page gets it: with the texts that the file had."""
    values = _colored_by(column)
    is_read = column.kind in ("numbers", "dates") and column.cells.dtype == object
    return (
        Worded(column.cells, values)
        if is_read and not isinstance(values, list)
        else values
    )


def _label_column(columns: list[Column], labels: str | None) -> Column | None:
    """The column that --labels names. One from a .npy file is added to the table."""
    if labels is None:
        return None
    if Path(labels).suffix != ".npy" or not Path(labels).exists():
        return _find(labels, columns)
    cells = read_labels(labels, len(columns[0].cells)).astype(str).astype(object)
    name = unused_name("label", {column.name for column in columns})
    columns += interpreted([name], [cells], ".", None, [])
    return columns[-1]


def _matrix_blocks(sheet: Sheet, options: Namespace) -> tuple[list[Block], Namespace]:
    """The blocks of an AnnData file's matrices, and the options that remain."""
    matrices = sheet.matrices or {}
    others = [name for name in options.columns or () if name not in matrices]
    if len(others) == len(options.columns or ()) and (others or options.text):
        return [], options
    blocks = [features.vectors(name, matrix) for name, matrix in matrices.items()]
    return blocks, Namespace(**vars(options) | {"columns": others})


def read_table(options: Namespace) -> Source:
    if options.metric == "precomputed":
        raise ValueError("--metric precomputed needs the distances as a .npy file.")
    sheet = read_sheet(options.data, options)
    rows = len(sheet.columns[0]) if sheet.columns else 0
    if rows < 2:
        raise ValueError(f"The table has {rows} rows of data. Pass one with 2 or more.")
    decimal = {"point": ".", "comma": ","}.get(options.decimal)
    columns = interpreted(
        sheet.names, sheet.columns, decimal, sheet.separator, options.gaps or []
    )
    notes = f" ({'; '.join(sheet.notes)})" if sheet.notes else ""
    report = [f"Read {rows:,} rows of {len(columns):,} columns{notes}."]
    label = _label_column(columns, options.labels)
    blocks, options = _matrix_blocks(sheet, options)
    used, texts, skipped = _choose(columns, label, bool(blocks), options)
    blocks += _blocks(used, texts, options)
    left_out = [
        f"Left out, {why}: {features.described(them)}" for why, them in skipped.items()
    ]
    if not blocks:
        raise ValueError(
            "No column has numbers to map. Name categories with --columns, or words "
            "with --text. If the columns below are wrong, pass --separator or "
            "--skip-rows.\n  " + "\n  ".join(left_out)
        )
    report += [f"  {line}" for line in [block.line for block in blocks] + left_out]
    if commas := [column.title for column in columns if column.has_decimal_comma]:
        report.append(f"  Read with a decimal comma: {listing(commas)}")
    shown: dict[str, Any] = {}
    color = None
    for column in columns:
        name = unused_name(column.title, shown)
        shown[name] = _shown(column)
        color = name if column is label else color
    if label is not None and label.kind == "vectors":
        raise ValueError(f"{quoted(label.title)} holds vectors. Pass other --labels.")
    written = [(column.name, column.cells) for column in columns]
    labels = label and _colored_by(label)
    return Source(features.joined(blocks), written, shown, color, labels, report)
