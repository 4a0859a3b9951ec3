import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_swiss_roll

from jitsne import TSNE, metrics, neighbor_graph
from jitsne._affinities import Edges
from jitsne._runtime.threads import SERIAL
from jitsne._start.averaging import smoothed

from ..support import assert_separates, clusters

rng = np.random.default_rng(0)
# Clusters in a plane, at distances that t-SNE alone evens out.
LABELS = np.arange(720) % 8
X = rng.normal(size=(720, 6))
X[:, :2] += np.c_[1.7 ** np.arange(8) * 12, np.arange(8) % 2 * 15][LABELS]


def fit(rows=X, **options):
    return TSNE(random_state=0, **options).fit(rows)


@pytest.mark.parametrize(
    "options",
    [{}, {"objective": "bce"}, {"schedule": "classic"}, {"n_components": 3}],
    ids=str,
)
def test_keeps_large_distances_at_the_same_recall(options):
    plain, pulled = (
        fit(init="random", global_structure=share, **options).embedding_
        for share in (0, 0.5)
    )
    before, after = (metrics.global_correlation(X, Y) for Y in (plain, pulled))
    assert after > max(0.9, before + 0.1)
    assert metrics.neighbor_recall(X, pulled) > metrics.neighbor_recall(X, plain) - 0.02


def test_serves_a_matrix_of_distances():
    options = {"metric": "precomputed", "init": "random", "global_structure": 0.5}
    assert metrics.global_correlation(X, fit(cdist(X, X), **options).embedding_) > 0.9


def test_serves_a_graph_of_distances():
    rows, along = make_swiss_roll(800, random_state=0)
    options = {"metric": "precomputed", "init": "spectral", "perplexity": 10}
    graph = neighbor_graph(rows, 31)
    before, after = (
        metrics.global_correlation(
            along[:, None], fit(graph, **options, global_structure=share).embedding_
        )
        for share in (0, 0.5)
    )
    assert after > max(0.8, before + 0.03)


@pytest.mark.parametrize("objective", ["kl", "sne"])
def test_serves_the_exact_path(objective):
    rows, labels = clusters(90)
    tsne = fit(
        rows, method="exact", objective=objective, perplexity=10, global_structure=1
    )
    assert_separates(tsne.embedding_, labels, rows)
    options = {"method": "exact", "objective": objective, "init": "random"}
    plain, pulled = (
        fit(X[:160], perplexity=5, global_structure=share, **options).embedding_
        for share in (0, 1)
    )
    before, after = (metrics.global_correlation(X[:160], Y) for Y in (plain, pulled))
    assert after > max(0.9, before + 0.1)


def test_the_divergence_leaves_the_pull_out_and_the_loss_has_it():
    tsne = fit(global_structure=1)
    wanted = metrics.kl_divergence(X, tsne.embedding_)
    assert tsne.kl_divergence_ == pytest.approx(wanted, rel=1e-3)
    assert tsne.loss_ > tsne.kl_divergence_ + 0.005


def test_one_map_on_any_threads():
    one, two = (fit(global_structure=0.5, n_jobs=jobs).embedding_ for jobs in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_smoothing_is_the_weighted_mean_of_the_neighbours():
    graph, values = neighbor_graph(X, 20), np.float32(X[:, :2])
    mean = graph.toarray() / graph.toarray().sum(axis=1, keepdims=True)
    found = smoothed(Edges.of(graph), values, 2, SERIAL)
    np.testing.assert_allclose(found, mean @ mean @ values, atol=1e-3)
