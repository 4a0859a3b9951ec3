"""Explicit vectors for kernels. Every intrinsic of the package is here.

A `Vector` is a small float32 matrix held in registers: a few rows of `LANES`
values. `+ - * /` work on it as in NumPy, a scalar or a single row being
broadcast. It lowers to LLVM's portable vector types, so it runs on any CPU.
Lanes never mix except in `sum_lanes`, so a result doesn't depend on its lane.
"""

from .atomics import exchange, reread
from .bytes import CODE_OFFSET, LARGEST_HALF, add_byte_products, dot_product
from .loads import (
    broadcast_point,
    gather_points,
    load,
    load_points,
)
from .operations import (
    bits_below,
    differing_bits,
    exponent_of,
    item,
    lanes_before,
    lowest_bit,
    magnitude,
    maximum,
    power_of_two,
    rint,
    sqrt,
    sum_lanes,
    sum_rows,
    without_lane,
)
from .vector import LANES, Vector, zeros

__all__ = [
    "CODE_OFFSET",
    "LANES",
    "LARGEST_HALF",
    "Vector",
    "add_byte_products",
    "bits_below",
    "broadcast_point",
    "differing_bits",
    "dot_product",
    "exchange",
    "exponent_of",
    "gather_points",
    "item",
    "lanes_before",
    "load",
    "load_points",
    "lowest_bit",
    "magnitude",
    "maximum",
    "power_of_two",
    "reread",
    "rint",
    "sqrt",
    "sum_lanes",
    "sum_rows",
    "without_lane",
    "zeros",
]
