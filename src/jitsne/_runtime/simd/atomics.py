"""Reads and writes of integers that several threads share."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .loads import require_array
from .vector import INT, Emitter, lowering


def _cell(code: Emitter) -> Any:
    return code.ir.gep(code.array(0).data, [code.integer(1)])


@intrinsic
def rest(typer: Any) -> Any:
    """Idle for some cycles, which leaves the core to its other hardware thread."""

    def emit(code: Emitter) -> None:
        triple = code.ir.module.triple
        if triple.startswith("x86_64"):
            code.call("llvm.x86.sse2.pause", ir.VoidType())
        elif triple.startswith(("aarch64", "arm64")):
            code.call("llvm.aarch64.isb", ir.VoidType(), INT(15))

    return types.none(), lowering(emit)


@intrinsic
def reread(typer: Any, cells: Any, place: Any) -> Any:
    """`cells[place]`, an int64 that another thread writes."""
    require_array(cells, types.int64)
    emit = lowering(lambda code: code.ir.load_atomic(_cell(code), "acquire", 8))
    return types.int64(cells, place), emit


def _update(operation: str) -> Any:
    def update(typer: Any, cells: Any, place: Any, value: Any) -> Any:
        require_array(cells, types.int64)

        def emit(code: Emitter) -> Any:
            return code.ir.atomic_rmw(
                operation, _cell(code), code.integer(2), "acq_rel"
            )

        return types.int64(cells, place, value), lowering(emit)

    return intrinsic(update)


# `exchange(cells, place, value)` writes an int64, and returns what was there before.
exchange = _update("xchg")
# `fetch_and_add(cells, place, value)` adds to an int64, and returns what it was before.
fetch_and_add = _update("add")


@intrinsic
def claim(typer: Any, cells: Any, place: Any, value: Any) -> Any:
    """Raise `cells[place]` by 1 if it is still `value`, and say whether it was."""
    require_array(cells, types.int64)

    def emit(code: Emitter) -> Any:
        old = code.integer(2)
        new = code.ir.add(old, old.type(1))
        outcome = code.ir.cmpxchg(_cell(code), old, new, "acq_rel", "acquire")
        return code.ir.extract_value(outcome, 1)

    return types.boolean(cells, place, value), lowering(emit)
