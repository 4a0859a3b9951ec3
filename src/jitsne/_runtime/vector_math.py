"""Logarithm and exponential of a SIMD vector, to float32 precision.

They are written as series because LLVM's own versions would call the C library once
for each element.
"""

import math

from .jit import inline
from .simd import Vector, exponent_of, maximum, power_of_two, rint

# The factor between base-2 exponents and natural logarithms.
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
    # With 1 + x = 2^e (1 + r), the result is e log(2) + log1p(r). The remainder r is
    # computed from x itself, because 1 + x has lost the digits of a tiny x.
    exponent = exponent_of(1 + x)
    shrink = power_of_two(0 - exponent)
    return exponent * _LOG_2 + log1p(x * shrink + (shrink - 1))


@inline
def exp(x: Vector) -> Vector:
    """e^x for x <= 0, as 2^m e^r with a Taylor series for the small remainder r.

    x is clipped at -60, because arithmetic on subnormal floats is slow.
    """
    x = maximum(x, -60)
    whole = rint(x * (1 / _LOG_2))
    r = x - whole * _LOG_2
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720))
    return power_of_two(whole) * (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * tail))))
