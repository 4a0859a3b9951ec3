import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from jitsne import TSNE, affinity_matrix, neighbor_graph
from jitsne._input import checked_input

from . import naive
from .support import assert_separates, clusters

X, LABELS = clusters(400)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "chebyshev", "sqeuclidean"])
def test_the_graph_holds_each_rows_nearest_distances(metric):
    graph = neighbor_graph(X * 1000, 7, metric=metric)
    indices, distances = naive.nearest(cdist(X * 1000, X * 1000, metric), 7)
    np.testing.assert_array_equal(graph.indices.reshape(-1, 7), indices)
    np.testing.assert_allclose(graph.data.reshape(-1, 7), distances, rtol=1e-5)


@pytest.mark.parametrize("perplexity", [10, 30])
def test_our_own_graph_gives_the_map_of_the_search(perplexity):
    tsne = TSNE(perplexity=perplexity, max_iter=250, random_state=0)
    wanted = tsne.fit_transform(X)
    np.testing.assert_array_equal(
        tsne.fit_transform(X, graph=neighbor_graph(X)), wanted
    )


def test_a_short_graph_caps_the_perplexity():
    graph = neighbor_graph(X, 14)
    tsne = TSNE(max_iter=300, random_state=0).fit(X, graph=graph)
    uniform = (graph.toarray() > 0) / 14
    P = (uniform + uniform.T) / (2 * len(X))
    assert tsne.kl_divergence_ == pytest.approx(naive.kl(P, tsne.embedding_), rel=1e-4)
    assert_separates(tsne.embedding_, LABELS, X)


def test_the_graph_and_not_x_gives_the_neighbours():
    noise = np.random.default_rng(1).normal(size=X.shape)
    Y = TSNE(random_state=0).fit_transform(noise, graph=neighbor_graph(X))
    assert_separates(Y, LABELS, X)


@pytest.mark.parametrize(
    ("graph", "error", "message"),
    [
        (cdist(X, X), TypeError, "metric='precomputed'"),
        (sparse.eye_array(5), ValueError, "X has 400 rows"),
        (sparse.eye_array(400), ValueError, "Row 0 of graph has no neighbors"),
        (-sparse.eye_array(400, k=1), ValueError, "Negative values"),
        (np.nan * sparse.eye_array(400, k=1), ValueError, "graph contains NaN"),
    ],
)
def test_a_bad_graph_is_refused(graph, error, message):
    with pytest.raises(error, match=message):
        TSNE().fit(X, graph=graph)


def weights_of(graph):
    return sparse.csr_array((1 / (1 + graph.data), graph.indices, graph.indptr))


SIMILARITIES = {
    "affinities": lambda: affinity_matrix(X, 33),
    "three nearest": lambda: weights_of(neighbor_graph(X, 3)),
    "halves and ones": lambda: ((A := kneighbors_graph(X, 15)) + A.T) / 2,
    "ten nearest": lambda: weights_of(neighbor_graph(X, 10)),
    "with a diagonal": lambda: weights_of(neighbor_graph(X)) + sparse.eye_array(400),
    "all pairs": lambda: weights_of(neighbor_graph(X, 399)),
}


@pytest.mark.parametrize("kind", SIMILARITIES)
def test_sparse_similarities_are_sent_to_affinities(kind):
    W = SIMILARITIES[kind]()
    with pytest.raises(ValueError, match=r"graph holds similarities.*affinities="):
        TSNE().fit(X, graph=W)
    with pytest.raises(ValueError, match=r"X holds similarities.*affinities="):
        TSNE(metric="precomputed", init="random").fit(W)


@pytest.mark.parametrize("metric", ["euclidean", "hamming"])
def test_the_distances_in_a_lattice_are_not_taken_for_similarities(metric):
    rows = np.arange(512)[:, None] >> np.arange(9) & 1
    graph = kneighbors_graph(rows, 12, mode="distance", metric=metric)
    for given in graph, graph.maximum(graph.T):
        assert TSNE(max_iter=250).fit_transform(rows, graph=given).shape == (512, 2)


@pytest.mark.parametrize("k", [3, 15, 91, 299])
@pytest.mark.parametrize("width", [1, 12, 500])
def test_no_graph_of_distances_is_taken_for_similarities(k, width):
    rng = np.random.default_rng(0)
    for rows in rng.standard_cauchy((300, width)), rng.integers(9, size=(300, width)):
        graph = neighbor_graph(rows + rng.random(rows.shape) / 9, k)
        for form in graph, graph.maximum(graph.T):
            assert checked_input(form, "precomputed").n_rows == 300


def test_a_perplexity_that_the_graph_cannot_serve_is_refused():
    for k, perplexity in (91, 92), (14, 31), (40, [5, 50]):
        with pytest.raises(ValueError, match=f"perplexity=.* than the {k} of"):
            TSNE(perplexity=perplexity).fit(X, graph=neighbor_graph(X, k))
