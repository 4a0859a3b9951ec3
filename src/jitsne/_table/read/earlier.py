"""`--onto`: reads an earlier map's table, and matches a new file's columns to it."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrow import array_of, is_text, texts_of
from ..column import Column, Table
from ..names import folded, listing, quoted
from ..options import Options
from ..write.csv import without_apostrophes
from .files import read_cells
from .values import interpreted


def _unescaped(column: Column) -> Column:
    """The column as it was before the CSV's guard against formulas."""
    if not (column.is_spelled and is_text(column.cells)):
        return column
    name = without_apostrophes([column.name])[0]
    return replace(
        column, name=name, cells=array_of(without_apostrophes(texts_of(column.cells)))
    )


def read_earlier(
    path: Path, options: Options, new: Table | None = None
) -> tuple[Table, Any]:
    """The columns and the coordinates that this command wrote for the earlier file."""
    if path.suffix.lower() == ".h5ad" or (new and new.anndata):
        raise ValueError("--onto takes no .h5ad file. Use jitsne.anndata.place.")
    if path.suffix.lower() in (".npy", ".html", ".png", ".fcs"):
        raise ValueError(
            f"--onto needs the map's table. Pass {path.stem}.csv or .parquet."
        )
    # The repeated flags describe the earlier input, and not the table that came of it.
    table = read_cells(path, Options())
    by_name = {column.name: column for column in table.columns}
    names = list(by_name)
    axes: list[Column] = []
    while (name := f"tsne{len(axes)}") in by_name:
        if axes and names.index(name) < names.index(axes[0].name):
            break  # The input had this one, from a map with more axes.
        axes.append(by_name[name])
    values = [c.values for c in interpreted(Table(axes), None, []).columns]
    if not axes or any(v is None or v.ndim > 1 or np.isnan(v).any() for v in values):
        raise ValueError(
            f"{path} is no map: it needs the columns tsne0, tsne1 and so on, with a "
            "number in every row. Pass the table that jitsne wrote."
        )
    others = [_unescaped(column) for column in table.columns if column not in axes]
    got_points = new is not None and new.separator not in (None, ",")
    decimal = "point" if options.decimal and got_points else options.decimal
    table = interpreted(replace(table, columns=others), decimal, options.gaps)
    if new and got_points and _has_decimal_commas(new, options):
        # Numbers with a unit were written as they came, and all others got points.
        commas = interpreted(Table(others), "comma", options.gaps).columns
        pairs = zip(table.columns, commas, strict=True)
        table = replace(table, columns=[c if c.unit else p for p, c in pairs])
    Y = np.array(values, np.float32).T.copy()
    return _typed_as(table, new) if new else table, Y


def _has_decimal_commas(table: Table, options: Options) -> bool:
    return options.decimal == "comma" or any(c.has_decimal_comma for c in table.columns)


def _typed_as(earlier: Table, new: Table) -> Table:
    """The earlier table, with what only its own kind of file could say of it."""
    twins = {folded(column.name): column for column in new.columns}
    columns = [
        replace(column, aside=twin.aside, cofactor=twin.cofactor)
        if (twin := twins.get(folded(column.name)))
        else column
        for column in earlier.columns
    ]
    return replace(earlier, columns=columns, events=new.events)


def _twins(earlier: Table, new: Table) -> dict[Column, Column]:
    """The new column of the same name. Those of one name are matched in their order."""
    namesakes: dict[str, list[Column]] = {}
    for column in new.columns[::-1]:
        namesakes.setdefault(folded(column.name), []).append(column)
    return {
        column: found.pop()
        for column in earlier.columns
        if (found := namesakes.get(folded(column.name)))
    }


def twin_of(column: Column, earlier: Table, new: Table) -> Column | None:
    return _twins(earlier, new).get(column)


def _holds(column: Column) -> str:
    if column.kind == "vectors" and column.values is not None:
        return f"vectors of {column.values.shape[1]:,} numbers"
    kind = "numbers" if column.kind == "booleans" else column.kind
    return kind + (f" in {column.unit}" if column.unit else "")


def twins_of(
    used: list[Column], as_text: list[Column], earlier: Table, new: Table
) -> dict[Column, Column]:
    """The new column for each that the map used, or an error that names the misfit."""
    every = _twins(earlier, new)
    found = {column: every.get(column) for column in used + as_text}
    twins = {column: twin for column, twin in found.items() if twin}
    if missing := [quoted(column.title) for column in found if column not in twins]:
        raise ValueError(
            f"The new file lacks {listing(missing)}, by which the earlier one was "
            f"mapped. It has {listing([quoted(c.title) for c in new.columns])}. Name "
            "the columns alike, and repeat the earlier flags."
        )
    for column in used:
        twin = twins[column]
        if new.events and twin.scale:
            raise ValueError(
                "--onto can't place events that need compensating or scaling, since "
                "the map's table has its values as they were stored. Map both "
                "files at once."
            )
        if column.kind != "text" and (twin.doubt or _holds(twin) != _holds(column)):
            raise ValueError(
                twin.doubt
                or f"The column {quoted(column.title)} holds {_holds(twin)} in the new "
                f"file, but {_holds(column)} in the earlier map. Write both alike."
            )
        if twin.kind == "numbers" and column.kind != "text" and not len(twin.present):
            warnings.warn(
                f"The column {quoted(twin.title)} is empty in the new file, so every "
                "row gets the earlier median. Fill it, or map both files without it.",
                stacklevel=1,
            )
    return twins
