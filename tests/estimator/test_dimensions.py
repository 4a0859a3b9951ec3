import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_mutual_info_score

from jitsne import TSNE, metrics

from ..support import assert_separates, clusters


@pytest.mark.parametrize(
    "options", [{}, {"objective": "bce", "compactness": 1}], ids=str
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
    X, labels = clusters(10_600, n_features=12)
    tsne = TSNE(10, perplexity=10, max_iter=250, random_state=0).fit(X[:10_200])
    wanted = metrics.kl_divergence(X[:10_200], tsne.embedding_, perplexity=10)
    assert tsne.kl_divergence_ == pytest.approx(wanted, rel=0.02)
    assert_separates(np.r_[tsne.embedding_, tsne.transform(X[10_200:])], labels)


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
