"""Parquet: one file, or a folder of them as Spark and Dask write."""

import json
import re
from argparse import Namespace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from ..._tables.labels import natural_key
from ..source import unused_name
from ..table import Column, Table
from . import limits

# Compressed text can unpack to any size, so it is counted after each so many rows.
_ROWS_AT_ONCE = 1024


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.is_file()
        and file.suffix.lower() in (".parquet", ".pq", ".parq", "")
        and not any(part[0] in "._" for part in file.relative_to(path).parts)
    ]
    if not files:
        raise limits.Refusal(
            f"The folder {path} has no Parquet file. Name the files to map."
        )
    return sorted(files, key=natural_key)


def _refuse_if_large(files: list[Path], path: Path) -> None:
    cells = size = 0
    for metadata in map(parquet.read_metadata, files):
        cells += metadata.num_rows * len(metadata.schema.to_arrow_schema())
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            chunks = map(group.column, range(group.num_columns))
            size += sum(
                max(4 * c.num_values, c.total_uncompressed_size) for c in chunks
            )
    limits.refuse_past(limits.MOST_CELLS, cells, "cells", path)
    limits.refuse_past(limits.MOST_BINARY, size / 1e6, "MB when unpacked", path)


def _read(path: Path) -> Any:
    files = _files(path)
    _refuse_if_large(files, path)
    parts, size = [], 0
    for name in files:
        # Spark's timestamps overflow as nanoseconds, outside the years 1677 to 2262.
        with parquet.ParquetFile(name, coerce_int96_timestamp_unit="us") as file:
            batches = []
            for batch in file.iter_batches(_ROWS_AT_ONCE):
                size += sum(getattr(c, "indices", c).nbytes for c in batch.columns)
                limits.refuse_past(
                    limits.MOST_BINARY, size / 1e6, "MB when unpacked", path
                )
                batches.append(batch)
            part = pa.Table.from_batches(batches, file.schema_arrow)
        # A folder named key=value holds the rows with that value, which they omit.
        for folder in name.relative_to(path).parts[:-1]:
            key, is_partition, value = map(unquote, folder.partition("="))
            if is_partition and key not in part.column_names:
                cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
                cells = pa.repeat(pa.scalar(cell, pa.string()), len(part))
                part = part.append_column(key, cells.dictionary_encode())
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


def read_parquet(path: Path, options: Namespace) -> Table:
    # pandas teaches Arrow its periods and intervals only when it first converts one.
    pa.array(pd.array([], "period[D]"))
    with limits.reading(path, "Parquet"):
        table, levels = _with_index(_read(path))
        columns = [
            Column(name, cells.combine_chunks(), aside="the index" * (name in levels))
            for name, cells in zip(
                table.column_names, table.unify_dictionaries().columns, strict=True
            )
        ]
    return Table(columns, metadata=table.schema.metadata)
