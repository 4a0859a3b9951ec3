"""Keeps the k nearest candidates of each query while a kernel offers more.

A list holds up to 2k keys, unsorted, and is cut back to its best k when full.
That costs less than a heap, whose every push mispredicts several branches.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._runtime.jit import inline, kernel
from ..._runtime.types import Floats, Integers
from ..result import Block

# The key of an unused place in a list. Its distance is infinite, so it sorts last.
EMPTY = np.int64(np.float32(np.inf).view(np.uint32)) << 32


class Shortlists(NamedTuple):
    """The candidates found so far for each query.

    A candidate is stored as one int64 key, with the bits of its float32 distance in the
    high half and its row number in the low half. Keys thus sort by distance.
    """

    keys: Integers  # (queries, 2k)
    counts: Integers  # (queries,): how many keys of each list are in use.
    # (queries,): a candidate at this distance or beyond can't be among the k nearest.
    limits: Floats

    @classmethod
    def empty(cls, n_queries: int, k: int) -> "Shortlists":
        return cls(
            np.full((n_queries, 2 * k), EMPTY),
            np.zeros(n_queries, np.uint32),
            np.full(n_queries, np.inf, np.float32),
        )

    def best(self) -> Block:
        """Indices and distances, nearest first. Infinity marks a missing one."""
        self.keys.sort(axis=1)
        return split_keys(self.keys[:, : self.keys.shape[1] // 2])


def split_keys(keys: Integers) -> Block:
    return keys.astype(np.int32), (keys >> 32).astype(np.int32).view(np.float32)


@inline
def key_of(distance: float, index: int) -> np.int64:
    return np.int64(np.float32(distance).view(np.uint32)) << 32 | index


@kernel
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
    return np.uint32(keys[wanted] >> 32).view(np.float32)


@inline
def offer(lists: Shortlists, query: int, distance: Any, index: int) -> None:
    """Add a candidate to a query's list, if it is near enough."""
    if distance < lists.limits[query]:
        count = lists.counts[query]
        lists.keys[query, count] = key_of(distance, index)
        lists.counts[query] = count + 1
        if count + 1 == lists.keys.shape[1]:
            lists.limits[query] = _keep_best_half(lists.keys[query])
            lists.counts[query] = lists.keys.shape[1] // 2
