"""Rows at a table's end that sum it up, and would be mapped as if they were data."""

import re
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from ..arrow import texts_of
from ..column import Table
from ..names import quoted

# The last rows among which a summary is sought, and the first columns that are read.
_ROWS, _COLUMNS = 8, 20
_WORDS = (
    r"((grand |sub)?totals?|sums?|means?|averages?|avg|median|std\.? ?(dev)?|summe"
    r"|gesamt|mittelwert|durchschnitt|moyenne|promedio|totale|totaal"
    r"|итого|всего|合計|合计)"
)
_LABEL = re.compile(rf"\W*{_WORDS}\W*(\(.*\))?", re.IGNORECASE)
# A label that is empty, or has such a word among others, needs the numbers to agree.
_HINT = re.compile(rf"\b{_WORDS}\b|\A\s*\Z", re.IGNORECASE)
# How far a row of means may be from the true ones, in standard deviations: without a
# hint, and with one, where it may be rounded. Guesses.
_LEEWAY, _HINTED_LEEWAY = 0.01, 0.2


@np.errstate(all="ignore")
def _sums_up(values: Any, row: int, leeway: float) -> bool:
    """Whether a row holds the sums or the means of those above it.

    `values` has a line for each column.
    """
    last, above = values[:, row], values[:, :row]
    is_known = ~np.isnan(above)
    filled, counts = np.where(is_known, above, 0), is_known.sum(axis=1)
    sums = filled.sum(axis=1)
    spreads = np.sqrt(
        (((filled.T - sums / counts).T * is_known) ** 2).sum(axis=1) / counts
    )
    is_telling = ~np.isnan(last) & (spreads > 0)
    last, sums, counts, spreads, largest = (
        x[is_telling] for x in (last, sums, counts, spreads, abs(filled).max(axis=1))
    )
    is_sum = (abs(last - sums) <= 1e-3 * abs(sums)) & (abs(sums) > 2 * largest)
    is_mean = abs(last - sums / counts) <= leeway * spreads
    return bool(
        is_sum.sum() >= max(2, len(last) / 2) or (len(last) > 2 and is_mean.all())
    )


def refuse_summary_rows(table: Table) -> None:
    rows = len(table)
    first = max(rows - _ROWS, min(rows, 3))
    shown = [
        c
        for c in table.columns
        if c.cells is not None and c.kind not in ("vectors", "images")
    ]
    texts = [c for c in shown if c.kind == "text" or c.doubt][:_COLUMNS]
    tails = [texts_of(column.cells.slice(first)) for column in [*texts, *shown[:1]]]
    measured = [c.values for c in shown if c.kind == "numbers"][:_COLUMNS]
    values = np.array(measured) if len(measured) > 1 else None
    counts = cache(lambda column: Counter(texts_of(column.cells)))
    for row, cells in enumerate(zip(*tails, strict=True), first):
        hints = [
            text
            for column, text in zip(texts, cells, strict=False)
            if _HINT.search(text) and counts(column)[text] == 1
        ]
        leeway = _HINTED_LEEWAY if hints else _LEEWAY
        labels = list(filter(_LABEL.fullmatch, hints))
        if labels or (values is not None and _sums_up(values, row, leeway)):
            label = next(filter(str.strip, [*labels, *hints, *cells]), "")
            raise ValueError(
                f"Row {row + 1:,} of the data, {quoted(label)}, seems to sum up the "
                f"rows above it. Pass --skip-footer {rows - row} to end the table "
                "before it, or --skip-footer 0 if it is data."
            )
