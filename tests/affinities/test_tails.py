"""Short lists, against the Gaussians and the loss of full ones."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs

from jitsne import TSNE, affinity_matrix, metrics, neighbor_graph
from jitsne._affinities.perplexity import conditional_probabilities
from jitsne._affinities.tails import (
    Sample,
    _extended,
    kept_neighbors,
    leading_probabilities,
)
from jitsne._input import checked_input
from jitsne._neighbors import build_search
from jitsne._runtime.threads import SERIAL

from .. import naive
from ..support import clusters, seeds


@pytest.mark.parametrize("dimensions", [2, 5, 30])
@pytest.mark.parametrize("perplexity", [30, 100])
def test_a_short_list_gets_the_gaussian_of_the_full_one(dimensions, perplexity):
    X, k = np.random.default_rng(0).random((20_000, dimensions)), 3 * perplexity + 1
    distances, kept = (
        KDTree(X).query(X[:300], k + 1)[0][:, 1:],
        kept_neighbors(10**6, k),
    )
    full, sigmas = conditional_probabilities(distances, (perplexity,))
    short, ours = leading_probabilities(distances[:, :kept], (perplexity,), k)
    wanted = full[:, :kept] / full[:, :kept].sum(axis=1, keepdims=True)
    assert ours == pytest.approx(sigmas, rel=0.03)
    assert np.abs(short - wanted).sum(axis=1).mean() < 0.06


def test_the_jump_beyond_a_small_cluster_is_not_extrapolated():
    distances = np.r_[np.linspace(1, 1.2, 24), np.linspace(5, 5.3, 67)][None]
    full = conditional_probabilities(distances, (30,))[0]
    short = leading_probabilities(distances[:, :31], (30,), 91)[0]
    assert short[0, 24:].sum() < full[0, 24:].sum()
    extended = _extended(distances[:, :31], np.arange(32, 92))
    np.testing.assert_allclose(extended, distances, rtol=0.15)


@given(
    seeds, st.sampled_from([1e-200, 1, 1e200]), st.integers(0, 31), st.integers(1, 31)
)
def test_ties_and_any_scale_give_probabilities(seed, scale, zeros, finite):
    distances = np.sort(np.random.default_rng(seed).integers(1, 5, (4, 31))) * float(
        scale
    )
    distances[:, :zeros], distances[:, finite:] = 0, np.inf
    weights = leading_probabilities(distances, (30,), 91)[0]
    np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)
    assert (np.diff(weights) <= 1e-7).all()


def test_lists_shorten_gradually_and_only_on_large_input():
    kept = [kept_neighbors(n, 91) for n in range(4000, 21_000, 100)]
    assert (kept[0], kept[-1]) == (91, 31)
    assert set(np.diff(kept)) <= {0, -1, -2}
    assert kept_neighbors(10**7, 16) == 16


@pytest.fixture(scope="module")
def X():
    return clusters(20_000, 12, count=8)[0]


def edges_per_row(X, **options):
    arguments = {"graph": options.pop("graph", None)}
    tsne = TSNE(max_iter=250, warm_start=True, **options).fit(X, **arguments)
    return tsne._kept.affinities.edges.offsets[-1] / X.shape[0]


@pytest.mark.heavy
def test_a_fit_cuts_its_lists_and_a_given_graphs_unless_they_are_to_be_exact(X):
    graph = neighbor_graph(X)
    assert edges_per_row(X) < 62
    assert edges_per_row(X, neighbors="exact") > 91
    assert edges_per_row(X, graph=graph) < 62
    assert edges_per_row(X, graph=graph, neighbors="exact") > 91
    assert edges_per_row(graph, metric="precomputed", init="random") > 91
    assert affinity_matrix(X).nnz > 91 * len(X)


@pytest.mark.parametrize(
    "options", [{}, {"objective": "bce"}, {"perplexity": 60}], ids=str
)
@pytest.mark.heavy
def test_the_reported_divergence_is_that_of_full_lists(X, options):
    tsne = TSNE(max_iter=250, random_state=0, warm_start=True, **options).fit(X)
    for _ in "first fit", "warm start from a pickle":
        true = metrics.kl_divergence(X, tsne.embedding_, perplexity=tsne.perplexity)
        assert tsne.kl_divergence_ == pytest.approx(true, abs=0.035)
        tsne = pickle.loads(pickle.dumps(tsne)).fit(X)


@pytest.mark.parametrize(("count", "largest", "width"), [(400, 90, 30), (500, 60, 100)])
@pytest.mark.heavy
def test_small_clusters_stay_whole_where_one_probe_would_meet_the_goal(
    count, largest, width
):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(count), rng.integers(35, largest, count))
    X = 3 * rng.normal(size=(count, width))[labels]
    X += rng.normal(size=X.shape)
    Y = TSNE(random_state=0).fit_transform(X)
    centres = np.array([np.median(Y[labels == c], axis=0) for c in range(count)])
    assert (KDTree(centres).query(Y)[1] == labels).mean() > 0.995


@pytest.mark.parametrize("count", [3, 15, 50])
def test_a_sample_gives_the_entropy_of_the_full_affinities(count):
    X = make_blobs(500, 10, centers=count, random_state=0)[0]
    P = naive.joint(X, 30, 91)
    search = build_search(checked_input(X), 91, "exact", SERIAL)
    found = Sample.of(search, X, (30.0,), 91, SERIAL).entropy
    assert found == pytest.approx(-(P[P > 0] * np.log(P[P > 0])).sum(), abs=0.02)


@pytest.mark.parametrize(
    ("rows", "count"), [(21_000, 600), (20_000, 1300), (22_400, 800)]
)
@pytest.mark.heavy
def test_the_reported_divergence_holds_for_small_tight_clusters(rows, count):
    X = make_blobs(rows, 30, centers=count, random_state=0)[0]
    tsne = TSNE(random_state=0).fit(X)
    true = metrics.kl_divergence(X, tsne.embedding_)
    assert tsne.kl_divergence_ == pytest.approx(true, rel=0.05)
