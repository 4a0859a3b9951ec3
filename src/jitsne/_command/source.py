"""What the command has read, whatever kind of file it came from."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .table import Origin

# The most names that a message lists.
_MOST_NAMED = 12


class Field(NamedTuple):
    """A column of the table that is written."""

    name: str
    # An array of NumPy or Arrow, and a function from a slice of it to a list of texts.
    cells: Any
    as_texts: Callable[[Any], list[str]]
    # Floats, if the cells are text that spells plain numbers. Parquet gets those.
    numbers: Any = None
    is_added: bool = False  # True for a column that the input lacks.


class Earlier(NamedTuple):
    """The map of `--onto`: its rows as they were mapped, their places and labels."""

    X: Any
    Y: Any
    labels: Any


class Source(NamedTuple):
    """The rows to map, and what goes into the outputs beside their coordinates."""

    X: Any
    written: list[Field]
    # The columns of the page, the one that colours it, and that one for the picture.
    shown: dict[str, Any]
    color: str | None
    labels: Any
    # Lines that tell the user how the file was read.
    report: list[str]
    # What a copy in the same format keeps: Parquet's metadata, or the .h5ad file.
    metadata: dict[bytes, bytes] | None = None
    anndata: Origin | None = None
    earlier: Earlier | None = None
    images: Any = None  # An image or a path for each row.


def listing(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:40]}…{text[-20:]}")


def unused_name(name: str, taken: Any) -> str:
    while name in taken:
        name += "_"
    return name


def file_names(paths: list[Path]) -> list[str]:
    """The files' names, with no more of their folders than tells them apart."""
    parts = [path.absolute().parts for path in paths]
    for depth in range(1, max(map(len, parts)) + 1):
        if len(set(names := ["/".join(each[-depth:]) for each in parts])) == len(paths):
            return names
    raise ValueError("A file is named twice. Pass each one once.")
