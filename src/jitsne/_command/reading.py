"""From a file to named columns of cells. A library reads each kind of file."""

import csv
import difflib
import io
import re
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..plot._labels import text_of
from .header import named_columns
from .source import listing

# The largest input. A table's cells become Python objects, so these sizes take some
# gigabytes. Larger limits would end in a machine that swaps.
MOST_MEGABYTES = 256
MOST_UNZIPPED_MEGABYTES = 512
MOST_CELLS = 50_000_000
MOST_MATRIX_VALUES = 1_000_000_000
# chardet takes short Western text for all sorts of code pages if it may choose freely.
_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
]
# How much of a file shows its separator. With less, a long title may outvote the table.
# More is slow.
_SAMPLED_LINES, _SAMPLED_CHARACTERS = 200, 100_000
_ENCLOSED = re.compile(r'"[^"]*"|\[[^\[\]\n]*\]')
_FOREIGN_WORD = re.compile(r"\w{0,20}[^\0-\x7f]\w{0,20}")


class Sheet(NamedTuple):
    """A table as it was read.

    A column is an array of text, of floats or of vectors, or a Categorical of text.
    """

    names: list[str]
    columns: list[Any]
    # How the file was read, in a few words each.
    notes: list[str]
    separator: str | None = None
    # Matrices with a row for each of the table's, the best to map first.
    matrices: dict[str, Any] | None = None


def _refuse_past(limit: int, size: float, unit: str, path: Path) -> None:
    if size > limit:
        raise ValueError(
            f"{path} has {size:,.0f} {unit}, and the command reads up to {limit:,}. "
            "Pass fewer rows or columns, save the numbers as .npy, or use jitsne.TSNE."
        )


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """Turn a library's error, of whatever class, into one that names the file."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(
            f"{path} can't be read as {kind} ({error}). Check that it is whole and "
            "has no password, and that its name has the right ending."
        ) from error


def _decoded(path: Path, charset: str | None) -> tuple[str, str]:
    import chardet

    content = path.read_bytes()
    if charset is None:
        found = chardet.detect(
            content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1
        )
        charset = found["encoding"] or "utf-8"
    try:
        text = content.decode(charset)
    except (LookupError, UnicodeError) as error:
        raise ValueError(
            f"{path} can't be read as {charset} text ({error}). If it is text, name "
            "its encoding with --charset, such as cp1250, cp1251, gbk or shift_jis."
        ) from error
    if "\0" in text:
        raise ValueError(
            f"{path} has zero bytes, unlike {charset} text. Save it as CSV again, or "
            "name its encoding, as in --charset utf-16-le."
        )
    return text.lstrip("\ufeff").rstrip("\x1a"), charset


def _rows(
    lines: list[str], separator: str, is_spaced: bool, path: Path
) -> list[list[str]]:
    csv.field_size_limit(MOST_MEGABYTES * 10**6)
    rows: list[list[str]] = []
    try:
        rows.extend(
            csv.reader(
                lines, delimiter=separator, skipinitialspace=is_spaced, strict=True
            )
        )
    except csv.Error as error:
        if separator in "\t|":  # Most programs that write these quote nothing.
            return list(csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE))
        raise ValueError(
            f"Row {len(rows) + 1:,} of {path} has a quotation mark that isn't closed "
            f"at its cell's end ({error}). Mend it, or pass --separator if the "
            f"separator isn't {separator!r}."
        ) from error
    return rows


def _read_text(path: Path, options: Namespace) -> Sheet:
    from clevercsv import Detector

    _refuse_past(MOST_MEGABYTES, path.stat().st_size / 1e6, "MB", path)
    text, charset = _decoded(path, options.charset)
    lines = list(io.StringIO(text, newline=""))
    first = options.skip_rows or 0
    head = list(filter(str.strip, lines[first : first + _SAMPLED_LINES])) or [""]
    separator = options.separator
    if separator is None:
        # What stands within quotes or brackets says nothing of the separator.
        sample = _ENCLOSED.sub("x", "".join(head))[:_SAMPLED_CHARACTERS]
        dialect = Detector().detect(sample or "x", delimiters=[",", ";", "\t", "|"])
        separator = (dialect and dialect.delimiter) or ","
    is_spaced = separator == " " or head[0].count(", ") == head[0].count(separator) > 0
    names, columns, notes = named_columns(
        _rows(lines, separator, is_spaced, path), options
    )
    kind = f"{charset} text"
    if (
        "1252" in charset
        and not options.charset
        and (word := _FOREIGN_WORD.search(text))
    ):
        kind += f", as in {word[0]!r} (if that is wrong, pass --charset)"
    return Sheet(
        names, columns, [kind, f"separated by {separator!r}", *notes], separator
    )


def _text_of(cell: Any) -> str:
    if isinstance(cell, datetime) and cell.time() == time() and not cell.tzinfo:
        cell = cell.date()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if cell is None else text_of(cell)


def _typed(cells: Any) -> Any:
    """Floats if the cells are fractions or gaps, and text otherwise."""
    present = [cell for cell in cells if cell is not None and cell != ""]
    are_numbers = set(map(type, present)) <= {float, int}
    if are_numbers and any(cell % 1 for cell in present):
        return np.array([np.nan if cell == "" else cell for cell in cells], float)
    return np.array([_text_of(cell) for cell in cells], object)


def _read_workbook(path: Path, options: Namespace) -> Sheet:
    from python_calamine import CalamineWorkbook

    with _reading(path, "an Excel workbook"), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    _refuse_past(MOST_UNZIPPED_MEGABYTES, size / 1e6, "MB when unzipped", path)
    with _reading(path, "an Excel workbook"), CalamineWorkbook.from_path(path) as book:
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    sizes = {name: sheet.height * sheet.width for name, sheet in sheets.items()}
    name = options.sheet or max(sizes, key=sizes.__getitem__, default="")
    if name not in sheets:
        raise ValueError(
            f"{path} has no sheet {name!r}. Pass --sheet one of {listing([*sheets])}."
        )
    _refuse_past(MOST_CELLS, sizes[name], "cells", path)
    rows = sheets[name].to_python(skip_empty_area=False) if sizes[name] else []
    names, columns, notes = named_columns(rows, options, _text_of)
    others = f" of {len(sheets)}; --sheet picks another" if len(sheets) > 1 else ""
    return Sheet(names, list(map(_typed, columns)), [f"sheet {name!r}{others}", *notes])


def _from_arrow(column: Any) -> Any:
    import pyarrow

    if pyarrow.types.is_floating(column.type):
        return column.to_numpy()
    if pyarrow.types.is_dictionary(column.type):
        return _from_pandas(column.to_pandas())
    if pyarrow.types.is_nested(column.type) and not column.null_count:
        vectors = column.to_numpy()
        kinds = {(getattr(v, "dtype", np.dtype(object)).kind, len(v)) for v in vectors}
        if len(kinds) == 1 and kinds.pop()[0] in "fiu":
            return np.stack(vectors)
    return _typed(column.to_pylist())


def _read_parquet(path: Path, options: Namespace) -> Sheet:
    from pyarrow import parquet

    with _reading(path, "Parquet"):
        metadata = parquet.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    values = sum(g.column(i).num_values for g in groups for i in range(g.num_columns))
    _refuse_past(MOST_CELLS, metadata.num_rows * metadata.num_columns, "cells", path)
    _refuse_past(MOST_MATRIX_VALUES, values, "values", path)
    with _reading(path, "Parquet"), parquet.ParquetFile(path) as file:
        table = file.read()
        columns = list(map(_from_arrow, table.columns))
    # pandas stores an index that has no name under this one.
    names = [name.replace("__index_level_0__", "index") for name in table.column_names]
    return Sheet(names, columns, [])


def _from_pandas(column: Any) -> Any:
    if column.dtype == "category":
        return column.array.rename_categories(_text_of)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f":
        return column.to_numpy()
    return _typed(column.to_numpy(object, na_value=None).tolist())


def _read_cells(path: Path, options: Namespace) -> Sheet:
    import h5py
    from anndata.io import read_elem

    with _reading(path, "AnnData"), h5py.File(path, "r") as file:
        stored = {name: f"obsm/{name}" for name in file.get("obsm", ())}
        stored |= {"X": "X"} if "X" in file else {}
        wanted = [name for name in options.columns or () if name in stored]
        wanted = wanted or [name for name in ("X_pca", "X") if name in stored][:1]
        # A sparse matrix is a group, whose values are in "data".
        elements = [file[stored[name]] for name in wanted]
        values = sum(
            getattr(e, "size", None) or np.size(e.get("data")) for e in elements
        )
    _refuse_past(MOST_MATRIX_VALUES, values, "values", path)
    with _reading(path, "AnnData"), h5py.File(path, "r") as file:
        obs: Any = read_elem(file["obs"])
        matrices = {name: read_elem(file[stored[name]]) for name in wanted}
    known = {name.casefold() for name in map(str, [obs.index.name, *obs, *stored])}
    for name in set(options.columns or ()) - {*stored, *obs}:
        if name.casefold().startswith("x_") or name.casefold() not in known:
            near = difflib.get_close_matches(name, [*stored, *obs], 5, cutoff=0)
            raise ValueError(
                f"{path} has no {name!r}. The nearest names are {listing(near)}."
            )
    names = [obs.index.name or "index", *obs.columns]
    columns = [obs.index, *(column for _, column in obs.items())]
    notes = [f"--columns takes {listing([*stored])}"] if len(stored) > 1 else []
    return Sheet(names, list(map(_from_pandas, columns)), notes, matrices=matrices)


def read_sheet(path: Path, options: Namespace) -> Sheet:
    readers = {
        ".parquet": _read_parquet,
        ".pq": _read_parquet,
        ".xlsx": _read_workbook,
        ".h5ad": _read_cells,
    }
    return readers.get(path.suffix.lower(), _read_text)(path, options)
