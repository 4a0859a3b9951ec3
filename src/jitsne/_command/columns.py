"""Telling what each column of a table holds."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from .numbers import GAPS, Number, read_number
from .source import quoted

# The share of numbers from which a column's other cells count as mistakes. With less,
# codes such as "7" and "7b" stop the command. With more, a few typing errors make a
# measurement drop out of the map.
_SURELY_NUMBERS = 0.9
# The cells that show whether a column is worth reading as numbers, dates or vectors.
_SAMPLED = 200
_NOT_PLAIN = re.compile(r"[^0-9eE+\-. \n]")
# Zeros in front, a telephone's plus sign, or more digits than a float holds.
_CODE = re.compile(r"^ *(0[0-9]+|\+[0-9]{8,}|[0-9]{16,}) *$", re.MULTILINE)
_ID_NAME = re.compile(
    r"(?i:^$|^unnamed|^(index|idx|row|key|#|no\.?|nr\.?)$|^id[\W_]"
    r"|(^|[\W_])(id|zip|zipcode|zip.code|postcode|postal.code|phone)$)|[a-z]I[dD]$"
)
_DATE = re.compile(r"\s*[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(eq=False)
class Column:
    """A column: its cells as they are written out, and the values that they hold."""

    name: str
    cells: Any
    kind: Literal["numbers", "dates", "vectors", "text"] = "text"
    # Floats, in which a gap is NaN. Dates are in seconds.
    values: Any = None
    # What is worth saying of how it was read.
    remark: str = ""
    # Why its numbers can't be mapped as they stand, and the remedy.
    doubt: str = ""
    # Whether it is written like a code, whose text must be kept.
    is_code: bool = False
    has_decimal_comma: bool = False
    # The categories in their order, if the file declares them.
    categories: Any = None

    @property
    def title(self) -> str:
        return self.name.strip() or "(unnamed)"


class _Reading:
    """The numbers in a column's distinct texts, before the decimal mark is settled."""

    def __init__(self, cells: Any, gaps: frozenset[str], may_rewrite: bool):
        self.may_rewrite = may_rewrite
        self.codes, self.texts = pd.factorize(cells)
        self.is_gap = np.array(
            [text.strip().lower() in gaps for text in self.texts], bool
        )
        present = self.texts[~self.is_gap]
        joined = "\n".join(present)
        self.is_code = _CODE.search(joined) is not None and "." not in joined
        self.plain = self._plain(present, joined)
        self.numbers: list[Number | None] = []
        # How many texts can be read only with a point, and only with a comma.
        self.votes: Counter[str] = Counter()
        if self.plain is not None:
            self.votes["."] = int("." in joined)
            return
        sample = [*self.sample(), *present[:: len(present) // _SAMPLED + 1]]
        if 4 * sum(read_number(text) is not None for text in sample) >= len(sample):
            self.numbers = [
                None if is_gap else read_number(text)
                for text, is_gap in zip(self.texts, self.is_gap, strict=True)
            ]
            only = (n.plain for n in self.numbers if n and len(n.plain) == 1)
            self.votes.update(mark for plain in only for mark in plain)

    def _plain(self, present: Any, joined: str) -> Any:
        """The values, if all texts are numbers that can be read in one way only."""
        if _NOT_PLAIN.search(joined):
            return None
        if "." in joined and all(
            (n := read_number(t)) and "," in n.plain for t in present
        ):
            return None  # All points may mark thousands, as in 1.234.
        values = np.full(len(self.texts), np.nan)
        try:
            values[~self.is_gap] = present.astype(float)
        except ValueError:
            return None
        return values

    def sample(self) -> Any:
        present = self.codes[~self.is_gap[self.codes]]
        return self.texts[present[:: len(present) // _SAMPLED + 1]]


def _as_numbers(column: Column, reading: _Reading, mark: str | None) -> None:
    texts, numbers = reading.texts, reading.numbers
    if mark is None:
        twofold = (
            i for i, n in enumerate(numbers) if n and len({*n.plain.values()}) > 1
        )
        if (i := next(twofold, None)) is not None:
            column.doubt = (
                f"{quoted(texts[i])} in the column {quoted(column.title)} may have a "
                "decimal mark or a mark of thousands. Pass --decimal point or "
                "--decimal comma."
            )
    plain = np.array([n and n.plain.get(mark or ".") for n in numbers], object)
    is_number = plain.astype(bool)
    sizes = np.bincount(reading.codes)
    is_other = ~is_number & ~reading.is_gap
    is_written = np.array([n is not None for n in numbers])
    share = sizes[is_written].sum() / sizes[~reading.is_gap].sum()
    units = sorted({n.unit for n in numbers if n and n.unit})
    # Many cells may hold the same word for a gap, such as "ND".
    share = max(share, is_written.sum() / (~reading.is_gap).sum())
    if share < _SURELY_NUMBERS or len(units) > 1:
        column.doubt = ""
        if share >= 0.5:
            odd = units[:2] if len(units) > 1 else texts[is_other][:1]
            column.remark = f"numbers mixed with {' and '.join(map(quoted, odd))}"
        return
    column.kind = "numbers"
    column.values = np.where(is_number, plain, "nan").astype(float)[reading.codes]
    if is_other.any():
        row = int(is_other[reading.codes].argmax())
        column.doubt = (
            f"The column {quoted(column.title)} holds numbers, but row {row + 1:,} of "
            f"the data has {quoted(column.cells[row])}. Mend that, or pass --gaps with "
            "that text to treat it as missing, or leave the column out with --without."
        )
        if row == 0:
            column.doubt += " If that row has the names, pass --skip-rows."
        if is_written[reading.codes[row]]:
            column.doubt += " It has the other decimal mark, which --decimal chooses."
    if units:
        column.remark = f"in {units[0]}"
    elif mark == "," and not column.doubt and not reading.is_code:
        column.has_decimal_comma = True
        if reading.may_rewrite:
            column.cells = np.where(is_number, plain, texts)[reading.codes]


def _as_dates(column: Column, reading: _Reading) -> None:
    texts = pd.Series(np.where(reading.is_gap, "", reading.texts)).str.strip()
    dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    if (dates.isna() == reading.is_gap).all():
        seconds = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        column.kind, column.values = "dates", seconds.to_numpy()[reading.codes]


def _as_vectors(column: Column, reading: _Reading) -> None:
    parts = (
        re.sub(r"[\[\],]", " ", t).replace("None", "nan").split()
        for t in reading.texts[~reading.is_gap]
    )
    try:
        vectors = [np.array(part, float) for part in parts]
    except ValueError:
        return
    lengths = sorted({len(vector) for vector in vectors} - {0})
    if not lengths:
        return
    column.kind = "vectors"
    if len(lengths) > 1:
        column.remark = "of several lengths"
        column.doubt = (
            f"The vectors in the column {quoted(column.title)} have from {lengths[0]} "
            f"to {lengths[-1]} numbers. Give all one length, or pass --without."
        )
        return
    values = np.full((len(reading.texts), lengths[0]), np.nan)
    values[~reading.is_gap] = [v if len(v) else values[0] for v in vectors]
    column.values = values[reading.codes]


def _interpret(column: Column, reading: _Reading, mark: str | None) -> None:
    column.is_code = reading.is_code
    if reading.plain is not None:
        column.kind, column.values = "numbers", reading.plain[reading.codes]
    elif reading.numbers:
        _as_numbers(column, reading, mark)
    elif all(map(_DATE.match, reading.sample())):
        _as_dates(column, reading)
    elif all(text.lstrip().startswith("[") for text in reading.sample()):
        _as_vectors(column, reading)


def interpreted(
    names: list[str],
    cells: list[Any],
    decimal: str | None,
    separator: str | None,
    gaps: list[str],
) -> list[Column]:
    """The columns, with the values that their cells hold.

    The decimal mark is the one given, or the one that a column's own cells need, or
    the one that the other columns agree on. Our table is separated by commas, so the
    decimal commas of a file that isn't become points in it.
    """
    columns = [Column(*pair) for pair in zip(names, cells, strict=True)]
    all_gaps = GAPS | {gap.strip().lower() for gap in gaps}
    gap_values = [
        float(n.plain["."]) for n in map(read_number, gaps) if n and "." in n.plain
    ]
    open_readings, marks = [], set()
    for column in columns:
        if isinstance(column.cells, pd.Categorical):
            column.categories = column.cells.categories
            column.cells = column.cells.to_numpy(object, na_value="")
            continue
        if column.cells.dtype != object:
            column.kind = "numbers" if column.cells.ndim == 1 else "vectors"
            column.values = column.cells
            continue
        reading = _Reading(column.cells, all_gaps, separator != ",")
        own = next(iter((+reading.votes).most_common(1)), [None])[0]
        if decimal or own or not reading.numbers:
            _interpret(column, reading, decimal or own)
            marks |= {own} if own and column.kind == "numbers" else set()
        else:
            open_readings.append((column, reading))
    for column, reading in open_readings:
        has_commas = any("," in text for text in reading.texts)
        agreed = marks or ({"."} if separator != ";" and not has_commas else set())
        # Between commas, a quoted "5,6" may be a list, which says nothing of "5.024".
        is_doubtful = agreed == {","} and separator == "," and not has_commas
        is_settled = len(agreed) == 1 and not is_doubtful
        _interpret(column, reading, min(agreed) if is_settled else None)
    for column in columns:
        if column.kind == "numbers":
            is_gap = np.isinf(column.values) | np.isin(column.values, gap_values)
            column.values = np.where(is_gap, np.nan, column.values.astype(np.float64))
    return columns


def is_id(column: Column) -> bool:
    """Whether a column of numbers names its rows, and measures nothing."""
    values = column.values[~np.isnan(column.values)]
    if column.is_code or not len(values) or (values % 1).any():
        return column.is_code
    if _ID_NAME.search(column.name.strip()):
        return True
    # Measurements would repeat by chance about this often. Ids never do.
    repeats = len(values) ** 2 / (2 * (float(np.ptp(values)) + 1))
    is_unique = len(np.unique(values)) == len(values)
    is_counting = len(values) > 5 and bool((np.diff(values) == 1).all())
    is_named_so = column.name.strip().lower().endswith(("id", "no", "nr", "number"))
    return is_unique and (repeats > 10 or is_counting or is_named_so)
