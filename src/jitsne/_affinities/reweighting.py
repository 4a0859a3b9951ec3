"""Labels and density, each as a factor on every edge of P.

Neither needs a force of its own: the optimiser sees only other weights.
"""

from typing import Any, NamedTuple

import numpy as np

from .._input.labels import Targets
from .._neighbors import Neighbors
from .._runtime.threads import Threads
from .._runtime.types import Doubles, Floats, Integers
from .edges import Edges

# An edge between unlike rows is multiplied by this to the power of `supervision`.
_UNLIKE_FACTOR = 1e-4
# So much of the plain P stays, to hold a few like rows among unlike ones. At twice
# this, held-out package descriptions lose 0.005 of their accuracy.
_PLAIN_SHARE = 0.1
# A row's radius is its mean distance to so many neighbours.
RADIUS_NEIGHBORS = 30
# The logarithms of the radii are standardised, and clipped to this. At 3, MNIST's ones
# take so much weight that the other digits blur.
_MOST_DEVIATIONS = 2.0
# Their deviation is taken to be at least this, or even data would show its noise as
# density. A guess.
_LEAST_DEVIATION = 0.05
# With z those standardised values, an edge is multiplied by exp(-a (z_i + z_j) / 2),
# where a = _STRONGEST * density ** _EASING. Below a = 0.7 the radii of cells correlate
# by less than 0.75, and above 1.3 the sparse rows leave their clusters.
_STRONGEST, _EASING = 1.3, 0.8


class Reweighting(NamedTuple):
    supervision: float = 0.0
    density: float = 0.0
    labels: Targets | None = None  # Of all rows, with their copies.


def radii_of(neighbors: Neighbors) -> Doubles:
    """Each row's mean distance to its nearest, in any unit."""
    nearest = neighbors.distances[:, :RADIUS_NEIGHBORS]
    return nearest.mean(axis=1, dtype=np.float64, where=np.isfinite(nearest))


def by_labels(
    edges: Edges, vectors: Floats, supervision: float, threads: Threads
) -> Edges:
    """P with weaker edges between unlike rows, and about the same sum in each row."""
    rate = np.float32(supervision * np.log(_UNLIKE_FACTOR))

    def weakening(own: Any, columns: Integers) -> Floats:
        gaps = own(vectors) - vectors.take(columns, axis=0)
        unlikeness = np.einsum("ij,ij->i", gaps, gaps)
        return np.exp(rate * np.fmax(np.minimum(unlikeness, 1), 0))  # NaN becomes 0.

    weakened = edges.times(weakening, threads)
    # Each end restores its own sum on its half of the edge, which keeps P symmetric.
    gains = (1 - _PLAIN_SHARE) / 2 * edges.row_sums() / (weakened.row_sums() + 1e-37)
    result = weakened.times(lambda own, to: own(gains) + gains[to], threads)
    result.weights[:] += _PLAIN_SHARE * edges.weights
    return result


def by_density(edges: Edges, radii: Doubles, density: float, threads: Threads) -> Edges:
    """P with stronger edges where the rows lie densely, which the map draws tighter."""
    if not radii.any():
        return edges
    logs = np.log(np.maximum(radii, radii[radii > 0].min()))
    # A few far rows must not set the scale for all.
    inner = logs.clip(*np.quantile(logs, [0.01, 0.99]))
    z = (logs - inner.mean()) / max(inner.std(), _LEAST_DEVIATION)
    z = z.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    halves = np.exp(-_STRONGEST * density**_EASING * z / 2).astype(np.float32)
    result = edges.times(lambda own, to: own(halves) * halves.take(to), threads)
    result.weights[:] /= result.weights.sum()
    return result
