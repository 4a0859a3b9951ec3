import numpy as np
import pytest
from scipy.spatial.distance import cdist

from jitsne import TSNE
from jitsne._estimator import fitted_map_of
from jitsne._fitted import votes
from jitsne._input import checked_queries

from .. import naive


@pytest.mark.parametrize("most_copies", [1, 3])
def test_the_votes_are_those_of_the_nearest_rows_with_their_copies(
    most_copies, threads
):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3)).repeat(most_copies, axis=0)
    codes, new = rng.integers(-1, 3, len(X)), rng.normal(size=(20, 3))
    index = fitted_map_of(TSNE(max_iter=250).fit(X)).index
    found, shares = votes(index, checked_queries(new, index.metric), codes, threads)
    for row, code, share in zip(new, found, shares, strict=True):
        near = cdist([row], X)[0].argsort()[:30]
        weights = naive.conditional(np.r_[[row], X[near]], 10)[0, 1:]
        support = np.bincount(codes[near] + 1, weights, 4)[1:]
        assert (code, share) == (support.argmax(), pytest.approx(support.max(), 1e-3))
