import sys
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from jitsne import TSNE, neighbor_graph
from jitsne._input import Metric, Rows
from jitsne._neighbors import Purpose, build_search
from jitsne._neighbors.external.descent import DescentSearch
from jitsne._runtime.threads import SERIAL

from .. import naive
from ..support import assert_separates, clusters


def test_padding_and_repeated_selves_are_mended_by_exact_search(monkeypatch):
    X = clusters(50)[0]

    def flawed(points, n_neighbors, **options):
        indices, distances = naive.nearest(cdist(points, points), n_neighbors - 1)
        indices, distances = np.c_[np.arange(50), indices], np.c_[[0] * 50, distances]
        indices[3, -2:], distances[3, -2:] = -1, np.inf
        indices[4, 1], distances[4, 1] = 4, 0
        return SimpleNamespace(neighbor_graph=(indices, distances))

    monkeypatch.setitem(sys.modules, "pynndescent", SimpleNamespace(NNDescent=flawed))
    graph = neighbor_graph(X, 5, neighbors="pynndescent")
    indices, distances = naive.nearest(cdist(X, X), 5)
    assert (graph.indices == indices.ravel()).all()
    np.testing.assert_allclose(graph.data, distances.ravel(), rtol=1e-5)


@pytest.mark.parametrize(
    ("shape", "metric", "wanted"),
    [
        ((200_000, 50), "canberra", True),
        ((5000, 50), "canberra", False),
        ((200_000, 50), "manhattan", False),
        ((200_000, 50), "jaccard", False),
        ((200_000, 50), "cosine", False),
    ],
)
def test_is_chosen_for_large_input_with_other_metrics(shape, metric, wanted):
    rows = Rows(np.zeros(shape, np.float32), Metric(metric, {}))
    search = build_search(rows, 10, "auto", SERIAL, Purpose.GRAPH)
    assert isinstance(search, DescentSearch) is wanted


def test_a_plain_callable_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match="neighbors='exact'"):
        TSNE(metric=lambda a, b: 1.0, neighbors="pynndescent").fit(clusters(50)[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "arguments", "scale", "container"),
    [
        ("euclidean", {}, 1e30, np.asarray),
        ("cosine", {}, 1e-30, np.asarray),
        ("cosine", {}, 1, sparse.csr_array),
        ("manhattan", {}, 1e-30, np.asarray),
        ("minkowski", {"p": 3, "w": np.arange(1.0, 9)}, 1, np.asarray),
        ("seuclidean", {"V": np.arange(1.0, 9)}, 1, np.asarray),
        ("mahalanobis", {"VI": np.eye(8) + 0.5}, 1, np.asarray),
    ],
)
def test_finds_the_true_distances(metric, arguments, scale, container):
    X = clusters(2000)[0] * scale
    graph = neighbor_graph(
        container(X),
        30,
        metric=metric,
        metric_params=arguments,
        neighbors="pynndescent",
    )
    true = cdist(X, X, metric.replace("manhattan", "cityblock"), **arguments)
    wanted = naive.nearest(true, 30)[1].ravel()
    assert np.isclose(graph.data, wanted, rtol=1e-3, atol=0).mean() > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("n_jobs", [-2, 64])
def test_maps_duplicates_and_leaves_numba_as_it_was(n_jobs):
    X, labels = clusters(1000)
    rows = np.r_[np.arange(1000).repeat(2), [0] * 200]
    before = numba.get_num_threads(), numba.config.THREADING_LAYER
    tsne = TSNE(neighbors="pynndescent", n_jobs=n_jobs, random_state=0)
    assert_separates(tsne.fit_transform(X[rows]), labels[rows], X[rows])
    assert (numba.get_num_threads(), numba.config.THREADING_LAYER) == before
