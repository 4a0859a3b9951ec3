"""Tells distances that rounding has put below zero from truly negative ones."""

from typing import Any

import numpy as np

# A negative value within this share of the median distance counts as rounding error. It
# allows for sums of many float32 terms. A guess.
_SHARE_OF_MEDIAN = 1e-5
# The most units in the last place by which a similarity may exceed 1, as the cosines of
# long float32 rows do. A guess.
_MOST_STEPS = 512
# The distances that are sampled for the median.
_SAMPLED_VALUES = 10_000


def is_rounding(lowest: float, distances: Any) -> bool:
    """Whether `lowest`, the negative minimum of an array of distances, stands for 0."""
    # The error of 1 - similarity is a whole number of the steps between floats near 1,
    # however small the other distances are, and whatever dtype now holds it.
    for dtype in (np.float32, np.float64):
        steps = -float(lowest) / float(np.finfo(dtype).epsneg)
        if steps <= _MOST_STEPS and steps.is_integer():
            return True
    # A fixed stride could fall on the diagonal every time, and random places don't.
    places = np.random.default_rng(0).integers(distances.size, size=_SAMPLED_VALUES)
    sample = distances[np.unravel_index(places, distances.shape)].astype(np.float64)
    return bool(-float(lowest) < _SHARE_OF_MEDIAN * np.median(np.abs(sample)))
