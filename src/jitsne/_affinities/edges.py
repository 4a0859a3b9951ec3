"""The sparse matrix that the kernels read, and its split into strong and weak edges.

Strong edges are summed in every iteration, and weak ones less often. With k
neighbours for each row, the weight of an edge is here p_j|i + p_i|j.
"""

from typing import NamedTuple

import numpy as np

from .._runtime.jit import inline
from .._runtime.types import Floats, Integers

# A vector load may run this far past the last edge. It is the widest `LANES`, so
# that stored edges suit any CPU.
EDGE_PADDING = 16
# The edges in one chunk of work. Smaller chunks cost more to hand out than to sum,
# and larger ones leave threads idle on small input.
EDGES_PER_CHUNK = 1 << 17
# An edge whose weight is below WEAK_BELOW / k is light. That holds for about seven
# edges in ten, with a seventh of the weight. A lower value saves less time. From 1
# on, a row whose neighbours all tie would have no edge that is sure to be strong.
WEAK_BELOW = 0.75
# A light edge of weight p is kept as strong with probability p * k / SAMPLED_AT, and
# is otherwise weak. So the strong edges hold a fair sample of the light ones, about a
# dozen for each row. A lower value keeps more and saves less time. A higher one cuts
# loose the groups of near copies that only light edges join.
SAMPLED_AT = 2.25


class Edges(NamedTuple):
    """A CSR matrix, whose last two arrays end in `EDGE_PADDING` zeros."""

    offsets: Integers  # int64
    columns: Integers  # uint32
    weights: Floats

    @classmethod
    def allocate(cls, lengths: Integers) -> "Edges":
        offsets = row_offsets(lengths)
        size = int(offsets[-1]) + EDGE_PADDING
        return cls(offsets, np.zeros(size, np.uint32), np.zeros(size, np.float32))

    @property
    def rows_per_chunk(self) -> int:
        n_edges = int(self.offsets[-1] - self.offsets[0])
        return EDGES_PER_CHUNK * len(self.offsets) // (n_edges + len(self.offsets)) + 1


def row_offsets(lengths: Integers) -> Integers:
    """Where each row starts, and the end. There may be more than 2^31 edges."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


@inline
def is_weak(weight: np.float32, k: int, row: int, other: int) -> bool:
    """Whether an edge is weak. A hash draws the sample, the same from both ends."""
    bits = np.uint64(row + other + 1) * np.uint64(row * other + 0x2545F491)
    chance = np.int32(bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) / 2**24
    return bool(weight * k < min(WEAK_BELOW, chance * SAMPLED_AT))
