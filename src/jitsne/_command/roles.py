"""Which columns are mapped, and why each of the others is not."""

import re
import warnings
from argparse import Namespace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .cells import text_at, texts_of
from .names import matches, places
from .source import quoted
from .table import Column, Table
from .values import STORED_AS_TEXT

WITHOUT, CLASSES = "--without", "classes or clusters"
# Vectors of this length are mapped by default, however many other numbers there are.
# Shorter ones may be boxes or colours. A guess.
_SURELY_EMBEDDING = 16
# The most classes that a column numbers. A guess.
_MOST_CLASSES = 300

# These patterns are for a name's words, in lower case and joined by single spaces.
_ID_NAME = re.compile(
    r"(unnamed.*|index|idx|row|key|no|nr|level \d|\d+)?|id .*"
    r"|(.* )?(id|zip ?(code)?|post(al )?code|phone|row names?)"
    r"|(row|sample|subject|patient|participant|case|serial) (number|num|no|nr)"
    r"|subject|participant|individual"
)
# For the name as it is written. Columns named 0, 1, 2 or by years are data, unlike R's
# "...1". So are nitric oxide and a bare unit.
_NO_ID_NAME = re.compile(r"\d|(NO|[%$€£°])$")
_CLASS_NAME = re.compile(
    r"((.* )?(target|labels?|class|classes|(meta|sub)?clust(ers?)?|category|outcome"
    r"|batch|fold|group|k ?means|h?dbscan|phenograph|flow ?som|snn res|species"
    r"|cell ?type)( (num|number|no|nr|code|index|idx|true|pred|k|res))?"
    r"|(.* )?(leiden|louvain).*)( \d+)*|y( true| pred)?|pred(icted|iction)?|topic"
)
_MAP_NAME = re.compile(
    r"(.* )?(u ?map|(opt ?|fit? ?|bh ?|vi ?)?t? ?sne|phate|pa ?cmap|tri ?map|densmap"
    r"|draw graph|isomap)( ?[xyz]| .*)?|(.* )?mds( ?[xyz]|( dim| axis)? \d+)?"
)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)( .*)?")
# A date as a number is a spreadsheet's count of days, YYYYMMDD, or seconds since 1970.
# All are at least this, from 1927 on.
_EARLIEST_DATE = 10_000


class Roles(NamedTuple):
    mapped: list[Column]
    by_words: list[Column]
    # The other columns, under the reason for each.
    left_out: dict[str, list[Column]]
    label: Column | None


class _Groupings(NamedTuple):
    """How the labels, and the columns of text, split the rows. See `_grouping`."""

    of_labels: set[bytes | None]
    of_texts: set[bytes | None]


def _words(name: str) -> str:
    return " ".join(
        re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+", name)
    ).lower()


def _is_id(column: Column, is_first: bool) -> bool:
    """Whether a column of whole numbers names its rows."""
    values, words = column.present, _words(column.name)
    if _ID_NAME.fullmatch(words) and not _NO_ID_NAME.match(column.name.strip()):
        return True
    if not len(values) or len(np.unique(values)) < len(values):
        return False
    # Measurements would repeat by chance about this often. Ids never do.
    repeats = len(values) ** 2 / (2 * (float(np.ptp(values)) + 1))
    steps = np.diff(values)
    counts_up = (len(values) > 5 and (steps == 1).all()) or (
        is_first and len(values) > 20 and (steps > 0).all()
    )
    return bool(
        repeats > 10 or counts_up or words.endswith(("id", "no", "nr", "number"))
    )


def _grouping(column: Column) -> bytes | None:
    """A key that columns share if they split the rows into the same few groups."""
    is_text = column.kind == "text"
    cells = np.array(texts_of(column.cells), object) if is_text else column.values
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return (
        codes.tobytes()
        if 1 < len(distinct) <= min(len(codes) / 3, _MOST_CLASSES)
        else None
    )


def _is_class(column: Column, neighbor: Column | None, groupings: _Groupings) -> bool:
    """Whether a column of whole numbers names groups of rows.

    `neighbor` is given if the column is the first or the last, where classes stand.
    """
    values = column.present
    distinct, counts = np.unique(values, return_counts=True)
    if not 0 < len(distinct) <= min(_MOST_CLASSES, len(values) / 2):
        return False
    words = _words(column.name)
    # A lone y is a class unless it is a coordinate, which has more values.
    if _CLASS_NAME.fullmatch(words) and (words != "y" or len(distinct) <= 10):
        return True
    is_numbering = distinct[0] in (0, 1) and np.ptp(distinct) == len(distinct) - 1
    repeated = groupings.of_labels | (groupings.of_texts if is_numbering else set())
    if repeated and _grouping(column) in repeated:
        return True
    if neighbor is None or not is_numbering or counts.min() < 5:
        return False
    is_sorted = np.count_nonzero(np.diff(values)) == len(distinct) - 1
    # In a table without names, only their even sizes tell classes from the rest.
    is_unnamed = re.fullmatch(r"([xv] )?\d{1,3}", words) is not None
    is_unlike = neighbor.kind != "numbers" or {*neighbor.present} != {*distinct}
    return bool(
        is_sorted or (is_unnamed and is_unlike and counts.max() <= 3 * counts.min())
    )


def _is_region(column: Column, columns: list[Column]) -> bool:
    """Whether --regions wrote it. A lone "region1" may be the user's own number."""
    found = re.fullmatch(r"(region\d)_*", column.name)
    return bool(found and any(c.name == f"{found[1]}_name" for c in columns))


def _flaw(column: Column) -> str:
    """Why a column can't tell rows apart, if that is so."""
    if column.kind in ("text", "vectors") or column.doubt:
        return ""
    if not len(present := column.present):
        return "empty"
    return "constant" if present.min() == present.max() else ""


def _reason(column: Column, columns: list[Column], groupings: _Groupings) -> str:
    """Why a column that no flag names stays out of the map, or "" if it measures."""
    if reason := column.aside or _flaw(column):
        return reason
    if column.kind in ("text", "dates"):
        return column.kind
    words = _words(column.name)
    if _MAP_NAME.fullmatch(words) or _is_region(column, columns):
        return "an earlier map"
    if column.kind == "booleans" and (
        _CLASS_NAME.fullmatch(words) or _grouping(column) in groupings.of_labels
    ):
        return CLASSES
    if column.kind == "numbers" and (column.is_code or not (column.present % 1).any()):
        if _DATE_NAME.fullmatch(words) and (column.present >= _EARLIEST_DATE).all():
            return "dates"
        if column.is_code or _is_id(column, column is columns[0]):
            return "ids"
        edges = (
            {columns[0]: columns[1], columns[-1]: columns[-2]}
            if len(columns) > 1
            else {}
        )
        if _is_class(column, edges.get(column), groupings):
            return CLASSES
    return ""


def _default_reasons(columns: list[Column], label: Column | None) -> dict[Column, str]:
    groupings = _Groupings(
        {_grouping(c) for c in columns if c is label} - {None},
        {_grouping(c) for c in columns if c.kind == "text"} - {None},
    )
    reasons = {
        c: "the labels" if c is label else _reason(c, columns, groupings)
        for c in columns
    }
    measuring = [column for column in columns if not reasons[column]]
    vectors = [column for column in measuring if column.kind == "vectors"]
    # An embedding stands for the whole row, unlike a pair of numbers. So may vectors
    # that can't be read, which then stop the command.
    widths = [np.inf if c.values is None else c.values.shape[1] for c in vectors]
    is_embedded = max(widths, default=-1) >= min(
        len(measuring) - len(vectors), _SURELY_EMBEDDING
    )
    for column in measuring:
        if (column.kind == "vectors") != is_embedded:
            reasons[column] = "beside vectors" if is_embedded else "short vectors"
    return reasons


def _warn_of(column: Column, reason: str) -> None:
    """Say on stderr if a column that was left out may have been meant as numbers."""
    if reason == "text" and column.doubt:
        warnings.warn(f"Left out as text. {column.doubt}", stacklevel=1)
    elif reason == STORED_AS_TEXT and column.kind == "numbers" and not column.is_code:
        known = np.flatnonzero(~np.isnan(column.values))
        if len(known) and not _ID_NAME.fullmatch(_words(column.name)):
            warnings.warn(
                f"The file stores the column {quoted(column.title)} as text, such as "
                f"{quoted(text_at(column.cells, known[0]))}, so it is left out. Name "
                "it in --columns to map its numbers.",
                stacklevel=1,
            )


def _label(columns: list[Column], name: str | None) -> Column | None:
    if name is None:
        return None
    found = [columns[i] for i in places([name], [column.name for column in columns])]
    if len(found) > 1:
        raise ValueError(
            f"{len(found)} columns are called {quoted(name)}. Pass --labels one name, "
            "which no other column has."
        )
    if found[0].kind == "vectors":
        raise ValueError(f"{quoted(name)} holds vectors. Pass other --labels.")
    return found[0]


def roles_of(table: Table, options: Namespace) -> Roles:
    columns, names = table.columns, [column.name for column in table.columns]
    dropped = [
        n
        for n in options.without or ()
        if matches(n, names) or not matches(n, table.genes)
    ]
    named, texts, without = (
        [columns[i] for i in places(wanted, names)]
        for wanted in (options.columns, options.text, dropped)
    )
    label = _label(columns, options.labels)
    if named or texts:
        reasons = dict.fromkeys(columns, "not asked for")
        reasons |= {label: "the labels"} if label else {}
        reasons |= {column: _flaw(column) for column in named}
    else:
        unwanted = set(without) - {label}
        reasons = _default_reasons([c for c in columns if c not in unwanted], label)
    reasons |= dict.fromkeys(texts, "words") | dict.fromkeys(without, WITHOUT)
    groups: dict[str, list[Column]] = {}
    for column in columns:
        groups.setdefault(reasons[column], []).append(column)
        _warn_of(column, reasons[column])
    mapped = [column for column in named or columns if not reasons[column]]
    groups.pop("", None)
    return Roles(mapped, groups.pop("words", []), groups, label)
