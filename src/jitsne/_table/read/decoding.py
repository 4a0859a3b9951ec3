"""From a text file, which may be compressed, to its text."""

import bz2
import gzip
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..names import listing, quoted
from . import limits

# If chardet may choose among more code pages, it garbles a quarter of Western tables.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_ENCODINGS += ["utf-32", "cp1252"]
# No Western word has so many letters beyond ASCII in a row.
_GARBLED = re.compile(r"[^\0-\x7f\xa0]{4,}")
_FOREIGN_WORD = re.compile(r"\w{0,20}[^\0-\x7f]\w{0,20}")
_REMEDY = "name its encoding with --charset, such as cp1250, cp1251, gbk or shift_jis"


def _only_member(path: Path) -> Any:
    archive = zipfile.ZipFile(path)
    names = [
        n for n in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", n)
    ]
    if len(names) != 1:
        raise limits.Refusal(
            f"{path} holds {len(names)} files ({listing(names)}). Unpack it, and name "
            "those to map."
        )
    return archive.open(names[0])


OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, "zstd"),
    ".zip": _only_member,
}


def _unpacked(path: Path) -> bytes:
    limits.refuse_past(limits.MOST_TEXT, path.stat().st_size / 1e6, "MB", path)
    opener = OPENERS.get(path.suffix.lower(), lambda path: path.open("rb"))
    with limits.reading(path, "text"), opener(path) as file:
        content = file.read((limits.MOST_TEXT + 1) * 10**6)
    limits.refuse_past(limits.MOST_TEXT, len(content) / 1e6, "MB when unpacked", path)
    return content


def decoded(path: Path, given: str | None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    import chardet

    content = _unpacked(path)
    charset = given or (
        chardet.detect(
            content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1
        )["encoding"]
        or "utf-8"
    )
    try:
        text = content.decode(charset)
    except (LookupError, UnicodeError) as error:
        raise ValueError(
            f"{path} can't be read as {charset} text ({error}). If it is text, "
            f"{_REMEDY}."
        ) from error
    if "\0" in text:
        raise ValueError(
            f"{path} has zero bytes, unlike {charset} text. Save it as CSV again, or "
            "name its encoding, as in --charset utf-16-le."
        )
    if not given and "1252" in charset:
        if word := _GARBLED.search(text):
            raise ValueError(
                f"{path} is neither Unicode nor Western text, as which it reads "
                f"{quoted(word[0])}. Save it as UTF-8, or {_REMEDY}."
            )
        if word := _FOREIGN_WORD.search(text):
            warnings.warn(
                f"{path} is read as Western text, as in {quoted(word[0])}. If that is "
                f"wrong, {_REMEDY}.",
                stacklevel=1,
            )
    return text.lstrip("\ufeff").rstrip("\x1a"), charset
