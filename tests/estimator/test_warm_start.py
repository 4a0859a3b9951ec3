import pickle

import joblib
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits

from jitsne import TSNE, _pipeline, neighbor_graph

from ..support import clusters, moved, radius

X = clusters(300)[0]


@pytest.fixture
def searches(monkeypatch):
    calls, find = [], _pipeline.search
    monkeypatch.setattr(
        _pipeline, "search", lambda *given: calls.append(1) or find(*given)
    )
    return calls


def started(**options):
    return TSNE(warm_start=True, random_state=0, **{"max_iter": 300} | options).fit(X)


@pytest.mark.parametrize(
    # After 300 iterations the classic map is at rest, and has nothing left to gain.
    "options",
    [{}, {"schedule": "classic", "max_iter": 275}, {"method": "exact"}],
    ids=str,
)
def test_continues_the_map_without_an_early_phase_or_a_search(options, searches):
    tsne = started(**options)
    first, kl = tsne.embedding_, tsne.kl_divergence_
    tsne.fit(X.copy())
    assert tsne.kl_divergence_ < kl
    assert tsne.loss_curve_[:, 1].max() < 1.2 * kl
    assert np.corrcoef(pdist(first), pdist(tsne.embedding_))[0, 1] > 0.95
    assert len(searches) == 1


def test_searches_again_only_after_a_change_that_matters(searches):
    tsne, changed = started(), X.copy()
    tsne.set_params(exaggeration=2, n_jobs=1, objective="bce").fit(changed)
    assert len(searches) == 1
    changed[17, 3] += 1e-9
    tsne.fit(changed)
    tsne.set_params(perplexity=29.9).fit(changed)
    tsne.set_params(metric="cosine").fit(changed)
    tsne.fit(changed, graph=neighbor_graph(X))
    tsne.set_params(metric=lambda a, b: abs(a[0] - b[0])).fit(changed)
    tsne.set_params(metric=lambda a, b: abs(a[1] - b[1])).fit(changed)
    assert len(searches) == 7


def test_affinities_are_kept_only_for_a_warm_start():
    tsne = started()
    assert "_affinities" in tsne.__getstate__()
    assert "_affinities" not in tsne.set_params(warm_start=False).fit(X).__getstate__()


def test_other_rows_are_refused_with_the_remedy():
    with pytest.raises(ValueError, match="add rows with partial_fit"):
        started().fit(X[:200])


def test_moving_a_stored_zero_of_a_graph_is_a_change(searches):
    def graph_with_zero_at(column, index_type=np.int32):
        columns = (np.arange(300)[:, None] + [3, 6, column]) % 300
        parts = columns.ravel().astype(index_type), 3 * np.arange(301, dtype=index_type)
        return sparse.csr_array((np.tile([1.0, 2, 0], 300), *parts))

    tsne = TSNE(warm_start=True, max_iter=250).fit(X, graph=graph_with_zero_at(9))
    tsne.fit(X, graph=graph_with_zero_at(9, np.int64))
    assert len(searches) == 1
    tsne.fit(X, graph=graph_with_zero_at(12))
    assert len(searches) == 2


@pytest.mark.parametrize("metric", ["euclidean", lambda a, b: abs(a - b).sum()])
def test_the_key_names_no_class_of_ours(metric, monkeypatch):
    hashed, hash_of = [], joblib.hash
    monkeypatch.setattr(joblib, "hash", lambda x: hashed.append(x) or hash_of(x))
    started(metric=metric)
    assert hashed
    assert b"jitsne" not in pickle.dumps(hashed)


@pytest.mark.parametrize(
    "options", [{}, {"schedule": "classic"}, {"objective": "bce"}], ids=str
)
def test_a_finished_map_keeps_its_size_as_a_warm_start_and_as_init(options):
    rows = load_digits().data[:900]
    tsne = TSNE(warm_start=True, random_state=0, **options).fit(rows)
    first = tsne.embedding_ + np.float32(40)
    for again in tsne.fit(rows), TSNE(init=first, **options).fit(rows):
        assert radius(again.embedding_) == pytest.approx(radius(first), rel=0.1)
        assert again.loss_ < 1.01 * tsne.loss_


def test_a_warm_start_grows_again_once_the_exaggeration_is_taken_off():
    tsne = started(exaggeration=4)
    tight = radius(tsne.embedding_)
    assert radius(tsne.set_params(exaggeration=1).fit(X).embedding_) > 1.5 * tight


def test_a_warm_start_keeps_the_units_of_an_anchored_map(digits):
    X = digits[0][:600]
    small = TSNE(random_state=0).fit_transform(X) / 64
    tsne = TSNE(warm_start=True, random_state=0).fit(X, anchors=small)
    before, loss = tsne.embedding_, tsne.kl_divergence_
    assert moved(before, tsne.fit_transform(X)) < 0.2
    assert tsne.kl_divergence_ < 1.02 * loss


@pytest.mark.parametrize("schedule", ["fast", "classic"])
def test_repeated_warm_starts_keep_the_size(digits, schedule):
    tsne = TSNE(warm_start=True, schedule=schedule, random_state=0)
    sizes = [radius(tsne.fit_transform(digits[0][:900])) for _ in range(5)]
    np.testing.assert_allclose(sizes, sizes[0], rtol=0.002)
