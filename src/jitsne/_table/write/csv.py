"""Writing the table as CSV, in which no spreadsheet finds a formula."""

import codecs
import re
import shutil
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from ..cells import texts_of
from ..column import Column

# A spreadsheet may split a line at semicolons or tabs, and then ignores our quotes. So
# a formula can start after either, or after a line break. A number is no formula.
# The page's download has the same pattern.
_FORMULA = re.compile(
    r"""(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@])"""
    r"""(?! *(?:[+-]+|[+-](?:inf|infinity|nan|[$€£]?[0-9.,' ]*[0-9]\.?"""
    r"(?:e[+-]?[0-9]+)?(?: ?[%$€£°]| [a-zµ°/]{1,6}|[a-z]{1,3})?)) *(?:[;\t\r\n]|$))",
    re.IGNORECASE,
)
_APOSTROPHE = re.compile(r"""(?:^|(?<=[;\t\r\n]))'(?=[ "]*[=+\-@])""")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
# In cells that are joined by zero bytes: a sign at the start of anything but a number.
_SIGNED = re.compile(r"\0 *[+-](?![0-9.]+\0)")
# The cells that are turned into text at once.
_CELLS_AT_ONCE = 2_000_000


def _field(text: str) -> str:
    text = _FORMULA.sub("'", text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def without_apostrophes(texts: list[str]) -> list[str]:
    """The texts as they were before `_field`."""
    return [_APOSTROPHE.sub("", text) if "'" in text else text for text in texts]


def _fields(texts: list[str]) -> list[str]:
    joined = "\0".join(["", *texts, ""])
    # Looking for each character alone is many times faster than one pattern for all.
    needs_care = any(c in joined for c in '",;\t\r\n=@') or _SIGNED.search(joined)
    return list(map(_field, texts)) if needs_care else texts


def _fields_of(cells: Any) -> list[str]:
    are_numbers = (
        isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf" and cells.ndim == 1
    )
    return texts_of(cells) if are_numbers else _fields(texts_of(cells))


def write_csv(path: Path, fields: list[Column]) -> None:
    rows = len(fields[0].cells)
    step = min(max(_CELLS_AT_ONCE // len(fields), 100), 10_000)
    text = ",".join(_fields([field.name for field in fields])) + "\n"
    with TemporaryFile(dir=path.parent) as body, path.open("wb") as file:
        is_ascii = text.isascii()
        body.write(text.encode(errors="replace"))
        for start in range(0, rows, step):
            part = [_fields_of(f.cells[start : start + step]) for f in fields]
            text = "\n".join(map(",".join, zip(*part, strict=True))) + "\n"
            is_ascii &= text.isascii()
            body.write(text.encode(errors="replace"))
        # Excel needs the byte-order mark to read anything beyond ASCII.
        file.write(b"" if is_ascii else codecs.BOM_UTF8)
        body.seek(0)
        shutil.copyfileobj(body, file)
