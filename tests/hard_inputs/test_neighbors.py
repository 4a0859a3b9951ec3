"""Hubs, ties, odd callables and fine detail must not give wrong neighbours."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from jitsne import TSNE, neighbor_graph
from jitsne._neighbors import precision

from .. import naive
from ..support import clusters
from .paths import PATHS


def directions(n, width=100):
    rng = np.random.default_rng(0)
    centres = 0.6 * rng.normal(size=(20, width))
    return normalize(centres[np.arange(n) % 20] + rng.normal(size=(n, width)))


def test_the_approximate_search_finds_hubs():
    X = directions(15_000)
    X[:5] = 0
    found = neighbor_graph(X).data.reshape(-1, 91)[::50, :10]
    limits = np.sort(cdist(X[::50], X), axis=1)[:, [10]]
    assert (found <= limits * (1 + 1e-5)).mean() >= 0.95


@pytest.mark.parametrize(
    ("n", "metric", "wrap"),
    [
        (400, "jaccard", np.asarray),
        (1100, "manhattan", np.asarray),
        (400, "cosine", sparse.csr_array),
        (400, "euclidean", np.asarray),
        (400, "precomputed", lambda X: 1 - X),
        (400, "precomputed", lambda X: sparse.csr_array(1 - X)),
    ],
)
def test_ties_favour_no_place_in_the_input(n, metric, wrap):
    chosen = neighbor_graph(wrap(np.eye(n)), 60, metric=metric).indices
    shares = np.bincount(4 * chosen // n, minlength=4) / len(chosen)
    np.testing.assert_allclose(shares, 0.25, atol=0.12)


@pytest.mark.parametrize("search", ["auto", "exact"])
def test_a_callable_may_break_the_triangle_inequality(search):
    def on_either_column(a, b):
        return min(abs(a[0] - b[0]), abs(a[1] - b[1]))

    X = np.random.default_rng(0).normal(size=(1001, 2))
    found = neighbor_graph(X, 5, metric=on_either_column, neighbors=search).data
    wanted = naive.nearest(abs(X[:, None] - X).min(axis=2), 5)[1]
    np.testing.assert_allclose(found, wanted.ravel())


def in_far_batches(n):
    return np.c_[clusters(n)[0], np.arange(n) % 2] + np.arange(n)[:, None] % 2 * 1e9


@pytest.mark.filterwarnings("error")
def test_detail_beyond_float32_is_found_for_fitted_and_new_rows():
    X = in_far_batches(400)
    indices, distances = naive.nearest(cdist(X, X), 10)
    graph = neighbor_graph(X, 10)
    np.testing.assert_allclose(graph.data, distances.ravel(), rtol=1e-4)
    assert (graph.indices == indices.ravel()).mean() > 0.99
    tsne = PATHS["pairs"].fit(X)
    placed = tsne.transform(X + 0.01)
    assert (
        cdist(placed, tsne.embedding_).argmin(axis=1) % 6 == np.arange(400) % 6
    ).all()


def test_too_much_detail_beyond_float32_gets_a_warning(monkeypatch):
    monkeypatch.setattr(precision, "_MOST_WORK", 1e5)
    with pytest.warns(UserWarning, match="200 rows, such as row 1, .* float32"):
        neighbor_graph(in_far_batches(400), 10)


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("options", [{}, {"method": "exact"}], ids=str)
def test_rows_that_are_everyones_neighbours_are_named_with_the_remedy(wrap, options):
    X = directions(300, 400)
    X[260:] *= 0.01
    X = np.r_[X[:1].repeat(300, axis=0), X]  # Copies don't change their numbers.
    remedy = r"such as 5[6-9]\d, .*drop them.*centre.*cosine"
    with pytest.warns(UserWarning, match=remedy):
        PATHS["pairs"].fit(wrap(X), **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("perplexity", [0.3, 2, 5, 30])
@pytest.mark.parametrize("kind", ["noise", "copies", "three rows"])
def test_sound_data_gets_no_warning_of_hubs(kind, perplexity):
    X = np.random.default_rng(0).normal(size=(1500, 200))
    X = X[np.arange(1500) % {"noise": 1500, "copies": 150, "three rows": 3}[kind]]
    assert TSNE(perplexity=perplexity, max_iter=250).fit(X).kl_divergence_ > 0


def few_words(n_empty, words, vocabulary):
    """1,200 texts on six topics, each with a vocabulary of its own, as unit rows."""
    rng, topics = np.random.default_rng(0), np.arange(1200) % 6
    chosen = [t * vocabulary + rng.permutation(vocabulary)[:words] for t in topics]
    places = np.arange(1200).repeat(words), np.concatenate(chosen)
    values, shape = np.ones(1200 * words), (1200 + n_empty, 6 * vocabulary)
    return normalize(sparse.csr_array((values, places), shape)), topics


def test_ties_with_unrelated_rows_do_not_join_the_topics():
    X, topics = few_words(0, 3, 600)
    distances = (1 - X @ X.T.toarray()).clip(0)
    tsne = TSNE(metric="precomputed", init="random", random_state=0)
    Y = tsne.fit_transform(distances)
    assert (topics[naive.nearest(cdist(Y, Y), 10)[0]] == topics[:, None]).mean() > 0.8


def test_as_many_hubs_as_the_perplexity_get_the_warning():
    X = few_words(0, 6, 150)[0]
    with pytest.warns(UserWarning, match=r"such as 12\d\d, "):
        TSNE(max_iter=250).fit(sparse.vstack([X, X[:30] / 100]))


@pytest.mark.parametrize(("width", "distance"), [(3, 1e9), (600, 1e4)])
def test_detail_is_found_in_groups_smaller_than_the_list(width, distance):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 3))[np.arange(600) // 20] * distance
    X += rng.normal(size=X.shape)
    rows = sparse.csr_array(np.c_[X, np.zeros((600, width - 3))])
    found = neighbor_graph(rows, 60).indices.reshape(600, 60)
    assert (found[:, :10] == naive.nearest(cdist(X, X), 10)[0]).mean() > 0.99


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
def test_exact_neighbours_keep_the_order_within_groups_of_a_few_rows(metric):
    X = np.random.default_rng(0).normal(size=(1200, 10))
    X[:, 0] += 1e9 * (np.arange(1200) // 8)
    found = neighbor_graph(X, 30, metric=metric, neighbors="exact").data
    wanted = naive.nearest(cdist(X, X, metric), 30)[1]
    np.testing.assert_allclose(found, wanted.ravel(), rtol=1e-4)
