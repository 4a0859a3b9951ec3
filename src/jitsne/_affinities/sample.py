"""A weighted sample of the edges, laid out so that a vector serves many rows at once.

The layout is SELL-C-sigma (Kreutzer, Hager, Wellein, Fehske and Bishop, 2014).
"""

import math
from typing import NamedTuple

import numpy as np

from .._runtime.jit import inline, kernel
from .._runtime.simd import LANES, Chunk, span_of
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers
from .edges import Edges, edges_per_chunk, row_offsets

# An edge with w = p_j|i + p_i|j below this is kept with probability w /
# _SAMPLED_WEIGHT, and then gets this weight. At a perplexity of 30 that keeps about 17
# of a large fit's 46 edges for each row. At 1 / 5, the KL divergence is 4% higher.
_SAMPLED_WEIGHT = 1 / 12
# Where rows have more than _USUAL_EDGES edges, _SAMPLED_WEIGHT is divided by (edges /
# _USUAL_EDGES) ** _GROWTH_POWER. Otherwise the sample would too often miss the few
# edges that are short in the map. The power is a guess.
_USUAL_EDGES, _GROWTH_POWER = 48, 0.7
# Rows are sorted by their length within windows of this many (SELL-C-sigma's sigma), so
# that a bundle needs little padding.
_WINDOW = 256
# The most bits of a word that hold the square root of its weight.
_MOST_WEIGHT_BITS = 16


class Sample(NamedTuple):
    """Bundle b has the LANES rows from `rows[b * LANES]` on.

    Their first edges lie side by side from `offsets[b]`, then their second ones, and
    so on. Edges of no weight pad the shorter rows. An edge is one word, which halves
    the reading: its low `column_bits` hold the column, and the others a number whose
    square is the weight in `unit`s. Rounding it is harmless, since any sample is
    corrected.
    """

    rows: Integers  # uint32
    offsets: Integers
    words: Integers  # uint32
    column_bits: int
    unit: float

    @property
    def bundles_per_chunk(self) -> int:
        """Whole windows, so that no two threads write to one cache line."""
        size = len(self.words)
        windows = edges_per_chunk(size) * len(self.rows) // (size + 1) // _WINDOW
        return max(windows, 1) * _WINDOW // LANES


@inline
def _is_kept(weight: np.float32, least: np.float32, row: int, other: int) -> bool:
    """A hash draws the sample, the same from both ends of an edge."""
    bits = np.uint64(row + other + 1) * np.uint64(row * other + 0x2545F491)
    chance = np.int32(bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40))
    return bool(weight > np.float32(chance) * np.float32(2.0**-24) * least)


@kernel
def _draw(
    edges: Edges,
    chances: Floats,
    least: np.float32,
    lengths: Integers,
    places: Integers,
    out: Sample,
    chunk: Chunk,
) -> None:
    """Count each row's kept edges. Once it has `places`, write them from there on."""
    start, stop = span_of(chunk)
    scale, tiny = np.float32(1 / out.unit), np.float32(1e-37)
    largest_root = (1 << 32 - out.column_bits) - 1
    for row in range(start, stop):
        first, count = np.uint64(edges.offsets[row]), 0
        if len(places) == 0:
            for edge in range(first, np.uint64(edges.offsets[row + 1])):
                count += _is_kept(chances[edge], least, row, edges.columns[edge])
            lengths[row] = count
        while count < lengths[row]:
            # Every edge is written, and the next overwrites one that wasn't kept. That
            # avoids a branch that would often be mispredicted.
            other, chance = edges.columns[first], chances[first]
            weight = edges.weights[first] * max(least / (chance + tiny), np.float32(1))
            root = np.int64(min(math.sqrt(weight * scale) + 0.5, largest_root))
            out.words[np.uint64(places[row] + count * LANES)] = (
                root << out.column_bits | other
            )
            count += _is_kept(chance, least, row, other)
            first += np.uint64(1)


def draw_sample(
    edges: Edges, threads: Threads, chances: Floats | None = None
) -> Sample:
    """Its expected weights are those of `edges`, which are P.

    `chances` are other weights by which to draw. Drawn by their own, the rows that
    `density` makes light would keep no edge, and drift between the corrections.
    """
    chances = edges.weights if chances is None else chances
    n = len(edges.offsets) - 1
    excess = max(edges.offsets[-1] / n / _USUAL_EDGES, 1)
    weight = _SAMPLED_WEIGHT / excess**_GROWTH_POWER
    least, column_bits = np.float32(weight / (2 * n)), n.bit_length()
    largest_root = (1 << min(32 - column_bits, _MOST_WEIGHT_BITS)) - 1
    unit = max(float(least), edges.heaviest(threads)) / largest_root**2
    lengths = np.zeros(-(-n // _WINDOW) * _WINDOW, np.int64)

    def draw(places: Integers, rows: Integers) -> Sample:
        offsets = row_offsets(LANES * lengths[rows[::LANES]])
        words = np.zeros(offsets[-1], np.uint32)
        listed = np.minimum(rows, n - 1).astype(np.uint32)
        sample = Sample(listed, offsets, words, column_bits, unit)
        places[rows] = (offsets[:-1, None] + np.arange(LANES)).ravel()
        threads.run(_draw, n, _WINDOW, edges, chances, least, lengths, places, sample)
        return sample

    draw(lengths[:0], lengths[:0])  # This only counts.
    # A key holds the length above the row, so one sort gives the longest rows first.
    keys = (-lengths << 32 | np.arange(len(lengths))).reshape(-1, _WINDOW)
    rows = np.sort(keys).ravel()[: -(-n // LANES) * LANES] & 0xFFFFFFFF
    return draw(np.empty_like(lengths), rows)
