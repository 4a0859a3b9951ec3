"""Logarithm and exponential of one vector row, to float32 precision.

LLVM would call the C library once for each lane.
"""

import math

from ..._runtime.jit import inline
from ..._runtime.simd import Vector, exponent_of, maximum, power_of_two, rint

_LOG_2 = math.log(2)


@inline
def log1p(x: Vector) -> Vector:
    """log(1 + x) = 2 atanh(x / (2 + x)), by its series, for 0 <= x <= 1."""
    z = x / (2 + x)
    zz = z * z
    tail = 1 / 7 + zz * (1 / 9 + zz * (1 / 11 + zz * (1 / 13)))
    return 2 * z * (1 + zz * (1 / 3 + zz * (1 / 5 + zz * tail)))


@inline
def log_of_one_plus(x: Vector) -> Vector:
    """log(1 + x) for any x >= 0 below 1e37, with no loss where x is tiny."""
    exponent = exponent_of(1 + x)
    shrink = power_of_two(0 - exponent)
    return exponent * _LOG_2 + log1p(x * shrink + (shrink - 1))


@inline
def exp(x: Vector) -> Vector:
    """e^x for x <= 0. It stops at e^-60, clear of the slow subnormal numbers."""
    x = maximum(x, -60)
    whole = rint(x * (1 / _LOG_2))
    r = x - whole * _LOG_2
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720))
    return power_of_two(whole) * (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * tail))))
