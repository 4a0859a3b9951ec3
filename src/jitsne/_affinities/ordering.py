"""A numbering of the rows under which neighbours lie close in memory."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from .._runtime.types import Floats, Integers

# Up to this many rows keep their order, since their map fits in the fastest cache.
_CACHED_ROWS = 5000
# The neighbours of each row along which the rows are ordered.
LINKS = 3


def local_order(neighbors: Integers) -> Integers:
    """The rows, breadth first (Cuthill and McKee, 1969). `neighbors` is (n, k)."""
    n, links = len(neighbors), neighbors[:, :LINKS]
    if n <= _CACHED_ROWS:
        return np.arange(n, dtype=np.int32)
    parts = np.ones(links.size, bool), links.ravel(), np.arange(n + 1) * links.shape[1]
    return reverse_cuthill_mckee(sparse.csr_array(parts, (n, n))).astype(np.int32)


def places_in(order: Integers) -> Integers:
    """Each row's new number."""
    places = np.empty(len(order), np.uint32)
    places[order] = np.arange(len(order), dtype=np.uint32)
    return places


def in_input_order(values: Floats, order: Integers) -> Floats:
    """Undo the renumbering, which is `values[order]`."""
    return values.take(places_in(order), axis=0)
