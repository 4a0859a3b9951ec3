import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from jitsne import TSNE, metrics, neighbor_graph
from jitsne._affinities import Edges
from jitsne._start.spectral import spectral_map

from ..support import assert_separates, clusters

PRECOMPUTED = {"metric": "precomputed", "init": "spectral", "random_state": 0}


def test_the_axes_are_the_eigenvectors_of_the_laplacian():
    graph = kneighbors_graph(np.random.default_rng(0).random((400, 2)) * [3, 2], 12)
    graph = graph.maximum(graph.T)
    degrees = np.diag(graph.toarray().sum(axis=1))
    wanted = eigh(degrees - graph.toarray(), degrees)[1][:, 1:3]
    found = spectral_map(Edges.of(graph), 2, np.random.RandomState(0))
    assert (np.abs(np.corrcoef(found.T, wanted.T).diagonal(2)) > 0.999).all()


def test_a_line_of_precomputed_distances_stays_in_order():
    line = np.linspace(0, 1, 600)[:, None]
    Y = TSNE(1, **PRECOMPUTED).fit_transform(cdist(line, line))
    assert metrics.global_correlation(line, Y) > 0.99


@pytest.mark.parametrize(("count", "dimensions"), [(7, 1), (7, 2), (50, 2), (7, 4)])
def test_each_part_of_a_graph_gets_a_place_of_its_own(count, dimensions):
    X, labels = clusters(700, n_features=50, count=count)
    X[np.arange(700), labels] += 100
    tsne = TSNE(dimensions, perplexity=4, **PRECOMPUTED)
    assert_separates(tsne.fit_transform(neighbor_graph(X, 13)), labels, X, whole=False)


@pytest.mark.parametrize("n", [2, 3, 30])
@pytest.mark.parametrize("method", ["auto", "exact"])
def test_a_few_rows_get_a_finite_map(n, method):
    tsne = TSNE(init="spectral", perplexity="auto", method=method, max_iter=250)
    assert np.isfinite(tsne.fit_transform(clusters(n)[0])).all()
