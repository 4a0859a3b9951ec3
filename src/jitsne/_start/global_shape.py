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

# The constants were chosen with benchmarks/shaping.py.
# The pull at global_structure=1, where the layout keeps every distance in order. Less
# leaves the clusters where t-SNE put them, and more squeezes them and costs recall.
_STRENGTH = 10.5
# How often the layout is averaged along the affinities. With fewer rounds, the rows of
# one cluster have targets far apart, which tears it. More cost time, and blur the
# shape.
_ROUNDS = 20
# The rows whose distances judge a layout, or make one from a matrix of distances.
# With fewer the strength is left to chance, and more cost time.
_LANDMARKS = 200
# It stands for the faithfulness of a layout where no long distance is known.
_UNKNOWN_FAITHFULNESS = 0.6


def _landmarks(n: int) -> Integers:
    return np.sort(np.random.default_rng(0).permutation(n)[:_LANDMARKS])


def _pivot_rows(data: Distances) -> Floats:
    """Rows whose PCA map is the classical scaling (Brandes and Pich, 2007)."""
    columns = data.values[:, _landmarks(data.n_rows)].astype(np.float64)
    unit = np.quantile(columns, 0.9) or columns.max() or 1
    squares = np.square(np.minimum(columns / unit, 1e3))
    return squares - squares.mean(axis=1, keepdims=True)


def _faithfulness(data: Input, layout: Floats) -> float:
    """The rank correlation of the layout's distances with the data's, or 0."""
    if isinstance(data, Graph):
        return _UNKNOWN_FAITHFULNESS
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
    """The pull on points in this `order`. `principal` is their PCA map, if at hand.

    Where a flat picture can't show the data's distances, as with images, a pull gains
    nothing and tears clusters. So it is weakened there.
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
        weight * _STRENGTH * _faithfulness(data, in_input_order(layout, order)) ** 2
    )
    return ProcrustesSprings(layout, strength)
