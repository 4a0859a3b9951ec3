"""Reading the cells of a file without types: numbers, booleans, dates or vectors."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrow import array_of, texts_of
from ..column import MOST_CODES, Column
from ..names import quoted
from . import vectors
from .numbers import Number, read_number

# The share of numbers from which a column's other cells count as mistakes. A guess.
_SURELY_NUMBERS = 0.9
# The distinct cells that show whether a column is worth reading in some way.
_SAMPLED = 200
_BOOLEANS = [("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y")]
_BOOLEANS += [("falsch", "wahr"), ("faux", "vrai"), ("falso", "verdadero")]
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
# Zeros in front, a telephone's plus sign, or more digits than a float holds.
_CODE = re.compile(r"^(0[0-9]+|\+[0-9 ]{8,}|[+-]?[0-9]{16,})$", re.MULTILINE)
# What may be a list of one or two whole numbers, as 3,4 may and 3,05 or -3,4 may not.
_LIST = re.compile(r"[0-9]+|\(?[1-9][0-9]*,[1-9][0-9]*\)?")
# Whole numbers joined by commas, of which any may be 0.
_ANY_LIST = re.compile(r"(0|[1-9][0-9]*)(,(0|[1-9][0-9]*))*")
_THOUSANDS = re.compile(r"[+-]?([0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})")


class _Texts:
    """A column's distinct texts, but for gaps, and the numbers among them."""

    def __init__(self, column: Column, gaps: frozenset[str]):
        self.column = column
        encoded = column.cells.cast(pa.large_string()).fill_null("").dictionary_encode()
        texts = [text.strip() for text in texts_of(encoded.dictionary)]
        is_kept = np.array([text.lower() not in gaps for text in texts])
        self.texts = [text for text, keep in zip(texts, is_kept, strict=True) if keep]
        # Each row's place among the texts. A gap has the place after the last.
        places = np.where(is_kept, is_kept.cumsum() - 1, len(self.texts))
        self.places = places[encoded.indices.to_numpy()]
        self.joined = "\n".join(self.texts)
        self.sample = self.texts[:: len(self.texts) // _SAMPLED + 1]

    def by_row(self, values: Any, gap: Any = np.nan) -> Any:
        return np.append(values, gap)[self.places]

    @cached_property
    def may_have_thousands(self) -> bool:
        """Whether each point is like that of 4.733, which may be a fraction or not."""
        return "." in self.joined and all(map(_THOUSANDS.fullmatch, self.texts))

    @cached_property
    def floats(self) -> Any:
        """The values, if Python reads all texts, and no point may mark thousands."""
        if re.search(r"[^0-9eE+\-.\n]", self.joined) or self.may_have_thousands:
            return None
        try:
            return np.array(self.texts, float)
        except ValueError:
            return None

    @cached_property
    def numbers(self) -> list[Number | None]:
        """Each text's number, or nothing at all in a column of words."""
        if self.floats is not None or not any(map(read_number, self.sample)):
            return []
        return list(map(read_number, self.texts))

    @cached_property
    def own_mark(self) -> str | None:
        """The decimal mark that the column's own numbers need, if they need one."""
        if self.floats is not None:
            return "." if "." in self.joined else None
        if 2 * self.numbers.count(None) > len(self.numbers):
            return None
        marks = [
            mark for n in self.numbers if n and len(n.plain) == 1 for mark in n.plain
        ]
        return max(".,", key=marks.count) if marks else None

    def may_be_lists(self, has_points: bool) -> bool:
        """`has_points` tells whether another column has decimal points."""
        numbers = [t for t, n in zip(self.texts, self.numbers, strict=True) if n]
        if all(map(_ANY_LIST.fullmatch, self.texts)) and (
            has_points or len(numbers) < len(self.texts)  # 1,2,3 is no number.
        ):
            return True
        is_few = has_points or len(self.texts) <= MOST_CODES
        return is_few and all(map(_LIST.fullmatch, numbers))


def _as_numbers(texts: _Texts, mark: str | None) -> Column:
    """The column as numbers. Without a mark, two readings of one are a doubt."""
    column, numbers, name = texts.column, texts.numbers, quoted(texts.column.title)
    plain = [n.plain.get(mark or ".") if n else None for n in numbers]
    is_written = np.array([n is not None for n in numbers])
    # Many rows may hold the same word for a gap, so the distinct texts count too.
    share = max(is_written.mean(), np.nanmean(texts.by_row(is_written)))
    if share < 0.5:
        return column
    examples = {n.unit: text for n, text in zip(numbers, texts.texts, strict=True) if n}
    is_measured, doubt = share >= _SURELY_NUMBERS, ""
    twofold = (i for i, n in enumerate(numbers) if n and len({*n.plain.values()}) > 1)
    if len(examples) > 1:
        # House numbers and seats have many suffixes, and shoe sizes few values.
        is_measured &= len(examples) <= 4 and (
            len(numbers) > MOST_CODES or "." in "".join(filter(None, plain))
        )
        doubt = (
            f"The column {name} has numbers with different units, such as "
            f"{' and '.join(quoted(examples[unit]) for unit in sorted(examples)[:2])}. "
            "Give all one unit, or leave the column out with --without."
        )
        plain = [None] * len(plain)
    elif None in plain:
        row = int((texts.places == plain.index(None)).argmax())
        doubt = (
            f"The column {name} holds numbers, but row {row + 1:,} of the data has "
            f"{quoted(texts.texts[plain.index(None)])}. Mend that, or pass --gaps with "
            "that text to treat it as missing, or leave the column out with --without."
        ) + (
            " If that row has the names, pass --skip-rows, and if it has units, "
            "--header-rows 2."
        ) * (row == 0)
    elif mark is None and (i := next(twofold, None)) is not None:
        doubt = (
            f"{quoted(texts.texts[i])} in the column {name} may have a decimal mark or "
            "a mark of thousands. Pass --decimal point or --decimal comma."
        )
    if not is_measured:
        return replace(column, doubt=doubt)
    return replace(
        column,
        kind="numbers",
        values=texts.by_row(np.array([text or "nan" for text in plain], float)),
        unit="" if doubt else min(examples),
        has_decimal_comma=mark == "," and "," in texts.joined and not doubt,
        doubt=doubt,
    )


def _with_points(column: Column, has_thousands: bool) -> Column:
    """Our CSV is separated by commas, so its numbers get decimal points."""
    if not (column.has_decimal_comma or has_thousands) or column.unit:
        return column
    cells = texts_of(column.cells)
    points = {
        text: "+" * text.startswith("+") + number.plain[","]
        for text in set(cells)
        if (number := read_number(text)) and "," in number.plain
    }
    return replace(column, cells=array_of([points.get(cell, cell) for cell in cells]))


def _seconds(text: str) -> float:
    time = datetime.fromisoformat(text)
    return (time.replace(tzinfo=time.tzinfo or UTC)).timestamp()


def _read(texts: _Texts, as_numbers: Callable[[_Texts], Column]) -> Column:
    column = texts.column
    if _CODE.search(texts.joined) and not re.search("[.,]", texts.joined):
        column = texts.column = replace(column, is_code=True)
    if texts.floats is not None:
        return replace(column, kind="numbers", values=texts.by_row(texts.floats))
    if not texts.numbers and vectors.are_most(texts.sample):
        cells = texts.by_row(np.array(texts.texts, object), "")
        return vectors.from_texts(column, cells.tolist())
    if texts.numbers:
        return as_numbers(texts)
    for pair in _BOOLEANS:
        if all(text.lower() in pair for text in texts.texts):
            values = [pair.index(text.lower()) for text in texts.texts]
            return replace(column, kind="booleans", values=texts.by_row(values))
    if all(map(_DATE.match, texts.texts)):
        try:
            seconds = list(map(_seconds, texts.texts))
        except ValueError:
            return column
        return replace(column, kind="dates", values=texts.by_row(seconds))
    return column


def read_columns(
    columns: list[Column], gaps: frozenset[str], mark: str | None, separator: str | None
) -> list[Column]:
    """The columns with their values. `mark` is the decimal mark that the user gave.

    A column's own cells decide how it is read. Only where they allow two readings, as
    1,234 and 3,4 do, does the file's mark count: that of the columns which are sure.
    """
    every = [_Texts(column, gaps) for column in columns]
    has_points = any(texts.own_mark == "." for texts in every)
    has_commas = any(
        t.own_mark == "," and not t.may_be_lists(has_points) for t in every
    )
    if mark is None and has_points != has_commas:
        mark = "." if has_points else ","

    def as_numbers(texts: _Texts) -> Column:
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        is_usual = mark == "," or (mark is None and separator == ";")
        if texts.own_mark == "," and not is_usual and texts.may_be_lists(has_points):
            example = next(text for text in texts.texts if "," in text)
            doubt = (
                f"{quoted(example)} in the column {quoted(texts.column.title)} is "
                "taken for a list. If it is a number, pass --decimal comma."
            )
            return replace(texts.column, doubt=doubt)
        is_open = (
            has_commas or separator == ";" or (separator != "," and "," in texts.joined)
        )
        chosen = texts.own_mark or mark or (None if is_open else ".")
        column = _as_numbers(texts, chosen)
        if separator in (",", None):
            return column
        return _with_points(column, chosen == "," and texts.may_have_thousands)

    return [_read(texts, as_numbers) for texts in every]
