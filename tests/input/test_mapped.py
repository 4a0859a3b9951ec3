"""An X that is mapped from a file: it stays there, and a change to it is noticed."""

import pickle
import tracemalloc

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitsne import TSNE
from jitsne._input import mapped as module
from jitsne._input.mapped import PickedRows

from ..support import clusters, seeds

CHANGED = "has changed or was closed since the fit"


@pytest.fixture
def mapped(tmp_path):
    def save(X, mode="r"):
        np.save(tmp_path / "X.npy", X)
        return np.load(tmp_path / "X.npy", mmap_mode=mode)

    return save


def fitted(X, **options):
    return TSNE(max_iter=250, random_state=0, **options).fit(X)


@pytest.mark.parametrize(
    ("dtype", "metric", "has_copies"),
    [
        ("f4", "cosine", False),
        ("f2", "euclidean", True),
    ],
)
def test_it_is_never_copied_whole(dtype, metric, has_copies, mapped):
    # So large that the samples and the blocks, whose size is fixed, are small beside
    # it.
    rng = np.random.default_rng(0)
    X = (clusters(90_000)[0] @ rng.normal(size=(8, 500))).astype(dtype)
    X[:has_copies] = X[1]
    X, new = mapped(X), X[:9] + 1
    # What numba keeps from loading or compiling the kernels must not count.
    fitted(X[:6000], metric=metric, perplexity=5).partial_fit(new).transform(2 * new)
    tracemalloc.start()
    try:
        tsne = fitted(X, metric=metric, perplexity=5, n_jobs=1)
        assert tracemalloc.get_traced_memory()[0] < X.size / 2
        tsne.transform(new)
        assert tracemalloc.get_traced_memory()[1] < 4 * X.size
        tsne.partial_fit(new)
        assert tracemalloc.get_traced_memory()[0] < X.size / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("method", ["transform", "score_samples"])
def test_mapped_new_rows_are_never_copied_whole(method, mapped):
    rng = np.random.default_rng(0)
    X = (clusters(30_000)[0] @ rng.normal(size=(8, 1000))).astype(np.float32)
    query = getattr(fitted(X[:100] + 1, n_jobs=1), method)
    wanted, new = query(X[-50:]), mapped(X)
    tracemalloc.start()
    try:
        np.testing.assert_array_equal(query(new)[-50:], wanted)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"metric": name}
            for name in ("cosine", "manhattan", "hamming", "canberra", "correlation")
        ),
        {"method": "exact"},
        {"global_structure": 0.5, "init": "spectral"},
        {"warm_start": True, "neighbors": "exact"},
    ],
    ids=str,
)
@pytest.mark.parametrize("n", [40, 1200])
def test_it_gives_the_results_of_an_array(options, n, mapped):
    X = clusters(300 if "method" in options else n, 6)[0].astype(np.float16)
    X = X > 1 if options.get("metric") == "hamming" and n < 100 else X
    X[5:9], new = X[0], X[:6] + 1
    results = []
    for tsne in fitted(X, **options), fitted(mapped(X), **options):
        found = [tsne.embedding_, tsne.transform(new), tsne.score_samples(new)]
        found += [tsne.partial_fit(np.r_[new, X[:2]]).partial_fit(2 * new).embedding_]
        results.append([*found, pickle.loads(pickle.dumps(tsne)).transform(3 * new)])
    np.testing.assert_equal(*results)


def test_a_warm_start_knows_its_rows_and_goes_on_from_any_map(mapped):
    X, maps = clusters(300)[0], []
    for rows in X, mapped(X):
        tsne = fitted(rows, warm_start=True)
        tsne.embedding_ = np.random.default_rng(0).permutation(tsne.embedding_)
        maps.append(tsne.fit(rows).embedding_)
    np.testing.assert_array_equal(*maps)


def test_a_warm_start_notices_that_the_file_holds_other_rows(mapped):
    X = mapped(clusters(300)[0], "r+")
    tsne = fitted(X, warm_start=True)
    X[:] = np.random.default_rng(0).permutation(X)
    with pytest.warns(UserWarning, match="The fit starts afresh"):
        tsne.fit(X)


def test_a_callback_that_takes_every_map_has_the_file_read_once(mapped, monkeypatch):
    pytest.importorskip("sklearn.callback")
    checksums, reads, maps = module._checksums, [], []
    monkeypatch.setattr(
        module, "_checksums", lambda *given: reads.append(1) or checksums(*given)
    )

    class Filming:
        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context): ...
        def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
            maps.append(fitted_estimator)

    X = mapped(clusters(100)[0], "r+")
    tsne = TSNE(max_iter=250).set_callbacks(Filming()).fit(X)
    tsne.partial_fit(X[:9] + 1)
    write_in_place(X)
    tsne.fit(X)  # The file of the last fit doesn't matter to this one.
    assert len(maps) > 300
    assert len(reads) == 3
    with pytest.raises(ValueError, match=CHANGED):
        maps[0].transform(X[:9] + 1)


def write_in_place(X):
    X[77, 3] += 1


def swap_rows(X):
    X[[1, 2]] = X[[2, 1]]


@pytest.mark.parametrize(
    "change",
    [
        write_in_place,
        swap_rows,
        lambda X: np.save(X.filename, np.ones(3)),
        lambda X: X._mmap.close(),
    ],
    ids=["a value", "two rows", "a shorter file", "closed"],
)
@pytest.mark.parametrize("has_copies", [False, True])
def test_a_changed_file_is_refused_and_a_pickle_outlives_it(change, has_copies, mapped):
    rows = clusters(2000)[0]
    rows[:has_copies] = rows[9]
    X, new = mapped(rows, "r+"), rows[:5] + 0.1
    tsne = fitted(X, warm_start=True)
    stored, places = pickle.dumps(tsne), tsne.transform(new)
    try:
        change(X)
    except OSError:
        pytest.skip("this system won't shorten a mapped file")
    for method in tsne.transform, tsne.score_samples, tsne.partial_fit:
        with pytest.raises(ValueError, match=CHANGED):
            method(new)
    with pytest.raises(ValueError, match=CHANGED):
        pickle.dumps(tsne)
    np.testing.assert_array_equal(pickle.loads(stored).transform(new), places)
    assert np.isfinite(tsne.fit(rows).transform(new)).all()


def test_rows_that_joblib_maps_from_a_pickle_are_sealed_too(tmp_path):
    X = clusters(300)[0]
    joblib.dump(fitted(X), tmp_path / "tsne")
    tsne = joblib.load(tmp_path / "tsne", mmap_mode="r+")
    assert np.isfinite(tsne.transform(X[:5] + 1)).all()
    write_in_place(tsne._map.index.rows)
    with pytest.raises(ValueError, match=CHANGED):
        tsne.transform(X[:5] + 1)


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_value_that_is_no_number_is_named(value, name, mapped):
    X = np.ones((70_000, 8), np.float16)
    X[-1, -1] = value
    with pytest.raises(ValueError, match=f"X contains {name}"):
        TSNE().fit(mapped(X))


@given(seeds, st.integers(0, 3))
def test_picked_rows_are_those_of_numpy(seed, additions):
    rng = np.random.default_rng(seed)
    plain = rng.random((20, 3)).astype(np.float16)
    lazy = PickedRows.of(plain)
    for _ in range(additions):
        new = rng.random((4, 3))
        kept = rng.permutation(len(plain) + 4)[:-3]
        lazy, plain = lazy.followed_by(new).picked(kept), np.r_[plain, new][kept]
    assert (lazy.shape, lazy.dtype) == (plain.shape, plain.dtype)
    for key in slice(None), slice(3, None, 4), rng.integers(20, size=7):
        np.testing.assert_array_equal(lazy[key], plain[key])
