"""Keeps the k nearest candidates of each query while a kernel offers more.

A list is sorted, and a new key shifts its larger ones along in vectors. That costs less
than a heap, whose every push mispredicts several branches.
"""

from typing import NamedTuple

import numpy as np

from ..._runtime.arrays import aligned_array
from ..._runtime.jit import inline
from ..._runtime.simd import (
    KEY_BLOCK,
    bits_of,
    exchange,
    from_bits,
    has_key,
    insert_key,
    rest,
)
from ..._runtime.types import Floats, Integers
from ..result import Block

_INFINITY = int(np.float32(np.inf).view(np.uint32))
# The key of an unused place in a list. Its distance is infinite, so it sorts last.
_EMPTY = _INFINITY << 32


class Shortlists(NamedTuple):
    """The candidates found so far for each query.

    A candidate is stored as one int64 key, with the bits of its float32 distance in the
    high half and its number in the low half. Keys thus sort by distance.

    Any thread may add to shared lists. Each keeps the smallest keys that it was ever
    offered, and each key once, so the order of arrival doesn't matter.
    """

    keys: Integers  # (queries, k), padded to whole blocks.
    # (queries,): a candidate at this distance or beyond can't be among the k nearest.
    limits: Floats
    k: int
    locks: Integers  # For each shared list, 1 while a thread changes it.
    are_shared: bool

    @classmethod
    def empty(cls, n_queries: int, k: int, are_shared: bool = False) -> "Shortlists":
        keys = aligned_array((n_queries, -(-k // KEY_BLOCK) * KEY_BLOCK), np.int64)
        keys[:] = _EMPTY
        limits = np.full(n_queries, np.inf, np.float32)
        locks = np.zeros(n_queries * are_shared, np.int64)
        return cls(keys, limits, int(k), locks, are_shared)

    def best(self, queries: Integers | slice = slice(None)) -> Block:
        """Numbers and distances, nearest first. Infinity marks a missing one."""
        keys = self.keys[queries, : self.k]
        return keys.astype(np.int32), (keys >> 32).astype(np.int32).view(np.float32)


@inline
def offer(lists: Shortlists, query: int, distance: np.float32, number: int) -> None:
    """Add a candidate to a query's list, if it is near enough."""
    keys, limits, k, locks, are_shared = lists
    if distance < limits[query]:
        key = bits_of(distance) << 32 | number
        while are_shared and exchange(locks, query, 1):
            rest()
        if not (are_shared and has_key(keys, query, key)):
            insert_key(keys, query, key)
            last = keys[query, k - 1] >> 32
            # A later tie may have a smaller key, which a shared list must still take.
            limits[query] = from_bits(last + (are_shared & (last < _INFINITY)))
        if are_shared:
            exchange(locks, query, 0)
