"""The inverted index, against SciPy's dense distances."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from jitsne import TSNE, metrics
from jitsne._input import checked_input
from jitsne._neighbors import build_search
from jitsne._neighbors.stores import postings
from jitsne._runtime.threads import SERIAL

from ..support import assert_separates, scan_search, seeds
from .test_searches import assert_nearest


def words(rng, n, width, commonest):
    """Signed rows of uneven lengths, some empty, with common and rare columns."""
    is_used = rng.random((n, width)) < commonest / np.arange(1, width + 1) ** 0.7
    return is_used * rng.integers(-3, 4, (n, width)) * rng.integers(4, size=(n, 1))


@given(
    seed=seeds,
    commonest=st.sampled_from([0.02, 0.1, 0.9]),
    k=st.integers(1, 40),
    metric=st.sampled_from(["euclidean", "jaccard"]),
)
def test_is_exact_across_blocks_of_dense_and_listed_columns(seed, commonest, k, metric):
    X = words(np.random.default_rng(seed), 600, 100, commonest)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(postings, "_BLOCK_ROWS", 256)
        search = scan_search(sparse.csr_array(X), metric, k, "exact")
        found = search.nearest(None, k, SERIAL)
    X = X != 0 if metric == "jaccard" else X
    assert_nearest(found, cdist(X, X, metric))


def hashed(X):
    """The same rows, with their columns spread over 2^31."""
    X = sparse.csr_array(X)
    parts = X.data, X.indices.astype(np.int64) * 7_000_003, X.indptr
    return sparse.csr_array(parts, (X.shape[0], 1 << 31))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "jaccard"])
def test_new_rows_may_use_columns_that_no_fitted_row_has(metric):
    rng = np.random.default_rng(0)
    X, new = words(rng, 300, 300, 0.9), words(rng, 50, 300, 0.9)
    X[:, 1::3], X[:, 0], new[:, 0] = 0, 1, 1
    found = scan_search(hashed(X), metric, 5, "exact").nearest(hashed(new), 5, SERIAL)
    X, new = (X != 0, new != 0) if metric == "jaccard" else (X, new)
    wanted = np.sort(cdist(new, X, metric), axis=1)[:, :5]
    np.testing.assert_allclose(found.distances * found.unit, wanted, 1e-4, 1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_unused_columns_cost_a_fit_no_memory(metric):
    labels = np.arange(400) % 4
    X = np.random.default_rng(0).poisson(0.4 * (np.arange(300) % 4 == labels[:, None]))
    tsne = TSNE(metric=metric, max_iter=250, random_state=0)
    tsne.fit(sparse.csr_array(X)).transform(
        sparse.csr_array(X + 1)
    )  # It compiles here.
    tracemalloc.start()
    try:
        tsne.fit(hashed(X)).transform(hashed(X[:9] + 1))
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert_separates(tsne.embedding_, labels, X)


@pytest.mark.parametrize("metric", ["jaccard", "hamming"])
def test_measures_take_large_sparse_bits(metric):
    rng = np.random.default_rng(0)
    X, Y = words(rng, 200, 100, 0.9) != 0, rng.normal(size=(200, 2))
    for measure in metrics.trustworthiness, metrics.global_correlation:
        wanted = measure(cdist(X, X, metric), Y, metric="precomputed")
        assert measure(hashed(X), Y, metric=metric) == pytest.approx(wanted, abs=1e-3)


def test_a_new_row_that_bits_cannot_hold_does_not_make_large_rows_dense():
    X = hashed(words(np.random.default_rng(0), 200, 100, 0.9) != 0)
    search = build_search(checked_input(X, "hamming"), 5, "auto", SERIAL)
    with pytest.raises(ValueError, match=r"values other than 0 and 1.*Pass X != 0"):
        search.nearest(X * 2, 5, SERIAL)
