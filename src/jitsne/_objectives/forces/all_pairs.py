"""Repulsion summed over every pair, and the vector loop that the tree shares."""

import numpy as np

from ..._runtime.jit import kernel
from ..._runtime.simd import (
    LANES,
    Chunk,
    broadcast_point,
    item,
    load_points,
    span_of,
    sum_rows,
    without_lane,
    zeros,
)
from ..._runtime.stages import Stage
from ..._runtime.types import Axes, Floats, Integers, axes_of
from .fields import Field, Repulsion
from .pair_kernels import PairKernel, vector_terms

# The pairs that a thread sums at once, in about 10 microseconds.
_PAIRS_PER_CHUNK = 1 << 16


@kernel
def sum_repulsion(
    pair: PairKernel,
    axes: Axes,
    bodies: Floats,
    masses: Floats,
    listed: Integers,
    targets: Floats,
    targets_are_bodies: bool,
    destinations: Integers,
    out: Repulsion,
    chunk: Chunk,
) -> None:
    """Sum the repulsion of `bodies[listed]` on a chunk of the targets.

    A body is a point of mass 1, or the centre of a tree cell whose mass is its number
    of points. For target t and bodies b, the force is sum_b mass_b push_tb (y_t - y_b),
    and the potential is sum_b mass_b potential_tb.

    `bodies` and `targets` have a column for each dimension. Target t's sums are written
    to row `destinations[t]` of `out`. With `targets_are_bodies`, target t is body t,
    and doesn't repel itself.
    """
    start, stop = span_of(chunk)
    for first in range(start, stop, LANES):
        target = load_points(targets, first, stop, axes)
        force, potential = zeros(axes), zeros((0,))
        own_lanes = np.uint64(LANES if targets_are_bodies else 0)
        for body in listed:
            delta = target - broadcast_point(bodies, body, axes)
            _, similarity, push = vector_terms(pair, sum_rows(delta * delta))
            # A point's similarity to itself is dropped here. It can be far larger than
            # the rest of the sum, so subtracting it later would lose precision.
            if np.uint64(body - first) < own_lanes:
                similarity = without_lane(similarity, body - first)
            potential += masses[body] * similarity
            force += masses[body] * push * delta
        for lane in range(min(LANES, stop - first)):
            row = destinations[first + lane]
            out.potential[row] = item(potential, lane)
            for axis in range(len(axes)):
                out.force[row, axis] = item(force, axis * LANES + lane)


class AllPairs(Field):
    """The exact repulsion, in O(n^2): quick to compile, and fast on few points."""

    def __init__(self, pair: PairKernel, sources: Floats, mass: float = 1.0):
        self._pair, self.sources, self._mass = pair, sources, mass

    def reading(self, targets: Floats | None, out: Repulsion, workers: int) -> Stage:
        sources = self.sources
        points = sources if targets is None else targets
        return Stage(
            sum_repulsion,
            len(points),
            LANES * (_PAIRS_PER_CHUNK // (LANES * len(sources)) + 1),
            self._pair,
            axes_of(sources),
            sources,
            np.full(len(sources), self._mass, np.float32),
            np.arange(len(sources), dtype=np.uint32),
            points,
            targets is None,
            np.arange(len(points), dtype=np.uint32),
            out,
        )
