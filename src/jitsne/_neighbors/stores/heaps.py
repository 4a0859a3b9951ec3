"""The nearest candidates of all rows at once, to which any thread may add.

A row keeps the smallest keys that it was ever offered, and no key comes twice. So the
result doesn't depend on the order in which the threads arrive.
"""

from typing import NamedTuple

import numpy as np

from ..._runtime.jit import inline, kernel
from ..._runtime.simd import exchange, reread, rest
from ..._runtime.types import Floats, Integers
from .shortlists import EMPTY


class Heaps(NamedTuple):
    """Keys as in `Shortlists`, in a heap for each row with its largest key first."""

    keys: Integers  # (rows, length)
    limits: Floats  # (rows,): a candidate at this distance or beyond can't enter.
    locks: Integers  # (rows,): 1 while a thread changes the row.

    @classmethod
    def up_to(cls, farthest: Floats, length: int) -> "Heaps":
        """Empty heaps. Row r must be offered `length` keys within `farthest[r]`."""
        limits = np.nextafter(farthest, np.float32(np.inf))
        keys = (limits.view(np.int32).astype(np.int64) << 32).repeat(length)
        return cls(keys.reshape(-1, length), limits, np.zeros(len(limits), np.int64))


@inline
def _replace_largest(keys: Integers, key: np.int64) -> None:
    parent, child, last = np.uint64(0), np.uint64(1), np.uint64(len(keys) - 1)
    while child <= last:
        child += np.uint64(keys[min(child + np.uint64(1), last)] > keys[child])
        if keys[child] < key:
            break
        keys[parent] = keys[child]
        parent, child = child, child + child + np.uint64(1)
    keys[parent] = key


@inline
def _lock(heaps: Heaps, row: int) -> None:
    while exchange(heaps.locks, row, 1):
        while reread(heaps.locks, row):
            rest()


@inline
def _unlock(heaps: Heaps, row: int) -> None:
    # A tie in distance may still have a smaller key, so the limit is the next float.
    bits = min((heaps.keys[row, 0] >> 32) + 1, EMPTY >> 32)
    heaps.limits[row] = np.uint32(bits).view(np.float32)
    exchange(heaps.locks, row, 0)


@inline
def push(heaps: Heaps, row: int, key: np.int64) -> None:
    _lock(heaps, row)
    if key < heaps.keys[row, 0]:
        _replace_largest(heaps.keys[row], key)
    _unlock(heaps, row)


@kernel
def push_lists(heaps: Heaps, rows: Integers, lists: Integers) -> None:
    """Offer each of the `rows` its own row of `lists`, whose keys are sorted."""
    for place, row in enumerate(rows):
        _lock(heaps, row)
        for key in lists[place]:
            if key >= heaps.keys[row, 0]:
                break
            _replace_largest(heaps.keys[row], key)
        _unlock(heaps, row)
