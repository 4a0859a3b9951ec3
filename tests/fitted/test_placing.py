import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, chebyshev
from sklearn.exceptions import NotFittedError
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from jitsne import TSNE, metrics

from .. import naive
from ..support import clusters

NEW, NEW_LABELS = clusters(60, seed=1)


def fitted(X, **options):
    return TSNE(perplexity=10, max_iter=250, random_state=0, **options).fit(X)


def assert_places(tsne, labels, new):
    """In the right cluster, whatever the batch, and again after unpickling."""
    before, placed = tsne.embedding_.copy(), tsne.transform(new)
    assert placed.dtype == np.float32
    np.testing.assert_array_equal(tsne.embedding_, before)
    assert KNeighborsClassifier(3).fit(before, labels).score(placed, NEW_LABELS) > 0.95
    np.testing.assert_array_equal(tsne.transform(new[7:8]), placed[7:8])
    np.testing.assert_array_equal(tsne.transform(new[::-3]), placed[::-3])
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(tsne)).transform(new), placed
    )


@pytest.mark.parametrize(
    ("n", "options"),
    [
        *((n, {"n_components": d}) for n in (300, 4500) for d in (1, 2, 3)),
        (21_000, {}),
        (3000, {"objective": "bce"}),
        (3000, {"dof": 30, "exaggeration": 4}),
        (150, {"method": "exact", "n_components": 4}),
        (150, {"method": "exact", "objective": "sne"}),
    ],
    ids=str,
)
def test_places_rows_in_every_kind_of_map(n, options):
    X, labels = clusters(n)
    assert_places(fitted(X, **options), labels, NEW)


@pytest.mark.parametrize(
    ("metric", "arguments"),
    [
        *(
            (name, None)
            for name in ("cosine", "correlation", "manhattan", "seuclidean")
        ),
        ("minkowski", {"p": 3}),
        ("mahalanobis", {"V": np.eye(8)}),
        (chebyshev, None),
    ],
)
def test_places_rows_under_every_metric(metric, arguments):
    X, labels = clusters(150)
    assert_places(fitted(X, metric=metric, metric_params=arguments), labels, NEW)


def test_places_sparse_rows_and_takes_either_container():
    X, labels = clusters(300)
    X, new = (np.pad(rows, [(0, 0), (0, 500)]) for rows in (X, NEW))
    for tsne in fitted(X), fitted(sparse.csr_array(X)):
        assert_places(tsne, labels, sparse.csr_array(new))
        np.testing.assert_array_equal(
            tsne.transform(new), tsne.transform(sparse.csr_array(new))
        )


def test_places_rows_from_their_distances():
    X, labels = clusters(300)
    tsne = fitted(cdist(X, X), metric="precomputed", init="random")
    assert_places(tsne, labels, cdist(NEW, X))
    graph = NearestNeighbors().fit(X).kneighbors_graph(NEW, 8, mode="distance")
    assert_places(tsne, labels, graph)
    np.testing.assert_array_equal(tsne.transform(cdist(X, X)), tsne.embedding_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_a_training_row_gets_the_place_of_its_first_copy(metric):
    X = clusters(200)[0].astype(np.float32)
    X[100:] = X[np.arange(100) % 2]
    first = np.r_[:100, np.arange(100) % 2]
    tsne = fitted(X, metric=metric)
    np.testing.assert_array_equal(tsne.transform(X.tolist()), tsne.embedding_[first])


def test_placed_rows_keep_their_neighbours(digits):
    X = digits[0]
    tsne = TSNE(random_state=0).fit(X[:1500])
    Y = np.vstack([tsne.embedding_, tsne.transform(X[1500:])])
    recall = metrics.neighbor_recall(X, Y, per_point=True)
    assert recall[1500:].mean() > 0.7 * recall[:1500].mean()


@pytest.mark.parametrize("exaggeration", [1, 3])
def test_a_placed_row_rests_where_attraction_and_repulsion_balance(exaggeration):
    X = clusters(300)[0]
    tsne = TSNE(perplexity=4, exaggeration=exaggeration, random_state=0).fit(X)
    Y, placed = tsne.embedding_, tsne.transform(NEW)
    distances, near = NearestNeighbors().fit(X).kneighbors(NEW, 13)
    p = np.array([naive.gaussian_row(row, 4) for row in distances])[..., None]
    gaps = placed[:, None] - Y[near]
    pull = (p * gaps / (1 + (gaps**2).sum(axis=2, keepdims=True))).sum(axis=1)
    force, potential = naive.repulsion(Y, placed)
    push = force / potential[:, None]
    net = np.linalg.norm(exaggeration * pull - push, axis=1)
    assert np.median(net / np.linalg.norm(push, axis=1)) < 0.05


def test_later_changes_to_x_or_the_map_move_nothing():
    X = clusters(150)[0]
    tsne, wanted = fitted(X), fitted(X).transform(NEW)
    X[:], tsne.embedding_[:] = 0, 0
    np.testing.assert_array_equal(tsne.transform(NEW), wanted)


def test_far_rows_get_finite_places():
    tsne = fitted(clusters(3000)[0])
    assert np.isfinite(tsne.transform(np.vstack([NEW * 1e300, NEW * 0]))).all()


def test_bad_rows_are_refused():
    with pytest.raises(NotFittedError):
        TSNE().transform(NEW)
    with pytest.raises(ValueError, match="X has 3 features"):
        fitted(NEW).transform(NEW[:, :3])
    with pytest.raises(ValueError, match="X contains NaN"):
        fitted(NEW).transform(NEW * np.nan)


def test_a_training_row_is_known_by_its_rounded_distances():
    X = clusters(200)[0].astype(np.float32)
    tsne = fitted(
        pairwise_distances(X, metric="cosine"), metric="precomputed", init="random"
    )
    again = pairwise_distances(X.copy(), X, metric="cosine")
    np.testing.assert_array_equal(tsne.transform(again), tsne.embedding_)


def test_later_changes_to_the_arguments_of_a_metric_move_no_row():
    variances = np.ones(8)
    tsne = fitted(clusters(100)[0], metric="seuclidean", metric_params={"V": variances})
    wanted = tsne.transform(NEW)
    variances[:3] = 1e6
    np.testing.assert_array_equal(tsne.transform(NEW), wanted)
