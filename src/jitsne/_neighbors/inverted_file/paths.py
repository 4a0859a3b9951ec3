"""Guesses the neighbours that a search has missed, from the lists that it has made.

A neighbour's neighbour is often a neighbour (Dong, Charikar and Li, 2011). Their rows
are scattered in memory and slow to measure, so only the most promising are: those that
many short paths of two steps lead to, and that lie in no cell which was probed.
"""

import numpy as np

from ..._runtime.jit import kernel
from ..._runtime.types import Floats, Integers
from ..distances import TILE_ROWS
from ..stores.shortlists import INFINITE_BITS, Shortlists, offer
from ..stores.tiles import Tiles

# A step to the neighbour of rank r weighs 1 / (r + 8), and a path the product of its
# two. Counting all paths alike finds half as many of the missed neighbours.
_WEIGHTS = (1 / np.arange(8, 8 + 32)).astype(np.float32)


@kernel
def _list_promising(
    keys: Integers,
    weights: Floats,
    cell_of_tile: Integers,
    places: Integers,
    probes: Integers,
    is_probed: Integers,
    scores: Floats,
    reached: Integers,
    out: Shortlists,
) -> None:
    """Offer each row the ends of its paths, at a distance of 1 / their weights' sum.

    `keys` are the shared lists. `is_probed` (cells,) and `scores` (places,) hold zeros.
    """
    steps = np.uint64(min(len(weights), keys.shape[1]))
    for query in range(len(places)):
        own, count = np.uint64(places[query]), np.uint64(0)
        for cell in probes[query]:
            is_probed[cell] = 1
        for first in range(steps):
            if keys[own, first] >> 32 == INFINITE_BITS:
                break
            middle = np.uint32(keys[own, first])
            for second in range(steps - first):
                reached[count] = end = np.uint32(keys[middle, second])
                is_new = is_probed[cell_of_tile[end // np.uint32(TILE_ROWS)]] == 0
                count += np.uint64(is_new & (scores[end] == 0))
                scores[end] += weights[first] * weights[second] * np.float32(is_new)
        for key in keys[own]:
            scores[np.uint32(key)] = 0  # It is listed already.
        for end in reached[:count]:
            offer(out, query, np.float32(1) / scores[end], np.int64(end))
            scores[end] = 0
        for cell in probes[query]:
            is_probed[cell] = 0


def promising(
    tiles: Tiles, lists: Shortlists, places: Integers, probes: Integers, count: int
) -> tuple[Integers, Integers]:
    """Places that the rows at `places` have not met, and which of them are unused.

    `probes` (rows, any) are the cells that those rows have scanned.
    """
    found, sizes = Shortlists.empty(len(places), count), np.diff(tiles.bounds)
    _list_promising(
        lists.keys,
        _WEIGHTS,
        np.arange(len(sizes), dtype=np.uint32).repeat(sizes),
        places,
        probes,
        np.zeros(len(sizes), np.uint8),
        np.zeros(len(lists.keys), np.float32),
        np.empty(len(_WEIGHTS) ** 2 + 1, np.uint32),
        found,
    )
    ends, inverses = found.best()
    return ends, np.isinf(inverses)
