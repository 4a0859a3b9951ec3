"""The frame that brings rows into the range of float32."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitsne._input.rescaling import Frame

from ..support import seeds

DTYPES = ["?", "u1", "i2", "i4", "f2", "f4", "f8"]


def drawn(rng, dtype, power, offset):
    """Rows of the size 2 ** power, as far as the dtype allows, and two extremes."""
    values = (rng.normal(size=(40, 5)) + offset) * 2.0**power
    if dtype == "?":
        return values > 0
    limits = (np.finfo if dtype[0] == "f" else np.iinfo)(dtype)
    values[0], values[1] = limits.min, limits.max
    return values.clip(limits.min, limits.max).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@given(
    seeds,
    st.sampled_from(DTYPES),
    st.sampled_from([-140, -70, -50, 0, 6, 28, 50, 70, 126]),
    st.sampled_from([0, 1, 1e4]),
)
def test_float32_points_are_the_rounded_float64_ones(dtype, seed, other, power, offset):
    rng = np.random.default_rng(seed)
    frame = Frame.around(drawn(rng, dtype, power, offset))
    for rows in (drawn(rng, kind, power, offset) for kind in (dtype, other)):
        before, wanted = rows.copy(), frame.apply(rows, np.float64).astype(np.float32)
        found = frame.apply(np.asfortranarray(rows))
        assert (found.dtype, found.flags.c_contiguous) == (np.float32, True)
        np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-44)
        np.testing.assert_array_equal(rows, before)
