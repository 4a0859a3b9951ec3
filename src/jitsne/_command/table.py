"""A table as it was read, and what is derived from its columns."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

Kind = Literal["numbers", "booleans", "dates", "vectors", "text"]


@dataclass(frozen=True, eq=False)
class Column:
    """A column's cells, which are written out as they are, and what they mean."""

    name: str
    # An Arrow array. None for a matrix of an .h5ad file, which is mapped but not shown.
    cells: Any
    # Whether the cells are text only because the file has no types, as in a CSV.
    is_spelled: bool = False
    # The file's own reason not to map the column unless --columns names it.
    aside: str = ""
    kind: Kind = "text"
    # Floats, in which a gap is NaN. Dates are in seconds, and vectors are rows.
    values: Any = None
    unit: str = ""
    # Whether the numbers are written like a code, such as 007.
    is_code: bool = False
    has_decimal_comma: bool = False
    # Why the column can't be mapped as it stands, and the remedy. The command stops
    # with it if the column is to be mapped, and otherwise prints it as a note.
    doubt: str = ""

    @property
    def title(self) -> str:
        return self.name.strip() or "(unnamed)"

    @property
    def present(self) -> Any:
        return self.values[~np.isnan(self.values)]


class Origin(NamedTuple):
    """An .h5ad file, and scanpy's record of which of its matrices is mapped."""

    path: Path
    params: dict[str, Any]


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    # How the file was read, in a few words each.
    notes: list[str] = field(default_factory=list)
    # Of a text file.
    separator: str | None = None
    # Whether the numbers are a cytometer's channels, and the cofactor that suits them.
    is_cytometry: bool = False
    cofactor: float | None = None
    # The names of a matrix's columns. Those that --without names are already dropped.
    genes: tuple[str, ...] = ()
    # What a copy in the same format keeps: Parquet's metadata, or the .h5ad file.
    metadata: dict[bytes, bytes] | None = None
    anndata: Origin | None = None

    def __len__(self) -> int:
        return next((len(c.cells) for c in self.columns if c.cells is not None), 0)


def folded(text: str) -> str:
    """A name or a category, without its letter case and its stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
