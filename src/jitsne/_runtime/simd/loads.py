"""Reads from arrays into vectors, and writes back.

They take an array's bytes as they lie, so each refuses to compile for another dtype
or layout than it expects. Their bounds are checked under NUMBA_BOUNDSCHECK=1.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..numba_internals import TypingError
from .vector import FLOAT, INT, INT_ROW, LANES, LONG, ROW, Emitter, VectorType, lowering


def require_array(array: Any, dtype: Any, ndim: int | None = None) -> None:
    is_right = (
        isinstance(array, types.Array)
        and (array.dtype, array.layout) == (dtype, "C")
        and ndim in (None, array.ndim)
    )
    if not is_right:
        shape = f"{ndim}-D " if ndim else ""
        raise TypingError(
            f"This vector load needs a C-contiguous {shape}{dtype} array, not {array}."
        )


@intrinsic
def load(typer: Any, array: Any, offset: Any, rows: Any) -> Any:
    """`len(rows)` consecutive rows, from a flat offset into a float32 array."""
    require_array(array, types.float32)

    def emit(code: Emitter) -> Any:
        source, start = code.array(0), code.integer(1)
        starts = [code.ir.add(start, LONG(row * LANES)) for row in range(len(rows))]
        return [code.read(source, start, ROW, LANES) for start in starts]

    return VectorType(len(rows))(array, offset, rows), lowering(emit)


@intrinsic
def store(typer: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write the rows one after another, from a flat offset into a float32 array."""
    require_array(array, types.float32)

    def emit(code: Emitter) -> None:
        target, start = code.array(0), code.integer(1)
        for number, row in enumerate(code.rows(2)):
            code.write(target, code.ir.add(start, LONG(number * LANES)), row)

    return types.none(array, offset, vector), lowering(emit)


@intrinsic
def store_bytes(typer: Any, array: Any, offset: Any, row: Any) -> Any:
    """Write one row of whole numbers to an int8 array, from a multiple of 4 on."""
    require_array(array, types.int8)

    def emit(code: Emitter) -> None:
        whole = code.ir.fptosi(code.rows(2)[0], INT_ROW)
        narrow = code.ir.trunc(whole, ir.VectorType(ir.IntType(8), LANES))
        code.write(code.array(0), code.integer(1), narrow)

    return types.none(array, offset, row), lowering(emit)


@intrinsic
def broadcast_point(typer: Any, points: Any, index: Any, axes: Any) -> Any:
    """`points[index]` in every lane, with a row for each axis."""
    require_array(points, types.float32, 2)

    def emit(code: Emitter) -> Any:
        source, row = code.array(0), code.integer(1)
        offsets = [code.row_offset(source, row, axis) for axis in range(len(axes))]
        return [code.splat(code.read(source, offset, FLOAT)) for offset in offsets]

    return VectorType(len(axes))(points, index, axes), lowering(emit)


def _transpose_points(
    code: Emitter, points: Any, starts: list[Any], dimensions: int
) -> list[Any]:
    """Rows of coordinates, from the flat offsets at which `LANES` points start."""

    def column(axis: int, kind: Any, items: int) -> list[Any]:
        offsets = [code.ir.add(start, LONG(axis)) for start in starts]
        return [code.read(points, offset, kind, items) for offset in offsets]

    rows = []
    # The number of loads limits the speed of the attraction. Reading two float32
    # coordinates as one float64 halves it.
    for axis in range(0, dimensions - 1, 2):
        pairs = column(axis, ir.DoubleType(), 2)
        # Of every four points, two go to each half. The shuffle then stays within
        # groups of four lanes, which makes it one instruction.
        halves = [[pairs[i] for i in range(LANES) if i & 2 == bit] for bit in (0, 2)]
        low, high = (code.ir.bitcast(code.assemble(half), ROW) for half in halves)
        for first in (0, 1):
            group = first, first + 2, LANES + first, LANES + first + 2
            lanes = (at + i for at in range(0, LANES, 4) for i in group)
            rows.append(code.pick(low, high, lanes))
    if dimensions % 2:
        rows.append(code.assemble(column(dimensions - 1, FLOAT, 1)))
    return rows


@intrinsic
def gather_points(
    typer: Any, points: Any, indices: Any, start: Any, axes: Any, mask: Any
) -> Any:
    """`points[indices[start : start + LANES] & mask].T`, with `len(axes)` rows."""
    require_array(points, types.float32, 2)
    require_array(indices, types.uint32)

    def emit(code: Emitter) -> Any:
        listed, first, rows = code.array(1), code.integer(2), []
        bits = code.ir.and_(code.integer(4), LONG(0xFFFFFFFF))
        # The number of loads limits the speed, so two indices are read at once.
        for lane in range(0, LANES, 2):
            both = code.read(listed, code.ir.add(first, LONG(lane)), LONG, 2)
            rows += [
                code.ir.and_(one, bits) for one in (both, code.ir.lshr(both, LONG(32)))
            ]
        starts = [code.ir.mul(row, LONG(len(axes))) for row in rows]
        return _transpose_points(code, code.array(0), starts, len(axes))

    return VectorType(len(axes))(points, indices, start, axes, mask), lowering(emit)


@intrinsic
def load_shifted(typer: Any, words: Any, start: Any, shift: Any) -> Any:
    """`words[start : start + LANES] >> shift`, for a shift of at least 1."""
    require_array(words, types.uint32)

    def emit(code: Emitter) -> Any:
        row = code.read(code.array(0), code.integer(1), INT_ROW, LANES)
        shifts = code.splat(code.ir.trunc(code.integer(2), INT))
        return [code.ir.sitofp(code.ir.lshr(row, shifts), ROW)]

    return VectorType(1)(words, start, shift), lowering(emit)


@intrinsic
def load_points(typer: Any, points: Any, start: Any, stop: Any, axes: Any) -> Any:
    """`points[start : start + LANES].T`, with `start` in the lanes past `stop`."""
    require_array(points, types.float32, 2)

    def emit(code: Emitter) -> Any:
        source, first, end = code.array(0), code.integer(1), code.integer(2)
        starts = []
        for lane in range(LANES):
            row = code.ir.add(first, LONG(lane))
            row = code.ir.select(code.ir.icmp_signed("<", row, end), row, first)
            starts.append(code.ir.mul(row, LONG(len(axes))))
        return _transpose_points(code, source, starts, len(axes))

    return VectorType(len(axes))(points, start, stop, axes), lowering(emit)
