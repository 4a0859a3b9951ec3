"""Affinities of a sample of the rows, from which the loss of all is estimated."""

import math

import numpy as np
from scipy import sparse

from .._affinities import Affinities, Edges, neighbors_for
from .._affinities.perplexity import conditional_probabilities
from .._neighbors import Search
from .._neighbors.result import among_all
from .._runtime.threads import Threads
from .._runtime.types import Integers, Matrix

# So many rows estimate the KL divergence to about 0.05.
_JUDGED_ROWS = 512


def _conditionals(
    search: Search,
    X: Matrix,
    rows: Integers,
    perplexities: tuple[float, ...],
    threads: Threads,
) -> Matrix:
    """p_j|i for these rows i, as a CSR array with a column for each row of X."""
    k = neighbors_for(max(perplexities), X.shape[0] - 1)
    columns, distances, *_ = among_all(search, X, rows, k, threads)
    weights, _ = conditional_probabilities(distances, perplexities)
    parts = weights.ravel(), columns.ravel(), np.arange(len(rows) + 1) * k
    matrix = sparse.csr_array(parts, shape=(len(rows), X.shape[0]))
    matrix.eliminate_zeros()
    return matrix


def sampled_affinities(
    search: Search, X: Matrix, perplexities: tuple[float, ...], threads: Threads
) -> Affinities:
    """Some rows' edges and an estimate of P's entropy, which give the loss of all."""
    n, rng = X.shape[0], np.random.default_rng(0)
    rows = np.sort(rng.permutation(n)[:_JUDGED_ROWS])
    chosen = _conditionals(search, X, rows, perplexities, threads)
    # Each row draws one neighbour j, for which p_i|j is looked up too.
    totals = chosen.data.cumsum(dtype=np.float64)
    drawn = np.searchsorted(totals, np.arange(len(rows)) + rng.random(len(rows)))
    drawn = np.clip(drawn, chosen.indptr[:-1], chosen.indptr[1:] - 1)
    back = _conditionals(search, X, chosen.indices[drawn], perplexities, threads)
    ratios = back[np.arange(len(rows)), rows] / chosen.data[drawn]
    entropy = -np.sum(chosen.data * np.log(chosen.data), dtype=float) / len(rows)
    entropy += math.log(2 * n) - np.log1p(ratios).mean(dtype=float)
    offsets = chosen.indptr[np.searchsorted(rows, np.arange(n + 1))]
    edges = Edges.of(sparse.csr_array((chosen.data, chosen.indices, offsets), (n, n)))
    return Affinities(edges, np.arange(n, dtype=np.int32), entropy)
