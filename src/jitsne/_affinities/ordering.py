"""A numbering of the rows under which neighbours lie close in memory."""

import numpy as np

from .._runtime.jit import kernel
from .._runtime.types import Floats, Integers

# Up to this many rows keep their order, since their map fits in the fastest cache.
_CACHED_ROWS = 5000
# Roughly the number of rows in a patch, a group of neighbours numbered together. A
# guess.
_PATCH_ROWS = 512
# The neighbours of each row along which a patch grows. A guess.
LINKS = 6


@kernel
def _grow_patches(links: Integers, is_placed: Integers, order: Integers) -> None:
    """Write to `order` (n,) all rows, in patches grown breadth-first along `links`.

    `links` (n, links) holds some neighbours of each row. A patch starts from an
    unplaced neighbour of the earliest placed row that has one, or else from the first
    unplaced row. `is_placed` (n,) must start as zeros, and is overwritten.
    """
    placed = searched = next_row = 0
    while placed < len(order):
        seed = -1
        while seed < 0 and searched < placed:
            for link in links[order[searched]]:
                if not is_placed[link]:
                    seed = link
                    break
            searched += seed < 0
        while seed < 0:
            seed = -1 if is_placed[next_row] else next_row
            next_row += 1
        head, full = placed, placed + _PATCH_ROWS
        order[placed], is_placed[seed] = seed, 1
        placed += 1
        while head < placed < full:
            for link in links[order[head]]:
                if not is_placed[link]:
                    order[placed], is_placed[link] = link, 1
                    placed += 1
            head += 1


def local_order(neighbors: Integers) -> Integers:
    """The rows, in patches of near ones. `neighbors` is (n, k), nearest first."""
    n, k = neighbors.shape
    order = np.arange(n, dtype=np.int32)
    if n > _CACHED_ROWS:
        # The links are spread over about the nearest third of the neighbours. Near ones
        # keep a patch compact, and farther ones keep it from running out of rows.
        links = neighbors[:, :: max(k // (3 * LINKS), 1)][:, :LINKS]
        _grow_patches(
            np.array(links, np.int32, order="C"), np.zeros(n, np.uint8), order
        )
    return order


def places_in(order: Integers) -> Integers:
    """Each row's new number."""
    places = np.empty(len(order), np.uint32)
    places[order] = np.arange(len(order), dtype=np.uint32)
    return places


def in_input_order(values: Floats, order: Integers) -> Floats:
    """Undo the renumbering, which is `values[order]`."""
    return values.take(places_in(order), axis=0)
