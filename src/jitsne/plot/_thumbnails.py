"""A column of images as a page's sheets of thumbnails. Nothing is fetched."""

import base64
import io
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from .._table.images import ENCODED, is_image

# The most bytes of all sheets in a page.
MOST_BYTES = 30_000_000
# A thumbnail's side in pixels, by the most rows for which photographs then fit those.
_SIDES = {8000: 96, 18_000: 64, 32_000: 48}
_LEAST_SIDE = 32
# The thumbnails along each side of a sheet.
_ACROSS = 16
# Pillow would hand some other formats to outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


def _brightness_range(cells: list[Any]) -> tuple[float, float]:
    """Of the arrays that aren't bytes, so that one scale serves them all."""
    arrays = [c for c in cells[:1000] if isinstance(c, np.ndarray) and c.size]
    values = np.ma.masked_invalid(np.concatenate([[0.0], *map(np.ravel, arrays)]))
    return float(values.min()), float(values.max())


def _opened(cell: Any, low: float, high: float) -> Image.Image:
    if isinstance(cell, Mapping):
        cell = cell["bytes"]
    if isinstance(cell, Image.Image):
        return cell
    if isinstance(cell, np.ndarray) and is_image(cell):
        if cell.dtype != np.uint8:
            shares = np.nan_to_num((cell.astype(float) - low) / (high - low or 1))
            cell = np.rint(255 * shares.clip(0, 1)).astype(np.uint8)
        return Image.fromarray(cell[..., 0] if cell.shape[2:] == (1,) else cell)
    if isinstance(cell, str) and (start := ENCODED.match(cell)):
        cell = base64.b64decode(cell[start.end() :])
    if isinstance(cell, bytes):
        return Image.open(io.BytesIO(cell), formats=_FORMATS)
    if isinstance(cell, str | os.PathLike) and Path(cell).is_file():
        return Image.open(io.BytesIO(Path(cell).read_bytes()), formats=_FORMATS)
    raise ValueError("no image")


def _thumbnail(cell: Any, side: int, brightness: tuple[float, float]) -> Any:
    """An RGBA image that fits the side, or None if the cell has none to read."""
    try:
        image = _opened(cell, *brightness)
        if image is not cell:
            image.draft(None, (side, side))  # A JPEG then decodes only what is needed.
        image = ImageOps.exif_transpose(image) or image
        if image.mode.startswith(("I", "F")):  # Converting would clip it to white.
            values = np.asarray(image)
            image = _opened(values, *_brightness_range([values]))
        image = image.convert("RGBA")
        image.thumbnail((side, side))
    except (OSError, ValueError, KeyError, SyntaxError, Image.DecompressionBombError):
        return None
    return image


def is_readable(cell: Any) -> bool:
    return _thumbnail(cell, _LEAST_SIDE, (0, 1)) is not None


def _sheet(images: list[Any], side: int) -> str:
    sheet = Image.new("RGB", (side * _ACROSS,) * 2, "white")
    for place, image in enumerate(images):
        if image:
            top, left = divmod(place, _ACROSS)
            image = ImageOps.contain(image, (side, side))
            corner = np.multiply((left, top), side) + np.subtract(side, image.size) // 2
            sheet.paste(image, tuple(corner.tolist()), image)
    # JPEG would blur tiny images, such as digits, into each other.
    kind, file = "png" if side < _LEAST_SIDE else "jpeg", io.BytesIO()
    sheet.save(file, kind, quality=80)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def thumbnails(cells: list[Any], notes: list[str]) -> dict[str, Any] | None:
    """The sheets for the page's script. It adds to `notes` what they lack."""
    brightness, step = _brightness_range(cells), _ACROSS**2
    side = next((s for most, s in _SIDES.items() if len(cells) <= most), _LEAST_SIDE)
    tried = (_thumbnail(c, side, brightness) for c in cells[:: len(cells) // 32 + 1])
    side = max((max(image.size) for image in tried if image), default=side)
    sheets: list[str] = []
    lacking: list[int] = []
    for start in range(0, len(cells), step):
        images = [
            _thumbnail(cell, side, brightness) for cell in cells[start : start + step]
        ]
        sheet = _sheet(images, side)
        if sum(map(len, sheets)) + len(sheet) > MOST_BYTES:
            notes.append(
                f"To stay light, it has the images of the first {start:,} rows."
            )
            break
        sheets.append(sheet)
        lacking += [start + i for i, image in enumerate(images) if not image]
    if len(lacking) == len(cells):
        return None
    if lacking:
        notes.append(f"{len(lacking):,} of its rows have no image that could be read.")
        warnings.warn(f"The page is made, but {notes[-1]}", stacklevel=4)
    return {"sheets": sheets, "across": _ACROSS, "side": side, "lacking": lacking}
