"""Dot products of bytes, in the best instructions that the CPU has.

A 32-bit word holds four bytes. A row's bytes are its codes plus `CODE_OFFSET`, and a
query's bytes are its codes, with their signs. The first two bytes of all words make one
half of a dot product, and the last two the other half.

CPUs without a dot product instruction sum each half in 16 bits, which is twice as fast
as in 32. Those sums wrap round, but the true half is recovered as long as it is within
`LARGEST_HALF`. So every form gives the same integers.
"""

from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.extending import intrinsic

from .vector import FEATURES, INT, INT_ROW, LANES, ROW, Emitter, lowering

# Codes lie strictly within this magnitude. A row's byte then means the same with or
# without a sign, and the sum of two products can't saturate.
CODE_OFFSET = 64
LARGEST_HALF = 2**15 - 1

_SHORTS = ir.VectorType(ir.IntType(16), 2 * LANES)
_BYTES = ir.VectorType(ir.IntType(8), 4 * LANES)


def _constant(kind: Any, value: int) -> Any:
    return kind([value] * kind.count)


def _low(code: Emitter, values: Any) -> Any:
    """The signed lower half of each element."""
    shift = _constant(values.type, values.type.element.width // 2)
    return code.ir.ashr(code.ir.shl(values, shift), shift)


def _high(code: Emitter, values: Any) -> Any:
    """The signed upper half of each element."""
    return code.ir.ashr(values, _constant(values.type, values.type.element.width // 2))


def _add_vnni(code: Emitter, total: Any, rows: Any, query: Any) -> Any:
    # LLVM 22 changed the types of this intrinsic's factors from words to bytes.
    kind = _BYTES if binding.llvm_version_info >= (22,) else INT_ROW
    factors = (code.ir.bitcast(words, kind) for words in (rows, query))
    return code.call(f"llvm.x86.avx512.vpdpbusd.{32 * LANES}", INT_ROW, total, *factors)


def _add_sdot(code: Emitter, total: Any, rows: Any, query: Any) -> Any:
    # A register of ARM holds four words, which is half of a vector's row.
    four, sixteen = ir.VectorType(INT, 4), ir.VectorType(ir.IntType(8), 16)
    sums = []
    for lanes in four([0, 1, 2, 3]), four([4, 5, 6, 7]):
        part, *words = (
            code.ir.shuffle_vector(v, v, lanes) for v in (total, rows, query)
        )
        factors = (code.ir.bitcast(word, sixteen) for word in words)
        sums.append(
            code.call("llvm.aarch64.neon.sdot.v4i32.v16i8", four, part, *factors)
        )
    return code.ir.shuffle_vector(*sums, INT_ROW(list(range(LANES))))


def _add_halves(code: Emitter, total: Any, pairs: Any) -> Any:
    return code.ir.add(code.ir.bitcast(total, _SHORTS), pairs)


def _add_pmaddubsw(code: Emitter, total: Any, rows: Any, query: Any) -> Any:
    name = "avx512.pmaddubs.w.512" if LANES == 16 else "avx2.pmadd.ub.sw"
    factors = (code.ir.bitcast(words, _BYTES) for words in (rows, query))
    return _add_halves(code, total, code.call(f"llvm.x86.{name}", _SHORTS, *factors))


def _add_portably(code: Emitter, total: Any, rows: Any, query: Any) -> Any:
    rows, query = (code.ir.bitcast(words, _SHORTS) for words in (rows, query))
    low = code.ir.mul(_low(code, rows), _low(code, query))
    high = code.ir.mul(_high(code, rows), _high(code, query))
    return _add_halves(code, total, code.ir.add(low, high))


def _best_form() -> Any:
    if ("avx512vnni" if LANES == 16 else "avxvnni") in FEATURES:
        return _add_vnni
    if ("avx512bw" if LANES == 16 else "avx2") in FEATURES:
        return _add_pmaddubsw
    # On macOS, LLVM may name the CPU and list none of its features.
    name = config.CPU_NAME or binding.get_host_cpu_name()
    is_apple = name.startswith("apple-m")
    return _add_sdot if "dotprod" in FEATURES or is_apple else _add_portably


def byte_products(form: Any) -> tuple[Any, Any]:
    """The intrinsics `add_byte_products` and `dot_product` in one form."""

    def add(typer: Any, total: Any, words: Any, word: Any) -> Any:
        def emit(code: Emitter) -> Any:
            query, sums = code.ir.bitcast(code.rows(2)[0], INT_ROW), []
            for pair in zip(code.rows(0), code.rows(1), strict=True):
                operands = (code.ir.bitcast(row, INT_ROW) for row in pair)
                sums.append(code.ir.bitcast(form(code, *operands, query), ROW))
            return sums

        if word != types.float32:
            return None  # Converting it would change its bits.
        return total(total, words, word), lowering(emit)

    def finish(typer: Any, total: Any, code_sums: Any) -> Any:
        def emit(code: Emitter) -> Any:
            def both_halves(shorts: Any) -> Any:
                words = code.ir.bitcast(shorts, INT_ROW)
                return code.ir.add(_low(code, words), _high(code, words))

            is_wide = form in (_add_vnni, _add_sdot)
            kind = INT_ROW if is_wide else _SHORTS
            sums = code.ir.bitcast(code.rows(1)[0], kind)
            sums = both_halves(sums) if is_wide else sums
            excess = code.ir.mul(sums, _constant(kind, CODE_OFFSET))
            dots = [code.ir.sub(code.ir.bitcast(r, kind), excess) for r in code.rows(0)]
            return [code.ir.sitofp(d if is_wide else both_halves(d), ROW) for d in dots]

        return total(total, code_sums), lowering(emit)

    return intrinsic(add), intrinsic(finish)


# `add_byte_products(total, words, word)` adds the products of each of a vector's words
# with a query's word. The total starts as zeros, and its bits are not those of floats.
# `dot_product(total, code_sums)` turns it into the dot products of the codes. The word
# `code_sums` holds the sums of the two halves of the query's codes, as two int16.
add_byte_products, dot_product = byte_products(_best_form())
