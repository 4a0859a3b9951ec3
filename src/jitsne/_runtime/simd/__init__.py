"""Explicit vectors for kernels. Every intrinsic of the package is here.

A `Vector` is a small float32 matrix held in registers: a few rows of `LANES`
values. `+ - * /` work on it as in NumPy, a scalar or a single row being
broadcast. It lowers to LLVM's portable vector types, so it runs on any CPU.
Lanes never mix except in `sum_lanes`, so a result doesn't depend on its lane.

Arrays must be C-contiguous. Reads are checked under NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

Vector: TypeAlias = Any

_features = config.CPU_FEATURES
if _features is None:
    _features = get_host_cpu_features()
# Without AVX-512, rows of 16 would spill the kernels' sums out of the registers.
LANES = 16 if "+avx512f" in _features else 8

_FLOAT, _INT, _LONG = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_ROW, _INT_ROW = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)
_LANE_NUMBERS = _INT_ROW(list(range(LANES)))


class VectorType(types.Type):
    def __init__(self, rows: int):
        self.rows = rows
        super().__init__(f"Vector({rows})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType):
        super().__init__(manager, vector, ir.ArrayType(_ROW, vector.rows))


class _Emitter:
    """Writes the instructions of one intrinsic."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any):
        self.context, self.ir = context, builder
        self.types, self.values = signature.args, values

    def integer(self, position: int) -> Any:
        value, kind = self.values[position], self.types[position]
        return self.context.cast(self.ir, value, kind, types.int64)

    def rows(self, position: int, count: int = 1) -> list[Any]:
        """The rows of an argument, repeated to `count` if it has only one."""
        value, kind = self.values[position], self.types[position]
        if isinstance(kind, VectorType):
            rows = cgutils.unpack_tuple(self.ir, value, kind.rows)
        else:
            rows = [self.splat(self.context.cast(self.ir, value, kind, types.float32))]
        return rows * count if len(rows) == 1 else rows

    def array(self, position: int) -> Any:
        kind = self.types[position]
        assert kind.layout == "C"
        return self.context.make_array(kind)(
            self.context, self.ir, self.values[position]
        )

    def read(self, array: Any, offset: Any, kind: Any, items: int = 1) -> Any:
        """Read `items` four-byte items from a flat offset, as one `kind`."""
        if config.BOUNDSCHECK:
            for end in (offset, self.ir.add(offset, _LONG(items - 1))):
                cgutils.do_boundscheck(self.context, self.ir, end, array.nitems)
        address = self.ir.gep(array.data, [offset])
        return self.ir.load(self.ir.bitcast(address, kind.as_pointer()), align=4)

    def row_offset(self, array: Any, row: Any, column: int) -> Any:
        width = self.ir.extract_value(array.shape, 1)
        return self.ir.add(self.ir.mul(row, width), _LONG(column))

    def assemble(self, scalars: list[Any]) -> Any:
        row = ir.VectorType(scalars[0].type, len(scalars))(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            row = self.ir.insert_element(row, scalar, _INT(lane))
        return row

    def splat(self, scalar: Any) -> Any:
        single = self.assemble([scalar])
        return self.ir.shuffle_vector(single, single, _INT_ROW([0] * LANES))

    def call(self, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.ir.module, kind, name)
        return self.ir.call(function, arguments, **options)


def _lowering(emit: Callable[[_Emitter], Any]) -> Callable[..., Any]:
    """Adapt `emit`, which returns a value or a list of rows, to numba."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = emit(_Emitter(context, builder, signature, values))
        if isinstance(result, list):
            return cgutils.pack_array(builder, result)
        return result

    return lower


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)
    def _(context: Any) -> Any:
        def typer(left, right):  # type: ignore[no-untyped-def]
            rows = [x.rows for x in (left, right) if isinstance(x, VectorType)]
            return VectorType(max(rows)) if rows else None

        return typer

    def emit(code: _Emitter) -> Any:
        count = max(getattr(kind, "rows", 1) for kind in code.types)
        pairs = zip(code.rows(0, count), code.rows(1, count), strict=True)
        apply = getattr(code.ir, instruction)
        return [apply(left, right, flags=["contract"]) for left, right in pairs]

    lower_builtin(function, VectorType, VectorType)(_lowering(emit))
    lower_builtin(function, VectorType, types.Number)(_lowering(emit))
    lower_builtin(function, types.Number, VectorType)(_lowering(emit))


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def zeros(typer: Any, rows: Any) -> Any:
    """A vector of zeros, with a row for each item of the tuple `rows`."""
    emit = _lowering(lambda code: [_ROW([0.0] * LANES)] * len(rows))
    return VectorType(len(rows))(rows), emit


@intrinsic
def load(typer: Any, array: Any, offset: Any, rows: Any) -> Any:
    """`len(rows)` consecutive rows, from a flat offset into a float32 array."""

    def emit(code: _Emitter) -> Any:
        source, start = code.array(0), code.integer(1)
        starts = [code.ir.add(start, _LONG(row * LANES)) for row in range(len(rows))]
        return [code.read(source, start, _ROW, LANES) for start in starts]

    return VectorType(len(rows))(array, offset, rows), _lowering(emit)


@intrinsic
def broadcast_point(typer: Any, points: Any, index: Any, axes: Any) -> Any:
    """`points[index]` in every lane, with a row for each axis."""

    def emit(code: _Emitter) -> Any:
        source, row = code.array(0), code.integer(1)
        offsets = [code.row_offset(source, row, axis) for axis in range(len(axes))]
        return [code.splat(code.read(source, offset, _FLOAT)) for offset in offsets]

    return VectorType(len(axes))(points, index, axes), _lowering(emit)


def _transpose_points(
    code: _Emitter, points: Any, starts: list[Any], dimensions: int
) -> list[Any]:
    """Rows of coordinates, from the flat offsets at which `LANES` points start."""

    def column(axis: int, kind: Any, items: int) -> list[Any]:
        offsets = [code.ir.add(start, _LONG(axis)) for start in starts]
        return [code.read(points, offset, kind, items) for offset in offsets]

    rows = []
    # Two coordinates at a time halve the loads, which bound the attraction.
    for axis in range(0, dimensions - 1, 2):
        pairs = column(axis, ir.DoubleType(), 2)
        halves = [pairs[: LANES // 2], pairs[LANES // 2 :]]
        low, high = (code.ir.bitcast(code.assemble(half), _ROW) for half in halves)
        for first in (0, 1):
            lanes = _INT_ROW(list(range(first, 2 * LANES, 2)))
            rows.append(code.ir.shuffle_vector(low, high, lanes))
    if dimensions % 2:
        rows.append(code.assemble(column(dimensions - 1, _FLOAT, 1)))
    return rows


@intrinsic
def gather_points(typer: Any, points: Any, indices: Any, start: Any, axes: Any) -> Any:
    """`points[indices[start : start + LANES]].T`, for `len(axes)` columns in all."""

    def emit(code: _Emitter) -> Any:
        listed, first = code.array(1), code.integer(2)
        places = [code.ir.add(first, _LONG(lane)) for lane in range(LANES)]
        rows = [code.ir.zext(code.read(listed, at, _INT), _LONG) for at in places]
        starts = [code.ir.mul(row, _LONG(len(axes))) for row in rows]
        return _transpose_points(code, code.array(0), starts, len(axes))

    return VectorType(len(axes))(points, indices, start, axes), _lowering(emit)


@intrinsic
def load_points(typer: Any, points: Any, start: Any, stop: Any, axes: Any) -> Any:
    """`points[start : start + LANES].T`, with `start` in the lanes past `stop`."""

    def emit(code: _Emitter) -> Any:
        source, first, end = code.array(0), code.integer(1), code.integer(2)
        starts = []
        for lane in range(LANES):
            row = code.ir.add(first, _LONG(lane))
            row = code.ir.select(code.ir.icmp_signed("<", row, end), row, first)
            starts.append(code.row_offset(source, row, 0))
        return _transpose_points(code, source, starts, len(axes))

    return VectorType(len(axes))(points, start, stop, axes), _lowering(emit)


def _lane_filter(comparison: str) -> Any:
    def keep(typer: Any, vector: Any, lane: Any) -> Any:
        def emit(code: _Emitter) -> Any:
            bound = code.splat(code.ir.trunc(code.integer(1), _INT))
            kept = code.ir.icmp_signed(comparison, _LANE_NUMBERS, bound)
            zero = _ROW([0.0] * LANES)
            return [code.ir.select(kept, row, zero) for row in code.rows(0)]

        return VectorType(getattr(vector, "rows", 1))(vector, lane), _lowering(emit)

    return intrinsic(keep)


lanes_before = _lane_filter("<")  # (vector, lane): zero from that lane on.
without_lane = _lane_filter("!=")  # (vector, lane): zero in that lane.


@intrinsic
def where_equal(typer: Any, indices: Any, offset: Any, value: Any, vector: Any) -> Any:
    """One row, with zero wherever the 32-bit `indices` from `offset` aren't `value`."""

    def emit(code: _Emitter) -> Any:
        listed = code.read(code.array(0), code.integer(1), _INT_ROW, LANES)
        wanted = code.splat(code.ir.trunc(code.integer(2), _INT))
        equal = code.ir.icmp_signed("==", listed, wanted)
        return [code.ir.select(equal, code.rows(3)[0], _ROW([0.0] * LANES))]

    return VectorType(1)(indices, offset, value, vector), _lowering(emit)


@intrinsic
def sum_rows(typer: Any, vector: Any) -> Any:
    """The sum of the rows, as one row."""

    def emit(code: _Emitter) -> Any:
        def add(left: Any, right: Any) -> Any:
            return code.ir.fadd(left, right, flags=["contract"])

        return [reduce(add, code.rows(0))]

    return VectorType(1)(vector), _lowering(emit)


@intrinsic
def sum_lanes(typer: Any, vector: Any) -> Any:
    """A tuple of each row's sum."""

    def emit(code: _Emitter) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return [
            code.call(name, _FLOAT, _FLOAT(-0.0), row, fastmath=["reassoc"])
            for row in code.rows(0)
        ]

    return types.UniTuple(types.float32, vector.rows)(vector), _lowering(emit)


@intrinsic
def item(typer: Any, vector: Any, position: Any) -> Any:
    """The value at `row * LANES + lane`."""

    def emit(code: _Emitter) -> Any:
        spilled = cgutils.alloca_once_value(code.ir, code.values[0])
        flat = code.ir.bitcast(spilled, _FLOAT.as_pointer())
        return code.ir.load(code.ir.gep(flat, [code.integer(1)]))

    return types.float32(vector, position), _lowering(emit)


@intrinsic
def bits_below(typer: Any, vector: Any, limit: Any) -> Any:
    """An integer whose bit `row * LANES + lane` says whether `vector < limit`."""

    def emit(code: _Emitter) -> Any:
        bits = _LONG(0)
        pairs = zip(code.rows(0), code.rows(1, vector.rows), strict=True)
        for number, pair in enumerate(pairs):
            mask = code.ir.bitcast(code.ir.fcmp_ordered("<", *pair), ir.IntType(LANES))
            shifted = code.ir.shl(code.ir.zext(mask, _LONG), _LONG(number * LANES))
            bits = code.ir.or_(bits, shifted)
        return bits

    return types.int64(vector, limit), _lowering(emit)


@intrinsic
def lowest_bit(typer: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    emit = _lowering(lambda code: code.ir.cttz(code.integer(0), cgutils.true_bit))
    return types.int64(bits), emit


@intrinsic
def maximum(typer: Any, vector: Any, floor: Any) -> Any:
    """One row, raised to `floor` where it is lower."""

    def emit(code: _Emitter) -> Any:
        pair = code.rows(0) + code.rows(1)
        return [code.ir.select(code.ir.fcmp_ordered(">", *pair), *pair)]

    return VectorType(1)(vector, floor), _lowering(emit)


def _row_function(name: str) -> Any:
    def apply(typer: Any, vector: Any) -> Any:
        def emit(code: _Emitter) -> Any:
            full_name = f"llvm.{name}.v{LANES}f32"
            return [code.call(full_name, _ROW, row) for row in code.rows(0)]

        return VectorType(1)(vector), _lowering(emit)

    return intrinsic(apply)


sqrt = _row_function("sqrt")
rint = _row_function("rint")


@intrinsic
def exponent_of(typer: Any, vector: Any) -> Any:
    """`floor(log2(x))` for one row of positive, normal numbers."""

    def emit(code: _Emitter) -> Any:
        bits = code.ir.bitcast(code.rows(0)[0], _INT_ROW)
        biased = code.ir.lshr(bits, _INT_ROW([23] * LANES))
        return [code.ir.sitofp(code.ir.sub(biased, _INT_ROW([127] * LANES)), _ROW)]

    return VectorType(1)(vector), _lowering(emit)


@intrinsic
def power_of_two(typer: Any, vector: Any) -> Any:
    """`2 ** x` for one row of whole numbers from -126 to 127."""

    def emit(code: _Emitter) -> Any:
        whole = code.ir.fptosi(code.rows(0)[0], _INT_ROW)
        biased = code.ir.add(whole, _INT_ROW([127] * LANES))
        return [code.ir.bitcast(code.ir.shl(biased, _INT_ROW([23] * LANES)), _ROW)]

    return VectorType(1)(vector), _lowering(emit)


@intrinsic
def reread(typer: Any, counter: Any) -> Any:
    """`counter[0]`, an int64 that another thread writes, after a short rest."""

    def emit(code: _Emitter) -> Any:
        triple = code.ir.module.triple
        if triple.startswith("x86_64"):
            code.call("llvm.x86.sse2.pause", ir.VoidType())
        elif triple.startswith(("aarch64", "arm64")):
            code.call("llvm.aarch64.isb", ir.VoidType(), _INT(15))
        return code.ir.load_atomic(code.array(0).data, "acquire", 8)

    return types.int64(counter), _lowering(emit)
