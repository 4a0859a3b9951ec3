"""A dot product as a stage, whose result stays where later stages can read it."""

import numpy as np

from .jit import inline, kernel
from .simd import LANES, Chunk, load, span_of, sum_lanes, zeros
from .stages import Stage, chunk_count
from .types import Doubles, Floats

# The most chunks of a pass that does very little for each value, and the fewest values
# in one. More and smaller chunks cost more to hand out than to run, and fewer and
# larger ones leave cores idle.
_MOST_CHUNKS = 64
_FEWEST_VALUES = 2048


def light_chunk(size: int) -> int:
    """The length of a chunk for such a pass."""
    return max(chunk_count(size, _MOST_CHUNKS), _FEWEST_VALUES)


@kernel
def _dot(first: Floats, second: Floats, parts: Doubles, chunk: Chunk) -> None:
    at, stop = span_of(chunk)
    sums = zeros((0,))
    while at + LANES <= stop:
        sums += load(first, at, (0,)) * load(second, at, (0,))
        at += LANES
    total = np.float64(sum_lanes(sums)[0])
    while at < stop:
        total += first[at] * second[at]
        at += 1
    parts[chunk[2]] = total


def dot_stage(first: Floats, second: Floats) -> tuple[Stage, Doubles]:
    """A stage, and the array whose `total_of` it makes the sum of `first * second`."""
    chunk = light_chunk(first.size)
    parts = np.zeros(chunk_count(first.size, chunk))
    flat = first.reshape(-1), second.reshape(-1)
    return Stage(_dot, first.size, chunk, *flat, parts), parts


@inline
def total_of(parts: Doubles) -> float:
    total = 0.0
    for part in parts:
        total += part
    return total


@inline
def within(value: np.float32, limit: np.float32) -> np.float32:
    return limit if value > limit else -limit if value < -limit else value
