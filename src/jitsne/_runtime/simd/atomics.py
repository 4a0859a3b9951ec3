"""Reads and writes of integers that several threads share."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .loads import require_array
from .vector import INT, Emitter, lowering


@intrinsic
def reread(typer: Any, counter: Any) -> Any:
    """`counter[0]`, an int64 that another thread writes, after a short rest."""
    require_array(counter, types.int64)

    def emit(code: Emitter) -> Any:
        triple = code.ir.module.triple
        if triple.startswith("x86_64"):
            code.call("llvm.x86.sse2.pause", ir.VoidType())
        elif triple.startswith(("aarch64", "arm64")):
            code.call("llvm.aarch64.isb", ir.VoidType(), INT(15))
        return code.ir.load_atomic(code.array(0).data, "acquire", 8)

    return types.int64(counter), lowering(emit)


@intrinsic
def exchange(typer: Any, cells: Any, place: Any, value: Any) -> Any:
    """Write `value` to `cells[place]`, an int64, and return what was there before."""
    require_array(cells, types.int64)

    def emit(code: Emitter) -> Any:
        address = code.ir.gep(code.array(0).data, [code.integer(1)])
        return code.ir.atomic_rmw("xchg", address, code.integer(2), "acq_rel")

    return types.int64(cells, place, value), lowering(emit)
