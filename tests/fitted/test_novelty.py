import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from jitsne import TSNE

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


def test_among_copies_a_copy_is_usual_and_another_row_is_not():
    rows = np.repeat(OLD[:6], 20, axis=0)
    assert fitted(rows).score_samples([OLD[0], OLD[7]]).tolist() == [1, 0]


def test_it_needs_a_fit_and_the_same_columns():
    with pytest.raises(NotFittedError):
        TSNE().score_samples(NEW)
    with pytest.raises(ValueError, match="3 features"):
        fitted().score_samples(NEW[:, :3])


@pytest.mark.parametrize("copies", [2, 20])
def test_copies_of_training_rows_do_not_make_new_rows_odd(copies):
    scores = fitted(np.repeat(OLD[:300], copies, axis=0)).score_samples(NEW)
    np.testing.assert_allclose(scores, fitted(OLD[:300]).score_samples(NEW), atol=0.01)
