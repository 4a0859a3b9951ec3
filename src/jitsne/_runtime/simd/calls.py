"""Lets a kernel record a call of itself, which compiled code can then repeat.

A record is an int64 array. Its first word is the address of a function that runs one
chunk, its next two are the size of the range and of a chunk, and the kernel's other
arguments follow in the form in which numba passes them.
"""

from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .. import numba_internals as internals
from .vector import INT, LONG, Emitter, lowering

# (start, stop, number, worker, record): the rows of one chunk, its number among the
# chunks, and the number of the thread that runs it. `record` is 0, or else the address
# at which the kernel is to record the call instead of running it.
Chunk: TypeAlias = tuple[int, int, int, int, int]
_CHUNK = types.UniTuple(types.int64, 5)

HEADER_WORDS = 3
# The length of a record, which is enough for about twenty arrays.
RECORD_WORDS = 160
# It takes a record's address, a chunk's number and a worker's, and returns a status.
_RUNNER = ir.FunctionType(INT, [LONG, LONG, LONG])


def _arguments_in(builder: Any, record: Any, layout: Any) -> Any:
    start = builder.add(record, LONG(8 * HEADER_WORDS))
    return builder.inttoptr(start, layout.as_pointer())


def _runner_of(kernel: Any, layout: Any) -> Any:
    """The function that calls `kernel` on one chunk, with the recorded arguments."""
    runner = ir.Function(kernel.module, _RUNNER, f"run_chunk.{kernel.name}")
    runner.linkage = "internal"
    builder = ir.IRBuilder(runner.append_basic_block())
    record, number, worker = runner.args
    words = builder.inttoptr(record, LONG.as_pointer())
    size, length = (builder.load(builder.gep(words, [LONG(i)])) for i in (1, 2))
    start = builder.mul(number, length)
    end = builder.add(start, length)
    stop = builder.select(builder.icmp_signed("<", end, size), end, size)
    saved = builder.load(_arguments_in(builder, record, layout))
    arguments = internals.unpack_tuple(builder, saved, len(layout.elements))
    # numba passes the places for a result and for an exception first.
    outputs = [builder.alloca(LONG, 2) for _ in range(2)]
    kinds = kernel.function_type.args[:2]
    outputs = [builder.bitcast(*pair) for pair in zip(outputs, kinds, strict=True)]
    chunk = start, stop, number, worker, LONG(0)
    # Inlining would compile the whole kernel a second time.
    status = builder.call(kernel, [*outputs, *arguments, *chunk], attrs=["noinline"])
    builder.ret(status)
    return runner


@intrinsic
def span_of(typer: Any, chunk: Any) -> Any:
    """The start and stop of a chunk. The first statement of every stage's kernel.

    If `chunk`, the kernel's last argument, asks for a record, the kernel writes that
    and returns at this point.
    """
    if chunk != _CHUNK:
        return None

    def emit(code: Emitter) -> Any:
        builder = code.ir
        start, stop, _, _, record = internals.unpack_tuple(builder, code.values[0])
        arguments = internals.arguments_of(code.context, builder.function)[
            : -len(_CHUNK)
        ]
        layout = ir.LiteralStructType([argument.type for argument in arguments])
        if code.context.get_abi_sizeof(layout) > 8 * (RECORD_WORDS - HEADER_WORDS):
            raise internals.TypingError(
                "This kernel has too many arguments for a record."
            )
        with builder.if_then(builder.icmp_signed("!=", record, LONG(0)), likely=False):
            runner = builder.ptrtoint(_runner_of(builder.function, layout), LONG)
            builder.store(runner, builder.inttoptr(record, LONG.as_pointer()))
            saved = internals.make_anonymous_struct(builder, arguments)
            builder.store(saved, _arguments_in(builder, record, layout))
            internals.return_nothing(code.context, builder)
        return [start, stop]

    return types.UniTuple(types.int64, 2)(chunk), lowering(emit)


@intrinsic
def run_chunk(typer: Any, record: Any, number: Any, worker: Any) -> Any:
    """Run one chunk of the call at the address `record`. False if it raised."""

    def emit(code: Emitter) -> Any:
        arguments = [code.integer(position) for position in range(3)]
        word = code.ir.load(code.ir.inttoptr(arguments[0], LONG.as_pointer()))
        status = code.ir.call(code.ir.inttoptr(word, _RUNNER.as_pointer()), arguments)
        is_good = (
            code.ir.icmp_signed("==", status, good) for good in internals.SUCCESS_CODES
        )
        return code.ir.or_(*is_good)

    return types.boolean(record, number, worker), lowering(emit)


@intrinsic
def call_at(typer: Any, address: Any) -> Any:
    """The low 32 bits of what the C function at this address returns, given nothing."""

    def emit(code: Emitter) -> Any:
        kind = ir.FunctionType(INT, []).as_pointer()
        return code.ir.call(code.ir.inttoptr(code.integer(0), kind), [])

    return types.int32(address), lowering(emit)
