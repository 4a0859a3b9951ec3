"""Ties, no variance, scale, outliers, empty rows, tiny input and divergence."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist

from jitsne import TSNE, metrics

from ..support import (
    assert_beats_pca,
    assert_loses_less_than_pca,
    assert_separates,
    assert_unfolded,
    clusters,
)
from .paths import PATHS

TIES = {
    "every row twice": lambda X: X[np.arange(len(X)) % (len(X) // 6 * 3)],
    "one row very often": lambda X: np.where(
        (np.arange(len(X)) % 6 == 0)[:, None], X[0], X
    ),
    "three distinct rows": lambda X: X[np.arange(len(X)) % 3],
    "binary": lambda X: np.hstack([(X[:, :3] > 7).repeat(6, axis=1), X[:, 3:] > 0]),
}
LITTLE_VARIANCE = {
    "a constant column": lambda X: np.column_stack([X, np.full(len(X), 1e6)]),
    "rank 1": lambda X: np.outer(X[:, 0] - X[:, 1], np.arange(1, 9)),
    "one feature": lambda X: X[:, :1] - X[:, 1:2],
}
RESCALED = {
    "tiny": lambda X: X * 1e-30,
    "huge, in float32": lambda X: (X * 1e30).astype(np.float32),
    "at the end of float64": lambda X: X * 1e300,
    "offset": lambda X: X + 1e9,
    "large integers": lambda X: (X * 1000).astype(np.int64) + 2**62,
}


def directions(X, metric):
    """Rows whose Euclidean neighbours are those of X under this metric."""
    X = X - X.mean(axis=1, keepdims=True) * (metric == "correlation")
    return X / np.linalg.norm(X, axis=1, keepdims=True)


@pytest.mark.parametrize("kind", TIES)
def test_ties_and_duplicates_separate(path, kind):
    X, labels = path.clusters()
    Y = path.map(TIES[kind](X))

    def beats(Y, rows):
        distinct, firsts = np.unique(rows, axis=0, return_index=True)
        if kind in ("every row twice", "one row very often"):
            assert_beats_pca(Y[firsts], distinct)
        else:
            assert_loses_less_than_pca(Y[firsts], distinct)

    # Tied rows have no neighbours but each other, so a cluster may lie in islands.
    assert_separates(Y, labels, TIES[kind](X), whole=kind != "binary", beats=beats)


def test_many_copies_of_a_row_leave_the_others_their_neighbours(path):
    X, labels = path.clusters()
    others = X[::2].copy()
    alone = metrics.neighbor_recall(others, path.map(others), sample_size=1000)
    X[1::2] = 0
    for init in ("pca", "random"):
        Y = path.map(X, init=init)[::2]
        assert_separates(Y, labels[::2], whole=False, rows=others)
        assert metrics.neighbor_recall(others, Y, sample_size=1000) > 0.85 * alone


@pytest.mark.parametrize("kind", LITTLE_VARIANCE)
def test_input_of_low_rank_separates(path, kind):
    X, labels = path.clusters()
    Y = path.map(LITTLE_VARIANCE[kind](X))
    is_wide = kind == "a constant column"  # Of the others, PCA keeps every neighbour.
    beats = assert_beats_pca if is_wide else assert_loses_less_than_pca
    assert_separates(Y, labels, LITTLE_VARIANCE[kind](X), whole=is_wide, beats=beats)
    assert Y.std(axis=0).min() > 0.01 * Y.std(axis=0).max()


def test_equal_rows_give_a_warning_and_a_finite_map(path):
    with pytest.warns(UserWarning, match="All rows of X are equal"):
        path.fit(np.full((path.n, 5), 3.0))


def test_scale_and_offset_leave_the_quality(path):
    X, labels = path.clusters()
    usual = metrics.neighbor_recall(X, path.map(X), sample_size=2000)
    for kind, change in RESCALED.items():
        Y = path.map(change(X))
        assert_separates(Y, labels, rows=X)
        assert metrics.neighbor_recall(X, Y, sample_size=2000) > usual - 0.03, kind


@pytest.mark.parametrize(("offset", "dtype"), [(1e9, np.float64), (1e4, np.float32)])
def test_nearly_parallel_rows_separate_under_cosine(offset, dtype):
    X, labels = clusters(600)
    held = (X + offset).astype(dtype)
    PATHS["pairs"].assert_separates(held, labels, rows=X, metric="cosine")


def test_the_rest_separates_beside_an_outlier_under_a_high_power():
    X, labels = clusters(300)
    X[0] = 1e200
    Y = PATHS["pairs"].map(X, metric="minkowski", metric_params={"p": 3})
    assert_separates(Y[1:], labels[1:], rows=X[1:])


@pytest.mark.parametrize("place", [np.s_[0], np.s_[0, 5]], ids=["row", "value"])
@pytest.mark.parametrize("far", [1e6, 1e200])
def test_the_rest_separates_beside_an_outlier(path, place, far):
    X, labels = path.clusters()
    X[place] = far
    assert_separates(path.map(X)[1:], labels[1:], rows=X[1:])


def test_the_rest_separates_beside_a_far_point_in_init(path):
    X, labels = path.clusters()
    init = 1e-5 * X[:, :2]
    init[0] = 1e7
    assert_separates(path.map(X, init=init)[1:], labels[1:], rows=X[1:])


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_the_rest_separates_beside_empty_rows(path, metric):
    X, labels = path.clusters()
    X[:9] = 0
    Y = path.map(X, metric=metric)
    assert_separates(Y[9:], labels[9:], rows=directions(X[9:], metric))


def test_the_rest_separates_beside_empty_sparse_rows():
    X, labels = clusters(1500)
    X[:9] = 0
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((1500, 5000))])
    Y = PATHS["pairs"].map(wide, metric="cosine")
    assert_separates(Y[9:], labels[9:], rows=directions(X[9:], "cosine"))


@pytest.mark.parametrize("method", ["auto", "barnes_hut", "fft", "exact"])
@pytest.mark.parametrize("schedule", ["fast", "classic"])
@pytest.mark.parametrize(("n", "perplexity"), [(2, 1), (3, 2), (5, 0.1), (12, 11)])
def test_tiny_input_neither_collapses_nor_blows_up(n, perplexity, schedule, method):
    options = {"perplexity": perplexity, "schedule": schedule, "method": method}
    Y = TSNE(random_state=0, max_iter=400, **options).fit_transform(clusters(n)[0])
    assert 1e-3 < pdist(Y).max() < 1e4


@pytest.mark.parametrize("method", ["auto", "barnes_hut", "fft", "exact"])
@pytest.mark.parametrize(("n", "perplexity"), [(12, 3), (45, 30), (60, 1), (60, 0.5)])
def test_tiny_input_separates(n, perplexity, method):
    X, labels = clusters(n)
    Y = TSNE(perplexity=perplexity, method=method, random_state=0).fit_transform(X)
    beats = (
        assert_loses_less_than_pca if perplexity > 1 else partial(assert_beats_pca, k=1)
    )
    assert_separates(Y, labels, X, whole=perplexity > 1, k=1, beats=beats)


@pytest.mark.parametrize(
    "options",
    [
        {"learning_rate": 1e8},
        {"learning_rate": 1e300, "schedule": "fast"},
        {"early_exaggeration": 1e300},
    ],
    ids=str,
)
def test_a_step_that_is_far_too_large_leaves_a_finite_map(path, options):
    tsne = path.estimator(**options).fit(path.clusters()[0])
    assert abs(tsne.embedding_).max() < 1e5
    assert np.isfinite(tsne.kl_divergence_)
    assert_unfolded(tsne.embedding_)
