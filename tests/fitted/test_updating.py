import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from jitsne._fitted.updating import with_new_rows
from jitsne._neighbors import Neighbors
from jitsne._pipeline import SHORT_LIST

from .. import naive
from ..support import seeds


@given(
    seeds, st.integers(2, 60), st.integers(1, 60), st.sampled_from([1e-200, 1, 1e200])
)
def test_whole_lists_of_new_rows_give_the_neighbours_of_all(seed, n_old, n_new, scale):
    X = np.random.default_rng(seed).normal(size=(n_old + n_new, 3))
    distances = cdist(X, X) * scale
    old = Neighbors(*naive.nearest(distances[:n_old, :n_old], n_old - 1))
    old = old.truncated(SHORT_LIST)
    indices, lengths = naive.nearest(distances, len(X) - 1)
    found = with_new_rows(old, Neighbors(indices[n_old:], lengths[n_old:] / 3, 3.0))
    np.testing.assert_allclose(
        found.distances.astype(float) * found.unit, lengths[:, :SHORT_LIST], rtol=1e-5
    )
    listed = np.take_along_axis(distances, found.indices, axis=1)
    np.testing.assert_allclose(listed, lengths[:, :SHORT_LIST], rtol=1e-5)
