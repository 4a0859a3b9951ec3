import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from jitsne import neighbor_graph
from jitsne._input import checked_input
from jitsne._neighbors import build_search, find_neighbors
from jitsne._runtime.threads import SERIAL

from .. import naive
from ..support import clusters, run_script, scan_search, seeds


def search(X, k, metric="euclidean", method="auto", **arguments):
    return find_neighbors(checked_input(X, metric, arguments), k, method, 0, SERIAL)


def assert_nearest(found, distances, atol=1e-6):
    """The right distances, to the rows that it names, and so any choice among ties."""
    n, k = found.indices.shape
    wanted, close = naive.nearest(distances, k)[1], {"rtol": 1e-4, "atol": atol}
    np.testing.assert_allclose(
        found.distances * np.float64(found.unit), wanted, **close
    )
    np.testing.assert_allclose(
        np.take_along_axis(distances, found.indices, 1), wanted, **close
    )
    with_self = np.sort(np.column_stack([found.indices, np.arange(n)]), axis=1)
    assert np.diff(with_self, axis=1).all()


@st.composite
def tables(draw, widths=(1, 40)):
    rng = np.random.default_rng(draw(seeds))
    n = draw(st.integers(2, 200))
    X = rng.normal(size=(n, draw(st.integers(*widths))))
    return X.round() if draw(st.booleans()) else X, draw(st.integers(1, n - 1))


@given(table=tables(), scale=st.sampled_from([1, 1e-30, 1e30]))
def test_euclidean_search_is_exact_at_any_scale(table, scale):
    X, k = table
    assert_nearest(search(X * scale, k), cdist(X, X) * scale, atol=1e-6 * scale)


@given(table=tables(widths=(8, 30)), metric=st.sampled_from(["cosine", "correlation"]))
def test_angular_search_is_exact(table, metric):
    X, k = table
    X[:, 0] += 9  # No row is empty or constant.
    found = build_search(checked_input(X, metric), k, "exact", SERIAL).nearest(
        None, k, SERIAL
    )
    assert_nearest(found, cdist(X, X, metric))


@given(table=tables(widths=(8, 300)), metric=st.sampled_from(["euclidean", "cosine"]))
def test_sparse_scan_is_exact(table, metric):
    X, k = table
    X[abs(X) < 1.2] = 0
    X[np.arange(len(X)), np.arange(len(X)) % 8] = 3
    found = scan_search(sparse.csr_array(X), metric, k, "exact").nearest(
        None, k, SERIAL
    )
    # Its dot products resolve a distance to a thousandth of the rows' length.
    resolution = 2e-3 * np.linalg.norm(X, axis=1).max()
    assert_nearest(
        found, cdist(X, X, metric), 1e-5 if metric == "cosine" else resolution
    )


@given(
    table=tables(),
    metric=st.sampled_from(["manhattan", "chebyshev"]),
    scale=st.sampled_from([1, 1e-30, 1e30]),
    offset=st.sampled_from([0, 1e9]),
)
def test_the_scan_is_exact_under_other_norms(table, metric, scale, offset):
    X, k = table
    X = (X + np.arange(len(X))[:, None] % 2 * offset * (2 * k + 2 < len(X))) * scale
    found = scan_search(X, metric, k, "exact").nearest(None, k, SERIAL)
    wanted = cdist(X, X, metric.replace("manhattan", "cityblock"))
    assert_nearest(found, wanted, atol=1e-5 * scale)


@given(
    table=tables(widths=(1, 130)),
    metric=st.sampled_from(["hamming", "jaccard"]),
    cut=st.sampled_from([-2, 0, 2]),
    wrap=st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_the_scan_of_bits_is_exact(table, metric, cut, wrap):
    X, k = table[0] > cut, table[1]
    found = scan_search(wrap(X), metric, k, "exact").nearest(None, k, SERIAL)
    assert_nearest(found, cdist(X, X, metric))


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
def test_the_hamming_distance_tells_all_values_apart(wrap):
    rng = np.random.default_rng(0)
    bits, codes = rng.integers(2, size=(1100, 9)), rng.integers(3, size=(1100, 9))
    assert_nearest(search(wrap(codes), 5, "hamming"), cdist(codes, codes, "hamming"))
    among_bits = build_search(checked_input(wrap(bits), "hamming"), 5, "exact", SERIAL)
    found = among_bits.nearest(wrap(codes), 5, SERIAL)
    wanted = np.sort(cdist(codes, bits, "hamming"), axis=1)[:, :5]
    np.testing.assert_allclose(found.distances * found.unit, wanted, rtol=1e-6)


@pytest.mark.heavy
def test_large_sparse_fingerprints_are_searched_under_jaccard():
    rng = np.random.default_rng(0)
    places = np.arange(2100).repeat(30), rng.integers(600, size=63_000) * 27
    X = sparse.csr_array((np.ones(63_000), places), shape=(2100, 1 << 32))
    used = sparse.csr_array((np.ones(63_000), places)).toarray()[:, ::27] > 0
    assert_nearest(search(X, 5, "jaccard"), cdist(used, used, "jaccard"))


@given(table=tables(), as_graph=st.booleans())
def test_precomputed_distances_are_ranked(table, as_graph):
    X, k = table
    distances = given_as = cdist(X, X)
    if as_graph:
        given_as = sparse.csr_array(distances + 1)
        given_as.data = distances.ravel()
    assert_nearest(search(given_as, k, "precomputed"), distances)


@pytest.mark.parametrize("n", [60, 1100])
@pytest.mark.parametrize(
    ("metric", "arguments"),
    [
        ("manhattan", {}),
        ("chebyshev", {}),
        ("canberra", {}),
        ("sqeuclidean", {}),
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 2, "w": np.arange(1.0, 7)}),
        ("seuclidean", {"V": np.arange(1.0, 7)}),
        ("mahalanobis", {"VI": np.eye(6) + 0.5}),
        ("hamming", {}),
        ("jaccard", {}),
    ],
)
def test_other_metrics_match_scikit_learn(metric, arguments, n):
    X = np.random.default_rng(0).normal(size=(n, 6))
    X = X > 0 if metric in ("hamming", "jaccard") else X
    wanted = pairwise_distances(X, metric=metric, **arguments)
    assert_nearest(search(X, 7, metric, **arguments), wanted)


@pytest.mark.parametrize("n", [60, 1010])
def test_a_callable_gets_its_arguments(n):
    def weighted(a, b, weight):
        return weight * abs(a[0] - b[0])

    X = np.random.default_rng(0).normal(size=(n, 1))
    assert_nearest(search(X, 3, weighted, weight=2), 2 * cdist(X, X))


@pytest.mark.heavy
def test_pynndescent_is_not_imported_unless_it_is_used():
    script = """
        import sys, numpy as np, jitsne
        jitsne.TSNE(max_iter=250).fit(np.random.rand(100, 3))
        print({"pynndescent", "matplotlib", "dask"} & set(sys.modules))
    """
    assert run_script(script).strip() == "set()"


def test_sparse_rows_keep_their_neighbours_beside_a_large_column():
    X = np.c_[clusters(300)[0], np.arange(300) % 2 * 5e4, np.zeros((300, 500))]
    X[:24] = X[1]
    found = neighbor_graph(sparse.csr_array(X), 10).data
    np.testing.assert_allclose(
        found, naive.nearest(cdist(X, X), 10)[1].ravel(), atol=0.01
    )
