"""What the command has read, whatever kind of file it came from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

# The most names in one line of the report. Fewer hide the columns of ordinary tables.
# More bury the report under a wide one.
_MOST_NAMED = 12


class Source(NamedTuple):
    """The rows to map, and what goes into the outputs beside their coordinates."""

    X: Any
    # The name and the cells of each column, as the CSV and as the page get them.
    written: list[tuple[str, Any]]
    shown: dict[str, Any]
    # The column of `shown` that colours the page, and its contents for the picture.
    color: str | None
    labels: Any
    # Lines that tell the user how the file was read.
    report: list[str]


def listing(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "…")


def unused_name(name: str, taken: Any) -> str:
    while name in taken:
        name += "_"
    return name
