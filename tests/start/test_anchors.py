import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from jitsne import TSNE, metrics

from ..support import assert_separates, clusters, moved

DIGITS, KINDS = load_digits(return_X_y=True)
X, LABELS = clusters(150)
PLACES = np.float32(X[:, :2] * 2 + 100)


@pytest.fixture(scope="module")
def first_map():
    return TSNE(init="random", random_state=3).fit_transform(DIGITS[:800])


def test_related_data_gives_a_map_that_lines_up(first_map):
    noisy = DIGITS[:800] + np.random.default_rng(0).normal(0, 3, (800, 64))
    free = TSNE(random_state=0).fit_transform(noisy)
    loose, usual, firm = (
        TSNE(anchoring=share, random_state=0).fit_transform(noisy, anchors=first_map)
        for share in (0.1, 0.5, 0.9)
    )
    steps = [moved(first_map, Y) for Y in (firm, usual, loose, free)]
    assert steps == sorted(steps)
    assert steps[1] < 0.25
    recall = metrics.neighbor_recall
    assert recall(noisy, usual) > 0.9 * recall(noisy, free)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"objective": "bce"},
        {"method": "exact"},
        {"method": "exact", "objective": "sne"},
        {"method": "barnes_hut"},
        {"method": "fft"},
        {"schedule": "classic"},
        {"global_structure": 0.5},
        {"init": "spectral"},
    ],
    ids=str,
)
def test_pinned_rows_stay_exactly_and_the_free_ones_join_them(options):
    anchors = PLACES.copy()
    anchors[30:] = np.nan
    given = anchors.copy()
    Y = TSNE(anchoring=1, random_state=0, **options).fit_transform(X, anchors=anchors)
    np.testing.assert_array_equal(Y[:30], PLACES[:30])
    np.testing.assert_array_equal(anchors, given)
    assert (cdist(Y, PLACES[:3]).argmin(axis=1) == LABELS).mean() > 0.95


@pytest.mark.parametrize("count", [1, 2, 50])
def test_kinds_without_an_anchor_get_room_of_their_own(count):
    anchors = np.full((150, 2), np.nan)
    anchors[: 3 * count : 3] = PLACES[: 3 * count : 3]
    Y = TSNE(perplexity=10, random_state=0).fit_transform(X, anchors=anchors)
    assert_separates(Y, LABELS, X)
    assert np.linalg.norm(Y[0] - PLACES[0]) < 5


@pytest.mark.parametrize("scale", [1e-4, 0.05, 1, 1000])
def test_a_published_map_in_any_units_is_adopted(first_map, scale):
    published = np.float32(scale * (first_map + 70))
    tsne = TSNE(anchoring=1).fit(DIGITS[:800], anchors=pd.DataFrame(published))
    tsne = pickle.loads(pickle.dumps(tsne))
    np.testing.assert_array_equal(tsne.embedding_, published)
    np.testing.assert_array_equal(tsne.transform(DIGITS[:800]), published)
    vote = KNeighborsClassifier(5).fit(published, KINDS[:800])
    assert vote.score(tsne.transform(DIGITS[800:]), KINDS[800:]) > 0.9
    grown = tsne.partial_fit(DIGITS[800:900]).embedding_
    np.testing.assert_array_equal(grown[:800], published)
    assert vote.score(grown[800:], KINDS[800:900]) > 0.85


def test_anchors_that_are_all_free_change_nothing():
    tsne, free = TSNE(random_state=0), np.full((150, 2), np.nan)
    np.testing.assert_array_equal(
        tsne.fit_transform(X, anchors=free), tsne.fit_transform(X)
    )


def with_value(value):
    anchors = PLACES.astype(object if isinstance(value, str) else float)
    anchors[7, 1] = value
    return anchors


@pytest.mark.parametrize(
    ("anchors", "message"),
    [
        (PLACES[:-1], "anchors has the shape"),
        (PLACES[:, :1], "anchors has the shape"),
        (sparse.csr_array(PLACES), "anchors .* dense"),
        (with_value(np.inf), "anchors has values that are infinite"),
        (with_value(1e200), "anchors has values that are infinite or beyond"),
        (with_value(np.nan), "Row 7 of anchors is partly NaN"),
        (with_value("left"), "anchors must be a table of numbers"),
    ],
)
def test_bad_anchors_are_refused_and_leave_the_estimator_as_it_was(anchors, message):
    tsne = TSNE(max_iter=250).fit(X[:60, :5])
    before = pickle.dumps(tsne)
    with pytest.raises(ValueError, match=message):
        tsne.fit(X, anchors=anchors)
    assert pickle.dumps(tsne) == before


@pytest.mark.parametrize("anchoring", [0.5, 1])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_anchors_in_other_units_give_as_good_a_map(first_map, anchoring, unit):
    rows = DIGITS[:900]
    places = np.r_[first_map, np.full((100, 2), np.nan, np.float32)]
    tsne = TSNE(anchoring=anchoring, random_state=0)
    usual = metrics.neighbor_recall(rows, tsne.fit_transform(rows, anchors=places))
    kl = tsne.kl_divergence_
    Y = tsne.fit_transform(rows, anchors=places * unit)
    assert metrics.neighbor_recall(rows, Y) > usual - 0.03
    assert tsne.kl_divergence_ < kl + 0.15
    assert moved(first_map, Y[:800] / unit) <= (0.1 if anchoring < 1 else 1e-6)


def test_data_that_really_differs_keeps_its_neighbours_and_lines_up():
    top, bottom = DIGITS[:1200, :32], DIGITS[:1200, 32:]
    first, free = (TSNE(random_state=0).fit_transform(rows) for rows in (top, bottom))
    Y = TSNE(random_state=0).fit_transform(bottom, anchors=first)
    assert metrics.neighbor_recall(bottom, Y) > 0.9 * metrics.neighbor_recall(
        bottom, free
    )
    assert moved(first, Y) < 0.4 * moved(first, free)


def test_rows_reach_new_neighbours_that_lie_far_off_in_the_anchors():
    rows, noise = np.split(np.random.default_rng(0).normal(size=(5000, 6)), 2, axis=1)
    later, recall = rows + 0.6 * noise, metrics.neighbor_recall
    first, free = (TSNE(random_state=0).fit_transform(X) for X in (rows, later))
    Y = TSNE(random_state=0).fit_transform(later, anchors=first)
    assert recall(later, Y) > 0.9 * recall(later, free)
