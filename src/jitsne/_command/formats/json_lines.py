"""JSON Lines, and JSON that is a list of such objects."""

import io
import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..source import quoted
from ..table import Table
from . import limits
from .decoding import decoded
from .objects import column_of, spelled_if_all_text


def _records(text: str, path: Path) -> list[Any]:
    if text.lstrip().startswith("["):
        with limits.reading(path, "JSON"):
            return json.loads(text)
    records = []
    for number, line in enumerate(io.StringIO(text, newline=""), 1):
        if line.strip():
            with limits.reading(path, f"JSON Lines, in line {number:,}"):
                records.append(json.loads(line))
    return records


def read_json(path: Path, options: Namespace) -> Table:
    records = _records(decoded(path, options.charset)[0], path)
    for record in records:
        if not isinstance(record, dict):
            raise ValueError(
                f"{path} has the row {quoted(json.dumps(record))}. Write each row as "
                'an object, such as {"a": 1.5, "b": 2}.'
            )
    names = list({name: None for record in records for name in record})
    limits.refuse_past(limits.MOST_CELLS, len(names) * len(records), "cells", path)
    with limits.reading(path, "JSON"):
        columns = [column_of(n, [record.get(n) for record in records]) for n in names]
    return Table(spelled_if_all_text(columns))
