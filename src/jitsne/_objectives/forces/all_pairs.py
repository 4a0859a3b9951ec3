"""Repulsion summed over every pair, and the vector loop that the tree shares."""

from typing import NamedTuple, Protocol

import numpy as np

from ..._runtime.jit import kernel
from ..._runtime.simd import (
    LANES,
    broadcast_point,
    item,
    load_points,
    sum_rows,
    without_lane,
    zeros,
)
from ..._runtime.threads import Threads
from ..._runtime.types import Axes, Floats, Integers, axes_of
from .pair_kernels import PairKernel, vector_terms

_PAIRS_PER_CHUNK = 1 << 21  # About 0.15 ms, well above the cost of handing it out.


class Repulsion(NamedTuple):
    """For each target, sum_j push_ij (y_i - y_j) and sum_j potential_ij."""

    force: Floats
    potential: Floats

    @classmethod
    def empty(cls, targets: Floats) -> "Repulsion":
        return cls(np.empty_like(targets), np.empty(len(targets), np.float32))


class Field(Protocol):
    """The repulsion from a fixed set of sources."""

    def at(self, targets: Floats | None, threads: Threads) -> Repulsion:
        """The repulsion on each target, or with None on each source from the rest.

        A target's result doesn't depend on the other targets.
        """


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
    start: int,
    stop: int,
) -> None:
    """Write the repulsion of `bodies[listed]` on target t to `out[destinations[t]]`."""
    for first in range(start, stop, LANES):
        target = load_points(targets, first, stop, axes)
        force, potential = zeros(axes), zeros((0,))
        own_lanes = np.uint64(LANES if targets_are_bodies else 0)
        for body in listed:
            delta = target - broadcast_point(bodies, body, axes)
            _, similarity, push = vector_terms(pair, sum_rows(delta * delta))
            # Subtracting a point's own term afterwards would cancel a small sum.
            if np.uint64(body - first) < own_lanes:
                similarity = without_lane(similarity, body - first)
            potential += masses[body] * similarity
            force += masses[body] * push * delta
        for lane in range(min(LANES, stop - first)):
            row = destinations[first + lane]
            out.potential[row] = item(potential, lane)
            for axis in range(len(axes)):
                out.force[row, axis] = item(force, axis * LANES + lane)


class AllPairs:
    """The exact repulsion, in O(n^2): the fastest up to a few thousand points."""

    def __init__(self, pair: PairKernel, sources: Floats):
        self._pair, self._sources = pair, sources

    def at(self, targets: Floats | None, threads: Threads) -> Repulsion:
        sources = self._sources
        points = sources if targets is None else targets
        out = Repulsion.empty(points)
        threads.run(
            sum_repulsion,
            len(points),
            LANES * (_PAIRS_PER_CHUNK // (LANES * len(sources)) + 1),
            self._pair,
            axes_of(sources),
            sources,
            np.ones(len(sources), np.float32),
            np.arange(len(sources), dtype=np.uint32),
            points,
            targets is None,
            np.arange(len(points), dtype=np.uint32),
            out,
        )
        return out
