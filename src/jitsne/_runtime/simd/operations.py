"""Masks, sums, comparisons and elementary functions of vectors."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..numba_internals import unpack_tuple
from .vector import FLOAT, INT, INT_ROW, LANES, LONG, ROW, Emitter, VectorType, lowering

_LANE_NUMBERS = INT_ROW(list(range(LANES)))


def _lane_filter(comparison: str) -> Any:
    def keep(typer: Any, vector: Any, lane: Any) -> Any:
        def emit(code: Emitter) -> Any:
            bound = code.splat(code.ir.trunc(code.integer(1), INT))
            kept = code.ir.icmp_signed(comparison, _LANE_NUMBERS, bound)
            zero = ROW([0.0] * LANES)
            return [code.ir.select(kept, row, zero) for row in code.rows(0)]

        return VectorType(getattr(vector, "rows", 1))(vector, lane), lowering(emit)

    return intrinsic(keep)


# `lanes_before(vector, lane)` is the vector with zeros from that lane on.
lanes_before = _lane_filter("<")
# `without_lane(vector, lane)` is the vector with a zero in that lane.
without_lane = _lane_filter("!=")


@intrinsic
def sum_rows(typer: Any, vector: Any) -> Any:
    """The sum of the rows, as one row."""

    def emit(code: Emitter) -> Any:
        def add(left: Any, right: Any) -> Any:
            return code.ir.fadd(left, right, flags=["contract"])

        return [reduce(add, code.rows(0))]

    return VectorType(1)(vector), lowering(emit)


@intrinsic
def sum_lanes(typer: Any, vector: Any) -> Any:
    """A tuple of each row's sum."""

    def emit(code: Emitter) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return [
            code.call(name, FLOAT, FLOAT(-0.0), row, fastmath=["reassoc"])
            for row in code.rows(0)
        ]

    return types.UniTuple(types.float32, vector.rows)(vector), lowering(emit)


@intrinsic
def item(typer: Any, vector: Any, position: Any) -> Any:
    """The value at `row * LANES + lane`."""

    def emit(code: Emitter) -> Any:
        flat = code.spill(code.values[0], FLOAT)
        return code.ir.load(code.ir.gep(flat, [code.integer(1)]))

    return types.float32(vector, position), lowering(emit)


@intrinsic
def bits_below(typer: Any, vector: Any, limit: Any) -> Any:
    """An integer whose bit `row * LANES + lane` says whether `vector < limit`."""

    def emit(code: Emitter) -> Any:
        bits = LONG(0)
        pairs = zip(code.rows(0), code.rows(1, vector.rows), strict=True)
        for number, pair in enumerate(pairs):
            mask = code.ir.bitcast(code.ir.fcmp_ordered("<", *pair), ir.IntType(LANES))
            shifted = code.ir.shl(code.ir.zext(mask, LONG), LONG(number * LANES))
            bits = code.ir.or_(bits, shifted)
        return bits

    return types.int64(vector, limit), lowering(emit)


@intrinsic
def lowest_bit(typer: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    emit = lowering(lambda code: code.ir.cttz(code.integer(0), ir.IntType(1)(1)))
    return types.int64(bits), emit


@intrinsic
def count_bits(typer: Any, bits: Any) -> Any:
    """The number of set bits."""
    return types.int64(bits), lowering(lambda code: code.ir.ctpop(code.integer(0)))


def _bound(comparison: str) -> Any:
    def choose(typer: Any, vector: Any, bound: Any) -> Any:
        def emit(code: Emitter) -> Any:
            pairs = zip(code.rows(0), code.rows(1, vector.rows), strict=True)
            compare = code.ir.fcmp_ordered
            return [code.ir.select(compare(comparison, *p), *p) for p in pairs]

        return vector(vector, bound), lowering(emit)

    return intrinsic(choose)


# `maximum(vector, bound)` and `minimum(vector, bound)` give `bound` in place of a NaN.
maximum, minimum = _bound(">"), _bound("<")


@intrinsic
def stacked(typer: Any, rows: Any) -> Any:
    """One vector from a tuple of single rows."""

    def emit(code: Emitter) -> Any:
        parts = unpack_tuple(code.ir, code.values[0])
        return [code.ir.extract_value(part, 0) for part in parts]

    return VectorType(len(rows))(rows), lowering(emit)


@intrinsic
def rows_of(typer: Any, vector: Any) -> Any:
    """The inverse of `stacked`."""
    emit = lowering(lambda code: [code.pack([row]) for row in code.rows(0)])
    return types.UniTuple(VectorType(1), vector.rows)(vector), emit


@intrinsic
def differing_bits(typer: Any, vector: Any, word: Any) -> Any:
    """In how many of its 32 bits each value differs from the float32 `word`."""
    if word != types.float32:
        return None  # Converting it would change its bits.

    def emit(code: Emitter) -> Any:
        other, counts = code.ir.bitcast(code.rows(1)[0], INT_ROW), []
        for row in code.rows(0):
            bits = code.ir.xor(code.ir.bitcast(row, INT_ROW), other)
            count = code.call(f"llvm.ctpop.v{LANES}i32", INT_ROW, bits)
            counts.append(code.ir.sitofp(count, ROW))
        return counts

    return vector(vector, word), lowering(emit)


def _row_function(name: str) -> Any:
    def apply(typer: Any, vector: Any) -> Any:
        def emit(code: Emitter) -> Any:
            full_name = f"llvm.{name}.v{LANES}f32"
            return [code.call(full_name, ROW, row) for row in code.rows(0)]

        return vector(vector), lowering(emit)

    return intrinsic(apply)


magnitude = _row_function("fabs")
sqrt = _row_function("sqrt")
rint = _row_function("rint")
floor = _row_function("floor")


@intrinsic
def exponent_of(typer: Any, vector: Any) -> Any:
    """`floor(log2(x))` for one row of positive, normal numbers."""

    def emit(code: Emitter) -> Any:
        bits = code.ir.bitcast(code.rows(0)[0], INT_ROW)
        biased = code.ir.lshr(bits, INT_ROW([23] * LANES))
        return [code.ir.sitofp(code.ir.sub(biased, INT_ROW([127] * LANES)), ROW)]

    return VectorType(1)(vector), lowering(emit)


@intrinsic
def power_of_two(typer: Any, vector: Any) -> Any:
    """`2 ** x` for one row of whole numbers from -126 to 127."""

    def emit(code: Emitter) -> Any:
        whole = code.ir.fptosi(code.rows(0)[0], INT_ROW)
        biased = code.ir.add(whole, INT_ROW([127] * LANES))
        return [code.ir.bitcast(code.ir.shl(biased, INT_ROW([23] * LANES)), ROW)]

    return VectorType(1)(vector), lowering(emit)
