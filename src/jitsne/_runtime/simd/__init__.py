"""Explicit vectors for kernels. Every intrinsic of the package is here.

A `Vector` is a small float32 matrix held in registers: a few rows of `LANES`
values. `+ - * /` work on it as in NumPy, a scalar or a single row being
broadcast. It lowers to LLVM's portable vector types, so it runs on any CPU.
Arithmetic never mixes lanes, so a result doesn't depend on its lane.
"""

from .atomics import claim, exchange, fetch_and_add, reread, rest
from .bytes import CODE_OFFSET, LARGEST_HALF, add_byte_products, dot_product
from .calls import Chunk, span_of
from .grids import add_blocks, evens_and_odds, interleaved, read_blocks
from .keys import KEY_BLOCK, bits_of, from_bits, has_key, insert_key
from .loads import (
    broadcast_point,
    gather_points,
    load,
    load_points,
    load_shifted,
    store,
    store_bytes,
)
from .operations import (
    bits_below,
    count_bits,
    differing_bits,
    exponent_of,
    floor,
    item,
    lanes_before,
    lowest_bit,
    magnitude,
    maximum,
    minimum,
    power_of_two,
    rint,
    rows_of,
    sqrt,
    stacked,
    sum_lanes,
    sum_rows,
    without_lane,
)
from .vector import LANES, Vector, zeros

__all__ = [
    "CODE_OFFSET",
    "KEY_BLOCK",
    "LANES",
    "LARGEST_HALF",
    "Chunk",
    "Vector",
    "add_blocks",
    "add_byte_products",
    "bits_below",
    "bits_of",
    "broadcast_point",
    "claim",
    "count_bits",
    "differing_bits",
    "dot_product",
    "evens_and_odds",
    "exchange",
    "exponent_of",
    "fetch_and_add",
    "floor",
    "from_bits",
    "gather_points",
    "has_key",
    "insert_key",
    "interleaved",
    "item",
    "lanes_before",
    "load",
    "load_points",
    "load_shifted",
    "lowest_bit",
    "magnitude",
    "maximum",
    "minimum",
    "power_of_two",
    "read_blocks",
    "reread",
    "rest",
    "rint",
    "rows_of",
    "span_of",
    "sqrt",
    "stacked",
    "store",
    "store_bytes",
    "sum_lanes",
    "sum_rows",
    "without_lane",
    "zeros",
]
