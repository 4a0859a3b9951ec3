"""The names of many columns, in a line of the report."""

from ..column import Column
from .scales import SHORTEST_RUN, stem_of

# The most mapped columns that one line names. Past that it gives the first and last.
_MOST_NAMED = 60


def title_of(column: Column) -> str:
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
        names += [_span(run)] if is_summed else map(title_of, run)
    return _span(columns) if len(names) > _MOST_NAMED else ", ".join(names)
