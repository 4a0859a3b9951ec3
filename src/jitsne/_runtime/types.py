"""Names for the kinds of array that pass between the stages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]

# A NumPy array or a CSR matrix, of any real dtype. SciPy's matrices are untyped.
Matrix: TypeAlias = Any

# (0, 1) for a 2-D map. The length of a tuple is a compile-time constant, so one
# kernel serves every dimension with its loops over the axes unrolled.
Axes: TypeAlias = tuple[int, ...]


def axes_of(points: Floats) -> Axes:
    """The axes of a map of shape (n, dimensions)."""
    return tuple(range(points.shape[1]))
