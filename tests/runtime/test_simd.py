import numpy as np
import pytest
from numba.core.errors import TypingError

from jitsne._runtime import simd
from jitsne._runtime.jit import kernel
from jitsne._runtime.simd import LANES, sum_lanes

POINTS = np.arange(4 * LANES, dtype=np.float32).reshape(-1, 2)
ROWS = np.arange(LANES, dtype=np.uint32) * 2


@kernel
def load(points):
    return sum_lanes(simd.load(points, 0, (0,)))[0]


@kernel
def broadcast_point(points):
    return sum_lanes(simd.broadcast_point(points, 3, (0, 1)))[1]


@kernel
def load_points(points):
    return sum_lanes(simd.load_points(points, 0, LANES, (0, 1)))[1]


@kernel
def gather_points(points, rows):
    return sum_lanes(simd.gather_points(points, rows, 0, (0, 1), 15))[1]


@kernel
def reread(counter):
    return simd.reread(counter, 0)


@kernel
def load_shifted(words):
    return sum_lanes(simd.load_shifted(words, 0, 27))[0]


@kernel
def store(values):
    simd.store(values, 1, simd.zeros((0,)) + 7)
    return values[LANES]


LOADS = [
    (load_shifted, [ROWS << 27 | 5], ROWS.sum()),
    (store, [np.zeros(LANES + 1, np.float32)], 7),
    (load, [POINTS], POINTS.ravel()[:LANES].sum()),
    (broadcast_point, [POINTS], LANES * POINTS[3, 1]),
    (load_points, [POINTS], POINTS[:LANES, 1].sum()),
    (gather_points, [POINTS, ROWS], POINTS[ROWS & 15, 1].sum()),
    (reread, [np.array([5, 6], np.int64)], 5),
]


@pytest.mark.parametrize(("read", "arrays", "wanted"), LOADS)
def test_a_load_compiles_only_for_its_own_dtype_and_layout(read, arrays, wanted):
    assert read(*arrays) == wanted
    for place, array in enumerate(arrays):
        for wrong in (array.astype(np.float64), array.astype(np.int32), array[::-1]):
            with pytest.raises(
                TypingError, match=f"C-contiguous .*{array.dtype} array"
            ):
                read(*arrays[:place], wrong, *arrays[place + 1 :])
