import io
import pickle

import joblib
import numpy as np
import pytest
from sklearn.base import clone

from jitsne import TSNE

from .. import naive
from ..support import (
    ROOT,
    assert_loses_less_than_pca,
    assert_separates,
    clusters,
    run_script,
)

X, NEW = clusters(90)[0], clusters(12, seed=1)[0]
# The rows behind every stored example, with the new ones.
TABLE = (
    np.random.default_rng(0).normal(size=(70, 6)) + 15 * np.eye(6)[np.arange(70) % 3]
)
DATA = ROOT / "tests" / "data"
STORED = sorted(DATA.glob("format-*/*.pickle"))
needs_numpy_2_pickles = pytest.mark.skipif(
    np.__version__ == "1.26.0", reason="It can't read the arrays that NumPy 2 stores."
)


def beats_for(stored):
    def keeps_anchors(Y, _):
        np.testing.assert_allclose(Y[:60], stored["arguments"]["anchors"], 1e-6)

    is_pinned = "anchors" in stored["arguments"]
    return keeps_anchors if is_pinned else assert_loses_less_than_pca


def fitted(**options):
    return TSNE(perplexity=8, max_iter=250, random_state=0, **options).fit(X)


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_a_pickle_names_no_class_of_ours_but_the_estimator(method):
    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module.split(".")[0] if "numpy" in module else name)
            return super().find_class(module, name)

    tsne, named = fitted(method=method, warm_start=True), set()
    tsne.transform(NEW)
    Listing(io.BytesIO(pickle.dumps(tsne))).load()
    assert named == {"TSNE", "numpy"}


def test_behaves_the_same_in_a_new_process_even_memory_mapped(tmp_path):
    tsne = fitted(warm_start=True)
    joblib.dump((tsne, X, NEW), tmp_path / "model")
    script = """
        import joblib
        tsne, X, new = joblib.load("model", mmap_mode="r")
        joblib.dump((tsne.transform(new), tsne.fit_transform(X)), "results")
    """
    run_script(script, cwd=tmp_path)
    placed, continued = joblib.load(tmp_path / "results")
    np.testing.assert_array_equal(placed, tsne.transform(NEW))
    np.testing.assert_array_equal(continued, tsne.fit_transform(X))


def test_a_newer_format_is_refused_by_name():
    state = fitted().__getstate__() | {"_format_version": 99}
    with pytest.raises(ValueError, match=r"format version 99.*Upgrade jitsne"):
        TSNE.__new__(TSNE).__setstate__(state)


def test_there_is_a_stored_example_of_each_format():
    newest = fitted().__getstate__()["_format_version"]
    folders = {path.parent.name for path in STORED}
    assert folders == {f"format-{i + 1}" for i in range(newest)}


@needs_numpy_2_pickles
@pytest.mark.parametrize("path", STORED, ids=lambda p: f"{p.parent.name}/{p.stem}")
class TestWhatAReleaseStored:
    @pytest.fixture
    def stored(self, path):
        return pickle.loads(path.read_bytes())

    def test_opens_and_transforms(self, stored):
        tsne, rows = stored["tsne"], stored["arguments"]["X"]
        assert tsne.get_params().keys() == TSNE().get_params().keys()
        places = tsne.transform(stored["new"])
        np.testing.assert_allclose(places, stored["places"], atol=0.05)
        if tsne.metric != "precomputed":
            np.testing.assert_array_equal(tsne.transform(rows), tsne.embedding_)

    def test_scores_and_adds_rows(self, stored):
        tsne, new = stored["tsne"], stored["new"]
        if tsne.metric == "precomputed":
            pytest.skip("It has no rows.")
        assert tsne.score_samples(new).mean() > 0.2
        y = [None] * len(new) if tsne.supervision else None
        assert_separates(
            tsne.partial_fit(new, y).embedding_,
            np.arange(70) % 3,
            TABLE,
            beats=beats_for(stored),
        )

    def test_clones(self, stored):
        Y = clone(stored["tsne"]).fit_transform(**stored["arguments"])
        assert_separates(Y, np.arange(len(Y)) % 3, TABLE[:60], beats=beats_for(stored))

    def test_refits(self, stored):
        tsne = stored["tsne"]
        loss = tsne.loss_
        limit = 1.01 if tsne.warm_start else 1.3
        assert tsne.fit(**stored["arguments"]).loss_ < limit * loss

    def test_is_stored_again(self, stored):
        tsne, new = stored["tsne"], stored["new"]
        again = pickle.loads(pickle.dumps(tsne))
        np.testing.assert_array_equal(again.transform(new), tsne.transform(new))


@needs_numpy_2_pickles
def test_estimators_stored_together_open_whole():
    """The file holds models, each with its rows, new rows and their places."""
    examples = pickle.loads((DATA / "format-1.pickle").read_bytes())
    for tsne, rows, new, places in examples:
        np.testing.assert_array_equal(tsne.transform(rows), tsne.embedding_)
        np.testing.assert_allclose(tsne.transform(new), places, atol=0.05)
        loss = tsne.loss_
        assert tsne.fit(rows).loss_ < 1.05 * loss


@needs_numpy_2_pickles
def test_the_split_edges_of_format_1_become_the_same_affinities():
    stored = pickle.loads((DATA / "format-1" / "warm-start.pickle").read_bytes())
    wanted = naive.joint(stored["arguments"]["X"], 8, 25)
    found = stored["tsne"]._kept.affinities.to_csr().toarray()
    np.testing.assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.parametrize(("n_iter", "wanted"), [(300, 300), ("deprecated", 250)])
def test_a_stored_n_iter_becomes_max_iter(n_iter, wanted):
    tsne = TSNE.__new__(TSNE)
    tsne.__setstate__(
        fitted().__getstate__() | {"_format_version": 2, "n_iter": n_iter}
    )
    assert (tsne.max_iter, hasattr(tsne, "n_iter")) == (wanted, False)


def test_a_parameter_that_is_newer_than_the_pickle_gets_its_default():
    state = fitted(exaggeration=2).__getstate__()
    del state["compactness"], state["dof"]
    tsne = TSNE.__new__(TSNE)
    tsne.__setstate__(state)
    assert tsne.get_params() == fitted(exaggeration=2).get_params()


@needs_numpy_2_pickles
@pytest.mark.parametrize("folder", ["format-2", "format-3"])
def test_a_stored_map_of_five_dimensions_keeps_its_objective(folder):
    stored = pickle.loads((DATA / folder / "5-d.pickle").read_bytes())
    tsne = stored["tsne"].partial_fit(stored["new"])
    assert tsne.loss_ == tsne.kl_divergence_
