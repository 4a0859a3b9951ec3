import numpy as np
import pytest
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_mutual_info_score

from jitsne import TSNE, metrics

from ..support import assert_separates, clusters


@pytest.mark.parametrize(
    "options", [{"objective": "kl"}, {"objective": "bce", "compactness": 1}], ids=str
)
def test_a_sampled_map_of_the_digits_can_be_clustered(options):
    X, y = load_digits(return_X_y=True)
    tsne = TSNE(4, random_state=0, **options)
    Y = tsne.fit_transform(X)
    found = KMeans(10, n_init=5, random_state=0).fit_predict(Y)
    assert adjusted_mutual_info_score(y, found) > 0.8
    flat = TSNE(random_state=0, **options).fit_transform(X)
    assert metrics.neighbor_recall(X, Y) > metrics.neighbor_recall(X, flat)
    np.testing.assert_array_equal(tsne.set_params(n_jobs=1).fit_transform(X), Y)


def test_ten_dimensions_report_their_loss_and_place_new_rows():
    X, labels = clusters(10_600, n_features=40)
    tsne = TSNE(10, objective="kl", perplexity=10, max_iter=250, random_state=0).fit(
        X[:10_200]
    )
    wanted = metrics.kl_divergence(X[:10_200], tsne.embedding_, perplexity=10)
    assert tsne.kl_divergence_ == pytest.approx(wanted, rel=0.02)
    assert_separates(
        np.r_[tsne.embedding_, tsne.transform(X[10_200:])],
        labels,
        X,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 11}, "at most 10"),
        ({"n_components": 4, "method": "barnes_hut"}, "at most 3 for the tree"),
        ({"n_components": 4, "angle": 0.3}, "default angle"),
    ],
)
def test_what_has_no_fast_form_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        TSNE(**options).fit(clusters(60)[0])


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"n_components": 4}, {"objective": "bce", "compactness": 1}),
        ({"n_components": 4, "compactness": 0.5}, {"objective": "bce"}),
        ({"n_components": 3}, {"objective": "kl", "compactness": 0}),
        ({"n_components": 4, "method": "exact"}, {"objective": "kl"}),
        ({"n_components": 4, "objective": "bce"}, {"compactness": 0}),
    ],
    ids=str,
)
def test_auto_changes_only_the_maps_that_are_for_clustering(given, meant):
    X, shared = clusters(100)[0], {"max_iter": 250, "random_state": 0}
    Y, wanted = (TSNE(**p, **shared).fit_transform(X) for p in (given, given | meant))
    np.testing.assert_array_equal(Y, wanted)


def test_a_default_map_of_five_dimensions_has_the_gaps_that_hdbscan_needs():
    rng, topics = np.random.default_rng(0), np.arange(2400) % 60
    X = rng.normal(size=(60, 100))[topics] + 1.8 * rng.normal(size=(2400, 100))
    Y = TSNE(5, metric="cosine", random_state=0).fit_transform(X)
    found = HDBSCAN(min_cluster_size=10, copy=True).fit_predict(Y)
    assert adjusted_mutual_info_score(topics, found) > 0.85
