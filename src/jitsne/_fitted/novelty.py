"""How like the training rows a new row is, judged in the data.

A row's outlier factor is its distance to its nearest training rows, divided by theirs
to their own (after Breunig, Kriegel, Ng and Sander, 2000). Its score is the share of
training rows whose factor is as high.
"""

from collections.abc import Iterable

import numpy as np

from .._input import Input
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
# The training rows that calibrate the scores. A hundred of them score below 0.01.
_CALIBRATING_ROWS = 10_000


def _mean_distances(distances: Doubles, unit: float) -> Doubles:
    """The mean distance to the nearest few. A sparse graph may list fewer."""
    near = distances[..., :_NEIGHBORS].astype(np.float64)
    is_listed = np.isfinite(near)
    totals = near.sum(axis=-1, where=is_listed)
    return np.where(totals > 0, totals * unit / is_listed.sum(axis=-1).clip(1), 0)


def familiarity(index: RowIndex, batches: Iterable[Input], threads: Threads) -> Doubles:
    """The score of each new row, which doesn't depend on the other rows."""
    known = index.short_lists(threads)
    some = np.random.default_rng(0).permutation(len(known.indices))[:_CALIBRATING_ROWS]
    sample = Neighbors(known.indices[some], known.distances[some], known.unit)
    usual = _mean_distances(sample.distances, 1)
    least = _LEAST_LOCAL * (np.median(usual[usual > 0]) if usual.any() else 1)

    def factors_of(found: Neighbors) -> Doubles:
        around = known.distances[found.indices[:, :_NEIGHBORS], :_NEIGHBORS]
        local = np.maximum(_mean_distances(around, 1).mean(axis=1), least)
        return (
            _mean_distances(found.distances, found.unit / known.unit)
            / local**_LOCAL_POWER
        )

    k = min(_NEIGHBORS, known.indices.shape[1])
    parts = [factors_of(index.nearest(batch, k, threads)) for batch in batches]
    factors = np.concatenate(parts)
    levels, counts = np.unique(factors_of(sample), return_counts=True)
    as_high = (counts[::-1].cumsum()[::-1] + 1) / (counts.sum() + 1)
    # Beyond their highest factor the score keeps falling, so that it still ranks.
    beyond = np.ones(len(factors))
    np.divide(levels[-1], factors, beyond, where=factors > levels[-1])
    return np.interp(factors, levels, as_high) * beyond
