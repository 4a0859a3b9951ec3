import io
import pickle

import joblib
import numpy as np
import pytest

from jitsne import TSNE

from .support import ROOT, clusters, run_script

X, NEW = clusters(90)[0], clusters(12, seed=1)[0]
STORED = sorted((ROOT / "tests" / "data").glob("format-*.pickle"))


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
    assert {path.stem for path in STORED} == {f"format-{i + 1}" for i in range(newest)}


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_what_a_release_stored_opens_whole(path):
    """Each file holds models, each with its rows, new rows and their places."""
    for tsne, rows, new, places in pickle.loads(path.read_bytes()):
        assert tsne.get_params().keys() == TSNE().get_params().keys()
        np.testing.assert_array_equal(tsne.transform(rows), tsne.embedding_)
        np.testing.assert_allclose(tsne.transform(new), places, atol=0.05)
        loss = tsne.loss_
        assert tsne.fit(rows).loss_ < 1.05 * loss
