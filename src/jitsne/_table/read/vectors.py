"""Columns whose cells are vectors: typed lists, or text such as [0.1, 0.2]."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from pyarrow import compute

from ..arrow import text_at
from ..column import Column
from ..names import quoted

# How Python prints a list, a tuple, an array or a tensor, and PostgreSQL an array.
_START = re.compile(
    r"\s*((np\.)?(array|tensor)\()?[\[({]\s*[\[(]?\s*([-+.\d]|np\.|nan)"
)
# What starts so and is no vector: a bin such as (0, 5], and (555) 123 or [1] Smith.
_LOOKALIKE = re.compile(r"\([^,]*,[^,]*\]$|\[[^,]*,[^,]*\)$|[(\[]\d+[)\]]\s*\w")
_WRAPPING = re.compile(
    r"(dtype|device|grad_fn|shape)=(\([^)]*\)|[^,)]*)|[A-Za-z][\w.]*\(|[\[\](){},;]"
)


def _doubted(column: Column, row: int, cause: str, is_embedding: bool) -> Column:
    """Lists of whole numbers, such as tags, are text. Others stop the command."""
    doubt = (
        f"The vectors in the column {quoted(column.title)} {cause}, as in "
        f"{quoted(text_at(column.cells, row))}. Save them whole and with one length, "
        "best as Parquet, or leave the column out with --without."
    )
    return replace(column, kind="vectors" if is_embedding else "text", doubt=doubt)


def _from_flat(column: Column, flat: Any, lengths: Any) -> Column:
    """`flat` has the numbers of all rows. A row of length 0 is a gap."""
    if not len(flat):
        return column
    shortest, longest = lengths[lengths > 0].min(), lengths.max()
    if shortest < longest:
        cause = f"have from {shortest} to {longest} numbers"
        has_fractions = bool((np.nan_to_num(flat) % 1).any())
        return _doubted(
            column, int((lengths == shortest).argmax()), cause, has_fractions
        )
    values = flat.astype(np.result_type(flat, np.float32), copy=False).reshape(
        -1, longest
    )
    if not lengths.all():
        whole, values = values, np.full((len(lengths), longest), np.nan, values.dtype)
        values[lengths > 0] = whole
    return replace(column, kind="vectors", values=values)


def from_lists(column: Column, lists: Any) -> Column:
    lengths = compute.fill_null(compute.list_value_length(lists), 0).to_numpy()
    return _from_flat(column, lists.flatten().to_numpy(zero_copy_only=False), lengths)


def are_most(texts: list[str]) -> bool:
    """Whether most of the texts start like vectors."""
    count = sum(bool(_START.match(t)) and not _LOOKALIKE.match(t) for t in texts)
    return 2 * count > len(texts)


def _parsed(text: str) -> Any:
    parts = _WRAPPING.sub(" ", text).replace("None", "nan").replace("null", "nan")
    try:
        return np.array(parts.split(), float)
    except ValueError:
        return None


def from_texts(column: Column, texts: list[str]) -> Column:
    """`texts` are the cells, with an empty one for each gap."""
    for row, text in enumerate(texts):
        if "..." in text or "…" in text:
            return _doubted(column, row, 'were cut short by "..."', True)
    rows = list(map(_parsed, texts))
    lengths = np.array([-1 if row is None else len(row) for row in rows])
    if lengths.min() >= 0:
        return _from_flat(column, np.concatenate(rows), lengths)
    if (lengths > 2).sum() < (lengths < 0).sum():
        return column
    cause = "hold something other than numbers"
    return _doubted(column, int(lengths.argmin()), cause, True)
