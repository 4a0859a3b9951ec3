"""The Laplacian eigenmap of the affinities (Belkin and Niyogi, 2003), as a start."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from .._affinities import Edges
from .._optimize.extent import INITIAL_SPREAD
from .._runtime.types import Doubles, Floats, Matrix

# The solver stops at this residual. A smaller one can take minutes on a long, thin
# graph. At a larger one the eigenvectors are a mixture that shows less of its order.
_TOLERANCE = 1e-4
# A part of the graph with at most this many rows starts at random. The solver needs
# more rows than this, and such a small part sorts itself.
_TINY_PART = 24
# An edge below this share of the mean weight is dropped, unless a row depends on it.
# With a lower share each step of the solver is slower, and a higher one cuts the graph.
_LIGHT_EDGE = 0.5
# A coordinate is cut off at this many standard deviations, so that a few loosely tied
# rows don't lie far from all others. A lower limit would flatten whole clusters.
_FARTHEST = 5.0
# The eigenvectors are rounded to this step, and get noise of the same size. The solver
# calls BLAS, whose last digits vary with its threads; the noise parts equal rows.
_STEP = 1 / 64
# The distance between two parts of the graph, in standard deviations of the largest.
# Nearer parts would start mixed, and with farther ones each would start as a dot.
_GAP = 4.0


def _heavy_edges(edges: Edges) -> Matrix:
    graph = edges.to_csr()
    tops = graph.max(axis=1).toarray().ravel()
    limits = _LIGHT_EDGE * np.minimum(tops, graph.data.mean())
    graph.data = graph.data * (graph.data >= limits.repeat(np.diff(graph.indptr)))
    return graph.maximum(graph.T).astype(np.float64)


def _eigenmap(graph: Matrix, dimensions: int, rng: np.random.RandomState) -> Doubles:
    """Of a connected graph, with a standard deviation of 1 on each axis."""
    n = graph.shape[0]
    scales = sparse.diags_array(1 / np.sqrt(graph.sum(axis=1)))
    options = {"which": "LA", "tol": _TOLERANCE, "v0": rng.random_sample(n)}
    _, vectors = eigsh(scales @ graph @ scales, dimensions + 1, **options)
    axes = scales @ vectors[:, -2::-1]  # The last vector says nothing but the degrees.
    axes -= axes.mean(axis=0)
    axes *= np.where(np.sum(axes * options["v0"][:, None], axis=0) < 0, -1, 1)
    axes = np.clip(axes / (axes.std(axis=0) + 1e-300), -_FARTHEST, _FARTHEST)
    return np.round(axes / _STEP) * _STEP


def _lattice(count: int, dimensions: int) -> Doubles:
    """So many points of a unit lattice, from its middle outward."""
    side = max(math.ceil(count ** (1 / min(dimensions, 3))), 2)
    points = np.zeros((side ** min(dimensions, 3), dimensions))
    points[:, :3] = np.indices((side,) * min(dimensions, 3)).reshape(-1, len(points)).T
    points -= points.mean(axis=0)
    return points[np.square(points).sum(axis=1).argsort(kind="stable")[:count]]


def spectral_map(edges: Edges, dimensions: int, rng: np.random.RandomState) -> Floats:
    """In the order of the edges. Each part of the graph has an eigenmap of its own."""
    graph = _heavy_edges(edges)
    count, parts = connected_components(graph, directed=False)
    sizes, by_part = np.bincount(parts), parts.argsort(kind="stable")
    graph = graph[by_part][:, by_part] if count > 1 else graph
    points, ends = rng.standard_normal((len(parts), dimensions)), sizes.cumsum()
    for part in np.flatnonzero(sizes > max(_TINY_PART, 2 * dimensions + 3)):
        span = slice(ends[part] - sizes[part], ends[part])
        rows = by_part[span]
        points[rows] = _STEP * points[rows] + _eigenmap(
            graph[span, span], dimensions, rng
        )
    points *= (sizes[parts, None] / sizes.max()) ** (1 / dimensions)
    ranks = (-sizes).argsort(kind="stable").argsort()
    points += _GAP * _lattice(count, dimensions)[ranks[parts]]
    points -= points.mean(axis=0)
    return (points * (INITIAL_SPREAD / points[:, 0].std())).astype(np.float32)
