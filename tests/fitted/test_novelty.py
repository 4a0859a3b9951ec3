import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from jitsne import TSNE, affinity_matrix, neighbor_graph

from .. import naive
from ..support import clusters

OLD, NEW = clusters(900)[0], clusters(900, seed=1)[0]


def fitted(rows=OLD, **options):
    return TSNE(max_iter=250, random_state=0, **options).fit(rows)


def test_rows_are_ranked_by_the_plain_formula():
    reaches = naive.nearest(cdist(OLD, OLD), 5)[1].mean(axis=1)
    distances = cdist(NEW, OLD)
    near = distances.argsort(axis=1)[:, :5]
    own = np.take_along_axis(distances, near, axis=1).mean(axis=1)
    oddness = own / reaches[near].mean(axis=1) ** 0.75
    assert spearmanr(fitted().score_samples(NEW), -oddness).statistic > 0.9999


def test_one_familiar_row_in_twenty_is_below_the_threshold_and_every_far_one():
    tsne = fitted()
    assert (tsne.score_samples(NEW) < 0.05).mean() == pytest.approx(0.05, abs=0.03)
    far, farther = (tsne.score_samples(NEW + shift) for shift in (10, 1000))
    assert (far < 0.01).all()
    assert ((far > farther) & (farther > 0)).all()


def test_a_digit_that_the_fit_never_saw_scores_low():
    X, y = load_digits(return_X_y=True)
    scores = fitted(X[::2][y[::2] != 4]).score_samples(X[1::2])
    assert roc_auc_score(y[1::2] != 4, scores) > 0.9


def test_containers_units_batches_and_pickles_give_the_same_scores():
    tsne = fitted()
    wanted = tsne.score_samples(NEW)
    np.testing.assert_array_equal(tsne.score_samples(NEW[5:9]), wanted[5:9])
    given = fitted(cdist(OLD, OLD), metric="precomputed", init="random")
    for found in (
        pickle.loads(pickle.dumps(given)).score_samples(cdist(NEW, OLD)),
        fitted(OLD * 1e100).score_samples(NEW * 1e100),
        fitted(sparse.csr_array(OLD)).score_samples(NEW),
        fitted(perplexity=1).score_samples(NEW),
    ):
        np.testing.assert_allclose(found, wanted, atol=0.005)


def test_even_a_few_distinct_rows_count_once():
    few, many = (fitted(OLD[:6].repeat(n, axis=0), perplexity=2) for n in (1, 20))
    np.testing.assert_allclose(many.score_samples(NEW + 9), few.score_samples(NEW + 9))


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_noise_is_unfamiliar_among_rows_like_sentence_embeddings(metric):
    """Their topics differ in spread, so the rows nearest to noise are loose ones."""
    rng, topics = np.random.default_rng(0), np.arange(4000) % 100
    spreads = np.linspace(0.1, 1.7, 100)[topics, None]
    spreads[rng.random(4000) < 0.1] = 1.5  # Strays have higher factors than noise.
    X = normalize(
        rng.normal(size=(100, 200))[topics] + spreads * rng.normal(size=(4000, 200))
    )
    tsne, noise = fitted(X[:3000], metric=metric), rng.normal(size=(300, 200))
    for rows in normalize(noise), noise / 1000:
        assert (tsne.score_samples(rows) < 0.01).mean() > 0.95
    assert (tsne.score_samples(X[3000:]) < 0.05).mean() == pytest.approx(
        0.05, abs=0.025
    )


def test_rows_on_a_far_smaller_scale_are_unfamiliar_even_at_the_centre():
    rng = np.random.default_rng(0)
    tsne = fitted(100 * rng.normal(size=(500, 50)))
    assert (tsne.score_samples(rng.normal(size=(50, 50))) < 0.01).all()


@pytest.mark.parametrize("given", ["graph", "affinities"])
def test_given_edges_do_not_change_the_scores_of_precomputed_distances(given):
    edges = {"graph": 1000 * neighbor_graph(OLD), "affinities": affinity_matrix(OLD)}
    tsne = TSNE(metric="precomputed", init="random", max_iter=250)
    tsne.fit(cdist(OLD, OLD), **{given: edges[given]})
    wanted = fitted().score_samples(NEW)
    np.testing.assert_allclose(tsne.score_samples(cdist(NEW, OLD)), wanted, atol=0.005)


def test_it_needs_a_fit_and_the_same_columns():
    with pytest.raises(NotFittedError):
        TSNE().score_samples(NEW)
    with pytest.raises(ValueError, match="3 features"):
        fitted().score_samples(NEW[:, :3])


@pytest.mark.parametrize("copies", [2, 20])
def test_copies_of_training_rows_do_not_make_new_rows_odd(copies):
    scores = fitted(np.repeat(OLD[:300], copies, axis=0)).score_samples(NEW)
    np.testing.assert_allclose(scores, fitted(OLD[:300]).score_samples(NEW), atol=0.01)


@pytest.mark.parametrize("width", [10, 100])
@pytest.mark.parametrize("form", ["dense", "sparse", "cosine", "distances", "added"])
def test_a_row_that_the_fit_often_saw_is_familiar_however_far_it_lies(form, width):
    rng = np.random.default_rng(0)
    X = rng.normal(5, 1, (2500, width)) * (rng.random((2500, 1)) > 0.3)
    old, new, is_blank = X[:1500], X[1500:], ~X[1500:].any(axis=1)
    if form == "distances":
        tsne = fitted(cdist(old, old), metric="precomputed", init="random")
        new = cdist(new, old)
    elif form == "added":
        tsne = fitted(old[old.any(axis=1)]).partial_fit(old[~old.any(axis=1)])
    else:
        wrap = sparse.csr_array if form == "sparse" else np.asarray
        tsne = fitted(wrap(old), metric="cosine" if form == "cosine" else "euclidean")
    scores = pickle.loads(pickle.dumps(tsne)).score_samples(new)
    assert scores[is_blank].min() > 0.5
    assert (scores[~is_blank] < 0.05).mean() == pytest.approx(0.05, abs=0.03)


def test_an_outlier_that_the_fit_saw_once_is_still_odd():
    far = np.full((1, 8), 100)
    assert fitted(np.r_[OLD, OLD, far]).score_samples(far) < 0.01
