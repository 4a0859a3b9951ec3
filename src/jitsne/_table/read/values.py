"""The values that a column's cells hold: as their type says, or as they are spelled."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from ..arrow import is_list_of_numbers, is_text, texts_of
from ..column import STORED_AS_TEXT, Column, Table
from ..images import holds_images
from . import spelling, vectors
from .numbers import GAPS, read_number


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
        values = _floats(cells)
        # Beyond this, floats can't tell two whole numbers apart.
        is_code = types.is_integer(kind) and bool((abs(values) >= 2**53).any())
        return replace(column, kind="numbers", values=values, is_code=is_code)
    if types.is_dictionary(kind):
        return replace(column, categories=texts_of(cells.dictionary))
    if types.is_boolean(kind):
        return replace(column, kind="booleans", values=_floats(cells))
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        first = cells.drop_null()[:1].to_pylist() if getattr(kind, "tz", "") else []
        zone, is_span = first[0].tzinfo if first else None, types.is_duration(kind)
        return replace(
            column, kind="dates", values=_seconds(cells), zone=zone, is_span=is_span
        )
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
        elif column.categories is not None:
            pass
        elif column.values is None and is_text(column.cells):
            column = _declared_text(column, gaps, mark)
        elif column.values is None:
            column = _typed(column)
        if column.kind == "text" and holds_images(column.cells):
            column = replace(column, kind="images")
        if column.kind == "numbers":
            is_gap = np.isinf(column.values)
            for gap in gap_values:
                # -999.9 as a float32 is another number than as a float64.
                is_gap |= np.isclose(column.values, gap, rtol=1e-7, atol=0)
            column = replace(column, values=np.where(is_gap, np.nan, column.values))
        columns.append(column)
    return replace(table, columns=columns)
