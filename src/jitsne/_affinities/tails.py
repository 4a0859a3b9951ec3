"""The far neighbours, which a large fit doesn't search.

The nearest third of a row's neighbours carry about 85% of its Gaussian, and make as
good a map. The others still decide the Gaussian's width, and count in the reported
loss. So their distances are extrapolated, and a sample of the rows has them in full.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._neighbors import Neighbors
from .._runtime.types import Doubles, Floats, Integers
from .ordering import places_in
from .perplexity import conditional_probabilities

# The lists shorten from the first number of rows to the second, slowly enough that more
# rows don't take less time.
_FULL_UP_TO, _SHORT_FROM = 5000, 20_000
# No list is cut below this. Shorter ones would let the graph fall apart.
_FEWEST_KEPT = 31
# The distances' growth is measured between these shares of the list's length.
_MARKS = (8 / 27, 4 / 9, 2 / 3, 1)
# At these shares of its weight, a sampled row looks at the weight that comes back.
_QUANTILES = np.array([1, 3, 5, 7, 9]) / 10


def kept_neighbors(n: int, k: int) -> int:
    """How many of their k neighbours n rows search for."""
    progress = math.log(n / _FULL_UP_TO) / math.log(_SHORT_FROM / _FULL_UP_TO)
    shortest = min(max(k // 3 + 1, _FEWEST_KEPT), k)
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
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30), sigmas


class Tails(NamedTuple):
    """What full lists would add to P, as estimated on a sample of the rows."""

    ends: Integers  # (2, edges)
    weights: Doubles  # They sum to 0, since the short lists' edges are taken away.
    entropy: float

    @classmethod
    def of(
        cls, neighbors: Neighbors, perplexities: tuple[float, ...], order: Integers
    ) -> "Tails | None":
        """Row r of P is row `order[r]` of `neighbors`."""
        if neighbors.sample is None:
            return None
        rows, full = neighbors.sample
        k, ends, weights, entropy = full.indices.shape[1], [], [], 0.0
        short = Neighbors(neighbors.indices[rows], neighbors.distances[rows])
        for sign, lists in (1, full), (-1, short):
            p = leading_probabilities(lists.distances, perplexities, k)[0].astype(float)
            ends.append([rows[np.nonzero(p)[0]], lists.indices[p > 0]])
            weights.append(sign * p[p > 0] / len(rows))
            entropy -= float(np.sum(weights[-1] * np.log(p[p > 0])))
            # Symmetrising adds the mean of log(2 p_j|i / (p_j|i + p_i|j)) to the entropy.
            ranks = (p.cumsum(axis=1)[:, None, :-1] < _QUANTILES[:, None]).sum(axis=2)
            own, others, lengths = (
                np.take_along_axis(table, ranks, axis=1).ravel()
                for table in (p, lists.indices, lists.distances)
            )
            theirs = neighbors.distances[others]
            if lists is full:
                theirs = _extended(theirs, k)
                is_met = theirs >= lengths[:, None] * (1 - 1e-3)
            else:
                is_met = (
                    neighbors.indices[others] == rows.repeat(ranks.shape[1])[:, None]
                )
            back = (leading_probabilities(theirs, perplexities, k)[0] * is_met).max(
                axis=1
            )
            entropy -= sign * float(np.log1p(back / np.maximum(own, 1e-30)).mean())
        return cls(places_in(order)[np.hstack(ends)], np.concatenate(weights), entropy)
