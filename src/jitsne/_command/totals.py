"""Rows at a table's end that sum it up, and would be mapped as if they were data."""

import re
from typing import Any

import numpy as np

from .cells import texts_of
from .source import quoted
from .table import Table

# The last rows among which a summary is sought, and the first columns for its label.
_ROWS, _COLUMNS = 8, 4
_LABEL = re.compile(
    r"\W*((grand |sub)?totals?|sum|mean|average|avg|median|std\.? ?(dev)?|summe|gesamt"
    r"|mittelwert|moyenne|totale|totaal|итого|всего|合計|合计)\W*(\(.*\))?",
    re.IGNORECASE,
)


@np.errstate(all="ignore")
def _sums_up(values: Any, row: int) -> bool:
    """Whether a row holds the sums or the means of those above it."""
    above = np.ma.masked_invalid(values[:row])
    spreads = above.std(axis=0).filled(0)
    is_telling = ~np.isnan(values[row]) & (spreads > 0)
    last, above, spreads = (
        values[row, is_telling],
        above[:, is_telling],
        spreads[is_telling],
    )
    sums = above.sum(axis=0).filled(0)
    is_sum = (abs(last - sums) <= 1e-3 * abs(sums)) & (
        abs(sums) > 2 * abs(above).max(axis=0)
    )
    is_mean = abs(last - above.mean(axis=0)) <= 0.01 * spreads
    return bool(
        is_sum.sum() >= max(2, len(last) / 2) or (len(last) > 2 and is_mean.all())
    )


def refuse_summary_rows(table: Table) -> None:
    rows = len(table)
    first = max(rows - _ROWS, min(rows, 3))
    shown = [c for c in table.columns if c.cells is not None and c.kind != "vectors"]
    tails = [texts_of(column.cells.slice(first)) for column in shown[:_COLUMNS]]
    measured = [c.values for c in shown if c.kind == "numbers"][:20]
    values = np.column_stack(measured) if len(measured) > 1 else None
    for row, cells in enumerate(zip(*tails, strict=True), first):
        labels = [
            text
            for column, text in zip(shown, cells, strict=False)
            if _LABEL.fullmatch(text) and texts_of(column.cells).count(text) == 1
        ]
        if labels or (values is not None and _sums_up(values, row)):
            label = next(filter(str.strip, [*labels, *cells]), "")
            raise ValueError(
                f"Row {row + 1:,} of the data, {quoted(label)}, seems to sum up the "
                f"rows above it. Pass --skip-footer {rows - row} to end the table "
                "before it, or --skip-footer 0 if it is data."
            )
