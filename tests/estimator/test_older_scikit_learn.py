import pytest
from sklearn import manifold
from sklearn.base import clone

from jitsne import TSNE, patch_sklearn

from ..support import clusters, run_script

X = clusters(60)[0]


@pytest.mark.parametrize("others", [{}, {"max_iter": None}, {"max_iter": 300}])
def test_n_iter_works_and_warns_of_max_iter_at_the_callers_line(others):
    with pytest.warns(FutureWarning, match="max_iter") as caught:
        tsne = clone(TSNE(n_iter=300, **others)).fit(X)
    assert (tsne.n_iter_, caught[0].filename) == (299, __file__)


def test_n_iter_and_another_max_iter_are_refused():
    with pytest.raises(ValueError, match="Pass only max_iter"):
        TSNE(n_iter=300, max_iter=400).fit(X)


def test_a_forced_max_iter_overrules_n_iter():
    with patch_sklearn(max_iter=260):
        assert manifold.TSNE(n_iter=300).fit(X).n_iter_ == 259


def test_only_callbacks_need_scikit_learn_1_9_and_they_say_so():
    script = """
        import sys, numpy as np, pytest, sklearn.manifold
        sys.modules["sklearn.callback"] = None
        from jitsne import TSNE
        del sys.modules["sklearn.callback"]
        tsne = TSNE(perplexity=5).fit(np.eye(20))
        with pytest.raises(ImportError, match="scikit-learn 1.9 or later"):
            tsne.set_callbacks(object())
        print(tsne.embedding_.shape)
    """
    assert run_script(script).strip() == "(20, 2)"
