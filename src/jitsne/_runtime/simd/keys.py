"""Short sorted lists of int64 keys, which are searched and shifted without a branch."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .loads import require_array
from .vector import LONG, Emitter, lowering

# A list's length is a multiple of this many keys, which are a cache line.
KEY_BLOCK = 8
_BLOCK = ir.VectorType(LONG, KEY_BLOCK)


def _fold_blocks(code: Emitter, first: Any, step: Callable[..., Any]) -> Any:
    """Emit `state = step(state, block, offset)` along the row `keys[row]`."""
    builder, keys = code.ir, code.array(0)
    start = code.row_offset(keys, code.integer(1), 0)
    stop = builder.add(start, builder.extract_value(keys.shape, 1))
    before, loop, after = builder.block, *(builder.append_basic_block() for _ in "ab")
    builder.branch(loop)
    builder.position_at_end(loop)
    offset, state = builder.phi(LONG), builder.phi(first.type)
    result = step(state, code.read(keys, offset, _BLOCK, KEY_BLOCK), offset)
    following = builder.add(offset, LONG(KEY_BLOCK))
    for variable, entry, update in (offset, start, following), (state, first, result):
        variable.add_incoming(entry, before)
        variable.add_incoming(update, builder.block)
    builder.cbranch(builder.icmp_signed("<", following, stop), loop, after)
    builder.position_at_end(after)
    return result


@intrinsic
def insert_key(typer: Any, keys: Any, row: Any, key: Any) -> Any:
    """Put a key of at least 0 in its place in `keys[row]`, whose largest drops out."""
    require_array(keys, types.int64, 2)

    def emit(code: Emitter) -> None:
        new = code.splat(code.integer(2), KEY_BLOCK)

        def choose(comparison: str, a: Any, b: Any) -> Any:
            return code.ir.select(code.ir.icmp_signed(comparison, a, b), a, b)

        def shift(previous: Any, block: Any, offset: Any) -> Any:
            left = code.pick(previous, block, range(KEY_BLOCK - 1, 2 * KEY_BLOCK - 1))
            merged = choose(">", left, choose("<", block, new))
            code.write(code.array(0), offset, merged)
            return block

        _fold_blocks(code, _BLOCK([0] * KEY_BLOCK), shift)

    return types.none(keys, row, key), lowering(emit)


@intrinsic
def has_key(typer: Any, keys: Any, row: Any, key: Any) -> Any:
    """`key in keys[row]`."""
    require_array(keys, types.int64, 2)

    def emit(code: Emitter) -> Any:
        wanted, bits = code.splat(code.integer(2), KEY_BLOCK), ir.IntType(KEY_BLOCK)

        def compare(found: Any, block: Any, _: Any) -> Any:
            equal = code.ir.icmp_signed("==", block, wanted)
            return code.ir.or_(found, code.ir.bitcast(equal, bits))

        return code.ir.icmp_signed("!=", _fold_blocks(code, bits(0), compare), bits(0))

    return types.boolean(keys, row, key), lowering(emit)


@intrinsic
def bits_of(typer: Any, value: Any) -> Any:
    """The bits of a float32, as an int64."""

    def emit(code: Emitter) -> Any:
        return code.ir.zext(code.ir.bitcast(code.values[0], ir.IntType(32)), LONG)

    return types.int64(types.float32), lowering(emit)


@intrinsic
def from_bits(typer: Any, bits: Any) -> Any:
    """The inverse of `bits_of`."""

    def emit(code: Emitter) -> Any:
        word = code.ir.trunc(code.integer(0), ir.IntType(32))
        return code.ir.bitcast(word, ir.FloatType())

    return types.float32(bits), lowering(emit)
