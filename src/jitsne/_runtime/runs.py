"""Runs of equal values in a sorted array."""

import numpy as np

from .types import Integers


def ranks_in_runs(values: Integers) -> Integers:
    """How many equal ones stand before each of the sorted `values`."""
    return np.arange(len(values)) - np.searchsorted(values, values)
