"""A typed column from cells that each have a type, as in a workbook or in JSON."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from typing import Any

import pyarrow as pa

from ..arrow import array_of, is_list_of_numbers, is_text
from ..cells import text_of as _text_of_label
from ..column import Column


def text_of(cell: Any) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return _text_of_label(cell)


def column_of(name: str, cells: list[Any]) -> Column:
    """Cells of several types, such as numbers and "n/a", are read like a CSV's."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {date, datetime}:
        cells = [datetime.combine(c, time()) if type(c) is date else c for c in cells]
    if (len(kinds) <= 1 and dict not in kinds) or kinds in (
        {int, float},
        {date, datetime},
    ):
        with suppress(pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
            array = pa.array(cells)
            if kinds != {list} or is_list_of_numbers(array):
                return Column(name, array)
    return Column(name, array_of(list(map(text_of, cells))), is_spelled=True)


def spelled_if_all_text(columns: list[Column]) -> list[Column]:
    """A table of nothing but text was pasted or exported without types."""
    if all(is_text(c.cells) or pa.types.is_null(c.cells.type) for c in columns):
        return [replace(column, is_spelled=True) for column in columns]
    return columns
