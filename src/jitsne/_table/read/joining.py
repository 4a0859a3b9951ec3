"""`--join`: a second table's columns, matched to the rows by a key that both have."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..._runtime.types import Integers
from ..arrow import array_of
from ..cells import text_of
from ..choosing import FILE, JOINED
from ..column import Column, Table
from ..names import folded, listing, quoted, unused_name

# The columns of each table that are tried as its key.
_TRIED_COLUMNS = 50
# Columns of different names are the same key if they share this many of their values.
_SHARED = 0.5
_ENDING = re.compile(r"\.(fcs|lmd|csv|tsv|txt|parquet|h5|h5ad|npy|xlsx)(\.gz)?$")


class _Match(NamedTuple):
    ours: Column
    theirs: Column
    rows: Integers  # For each of our rows, its row in their table, or -1.
    repeated: str  # One of our keys that they have in several rows.
    share: float  # Of the keys of the table that has fewer, those that both have.

    @property
    def merit(self) -> tuple[int, bool, bool]:
        is_namesake = folded(self.ours.name) == folded(self.theirs.name)
        found = np.count_nonzero(np.bincount(self.rows + 1)[1:])
        return int(found), not self.repeated, is_namesake


def _keys(column: Column, is_file: bool) -> list[str]:
    """A text for each of its distinct values, under which 7, 7.0 and " 7" agree."""
    keys = [text_of(value) for value in list(column.labels.distinct)]
    if not is_file:
        return keys
    return [
        _ENDING.sub("", folded(key).replace("\\", "/")).rpartition("/")[2]
        for key in keys
    ]


def _match(ours: Column, theirs: Column) -> _Match:
    is_file = ours.aside == FILE
    own, other = _keys(ours, is_file), _keys(theirs, is_file)
    if is_file and len(set(own)) < len(own):  # Only their folders tell the files apart.
        own, other = _keys(ours, False), _keys(theirs, False)
    rows_of: dict[str, list[int]] = {}
    for row, code in enumerate(theirs.labels.codes.tolist()):
        if code >= 0:
            rows_of.setdefault(other[code], []).append(row)
    rows = np.array([rows_of.get(key, [-1])[0] for key in own] + [-1])
    repeated = next((key for key in own if len(rows_of.get(key, ())) > 1), "")
    share = (rows >= 0).sum() / max(min(len(own), len(rows_of)), 1)
    return _Match(ours, theirs, rows[ours.labels.codes], repeated, share)


def _may_be_key(column: Column) -> bool:
    return column.cells is not None and (
        column.kind == "text" or column.is_whole or column.is_code
    )


def _is_varied(column: Column) -> bool:
    return 2 * len(column.labels.distinct) > len(column)


def _numbers_rows(column: Column) -> bool:
    """Whether R or pandas wrote it, whatever the order of the rows."""
    is_unnamed = re.fullmatch(r"(unnamed.*|index)?", folded(column.name))
    return bool(is_unnamed and column.is_whole and (np.diff(column.values) == 1).all())


def _combined(columns: list[Column]) -> Column:
    parts = (np.array([*_keys(c, False), ""], object)[c.labels.codes] for c in columns)
    keys = [", ".join(row) for row in zip(*parts, strict=True)]
    return Column(", ".join(column.title for column in columns), array_of(keys))


def _best_match(table: Table, other: Table, path: Path) -> tuple[_Match, list[Column]]:
    """The match, and the other table's columns that make its key."""
    ours, theirs = ([*filter(_may_be_key, t.columns)] for t in (table, other))
    by_name = {folded(column.name): column for column in theirs}
    pairs = [(c, by_name[folded(c.name)]) for c in ours if folded(c.name) in by_name]
    varied = [pair for pair in pairs if _is_varied(pair[1])]
    likely = [pair for pair in varied if not _numbers_rows(pair[1])] or varied or pairs
    namesakes = [_match(*pair) for pair in likely]
    # R and pandas leave the rows' names unnamed. Numbers would match by chance.
    named_apart = [
        _match(own, column)
        for own in ours[:_TRIED_COLUMNS] + [c for c in ours if c.aside == FILE]
        for column in theirs[:_TRIED_COLUMNS]
        if (own.kind == column.kind == "text" or own.aside == FILE)
        and _is_varied(column)
    ]
    matches = [m for m in namesakes if m.share] + [
        m for m in named_apart if m.share >= _SHARED
    ]
    if matches:
        best = max(matches, key=lambda match: match.merit)
        if best.repeated and len(pairs) > 1:  # As a patient and a visit.
            own, keys = map(list, zip(*pairs, strict=True))
            joint = _match(_combined(own), _combined(keys))
            if not joint.repeated and joint.share >= _SHARED:
                return joint, keys
        return best, [best.theirs]
    if namesakes or named_apart:
        ends = (namesakes or named_apart)[0][:2]
        first = [quoted(text_of(next(iter(c.labels.distinct), ""))) for c in ends]
        raise ValueError(
            f"No key of {path} matches. Its column {quoted(ends[1].title)} has "
            f"{first[1]}, and the table's {quoted(ends[0].title)} has {first[0]}. "
            "Write the keys alike, in columns of one name."
        )
    raise ValueError(
        f"{path} has no key in common with the table. Its columns are "
        f"{listing([quoted(name) for name in other.names])}. Give the key one name in "
        "both."
    )


def _warn_of_unmatched(match: _Match, path: Path) -> None:
    (distinct, codes), is_lost = match.ours.labels, match.rows < 0
    if is_lost.any():
        keys = [
            quoted(text_of(distinct[c]) if c >= 0 else "")
            for c in np.unique(codes[is_lost])[:3]
        ]
        warnings.warn(
            f"{is_lost.sum():,} of {len(codes):,} rows have no match in {path}, such "
            f"as {', '.join(keys)}. They get empty cells.",
            stacklevel=1,
        )
    if unused := len(match.theirs) - len(np.unique(match.rows[~is_lost])):
        warnings.warn(
            f"{unused:,} rows of {path} match none of the table's.", stacklevel=1
        )


def joined(table: Table, other: Table, path: Path) -> Table:
    """The table with the other's columns. No row is lost or doubled."""
    match, keys = _best_match(table, other, path)
    if match.repeated:
        raise ValueError(
            f"{path} has the key {quoted(match.repeated)} in several rows of its "
            f"column {quoted(match.theirs.title)}. Keep one row for each key."
        )
    _warn_of_unmatched(match, path)
    rows, is_lost = pa.array(match.rows, mask=match.rows < 0), match.rows < 0
    taken, added = set(table.names), []
    for column in other.written:
        if column in keys:
            continue
        values = column.values
        if values is not None:
            values = values[match.rows]
            values[is_lost] = np.nan
        taken.add(name := unused_name(column.name, taken))
        shown = None if column.shown is None else column.shown.take(rows)
        column = replace(
            column, name=name, cells=column.cells.take(rows), values=values, shown=shown
        )
        added.append(replace(column, aside=JOINED, is_added=True))
    note = f"joined with {path.name} by {quoted(match.theirs.title)}"
    return replace(table.followed_by(*added), notes=[*table.notes, note])
