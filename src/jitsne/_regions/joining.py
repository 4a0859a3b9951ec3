"""Joins touching patches into ever larger regions, and chooses the levels.

Two are joined in the order of their tie's weight over the product of their own, which
is the resolution at which modularity gains from it (Bonald and others, 2018).
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import entr

from .._runtime.types import Doubles, Integers
from .patches import Patches

# Each level has between these effective numbers of regions: exp(entropy of the sizes).
# Within that range, it lies where the resolution falls furthest before the next join.
_COUNTS = ((7.5, 14), (28, 60), (110, 240))
# Islands make a level above those, if they last while the logarithm of the resolution
# falls by this much, and if they number at most so many times their effective
# number, unlike specks around one continent. Both are guesses.
_ISLAND_COUNTS, _ISLAND_LIFE, _MOST_SPECKS = (1.3, 7.5), 2.5, 3
# A region of over half of the rows is searched for clusters in states within these.
_BETWEEN = (1.5, 2.5, 3.5, 5, 7.5)
# At a resolution of 1, two regions have no more ties in the data than chance would give
# them. Below the least resolution, large regions of texts swallow unrelated ones. So a
# level lies there only if it has a clear life: no join follows while the logarithm of
# the resolution falls by that much. A fall below the floor adds nothing to a life.
_LEAST_RESOLUTION, _CLEAR_LIFE, _FLOOR = 1.5, 0.5, 0.8
# If that rules a whole range out, its level is sought up to this multiple of its end.
_WIDENING = 1.8
# A level needs so many rows for each region, on average.
_FEWEST_ROWS = 20
# The least factor between the effective numbers of two levels.
_LEAST_STEP = 1.3


class Joins(NamedTuple):
    """From the first to the last: a patch of each side, and the resolution."""

    ends: Integers
    resolutions: Doubles


def _joins(patches: Patches) -> Joins:
    """In each round, all pairs join that are each other's best."""
    ties, weights = patches.ties.tocoo(), patches.weights / patches.weights.sum()
    members, limits = np.arange(len(weights)), np.full(len(weights), np.inf)
    ends, resolutions = [np.empty((0, 2), int)], [np.empty(0)]
    while (touches := (ties.data.imag > 0) & (ties.row < ties.col)).any():
        a, b = ties.row[touches], ties.col[touches]
        scores = ties.data.real[touches] / (weights[a] * weights[b])
        # Ranks break ties, so that the best pair of all is always mutual.
        ranks, best = (
            scores.argsort(kind="stable").argsort(),
            np.zeros(len(weights), int),
        )
        np.maximum.at(best, np.r_[a, b], np.r_[ranks, ranks])
        is_mutual = (best[a] == ranks) & (best[b] == ranks)
        a, b = a[is_mutual], b[is_mutual]
        # No join may come before those that made its two sides.
        limits[a] = np.minimum.reduce([scores[is_mutual], limits[a], limits[b]])
        ends.append(np.c_[members[a], members[b]])
        resolutions.append(limits[a])
        into = np.arange(len(weights))
        into[b] = a
        kept, into = np.unique(into, return_inverse=True)
        members, limits, weights = (
            members[kept],
            limits[kept],
            np.bincount(into, weights),
        )
        entries = ties.data, (into[ties.row], into[ties.col])
        # The way through CSR sums the duplicates. SciPy 1.13.0's constructor doesn't.
        ties = sparse.coo_array(entries, shape=(len(kept),) * 2).tocsr().tocoo()
    order = np.argsort(-np.concatenate(resolutions), kind="stable")
    return Joins(np.concatenate(ends)[order], np.concatenate(resolutions)[order])


def _effective_counts(sizes: Integers, joins: Joins) -> Doubles:
    """Before the first join, and after each."""
    shares, roots = (sizes / sizes.sum()).tolist(), list(range(len(sizes)))
    sides = []
    for a, b in joins.ends.tolist():
        while roots[a] != a:
            a = roots[a]
        while roots[b] != b:
            b = roots[b]
        sides.append((shares[a], shares[b]))
        roots[b], shares[a] = a, shares[a] + shares[b]
    p = np.reshape(sides, (-1, 2))
    lost = entr(p).sum(axis=1) - entr(p.sum(axis=1))
    return np.exp(entr(sizes / sizes.sum()).sum() - np.r_[0, lost.cumsum()])


def by_size(groups: Integers, sizes: Integers | None = None) -> Integers:
    """The same groups, numbered from the largest."""
    return np.argsort(-np.bincount(groups, sizes), kind="stable").argsort()[groups]


def _lives(resolutions: Doubles, floor: float) -> Doubles:
    """How far the logarithm of the resolution falls in each state, down to `floor`."""
    with np.errstate(divide="ignore"):
        logs = np.log(np.r_[resolutions, 0].clip(floor))
    return np.r_[0, -np.diff(logs)]


def _longest_lived(
    counts: Doubles, lives: Doubles, fewest: float, most: float
) -> list[int]:
    among = np.flatnonzero((counts >= fewest) & (counts < most) & (lives >= 0))
    return [int(among[lives[among].argmax()])] if len(among) else []


def _stops(joins: Joins, counts: Doubles, patches: Patches) -> list[int]:
    """The number of joins in each level."""

    longest_lived = partial(_longest_lived, counts)
    n, regions = len(patches.labels), len(patches.weights) - np.arange(len(counts))
    lives = _lives(joins.resolutions, 0)
    # A small map has no room for the finer levels, so it always gets the coarsest.
    is_small = n < _COUNTS[1][0] * _FEWEST_ROWS
    are_islands = (lives >= _ISLAND_LIFE) & (regions <= _MOST_SPECKS * counts)
    stops = longest_lived(np.where(are_islands | is_small, lives, -1), *_ISLAND_COUNTS)
    if patches.has_data_ties:
        lives = _lives(joins.resolutions, _FLOOR)
        is_loose = np.r_[np.inf, joins.resolutions] < _LEAST_RESOLUTION
        lives[is_loose & (lives < _CLEAR_LIFE)] = -1
    lives[counts * _FEWEST_ROWS > n] = -1
    for fewest, most in _COUNTS:
        stops += longest_lived(lives, fewest, most) or longest_lived(
            lives, most, _WIDENING * most
        )
    # A level must differ from the next.
    finer = [*counts[stops[1:]], np.inf]
    stops = [
        s
        for s, count in zip(stops, finer, strict=False)
        if count > _LEAST_STEP * counts[s]
    ]
    return stops or [len(counts) - 1]


def levels_of(patches: Patches) -> tuple[list[Integers], list[Integers]]:
    """Each row's region, from coarse to fine: in the levels, and in more states."""
    sizes, joins = np.bincount(patches.labels), _joins(patches)
    counts, shape = _effective_counts(sizes, joins), (len(sizes),) * 2
    stops, lives = _stops(joins, counts, patches), _lives(joins.resolutions, 0)
    between = [
        s for ends in pairwise(_BETWEEN) for s in _longest_lived(counts, lives, *ends)
    ]
    states = {}
    for stop in sorted({*stops, *(s for s in between if s < stops[0])}, reverse=True):
        links = sparse.coo_array((np.ones(stop), joins.ends[:stop].T), shape)
        groups = connected_components(links, directed=False)[1]
        states[stop] = by_size(groups, sizes)[patches.labels]
    return [states[stop] for stop in stops], list(states.values())
