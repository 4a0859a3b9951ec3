"""JSON Lines, and JSON that holds records, columns or named vectors."""

import io
import json
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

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


def _of_records(records: list[Any], path: Path) -> Columns:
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


def _of_object(content: dict[str, Any], path: Path, depth: int = 0) -> Columns:
    """The table that an object is, or else the longest one that it holds."""
    values = list(content.values())
    if {"columns", "data"} <= content.keys():  # As pandas' orient="split" writes it.
        return dict(
            zip(
                content["columns"],
                map(list, zip(*content["data"], strict=True)),
                strict=False,
            )
        )
    if len(values) > 1 and _are_named_vectors(values):
        return {"name": list(content), "vector": values}
    lists = {key: value for key, value in content.items() if isinstance(value, list)}
    length, count = max(Counter(map(len, lists.values())).items(), default=(0, 0))
    if count > 1:
        return {key: value for key, value in lists.items() if len(value) == length}
    if len(values) > 1 and all(isinstance(value, dict) for value in values):
        keys = values[0].keys()
        # pandas writes each column as an object, with the rows' numbers for keys.
        if all(map(str.isdecimal, keys)) and all(v.keys() == keys for v in values):
            return {
                name: [cells[key] for key in keys] for name, cells in content.items()
            }
        if all(value.keys() & keys for value in values):
            records = _of_records(values, path)
            return {unused_name("name", records): list(content)} | records
    tables = [
        _of_records(value, path)
        for value in lists.values()
        if value and (isinstance(value[0], dict) or _is_vector(value[0]))
    ]
    if depth < _DEEPEST:
        inner = (value for value in values if isinstance(value, dict))
        tables += [_of_object(value, path, depth + 1) for value in inner]
    return max(tables, key=lambda t: len(next(iter(t.values()), ())), default={})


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
