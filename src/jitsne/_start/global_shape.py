"""The data's large-scale shape, toward which `global_structure` draws a map."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from .._affinities import Edges, in_input_order
from .._input import Distances, Graph, Input
from .._neighbors import distance_rows
from .._objectives.springs import ProcrustesSprings
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers
from .averaging import smoothed
from .pca import pca_map
from .spectral import spectral_map

# The springs' strength at global_structure=1, for a layout whose rank correlation is 1.
# This and the next were tuned with benchmarks.shaping.
_STRENGTH = 10.5
# The rounds of averaging the layout over each row's neighbours. Without them, the rows
# of one cluster would have targets far apart, which tears it.
_ROUNDS = 20
# The rows whose distances judge a layout, or make one from a matrix of distances.
_LANDMARKS = 200
# The rank correlation that is assumed for a graph, which has no long distances.
_UNKNOWN_CORRELATION = 0.6


def _landmarks(n: int) -> Integers:
    return np.sort(np.random.default_rng(0).permutation(n)[:_LANDMARKS])


def _pivot_rows(data: Distances) -> Floats:
    """Rows whose PCA map is the classical scaling (Brandes and Pich, 2007)."""
    columns = data.values[:, _landmarks(data.n_rows)].astype(np.float64)
    unit = np.quantile(columns, 0.9) or columns.max() or 1
    squares = np.square(np.minimum(columns / unit, 1e3))
    return squares - squares.mean(axis=1, keepdims=True)


def _rank_correlation(data: Input, layout: Floats) -> float:
    """Spearman's correlation of the layout's distances with the data's, at least 0."""
    if isinstance(data, Graph):
        return _UNKNOWN_CORRELATION
    rows = _landmarks(data.n_rows)
    true = distance_rows(data.sample(rows))(np.arange(len(rows)))
    both = squareform(true, checks=False), pdist(layout[rows])
    ours, theirs = (v.argsort(kind="stable").argsort() - len(v) / 2 for v in both)
    # Rounding it keeps the last digits of a distance from changing the map.
    return max(round(float((ours * theirs).sum() / np.square(ours).sum()), 2), 0.0)


def global_springs(
    data: Input,
    edges: Edges,
    order: Integers,
    principal: Floats | None,
    dimensions: int,
    weight: float,
    threads: Threads,
) -> ProcrustesSprings:
    """Springs for points in this `order`. `principal` is their PCA map, if at hand.

    Where a flat layout can't show the data's distances, as with images, springs gain
    nothing and tear clusters. So they are weakened by the squared rank correlation.
    """
    rng = np.random.RandomState(0)
    if isinstance(data, Graph):
        layout = spectral_map(edges, dimensions, rng)
    else:
        if principal is None:
            rows = _pivot_rows(data) if isinstance(data, Distances) else data.features
            principal = pca_map(rows, dimensions, rng, threads)[order]
        layout = smoothed(edges, principal, _ROUNDS, threads)
    strength = (
        weight * _STRENGTH * _rank_correlation(data, in_input_order(layout, order)) ** 2
    )
    return ProcrustesSprings(layout, strength)
