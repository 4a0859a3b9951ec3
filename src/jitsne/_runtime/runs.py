"""Runs of equal values in a sorted array."""

import numpy as np

from .types import Integers


def ranks_in_runs(values: Integers) -> Integers:
    """How many equal ones stand before each of the sorted `values`."""
    return np.arange(len(values)) - np.searchsorted(values, values)


def sorted_by(rows: Integers, labels: Integers) -> Integers:
    """`rows` in a stable order of their `labels`, which are at least 0."""
    keys = labels.astype(np.int64) << 32
    keys |= np.arange(len(rows), dtype=np.uint32)
    keys.sort()
    return rows[keys.astype(np.uint32)]
