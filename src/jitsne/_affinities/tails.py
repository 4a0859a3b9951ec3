"""The far neighbours, which a large fit doesn't search.

The nearest third of a row's neighbours carry about 85% of its Gaussian, and make as
good a map. The others still decide the Gaussian's width, and count in the reported
loss. So their distances are extrapolated, and a sample of the rows has them in full.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from .._neighbors import Neighbors
from .._runtime.threads import Threads
from .._runtime.types import Doubles, Floats, Integers
from .edges import Edges
from .ordering import places_in
from .perplexity import conditional_probabilities

# The lists shorten from the first number of rows to the second, slowly enough that more
# rows don't take less time.
_FULL_UP_TO, _SHORT_FROM = 5000, 20_000
# A list of up to the first length is cut to the second. Shorter ones would let the
# graph fall apart.
_USUAL, _FEWEST_KEPT = 91, 31
# A longer list keeps this share of its further neighbours, for whose sake the
# perplexity was raised. With a third, the map loses some of its global shape.
_KEPT_BEYOND = 0.6
# The distances' growth is measured between these shares of the list's length.
_MARKS = (8 / 27, 4 / 9, 2 / 3, 1)
# At these shares of its weight, a sampled row looks at the weight that comes back.
_QUANTILES = np.array([1, 3, 5, 7, 9]) / 10


def kept_neighbors(n: int, k: int) -> int:
    """How many of their k neighbours n rows search for."""
    progress = math.log(n / _FULL_UP_TO) / math.log(_SHORT_FROM / _FULL_UP_TO)
    shortest = min(_FEWEST_KEPT + _KEPT_BEYOND * max(k - _USUAL, 0), k)
    return round(k * (shortest / k) ** min(max(progress, 0), 1))


def _extended(distances: Any, k: int) -> Doubles:
    """The sorted distances, and an estimate of the next ones up to k.

    A neighbour's distance grows as a power of its rank: one over the local dimension.
    That power is the median of three stretches, of which one may hold the jump from a
    small cluster to the next.
    """
    n, known = distances.shape
    ranks, result = np.rint(np.multiply(_MARKS, known)).astype(int), np.empty((n, k))
    result[:, :known] = distances
    with np.errstate(divide="ignore", invalid="ignore"):
        rises = np.diff(np.log(result[:, ranks - 1].T), axis=0)
    # No data has less than one dimension. Steeper rises come from copies.
    a, b, c = (
        np.nan_to_num(rises / np.diff(np.log(ranks))[:, None]).clip(0, 1).astype("f")
    )
    powers = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    growth = np.exp(
        np.outer(powers, np.log(np.arange(known + 1, k + 1, dtype="f") / known))
    )
    np.multiply(growth, result[:, [known - 1]], out=result[:, known:])
    return result


def leading_probabilities(
    distances: Any, perplexities: tuple[float, ...], k: int
) -> tuple[Floats, float]:
    """`conditional_probabilities` on k neighbours, given the distances of the first.

    It returns the weights of those, scaled to sum to 1.
    """
    if (known := distances.shape[1]) >= k:
        return conditional_probabilities(distances, perplexities)
    weights, sigmas = conditional_probabilities(_extended(distances, k), perplexities)
    weights = weights[:, :known]
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    return weights, sigmas


def _entropy(
    rows: Integers,
    lists: Neighbors,
    everyone: Neighbors,
    perplexities: tuple[float, ...],
    k: int,
) -> tuple[Floats, float]:
    """The weights on these rows' `lists`, and the rows' summed part of P's entropy.

    That is the entropy of the weights, less the mean of log(1 + p_i|j / p_j|i), which
    symmetrising takes off. A constant is left out.
    """
    p = leading_probabilities(lists.distances, perplexities, k)[0]
    ranks = (p.cumsum(axis=1)[:, None, :-1] < _QUANTILES[:, None]).sum(axis=2)
    tables: list[Any] = [p, lists.indices, lists.distances]
    own, others, lengths = (
        np.take_along_axis(table, ranks, axis=1).ravel() for table in tables
    )
    theirs = everyone.distances[others]
    if p.shape[1] == k:
        theirs = _extended(theirs, k)
        is_met = theirs >= lengths[:, None] * (1 - 1e-3)
    else:
        is_met = everyone.indices[others] == rows.repeat(len(_QUANTILES))[:, None]
    back = (leading_probabilities(theirs, perplexities, k)[0] * is_met).max(axis=1)
    shared = np.log1p(back / np.maximum(own, 1e-30)).sum(dtype=float) / len(_QUANTILES)
    return p, float(entr(p).sum(dtype=float) - shared)


class Tails(NamedTuple):
    """What full lists would change in P, as estimated on a sample of the rows."""

    full: Edges  # The sample's conditional probabilities, on full lists.
    short: Edges  # The same on the short ones.
    entropy: float  # What P's entropy would gain.

    @classmethod
    def of(
        cls,
        neighbors: Neighbors,
        perplexities: tuple[float, ...],
        order: Integers,
        threads: Threads,
    ) -> "Tails | None":
        """Row r of P is row `order[r]` of `neighbors`."""
        if neighbors.sample is None:
            return None
        (rows, full), places = neighbors.sample, places_in(order)
        k, by_place = full.indices.shape[1], places[rows].argsort()

        def measured(indices: Integers, distances: Any) -> tuple[Edges, float]:
            lengths = np.zeros(len(order), np.int32)
            lengths[places[rows]] = width = indices.shape[1]
            edges = Edges.allocate(lengths)

            def weigh(start: int, stop: int) -> float:
                some, span = by_place[start:stop], slice(start * width, stop * width)
                lists = Neighbors(indices[some], distances[some])
                p, entropy = _entropy(rows[some], lists, neighbors, perplexities, k)
                edges.columns[span] = places[lists.indices].ravel()
                edges.weights[span] = p.ravel()
                return entropy

            return edges, sum(threads.map(weigh, len(rows), 128)) / len(rows)

        whole, of_whole = measured(*full[:2])
        short, of_short = measured(neighbors.indices[rows], neighbors.distances[rows])
        return cls(whole, short, of_whole - of_short)
