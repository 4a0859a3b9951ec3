"""The lines that tell the user what became of each column, and of the map."""

from .._regions import Level, first_view, verdict_on
from .._table import Column, Table
from .._table.features.summary import summary, title_of
from .._table.names import listing, quoted


def left_out(groups: dict[str, list[Column]]) -> list[str]:
    return [
        f"Left out, {reason}: {', '.join(map(title_of, columns))}"
        for reason, columns in groups.items()
    ]


def of_table(table: Table, lines: list[str]) -> list[str]:
    notes = f" ({'; '.join(table.notes)})" if table.notes else ""
    if commas := [column for column in table.columns if column.has_decimal_comma]:
        lines = [*lines, f"Read with a decimal comma: {summary(commas)}"]
    return [
        f"Read {len(table):,} rows of {len(table.written):,} columns{notes}.",
        *(f"  {line}" for line in lines),
    ]


def of_regions(levels: list[Level]) -> str:
    counts = ", ".join(f"{len(level.names):,}" for level in levels)
    names = [quoted(name) for name in first_view(levels).names if name]
    line = f"Regions, from coarse to fine: {counts}" + f" ({listing(names)})" * bool(
        names
    )
    return "\n  ".join(filter(None, [line, verdict_on(levels)]))
