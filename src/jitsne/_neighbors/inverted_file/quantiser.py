"""The coarse quantiser: k-means centres, one for each cell."""

import numpy as np
from scipy import sparse

from ..._runtime.threads import SERIAL, Threads
from ..._runtime.types import Floats, Integers, Matrix
from ..stores.base import Packer, Reader, Store

# The rounds of k-means. More barely lower the number of probes.
_ROUNDS = 4
# The most rows that a thread reads and assigns at once.
_ROWS_PER_CHUNK = 2048
# `_chain` stops halving at this many centres. A guess.
_UNORDERED = 12


def _chunk(rows: Integers, threads: Threads) -> int:
    return min(threads.even_chunk(len(rows)), _ROWS_PER_CHUNK)


def _stored(centres: Matrix, pack: Packer) -> Store:
    n = centres.shape[0]
    return pack(centres.__getitem__, np.arange(n), np.r_[n], SERIAL)


def nearest_centre(
    read: Reader, rows: Integers, centres: Store, threads: Threads
) -> Integers:
    def assign(start: int, stop: int) -> Integers:
        return centres.scan(read(rows[start:stop]), 1)[0][:, 0]

    return np.concatenate(threads.map(assign, len(rows), _chunk(rows, threads)))


def train_quantiser(
    read: Reader, rows: Integers, count: int, pack: Packer, threads: Threads
) -> tuple[Store, int]:
    """Up to `count` centres by Lloyd's algorithm, and their number. No cell is empty.

    `rows` must be shuffled, because its first ones are the initial centres.
    """
    parts = threads.map(lambda a, b: read(rows[a:b]), len(rows), _chunk(rows, threads))
    is_sparse = sparse.issparse(parts[0])
    sample = sparse.vstack(parts, "csr") if is_sparse else np.concatenate(parts)
    del parts
    centres, members = sample[:count], np.arange(len(rows), dtype=np.int32)
    for _ in range(_ROUNDS):
        stored = _stored(centres, pack)
        cells = nearest_centre(sample.__getitem__, members, stored, threads)
        sizes = np.bincount(cells)
        shares = (1 / sizes[cells]).astype(np.float32)
        centres = (sparse.csr_array((shares, (cells, members))) @ sample)[sizes > 0]
    return _stored(
        centres if is_sparse else centres[_chain(centres)], pack
    ), centres.shape[0]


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
