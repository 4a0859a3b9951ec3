"""Particle-mesh repulsion for 1-D and 2-D maps (after Hockney and Eastwood, 1988).

The sources are spread on a grid with cubic B-splines, and a `Pyramid` gives their
potential. The force is minus half the gradient of that potential's spline. The cost
grows with the map's area, and only linearly with its points.
"""

import numpy as np

from ..._runtime.jit import inline, kernel
from ..._runtime.simd import (
    LANES,
    Chunk,
    Vector,
    add_blocks,
    item,
    lanes_before,
    load_points,
    read_blocks,
    rows_of,
    span_of,
    stacked,
    sum_rows,
)
from ..._runtime.stages import Stage, chunk_count
from ..._runtime.threads import Threads
from ..._runtime.types import Axes, Floats, axes_of
from .fields import Field, Repulsion
from .grid import Bounds, Frame, Grid, follow_bounds, locate
from .pair_kernels import PairKernel
from .pyramid import Pyramid
from .stencils import own_potential

# The points that a thread reads off the grid at once, in about 4 microseconds.
_POINTS_PER_CHUNK = 1024
# Each chunk of the sources is spread on its own copy of the grid, called a layer, so
# that threads don't collide. All layers together have up to this many nodes for each
# point, since adding them up costs time too. A guess.
_LAYER_NODES_PER_POINT = 16
# The most layers, and the most nodes in all of them, which bound their memory.
_MOST_LAYERS, _MOST_LAYER_NODES = 16, 1 << 23


@inline
def _spline(t: Vector) -> Vector:
    """The cubic B-spline's weights on four nodes, at an offset t from the second."""
    s = 1 - t
    second, third = 2 / 3 + t * t * (0.5 * t - 1), 2 / 3 + s * s * (0.5 * s - 1)
    return stacked((1 / 6 * s * s * s, second, third, 1 / 6 * t * t * t))


@inline
def _spline_slope(t: Vector) -> Vector:
    """The derivatives of `_spline`'s four weights with respect to t."""
    s = 1 - t
    return stacked((-0.5 * s * s, t * (1.5 * t - 2), s * (2 - 1.5 * s), 0.5 * t * t))


@inline
def _own_terms(own: tuple[float, ...], t: Vector, u: Vector) -> tuple[Vector, ...]:
    """The potential that a point receives from itself, and its slopes in x and y.

    t and u are the point's offsets from `locate`. With p = t (1 - t) and q = u (1 -
    u), the potential is (1, p^2, p^3) @ own @ (1, q^2, q^3).
    """
    p, q = t * (1 - t), u * (1 - u)
    o00, o01, o02, o10, o11, o12, o20, o21, o22 = own
    a = o00 + q * q * (o01 + q * o02)
    b = o10 + q * q * (o11 + q * o12)
    c = o20 + q * q * (o21 + q * o22)
    d = o01 + p * p * (o11 + p * o21)
    e = o02 + p * p * (o12 + p * o22)
    # The slopes are half of that polynomial's derivatives. The polynomial moves the
    # point both as source and as target, but a force moves the target alone.
    return (
        a + p * p * (b + p * c),
        p * (1 - t - t) * (b + 1.5 * p * c),
        q * (1 - u - u) * (d + 1.5 * q * e),
    )


@kernel
def _spread(
    axes: Axes, frame: Frame, points: Floats, layers: Floats, chunk: Chunk
) -> None:
    """Add each point's 4 x 4 spline weights to the chunk's own layer."""
    start, stop = span_of(chunk)
    layer = layers[chunk[2]]
    for first in range(start, stop, LANES):
        rows, columns, t, u = locate(frame, load_points(points, first, stop, axes))
        across = lanes_before(_spline(t), min(stop - first, LANES))
        add_blocks(layer, rows, columns, across, _spline(u))


@inline
def _weighted(lines: tuple[Vector, ...], weights: Vector) -> Vector:
    a, b, c, d = rows_of(weights)
    return a * lines[0] + b * lines[1] + c * lines[2] + d * lines[3]


@kernel
def _interpolate(
    axes: Axes,
    frame: Frame,
    potential: Floats,
    constant: float,
    own: tuple[float, ...],
    targets: Floats,
    out: Repulsion,
    chunk: Chunk,
) -> None:
    """Write the potential and the force at a chunk of the targets to `out`.

    With V the spline through `potential`, a target at y gets the potential V(y) +
    constant and the force -grad V(y) / 2.

    `own` (3 x 3) describes a point's effect on itself, which is subtracted because its
    force would pin the point to the grid. It is zero if the targets are not sources.
    """
    start, stop = span_of(chunk)
    for first in range(start, stop, LANES):
        rows, columns, t, u = locate(frame, load_points(targets, first, stop, axes))
        lines, along = read_blocks(potential, rows, columns), _spline(u)
        line = _weighted(lines, _spline(t))
        own_value, own_x, own_y = _own_terms(own, t, u)
        value = sum_rows(line * along) - own_value + constant
        x_slope = sum_rows(_weighted(lines, _spline_slope(t)) * along) - own_x
        y_slope = sum_rows(line * _spline_slope(u)) - own_y
        force = stacked((x_slope, y_slope)) * (-0.5 * frame.scale)
        for lane in range(min(LANES, stop - first)):
            row = np.uint64(first + lane)
            out.potential[row] = item(value, lane)
            for axis in range(len(axes)):
                at = (2 - len(axes) + axis) * LANES + lane
                out.force[row, axis] = item(force, at)


def _layer_count(n: int, grid: Grid) -> int:
    """A power of two, which most numbers of threads share evenly."""
    affordable = min(_LAYER_NODES_PER_POINT * n, _MOST_LAYER_NODES) // grid.nodes
    most = min(affordable, n // _POINTS_PER_CHUNK, _MOST_LAYERS)
    return 1 << max(most.bit_length() - 1, 0)


class Mesh(Field):
    """Repulsion from a grid, which follows the sources and grows from `grid` to `room`.

    It covers `margin` around them. A point beyond it counts as one at its edge.
    """

    def __init__(
        self,
        pair: PairKernel,
        sources: Floats,
        grid: Grid,
        threads: Threads,
        margin: float = 0.0,
        room: Grid | None = None,
    ):
        room = self.room = room or grid
        self._pair, self.sources = pair, sources
        n, n_layers = len(sources), _layer_count(len(sources), grid)
        pyramid = self._pyramid = Pyramid(pair, *room, n_layers, threads)
        corner, bounds = np.zeros(2, np.float32), Bounds(sources)
        frame = self._frame = Frame(
            np.float32(1 / grid.spacing), corner, pyramid.shapes
        )
        spreading = axes_of(sources), frame, sources, pyramid.layers
        self.refreshing = [
            bounds.stage,
            Stage(follow_bounds, 1, 1, frame, bounds.parts, margin, room[1:]),
            Stage(_spread, n, chunk_count(n, n_layers), *spreading),
            *pyramid.stages,
        ]
        threads.play(self.refreshing)

    def reading(self, targets: Floats | None, out: Repulsion, workers: int) -> Stage:
        constant = self._pyramid.floor * len(self.sources)
        own = np.zeros((3, 3), np.float32)
        if targets is None:
            targets, own = self.sources, own_potential(self._pair, self.room.spacing)
            constant -= self._pair.terms(np.array(0.0))[1]
        field = self._frame, self._pyramid.potential, float(constant), tuple(own.flat)
        arguments = axes_of(targets), *field, targets, out
        return Stage(_interpolate, len(targets), _POINTS_PER_CHUNK, *arguments)
