"""A table, and its columns: their cells, what those mean, and what they are for."""

import copy
import difflib
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from .._runtime.types import Integers
from .cells import distinct_texts, factorized, natural_key, taken

# The most categories that are all coloured and listed: enough for a cell atlas.
MOST_CATEGORIES = 300
# With more distinct cells than this, a column is no set of codes or answers. A guess.
MOST_CODES = 20
# The longest vector that a cell shows in full. Nobody reads a longer one.
LONGEST_LIST = 16
# More distinct texts than this stay in the order in which they come.
_MOST_SORTED = 5000
STORED_AS_TEXT = "stored as text"

# What the cells hold, and how a picture or a page shows them.
Kind = Literal["numbers", "booleans", "dates", "vectors", "images", "text"]
Form = Literal["labels", "values", "times", "text"]


class Role(Enum):
    UNKNOWN = auto()  # Until `roles.py` has looked.
    FEATURE = auto()  # It describes its row: a measurement, a category or a text.
    ID = auto()
    CLASS = auto()  # A class or a cluster, which a map should show and not be made of.
    DATE = auto()
    MAP = auto()  # An axis or the regions of an earlier map.


class Labels(NamedTuple):
    """Distinct values in order, and each row's place among them: -1 for a gap."""

    distinct: Any
    codes: Integers

    @property
    def counts(self) -> Integers:
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    # An array of NumPy or Arrow, which is written out as it is. None for a matrix of
    # an .h5ad file, which is mapped but not shown.
    cells: Any
    kind: Kind = "text"
    # Floats, in which a gap is NaN. Dates are in seconds, and vectors are rows.
    values: Any = None
    role: Role = Role.UNKNOWN
    form: Form = "text"
    # The cells that people see, where the stored ones don't say it: compensated
    # values, or the names of numbered classes. `scale` then says what they are.
    shown: Any = None
    scale: str = ""
    # The values are mapped and coloured as arcsinh(x / cofactor).
    cofactor: float | None = None
    unit: str = ""
    categories: list[str] | None = None  # As the source declares them, present or not.
    zone: tzinfo | None = None  # Of dates.
    is_span: bool = False  # Whether dates are spans of time.
    # Whether the cells are text only because the file has no types, as in a CSV.
    is_spelled: bool = False
    is_code: bool = False  # Whether the numbers are written like a code, such as 007.
    has_decimal_comma: bool = False
    is_added: bool = False  # True for a column that the input lacks.
    is_mapped: bool = False
    is_private: bool = False  # True keeps it out of the page and the names.
    # The source's own reason not to map the column unless --columns names it.
    aside: str = ""
    # Why the column can't be mapped as it stands, and the remedy. The command stops
    # with it if the column is to be mapped, and otherwise prints it as a note.
    doubt: str = ""

    def __len__(self) -> int:
        return self.values.shape[0] if self.cells is None else len(self.cells)

    def __bool__(self) -> bool:
        return True

    def having(self, **changes: Any) -> "Column":
        """Like `replace`, for changes that leave what was derived from the cells."""
        twin = copy.copy(self)
        vars(twin).update(changes)
        return twin

    def take(self, rows: Integers) -> "Column":
        """These rows, which are in ascending order."""
        if len(rows) == len(self):
            return self
        values = None if self.values is None else self.values[rows]
        shown = None if self.shown is None else taken(self.shown, rows)
        return replace(self, cells=taken(self.cells, rows), values=values, shown=shown)

    @property
    def title(self) -> str:
        return self.name.strip() or "(unnamed)"

    @property
    def present(self) -> Any:
        return self.values[~np.isnan(self.values)]

    @property
    def is_measured(self) -> bool:
        """Whether its rows compare by their values, and not by their texts."""
        is_text = self.is_code or self.doubt or self.aside == STORED_AS_TEXT
        return self.kind == "dates" or (self.kind == "numbers" and not is_text)

    @cached_property
    def is_whole(self) -> bool:
        # Most columns of fractions show one in their first rows.
        return self.kind == "numbers" and not any(
            np.isinf(part).any() or (part % 1 > 0).any()
            for part in np.split(self.values, [100])
        )

    @cached_property
    def spellings(self) -> Labels:
        """The distinct texts that people see, in no order. A gap has one too."""
        width = 0 if self.values is None else np.prod(self.values.shape[1:], dtype=int)
        if width > LONGEST_LIST:
            return Labels([f"[{width:,} values]"], np.zeros(len(self), int))
        return Labels(*distinct_texts(self.cells if self.shown is None else self.shown))

    @cached_property
    def labels(self) -> Labels:
        """Numbers if the column is measured, and otherwise texts."""
        if self.is_measured or self.kind == "booleans":
            is_known, codes = ~np.isnan(self.values), np.full(len(self), -1)
            distinct, codes[is_known] = np.unique(self.values[is_known], False, True)
            if self.is_measured:
                return Labels(distinct, codes)
            texts, places = self.spellings
            firsts = (places[(codes == i).argmax()] for i in range(len(distinct)))
            return Labels([texts[place].strip() for place in firsts], codes)
        texts, places = self.spellings
        texts = [text.strip() for text in texts]
        order = [text.strip() for text in self.categories or ()]
        if not order and len(texts) <= _MOST_SORTED:
            order = sorted(texts, key=natural_key)
        names, codes = factorized(["", *order, *texts])
        return Labels(names[1:], codes[1 + len(order) :][places] - 1)

    @cached_property
    def named_labels(self) -> Labels:
        """`labels`, each under the text that people see."""
        if not self.is_measured:
            return self.labels
        (distinct, codes), (texts, places) = self.labels, self.spellings
        firsts = np.zeros(len(distinct) + 1, int)
        firsts[codes[::-1]] = places[::-1]
        return Labels([texts[i].strip().removesuffix(".0") for i in firsts[:-1]], codes)

    @property
    def scale_name(self) -> str:
        """What its numbers are, and the scale of its colours, unless plain."""
        squashing = self.cofactor and f"arcsinh scale, cofactor {self.cofactor:g}"
        return ", ".join(filter(None, [self.scale, squashing or ""]))


class Origin(NamedTuple):
    """A file of cells, and scanpy's record of which of its matrices is mapped."""

    path: Path
    params: dict[str, Any]


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    color: Column | None = None  # The one that colours the map.
    # How the file was read, in a few words each.
    notes: list[str] = field(default_factory=list)
    separator: str | None = None  # Of a text file.
    # The names of a matrix's genes. Those that --without names are already dropped.
    genes: tuple[str, ...] = ()
    # What a copy in the same format keeps: Parquet's metadata, or the files themselves.
    metadata: dict[bytes, bytes] | None = None
    is_parquet: bool = False
    anndata: Origin | None = None
    events: tuple[Path, ...] = ()  # The FCS files whose events are the rows.

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def __bool__(self) -> bool:
        return True

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def written(self) -> list[Column]:
        return [column for column in self.columns if column.cells is not None]

    @property
    def public(self) -> list[Column]:
        """The columns that a page holds, and that name regions."""
        return [column for column in self.written if not column.is_private]

    def named(self, name: Any) -> Column:
        if str(name) not in self.names:
            near = difflib.get_close_matches(str(name), self.names, cutoff=0)
            remedy = f"The nearest are {near}." if near else "Pass a table that has it."
            raise ValueError(f"The table has no column {name!r}. {remedy}")
        return self.columns[self.names.index(str(name))]

    def followed_by(self, *columns: Column) -> "Table":
        return replace(self, columns=[*self.columns, *columns])
