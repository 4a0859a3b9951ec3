"""A dot product as a stage, whose result stays where later stages can read it."""

import numpy as np

from .jit import inline, kernel
from .simd import LANES, Chunk, load, span_of, sum_lanes, zeros
from .stages import Stage, chunk_count
from .types import Doubles, Floats

# A pass that does very little for each value has at most this many chunks, of at least
# this many values, so that handing them out costs less than running them.
_MOST_CHUNKS = 64
_FEWEST_VALUES = 2048


def light_chunk(size: int) -> int:
    """The length of a chunk, for a pass that does very little for each value."""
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
    """A stage and its partial sums, whose `total_of` is the sum of `first * second`."""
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
