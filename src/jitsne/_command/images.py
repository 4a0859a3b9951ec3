"""Images as the command's input: a column of paths, or a folder."""

import os
from contextlib import suppress
from pathlib import Path

from .._table import Column, Role, Table
from .._table.cells import natural_key, texts_of
from .._table.choosing import FILE
from .._table.frames import typed_column
from .._table.names import places, quoted
from .receipts import is_signed

# Some of these can't be read. Their rows get a note, and don't just vanish.
_ENDINGS = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".gif",
    ".webp",
    ".bmp",
    ".tif",
    ".tiff",
    ".heic",
    ".avif",
)
PATHS = "file"


def images_in(folder: Path) -> list[Path]:
    """In all its subfolders, without the pictures of earlier maps."""
    files = [
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in _ENDINGS
        and not is_signed(file)
        and not any(
            part.startswith((".", "__MACOSX"))
            for part in file.relative_to(folder).parts
        )
    ]
    return sorted(files, key=lambda file: natural_key(str(file)))


def table_of_folders(folders: list[Path]) -> Table | None:
    """Each image's path, and its subfolder as its label. None without images."""
    files = [file for folder in folders for file in images_in(folder)]
    if not files:
        return None
    top = Path(os.path.commonpath([os.path.abspath(folder) for folder in folders]))
    labels = [
        Path(os.path.abspath(file)).parent.relative_to(top).as_posix().removeprefix(".")
        for file in files
    ]
    columns: list[Column] = [
        typed_column(PATHS, [file.as_posix() for file in files]).having(
            role=Role.ID, aside=FILE
        )
    ]
    if any(labels):
        columns.append(typed_column("label", labels).having(role=Role.CLASS))
    return Table(columns, notes=["images"])


def column_of_paths(table: Table, name: str) -> Column:
    columns = table.written
    return columns[places([name], [column.name for column in columns])[0]]


def image_paths(table: Table, name: str, folder: Path) -> list[Path]:
    column = column_of_paths(table, name)
    # Windows writes backslashes, which other systems take for letters.
    texts = [text.strip().replace("\\", "/") for text in texts_of(column.cells)]
    paths = [folder / text for text in texts]
    if not any(map(os.path.isfile, paths)):
        raise ValueError(
            f"The column {quoted(column.name)} names no file, as in "
            f"{quoted(texts[0])}. Pass --images a column of paths from "
            f"{folder.absolute()}. Nothing is fetched from a network, and a column of "
            "images needs no flag."
        )
    with suppress(ImportError):  # Without a page, no image is read.
        from .._table.opening import image_of

        if not any(image_of(path, "RGB", 1) for path in paths):
            raise ValueError(
                f"No file of the column {quoted(column.name)} is an image. Pass "
                "--images a column of PNG, JPEG, GIF, WebP, BMP or TIFF files."
            )
    return paths
