"""The warning for a few rows that are everyone's neighbours."""

import math

import numpy as np

from .._runtime.threads import Threads
from .._runtime.types import Integers
from .._runtime.warn import warn

# The warning comes if more than this share of the rows is nobody's neighbour. With 30
# neighbours, noise has up to a fifth of such rows, and data that hubs ruin over half.
_MOST_UNCHOSEN = 0.5
# With k below this, more rows are nobody's neighbour on any data. The limit is then
# _MOST_UNCHOSEN ** sqrt(k / _FULL_LIST).
_FULL_LIST = 30
# The lists that are counted to name the hubs, and how many hubs are named.
_COUNTED_LISTS = 2000
_NAMED = 5
# The neighbours that one chunk marks, which bounds each thread's memory.
_ENTRIES_PER_CHUNK = 1 << 18


def warn_of_hubs(
    neighbors: Integers, numbers: Integers | None, threads: Threads
) -> None:
    """`neighbors` is (n, k). Hubs fill the lists, so most rows are in none."""
    n, k = neighbors.shape
    is_chosen = np.zeros(n, bool)

    def mark(start: int, stop: int) -> None:
        is_chosen[neighbors[start:stop]] = True

    threads.map(mark, n, min(_ENTRIES_PER_CHUNK // k, 4 * threads.even_chunk(n)))
    unchosen = 1 - is_chosen.mean()
    fullness = min(k / _FULL_LIST, 1)
    if unchosen <= _MOST_UNCHOSEN ** math.sqrt(fullness):
        return
    counts = np.bincount(neighbors[:: n // _COUNTED_LISTS + 1].ravel())
    rows = np.argsort(-counts, kind="stable")[:_NAMED]
    # Where copies were dropped, the user knows the rows by other `numbers`.
    hubs = ", ".join(map(str, rows if numbers is None else numbers[rows]))
    warn(
        f"A few rows, such as {hubs}, are among the nearest neighbors of very many "
        f"others, and {unchosen:.0%} of the rows are nobody's neighbor, so the map "
        "may show little. If such rows are nearly empty, drop them. If all rows share "
        "a direction, centre X. If they differ in length, use metric='cosine'."
    )
