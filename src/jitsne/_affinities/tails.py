"""The far neighbours, which a large fit doesn't search.

The nearest third of a row's neighbours carry about 85% of its Gaussian, and make as
good a map. The others still decide the Gaussian's width, and count in the reported
loss. So their distances are extrapolated, and a sample of the rows has them in full.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr

from .._neighbors import Search
from .._neighbors.result import among_all
from .._runtime.threads import Threads
from .._runtime.types import Doubles, Floats, Integers, Matrix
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
# The missing neighbours are taken in so many runs, each at the distance of its middle.
_RUNS = 9
# The rows of a `Sample`. Its KL divergence errs by about 1%.
_SAMPLED_ROWS = 512


def kept_neighbors(n: int, k: int) -> int:
    """How many of their k neighbours n rows search for."""
    progress = math.log(n / _FULL_UP_TO) / math.log(_SHORT_FROM / _FULL_UP_TO)
    shortest = min(_FEWEST_KEPT + _KEPT_BEYOND * max(k - _USUAL, 0), k)
    return round(k * (shortest / k) ** min(max(progress, 0), 1))


def _extended(distances: Any, beyond: Doubles) -> Doubles:
    """The sorted distances, and estimates of those at the ranks `beyond` them.

    A neighbour's distance grows as a power of its rank: one over the local dimension.
    That power is the median of three stretches, of which one may hold the jump from a
    small cluster to the next.
    """
    n, known = distances.shape
    ranks = np.rint(np.multiply(_MARKS, known)).astype(int)
    result = np.empty((n, known + len(beyond)))
    result[:, :known] = distances
    with np.errstate(divide="ignore", invalid="ignore"):
        rises = np.diff(np.log(result[:, ranks - 1].T), axis=0)
    # No data has less than one dimension. Steeper rises come from copies.
    a, b, c = (
        np.nan_to_num(rises / np.diff(np.log(ranks))[:, None]).clip(0, 1).astype("f")
    )
    powers = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    growth = np.exp(np.outer(powers, np.log(beyond / known).astype("f")))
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
    ends = np.unique(np.geomspace(known, k, _RUNS + 1).round())
    extended = _extended(distances, (ends[:-1] + ends[1:] + 1) / 2)
    sizes = np.r_[np.ones(known), np.diff(ends)]
    weights, sigmas = conditional_probabilities(extended, perplexities, sizes)
    weights = weights[:, :known]
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    return weights, sigmas


class Sample(NamedTuple):
    """Some rows' p_j|i on full lists, and the entropy that P would have with such."""

    rows: Integers  # Ascending.
    columns: Integers
    weights: Floats
    entropy: float

    @classmethod
    def of(
        cls,
        search: Search,
        X: Matrix,
        perplexities: tuple[float, ...],
        k: int,
        threads: Threads,
    ) -> "Sample":
        """With p_ij = (p_j|i + p_i|j) / 2n, the entropy is the mean over the rows i of

        log 2n - sum_j p_j|i log p_j|i - sum_j p_j|i H(p_j|i / (p_j|i + p_i|j)),

        where H is the binary entropy. For the last sum, each row draws one
        neighbour j, which is searched too.
        """

        def conditionals(rows: Integers) -> tuple[Integers, Floats]:
            found = among_all(search, X, rows, k, threads)
            weights, _ = conditional_probabilities(found.distances, perplexities)
            return found.indices, weights

        n, rng = X.shape[0], np.random.default_rng(0)
        rows = np.sort(rng.choice(n, min(_SAMPLED_ROWS, n), replace=False))
        (columns, weights), numbers = conditionals(rows), np.arange(len(rows))
        # Evenly spaced draws give near and far neighbours their exact shares.
        draws = (rng.permutation(len(numbers))[:, None] + 0.5) / len(numbers)
        drawn = numbers, (weights.cumsum(axis=1) > draws).argmax(axis=1)
        theirs, chances = conditionals(columns[drawn])
        back = (chances * (theirs == rows[:, None])).sum(axis=1, dtype=float)
        shares = back / (back + weights[drawn])
        own = entr(weights).sum(axis=1, dtype=float).mean()
        entropy = math.log(2 * n) + own - (entr(shares) + entr(1 - shares)).mean()
        return cls(rows, columns, weights, float(entropy))

    def edges(self, places: Integers) -> Edges:
        """Its weights, where row r has the number `places[r]`. Other rows have none."""
        ends = (
            places[self.rows].repeat(self.columns.shape[1]),
            places[self.columns].ravel(),
        )
        shape = len(places), len(places)
        return Edges.of(sparse.csr_array((self.weights.ravel(), ends), shape))


class Tails(NamedTuple):
    """What full lists would change in P, as estimated on a sample of the rows."""

    full: Edges  # The sample's conditional probabilities, on full lists.
    short: Edges  # The same on the short ones.
    entropy: float  # What P's entropy would gain.

    @classmethod
    def of(
        cls, full: Sample, short: Sample, order: Integers, entropy: float
    ) -> "Tails":
        """Row r of P is row `order[r]` of the samples. `entropy` is that of P."""
        places = places_in(order)
        return cls(full.edges(places), short.edges(places), full.entropy - entropy)
