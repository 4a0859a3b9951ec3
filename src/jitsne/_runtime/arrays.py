"""Arrays that start on a cache line, or whose memory returns to the system."""

import math
from typing import Any

import numpy as np

# glibc's malloc may keep freed blocks of up to 32 MiB. A longer one goes back to the
# system at once, and its untouched pages cost nothing.
_RETURNED_BYTES = 33 << 20
# Below this size, what the library keeps is too little to matter.
_SMALL_BYTES = 8 << 20
_LINE_BYTES = 64


def aligned_array(shape: tuple[int, ...], dtype: type) -> Any:
    """A `passing_array` in which no vector straddles two cache lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = passing_array((size + _LINE_BYTES,), np.uint8)
    start = -room.ctypes.data % _LINE_BYTES
    return room[start : start + size].view(dtype).reshape(shape)


def passing_array(shape: tuple[int, ...], dtype: type) -> Any:
    """`np.empty`, for an array whose memory the system gets back when it is freed."""
    size, itemsize = math.prod(shape), np.dtype(dtype).itemsize
    if size * itemsize < _SMALL_BYTES:
        return np.empty(shape, dtype)
    return np.empty(max(size, _RETURNED_BYTES // itemsize), dtype)[:size].reshape(shape)
