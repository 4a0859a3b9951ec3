"""Where a mesh lies: the map's bounds, the spacing, and each point's nodes."""

import math
from typing import NamedTuple

import numpy as np

from ..._runtime.jit import inline, kernel
from ..._runtime.simd import (
    LANES,
    Chunk,
    Vector,
    floor,
    item,
    load_points,
    maximum,
    minimum,
    rows_of,
    span_of,
)
from ..._runtime.stages import Stage, chunk_count
from ..._runtime.sums import light_chunk
from ..._runtime.threads import Threads
from ..._runtime.types import Axes, Floats, Integers, axes_of
from .pair_kernels import PairKernel
from .pyramid import LEFT, TOP, coarser_side

# A small map's spacing is halved until this many nodes span the map. A guess.
_FEWEST_NODES = 16
# The halving stops at this spacing, below which float64 would round away the kernel's
# change between nodes.
_FINEST_SPACING = 2.0**-20


class Grid(NamedTuple):
    """The size of a grid. A 1-D map lies along the columns of its first rows."""

    spacing: float
    rows: int
    columns: int

    @classmethod
    def covering(cls, width: float, height: float, spacing: float) -> "Grid":
        return cls(spacing, int(width / spacing) + 4, int(height / spacing) + 4)

    @property
    def nodes(self) -> int:
        # The border counts too: a long thin grid is mostly border.
        return (self.rows + 8) * (self.columns + 8)


def grid_over(width: float, height: float, pair: PairKernel, spacing: float) -> Grid:
    """`spacing` is in units of sqrt(pair.core), the width of the kernel's flat top."""
    spacing *= math.sqrt(pair.core)
    while spacing * _FEWEST_NODES > max(width, height) and spacing > _FINEST_SPACING:
        spacing /= 2
    return Grid.covering(width, height, spacing)


@kernel
def _bound(axes: Axes, points: Floats, parts: Floats, chunk: Chunk) -> None:
    start, stop = span_of(chunk)
    low = high = load_points(points, start, stop, axes)
    for first in range(start, stop, LANES):
        some = load_points(points, first, stop, axes)
        low, high = minimum(low, some), maximum(high, some)
    for axis in range(len(axes)):
        least, most = item(low, axis * LANES), item(high, axis * LANES)
        for at in range(axis * LANES, (axis + 1) * LANES):
            least, most = min(least, item(low, at)), max(most, item(high, at))
        parts[chunk[2], 0, 2 - len(axes) + axis] = least
        parts[chunk[2], 1, 2 - len(axes) + axis] = most


class Bounds:
    """Its `stage` writes the lowest and highest corner of each chunk to `parts`."""

    def __init__(self, points: Floats):
        n, chunk = len(points), light_chunk(len(points))
        self.parts = np.zeros((chunk_count(n, chunk), 2, 2), np.float32)
        self.stage = Stage(_bound, n, chunk, axes_of(points), points, self.parts)

    def sides(self, threads: Threads) -> tuple[float, float]:
        """The map's width and height now. A 1-D map has no width."""
        threads.play([self.stage])
        xs, ys = self.parts.reshape(-1, 2).T.tolist()
        return max(xs) - min(xs), max(ys) - min(ys)


class Frame(NamedTuple):
    """Node (i + 1, j + 1) lies at `corner` + (i, j) / `scale`."""

    scale: np.float32
    corner: Floats
    shapes: Integers  # Those of the `Pyramid`.


@kernel
def follow_bounds(
    frame: Frame, parts: Floats, margin: float, room: tuple[int, int], chunk: Chunk
) -> None:
    """Move the frame to the bounds and `margin` around them, and widen it to fit."""
    span_of(chunk)
    for axis in range(2):
        low, high = parts[0, 0, axis], parts[0, 1, axis]
        for part in range(len(parts)):
            low, high = min(low, parts[part, 0, axis]), max(high, parts[part, 1, axis])
        frame.corner[axis] = low - margin
        needed = (high - low + 2 * margin) * frame.scale + 4
        side = int(needed) if needed < room[axis] else room[axis]
        side = max(side, frame.shapes[0, axis])
        for level in range(len(frame.shapes)):
            frame.shapes[level, axis], side = side, coarser_side(side)


@inline
def _along(frame: Frame, axis: int, places: Vector) -> tuple[Vector, Vector]:
    places = (places - frame.corner[axis]) * frame.scale
    places = minimum(maximum(places, 0), frame.shapes[0, axis] - 3)
    nodes = floor(places)
    return nodes, places - nodes


@inline
def locate(frame: Frame, points: Vector) -> tuple[Vector, ...]:
    """The first row and column of the 4 x 4 nodes around each point, in the array, and
    its offsets t and u from the second, from 0 to 1. The frame's edge stops it.
    """
    coordinates = rows_of(points)
    rows, t = _along(frame, 0, coordinates[0] * (len(coordinates) - 1))
    columns, u = _along(frame, 1, coordinates[-1])
    return rows + TOP, columns + LEFT, t, u
