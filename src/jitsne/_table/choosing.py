"""Which columns are mapped, and why each of the others is not."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .cells import texts_of
from .column import STORED_AS_TEXT, Column, Role, Table
from .names import folded, matches, places, quoted
from .options import Options
from .roles import has_id_name, with_roles

_WITHOUT, _LABELS, _WORDS = "--without", "the labels", "words"
FILE, JOINED, INDEX = "the rows' files", "joined", "the index"
MODELLED = "mapped through the model"
_BY_ROLE = {
    Role.ID: "ids",
    Role.CLASS: "classes or clusters",
    Role.DATE: "dates",
    Role.MAP: "an earlier map",
}
# Vectors of this length are mapped by default, however many other numbers there are.
# Shorter ones may be boxes or colours. A guess.
_SURELY_EMBEDDING = 16
# A column is mostly empty if under this share of its rows have a value. The map would
# show which rows have one, more than what it is.
_LEAST_FILLED = 0.25
# Categories are mapped by default if they have at least so many columns, and more than
# the numbers have. Such a column has at most so many kinds. Both are guesses.
_FEWEST_CATEGORICAL, _MOST_KINDS = 3, 50


class Choice(NamedTuple):
    table: Table  # With the role of each column, and the one that colours it.
    mapped: list[Column]
    by_words: list[Column]
    left_out: dict[str, list[Column]]  # The other columns, under the reason for each.


def _flaw(column: Column) -> str:
    """Why a column can't tell rows apart, if that is so."""
    if column.kind in ("text", "vectors", "images") or column.doubt:
        return ""
    if not len(present := column.present):
        return "empty"
    return "constant" if present.min() == present.max() else ""


def _reason(column: Column) -> str:
    """Why a column that no flag names stays out of the map, or "" if it measures."""
    if reason := column.aside or _flaw(column):
        return reason
    return (
        column.kind
        if column.kind in ("text", "images")
        else _BY_ROLE.get(column.role, "")
    )


def _holds_categories(column: Column) -> bool:
    if column.kind != "text" or column.role is not Role.FEATURE or column.doubt:
        return False
    counts = column.labels.counts
    is_filled = counts.sum() >= _LEAST_FILLED * len(column)
    kinds = int(np.count_nonzero(counts))
    return bool(is_filled) and 1 < kinds <= min(_MOST_KINDS, len(column) / 2)


def _default_reasons(columns: list[Column], label: Column | None) -> dict[Column, str]:
    reasons = {c: _LABELS if c is label else _reason(c) for c in columns}
    measuring = [column for column in columns if not reasons[column]]
    vectors = [column for column in measuring if column.kind == "vectors"]
    numbers = [column for column in measuring if column.kind != "vectors"]
    # An embedding stands for the whole row, unlike a pair of numbers. So may vectors
    # that can't be read, which then stop the command.
    widths = [np.inf if c.values is None else c.values.shape[1] for c in vectors]
    if max(widths, default=-1) >= min(len(numbers), _SURELY_EMBEDDING):
        return reasons | dict.fromkeys(numbers, "beside vectors")
    reasons |= dict.fromkeys(vectors, "short vectors")
    categories = [c for c in columns if reasons[c] == "text" and _holds_categories(c)]
    if len(categories) < max(_FEWEST_CATEGORICAL, len(numbers) + 1):
        categories = []
    sparse = [
        column
        for column in numbers
        if not column.doubt and len(column.present) < _LEAST_FILLED * len(column)
    ]
    # In a table of ratings, nearly all columns are so.
    if len(sparse) <= len(numbers) - len(sparse) + len(categories):
        reasons |= dict.fromkeys(sparse, "mostly empty")
    return reasons | dict.fromkeys(categories, "")


def _warn_of(column: Column, reason: str) -> None:
    """Say on stderr if a column that was left out may have been meant as numbers."""
    if reason == "text" and column.doubt:
        warnings.warn(f"Left out as text. {column.doubt}", stacklevel=1)
    elif reason == STORED_AS_TEXT and column.kind == "numbers" and not column.is_code:
        known = np.flatnonzero(~np.isnan(column.values))
        if len(known) and not has_id_name(column):
            (example,) = texts_of(column.cells[known[0] :][:1])
            warnings.warn(
                f"The file stores the column {quoted(column.title)} as text, such as "
                f"{quoted(example)}, so it is left out. Name it in --columns to map "
                "its numbers.",
                stacklevel=1,
            )


def label_of(table: Table, name: str | None) -> Column | None:
    if name is None:
        return None
    found = [table.columns[i] for i in places([name], table.names)]
    if len(found) > 1:
        raise ValueError(
            f"{len(found)} columns are called {quoted(name)}. Pass --labels one name, "
            "which no other column has."
        )
    if found[0].kind == "vectors":
        raise ValueError(f"{quoted(name)} holds vectors. Pass other --labels.")
    return found[0]


def _asked(table: Table, wanted: list[str], label: Column | None) -> list[Column]:
    """A pattern takes no column that must not shape the map. Only its name does."""
    exact = {folded(part) for name in wanted for part in [name, *name.split(",")]}

    def is_spared(column: Column) -> bool:
        if folded(column.name) in exact:
            return False
        is_twin = label and column.role is Role.CLASS and _are_twins(column, label)
        return bool(column is label or is_twin or column.aside == JOINED)

    found = (table.columns[i] for i in places(wanted, table.names))
    return [column for column in found if not is_spared(column)]


def _are_twins(column: Column, other: Column) -> bool:
    ours, theirs = column.labels.codes + 1, other.labels.codes + 1
    counts = [
        len(np.unique(x)) for x in (ours, theirs, ours * (theirs.max() + 1) + theirs)
    ]
    return len(set(counts)) == 1


def _as_used(
    column: Column, is_mapped: bool, is_private: bool, options: Options
) -> Column:
    column = column.having(
        is_mapped=is_mapped, is_private=is_private or column.is_private
    )
    if is_mapped and column.kind != "text" and options.arcsinh:
        column = column.having(cofactor=options.arcsinh)
    elif not is_mapped and column.aside in ("time", "scatter", "instrument", "label"):
        column = column.having(cofactor=None)  # Cytometrists see these as they are.
    if not is_mapped or column.kind != "numbers" or column.doubt:
        return column
    # What is mapped as a number is shown as one, however few its values are.
    if not column.is_measured:
        column = replace(column, aside="", is_code=False)
    is_flag = column.form == "labels" and len(column.labels.distinct) <= 2
    return column.having(role=Role.FEATURE, form="labels" if is_flag else "values")


def chosen(table: Table, options: Options, maps: bool = True) -> Choice:
    """Without `maps`, the table only describes rows that come from elsewhere."""
    label = label_of(table, options.labels)
    table = replace(table, columns=with_roles(table.columns, label))
    columns, names, label = table.columns, table.names, label_of(table, options.labels)
    # A reader has dropped the genes, and the samples of a turned table.
    dropped = [
        name
        for name in options.without
        if matches(name, names) or not (options.transpose or matches(name, table.genes))
    ]
    without = {columns[i] for i in places(dropped, names)}
    named, texts = (
        _asked(table, wanted, label) for wanted in (options.columns, options.text)
    )
    if options.columns or options.text or not maps:
        reasons = {c: _LABELS if c is label else "not asked for" for c in columns}
        reasons |= {c: MODELLED for c in columns if c.aside == MODELLED}
        reasons |= {column: _flaw(column) for column in named}
    else:
        reasons = _default_reasons([c for c in columns if c not in without], label)
    reasons |= dict.fromkeys(texts, _WORDS) | dict.fromkeys(without, _WITHOUT)
    used = {
        c: _as_used(c, not reasons[c], c in without and c is not label, options)
        for c in columns
    }
    groups: dict[str, list[Column]] = {}
    for column in columns:
        groups.setdefault(reasons[column], []).append(used[column])
        _warn_of(column, reasons[column])
    classes = [
        c for c in columns if c.role is Role.CLASS and reasons[c] and c not in without
    ]
    classes.sort(key=lambda column: (column.aside == FILE, column.kind == "text"))
    color = next(iter([label] if label else classes), None)
    table = replace(table, columns=list(used.values()), color=color and used[color])
    mapped = [used[column] for column in named or columns if not reasons[column]]
    groups.pop("", None)
    return Choice(table, mapped, groups.pop(_WORDS, []), groups)
