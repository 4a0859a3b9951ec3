"""Workbooks of Excel and LibreOffice. calamine reads them."""

import zipfile
from pathlib import Path
from typing import Any

from ..column import Table
from ..names import listing
from ..options import Options
from . import limits
from .header import named_columns
from .objects import column_of, spelled_if_all_text, text_of


def _megabytes(path: Path) -> float:
    if not zipfile.is_zipfile(path):  # The old .xls isn't compressed.
        return path.stat().st_size / 1e6
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist()) / 1e6


def _sheet(path: Path, wanted: str | None) -> tuple[str, list[list[Any]], int]:
    """The name and the rows of the sheet to read, and the number of visible sheets."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    limits.refuse_past(limits.MOST_WORKBOOK, _megabytes(path), "MB when unzipped", path)
    with CalamineWorkbook.from_path(path) as book:
        visible = [
            s.name
            for s in book.sheets_metadata
            if s.visible == SheetVisibleEnum.Visible
        ]
        if wanted and wanted not in book.sheet_names:
            raise limits.Refusal(
                f"{path} has no sheet {wanted!r}. Pass --sheet one of "
                f"{listing(visible)}."
            )
        best: tuple[int, str, list[list[Any]]] = (-1, "", [])
        for name in [wanted] if wanted else visible:
            sheet = book.get_sheet_by_name(name)
            cells = (sheet.end[0] + 1) * (sheet.end[1] + 1) if sheet.end else 0
            limits.refuse_past(limits.MOST_CELLS, cells, "cells", path)
            rows = sheet.to_python(skip_empty_area=False) if cells else []
            if (filled := sum(len(row) - row.count("") for row in rows)) > best[0]:
                best = filled, name, rows
    return *best[1:], len(visible)


def _cell(value: Any) -> Any:
    """A workbook has no type for whole numbers, and calamine none for empty cells."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return None if value == "" else value


def read_workbook(path: Path, options: Options) -> Table:
    with limits.reading(path, "a workbook"):
        sheet, rows, count = _sheet(path, options.sheet)
    names, cells, notes = named_columns(rows, options, text_of)
    columns = [
        column_of(n, list(map(_cell, c))) for n, c in zip(names, cells, strict=True)
    ]
    others = f" of {count}; --sheet picks another" if count > 1 else ""
    return Table(
        spelled_if_all_text(columns), notes=[f"sheet {sheet!r}{others}", *notes]
    )
