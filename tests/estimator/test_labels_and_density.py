import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from jitsne import TSNE, affinity_matrix, metrics, neighbor_graph

from ..support import radius

RNG = np.random.default_rng(0)
# Three clusters of unlike spread. In each, a faint column decides the label.
SPREADS = np.array([0.3, 1, 3])[np.arange(450) % 3]
NOISE = RNG.normal(size=(450, 6))
X = NOISE * SPREADS[:, None] * [1, 1, 1, 1, 1, 0.4] + 30 * np.eye(6)[np.arange(450) % 3]
LABELS = np.where(NOISE[:, 5] > 0, "up", "down")


def agreement(Y, labels):
    return (labels[KDTree(Y).query(Y, 6)[1][:, 1:]] == labels[:, None]).mean()


def fit(rows=X, y=LABELS, arguments=None, **options):
    options = {"max_iter": 400, "random_state": 0} | options
    return TSNE(**options).fit(rows, y, **(arguments or {}))


def test_without_supervision_y_is_ignored_and_with_it_y_is_needed():
    np.testing.assert_array_equal(fit(y="junk").embedding_, fit(y=None).embedding_)
    with pytest.raises(ValueError, match="requires y"):
        fit(y=None, supervision=0.1)


PRECOMPUTED = {"metric": "precomputed", "init": "random"}
WAYS = {
    "dense": {},
    "sparse": {"rows": sparse.hstack([X, sparse.csr_array((450, 900))], "csr")},
    "distances": {"rows": cdist(X, X), **PRECOMPUTED},
    "sparse distances": {"rows": neighbor_graph(X), **PRECOMPUTED},
    "graph": {"arguments": {"graph": neighbor_graph(X, 40)}},
    "affinities": {"arguments": {"affinities": affinity_matrix(X)}},
    "exact": {"method": "exact"},
    "classic": {"schedule": "classic"},
    "global": {"global_structure": 0.5},
    "bce": {"objective": "bce"},
    "1-D": {"n_components": 1},
    "5-D": {"n_components": 5},
}


@pytest.mark.parametrize("way", WAYS)
def test_both_work_together_in_every_way(way):
    plain = fit(**WAYS[way]).embedding_
    Y = fit(**WAYS[way], supervision=0.5, density=0.5).embedding_
    assert agreement(Y, LABELS) > 0.95 > 0.85 > agreement(plain, LABELS)
    sizes, plain_sizes = ([radius(Z[i::3]) for i in range(3)] for Z in (Y, plain))
    assert sizes == sorted(sizes)
    assert sizes[2] / sizes[0] > 1.4 * plain_sizes[2] / plain_sizes[0]


def test_sne_takes_labels_and_refuses_density():
    sne = {"objective": "sne", "method": "exact"}
    Y, plain = fit(**sne, supervision=1).embedding_, fit(**sne).embedding_
    assert agreement(Y, LABELS) > agreement(plain, LABELS) + 0.15
    with pytest.raises(ValueError, match="density"):
        fit(**sne, density=0.5)


def test_numbers_are_regressed_on_whatever_their_scale():
    def error(Y):
        return abs(NOISE[KDTree(Y).query(Y, 2)[1][:, 1], 5] - NOISE[:, 5]).mean()

    Y = fit(y=NOISE[:, 5], supervision=0.5).embedding_
    assert error(Y) < 0.5 * error(fit().embedding_)
    np.testing.assert_array_equal(
        fit(y=9 ** NOISE[:, 5], supervision=0.5).embedding_, Y
    )


def test_labels_help_held_out_rows_and_throw_none_far_out():
    rows, y = X[:300], LABELS[:300]

    def accuracy(tsne):
        vote = KNeighborsClassifier(10).fit(tsne.embedding_, y)
        return vote.score(tsne.transform(X[300:]), LABELS[300:])

    assert accuracy(fit(rows, y, supervision=0.5)) > accuracy(fit(rows, y))
    digits = load_digits().data
    Y = fit(digits, RNG.integers(15, size=len(digits)), supervision=1).embedding_
    radii = np.linalg.norm(Y - Y.mean(axis=0), axis=1)
    assert radii.max() < 1.4 * np.quantile(radii, 0.95)


def test_a_tenth_of_the_labels_parts_the_other_rows_too():
    rng = np.random.default_rng(1)
    y = np.arange(3000) % 2
    rows = rng.normal(size=(3000, 20)) + 0.55 * y[:, None]
    known = np.arange(3000) < 300
    plain, Y = (
        fit(rows, np.where(known, y, -1), supervision=s).embedding_ for s in (0, 0.5)
    )
    before, after = (
        np.linalg.norm(Z[300::2].mean(axis=0) - Z[301::2].mean(axis=0)) / radius(Z)
        for Z in (plain, Y)
    )
    assert after > before + 0.01


def test_partial_fit_uses_old_and_new_labels_even_after_storing():
    stored = pickle.dumps(fit(X[:300], LABELS[:300], supervision=0.5, density=0.5))
    grown = pickle.loads(stored).partial_fit(X[300:], LABELS[300:]).embedding_
    blind = pickle.loads(stored).partial_fit(X[300:], [None] * 150).embedding_
    assert agreement(grown, LABELS) > 0.93 > agreement(blind, LABELS)
    assert metrics.density_correlation(X, grown) > 0.75
    with pytest.raises(ValueError, match="requires y"):
        pickle.loads(stored).partial_fit(X[300:])


def test_the_kl_is_against_the_plain_affinities_and_threads_change_nothing():
    one, two = (fit(supervision=0.5, density=0.5, n_jobs=n) for n in (1, 3))
    np.testing.assert_array_equal(one.embedding_, two.embedding_)
    kl = metrics.kl_divergence(X, one.embedding_)
    assert one.kl_divergence_ == pytest.approx(kl, abs=1e-3)
    assert one.loss_ < 0.8 * kl


def test_a_warm_start_takes_up_labels_and_density():
    tsne = fit(warm_start=True).set_params(supervision=0.5, density=0.5)
    Y = tsne.fit_transform(X, LABELS)
    assert agreement(Y, LABELS) > 0.9
    assert metrics.density_correlation(X, Y) > 0.7


def test_new_rows_show_their_density_too():
    tsne = fit(X[:240], None, density=0.5)
    assert metrics.density_correlation(X[240:], tsne.transform(X[240:])) > 0.75


def test_clusters_and_paths_form_as_they_would_without_density():
    plain, dense = (fit(density=density).loss_curve_ for density in (0, 1))
    np.testing.assert_array_equal(dense[:5], plain[:5])  # The checks of the easing.
    assert dense[-1, 1] != plain[-1, 1]
