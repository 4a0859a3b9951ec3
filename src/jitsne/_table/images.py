"""Telling a cell that holds an image."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from .cells import is_missing, items_of, taken

# How PNG, JPEG, GIF and WebP files begin, as bytes and in base 64.
_BYTES = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
ENCODED = re.compile(
    r"data:image/[\w.+-]+;base64,|(?=iVBORw0KGgo|/9j/\S{40}|R0lGOD|UklGR)"
)


def is_image(cell: Any) -> bool:
    if isinstance(cell, Mapping):  # As Hugging Face's data sets store one.
        return is_image(cell.get("bytes"))
    if isinstance(cell, bytes):
        return _BYTES.match(cell) is not None
    if isinstance(cell, str):
        return ENCODED.match(cell) is not None
    if isinstance(cell, np.ndarray):
        has_channels = cell.ndim == 3 and cell.shape[2] in (1, 3, 4)
        is_grid = (cell.ndim == 2 or has_channels) and min(cell.shape[:2]) > 1
        return is_grid and cell.dtype.kind in "biuf"
    return hasattr(cell, "getbands")  # Pillow's.


def holds_images(cells: Any) -> bool:
    some = items_of(taken(cells, np.arange(0, len(cells), len(cells) // 100 + 1)))
    known = [c for c in some if not is_missing(c) and (not isinstance(c, str) or c)]
    return 2 * sum(map(is_image, known)) > len(known)
