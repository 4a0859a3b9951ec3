"""A cell that holds or names an image, as Pillow's. Nothing is fetched."""

import base64
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from .images import ENCODED, is_image

# Pillow would hand some other formats to outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


def brightness_range(cells: list[Any]) -> tuple[float, float]:
    """Of the arrays that aren't bytes, so that one scale serves them all."""
    arrays = [c for c in cells[:1000] if isinstance(c, np.ndarray) and c.size]
    values = np.ma.masked_invalid(np.concatenate([[0.0], *map(np.ravel, arrays)]))
    return float(values.min()), float(values.max())


def content_of(cell: Any) -> bytes:
    """The bytes of the file that it holds or names, or none."""
    if isinstance(cell, Mapping):
        cell = cell.get("bytes")
    try:
        if isinstance(cell, str) and (start := ENCODED.match(cell)):
            return base64.b64decode(cell[start.end() :])
        if isinstance(cell, str | os.PathLike) and Path(cell).is_file():
            return Path(cell).read_bytes()
    except (OSError, ValueError):
        return b""
    return cell if isinstance(cell, bytes) else b""


def _opened(cell: Any, low: float, high: float) -> Image.Image:
    if isinstance(cell, Image.Image):
        return cell
    if isinstance(cell, np.ndarray) and is_image(cell):
        if cell.dtype != np.uint8:
            shares = np.nan_to_num((cell.astype(float) - low) / (high - low or 1))
            cell = np.rint(255 * shares.clip(0, 1)).astype(np.uint8)
        return Image.fromarray(cell[..., 0] if cell.shape[2:] == (1,) else cell)
    return Image.open(io.BytesIO(content_of(cell)), formats=_FORMATS)


def image_of(
    cell: Any,
    mode: str,
    side: int | None = None,
    brightness: tuple[float, float] = (0, 1),
) -> Any:
    """Upright, and within the side if there is one. It is None if it can't be read."""
    try:
        image = _opened(cell, *brightness)
        if side and image is not cell:
            image.draft(None, (side, side))  # A JPEG then decodes only what is needed.
        image = ImageOps.exif_transpose(image) or image
        if image.mode.startswith(("I", "F")):  # Converting would clip it to white.
            values = np.asarray(image)
            image = _opened(values, *brightness_range([values]))
        if mode == "RGB" and image.has_transparency_data:
            # Clear pixels are mostly black, so a black drawing would vanish.
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = image.convert(mode)
        if side:
            image.thumbnail((side, side))
    except (OSError, ValueError, KeyError, SyntaxError, Image.DecompressionBombError):
        return None
    return image
