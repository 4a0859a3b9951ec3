import numpy as np
import pytest

from jitsne._runtime import vector_math
from jitsne._runtime.jit import kernel
from jitsne._runtime.simd import LANES, item, load


@kernel
def _apply(x, out):
    for first in range(0, len(x), LANES):
        row = load(x, first, (0,))
        logarithm, power = vector_math.log_of_one_plus(row), vector_math.exp(0 - row)
        for lane in range(LANES):
            out[0, first + lane] = item(logarithm, lane)
            out[1, first + lane] = item(power, lane)


@pytest.fixture(scope="module")
def values():
    x = np.r_[0, np.geomspace(1e-30, 1e36, 4095)].astype(np.float32)
    out = np.empty((2, len(x)), np.float32)
    _apply(x, out)
    return x.astype(float), *out


def test_logarithm_has_float32_precision_from_tiny_to_huge(values):
    x, logarithm, _ = values
    np.testing.assert_allclose(logarithm, np.log1p(x), rtol=1e-6)


def test_exponential_has_float32_precision_down_to_its_floor(values):
    x, _, power = values
    np.testing.assert_allclose(power, np.exp(-np.minimum(x, 60)), rtol=5e-6)
