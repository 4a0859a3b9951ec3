"""JSON Lines, and JSON that holds records, columns or named vectors."""

import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import NoneType
from typing import Any, TypeGuard

import numpy as np

from ..column import Table
from ..names import quoted, unused_name
from ..options import Options
from . import limits
from .decoding import decoded
from .objects import column_of, spelled_if_all_text

# An object of lists of numbers holds a vector for each name if it has more names than
# this, or if its lists are alike. Otherwise it holds a few columns. A guess.
_MOST_COLUMNS = 50
# How deep within an object its table is sought.
_DEEPEST = 3

Columns = dict[str, list[Any]]


def _content(text: str, path: Path) -> Any:
    """The file's one value, or the list of its lines' values."""
    if re.match(r"\s*(\[\s*[\[{]|\{\s*\n)", text):
        with limits.reading(path, "JSON"):
            return json.loads(text)
    with suppress(json.JSONDecodeError):
        return json.loads(text)
    return _lines(text, path)


def _lines(text: str, path: Path) -> list[Any]:
    records = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            with limits.reading(path, f"JSON Lines, in line {number:,}"):
                records.append(json.loads(line))
    return records


def _of_rows(names: list[Any], rows: list[Any], path: Path) -> Columns:
    with limits.reading(path, "JSON"):
        return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def _is_list_of(kind: type, value: Any) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and {*map(type, value)} == {kind}


def _of_records(records: list[Any], path: Path) -> Columns:
    if len(records) > 1 and _is_list_of(list, records) and _is_list_of(str, records[0]):
        return _of_rows(records[0], records[1:], path)
    if records and all(map(_is_vector, records)):
        return {"vector": records}
    for record in records:
        if not isinstance(record, dict):
            raise ValueError(
                f"{path} has the row {quoted(json.dumps(record))}. Write each row as "
                'an object, such as {"a": 1.5, "b": 2}.'
            )
    names = list({name: None for record in records for name in record})
    limits.refuse_past(limits.MOST_CELLS, len(names) * len(records), "cells", path)
    return {name: [record.get(name) for record in records] for name in names}


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and {*map(type, value)} in (
        {float},
        {int},
        {float, int},
    )


def _are_named_vectors(lists: list[Any]) -> bool:
    if not all(map(_is_vector, lists)):
        return False
    if len(lists) > min(_MOST_COLUMNS, len(lists[0])):
        return True
    means, spreads = np.array([(np.mean(v), np.std(v)) for v in lists]).T
    is_alike = (abs(means) < spreads / 2).all() and spreads.max() < 2 * spreads.min()
    return bool(is_alike and len(lists) > _MOST_COLUMNS / 5)


def _is_mixed(cells: Iterable[Any]) -> bool:
    return len({float if type(c) is int else type(c) for c in cells} - {NoneType}) > 1


def _are_columns(objects: list[Any]) -> bool:
    """pandas writes each column as an object, with the rows' names for keys."""
    keys = objects[0].keys()
    if any(each.keys() != keys or _is_mixed(each.values()) for each in objects):
        return False
    return (
        all(map(str.isdecimal, keys))
        or len(keys) > len(objects)
        or _is_mixed(cell for each in objects for cell in each.values())
    )


def _with_first(name: str, cells: list[Any], columns: Columns) -> Columns:
    return {unused_name(name, columns): cells} | columns


def _length(columns: Columns) -> int:
    return len(next(iter(columns.values()), ()))


def _of_object(content: dict[str, Any], path: Path, depth: int = 0) -> Columns:
    """The table that an object is, or else the longest one that it holds."""
    values = list(content.values())
    names, rows = content.get("columns"), content.get("data") or content.get("rows", [])
    # As pandas' orient="split" writes it.
    if isinstance(names, list) and _is_list_of(list, rows):
        names = [name.get("name") if isinstance(name, dict) else name for name in names]
        columns, index = _of_rows(names, rows, path), content.get("index", [])
        is_named = _is_list_of(str, index) and len(index) == len(rows)
        return _with_first("name", index, columns) if is_named else columns
    if len(values) > 1 and _are_named_vectors(values):
        return {"name": list(content), "vector": values}
    lists = {key: value for key, value in content.items() if isinstance(value, list)}
    parts = {key: value for key, value in lists.items() if _is_list_of(dict, value)}
    if len(parts) > 1 and len({frozenset(part[0]) for part in parts.values()}) == 1:
        records = _of_records([r for part in parts.values() for r in part], path)
        return _with_first("part", [k for k in parts for _ in parts[k]], records)
    length, count = max(Counter(map(len, lists.values())).items(), default=(0, 0))
    if count > 1:
        return {key: value for key, value in lists.items() if len(value) == length}
    if len(values) > 1 and _is_list_of(dict, values):
        keys = list(values[0])
        if keys and _are_columns(values):
            columns = {name: [c[key] for key in keys] for name, c in content.items()}
            is_numbered = all(map(str.isdecimal, keys))
            return columns if is_numbered else _with_first("name", keys, columns)
        if all(value.keys() & values[0].keys() for value in values):
            return _with_first("name", list(content), _of_records(values, path))
    tables = {
        key: _of_records(value, path)
        for key, value in lists.items()
        if key in parts or (value and _is_vector(value[0]))
    }
    for key, value in content.items():
        if isinstance(value, dict) and depth < _DEEPEST:
            tables[key] = _of_object(value, path, depth + 1)
    longest = max(tables, key=lambda key: _length(tables[key]), default="")
    if len(parts) > 1:
        warnings.warn(
            f"{path} holds several tables. The longest is read: {quoted(longest)}.",
            stacklevel=1,
        )
    return tables.get(longest, {})


def read_json(path: Path, options: Options) -> Table:
    content = _content(decoded(path, options.charset)[0], path)
    if isinstance(content, dict):
        with limits.reading(path, "JSON"):
            # A file of one line may be one record, such as a new row for --onto.
            cells = _of_object(content, path) or _of_records([content], path)
    else:
        cells = _of_records(content if isinstance(content, list) else [content], path)
    with limits.reading(path, "JSON"):
        columns = [column_of(str(name), column) for name, column in cells.items()]
    return Table(spelled_if_all_text(columns))
