"""Arrow's cells as text, for the CSV, the page and messages."""

import json
from typing import Any

import pyarrow as pa
from pyarrow import compute, types

from . import cells as plain


def is_text(cells: Any) -> bool:
    return str(cells.type) in ("string", "large_string", "string_view")


def is_list_of_numbers(cells: Any) -> bool:
    item = getattr(cells.type, "value_type", None)
    return "list" in str(cells.type).partition("<")[0] and (
        types.is_floating(item) or types.is_integer(item)
    )


def _text_of(cell: Any) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=_text_of)
    return "" if cell is None else str(cell)


def texts_of(cells: Any) -> list[str]:
    """Each cell in the shortest text that keeps its value. A gap is empty."""
    kind = cells.type
    if types.is_dictionary(kind):
        return texts_of(cells.dictionary.take(cells.indices))
    if types.is_floating(kind):
        return plain.texts_of(cells.to_numpy(zero_copy_only=False))
    if is_text(cells) or types.is_integer(kind):
        texts = compute.fill_null(cells.cast(pa.large_string()), "")
        return texts.to_numpy(zero_copy_only=False).tolist()
    if types.is_decimal(kind):
        return ["" if cell is None else f"{cell:f}" for cell in cells.to_pylist()]
    if is_list_of_numbers(cells):
        lists = (cell.values for cell in cells)
        return [
            "" if v is None else f"[{', '.join(t or 'nan' for t in texts_of(v))}]"
            for v in lists
        ]
    if types.is_timestamp(kind) or types.is_duration(kind) or "pandas." in str(kind):
        series = cells.to_pandas()
        return series.astype(str).mask(series.isna(), "").tolist()
    return list(map(_text_of, cells.to_pylist()))


def distinct_texts(cells: Any) -> tuple[list[str], Any]:
    if not (is_text(cells) or types.is_primitive(cells.type)) or types.is_float16(
        cells.type
    ):
        return plain.factorized(texts_of(cells))
    if types.is_null(cells.type):
        cells = cells.cast(pa.string())
    encoded = compute.dictionary_encode(cells, "encode")
    return texts_of(encoded.dictionary), encoded.indices.to_numpy().astype(int)


def text_at(cells: Any, row: int) -> str:
    return texts_of(cells.slice(row, 1))[0]


def array_of(texts: Any) -> Any:
    return pa.array(texts, pa.large_string())
