import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA

from jitsne._runtime.threads import SERIAL
from jitsne._start.pca import pca_map


def initial(X, dimensions=2):
    return pca_map(X, dimensions, np.random.RandomState(0), SERIAL)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_is_scikit_learns_pca_at_a_spread_of_1e_4(digits, container):
    wanted = PCA(3).fit_transform(digits[0])
    wanted *= 1e-4 / wanted[:, 0].std()
    np.testing.assert_allclose(initial(container(digits[0]), 3), wanted, atol=2e-6)


def test_an_outlier_does_not_flatten_the_other_rows(digits):
    X = digits[0].copy()
    X[0] = 1e12
    assert np.corrcoef(initial(X)[1:, 0], initial(digits[0])[1:, 0])[0, 1] > 0.99


@pytest.mark.parametrize("X", [np.arange(50.0)[:, None], np.ones((50, 4))])
def test_every_axis_has_some_spread(X):
    assert np.linalg.matrix_rank(initial(X, 3)) == 3
