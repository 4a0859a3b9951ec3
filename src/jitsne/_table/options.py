"""How a table is read, and which of its columns are mapped: the command's flags."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Options:
    """`jitsne --help` explains each. None leaves the choice to the file."""

    labels: str | None = None
    metric: str = "euclidean"
    join: list[Path] = field(default_factory=list)

    columns: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    without: list[str] = field(default_factory=list)
    genes: list[str] = field(default_factory=list)
    unscaled: bool = False
    scaled: bool = False
    arcsinh: float | None = None
    counts: bool | None = None
    keep_far: bool = False

    transpose: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    charset: str | None = None
    sheet: str | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    no_header: bool = False
    header_rows: int | None = None
    gaps: list[str] = field(default_factory=list)

    is_alone: bool = True  # False if several files make the table.

    @classmethod
    def of(cls, flags: dict[str, Any]) -> "Options":
        given = {f.name: flags.get(f.name) for f in fields(cls)}
        return cls(**{key: value for key, value in given.items() if value is not None})
