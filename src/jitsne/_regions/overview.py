"""The coarsest level: few enough regions to take in, and none that hides the others."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from .._runtime.types import Doubles, Integers
from .gaps import Gaps
from .joining import by_size

_MOST_REGIONS = 20
# On a map of up to so many rows, each island stays a region.
_SMALL_MAP = 2000
# The regions are weighed in so many parts of all rows.
_SHARES = 500
# A part that holds under this share of the rows is a speck, and no cluster.
_SPECK = 0.01


def _opened(states: list[Integers], gaps: Callable[[], Gaps]) -> Integers:
    """The first state. A region of over half is split, unless it is one cluster."""
    labels = states[0]
    verdicts = cache(lambda depth: gaps().are_distinct(states[depth]))
    for depth, finer in enumerate(states[1:], 1):
        is_in = labels == 0
        if 2 * is_in.sum() <= len(labels):
            break
        has_clusters = False
        for deeper in range(depth, len(states)):
            sizes = np.bincount(states[deeper], is_in)
            is_part = (sizes >= _SPECK * len(labels)) & (sizes < is_in.sum())
            has_clusters = has_clusters or (verdicts(deeper) & is_part).any()
        if not has_clusters and gaps().are_distinct(labels)[0]:
            break
        split = np.where(is_in, finer + labels.max() + 1, labels)
        labels = by_size(np.unique(split, return_inverse=True)[1])
    return labels


def _gathered(labels: Integers, Y: Doubles) -> Integers:
    """Small regions join those near them in the map, by Ward's rule (1963)."""
    sizes = np.bincount(labels)
    large = int((4 * sizes > len(labels)).sum())  # These come first, and stay alone.
    centres = np.column_stack([np.bincount(labels, axis) / sizes for axis in Y.T])
    # SciPy's linkage takes no weights, so a larger region stands there more often.
    repeats = -(-sizes[large:] * _SHARES // len(labels))
    tree = ward(centres[large:].repeat(repeats, axis=0))
    groups = fcluster(tree, _MOST_REGIONS - large, "maxclust")[repeats.cumsum() - 1]
    joined = np.r_[np.arange(large), large + groups]
    return by_size(np.unique(joined, return_inverse=True)[1][labels])


def with_overview(
    levels: list[Integers], states: list[Integers], Y: Doubles, gaps: Callable[[], Gaps]
) -> list[Integers]:
    first = _opened(states, gaps)
    # A level must lie within the one above, and differ from it.
    finer = [
        labels
        for labels in levels
        if labels.max() > first.max()
        and len(np.unique(labels * len(Y) + first)) == labels.max() + 1
    ]
    if first.max() < _MOST_REGIONS or len(Y) <= _SMALL_MAP:
        return [first, *finer]
    return [_gathered(first, Y), *[first, *finer][-3:]]
