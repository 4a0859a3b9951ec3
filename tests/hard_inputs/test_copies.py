"""Copies of a row count once, and lie together where the single row would."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from jitsne import TSNE, neighbor_graph
from jitsne._input import checked_input
from jitsne._neighbors.sameness import first_copies
from jitsne._runtime.threads import SERIAL

from ..support import radius, sampled_recall, seeds

DIGITS, KINDS = load_digits(return_X_y=True)
X = DIGITS[:400] + np.random.default_rng(0).random((400, 64))
# All rows, and then 60 more of each of the first ten.
ROWS = np.r_[np.arange(400), np.arange(10).repeat(60)]
PRECOMPUTED = {"metric": "precomputed", "init": "random"}


def fitted(rows, graph=None, **options):
    return TSNE(random_state=0, max_iter=400, **options).fit(rows, graph=graph)


def rounded(rows):
    return rows * (1 + 1e-7 * np.random.default_rng(1).normal(size=rows.shape))


def stretched(rows):
    return rows * np.random.default_rng(1).uniform(1, 99, (len(rows), 1))


FORMS = {
    "dense": (np.asarray, {}),
    "sparse": (sparse.csr_array, {}),
    "exact": (np.asarray, {"method": "exact"}),
    "rounding": (rounded, {}),
    "lengths": (stretched, {"metric": "cosine"}),
    "sparse lengths": (lambda X: sparse.csr_array(stretched(X)), {"metric": "cosine"}),
    "distances": (lambda X: cdist(X, X), PRECOMPUTED),
    "rounded distances": (lambda X: cdist(rounded(X), rounded(X)), PRECOMPUTED),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_distinct_rows_get_the_map_that_they_have_alone(form):
    convert, options = FORMS[form]
    Y = fitted(convert(X[ROWS]), **options).embedding_
    np.testing.assert_array_equal(Y[:400], fitted(convert(X), **options).embedding_)
    assert np.linalg.norm(Y - Y[ROWS], axis=1).max() < 0.05 * radius(Y)
    # A picture shows that there are many, as far as the other rows leave room.
    room = np.linalg.norm(Y[1:400] - Y[0], axis=1).min()
    assert radius(Y[400:460]) > min(0.01 * radius(Y), room / 2)


@pytest.mark.parametrize("is_beside_rows", [False, True])
def test_copies_that_fill_a_graphs_lists_stay_among_their_kind(is_beside_rows):
    rows = np.r_[np.arange(400), np.arange(3).repeat(100)]
    graph = neighbor_graph(X[rows])
    tsne = fitted(X[rows], graph) if is_beside_rows else fitted(graph, **PRECOMPUTED)
    Y = tsne.embedding_
    nearest = 3 + KDTree(Y[3:400]).query(Y[400:])[1]
    assert (KINDS[nearest] == KINDS[rows[400:]]).all()


@pytest.mark.parametrize("form", ["dense", "rounding", "lengths", "distances"])
def test_scores_and_places_ignore_copies_even_in_a_pickle(form):
    convert, options = FORMS[form]
    results = []
    for rows in X, X[ROWS]:
        new = (
            cdist(DIGITS[400:600], rows) if options is PRECOMPUTED else DIGITS[400:600]
        )
        tsne = pickle.loads(pickle.dumps(fitted(convert(rows), **options)))
        results.append(np.c_[tsne.score_samples(new), tsne.transform(new)])
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("anchoring", [0.5, 1])
def test_added_copies_count_once_and_pinned_ones_stay(anchoring):
    old, new = ROWS[ROWS < 300], np.r_[np.arange(300, 400), [5] * 40, [350] * 40]
    tsne = fitted(X[old], anchoring=anchoring)
    before = tsne.embedding_
    Y = tsne.partial_fit(X[new]).embedding_
    alone = fitted(X[:300], anchoring=anchoring).partial_fit(X[300:]).embedding_
    assert np.linalg.norm(Y - alone[np.r_[old, new]], axis=1).max() < 0.06 * radius(Y)
    assert np.array_equal(Y[: len(old)], before) == (anchoring == 1)
    assert len(tsne.partial_fit(X[:7]).embedding_) == len(Y) + 7


def test_empty_rows_leave_rows_of_words_their_groups():
    kinds, rng = np.arange(400) % 5, np.random.default_rng(0)
    words = kinds[:, None] * 100 + rng.integers(100, size=(400, 8))
    offsets = np.minimum(np.arange(1001), 400) * 8
    rows = sparse.csr_array((np.ones(words.size), words.ravel(), offsets), (1000, 500))
    Y = fitted(rows).embedding_[:400]
    assert (kinds[KDTree(Y).query(Y, 2)[1][:, 1]] == kinds).mean() > 0.9


def test_a_few_distinct_rows_keep_their_order():
    Y = fitted(np.arange(12.0).repeat(50)[:, None]).embedding_[::50]
    assert (abs(KDTree(Y).query(Y, 2)[1][:, 1] - np.arange(12)) == 1).all()


@given(
    seeds,
    st.integers(2, 300),
    st.integers(1, 40),
    st.sampled_from([1e-30, 1, 1e200]),
    st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_the_copies_found_are_those_that_numpy_finds(seed, n, width, unit, wrap):
    rng = np.random.default_rng(seed)
    rows = rng.integers(3, size=(n // 2 + 1, width))[rng.integers(n // 2 + 1, size=n)]
    _, first, inverse = np.unique(rows, True, True, axis=0)
    found = first_copies(checked_input(wrap(rows * float(unit))), SERIAL)
    np.testing.assert_array_equal(found, first[inverse.ravel()])


@pytest.mark.parametrize(
    "rows",
    [
        X + 1e9,
        np.c_[X, 1e9 * (np.arange(400) % 8)],
        X + 1e8 * (np.arange(400) % 2)[:, None],
        np.r_[X, np.full((1, 64), 1e12)],
    ],
    ids=["offset", "batch numbers", "far clusters", "far row"],
)
def test_rows_that_are_only_near_are_no_copies(rows):
    assert (first_copies(checked_input(rows), SERIAL) == np.arange(len(rows))).all()


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("convert", "metric"), [(rounded, "euclidean"), (stretched, "cosine")]
)
def test_any_number_of_float32s_roundings_are_copies(convert, metric, wrap):
    rows = np.r_[np.arange(400), [7] * 600]
    data = checked_input(wrap(convert(X[rows]).astype(np.float32)), metric)
    np.testing.assert_array_equal(first_copies(data, SERIAL), rows)


def test_long_codes_that_differ_in_their_last_digit_are_no_copies_under_hamming():
    codes = np.add.outer(10**8 * np.arange(1, 6), np.arange(10)).reshape(-1, 1)
    found = first_copies(checked_input(codes.repeat(2, axis=0), "hamming"), SERIAL)
    np.testing.assert_array_equal(found, np.arange(0, 100, 2).repeat(2))


def test_roundings_of_one_row_are_copies_even_if_they_are_most_rows():
    rows = np.r_[np.arange(400), [7] * 600]
    noise = 1e-15 * np.random.default_rng(1).normal(size=(1000, 64))
    found = first_copies(checked_input(X[rows] * (1 + noise)), SERIAL)
    np.testing.assert_array_equal(found, rows)


def gap_to(crowd, others):
    """In units of the usual distance between two of the others."""
    spacing = np.median(KDTree(others).query(others, [2])[0])
    return KDTree(crowd).query(others)[0].min() / spacing


@pytest.mark.parametrize("options", [{}, {"n_components": 3}, {"warm_start": True}])
def test_many_equal_rows_far_from_the_rest_lie_apart(options):
    rows, tsne = np.r_[DIGITS, np.zeros((600, 64))], TSNE(random_state=0, **options)
    for _ in range(1 + tsne.warm_start):
        others, blanks = np.split(tsne.fit_transform(rows), [len(DIGITS)])
        assert gap_to(blanks, others) > 3
    alone = TSNE(random_state=0, **options).fit_transform(DIGITS)
    assert sampled_recall(DIGITS, others) > sampled_recall(DIGITS, alone) - 0.02


def test_many_copies_of_a_usual_row_stay_among_its_kind_and_cover_no_other():
    Y = TSNE(random_state=0).fit_transform(np.r_[DIGITS, DIGITS[[0] * 900]])
    reach = np.linalg.norm(Y[len(DIGITS) :] - Y[0], axis=1).max()
    distances = np.linalg.norm(Y[1 : len(DIGITS)] - Y[0], axis=1)
    assert 0 < reach < distances.min()
    assert (KINDS[1 + distances.argsort()[:20]] == KINDS[0]).all()


def test_remote_copies_keep_their_anchor_and_their_place_in_a_refit():
    rows = np.r_[DIGITS, np.zeros((600, 64))]
    tsne = TSNE(random_state=0, warm_start=True).fit(rows)
    first, blank = tsne.embedding_, len(DIGITS)
    assert np.linalg.norm(tsne.fit_transform(rows)[blank] - first[blank]) < 2
    anchors = first.copy()
    anchors[blank:] = first[0]
    Y = TSNE(anchoring=0.99, random_state=0).fit_transform(rows, anchors=anchors)
    assert np.linalg.norm(Y[blank] - first[0]) < 2
