"""The size of a map."""

from typing import Any

import numpy as np

# The standard deviation of the first axis of a fresh start, as in scikit-learn.
INITIAL_SPREAD = 1e-4


def centre_and_radius(points: Any) -> tuple[Any, float]:
    """The centre and a radius of a map, which ignore a few far points."""
    sample = points[:: len(points) // 4096 + 1]
    centre = np.median(sample, axis=0)
    return centre, float(np.quantile(np.abs(sample - centre).max(axis=1), 0.7))


def radius_of(points: Any) -> float:
    """The root-mean-square distance from the points' mean."""
    return float(np.sqrt(sum(axis.var(dtype=np.float64) for axis in points.T)))
