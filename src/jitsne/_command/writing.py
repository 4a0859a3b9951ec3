"""Writing the command's files: all of them, or none."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .source import Source, unused_name

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r" *(-|-[0-9.,]+([eE][+-]?[0-9]+)? ?%?) *")
# A spreadsheet may split at any of these, and so find a formula within a cell.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
# The rows that are turned into text at once. Fewer are slower, and more take memory.
_ROWS_AT_ONCE = 10_000
# What only our own tables and pages have near their start.
_OUR_MARKS = {".csv": b"tsne0", ".html": b"<title>t-SNE map</title>"}


def output_paths(stem: str, suffixes: list[str], inputs: list[Path]) -> list[Path]:
    """The files to write. What would fail after the fit is refused now."""
    paths = [Path(stem + suffix) for suffix in suffixes]
    folder = paths[0].parent
    if not folder.is_dir():
        raise ValueError(f"There is no folder {folder}. Change --output.")
    if not os.access(folder, os.W_OK):
        raise ValueError(f"The folder {folder} can't be written to. Change --output.")
    for path in filter(Path.exists, paths):
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Change --output.")
        for source in filter(Path.exists, inputs):
            if path.samefile(source):
                raise ValueError(f"The map would overwrite {source}. Change --output.")
    return paths


def is_someone_elses(path: Path) -> bool:
    """Whether a table or a page is there that this command didn't write."""
    if path.suffix not in _OUR_MARKS or not path.exists():
        return False
    with path.open("rb") as file:
        return _OUR_MARKS[path.suffix] not in file.read(2**22)


def write_all(writers: dict[Path, Callable[[Path], Any]]) -> None:
    """Write each file under another name, and rename them once all are whole."""
    folder = next(iter(writers)).parent
    with TemporaryDirectory(prefix=".jitsne-", dir=folder) as drafts:
        for path, write in writers.items():
            write(Path(drafts, path.name))
        for path in writers:
            os.replace(Path(drafts, path.name), path)


def _field(text: str) -> str:
    """A CSV field that a spreadsheet won't run as a formula."""
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _fields(cells: Any) -> list[str]:
    if cells.ndim == 2:
        return [_field(f"[{', '.join(vector.astype(str))}]") for vector in cells]
    if cells.dtype.kind == "f":
        return np.where(np.isnan(cells), "", cells.astype(str)).tolist()
    return [_field(str(cell)) for cell in cells]


def write_table(path: Path, source: Source, Y: Any) -> None:
    """Write the input's columns, and then the coordinates."""
    axes = [(f"tsne{i}", axis) for i, axis in enumerate(Y.T)]
    taken = {name for name, _ in source.written + axes}
    columns = [
        (unused_name(name, taken) if name in dict(axes) else name, cells)
        for name, cells in source.written
    ] + axes
    texts = [[name for name, _ in columns]]
    texts += [cells for _, cells in columns if cells.dtype.kind in "OU"]
    # Excel needs the byte-order mark to read anything beyond ASCII.
    is_ascii = all("".join(cells).isascii() for cells in texts)
    encoding = "utf-8" if is_ascii else "utf-8-sig"
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        file.write(",".join(_field(name) for name, _ in columns) + "\n")
        for start in range(0, len(Y), _ROWS_AT_ONCE):
            part = [
                _fields(cells[start : start + _ROWS_AT_ONCE]) for _, cells in columns
            ]
            file.writelines(",".join(row) + "\n" for row in zip(*part, strict=True))


def write_picture(path: Path, source: Source, Y: Any, title: str) -> None:
    from matplotlib import pyplot

    from ..plot import scatter

    pyplot.switch_backend("agg")  # A file needs no display.
    figure: Any = scatter(Y[:, :3], source.labels, title=title).figure
    figure.savefig(path, dpi=150)
    pyplot.close(figure)


def write_page(path: Path, source: Source, Y: Any, title: str) -> None:
    from ..plot import explore

    explore(Y[:, :3], source.shown, color=source.color, title=title).save(path)
