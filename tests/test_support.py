"""The check that many tests share can fail."""

import pytest

from .support import (
    assert_beats_pca,
    assert_loses_less_than_pca,
    assert_separates,
    clusters,
    principal_components,
)


@pytest.mark.parametrize("beats", [assert_beats_pca, assert_loses_less_than_pca])
@pytest.mark.parametrize(("dimensions", "scale"), [(2, 1), (2, 8), (5, 1)])
def test_plain_pca_does_not_separate(beats, dimensions, scale):
    X, labels = clusters(200)
    with pytest.raises(AssertionError):
        assert_separates(
            scale * principal_components(X, dimensions), labels, X, beats=beats
        )
