"""The distances that the scan of tiles can measure, each as a part of that one scan.

A point is a row of 32-bit words. A distance says how one word adds to a total, and how
the total becomes the distance. Compiled code calls `add_word` and `finish`, whose
formulas numba picks by the distance's class.
"""

from typing import Any, NamedTuple

from numba.extending import overload

from .._runtime.jit import INLINE_FLAGS
from .._runtime.simd import Vector, differing_bits, magnitude, maximum


class Distance(NamedTuple):
    # The words at the end of a point that only `finish` reads: none or one.
    trailing_words: int = 0


class _Squares(Distance):
    """sum (x - q)^2."""


class _Magnitudes(Distance):
    """sum |x - q|."""


class _LargestGap(Distance):
    """max |x - q|."""


class _DifferingBits(Distance):
    """The number d of bits that differ. A trailing word counts the bits that are set."""


class _Jaccard(Distance):
    """d over the number of bits that either point has set, which is (a + b + d) / 2."""


SQUARES, MAGNITUDES, LARGEST_GAP = _Squares(), _Magnitudes(), _LargestGap()
DIFFERING_BITS, JACCARD = _DifferingBits(1), _Jaccard(1)


def add_word(distance: Distance, total: Vector, words: Vector, word: float) -> Vector:
    """`total`, after comparing one word of a tile's rows with that of a query."""
    raise TypeError("add_word can only be called from a kernel")


def finish(distance: Distance, total: Vector, words: Vector, word: float) -> Vector:
    """The distances, given the last word of the rows and of the query.

    Every word of the rows that pad a tile is infinite. Their distance must come out as
    infinity or NaN, so that no query takes them.
    """
    raise TypeError("finish can only be called from a kernel")


def _add_square(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    gap = words - word
    return total + gap * gap


def _add_magnitude(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    return total + magnitude(words - word)


def _keep_largest(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    return maximum(total, magnitude(words - word))


def _add_bits(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    return total + differing_bits(words, word)


def _as_it_is(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    return total


def _finish_bits(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    return total + 0 * words


def _finish_jaccard(distance: Any, total: Vector, words: Vector, word: Any) -> Vector:
    # Two empty rows have no bit to divide by, and a distance of 0.
    return 2 * total / maximum(words + word + total, 1) + 0 * words


_FORMULAS = {
    _Squares: (_add_square, _as_it_is),
    _Magnitudes: (_add_magnitude, _as_it_is),
    _LargestGap: (_keep_largest, _as_it_is),
    _DifferingBits: (_add_bits, _finish_bits),
    _Jaccard: (_add_bits, _finish_jaccard),
}


@overload(add_word, jit_options=INLINE_FLAGS)
def _choose_sum(distance: Any, total: Vector, words: Vector, word: Any) -> Any:
    return _FORMULAS[distance.instance_class][0]


@overload(finish, jit_options=INLINE_FLAGS)
def _choose_end(distance: Any, total: Vector, words: Vector, word: Any) -> Any:
    return _FORMULAS[distance.instance_class][1]
