"""The lines that tell the user what became of each column."""

from .scales import SHORTEST_RUN, stem_of
from .table import Column, Table

# The most mapped columns that one line names. Past that it gives the first and last.
_MOST_NAMED = 60


def _title(column: Column) -> str:
    return column.title + (f" (in {column.unit})" if column.unit else "")


def _span(columns: list[Column]) -> str:
    return f"{columns[0].title} to {columns[-1].title} ({len(columns):,} columns)"


def summary(columns: list[Column]) -> str:
    """The names of mapped columns, with each long run summed up."""
    runs: dict[str, list[Column]] = {}
    for column in columns:
        runs.setdefault(stem_of(column.name), []).append(column)
    names: list[str] = []
    for run in runs.values():
        numbers = [int("".join(filter(str.isdecimal, c.name)) or 0) for c in run]
        # CD3, CD19 and CD45 share a stem, but a reader can't guess those between.
        is_dense = max(numbers) - min(numbers) < 2 * len(run)
        is_summed = len(run) >= (SHORTEST_RUN if is_dense else _MOST_NAMED)
        names += [_span(run)] if is_summed else map(_title, run)
    return _span(columns) if len(names) > _MOST_NAMED else ", ".join(names)


def left_out(groups: dict[str, list[Column]]) -> list[str]:
    return [
        f"Left out, {reason}: {', '.join(map(_title, columns))}"
        for reason, columns in groups.items()
    ]


def report(table: Table, lines: list[str]) -> list[str]:
    notes = f" ({'; '.join(table.notes)})" if table.notes else ""
    if commas := [column for column in table.columns if column.has_decimal_comma]:
        lines = [*lines, f"Read with a decimal comma: {summary(commas)}"]
    count = sum(column.cells is not None for column in table.columns)
    return [
        f"Read {len(table):,} rows of {count:,} columns{notes}.",
        *(f"  {line}" for line in lines),
    ]
