"""The values that a column's cells hold: as their type says, or as they are spelled."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from . import spelling, vectors
from .cells import is_list_of_numbers, is_text
from .numbers import GAPS, read_number
from .table import Column, Table

STORED_AS_TEXT = "stored as text"


def _floats(cells: Any) -> Any:
    if types.is_decimal(cells.type):  # Arrow's own cast doesn't round to the nearest.
        return np.array(cells.to_pylist(), np.float64)
    if types.is_boolean(cells.type):
        cells = cells.cast(pa.int8())
    return cells.to_numpy(zero_copy_only=False).astype(np.float64)


def _seconds(cells: Any) -> Any:
    times = cells.to_numpy(zero_copy_only=False)
    return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")


def _typed(column: Column) -> Column:
    cells, kind = column.cells, column.cells.type
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return replace(column, kind="numbers", values=_floats(cells))
    if types.is_boolean(kind):
        return replace(column, kind="booleans", values=_floats(cells))
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        return replace(column, kind="dates", values=_seconds(cells))
    if types.is_null(kind):
        return replace(column, kind="numbers", values=np.full(len(cells), np.nan))
    if isinstance(kind, pa.FixedShapeTensorType):
        return vectors.from_lists(column, cells.storage)
    return vectors.from_lists(column, cells) if is_list_of_numbers(cells) else column


def _declared_text(column: Column, gaps: frozenset[str], mark: str | None) -> Column:
    """Text of a file with types. It is mapped as numbers only if --columns says so."""
    (read,) = spelling.read_columns([column], gaps, mark, separator=None)
    if read.kind == "vectors":  # A workbook has no other way to hold them.
        return read
    if read.kind == "text":
        return column
    return replace(read, aside=column.aside or STORED_AS_TEXT, has_decimal_comma=False)


def interpreted(table: Table, decimal: str | None, more_gaps: list[str]) -> Table:
    """The table, with each column's kind and values."""
    gaps = GAPS | {gap.strip().lower() for gap in more_gaps}
    mark = {"point": ".", "comma": ","}.get(decimal or "")
    spelled = [column for column in table.columns if column.is_spelled]
    read = iter(spelling.read_columns(spelled, gaps, mark, table.separator))
    numbers = filter(None, map(read_number, more_gaps))
    gap_values = [
        float(n.plain.get(mark or ".", min(n.plain.values()))) for n in numbers
    ]
    columns = []
    for column in table.columns:
        if column.is_spelled:
            column = next(read)
        elif column.values is None and is_text(column.cells):
            column = _declared_text(column, gaps, mark)
        elif column.values is None:
            column = _typed(column)
        if column.kind == "numbers":
            is_gap = np.isinf(column.values)
            for gap in gap_values:
                # -999.9 as a float32 is another number than as a float64.
                is_gap |= np.isclose(column.values, gap, rtol=1e-7, atol=0)
            column = replace(column, values=np.where(is_gap, np.nan, column.values))
        columns.append(column)
    return replace(table, columns=columns)
