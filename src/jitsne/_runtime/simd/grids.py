"""Vector operations for grids: four nodes beside each point, and changes of spacing."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .loads import require_array
from .vector import FLOAT, INT, INT_ROW, LANES, LONG, Emitter, VectorType, lowering

_QUAD = ir.VectorType(FLOAT, 4)


def _first_nodes(code: Emitter, grid: Any) -> list[Any]:
    """The flat offset of each lane's node, from the arguments 1 and 2."""
    rows, columns = (code.ir.fptosi(code.rows(at)[0], INT_ROW) for at in (1, 2))
    width = code.ir.trunc(code.ir.extract_value(grid.shape, 1), INT)
    offsets = code.ir.add(code.ir.mul(rows, code.splat(width)), columns)
    # Reading the lanes back from memory is faster than taking them from the register.
    spilled = code.spill(offsets, INT)
    lanes = (code.ir.load(code.ir.gep(spilled, [INT(i)])) for i in range(LANES))
    return [code.ir.zext(lane, LONG) for lane in lanes]


def _transposed(code: Emitter, rows: list[Any]) -> list[Any]:
    """Transpose each 4 x 4 block of four rows."""

    def mixed(first: Any, second: Any, *pattern: int) -> Any:
        lanes = (at + lane for at in range(0, LANES, 4) for lane in pattern)
        return code.pick(first, second, lanes)

    other, (a, b, c, d) = LANES, rows
    low = [mixed(*pair, 0, other, 1, other + 1) for pair in ((a, b), (c, d))]
    high = [mixed(*pair, 2, other + 2, 3, other + 3) for pair in ((a, b), (c, d))]
    return [
        mixed(half[0], half[1], at, at + 1, other + at, other + at + 1)
        for half in (low, high)
        for at in (0, 2)
    ]


def _joined(code: Emitter, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    middle = len(parts) // 2
    first, second = _joined(code, parts[:middle]), _joined(code, parts[middle:])
    return code.pick(first, second, range(2 * first.type.count))


@intrinsic
def read_blocks(typer: Any, grid: Any, rows: Any, columns: Any) -> Any:
    """The 4 x 4 nodes from `grid[row, column]` on, for the whole numbers in each lane.

    Item i of the result has a row for each of the four nodes in the block's row i.
    """
    require_array(grid, types.float32, 2)

    def emit(code: Emitter) -> Any:
        nodes = code.array(0)
        starts, lines = _first_nodes(code, nodes), []
        for line in range(4):
            down = code.row_offset(nodes, LONG(line), 0)
            quads = [code.read(nodes, code.ir.add(at, down), _QUAD, 4) for at in starts]
            packed = [_joined(code, quads[first::4]) for first in range(4)]
            lines.append(code.pack(_transposed(code, packed)))
        return lines

    return types.UniTuple(VectorType(4), 4)(grid, rows, columns), lowering(emit)


@intrinsic
def add_blocks(
    typer: Any, grid: Any, rows: Any, columns: Any, across: Any, along: Any
) -> Any:
    """Add across[i] along[j] to `grid[row + i, column + j]`, lane after lane."""
    require_array(grid, types.float32, 2)
    if not across == along == VectorType(4):
        return None

    def emit(code: Emitter) -> None:
        nodes = code.array(0)
        factors = code.spill(code.values[3], FLOAT)
        quads = code.spill(code.pack(_transposed(code, code.rows(4))), _QUAD)
        for lane, start in enumerate(_first_nodes(code, nodes)):
            place = INT(lane % 4 * LANES // 4 + lane // 4)
            quad = code.ir.load(code.ir.gep(quads, [place]), align=4)
            for line in range(4):
                factor = code.ir.load(code.ir.gep(factors, [INT(line * LANES + lane)]))
                at = code.ir.add(start, code.row_offset(nodes, LONG(line), 0))
                share = code.ir.fmul(quad, code.splat(factor, 4), flags=["contract"])
                old = code.read(nodes, at, _QUAD, 4)
                code.write(nodes, at, code.ir.fadd(old, share, flags=["contract"]))

    return types.none(grid, rows, columns, across, along), lowering(emit)


@intrinsic
def evens_and_odds(typer: Any, vector: Any) -> Any:
    """The values at the even and at the odd places of two rows laid end to end."""

    def emit(code: Emitter) -> Any:
        first, second = code.rows(0)
        halves = (code.pick(first, second, range(at, 2 * LANES, 2)) for at in (0, 1))
        return [code.pack([half]) for half in halves]

    return types.UniTuple(VectorType(1), 2)(vector), lowering(emit)


@intrinsic
def interleaved(typer: Any, evens: Any, odds: Any) -> Any:
    """The inverse of `evens_and_odds`."""

    def emit(code: Emitter) -> Any:
        lanes = [place // 2 + place % 2 * LANES for place in range(2 * LANES)]
        halves = lanes[:LANES], lanes[LANES:]
        return [code.pick(code.rows(0)[0], code.rows(1)[0], half) for half in halves]

    return VectorType(2)(evens, odds), lowering(emit)
