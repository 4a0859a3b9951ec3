"""P's light and heavy edges, laid out so that a vector serves many rows at once.

The layout is SELL-C-sigma (Kreutzer, Hager, Wellein, Fehske and Bishop, 2014).
"""

import math
from typing import NamedTuple

import numpy as np

from .._runtime.jit import kernel
from .._runtime.simd import LANES, Chunk, span_of
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers
from .edges import Edges, edges_per_chunk, row_offsets

# Rows are sorted by their length within windows of this many (SELL-C-sigma's sigma), so
# that a bundle needs little padding.
_WINDOW = 256
# The most bits of a word that hold the square root of its weight. float32 has no more.
_MOST_WEIGHT_BITS = 22


class Bundles(NamedTuple):
    """Bundle b has the LANES rows from `rows[b * LANES]` on.

    Their first edges lie side by side from `offsets[b]`, then their second ones, and
    so on. Edges of no weight pad the shorter rows. An edge is one word, which halves
    the reading: its low `column_bits` hold the column, and the others a number whose
    square is the weight in the row's `units`.
    """

    rows: Integers  # uint32
    offsets: Integers
    words: Integers  # uint32, with LANES more at the end.
    column_bits: int
    units: Floats

    @property
    def per_chunk(self) -> int:
        """Whole windows, so that no two threads write to one cache line."""
        size = int(self.offsets[-1] - self.offsets[0])
        windows = edges_per_chunk(size) * len(self.rows) // (size + 1) // _WINDOW
        return max(windows, 1) * _WINDOW // LANES


class BothBundles(NamedTuple):
    light: Bundles
    heavy: Bundles


@kernel
def _sort_edges(
    edges: Edges,
    least: Floats,
    shift: int,
    counts: Integers,
    masses: Floats,
    places: Integers,
    words: Integers,
    units: Floats,
    chunk: Chunk,
) -> None:
    """Measure each row's edges. Once it has `places`, write their words from there on.

    `counts` and `masses` (n,) get the number and the weight of its heavy edges, and
    `places` is (2, n): for its light edges, and for its heavy ones.
    """
    start, stop = span_of(chunk)
    largest_root = np.float32((1 << min(32 - shift, _MOST_WEIGHT_BITS)) - 1)
    for row in range(start, stop):
        own = least[row]
        span = range(np.uint64(edges.offsets[row]), np.uint64(edges.offsets[row + 1]))
        if places.size == 0:
            count, mass, heaviest = 0, np.float32(0), np.float32(1e-22)
            for edge in span:
                weight = edges.weights[edge]
                is_heavy = (weight >= own) | (weight >= least[edges.columns[edge]])
                count, mass = count + is_heavy, mass + weight * np.float32(is_heavy)
                heaviest = weight if weight > heaviest else heaviest
            counts[row], masses[row] = count, mass
            units[row] = heaviest / (largest_root * largest_root)
            continue
        light, heavy, scale = places[0, row], places[1, row], np.float32(1) / units[row]
        for edge in span:
            other, weight = edges.columns[edge], edges.weights[edge]
            is_heavy = (weight >= own) | (weight >= least[other])
            root = np.int32(math.sqrt(weight * scale) + np.float32(0.5))
            # Arithmetic chooses the place, since a branch would often be mispredicted.
            words[np.uint64(light + (heavy - light) * is_heavy)] = root << shift | other
            light, heavy = light + LANES * (not is_heavy), heavy + LANES * is_heavy


def _arranged(
    lengths: Integers, first: int, places: Integers
) -> tuple[Integers, Integers]:
    """The bundles' rows, and their offsets from `first` on. It fills `places`."""
    n = len(lengths)
    # A key holds the length above the row, so one sort gives the longest rows first.
    keys = np.arange(-(-n // _WINDOW) * _WINDOW)
    keys[:n] -= lengths.astype(np.int64) << 32
    keys.reshape(-1, _WINDOW).sort()
    keys = keys[: -(-n // LANES) * LANES]
    offsets = first + row_offsets(LANES * -(keys[::LANES] >> 32))
    rows = keys.astype(np.uint32)
    places[rows[:n]] = (offsets[:-1, None] + np.arange(LANES)).ravel()[:n]
    return np.minimum(rows, n - 1), offsets


def bundled(
    edges: Edges, least: Floats, lightening: float, n_columns: int, threads: Threads
) -> BothBundles:
    """The light edges and the heavy ones, which weigh at least `least` of one end.

    The light ones are multiplied by `lightening`, and all are scaled to sum to 1.
    """
    n, shift = len(edges.offsets) - 1, n_columns.bit_length()
    counts, places = np.empty(n, np.int64), np.empty((2, n), np.int64)
    masses, units = np.empty(n, np.float32), np.empty(n, np.float32)

    def sort_edges(places: Integers, words: Integers) -> None:
        arguments = edges, least, shift, counts, masses, places, words, units
        threads.run(_sort_edges, n, _WINDOW, *arguments)

    sort_edges(places[:0], np.empty(0, np.uint32))
    light = _arranged(np.diff(edges.offsets) - counts, 0, places[0])
    heavy = _arranged(counts, light[1][-1], places[1])
    sort_edges(places, words := np.zeros(heavy[1][-1] + LANES, np.uint32))
    units /= lightening + (1 - lightening) * masses.sum()
    return BothBundles(
        Bundles(*light, words, shift, units * np.float32(lightening)),
        Bundles(*heavy, words, shift, units),
    )
