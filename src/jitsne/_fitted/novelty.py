"""How like the training rows a new row is, judged in the data.

A row's outlier factor is its distance to its nearest training rows, divided by theirs
to their own (after Breunig, Kriegel, Ng and Sander, 2000). That finds new kinds, but
not noise, whose nearest rows are outliers themselves. So a row also counts as odd if
its nearest rows are hardly nearer than any others, or if it is far shorter than all.
The score is the share of distinct training rows that are as odd.
"""

import weakref
from collections.abc import Callable

import numpy as np

from .._input import Input
from .._input.rescaling import largest_per_row
from .._neighbors import Neighbors
from .._runtime.threads import Threads
from .._runtime.types import Doubles
from .index import RowIndex

# The neighbours that judge a row. This and the next were tuned with benchmarks.shaping.
_NEIGHBORS = 5
# The factor is distance / (the neighbours' own distance) ** power. At 0 every row of a
# loose cluster would be an outlier, and at 1 every row beside a very tight one.
_LOCAL_POWER = 0.75
# The neighbours' own distance is at least this share of the median one. A guess.
_LEAST_LOCAL = 0.1
# A row that is nearer to a training row than this share of that one's own distance to
# its neighbours is one more copy of it. A guess.
_AS_A_COPY = 0.1
# The training rows that calibrate the scores. A hundred of them score below 0.01.
_CALIBRATING_ROWS = 10_000
# This share of the training rows, those of the lowest contrast, count as odd. It is
# under 0.01, so that of the rows which score below 0.01, some are there for their
# outlier factor.
_LOWEST_CONTRASTS = 0.007
# Wide rows lie on a shell, not in a ball. From so many columns, a row is odd if its
# largest value is below this share of what 999 in 1,000 training rows have. Guesses.
_WIDE, _SHORT = 32, 0.25


def _mean_distances(distances: Doubles) -> Doubles:
    """To the nearest few. A sparse graph may list fewer."""
    near = distances[..., :_NEIGHBORS].astype(np.float64)
    is_listed = np.isfinite(near)
    return near.sum(axis=-1, where=is_listed) / is_listed.sum(axis=-1).clip(1)


def _share_as_high(values: Doubles, usual: Doubles) -> Doubles:
    """Of the `usual` values. Beyond their highest it keeps falling, to rank still."""
    levels, counts = np.unique(usual, return_counts=True)
    shares = (counts[::-1].cumsum()[::-1] + 1) / (counts.sum() + 1)
    beyond = np.ones(len(values))
    np.divide(levels[-1], values, beyond, where=values > levels[-1])
    return np.interp(values, levels, shares) * beyond


def _least_size(sample: Input | None) -> float:
    """The largest value below which a row is on a far smaller scale, or 0 if none."""
    if sample is None or sample.values.shape[1] < _WIDE:
        return 0.0
    if sample.metric.facts.normalises or sample.metric.facts.is_boolean:
        return 0.0
    sizes = largest_per_row(sample.values.astype(float))
    return _SHORT * float(np.quantile(sizes, 0.001))


def _calibrated(
    index: RowIndex, threads: Threads
) -> Callable[[Input, Threads], Doubles]:
    """The function that scores a batch of new rows."""
    known = index.short_lists(threads)
    some = np.random.default_rng(0).permutation(len(known.indices))[:_CALIBRATING_ROWS]
    least_size, own = _least_size(index.sample(some)), _mean_distances(known.distances)
    least = _LEAST_LOCAL * (np.median(own[own > 0]) if own.any() else 1)

    def statistics(near: Neighbors, typical: Doubles) -> tuple[Doubles, Doubles]:
        """The outlier factor, and the inverse of the contrast."""
        distances = _mean_distances(near.distances)
        distances[distances > 0] *= near.unit / known.unit
        local = np.maximum(own[near.indices[:, :_NEIGHBORS]].mean(axis=1), least)
        factors = distances / local**_LOCAL_POWER
        return factors, distances / np.where(typical > 0, typical, 1)

    lists = Neighbors(known.indices[some], known.distances[some], known.unit)
    usual = statistics(lists, index.own_typical_distances(some, known.unit, threads))

    def oddness(values: tuple[Doubles, Doubles]) -> Doubles:
        by_factor, by_contrast = map(_share_as_high, values, usual)
        by_contrast[by_contrast > _LOWEST_CONTRASTS] = 1
        with np.errstate(divide="ignore"):
            return 1 / np.minimum(by_factor, by_contrast)

    k, calibration = min(_NEIGHBORS, known.indices.shape[1]), oddness(usual)
    # The index keeps this function. A cycle would delay freeing the rows.
    rows = weakref.proxy(index)

    def score(new: Input, threads: Threads) -> Doubles:
        typical = rows.typical_distances(new, known.unit, threads)
        near = rows.nearest(new, k, threads)
        # Copies vouch for one more of their own, however far they are from all else.
        # For any other row they count once, or a table that has each row twice would
        # make all new rows odd.
        gaps = near.distances[:, 0] * np.float64(near.unit / known.unit)
        is_copy = gaps <= _AS_A_COPY * own[near.indices[:, 0]]
        for listed, counted in zip(
            near[:2], rows.copies.counted(near, k), strict=False
        ):
            listed[is_copy] = counted[is_copy]
        scores = _share_as_high(oddness(statistics(near, typical)), calibration)
        if least_size:
            is_short = largest_per_row(new.values.astype(float)) < least_size
            is_common = is_copy & (near.indices[:, 0] == near.indices[:, -1])
            scores[is_short & ~is_common] *= 1 / _CALIBRATING_ROWS
        return scores

    return score


def familiarity(index: RowIndex, new: Input, threads: Threads) -> Doubles:
    """The score of each new row, which doesn't depend on the other rows."""
    score = index.scorer.get(lambda: _calibrated(index, threads))
    return np.concatenate([score(batch, threads) for batch in index.batches(new)])
