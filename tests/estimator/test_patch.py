import pickle

import numpy as np
import pytest
import sklearn.manifold
from sklearn.base import clone

from jitsne import TSNE, patch_sklearn, unpatch_sklearn

from ..support import assert_separates, clusters

THEIRS = sklearn.manifold.TSNE


@pytest.fixture(autouse=True)
def _unpatched():
    yield
    unpatch_sklearn()


def test_a_plain_call_lasts_until_it_is_undone():
    patch_sklearn(n_jobs=1)
    patch_sklearn()
    assert sklearn.manifold.TSNE is TSNE
    unpatch_sklearn()
    assert sklearn.manifold.TSNE is THEIRS


def test_a_block_restores_what_it_replaced():
    with patch_sklearn():
        with pytest.raises(ZeroDivisionError), patch_sklearn(n_jobs=1):
            _ = 1 / 0
        assert sklearn.manifold.TSNE is TSNE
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
    assert_separates(cells.obsm["X_tsne"], labels)
    wanted = TSNE(random_state=0).fit_transform(cells.X)
    np.testing.assert_array_equal(cells.obsm["X_tsne"], wanted)
