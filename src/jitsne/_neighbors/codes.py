"""Turns points into the 32-bit words that the scans of bits and of bytes compare."""

import math

import numpy as np

from .._runtime.simd import CODE_OFFSET, LARGEST_HALF
from .._runtime.types import Floats

# The most columns that `byte_words` takes. With more, rounding alone could use up most
# of the length that a row's codes may have. A lower limit would only cost speed.
MOST_BYTES = 1 << 15
# The share of a point's length that is added to its error, for the float32 rounding of
# |x|^2 + |y|^2 - 2 x.y. With less, the bound on a distance might not hold. With more,
# an exact search must rank more candidates.
_ROUNDING = 1e-3

# The words that follow the codes of a point, by their places.
STEP, NORM, CODE_SUMS, ERROR = range(4)


def bit_words(points: Floats) -> Floats:
    """Each point's bits, in the bytes of float32 words, and then their number."""
    bits = points != 0
    packed = np.packbits(bits, axis=1)
    words = np.zeros((len(bits), -(-bits.shape[1] // 32) + 1), np.float32)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    words[:, -1] = np.count_nonzero(bits, axis=1)
    return words


def byte_words(points: Floats, is_query: bool, with_error: bool) -> Floats:
    """Each point as small whole numbers times a step of its own, in bytes.

    The four last words hold the step, the squared length of the rounded point, the sums
    that `dot_product` needs, and on request how far the rounding has moved the point.
    """
    n, n_words = len(points), -(-points.shape[1] // 4)
    values = np.zeros((n, 4 * n_words), np.float32)
    values[:, : points.shape[1]] = points
    is_first_half = np.arange(4 * n_words) % 4 < 2
    halves = np.array([is_first_half, ~is_first_half], np.float32)
    # Half a dot product is at most the product of two halves' lengths, and rounding
    # adds at most 0.5 to each of a half's values.
    longest = math.sqrt(LARGEST_HALF) - 0.5 * math.sqrt(2 * n_words) - 0.01
    lengths = np.sqrt(np.einsum("ij,hj->hi", values * values, halves).max(axis=0))
    steps = np.maximum(
        lengths / longest, np.abs(values).max(axis=1) / (CODE_OFFSET - 1)
    )
    # Squares underflow below this step, and then the lengths can't be trusted.
    steps = np.maximum(steps, np.float32(1e-18))
    values *= 1 / steps[:, None]
    codes = np.rint(values)
    words = np.zeros((n, n_words + 4), np.float32)
    as_bytes, tail = words.view(np.int8)[:, : 4 * n_words], words[:, n_words:]
    as_bytes[:] = codes
    if not is_query:
        as_bytes += CODE_OFFSET
    tail[:, STEP] = steps
    tail[:, NORM] = np.einsum("ij,ij->i", codes, codes) * steps * steps
    sums = np.einsum("ij,hj->ih", codes, halves).astype(np.int16, order="C")
    tail.view(np.int32)[:, CODE_SUMS] = sums.view(np.int32)[:, 0]
    if with_error:
        values -= codes
        errors = steps * np.sqrt(np.einsum("ij,ij->i", values, values))
        tail[:, ERROR] = errors + _ROUNDING * np.sqrt(tail[:, NORM])
    return words
