import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitsne._affinities.perplexity import conditional_probabilities

from .. import naive
from ..support import seeds


def search(distances, *perplexities):
    return conditional_probabilities(np.atleast_2d(distances), perplexities)[0][0]


@given(seeds, st.integers(3, 300), st.floats(0.05, 0.9), st.integers(-300, 300))
def test_matches_a_root_finder_at_any_scale(seed, k, share, exponent):
    distances = np.sort(np.random.default_rng(seed).uniform(1, 3, k))
    perplexity = 1 + share * (k - 1)
    found = search(distances * 10.0**exponent, perplexity)
    np.testing.assert_allclose(
        found, naive.gaussian_row(distances, perplexity), atol=1e-5
    )


@given(seeds, st.sampled_from(["far", "offset", "decades", "ties"]))
def test_reaches_the_perplexity_on_awkward_rows(seed, kind):
    plain = np.sort(np.random.default_rng(seed).random(91))
    distances = {
        "far": np.r_[plain[:-5], plain[-5:] * 1e200],
        "offset": 1e9 + plain,
        "decades": 10 ** (40 * plain),
        "ties": np.r_[np.zeros(12), np.ceil(plain[12:] * 3)],
    }[kind]
    assert naive.perplexity_of(search(distances, 30)) == pytest.approx(30, abs=1e-3)


@pytest.mark.parametrize(
    ("distances", "perplexity", "wanted"),
    [
        ([0, 0, 0, 0, 1], 2, [0.25] * 4 + [0]),
        ([1, 2, 3], 0.5, [1, 0, 0]),
        ([1, 2, np.inf, np.inf], 3, [0.5, 0.5, 0, 0]),
    ],
)
def test_comes_as_near_as_the_row_allows(distances, perplexity, wanted):
    np.testing.assert_allclose(search(np.array(distances, float), perplexity), wanted)


def test_several_perplexities_are_averaged():
    distances = np.linspace(1, 4, 60)
    mean = (naive.gaussian_row(distances, 4) + naive.gaussian_row(distances, 20)) / 2
    np.testing.assert_allclose(search(distances, 4, 20), mean, atol=1e-6)
