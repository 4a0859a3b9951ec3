"""The distances that the kernel of `stores/tiles.py` can measure.

A distance turns a point into a row of 32-bit words. It says how one word adds to a
total, and how the total becomes the distance. Compiled code calls `add_word` and
`finish`, whose formulas numba picks by the distance's class.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba.extending import overload

from .._runtime.jit import INLINE_FLAGS, inline
from .._runtime.simd import (
    LANES,
    Vector,
    add_byte_products,
    differing_bits,
    dot_product,
    load,
    magnitude,
    maximum,
    sqrt,
    zeros,
)
from .._runtime.types import Floats
from .codes import CODE_SUMS, ERROR, NORM, STEP, bit_words, byte_words

# One item for each vector of a tile's rows. It is a tuple so that numba knows its
# length when compiling. Two vectors times four queries make eight independent sums,
# which keep the arithmetic units busy and still fit in the registers.
TILE = (0, 1)
TILE_ROWS = len(TILE) * LANES

# Where the trailing words start: in the tiles' flat values, and in a query's row.
TileTails: TypeAlias = tuple[Floats, int]
QueryTail: TypeAlias = tuple[Floats, int, np.uint64]


class Distance(NamedTuple):
    # The words at the end of a point that only `finish` reads.
    trailing_words: int = 0

    def words(self, points: Floats, is_query: bool) -> Floats:
        return points


class _Squares(Distance):
    """sum (x - q)^2."""


class _Magnitudes(Distance):
    """sum |x - q|."""


class _LargestGap(Distance):
    """max |x - q|."""


class _DifferingBits(Distance):
    """The number d of bits that differ."""

    def words(self, points: Floats, is_query: bool) -> Floats:
        return bit_words(points)


class _Jaccard(_DifferingBits):
    """d over the number of bits that either point has set, which is (a + b + d) / 2."""


class _ByteSquares(Distance):
    """sum (x - q)^2 of the points after rounding them to bytes."""

    def words(self, points: Floats, is_query: bool) -> Floats:
        return byte_words(points, is_query)


class _ByteBound(_ByteSquares):
    """A lower bound on sum (x - q)^2, from the bytes and their quantisation errors."""


SQUARES, MAGNITUDES, LARGEST_GAP = _Squares(), _Magnitudes(), _LargestGap()
DIFFERING_BITS, JACCARD = _DifferingBits(1), _Jaccard(1)
BYTE_SQUARES, BYTE_BOUND = _ByteSquares(4), _ByteBound(4)


def add_word(distance: Distance, total: Vector, words: Vector, word: float) -> Vector:
    """`total`, after comparing one word of a tile's rows with that of a query."""
    raise TypeError("add_word can only be called from a kernel")


def finish(
    distance: Distance, total: Vector, tails: TileTails, tail: QueryTail
) -> Vector:
    """The distances, given the trailing words of the tile's rows and of the query.

    Every word of the rows that pad a tile is infinite. Their distance must come out as
    infinity or NaN, so that no query takes them.
    """
    raise TypeError("finish can only be called from a kernel")


@inline
def _theirs(tails: TileTails, word: int) -> Vector:
    return load(tails[0], tails[1] + word * TILE_ROWS, TILE)


@inline
def _own(tail: QueryTail, word: int) -> np.float32:
    return tail[0][tail[1], tail[2] + np.uint64(word)]


@inline
def jaccard(differing: Any, counts: Any) -> Any:
    """From the bits that differ, and the sum of the two points' numbers of set bits."""
    # Two empty rows have no bit to divide by, and a distance of 0.
    return 2 * differing / (counts + differing + 1e-30)


def _add_square(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    gap = words - word
    return total + gap * gap


def _add_magnitude(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    return total + magnitude(words - word)


def _keep_largest(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    return maximum(total, magnitude(words - word))


def _add_bits(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    return total + differing_bits(words, word)


def _add_bytes(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    return add_byte_products(total, words, word)


def _as_it_is(
    distance: Any, total: Vector, tails: TileTails, tail: QueryTail
) -> Vector:
    return total


def _finish_bits(
    distance: Any, total: Vector, tails: TileTails, tail: QueryTail
) -> Vector:
    return total + 0 * _theirs(tails, 0)


def _finish_jaccard(
    distance: Any, total: Vector, tails: TileTails, tail: QueryTail
) -> Any:
    counts = _theirs(tails, 0)
    return jaccard(total, counts + _own(tail, 0)) + 0 * counts


@inline
def _rounded_squares(total: Vector, tails: TileTails, tail: QueryTail) -> Vector:
    steps = _theirs(tails, STEP) * (2 * _own(tail, STEP))
    norms = _theirs(tails, NORM) + _own(tail, NORM)
    # Shrinking the norms by their rounding error puts copies at exactly zero.
    squares = norms * (1 - 1e-6) - steps * dot_product(total, _own(tail, CODE_SUMS))
    return maximum(zeros(TILE), squares)


def _finish_bytes(
    distance: Any, total: Vector, tails: TileTails, tail: QueryTail
) -> Vector:
    return _rounded_squares(total, tails, tail)


def _finish_bound(
    distance: Any, total: Vector, tails: TileTails, tail: QueryTail
) -> Vector:
    errors = _theirs(tails, ERROR) + _own(tail, ERROR)
    least = maximum(zeros(TILE), sqrt(_rounded_squares(total, tails, tail)) - errors)
    return least * least


_FORMULAS = {
    _Squares: (_add_square, _as_it_is),
    _Magnitudes: (_add_magnitude, _as_it_is),
    _LargestGap: (_keep_largest, _as_it_is),
    _DifferingBits: (_add_bits, _finish_bits),
    _Jaccard: (_add_bits, _finish_jaccard),
    _ByteSquares: (_add_bytes, _finish_bytes),
    _ByteBound: (_add_bytes, _finish_bound),
}


@overload(add_word, jit_options=INLINE_FLAGS)
def _choose_sum(distance: Any, total: Vector, words: Vector, word: Any) -> Any:
    return _FORMULAS[distance.instance_class][0]


@overload(finish, jit_options=INLINE_FLAGS)
def _choose_end(distance: Any, total: Vector, tails: TileTails, tail: QueryTail) -> Any:
    return _FORMULAS[distance.instance_class][1]
