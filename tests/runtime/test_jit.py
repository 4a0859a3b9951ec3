"""Kernels in a process whose compiler is turned off."""

from ..support import run_script


def test_a_disabled_compiler_is_named_and_the_losses_do_without_it():
    script = """
        import numpy as np, pytest
        from scipy.spatial.distance import cdist
        from jitsne import TSNE, losses, metrics, neighbor_graph

        X = np.random.default_rng(0).normal(size=(40, 4))
        for call in [
            lambda: TSNE().fit(X),
            lambda: TSNE(metric="precomputed", init="random").fit(cdist(X, X)),
            lambda: neighbor_graph(X),
            lambda: metrics.neighbor_recall(X, X[:, :2]),
            lambda: metrics.trustworthiness(X, X[:, :2]),
            lambda: metrics.kl_divergence(X, X[:, :2]),
        ]:
            with pytest.raises(RuntimeError, match="Unset NUMBA_DISABLE_JIT"):
                call()
        print(f"{losses.binary_cross_entropy([0, 1], [0.5, 0.5]):.4f}")
    """
    assert run_script(script, NUMBA_DISABLE_JIT="1").strip() == "0.6931"
