"""Finding the table among a file's rows: below a title, and above a footer."""

import re
import warnings
from collections import Counter
from collections.abc import Callable
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from ..names import quoted
from ..options import Options
from .numbers import GAPS, read_number

_NUMBER = re.compile(r"\s*[+-]?[0-9.,]*[0-9]\.?([eE][+-]?[0-9]+)?\s*")
# Nothing, a line that is drawn across a table, or a fence around one that was pasted.
_NO_CONTENT = re.compile(r"\s*+([-=_]{3,}|```\w*)?\s*")
# What is surely a unit or a type, and no word for a gap.
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[%°/].*|[kcmµn]?[gmlsV]|ppm|counts?|continuous|numeric|c",
    re.IGNORECASE,
)
# The first rows, among which the header is sought.
_SEARCHED = 200

# The most rows below the names that still belong to the header, as in Qualtrics' files.
_MOST_BELOW = 3
# Such a row is unlike the data in this share of the columns that can tell. A guess.
_UNLIKE_SHARE = 0.75

# A row's number in the file, and its cells.
Row = tuple[int, list[Any]]


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def is_number(cell: Any) -> bool:
    return type(cell) in (float, int) or _NUMBER.fullmatch(str(cell)) is not None


def _stands_for_number(cell: Any) -> bool:
    return is_number(cell) or (_is_filled(cell) and str(cell).strip().lower() in GAPS)


def _has_content(cells: list[Any]) -> bool:
    if cells and str(cells[-1])[-1:].isdigit():  # Most rows end so.
        return True
    return not all(map(_NO_CONTENT.fullmatch, map(str, cells)))


def _header_index(rows: list[Row]) -> int:
    """The first row that is nearly as full as any, unless it is a title."""
    head = [cells for _, cells in rows[:_SEARCHED]]
    filled = [sum(map(_is_filled, cells)) for cells in head]
    has_numbers = [any(map(_stands_for_number, cells)) for cells in head]
    for i, cells in enumerate(head):
        # pandas and R leave the column of row names without a name.
        count = filled[i] + (len(cells) > 1 and not _is_filled(cells[0]))
        is_above_header = has_numbers[i + 1 : i + 3] == [False, True] and (
            filled[i + 1] + has_numbers[i] > count
        )
        if 3 * count > 2 * max(filled) and not is_above_header:
            return i
    return 0


def _are_names(numbers: list[str]) -> bool:
    """Whether numbers count the columns, or are their years or wavelengths."""
    try:
        steps = np.diff([float(text.replace(",", ".")) for text in numbers])
    except ValueError:
        return False
    if not len(steps) or not ((steps > 0).all() or (steps < 0).all()):
        return False
    if numbers[:2] == ["0", "1"] or all(
        re.fullmatch("(19|20)[0-9]{2}", t) for t in numbers
    ):
        return True
    # A spectrometer's many steps vary, and are rounded.
    leeway = 2 if len(steps) > 20 else 1e-9
    return len(numbers) > 3 and np.ptp(steps) <= leeway * abs(steps).min()


def _check_is_header(
    header: Row, below: list[Row], text_of: Callable[[Any], str]
) -> None:
    number, cells = header
    numeric = [
        text_of(cell).strip()
        for i, cell in enumerate(cells)
        if _is_filled(cell)
        and any(is_number(row[i]) for _, row in below if i < len(row))
    ]
    numbers = list(filter(is_number, numeric))
    if 2 * len(numbers) <= len(numeric):
        return
    if _are_names(numbers):
        return
    raise ValueError(
        f"Row {number} should name the columns, but it has numbers such as "
        f"{quoted(numbers[0])}. Pass --no-header if it is data, or --skip-rows N with "
        f"the number of rows above the names, which is {number - 1} if these are they."
    )


def _is_unlike_data(cells: list[str], columns: list[list[str]]) -> bool:
    """Whether a row has words above numbers, and above categories none of them."""
    if cells.count("-") > 2 and {*cells} <= {"-", ""}:  # No column has a unit.
        return True
    over_numbers, over_categories = [], []
    for cell, column in zip(cells, columns, strict=False):
        counts = Counter(text for text in column if text.lower() not in GAPS)
        if cell.lower() in GAPS or not counts:
            continue
        if (
            sum(n for text, n in counts.items() if read_number(text))
            >= 0.9 * counts.total()
        ):
            over_numbers.append(None if read_number(cell) else cell)
        elif counts.total() >= max(20, 5 * len(counts)):
            over_categories.append(None if cell in counts else cell)
    told = over_numbers + over_categories
    unlike = list(filter(None, told))
    words = set(filter(None, over_numbers))
    # One word in every column of numbers may be a way to write a gap.
    is_telling = (
        len(words) > 1 or len(set(unlike)) > 2 or any(map(_UNIT.fullmatch, words))
    )
    return is_telling and len(unlike) > 1 and len(unlike) >= _UNLIKE_SHARE * len(told)


def _below_header(body: list[Row], text_of: Callable[[Any], str]) -> int:
    """How many of the first rows hold units, questions or types, and no data."""
    rows = [
        [text_of(cell).strip() for cell in cells[:_SEARCHED]]
        for _, cells in body[:_SEARCHED]
    ]
    data = rows[min(_MOST_BELOW, len(rows) // 2) :]
    columns = [list(column) for column in zip_longest(*data, fillvalue="")]
    count = 0
    while count < len(rows) - len(data) and _is_unlike_data(rows[count], columns):
        example = next(cell for cell in rows[count][::-1] if cell)
        warnings.warn(
            f"Row {body[count][0]}, below the header, holds units or questions, such "
            f"as {quoted(example)}, and is left out. Pass --header-rows 1 if it is "
            "data.",
            stacklevel=1,
        )
        count += 1
    return count


def _check_has_no_footer(
    body: list[Row], width: int, text_of: Callable[[Any], str]
) -> None:
    for count in range(min(5, len(body) - 1), 0, -1):
        number, cells = body[-count]
        first, *others = filter(_is_filled, cells)
        stands_apart = number > body[-count - 1][0] + 1 or len(cells) == 1
        if width > 2 and not others and stands_apart and not is_number(first):
            raise ValueError(
                f"Row {number:,} starts with {quoted(text_of(first))}, like a footer. "
                f"Pass --skip-footer {count} to leave it out, or --skip-footer 0 if it "
                "is data."
            )


def _has_row_names(body: list[Row], width: int) -> bool:
    """Whether each row starts with a name that the header leaves out, as R writes."""
    return (
        all(len(row) == width + 1 for _, row in body)
        and any(_is_filled(row[-1]) for _, row in body)
        and len({row[0] for _, row in body}) == len(body)
    )


def _rectangle(body: list[Row], named: int, width: int) -> Any:
    if body and all(len(row) == width for _, row in body):
        every = chain.from_iterable(row for _, row in body)
        return np.fromiter(every, object, len(body) * width).reshape(-1, width)
    cells = np.full((len(body), width), "", object)
    for i, (number, row) in enumerate(body):
        if len(row) < named or any(map(_is_filled, row[width:])):
            raise ValueError(
                f"Row {number:,} has {len(row):,} cells, but the header has {width:,}. "
                "Mend the row, and put quotes around a cell that holds the separator. "
                "Or pass --separator, --skip-rows or --skip-footer."
            )
        cells[i, : len(row)] = row[:width]
    return cells


def named_columns(
    lines: list[list[Any]], options: Options, text_of: Callable[[Any], str] = str
) -> tuple[list[str], list[Any], list[str]]:
    """The names and the cells of the columns, and notes on rows that aren't data."""
    numbered = list(enumerate(lines, 1))[options.skip_rows or 0 :]
    rows = [row for row in numbered if _has_content(row[1])]
    rows = rows[: max(len(rows) - (options.skip_footer or 0), 0)]
    if len(rows) < 2:
        raise ValueError("The table has no rows of data. Pass one with 2 rows or more.")
    is_given = options.skip_rows is not None
    start = 0 if is_given or options.no_header else _header_index(rows)
    notes = [f"header in row {rows[start][0]}"] if start else []
    if options.no_header:
        names, body = [f"x{i}" for i in range(len(rows[0][1]))], rows
    else:
        names, body = list(map(text_of, rows[start][1])), rows[start + 1 :]
        if not is_given:
            _check_is_header(rows[start], body[:20], text_of)
        given = options.header_rows
        body = body[
            max(given - 1, 0) if given is not None else _below_header(body, text_of) :
        ]
    if _has_row_names(body, len(names)):
        names.insert(0, "")
    if options.skip_footer is None:
        _check_has_no_footer(body, len(names), text_of)
    named = max(i for i, name in enumerate(names, 1) if _is_filled(name))
    columns = _rectangle(body, named, len(names)).T
    kept = [
        i
        for i, name in enumerate(names)
        if name.strip() or any(map(_is_filled, columns[i]))
    ]
    return [names[i] for i in kept], [columns[i] for i in kept], notes
