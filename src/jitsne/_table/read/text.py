"""Text with separators, such as CSV."""

import csv
import io
import re
from itertools import islice, pairwise
from pathlib import Path
from statistics import mean, mode

from ..arrow import array_of
from ..column import Column, Table
from ..names import quoted
from ..options import Options
from . import limits
from .decoding import decoded
from .header import is_number, named_columns

# The rows that show the separator. They must outnumber those of a title.
_SAMPLED_ROWS = 200
# A quoted cell has swallowed rows if more than this share of its lines look like rows.
# A guess.
_SHARE_OF_ROWS = 0.75
_BRACKETED = re.compile(r"\[[^\[\]\n]*\]")


def _separator(lines: list[str]) -> str:
    """The character that gives most rows as many cells as the row above."""

    def evenness(separator: str) -> float:
        plain = (_BRACKETED.sub("x", line).strip(" \r\n") for line in lines)
        reader = csv.reader(plain, delimiter=separator, skipinitialspace=True)
        rows = list(islice(filter(None, reader), _SAMPLED_ROWS))
        # Spaces also stand between words.
        if (
            separator == " "
            and sum(2 * sum(map(is_number, row[:50])) >= len(row[:50]) for row in rows)
            < len(rows) / 2
        ):
            return 0
        return sum(len(a) == len(b) > 1 for a, b in pairwise(rows)) / (len(rows) or 1)

    # Of two that are as even, the one that is rarer within cells comes first.
    scores = {separator: evenness(separator) for separator in "\t;|, "}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _swallowing_row(rows: list[list[str]], separator: str) -> int | None:
    """The first row whose quoted cell spans lines that are rows themselves."""
    broken = {i for i, row in enumerate(rows) if re.search("[\r\n]", "".join(row))}
    if not broken:
        return None
    model = next(
        (
            row
            for i, row in reversed([*enumerate(rows)])
            if len(row) > 1 and i not in broken
        ),
        [],
    )
    numeric = [i for i, cell in enumerate(model) if is_number(cell)]
    for i in sorted(broken):
        lines = [
            line.split(separator)
            for line in re.split("[\r\n]+", separator.join(rows[i]))
        ]
        alike = [
            len(line) == len(model)
            and (not numeric or any(is_number(line[j]) for j in numeric))
            for line in lines
        ]
        # Two lines of prose can have the right count of commas by chance.
        if mean(alike) > _SHARE_OF_ROWS and (
            numeric or len(lines) > 3 or separator != ","
        ):
            return i
    return None


def _rows(lines: list[str], separator: str, path: Path) -> list[list[str]]:
    head = next(filter(str.strip, lines), "")
    is_spaced = separator == " " or head.count(", ") == head.count(separator) > 0
    rows: list[list[str]] = []
    try:
        rows.extend(
            csv.reader(
                lines, delimiter=separator, skipinitialspace=is_spaced, strict=True
            )
        )
        faulty = _swallowing_row(rows, separator) if len(rows) < len(lines) else None
        if faulty is None:
            return rows
    except csv.Error:
        faulty = len(rows)
    # Many programs quote nothing, and then a quotation mark is a character like any.
    bare = list(csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE))
    width = mode(map(len, filter(None, bare)))
    if '"' not in head and all(
        len(row) == width for row, line in zip(bare, lines, strict=True) if '"' in line
    ):
        return bare
    reader = csv.reader(lines, delimiter=separator)
    list(islice(reader, faulty))
    cells = lines[reader.line_num].rstrip().split(separator)
    place = next((i for i, cell in enumerate(cells) if cell.count('"') % 2), 0)
    name = dict(enumerate(head.rstrip().split(separator))).get(place, "")
    raise ValueError(
        f"Row {faulty + 1:,} of {path} has a quotation mark that isn't closed at its "
        f"cell's end: {quoted(cells[place])} in the column {quoted(name)}. Mend it, or "
        f"pass --separator if the separator isn't {separator!r}."
    )


def read_text(path: Path, options: Options) -> Table:
    text, charset = decoded(path, options.charset)
    csv.field_size_limit(limits.MOST_TEXT * 10**6)
    lines = list(io.StringIO(text, newline=""))
    del text
    separator = options.separator or _separator(lines[options.skip_rows or 0 :])
    names, columns, notes = named_columns(_rows(lines, separator, path), options)
    return Table(
        [
            Column(n, array_of(cells), is_spelled=True)
            for n, cells in zip(names, columns, strict=True)
        ],
        notes=[f"{charset} text", f"separated by {separator!r}", *notes],
        separator=separator,
    )
