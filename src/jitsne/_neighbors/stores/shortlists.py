"""Keeps the k nearest candidates of each query while a kernel offers more.

A list is filled unsorted, and cut back from time to time. One that threads share is
sorted, and a new key shifts its larger ones along in vectors. Both cost less than a
heap, whose every push mispredicts several branches.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from ..._runtime.arrays import aligned_array
from ..._runtime.jit import INLINE_FLAGS, inline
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

INFINITE_BITS = int(np.float32(np.inf).view(np.uint32))
# The key of an unused place in a list. Its distance is infinite, so it sorts last.
_EMPTY = INFINITE_BITS << 32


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
    # Other lists hold up to 2k keys, and this counts them. It comes last because numba
    # 0.60 can mistake two records whose types differ only in their first fields.
    counts: Integers | None

    @classmethod
    def empty(cls, n_queries: int, k: int, are_shared: bool = False) -> "Shortlists":
        width = -(-k // KEY_BLOCK) * KEY_BLOCK if are_shared else 2 * k
        keys = aligned_array((n_queries, width), np.int64)
        keys.fill(_EMPTY)
        limits = np.full(n_queries, np.inf, np.float32)
        locks = np.zeros(n_queries * are_shared, np.int64)
        counts = None if are_shared else np.zeros(n_queries, np.int64)
        return cls(keys, limits, int(k), locks, counts)

    def adopt(self, queries: Integers, others: "Shortlists") -> None:
        """Start these queries' shared lists with the candidates of unshared ones."""
        others.keys.sort(axis=1)
        self.keys[queries, : self.k] = others.keys[:, : self.k]
        last = others.keys[:, self.k - 1] >> 32
        bits = np.minimum(last + 1, INFINITE_BITS).astype(np.int32)
        self.limits[queries] = bits.view(np.float32)

    def best(self, queries: Integers | slice = slice(None)) -> Block:
        """Numbers and distances, nearest first. Infinity marks a missing one."""
        if self.counts is not None:
            self.keys.sort(axis=1)
        keys = self.keys[queries, : self.k]
        return keys.astype(np.int32), (keys >> 32).astype(np.int32).view(np.float32)


def offer(lists: Shortlists, query: Any, distance: Any, number: Any) -> None:
    """Add a candidate to a query's list, if its float32 distance is small enough."""
    raise TypeError("offer can only be called from a kernel")


def _insert(lists: Any, query: Any, distance: Any, number: Any) -> None:
    keys, limits, k, locks, _ = lists
    if distance < limits[query]:
        key = bits_of(distance) << 32 | number
        while exchange(locks, query, 1):
            rest()
        if not has_key(keys, query, key):
            insert_key(keys, query, key)
            last = keys[query, k - 1] >> 32
            # A later tie may have a smaller key, which the list must still take.
            limits[query] = from_bits(last + (last < INFINITE_BITS))
        exchange(locks, query, 0)


@inline
def _keep_best_half(keys: Integers) -> np.float32:
    """Move the k smallest of the 2k `keys` to the front, in place, by quickselect.

    Returns the largest distance among those k.
    """
    wanted = len(keys) // 2 - 1
    start, last = np.int64(0), np.int64(len(keys) - 1)
    while start < last:
        middle = (start + last) // 2
        pivot, keys[middle] = keys[middle], keys[last]
        split = np.uint64(start)
        for place in range(np.uint64(start), np.uint64(last)):
            # Swapping every key avoids a branch that would often be mispredicted.
            key = keys[place]
            keys[place], keys[split] = keys[split], key
            split += np.uint64(key < pivot)
        keys[last], keys[split] = keys[split], pivot
        if np.int64(split) >= wanted:
            last = np.int64(split) - 1
        if np.int64(split) <= wanted:
            start = np.int64(split) + 1
    return from_bits(keys[wanted] >> 32)


def _append(lists: Any, query: Any, distance: Any, number: Any) -> None:
    keys, limits, k, _, counts = lists
    if distance < limits[query]:
        count = counts[query]
        keys[query, np.uint64(count)] = bits_of(distance) << 32 | number
        counts[query] = count + 1
        if count + 1 == 2 * k:
            limits[query], counts[query] = _keep_best_half(keys[query]), k


@overload(offer, jit_options=INLINE_FLAGS)
def _choose_offer(lists: Any, query: Any, distance: Any, number: Any) -> Any:
    return _insert if lists[-1] == types.none else _append
