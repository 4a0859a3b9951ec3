"""One table from several files, with a column for each row's file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from ..arrow import array_of, is_text, texts_of
from ..choosing import FILE
from ..column import Column, Role, Table
from ..names import file_names, folded, listing, quoted, unused_name

# Files whose cofactors differ by more than this factor are from unlike instruments.
_UNLIKE_COFACTORS = 10


def concatenated(arrays: list[Any]) -> Any:
    """The cells under one type that holds them all, which may have to be text."""
    try:
        parts = [pa.table([cells], ["cells"]) for cells in arrays]
        whole = pa.concat_tables(parts, promote_options="permissive")
        return whole.unify_dictionaries()["cells"].combine_chunks()
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return array_of([text for cells in arrays for text in texts_of(cells)])


def _is_empty(column: Column) -> bool:
    return column.kind == "numbers" and not column.doubt and not len(column.present)


def _form(column: Column) -> str:
    if column.kind == "vectors" and column.values is not None:
        return f"vectors of {column.values.shape[1]:,} numbers"
    return column.kind + (f" in {column.unit}" if column.unit else "")


def _stacked_values(parts: list[Column], model: Column) -> Any:
    """The parts' values, with gaps for those that have another form than the model."""
    blocks = [
        part.values
        if part.values is not None and _form(part) == _form(model)
        else np.full((len(part), *model.values.shape[1:]), np.nan)
        for part in parts
    ]
    if any(map(sparse.issparse, blocks)):
        return sparse.vstack(list(map(sparse.csr_matrix, blocks)), "csr")
    return np.concatenate(blocks)


def _stacked(parts: list[Column], paths: list[Path]) -> Column:
    if {"text", "booleans"} == {c.kind for c in parts if not _is_empty(c)}:
        # One file's F is no boolean if another file has M.
        parts = [
            replace(c, kind="text", values=None) if is_text(c.cells) else c
            for c in parts
        ]
    filled = [
        (c, path) for c, path in zip(parts, paths, strict=True) if not _is_empty(c)
    ]
    first = min([c for c, _ in filled] or parts, key=lambda c: c.kind == "text")
    doubts = [f"{path}: {c.doubt}" for c, path in filled if c.doubt]
    forms = {_form(column): path for column, path in filled}
    if len(forms) > 1:
        held = " and ".join(f"{form} in {path}" for form, path in forms.items())
        doubts.append(
            f"The column {quoted(first.title)} holds {held}. Make them alike, or leave "
            "it out with --without."
        )
    values = None if first.values is None else _stacked_values(parts, first)
    cofactors = [column.cofactor or 0 for column, _ in filled] or [0]
    if max(cofactors) > _UNLIKE_COFACTORS * min(cofactors):
        doubts.append(
            f"The channel {quoted(first.title)} is on another scale in "
            f"{filled[int(np.argmax(cofactors))][1]} than in "
            f"{filled[int(np.argmin(cofactors))][1]}. Map them apart, or pass "
            "--arcsinh."
        )
    shown = [c.cells if c.shown is None else c.shown for c in parts]
    categories = [name for column in parts for name in column.categories or ()]
    return replace(
        first,
        cells=None if first.cells is None else concatenated([c.cells for c in parts]),
        shown=concatenated(shown) if any(c.shown is not None for c in parts) else None,
        scale=max(column.scale for column in parts),
        cofactor=max(cofactors) or None,
        categories=list(dict.fromkeys(categories)) or None,
        values=values,
        is_code=any(column.is_code for column in parts),
        doubt=doubts[0] if doubts else "",
    )


def _by_name(table: Table) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for column in table.columns:
        columns[unused_name(folded(column.name), columns)] = column
    return columns


def stacked(tables: list[Table], paths: list[Path], optional: set[str]) -> Table:
    """The tables' rows in order. Some may lack the `optional` columns."""
    named = list(map(_by_name, tables))
    every = {key: column for columns in named[::-1] for key, column in columns.items()}
    keys = list(dict.fromkeys(key for columns in named for key in columns))
    for table, columns, path in zip(tables, named, paths, strict=True):
        missing = [every[key] for key in keys if key not in columns]
        if needed := [
            c.title for c in missing if not c.aside and c.name not in optional
        ]:
            raise ValueError(
                f"The files' columns don't match: {path} lacks {listing(needed)}. Give "
                "all files the same names, or leave those columns out with --without."
            )
        if table.genes != tables[0].genes or bool(table.events) != bool(
            tables[0].events
        ):
            cause = "other genes" if table.genes else "another scale or instrument"
            raise ValueError(f"{path} has {cause} than {paths[0]}. Map them apart.")
        gaps = Column(
            "", pa.nulls(len(table)), kind="numbers", values=np.full(len(table), np.nan)
        )
        columns |= {
            key: replace(gaps, name=every[key].name)
            for key in keys
            if key not in columns
        }
    whole = [_stacked([columns[key] for columns in named], paths) for key in keys]
    files = np.repeat(np.arange(len(tables), dtype=np.int32), list(map(len, tables)))
    names = file_names(paths)
    cells, name = (
        pa.DictionaryArray.from_arrays(files, names),
        unused_name("file", every),
    )
    whole.append(Column(name, cells, role=Role.CLASS, categories=names, aside=FILE))
    notes = [f"{len(paths)} files", *dict.fromkeys(n for t in tables for n in t.notes)]
    return Table(
        whole,
        notes=notes,
        separator=tables[0].separator,
        genes=tables[0].genes,
        is_parquet=all(table.is_parquet for table in tables),
        events=tuple(path for table in tables for path in table.events),
    )
