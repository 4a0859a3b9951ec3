"""Convolves a density with a pair potential, on ever coarser grids.

Each grid applies its band of the potential (see `stencils`), and adds the potential of
the next coarser one. The cost is linear in the nodes. Node j of a grid lies on node
2j - 1 of the finer one, and a cubic B-spline on it is exactly a sum of five finer ones.
"""

from typing import NamedTuple

import numpy as np

from ..._runtime.arrays import aligned_array
from ..._runtime.jit import inline, kernel
from ..._runtime.simd import (
    LANES,
    Chunk,
    Vector,
    evens_and_odds,
    interleaved,
    load,
    span_of,
    store,
    zeros,
)
from ..._runtime.stages import Stage
from ..._runtime.threads import Threads
from ..._runtime.types import Floats, Integers
from .pair_kernels import PairKernel
from .stencils import RANK, REACH, band_stencil, floor_of

# Node (i, j) is item [TOP + i, LEFT + j] of its array. Stencils and vectors may run
# past a grid's edges: the density there is zero, and the potential there, which is
# finite but meaningless, gets no weight.
TOP, LEFT = REACH, 16
# The nodes in one chunk of work, which take about 10 microseconds.
_NODES_PER_CHUNK = 4096
# The nodes that a thread clears at once, in about 50 microseconds.
_CLEARED_NODES = 1 << 17
_LINE = 16  # The nodes in a cache line.
_ONE, _TWO = (0,), (0, 1)


class Level(NamedTuple):
    density: Floats
    potential: Floats
    shape: Integers  # The rows and columns that are in use. They never get fewer.


@inline
def coarser_side(nodes: int) -> int:
    return nodes // 2 + 2


def empty_grids(count: int, rows: int, columns: int, threads: Threads) -> Floats:
    """Zeros for grids of up to this shape, each row starting on a cache line."""
    # An odd number of lines keeps the rows of a stencil in different sets of the cache.
    shape = count, rows + 2 * TOP, _LINE * ((LEFT + columns) // _LINE + 5 | 1)
    grids = aligned_array(shape, np.float32)
    nodes = grids.reshape(-1)
    threads.map(lambda a, b: nodes[a:b].fill(0), len(nodes), _CLEARED_NODES)
    return grids


@inline
def _place(grid: Floats, row: int, column: int) -> int:
    return (TOP + row) * grid.shape[-1] + LEFT + column


@kernel
def _collect(layers: Floats, level: Level, chunk: Chunk) -> None:
    """Move the sum of the `layers` to the density, and leave them empty."""
    start, stop = span_of(chunk)
    size = level.density.size
    for row in range(start, min(stop, level.shape[0])):
        first = _place(layers, row, 0)
        for at in range(first, first + level.shape[1], LANES):
            total = zeros(_ONE)
            for layer in range(len(layers)):
                total += load(layers, layer * size + at, _ONE)
                store(layers, layer * size + at, zeros(_ONE))
            store(level.density, at, total)


@inline
def _five_rows(grid: Floats, middle: int) -> Vector:
    step = grid.shape[1]
    near = load(grid, middle - step, _TWO) + load(grid, middle + step, _TWO)
    far = load(grid, middle - 2 * step, _TWO) + load(grid, middle + 2 * step, _TWO)
    return 6 * load(grid, middle, _TWO) + 4 * near + far


@kernel
def _coarsen(fine: Level, coarse: Level, scratch: Floats, chunk: Chunk) -> None:
    """Write the coarse density, by the weights (1, 4, 6, 4, 1) / 8 along each axis."""
    start, stop = span_of(chunk)
    evens = chunk[3] * scratch[0].size + LEFT
    odds, columns = evens + scratch.shape[2], coarse.shape[1]
    for row in range(start, min(stop, coarse.shape[0])):
        middle = _place(fine.density, 2 * row - 1, 0)
        for column in range(0, columns, LANES):
            even, odd = evens_and_odds(_five_rows(fine.density, middle + 2 * column))
            store(scratch, evens + column, even)
            store(scratch, odds + column, odd)
        for column in range(0, columns, LANES):
            even_at, odd_at = evens + column, odds + column
            near = load(scratch, even_at - 1, _ONE) + load(scratch, even_at, _ONE)
            far = load(scratch, odd_at - 2, _ONE) + load(scratch, odd_at, _ONE)
            total = 6 * load(scratch, odd_at - 1, _ONE) + 4 * near + far
            store(coarse.density, _place(coarse.density, row, column), total * (1 / 64))


@inline
def _three_rows(grid: Floats, first: int, is_odd: int) -> Vector:
    step = grid.shape[1]
    upper, middle, lower = (0.125, 0.75, 0.125) if is_odd else (0.5, 0.5, 0.0)
    total = upper * load(grid, first, _ONE) + middle * load(grid, first + step, _ONE)
    return total + lower * load(grid, first + 2 * step, _ONE)


@inline
def _refined(coarse: Floats, row: int, column: int) -> Vector:
    """The spline through `coarse`, on two vectors of the finer grid's nodes."""
    first = _place(coarse, row >> 1, column >> 1)
    left = _three_rows(coarse, first, row & 1)
    middle = _three_rows(coarse, first + 1, row & 1)
    right = _three_rows(coarse, first + 2, row & 1)
    return interleaved(0.5 * (left + middle), 0.125 * (left + right) + 0.75 * middle)


@inline
def _along_row(scratch: Floats, at: int, weights: Floats) -> Vector:
    total = weights[0] * load(scratch, at, _TWO)
    for away in range(1, REACH + 1):
        both = load(scratch, at - away, _TWO) + load(scratch, at + away, _TWO)
        total += weights[away] * both
    return total


@kernel
def _convolve(
    level: Level, stencil: Floats, coarse: Floats, scratch: Floats, chunk: Chunk
) -> None:
    """Write the potential: the density under `stencil`, plus the `coarse` potential."""
    start, stop = span_of(chunk)
    density, step, columns = level.density, level.density.shape[1], level.shape[1]
    down, along = stencil[0], stencil[1]
    line, lines = chunk[3] * scratch[0].size + LEFT, scratch.shape[2]
    for row in range(start, min(stop, level.shape[0])):
        first = _place(density, row, 0)
        for column in range(0, columns + REACH, 2 * LANES):
            at = first + column
            both = load(density, at, _TWO)
            a, b, c = down[0, 0] * both, down[1, 0] * both, down[2, 0] * both
            for away in range(1, REACH + 1):
                both = load(density, at - away * step, _TWO)
                both += load(density, at + away * step, _TWO)
                a += down[0, away] * both
                b += down[1, away] * both
                c += down[2, away] * both
            store(scratch, line + column, a)
            store(scratch, line + lines + column, b)
            store(scratch, line + 2 * lines + column, c)
        for column in range(0, columns, 2 * LANES):
            total = _refined(coarse, row, column)
            for term in range(RANK):
                total += _along_row(scratch, line + term * lines + column, along[term])
            store(level.potential, first + column, total)


class Pyramid:
    """Its `stages` turn the density in `layers` into `potential`.

    That potential lacks a constant, `floor` for each source. `shapes` (levels, 2) says
    how much of each grid is in use, up to `rows` x `columns` on the finest.
    """

    def __init__(
        self,
        pair: PairKernel,
        spacing: float,
        rows: int,
        columns: int,
        n_layers: int,
        threads: Threads,
    ):
        rooms = [(rows, columns)]
        while max(rooms[-1]) > REACH + 1:
            rooms.append((coarser_side(rooms[-1][0]), coarser_side(rooms[-1][1])))
        self.shapes = np.zeros((len(rooms), 2), np.int64)
        self.layers = empty_grids(n_layers, rows, columns, threads)
        levels = [
            Level._make([*empty_grids(2, *room, threads), shape])
            for room, shape in zip(rooms, self.shapes, strict=True)
        ]
        self.potential = levels[0].potential
        self.floor = floor_of(pair, spacing * 2 ** (len(levels) - 1))
        scratch = empty_grids(threads.count, 0, columns, threads)

        def rows_of(depth: int, nodes: int) -> tuple[int, int]:
            return rooms[depth][0], nodes // rooms[depth][1] + 1

        light = 4 * _NODES_PER_CHUNK
        self.stages = [
            Stage(_collect, *rows_of(0, light // n_layers), self.layers, levels[0])
        ]
        for depth in range(1, len(levels)):
            arguments = levels[depth - 1], levels[depth], scratch
            self.stages.append(
                Stage(_coarsen, *rows_of(depth, _NODES_PER_CHUNK), *arguments)
            )
        coarse = empty_grids(1, *rooms[-1], threads)[0]
        for depth, level in reversed(list(enumerate(levels))):
            ends = depth == 0, depth == len(levels) - 1
            stencil = band_stencil(pair, spacing * 2**depth, *ends)
            span = rows_of(depth, _NODES_PER_CHUNK)
            self.stages.append(Stage(_convolve, *span, level, stencil, coarse, scratch))
            coarse = level.potential
