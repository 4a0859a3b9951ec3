"""Turns points into the 32-bit words that the scans of bits and of bytes compare."""

import math

import numpy as np

from .._runtime.jit import inline, kernel
from .._runtime.simd import (
    CODE_OFFSET,
    LANES,
    LARGEST_HALF,
    Vector,
    item,
    load,
    magnitude,
    maximum,
    rint,
    stacked,
    store_bytes,
    sum_lanes,
    zeros,
)
from .._runtime.types import Floats, Integers

# The most columns that `byte_words` takes. With more, rounding errors alone could use
# up most of the length that a row's codes may have.
MOST_BYTES = 1 << 15
# This share of a point's length is added to its quantisation error, so that the bound
# on a distance holds despite float32's rounding. A guess.
_ROUNDING = 1e-4
# Of a word's four codes, the first two belong to one half of a dot product.
_IN_FIRST_HALF = np.resize(np.array([1, 1, 0, 0], np.float32), LANES)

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
    offset, rest = CODE_OFFSET * (not is_query), np.zeros(LANES, np.float32)
    _encode(np.ascontiguousarray(points), longest, offset, _IN_FIRST_HALF, rest, *views)
    return words


@inline
def _values(point: Floats, at: int, rest: Floats) -> Vector:
    """`rest` holds the values after the point's last whole vector, and zeros."""
    return load(point, at, (0,)) if at + LANES <= len(point) else load(rest, 0, (0,))


@kernel
def _encode(
    points: Floats,
    longest: float,
    offset: int,
    in_first_half: Floats,
    rest: Floats,
    words: Floats,
    as_bytes: Integers,
    as_shorts: Integers,
) -> None:
    """Write the codes plus `offset`, and the four last words, through three views."""
    end, width = words.shape[1] - 4, points.shape[1]
    is_first = load(in_first_half, 0, (0,))
    for row in range(len(points)):
        point, squares = points[row], zeros((0,))
        peaks = sums = norms = errors = squares
        for at in range(width % LANES):
            rest[at] = point[width - width % LANES + at]
        for at in range(0, width, LANES):
            values = _values(point, at, rest)
            squares, peaks = (
                squares + values * values,
                maximum(peaks, magnitude(values)),
            )
        # The step is the least that keeps each code, and each half's length, within its
        # limit. Below 1e-18 the squares underflow, and the length can't be trusted.
        first, second = sum_lanes(
            stacked((squares * is_first, squares * (1 - is_first)))
        )
        least = max(math.sqrt(max(first, second)) / longest, 1e-18)
        for lane in range(LANES):
            least = max(least, item(peaks, lane) * (1 / (CODE_OFFSET - 1)))
        step = np.float32(least)
        for at in range(0, width, LANES):
            scaled = _values(point, at, rest) * (np.float32(1) / step)
            codes = rint(scaled)
            store_bytes(as_bytes, row * as_bytes.shape[1] + at, codes + offset)
            # Sums of codes are whole numbers, and small enough to be exact.
            sums, norms = sums + codes, norms + codes * codes
            errors += (scaled - codes) * (scaled - codes)
        first, both, norm, error = sum_lanes(
            stacked((sums * is_first, sums, norms, errors))
        )
        words[row, end + STEP], words[row, end + NORM] = step, step * step * norm
        as_shorts[row, 2 * (end + CODE_SUMS)] = first
        as_shorts[row, 2 * (end + CODE_SUMS) + 1] = both - first
        moved = (1 + _ROUNDING) * math.sqrt(error) + _ROUNDING * math.sqrt(norm)
        words[row, end + ERROR] = step * moved
