"""What each column is for, and how it is shown: by its name and by its values."""

import re
from typing import NamedTuple

import numpy as np

from .column import MOST_CATEGORIES, Column, Form, Role

# The most labels that each get a colour of their own and a line in a legend. A guess at
# how many colours can be told apart.
MOST_LABELS = 64
# The most distinct whole numbers that count as labels, unless they are numbered without
# a gap. A guess that tells class numbers from ages.
_MOST_NUMBERED = 40
# Whole floats are class numbers if the commonest is at most this many times as frequent
# as the rarest. A guess that tells classes from counts, whose large values are rare.
_MOST_IMBALANCE = 10
# Up to this many distinct texts are categories even if few rows share them, so that a
# tiny table has a legend.
_FEW_CATEGORIES = 20
_YEARS = 1500, 2200
# A postcode or a telephone's number is at least this.
_LEAST_CODE = 1000

# These patterns are for a name's words, in lower case and joined by single spaces.
_ID_NAME = re.compile(
    r"(unnamed.*|level \d|\d+)?|id .*|(.* )?(id|row names?)"
    r"|(row|sample|subject|patient|participant|case|serial) (number|num|no|nr)"
    r"|subject|participant|individual"
)
# These are names of measurements too, as a musical key or "has a work phone".
_MAYBE_ID_NAME = re.compile(
    r"index|idx|row|key|no|nr|(.* )?(zip ?(code)?|post(al )?code|phone)"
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


class _Groupings(NamedTuple):
    """How the labels, and the columns of text, split the rows. See `_grouping`."""

    of_labels: set[bytes | None]
    of_texts: set[bytes | None]


def _words(name: str) -> str:
    return " ".join(
        re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+", name)
    ).lower()


def has_id_name(column: Column) -> bool:
    words = _words(column.name)
    is_like = _ID_NAME.fullmatch(words) or _MAYBE_ID_NAME.fullmatch(words)
    return bool(is_like) and not _NO_ID_NAME.match(column.name.strip())


def _is_id(column: Column, is_first: bool) -> bool:
    """Whether a column of whole numbers names its rows."""
    values, words = column.present, _words(column.name)
    if has_id_name(column) and len(values):
        if _ID_NAME.fullmatch(words):  # "Has id" is a yes or a no.
            return bool(values.max() > 1 or words.partition(" ")[2] != "id")
        # The index of tables that were stacked counts up again and again.
        return bool(
            2 * len(column.labels.distinct) > len(values)
            or np.median(values) >= _LEAST_CODE
            or (np.diff(values) == 1).mean() > 0.9
        )
    if not len(values) or len(column.labels.distinct) < len(values):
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
    codes = column.labels.codes + 1
    present = np.flatnonzero(np.bincount(codes))
    if not 1 < len(present) <= min(len(codes) / 3, MOST_CATEGORIES):
        return None
    # The groups are numbered by their first rows.
    firsts = np.zeros(present[-1] + 1, np.uint32)
    firsts[codes[::-1]] = np.arange(len(codes))[::-1]
    return firsts[codes].tobytes()


def _is_class(column: Column, neighbor: Column | None, groupings: _Groupings) -> bool:
    """Whether a column of whole numbers names groups of rows.

    `neighbor` is given if the column is the first or the last, where classes stand.
    """
    values, distinct, counts = (
        column.present,
        column.labels.distinct,
        column.labels.counts,
    )
    if not 1 < len(distinct) <= min(MOST_CATEGORIES, len(values) / 2):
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


def _is_region(column: Column, names: set[str]) -> bool:
    """Whether --regions wrote it. A lone "region1" may be the user's own number."""
    found = re.fullmatch(r"(region\d)(_name)?_*", column.name)
    return bool(found and f"{found[1]}_name" in names)


def _role_of_whole_numbers(
    column: Column, columns: list[Column], groupings: _Groupings
) -> Role:
    is_dated = _DATE_NAME.fullmatch(_words(column.name))
    if is_dated and (column.present >= _EARLIEST_DATE).all():
        return Role.DATE
    if column.is_code:
        return Role.ID
    if not column.is_measured:
        return Role.FEATURE
    if _is_id(column, column is columns[0]):
        return Role.ID
    edges = {columns[0]: columns[1], columns[-1]: columns[-2]} if columns[1:] else {}
    return (
        Role.CLASS if _is_class(column, edges.get(column), groupings) else Role.FEATURE
    )


def _role(
    column: Column, columns: list[Column], names: set[str], groupings: _Groupings
) -> Role:
    words = _words(column.name)
    if column.kind == "dates":
        return Role.DATE
    if _is_region(column, names) or (
        column.kind != "text" and _MAP_NAME.fullmatch(words)
    ):
        return Role.MAP
    if column.kind in ("text", "booleans"):
        if column.kind == "text" and has_id_name(column):
            is_varied = 2 * len(column.labels.distinct) > len(column)
            if is_varied or _ID_NAME.fullmatch(words):
                return Role.ID
        is_class = _CLASS_NAME.fullmatch(words) or (
            groupings.of_labels and _grouping(column) in groupings.of_labels
        )
        return Role.CLASS if is_class and _grouping(column) else Role.FEATURE
    if column.kind == "numbers" and (column.is_code or column.is_whole):
        return _role_of_whole_numbers(column, columns, groupings)
    return Role.FEATURE


def _are_labels(column: Column, is_color: bool) -> bool:
    """Whether numbers name groups, rather than measure something."""
    if not column.is_whole or column.cofactor:
        return False
    distinct, counts = column.labels.distinct, column.labels.counts
    if len(distinct) <= 2:
        return True
    if _YEARS[0] <= distinct[0] <= distinct[-1] <= _YEARS[1]:
        return False
    is_numbering = distinct[0] in (-1, 0, 1) and np.ptp(distinct) < len(distinct)
    most = _MOST_NUMBERED
    if is_numbering:
        are_repeated = is_color and 2 * len(distinct) <= len(column)
        most = MOST_CATEGORIES if are_repeated else MOST_LABELS
    is_float = getattr(getattr(column.cells, "dtype", None), "kind", "") == "f"
    is_even = counts.max() <= _MOST_IMBALANCE * counts.min()
    # Counts run from 0 without a gap too, but their large values are rare.
    needs_evenness = is_float or not is_color or len(distinct) > MOST_LABELS
    return len(distinct) <= most and bool(is_even or not needs_evenness)


def _form(column: Column, role: Role, is_color: bool) -> Form:
    if column.kind == "dates":
        return "times"
    if column.is_measured:
        is_grouped = role is Role.CLASS or _are_labels(column, is_color)
        return "labels" if is_grouped else "values"
    if column.kind in ("vectors", "images"):
        return "text"
    counts = column.labels.counts
    most = max(len(column) / 2, _FEW_CATEGORIES)
    is_text = len(counts) > MOST_CATEGORIES or np.count_nonzero(counts) > most
    return "text" if is_text else "labels"


def with_roles(columns: list[Column], label: Column | None) -> list[Column]:
    """The columns with their roles and forms. A role that the source gave is kept."""
    groupings = _Groupings(
        {
            _grouping(c)
            for c in columns
            if c is label and c.kind not in ("vectors", "images")
        }
        - {None},
        {_grouping(c) for c in columns if c.kind == "text"} - {None},
    )
    names, result = {column.name for column in columns}, []
    for column in columns:
        role = column.role
        if role is Role.UNKNOWN:
            role = _role(column, columns, names, groupings)
        form = _form(column, role, column is label)
        result.append(column.having(role=role, form=form))
    return result
