"""Repulsion from a sample of the points, for maps of more than three dimensions.

No tree or mesh helps there (Damrich, Böhm, Hamprecht and Kobak, 2023). The points are
put in an order that keeps near ones together, and are grouped along it in blocks, those
in groups of eight, and so on. A block feels its own points exactly, and each larger
group around it through a new sample, whose members stand for more points.
"""

import numpy as np
from scipy.spatial import KDTree

from ..._runtime.jit import inline, kernel
from ..._runtime.simd import Chunk, span_of
from ..._runtime.stages import Stage
from ..._runtime.types import Axes, Floats, Integers, axes_of
from .all_pairs import sum_repulsion
from .fields import Field, Repulsion
from .pair_kernels import PairKernel

# The points in a block, and the factor on a group's size from one level to the next.
# Both are guesses.
_BLOCK, _WIDENING = 32, 8
# The blocks that a thread sums at once, in about 20 microseconds.
_BLOCKS_PER_CHUNK = 4
# A fitted map repels new rows through a sample of this many points. In a much smaller
# sample, each is so heavy that it throws a row that starts beside it.
FROZEN_POINTS = 4096
# Enough groups for 2^31 points.
_MOST_GROUPS = 10


@inline
def _list_bodies(
    points: Floats,
    order: Integers,
    first: int,
    draws: int,
    bodies: Floats,
    masses: Floats,
) -> int:
    """Write the block's points, then a sample from each group around it. Count them."""
    n, dimensions = points.shape
    last = min(first + _BLOCK, n)
    count, seed = last - first, np.uint64(first)
    for body in range(count):
        masses[body] = 1
        for axis in range(dimensions):
            bodies[body, axis] = points[order[first + body], axis]
        # The points' own digits are the seed, so a map decides its sample.
        seed += np.uint64(np.float32(bodies[body, 0]).view(np.uint32))
    size = _BLOCK
    while last - first < n:
        size *= _WIDENING
        low = first // size * size
        high = min(low + size, n)
        others = high - low - (last - first)
        taken = min(others, draws)
        for draw in range(taken):
            seed = seed * np.uint64(0x5851F42D4C957F2D) + np.uint64(1442695040888963407)
            # One point comes from each of `taken` equal stretches of the others.
            within = np.int64(
                (seed >> np.uint64(32)) * np.uint64(others) >> np.uint64(32)
            )
            row = low + (draw * others + within) // taken
            row += last - first if row >= first else 0
            masses[count] = others / taken
            for axis in range(dimensions):
                bodies[count, axis] = points[order[row], axis]
            count += 1
        first, last = low, high
    return count


@kernel
def _sum_samples(
    pair: PairKernel,
    axes: Axes,
    points: Floats,
    order: Integers,
    draws: int,
    all_bodies: Floats,
    all_masses: Floats,
    numbers: Integers,
    out: Repulsion,
    chunk: Chunk,
) -> None:
    """Estimate the repulsion on a chunk of `points[order]`, without bias."""
    start, stop = span_of(chunk)
    bodies, masses = all_bodies[chunk[3]], all_masses[chunk[3]]
    for first in range(start, stop, _BLOCK):
        last = min(first + _BLOCK, stop)
        count = _list_bodies(points, order, first, draws, bodies, masses)
        listed, rows, span = numbers[:count], order[first:], (0, last - first, 0, 0, 0)
        sum_repulsion(pair, axes, bodies, masses, listed, bodies, True, rows, out, span)


class Sampled(Field):
    """It takes `draws` points from each group, and serves its own sources only."""

    def __init__(self, pair: PairKernel, sources: Floats, draws: int):
        self._pair, self.sources, self._draws = pair, sources, draws
        tree = KDTree(sources, _BLOCK, compact_nodes=False, balanced_tree=False)
        self._order = tree.indices.astype(np.uint32)

    def reading(self, targets: Floats | None, out: Repulsion, workers: int) -> Stage:
        assert targets is None
        (n, dimensions), most = self.sources.shape, _BLOCK + _MOST_GROUPS * self._draws
        return Stage(
            _sum_samples,
            n,
            _BLOCK * _BLOCKS_PER_CHUNK,
            self._pair,
            axes_of(self.sources),
            self.sources,
            self._order,
            self._draws,
            np.empty((workers, most, dimensions), np.float32),
            np.empty((workers, most), np.float32),
            np.arange(most, dtype=np.uint32),
            out,
        )
