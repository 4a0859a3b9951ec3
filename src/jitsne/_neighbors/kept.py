"""The few nearest neighbours that a fitted estimator keeps, and their update."""

import numpy as np

from .._runtime.types import Integers
from .graph import Neighbors

# The neighbours that are kept for each row. With fewer, a map that grows breaks into
# clumps. Each further one costs 8 bytes a row, in memory and in a pickle.
KEPT = 16


def kept_of(neighbors: Neighbors) -> Neighbors:
    """A copy of each row's nearest few, with float32 distances."""
    distances = neighbors.distances[:, :KEPT]
    # Distances in float64 may be of any scale, so they get a unit that float32 can
    # hold.
    some = distances[:: len(distances) // 256 + 1]
    some = some[np.isfinite(some) & (some > 0)]
    unit = 2.0 ** int(np.frexp(np.median(some))[1] - 1) if len(some) else 1.0
    with np.errstate(over="ignore"):
        scaled = (distances / distances.dtype.type(unit)).astype(np.float32, copy=False)
    indices = neighbors.indices[:, :KEPT].astype(np.int32)
    return Neighbors(indices, scaled, neighbors.unit * unit)


def with_new_rows(old: Neighbors, found: Neighbors) -> Neighbors:
    """The kept neighbours of all rows. `found` has those of the new rows among all.

    An old row learns of the new rows in whose lists it stands, so those lists should be
    some times longer than `KEPT`.
    """
    n_old, width = len(old.indices), min(KEPT, found.indices.shape[1])
    with np.errstate(over="ignore"):
        ratio = found.unit / old.unit
        distances = np.multiply(found.distances, ratio, dtype=np.float64).astype("f")
    # Each row has its own list on the left, and gets the new candidates on the right.
    indices = np.zeros((n_old + len(distances), 2 * KEPT), np.int32)
    lengths = np.full(indices.shape, np.inf, np.float32)
    own = slice(old.indices.shape[1])
    indices[:n_old, own], lengths[:n_old, own] = old.indices, old.distances
    indices[n_old:, :width] = found.indices[:, :width]
    lengths[n_old:, :width] = distances[:, :width]
    is_offered = (found.indices < n_old) & (
        distances < lengths[found.indices, KEPT - 1]
    )
    choosers = n_old + np.nonzero(is_offered)[0]
    rows, offers = found.indices[is_offered], distances[is_offered]
    by_row = np.lexsort((offers, rows))
    rows, ranks = rows[by_row], _ranks_in_runs(rows[by_row])
    fits = ranks < KEPT
    places = rows[fits], KEPT + ranks[fits]
    indices[places], lengths[places] = choosers[by_row[fits]], offers[by_row[fits]]
    changed = rows[ranks == 0][:, None]
    best = lengths[changed[:, 0]].argsort(axis=1, kind="stable")[:, :KEPT]
    for table in indices, lengths:
        table[changed[:, 0], :KEPT] = table[changed, best]
    return Neighbors(indices[:, :width].copy(), lengths[:, :width].copy(), old.unit)


def _ranks_in_runs(values: Integers) -> Integers:
    """How many equal ones stand before each of the sorted `values`."""
    return np.arange(len(values)) - np.searchsorted(values, values)
