from ..support import run_script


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
