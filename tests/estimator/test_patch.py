import pickle

import numpy as np
import pytest
import sklearn.manifold
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from jitsne import TSNE, patch_sklearn, unpatch_sklearn
from jitsne._estimator.patch import PatchedTSNE

from ..support import assert_separates, clusters

THEIRS = sklearn.manifold.TSNE


@pytest.fixture(autouse=True)
def _unpatched():
    yield
    unpatch_sklearn()


def test_a_plain_call_lasts_until_it_is_undone():
    patch_sklearn(n_jobs=1)
    patch_sklearn()
    assert sklearn.manifold.TSNE is PatchedTSNE
    unpatch_sklearn()
    assert sklearn.manifold.TSNE is THEIRS


def test_a_block_restores_what_it_replaced():
    with patch_sklearn():
        with pytest.raises(ZeroDivisionError), patch_sklearn(n_jobs=1):
            _ = 1 / 0
        assert sklearn.manifold.TSNE is PatchedTSNE
    assert sklearn.manifold.TSNE is THEIRS


def test_keywords_overrule_the_client_and_survive_clone_and_pickle():
    with patch_sklearn(learning_rate="auto", n_components=3):
        tsne = sklearn.manifold.TSNE(2, learning_rate=1000, perplexity=5)
    wanted = TSNE(3, perplexity=5).get_params()
    for copy in tsne, clone(tsne), pickle.loads(pickle.dumps(tsne)):
        assert copy.get_params() == wanted


@pytest.mark.parametrize("forced", [{"perplexty": 5}, {"n_jobs": "all"}], ids=str)
def test_a_bad_keyword_patches_nothing(forced):
    with pytest.raises(ValueError, match=next(iter(forced))):
        patch_sklearn(**forced)
    assert sklearn.manifold.TSNE is THEIRS


def test_scanpy_gets_our_map():
    import scanpy

    X, labels = clusters(400)
    cells = scanpy.AnnData(X.astype(np.float32))
    with patch_sklearn(learning_rate="auto", n_jobs=-1):
        scanpy.tl.tsne(cells, random_state=0)
    assert_separates(cells.obsm["X_tsne"], labels, X)
    wanted = TSNE(random_state=0).fit_transform(cells.X)
    np.testing.assert_array_equal(cells.obsm["X_tsne"], wanted)


@pytest.mark.parametrize("forced", [{}, {"warm_start": True}], ids=str)
def test_a_patched_script_stores_no_rows(forced):
    X = np.random.default_rng(0).normal(size=(100, 2000))
    with patch_sklearn(**forced):
        stored = pickle.dumps(sklearn.manifold.TSNE(max_iter=250).fit(X))
    assert X[0].tobytes() not in stored
    assert len(stored) < X.nbytes / 8
    tsne = pickle.loads(stored)
    assert isinstance(tsne, TSNE)
    for method in tsne.transform, tsne.score_samples, tsne.partial_fit:
        with pytest.raises(ValueError, match=r"Fit jitsne\.TSNE instead"):
            method(X)
    assert tsne.fit_transform(X).shape == (100, 2)


@pytest.mark.parametrize("forced", [{}, {"n_jobs": 1}], ids=str)
def test_a_patched_script_finds_its_step_and_columns_under_their_names(forced):
    with patch_sklearn(**forced):
        pipeline = make_pipeline(clone(sklearn.manifold.TSNE(max_iter=250)))
    pipeline.set_params(tsne__perplexity=5).fit(clusters(60)[0])
    loaded = pickle.loads(pickle.dumps(pipeline))
    assert list(loaded.get_feature_names_out()) == ["tsne0", "tsne1"]
