"""The Laplacian eigenmap of the affinities (Belkin and Niyogi, 2003), as a start."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from .._affinities import Edges
from .._optimize.extent import INITIAL_SPREAD
from .._runtime.types import Doubles, Floats, Matrix

# The eigensolver stops at this residual. A smaller one can take minutes on a long, thin
# graph.
_TOLERANCE = 1e-4
# A connected component of at most this many rows starts at random. It is too small for
# the eigensolver, and sorts itself.
_TINY_PART = 24
# To speed up the eigensolver, an edge is dropped if it is below this share both of the
# mean weight and of the heaviest weight at each of its ends. A guess.
_LIGHT_EDGE = 0.5
# A coordinate is clipped at this many standard deviations, so that a few loosely tied
# rows don't lie far from all others.
_FARTHEST = 5.0
# The eigenvectors are rounded to this step, because the solver calls BLAS, whose last
# digits vary with its threads. Noise of the same size then separates equal rows.
_STEP = 1 / 64
# The distance between connected components, in standard deviations of the largest. A
# guess.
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
    """In the order of the edges. Each connected component has its own eigenmap."""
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
