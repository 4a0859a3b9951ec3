"""The slow, plain references that the kernels are held to. None uses jitsne."""

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from scipy.special import softmax, xlogy


def nearest(distances, k):
    """Each row's k nearest other rows, and their distances."""
    distances = np.array(distances, float)
    np.fill_diagonal(distances, np.inf)
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return indices, np.take_along_axis(distances, indices, axis=1)


def perplexity_of(p):
    return np.exp(-xlogy(p, p).sum(axis=-1, dtype=float))


def gaussian_row(distances, perplexity):
    squared = (distances / distances.max()) ** 2

    def row(log_precision):
        return softmax(-np.exp(log_precision) * (squared - squared.min()))

    return row(brentq(lambda t: perplexity_of(row(t)) - perplexity, -60, 60))


def conditional(X, perplexity, k=None, **metric):
    n = len(X)
    indices, distances = nearest(cdist(X, X, **metric), k or n - 1)
    matrix = np.zeros((n, n))
    for row in range(n):
        matrix[row, indices[row]] = gaussian_row(distances[row], perplexity)
    return matrix


def joint(X, perplexity, k=None, **metric):
    matrix = conditional(X, perplexity, k, **metric)
    return (matrix + matrix.T) / (2 * len(X))


def similarities(Y, dof=1.0):
    w = (1 + cdist(Y, Y, "sqeuclidean") / dof) ** (-(dof + 1) / 2)
    np.fill_diagonal(w, 0)
    return w


def kl(P, Y, dof=1.0):
    w = similarities(Y, dof)
    return (xlogy(P, P) - xlogy(P, w / w.sum())).sum()


def sparse_kl(X, Y, perplexity, k):
    """`kl(joint(X, perplexity, k), Y)`, for more rows than those are quick for."""
    n = len(X)
    distances, indices = (part[:, 1:] for part in KDTree(X).query(X, k + 1))
    squared, log_precision = (distances / distances[:, -1:]) ** 2, np.zeros((n, 1))
    for step in 16 / 2 ** np.arange(25):
        p = softmax(-np.exp(log_precision) * squared, axis=1)
        log_precision += step * np.sign(perplexity_of(p) - perplexity)[:, None]
    P = sparse.csr_array((p.ravel(), indices.ravel(), k * np.arange(n + 1)), (n, n))
    P, Y = ((P + P.T) / (2 * n)).tocoo(), Y.astype(float)
    w = 1 / (1 + ((Y[P.row] - Y[P.col]) ** 2).sum(axis=1))
    total = 2 * (1 / (1 + pdist(Y, "sqeuclidean"))).sum()
    return xlogy(P.data, P.data * total / w).sum()


def cross_entropy(P, Y, z_bar, dof=1.0):
    w = similarities(Y, dof)
    return (-xlogy(P, w / (1 + w)) + np.log1p(w) / z_bar).sum()


def sne(conditional, Y):
    q = np.exp(-cdist(Y, Y, "sqeuclidean"))
    np.fill_diagonal(q, 0)
    q /= q.sum(axis=1, keepdims=True)
    return (xlogy(conditional, conditional) - xlogy(conditional, q)).sum()


def repulsion(sources, targets=None, dof=1.0):
    """sum_j -(dw / d d2) (y_i - y_j), and sum_j w."""
    sources = sources.astype(float)
    points = sources if targets is None else targets.astype(float)
    d2 = cdist(points, sources, "sqeuclidean")
    w = (1 + d2 / dof) ** (-(dof + 1) / 2)
    if targets is None:
        np.fill_diagonal(w, 0)
    push = w * (dof + 1) / 2 / (dof + d2)
    force = [
        (push * (p[:, None] - s)).sum(1)
        for p, s in zip(points.T, sources.T, strict=True)
    ]
    return np.column_stack(force), w.sum(axis=1)


def finite_differences(loss, Y, step=1e-5):
    gradient = np.zeros(Y.shape)
    for place in np.ndindex(Y.shape):
        nudge = np.zeros(Y.shape)
        nudge[place] = step
        gradient[place] = (loss(Y + nudge) - loss(Y - nudge)) / (2 * step)
    return gradient


def recall(X, Y, k=10, metric="euclidean"):
    """For each row."""
    true, mapped = nearest(cdist(X, X, metric), k)[0], nearest(cdist(Y, Y), k)[0]
    return (true[:, :, None] == mapped[:, None]).sum(axis=(1, 2)) / k


def relative_error(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)
