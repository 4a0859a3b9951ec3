"""How like the training rows a new row is, judged in the data.

A row's oddness is its distance to its nearest training rows, beside the distances that
are usual there (after Breunig, Kriegel, Ng and Sander, 2000). Its score is the share of
the training rows that are as odd.
"""

import numpy as np

from ._input import Input
from ._neighbors import Neighbors
from ._placement import Placer, batches_of
from ._runtime.threads import Threads
from ._runtime.types import Doubles

# The neighbours that judge a row. One alone is noisy, and with many a small, known
# cluster looks odd. This and the next were chosen with benchmarks/shaping.py.
_NEIGHBORS = 5
# A row's distance is divided by that of its neighbours to this power. At 0 every row of
# a loose cluster looks odd, and at 1 every row beside a very tight one.
_LOCAL_POWER = 0.75
# The neighbours' distance is at least this share of the typical one, since it is 0 for
# copies. A higher share would hide odd rows near tight clusters.
_LEAST_LOCAL = 0.1
# The training rows that set the scale of the scores. With fewer, a score of 0.01 is
# unreliable, and more cost time in each call.
_CALIBRATING_ROWS = 10_000


def _reaches(distances: Doubles, unit: float) -> Doubles:
    """The mean distance to the nearest few. A sparse graph may list fewer."""
    near = distances[..., :_NEIGHBORS].astype(np.float64)
    is_listed = np.isfinite(near)
    totals = near.sum(axis=-1, where=is_listed)
    return np.where(totals > 0, totals * unit / is_listed.sum(axis=-1).clip(1), 0)


def familiarity(placer: Placer, new: Input, threads: Threads) -> Doubles:
    """The score of each new row, which doesn't depend on the other rows."""
    # Copies lie at no distance from each other, beside which any new row looks odd.
    placer = placer.without_copies(threads)
    known = placer.training_neighbors(threads)
    some = np.random.default_rng(0).permutation(len(known.indices))[:_CALIBRATING_ROWS]
    sample = Neighbors(known.indices[some], known.distances[some], known.unit)
    reaches = _reaches(sample.distances, 1)
    least = _LEAST_LOCAL * (np.median(reaches[reaches > 0]) if reaches.any() else 1)

    def oddness_of(found: Neighbors) -> Doubles:
        around = known.distances[found.indices[:, :_NEIGHBORS], :_NEIGHBORS]
        local = np.maximum(_reaches(around, 1).mean(axis=1), least)
        return _reaches(found.distances, found.unit / known.unit) / local**_LOCAL_POWER

    k = min(_NEIGHBORS, known.indices.shape[1])
    parts = [oddness_of(placer.nearest(batch, k, threads)) for batch in batches_of(new)]
    oddness = np.concatenate(parts)
    levels, counts = np.unique(oddness_of(sample), return_counts=True)
    as_odd = (counts[::-1].cumsum()[::-1] + 1) / (counts.sum() + 1)
    # Beyond the oddest training row the score keeps falling, so that it still ranks.
    beyond = np.ones(len(oddness))
    np.divide(levels[-1], oddness, beyond, where=oddness > levels[-1])
    return np.interp(oddness, levels, as_odd) * beyond
