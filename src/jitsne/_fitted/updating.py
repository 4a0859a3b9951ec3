"""Updates each row's short list of neighbours when rows are added."""

import numpy as np

from .._neighbors import Neighbors
from .._pipeline import SHORT_LIST
from .._runtime.runs import ranks_in_runs


def with_new_rows(old: Neighbors, found: Neighbors) -> Neighbors:
    """The short lists of all rows. `found` has those of the new rows among all.

    An old row learns of the new rows in whose lists it stands, so those lists should be
    some times longer than `SHORT_LIST`.
    """
    n_old, width = len(old.indices), min(SHORT_LIST, found.indices.shape[1])
    with np.errstate(over="ignore"):
        ratio = found.unit / old.unit
        distances = np.multiply(found.distances, ratio, dtype=np.float64).astype("f")
    # Each row has its own list on the left, and gets the new candidates on the right.
    indices = np.zeros((n_old + len(distances), 2 * SHORT_LIST), np.int32)
    lengths = np.full(indices.shape, np.inf, np.float32)
    own = slice(old.indices.shape[1])
    indices[:n_old, own], lengths[:n_old, own] = old.indices, old.distances
    indices[n_old:, :width] = found.indices[:, :width]
    lengths[n_old:, :width] = distances[:, :width]
    is_offered = (found.indices < n_old) & (
        distances < lengths[found.indices, SHORT_LIST - 1]
    )
    choosers = n_old + np.nonzero(is_offered)[0]
    rows, offers = found.indices[is_offered], distances[is_offered]
    by_row = np.lexsort((offers, rows))
    rows, ranks = rows[by_row], ranks_in_runs(rows[by_row])
    fits = ranks < SHORT_LIST
    places = rows[fits], SHORT_LIST + ranks[fits]
    indices[places], lengths[places] = choosers[by_row[fits]], offers[by_row[fits]]
    changed = rows[ranks == 0][:, None]
    best = lengths[changed[:, 0]].argsort(axis=1, kind="stable")[:, :SHORT_LIST]
    for table in indices, lengths:
        table[changed[:, 0], :SHORT_LIST] = table[changed, best]
    return Neighbors(indices[:, :width].copy(), lengths[:, :width].copy(), old.unit)
