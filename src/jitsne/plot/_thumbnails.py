"""A column of images as a page's sheets of thumbnails. Nothing is fetched."""

import base64
import io
import warnings
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from .._table.opening import brightness_range, image_of

# The most bytes of all sheets in a page.
MOST_BYTES = 30_000_000
# A thumbnail's side in pixels, by the most rows for which photographs then fit those.
_SIDES = {8000: 96, 18_000: 64, 32_000: 48}
_LEAST_SIDE = 32
# The thumbnails along each side of a sheet.
_ACROSS = 16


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
    brightness, step = brightness_range(cells), _ACROSS**2
    side = next((s for most, s in _SIDES.items() if len(cells) <= most), _LEAST_SIDE)
    tried = (
        image_of(c, "RGBA", side, brightness) for c in cells[:: len(cells) // 32 + 1]
    )
    side = max((max(image.size) for image in tried if image), default=side)
    sheets: list[str] = []
    lacking: list[int] = []
    for start in range(0, len(cells), step):
        images = [
            image_of(cell, "RGBA", side, brightness)
            for cell in cells[start : start + step]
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
