"""The coarse quantiser: k-means centres, one for each cell."""

import math

import numpy as np
from scipy import sparse

from ..._runtime.runs import sorted_by
from ..._runtime.threads import SERIAL, Threads
from ..._runtime.types import Floats, Integers, Matrix
from ..stores.base import Packer, Reader, Store
from ..stores.layout import Layout

# The rounds of k-means. More barely lower the number of probes.
_ROUNDS = 2
# The most rows that a thread reads and assigns at once.
_ROWS_PER_CHUNK = 4096
# `_chain` stops halving at this many centres. A guess.
_UNORDERED = 12
# Beyond this many cells, the rows are first parted into regions, each of which has its
# own k-means. A row then meets a few sqrt(cells) centres, and not all.
_MOST_FLAT_CELLS = 1024
# One thread divides a region of up to this many cells, and Ctrl-C waits for it. Where
# the data has heavy tails, a region can hold 40% of the rows. The limit is a guess.
_MOST_CELLS_ALONE = 512


def _chunk(rows: Integers, threads: Threads) -> int:
    even = threads.even_chunk(len(rows)) if threads.count > 1 else len(rows)
    return min(even, _ROWS_PER_CHUNK)


def _stacked(parts: list[Matrix]) -> Matrix:
    is_sparse = sparse.issparse(parts[0])
    return sparse.vstack(parts, "csr") if is_sparse else np.concatenate(parts)


def stored(centres: Matrix, pack: Packer) -> Store:
    n = centres.shape[0]
    return pack(centres.__getitem__, np.arange(n), np.r_[n], SERIAL)


def _nearest_centre(
    read: Reader, rows: Integers, centres: Store, threads: Threads
) -> Integers:
    def assign(start: int, stop: int) -> Integers:
        return centres.scan(read(rows[start:stop]), 1)[0][:, 0]

    return np.concatenate(threads.map(assign, len(rows), _chunk(rows, threads)))


def _means(sample: Matrix, cells: Integers, threads: Threads) -> Matrix:
    """The mean row of each cell that has any."""
    sizes = np.bincount(cells)
    shares, numbers = (1 / sizes[cells]).astype(np.float32), (sizes > 0).cumsum() - 1
    members = sparse.csr_array((shares, (numbers[cells], np.arange(len(cells)))))
    count = members.shape[0]
    chunk = -(-count // threads.count)
    return _stacked(threads.map(lambda a, b: members[a:b] @ sample, count, chunk))


def _k_means(
    layout: Layout, rows: Integers, count: int, threads: Threads
) -> tuple[Matrix, Integers]:
    """Up to `count` centres by Lloyd's algorithm, and the cells of the `rows`."""
    size = min(layout.training_rows * count, len(rows))
    drawn = rows[np.random.default_rng(0).choice(len(rows), size, replace=False)]
    chunk, read, pack = _chunk(drawn, threads), layout.read, layout.pack_centres
    sample = _stacked(threads.map(lambda a, b: read(drawn[a:b]), size, chunk))
    centres, members = sample[:count], np.arange(size)
    for _ in range(_ROUNDS):
        store = stored(centres, pack)
        cells = _nearest_centre(sample.__getitem__, members, store, threads)
        centres = _means(sample, cells, threads)
    centres = centres if sparse.issparse(centres) else centres[_chain(centres)]
    return centres, _nearest_centre(read, rows, stored(centres, pack), threads)


def quantise(layout: Layout, n: int, threads: Threads) -> tuple[Matrix, Integers]:
    """The centres, and the cell of each row."""
    rows, count = np.arange(n, dtype=np.int32), layout.cell_count(n)
    if count <= _MOST_FLAT_CELLS:
        return _k_means(layout, rows, count, threads)
    cells = _k_means(layout, rows, int(2 * math.sqrt(count)), threads)[1]
    regions = np.split(sorted_by(rows, cells), np.bincount(cells).cumsum()[:-1])
    regions = [region for region in regions if len(region)]
    shares = [math.ceil(count * len(region) / n) for region in regions]

    def divide(number: int, pool: Threads) -> Matrix:
        region = regions[number]
        centres, cells[region] = _k_means(layout, region, shares[number], pool)
        return centres

    large = {
        number: divide(number, threads)
        for number, share in enumerate(shares)
        if share > _MOST_CELLS_ALONE
    }
    parts = threads.map(
        lambda i, _: large[i] if i in large else divide(i, SERIAL), len(regions), 1
    )
    first = 0
    for region, centres in zip(regions, parts, strict=True):
        cells[region] += first
        first += centres.shape[0]
    return _stacked(parts), cells


def _chain(centres: Floats) -> Integers:
    """An order of the centres in which consecutive ones mostly lie close together.

    The centres are halved along the line between two distant ones, and each half is
    ordered in the same way.
    """
    if len(centres) <= _UNORDERED:
        return np.arange(len(centres))
    first = centres[((centres - centres.mean(axis=0)) ** 2).sum(axis=1).argmax()]
    second = centres[((centres - first) ** 2).sum(axis=1).argmax()]
    halves = np.array_split((centres * (second - first)).sum(axis=1).argsort(), 2)
    return np.concatenate([half[_chain(centres[half])] for half in halves])
