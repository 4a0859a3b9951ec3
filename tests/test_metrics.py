import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn import manifold

from jitsne import metrics

from . import naive
from .support import clusters

X = clusters(250)[0]
Y = X[:, 1:3] + np.random.default_rng(1).normal(0, 0.3, (250, 2))
# The other takes labels and a graph, and is tested with the regions.
MEASURES = [getattr(metrics, n) for n in metrics.__all__ if n != "distinct_regions"]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
def test_each_measure_matches_its_reference(metric):
    recall = naive.recall(X, Y, 7, metric)
    options = {"metric": metric, "n_neighbors": 7}
    found = metrics.neighbor_recall(X, Y, per_point=True, **options)
    np.testing.assert_allclose(found, recall)
    assert metrics.neighbor_recall(X, Y, **options) == pytest.approx(recall.mean())
    theirs = manifold.trustworthiness(X, Y, **options)
    assert metrics.trustworthiness(X, Y, **options) == pytest.approx(theirs, abs=1e-12)
    rank = spearmanr(pdist(X, metric), pdist(Y)).statistic
    assert metrics.global_correlation(X, Y, metric=metric) == pytest.approx(rank)


@pytest.mark.parametrize(("dimensions", "dof"), [(1, 1), (2, 1), (3, 2), (5, 4)])
def test_the_kl_of_any_map_matches_numpy(dimensions, dof):
    wanted = naive.kl(naive.joint(X, 10, 31), X[:, :dimensions], dof)
    found = metrics.kl_divergence(X, X[:, :dimensions], perplexity=10)
    assert found == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("measure", MEASURES)
def test_other_forms_of_the_rows_give_the_same_value(measure):
    wanted = pytest.approx(measure(X, Y), rel=1e-4)
    assert measure(cdist(X, X), Y, metric="precomputed") == wanted
    assert measure(sparse.csr_array(np.pad(X, [(0, 0), (0, 500)])), Y) == wanted
    assert measure(X * 1e-30 + 1e-24, Y.tolist()) == wanted


@pytest.mark.parametrize("measure", MEASURES)
def test_a_map_of_other_rows_or_with_nan_is_refused(measure):
    with pytest.raises(ValueError, match="Pass the map of these rows"):
        measure(X, Y[1:])
    with pytest.raises(ValueError, match="Y contains NaN"):
        measure(X, Y * np.nan)


@pytest.mark.parametrize("measure", [metrics.neighbor_recall, metrics.trustworthiness])
def test_a_sample_estimates_the_whole(measure, digits, digits_fit):
    given = digits[0], digits_fit.embedding_
    whole = measure(*given, sample_size=None)
    assert 0 < abs(measure(*given, sample_size=600) - whole) < 0.02


@pytest.mark.parametrize("measure", MEASURES)
def test_memory_is_far_from_quadratic(measure):
    rows = clusters(20_000)[0]
    measure(X, Y)  # Compiling allocates too.
    tracemalloc.start()
    measure(rows, rows[:, :2], n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) ** 2 / 4


def test_a_collapsed_map_is_not_called_trustworthy():
    collapsed = np.zeros_like(Y)
    assert metrics.trustworthiness(X, collapsed) < 0.6
    assert metrics.global_correlation(X, collapsed) == 0


def test_a_random_map_of_tied_rows_is_not_trustworthy():
    tied = np.eye(50)[np.random.default_rng(0).integers(50, size=250)]
    assert metrics.trustworthiness(tied, Y) == pytest.approx(0.5, abs=0.03)


def test_the_recall_of_a_sample_needs_no_memory_for_all_rows():
    X = np.random.default_rng(0).normal(size=(300_000, 2))
    assert metrics.neighbor_recall(X, X, n_neighbors=30_000, sample_size=4) == 1


def test_density_correlation_is_spearmans_of_the_mean_distances_to_the_nearest():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 4)) * rng.random((200, 1))
    radii = [np.sort(cdist(Z, Z))[:, 1:31].mean(axis=1) for Z in (rows, rows[:, :2])]
    expected = spearmanr(*radii).statistic
    assert metrics.density_correlation(rows, rows[:, :2]) == pytest.approx(
        expected, 1e-4
    )
