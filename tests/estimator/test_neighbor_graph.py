import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import paired_distances

from jitsne import TSNE, neighbor_graph

from ..support import assert_separates, clusters

X, LABELS = clusters(200)


def forbid_searching(monkeypatch):
    monkeypatch.setattr("jitsne._fitted.index.find_neighbors", None)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "precomputed"])
def test_it_is_the_fits_own_search_and_serves_another_fit(metric, monkeypatch):
    assert not hasattr(TSNE(), "neighbor_graph_")
    rows = cdist(X, X) if metric == "precomputed" else X
    tsne = TSNE(metric=metric, init="random", max_iter=250).fit(rows)
    forbid_searching(monkeypatch)
    graph, expected = tsne.neighbor_graph_, neighbor_graph(rows, 16, metric=metric)
    np.testing.assert_array_equal(graph.indices, expected.indices)
    np.testing.assert_allclose(graph.data, expected.data, rtol=1e-5)
    graph.data[:], graph.indices[:] = 0, 0
    graph = pickle.loads(pickle.dumps(tsne)).neighbor_graph_
    assert (graph != tsne.neighbor_graph_).nnz == 0
    assert_separates(TSNE(perplexity=8).fit_transform(X, graph=graph), LABELS, X)


def test_distances_are_exact_where_the_fit_searched_in_bytes(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(9000, 12)) @ clusters(12, 150)[0]
    tsne = TSNE(max_iter=250).fit(rows)
    forbid_searching(monkeypatch)
    graph = tsne.neighbor_graph_
    exact = paired_distances(rows.repeat(16, axis=0), rows[graph.indices])
    np.testing.assert_allclose(graph.data, exact, rtol=1e-4)
    assert (np.diff(graph.data.reshape(-1, 16)) >= 0).all()


def test_a_copy_lists_its_first_row_and_added_rows_are_listed_too():
    rows = X[[*range(100), 3, 3, *range(100, 200)]]
    graph = TSNE(max_iter=250).fit(rows[:150]).partial_fit(rows[150:]).neighbor_graph_
    exact = paired_distances(rows.repeat(16, axis=0), rows[graph.indices])
    np.testing.assert_allclose(graph.data, exact, rtol=1e-4)
    indices = graph.indices.reshape(202, 16)
    assert indices[100].tolist() == indices[101].tolist() == [3, *indices[3, :-1]]


def test_listing_or_displaying_the_estimator_searches_nothing(monkeypatch):
    tsne = TSNE(perplexity=8, max_iter=250).fit(X, graph=neighbor_graph(X, 30))
    forbid_searching(monkeypatch)
    assert "embedding_" in dir(tsne)
    assert "TSNE" in tsne._repr_html_()
