"""A numbering of the rows under which neighbours lie close in memory."""

import numpy as np

from .._runtime.jit import kernel
from .._runtime.types import Integers

_CACHED_ROWS = 5000  # A map this small stays in the fastest cache in any order.
_PATCH_ROWS = 512
_LINKS = 6


@kernel
def _grow_patches(links: Integers, is_placed: Integers, order: Integers) -> None:
    """Fill `order` with patches, each grown breadth-first from the edge of the last."""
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
        # Near links keep a patch compact, and far ones keep it from dying out.
        links = neighbors[:, :: max(k // (3 * _LINKS), 1)][:, :_LINKS]
        _grow_patches(
            np.array(links, np.int32, order="C"), np.zeros(n, np.uint8), order
        )
    return order
