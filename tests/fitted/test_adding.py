import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize

from jitsne import TSNE, metrics, neighbor_graph
from jitsne._fitted.placing import relocated
from jitsne._neighbors import Neighbors
from jitsne._runtime.threads import SERIAL

from .. import naive
from ..support import assert_separates, clusters, moved_but_for_size, radius

DIGITS, KINDS = load_digits(return_X_y=True)
X, LABELS = clusters(240)
STRETCH = np.array([1, 1, 1, 1, 1, 100, 100, 100])
# The same clusters, in forms in which only these metrics find them.
HIDDEN = {
    "cosine": X * np.geomspace(1e-3, 1e3, 240)[np.arange(240) * 77 % 240, None],
    "mahalanobis": X * STRETCH,
}


def started(rows=X[:150], **options):
    return TSNE(random_state=0, **options).fit(rows)


def test_the_first_call_is_a_fit():
    found = TSNE(random_state=0).partial_fit(X).embedding_
    np.testing.assert_array_equal(found, started(X).embedding_)


def test_ten_additions_keep_the_old_rows_in_place_and_the_recall_of_a_new_fit():
    tsne = started(DIGITS[:900])
    for batch in np.array_split(DIGITS[900:], 10):
        before = tsne.embedding_
        assert (
            moved_but_for_size(
                before, tsne.partial_fit(batch).embedding_[: len(before)]
            )
            < 0.05
        )
    Y, fresh = tsne.embedding_, started(DIGITS).embedding_
    recall = metrics.neighbor_recall
    assert recall(DIGITS, Y) > 0.9 * recall(DIGITS, fresh)
    assert tsne.kl_divergence_ == pytest.approx(
        metrics.kl_divergence(DIGITS, Y), abs=0.06
    )
    np.testing.assert_array_equal(tsne.transform(DIGITS), Y)


@pytest.mark.parametrize("kinds", [[3], [8], [0, 6]], ids=str)
def test_new_kinds_form_clusters_of_their_own(kinds):
    is_new = np.isin(KINDS, kinds)
    tsne = started(DIGITS[~is_new])
    before = tsne.embedding_
    Y = tsne.partial_fit(DIGITS[is_new]).embedding_
    labels = np.r_[KINDS[~is_new], KINDS[is_new]]
    near = KDTree(Y).query(Y[len(before) :], 11)[1]
    assert (labels[near[:, 1:]] == labels[near[:, :1]]).mean() > 0.9
    assert moved_but_for_size(before, Y[: len(before)]) < 0.05


@pytest.mark.parametrize(
    "options",
    [
        {"objective": "bce"},
        {"objective": "bce", "compactness": 1},
        {"method": "exact"},
        {"method": "exact", "objective": "sne"},
        {"schedule": "classic"},
        {"metric": "cosine"},
        {"metric": "mahalanobis", "metric_params": {"VI": np.diag(STRETCH**-2.0)}},
        {"n_components": 1},
        {"objective": "kl", "n_components": 4},
        {"perplexity": 4},
        {"dof": 0.5},
        {"exaggeration": 2},
        {"warm_start": True, "global_structure": 0.5},
    ],
    ids=str,
)
def test_rows_are_added_under_any_option(options):
    rows, defaults = HIDDEN.get(options.get("metric"), X), TSNE().get_params()

    def grown(first, **changes):
        tsne = copy.deepcopy(first).set_params(**changes)
        return tsne.partial_fit(rows[150:151]).partial_fit(rows[151:])

    first = started(rows[:150], **options)
    tsne = grown(first)
    Y = tsne.embedding_
    assert Y.shape == (240, tsne.n_components)
    assert_separates(
        Y, LABELS, normalize(rows) if tsne.metric == "cosine" else rows, whole=False
    )
    assert np.isfinite([tsne.loss_, tsne.kl_divergence_]).all()
    names = options.keys() & {"perplexity", "metric", "metric_params", "dof"}
    wanted = metrics.kl_divergence(rows, Y, **{name: options[name] for name in names})
    assert tsne.kl_divergence_ == pytest.approx(wanted, abs=0.06)

    # The last option must change the map. Most act in the addition itself.
    name = list(options)[-1]
    if name in ("metric", "metric_params", "n_components", "global_structure"):
        without = grown(started(rows[:150]))
    else:
        without = grown(first, **{name: defaults[name]})
    assert not np.array_equal(without.embedding_, Y)


@pytest.mark.parametrize("old", [np.float32, sparse.csr_array])
@pytest.mark.parametrize("new", [np.int64, sparse.coo_matrix])
def test_old_and_new_rows_may_come_in_other_containers(old, new):
    assert_separates(
        started(old(X[:150])).partial_fit(new(X[150:])).embedding_, LABELS, X
    )


def test_a_fit_that_kept_no_neighbours_grows_too():
    tsne = TSNE(random_state=0).fit(X[:150], graph=1e6 * neighbor_graph(X[:150]))
    assert_separates(tsne.partial_fit(X[150:]).embedding_, LABELS, X)


def test_copies_and_tiny_maps_stay_finite():
    tsne = started(X[:2], perplexity="auto").partial_fit(X[:1])
    tsne.partial_fit(np.repeat(X[5:6], 300, axis=0)).partial_fit(X[:30])
    assert tsne.embedding_.shape == (333, 2)
    assert np.abs(tsne.embedding_).max() < 1e4


def test_a_pickle_grows_into_the_same_map_on_any_threads():
    tsne = started().partial_fit(X[150:200])
    loaded = pickle.loads(pickle.dumps(tsne)).set_params(n_jobs=1)
    np.testing.assert_array_equal(
        loaded.partial_fit(X[200:]).embedding_, tsne.partial_fit(X[200:]).embedding_
    )


@pytest.mark.parametrize(
    ("change", "rows", "message"),
    [
        ({}, X[:9, :5], "5 features"),
        ({}, X[:9] * np.nan, "NaN"),
        ({"n_components": 3}, X[:9], "n_components=2 with n_components=3. Set it back"),
        ({"metric": "cosine"}, X[:9], "metric='euclidean' with metric='cosine'"),
    ],
)
def test_a_refusal_leaves_the_estimator_as_it_was(change, rows, message):
    tsne = started().set_params(**change)
    before = pickle.dumps(tsne)
    with pytest.raises(ValueError, match=message):
        tsne.partial_fit(rows)
    assert pickle.dumps(tsne) == before


def test_other_column_names_and_precomputed_distances_are_refused():
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    with pytest.raises(ValueError, match="feature names"):
        started(frame).partial_fit(frame.rename(columns={"a": "z"}))
    tsne = started(cdist(X, X), metric="precomputed", init="random")
    with pytest.raises(ValueError, match="old map as anchors"):
        tsne.partial_fit(cdist(X[:5], X))


def test_a_map_of_given_neighbours_is_not_sorted_again_by_the_rows():
    graph = neighbor_graph(DIGITS[:600, 32:])
    tsne = TSNE(random_state=0).fit(DIGITS[:600, :32], graph=graph)
    before = tsne.embedding_
    for batch in DIGITS[600:660, :32], DIGITS[660:720, :32]:
        tsne = pickle.loads(pickle.dumps(tsne)).partial_fit(batch)
    np.testing.assert_array_equal(tsne.embedding_[:600], before)


def test_many_small_additions_do_not_make_the_map_drift():
    tsne = started(DIGITS[:900])
    before = tsne.embedding_
    for batch in np.split(DIGITS[900:1100], [*range(1, 12), *range(12, 200, 12)]):
        tsne.partial_fit(batch)
    assert moved_but_for_size(before, tsne.embedding_[:900]) < 0.025


def test_old_rows_stay_in_ten_dimensions():
    tsne = started(DIGITS[:1620], n_components=10)
    before = tsne.embedding_
    assert (
        moved_but_for_size(before, tsne.partial_fit(DIGITS[1620:]).embedding_[:1620])
        < 0.05
    )


def test_a_schedule_with_no_late_phase_still_adds_rows():
    tsne = started(max_iter=250, schedule="classic").partial_fit(X[150:])
    assert_separates(tsne.embedding_, LABELS, X)


def test_a_map_that_grows_in_25_batches_is_nearly_as_good_as_one_fit():
    tsne, fresh = TSNE(random_state=0), started(DIGITS).embedding_
    for batch in np.array_split(DIGITS, 25):
        Y = tsne.partial_fit(batch).embedding_
    kl, recall = metrics.kl_divergence, metrics.neighbor_recall
    assert kl(DIGITS, Y) < 1.15 * kl(DIGITS, fresh)
    assert recall(DIGITS, Y) > 0.95 * recall(DIGITS, fresh)


def test_a_row_that_lies_far_from_its_neighbours_moves_to_them():
    points = np.float32([[0, 0], [1, 0], [0, 1], [1, 1], [90, 0], [91, 0], [90, 1]])
    rows = np.array([0, 1, 2, 3, 4, 50, 51.0])[:, None]  # Row 4 belongs on the left.
    lists = Neighbors(*naive.nearest(cdist(rows, rows), 3))
    found = relocated(points, lists, SERIAL)
    np.testing.assert_array_equal(found[:4], points[:4])
    assert found[4].tolist() in points[:4].tolist()


def test_a_map_of_twice_the_rows_swells_to_make_room():
    tsne = started(DIGITS[:900])
    before = tsne.embedding_
    assert radius(tsne.partial_fit(DIGITS[900:]).embedding_[:900]) > 1.25 * radius(
        before
    )
