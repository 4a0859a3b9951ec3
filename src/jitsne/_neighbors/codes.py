"""Turns points into the 32-bit words that the scans of bits and of bytes compare."""

import math

import numpy as np

from .._runtime.jit import inline, kernel
from .._runtime.simd import (
    CODE_OFFSET,
    LANES,
    LARGEST_HALF,
    item,
    load,
    magnitude,
    maximum,
    zeros,
)
from .._runtime.types import Floats, Integers

# The most columns that `byte_words` takes. With more, rounding errors alone could use
# up most of the length that a row's codes may have.
MOST_BYTES = 1 << 15
# This share of a point's length is added to its quantisation error, so that the bound
# on a distance holds despite float32's rounding. A guess.
_ROUNDING = 1e-4
# Quantisation errors are rounded up to multiples of step / _ERROR_UNITS. The squares of
# MOST_BYTES such errors must fit in an int32.
_ERROR_UNITS = 256

# The positions of the four words that follow a point's codes.
STEP, NORM, CODE_SUMS, ERROR = range(4)


def bit_words(points: Floats) -> Floats:
    """Each point's bits, in the bytes of float32 words, and then their number."""
    bits = points != 0
    packed = np.packbits(bits, axis=1)
    words = np.zeros((len(bits), -(-bits.shape[1] // 32) + 1), np.float32)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    words[:, -1] = np.count_nonzero(bits, axis=1)
    return words


def byte_words(points: Floats, is_query: bool) -> Floats:
    """Scalar quantisation: each point as int8 codes times a step of its own.

    The last four words hold the step, the squared length of the quantised point, the
    sums that `dot_product` needs, and the quantisation error.
    """
    n_words = -(-points.shape[1] // 4)
    words = np.zeros((len(points), n_words + 4), np.float32)
    # Half a dot product is at most the product of two halves' lengths, and rounding
    # adds at most 0.5 to each of a half's values.
    longest = math.sqrt(LARGEST_HALF) - 0.5 * math.sqrt(2 * n_words) - 0.01
    views = words, words.view(np.int8), words.view(np.int16)
    _encode(np.ascontiguousarray(points), longest, CODE_OFFSET * (not is_query), *views)
    return words


@inline
def _step(point: Floats, longest: float) -> np.float32:
    """The least step that keeps each code, and each half's length, within its limit."""
    whole = len(point) // LANES * LANES
    squares = peaks = zeros((0,))
    for at in range(0, whole, LANES):
        values = load(point, at, (0,))
        squares, peaks = squares + values * values, maximum(peaks, magnitude(values))
    first = both = peak = 0.0
    for at in range(whole - LANES, len(point)):
        if at < whole:
            square, size = item(squares, at % LANES), item(peaks, at % LANES)
        else:
            square, size = point[at] * point[at], abs(point[at])
        first, both, peak = (
            first + square * (at % 4 < 2),
            both + square,
            max(peak, size),
        )
    length = math.sqrt(max(first, both - first))
    # Below a step of 1e-18 the squares underflow, and `length` can't be trusted.
    return np.float32(max(length / longest, peak / (CODE_OFFSET - 1), 1e-18))


@kernel
def _encode(
    points: Floats,
    longest: float,
    offset: int,
    words: Floats,
    as_bytes: Integers,
    as_shorts: Integers,
) -> None:
    """Write the codes plus `offset`, and the four last words, through three views."""
    end = words.shape[1] - 4
    for row in range(len(points)):
        point, codes, step = points[row], as_bytes[row], _step(points[row], longest)
        inverse = np.float32(1) / step
        # The sums are of integers, which the compiler may add in vectors.
        norm = total = second = errors = np.int32(0)
        for at in range(np.uint64(len(point))):
            scaled = point[at] * inverse
            rounded = np.rint(scaled)
            code = np.int32(rounded)
            error = np.int32(
                abs(scaled - rounded) * np.float32(_ERROR_UNITS) + np.float32(1)
            )
            codes[at] = code + offset
            norm, errors = (
                np.int32(norm + code * code),
                np.int32(errors + error * error),
            )
            total = np.int32(total + code)
            second = np.int32(second + (code if at & np.uint64(2) else 0))
        words[row, end + STEP], words[row, end + NORM] = step, step * step * norm
        as_shorts[row, 2 * (end + CODE_SUMS)] = total - second
        as_shorts[row, 2 * (end + CODE_SUMS) + 1] = second
        moved = math.sqrt(errors) / _ERROR_UNITS + _ROUNDING * math.sqrt(norm)
        words[row, end + ERROR] = step * moved
