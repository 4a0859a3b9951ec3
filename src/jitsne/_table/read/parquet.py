"""Parquet and Arrow: one file, or a folder as Spark, Dask and Hugging Face write."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from ..cells import natural_key
from ..choosing import INDEX
from ..column import Column, Role, Table
from ..names import unused_name
from ..options import Options
from . import limits

# Compressed text can unpack to any size, so it is counted after each so many rows.
_ROWS_AT_ONCE = 1024
PARQUET, ARROW = (".parquet", ".pq", ".parq"), (".arrow", ".feather", ".ipc")
# Hugging Face names a split by its folder, or at the start of its files' names.
_SPLIT = re.compile(r"(?:^|[/_-])(train|test|validation|valid|val|dev)(?=[/_.-])")


def _is_parquet(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def files_in(folder: Path) -> list[Path]:
    """Its Parquet files, or else its Arrow files. Hive's have no ending."""
    files = [
        file
        for file in sorted(folder.rglob("*"), key=lambda file: natural_key(str(file)))
        if file.is_file()
        and not any(part[0] in "._" for part in file.relative_to(folder).parts)
    ]
    return [
        file
        for file in files
        if file.suffix.lower() in PARQUET or (not file.suffix and _is_parquet(file))
    ] or [
        f
        for f in files
        if f.suffix.lower() in ARROW and not f.name.startswith("cache-")
    ]


def _refuse_if_large(files: list[Path], path: Path) -> None:
    cells = size = 0
    for metadata in (
        parquet.read_metadata(f) for f in files if f.suffix.lower() not in ARROW
    ):
        cells += metadata.num_rows * len(metadata.schema.to_arrow_schema())
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            chunks = map(group.column, range(group.num_columns))
            size += sum(
                max(4 * c.num_values, c.total_uncompressed_size) for c in chunks
            )
    limits.refuse_past(limits.MOST_CELLS, cells, "cells", path)
    limits.refuse_past(limits.MOST_BINARY, size / 1e6, "MB when unpacked", path)


def _batches(file: Path) -> Iterator[Any]:
    """The schema, and then the rows."""
    if file.suffix.lower() not in ARROW:
        # Spark's timestamps overflow as nanoseconds, outside the years 1677 to 2262.
        with parquet.ParquetFile(file, coerce_int96_timestamp_unit="us") as reader:
            yield reader.schema_arrow
            yield from reader.iter_batches(_ROWS_AT_ONCE)
        return
    with pa.OSFile(str(file)) as source:
        is_stream = source.read(6) != b"ARROW1"
        source.seek(0)
        reader = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(source)
        yield reader.schema
        yield from (
            reader
            if is_stream
            else map(reader.get_batch, range(reader.num_record_batches))
        )


def _with_column(table: Any, name: str, cell: str | None) -> Any:
    if name in table.column_names:
        return table
    cells = pa.repeat(pa.scalar(cell, pa.string()), len(table))
    return table.append_column(name, cells.dictionary_encode())


def _without_views(table: Any) -> Any:
    """Few of Arrow's functions take these types, in which polars holds its text."""
    for i, field in enumerate(table.schema):
        if "_view" in str(field.type):
            plain = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
            cells = pa.array(table[i].to_pylist(), plain.get(str(field.type)))
            table = table.set_column(i, field.name, cells)
    return table


def _size(cells: Any) -> int:
    """Without a dictionary, which batches share. Old views have no `nbytes`."""
    cells = getattr(cells, "indices", cells)
    return cells.get_total_buffer_size() if "_view" in str(cells.type) else cells.nbytes


def _read(path: Path) -> Any:
    files = files_in(path) if path.is_dir() else [path]
    _refuse_if_large(files, path)
    splits = [_SPLIT.search(file.relative_to(path).as_posix()) for file in files]
    has_splits = all(splits) and len({split[1] for split in splits if split}) > 1
    parts, size = [], 0
    for name, split in zip(files, splits, strict=True):
        schema, batches = next(reader := _batches(name)), []
        for batch in reader:
            size += sum(map(_size, batch.columns))
            limits.refuse_past(limits.MOST_BINARY, size / 1e6, "MB when unpacked", path)
            batches.append(batch)
        part = _without_views(pa.Table.from_batches(batches, schema))
        limits.refuse_past(limits.MOST_CELLS, len(part) * len(schema), "cells", path)
        # A folder named key=value holds the rows with that value, which they omit.
        for folder in name.relative_to(path).parts[:-1]:
            key, is_partition, value = map(unquote, folder.partition("="))
            if is_partition:
                is_null = value == "__HIVE_DEFAULT_PARTITION__"
                part = _with_column(part, key, None if is_null else value)
        if has_splits and split:
            part = _with_column(part, "split", split[1])
        parts.append(part)
    if len(parts) == 1:
        return parts[0]
    return pa.concat_tables(parts, promote_options="permissive")


def _with_index(table: Any) -> tuple[Any, set[str]]:
    """The table with each level of a pandas index as a column, and those columns."""
    stored = table.schema.pandas_metadata
    if not stored:
        return table, set()
    names, levels = table.column_names, []
    entries = {
        entry.get("field_name", entry["name"]): entry for entry in stored["columns"]
    }
    for level in stored["index_columns"]:
        if isinstance(level, dict):  # A RangeIndex is stored as its ends alone.
            numbers = range(level["start"], level["stop"], level["step"])
            if level["name"] is None or len(numbers) != len(table):
                continue
            levels.append(name := unused_name(str(level["name"]), names))
            table, names = table.append_column(name, pa.array(numbers)), [*names, name]
            entry = {"name": level["name"], "pandas_type": "int64", "metadata": None}
            stored["columns"].append(
                entry | {"field_name": name, "numpy_type": "int64"}
            )
        elif level in names:
            name = level
            if re.fullmatch(r"__index_level_\d+__", level):
                name = unused_name("index", names)
                names[names.index(level)] = entries[level]["field_name"] = name
            levels.append(name)
    # The coordinates will be further columns, with plain names.
    stored |= {"index_columns": levels, "column_indexes": []}
    metadata = table.schema.metadata | {b"pandas": json.dumps(stored).encode()}
    return table.rename_columns(names).replace_schema_metadata(metadata), set(levels)


def _with_class_names(column: Column, metadata: dict[bytes, bytes]) -> Column:
    """Hugging Face stores a class as its number, and the names in the metadata."""
    info = json.loads(metadata.get(b"huggingface", "{}")).get("info", {})
    feature = (info.get("features") or {}).get(column.name)
    names = feature.get("names") if isinstance(feature, dict) else None
    if not names or not pa.types.is_integer(column.cells.type):
        return column
    codes = column.cells.cast(pa.int64()).fill_null(-1).to_numpy()
    names = list(map(str, names))
    shown = pa.array(names).take(
        pa.array(codes, mask=(codes < 0) | (codes >= len(names)))
    )
    return replace(column, shown=shown, categories=names, role=Role.CLASS)


def read_parquet(path: Path, options: Options) -> Table:
    # pandas teaches Arrow its periods and intervals only when it first converts one.
    pa.array(pd.array([], "period[D]"))
    with limits.reading(path, "Arrow" if path.suffix.lower() in ARROW else "Parquet"):
        table, levels = _with_index(_read(path))
        metadata, columns = table.schema.metadata, []
        for name, cells in zip(
            table.column_names, table.unify_dictionaries().columns, strict=True
        ):
            column = _with_class_names(
                Column(name, cells.combine_chunks()), metadata or {}
            )
            if name in levels:
                column = replace(column, aside=INDEX)
            columns.append(column)
    return Table(columns, metadata=metadata, is_parquet=True)
