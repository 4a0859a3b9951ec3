"""The perplexity search: a Gaussian of the right width over each row's neighbours."""

import math
from typing import Any

import numpy as np

from .._runtime.jit import inline, kernel
from .._runtime.simd import LANES, load, maximum, minimum, store, sum_lanes, zeros
from .._runtime.types import Doubles, Floats
from .._runtime.vector_math import exp

# The error allowed in a row's entropy, which is the relative error of its perplexity.
# It is just above float32's rounding.
_TOLERANCE = 2e-6
# The most steps of one row's search. Bisection alone would need about 30.
_MOST_STEPS = 100
# log(beta) is searched from minus this to plus this, which keeps beta within float32.
# The gaps are scaled so that the answer is near 0.
_LOG_PRECISION_RANGE = 60.0
# Gaps are clipped to this, and rows are padded with it. It has no weight at any beta.
_WIDEST_GAP = 1e30
# Weights below exp(-_NEGLIGIBLE) are set to 0. That keeps out subnormal floats, on
# which arithmetic is slow.
_NEGLIGIBLE = 40.0
_LEAST_WEIGHT = math.exp(-_NEGLIGIBLE)
_ONE_ROW = (0,)


@inline
def _solve(
    gaps: Floats, sizes: Floats, count: int, entropy: float, weights: Floats
) -> tuple[float, float]:
    """Find the beta for which exp(-beta gaps), normalised, has the given entropy.

    Gap j stands for `sizes[j]` neighbours, and both are padded to whole vectors.
    Writes exp(-beta gaps) to `weights`, and
    returns beta and their sum. The search is a bisection on log(beta), which takes
    Newton's step instead of the midpoint wherever that step stays within the bracket.
    """
    low, high = -_LOG_PRECISION_RANGE, _LOG_PRECISION_RANGE
    log_beta, stride, beta, total = 1.5, 1.0, 1.0, 1.0
    for _ in range(_MOST_STEPS):
        beta = math.exp(log_beta)
        totals = means = squares = zeros(_ONE_ROW)
        for j in range(0, count, LANES):
            energy = minimum(beta * load(gaps, j, _ONE_ROW), _NEGLIGIBLE + 1)
            weight = maximum(exp(0 - energy) - _LEAST_WEIGHT, 0)
            store(weights, j, weight)
            weight = weight * load(sizes, j, _ONE_ROW)
            totals += weight
            means += weight * energy
            squares += weight * energy * energy
        total = np.float64(sum_lanes(totals)[0])
        mean = sum_lanes(means)[0] / total
        excess = math.log(total) + mean - entropy
        if abs(excess) < _TOLERANCE or high - low < 1e-7:
            break
        if excess > 0:
            low = log_beta
        else:
            high = log_beta
        step = excess / abs(sum_lanes(squares)[0] / total - mean * mean)
        # Where the entropy is nearly flat, Newton's step is far too long. It is limited
        # to `stride`, which doubles each time it is used.
        if abs(step) > stride:
            step, stride = math.copysign(stride, step), 2 * stride
        log_beta = log_beta + step if low < log_beta + step < high else (low + high) / 2
    return beta, total


@kernel
def _search(
    distances: Doubles,
    sizes: Floats,
    perplexities: Doubles,
    scratch: Floats,
    out: Floats,
) -> float:
    """Add to `out` each row's p_j|i, averaged over the perplexities.

    p_j|i is proportional to exp(-beta_i d_ij^2). `distances` and `out` are (rows, k),
    and `scratch` is (2, k + LANES). Each row of distances is sorted, and padded with
    infinity. Returns the sum of the rows' sigmas, which as in scikit-learn are
    1 / sqrt(beta).
    """
    gaps, weights = scratch[0], scratch[1]
    sigmas = 0.0
    for row in range(len(distances)):
        nearest = distances[row, 0]
        count = ties = neighbors = tied = 0
        for j in range(np.uint64(distances.shape[1])):
            is_used, is_tie = distances[row, j] < np.inf, distances[row, j] == nearest
            count, neighbors = count + is_used, neighbors + is_used * np.int32(sizes[j])
            ties, tied = ties + is_tie, tied + is_tie * np.int32(sizes[j])
        for perplexity in perplexities:
            share = 1 / len(perplexities)
            # A row's perplexity can only lie between its number of tied nearest
            # neighbours and its number of neighbours. Outside that range, equal weights
            # on the ties, or on all neighbours, come closest.
            if not tied < perplexity < neighbors:
                used, among = (ties, tied) if perplexity <= tied else (count, neighbors)
                for j in range(used):
                    out[row, j] += share / among
                continue
            # gaps[j] = (d_j^2 - nearest^2) / (rank^2 - nearest^2), where `rank` is the
            # distance of the neighbour at the perplexity's position. This puts beta
            # near 1 at any scale and despite outliers. Dividing before multiplying
            # keeps the squares from overflowing.
            rank = distances[row, min(int(perplexity), count - 1)]
            width = (rank - nearest) / rank * (1 + nearest / rank)
            for j in range(np.uint64(count)):
                beyond = (distances[row, j] - nearest) / rank
                gap = beyond * (beyond + 2 * (nearest / rank)) * (1 / width)
                gaps[j] = gap if gap < _WIDEST_GAP else _WIDEST_GAP
            store(gaps, count, zeros(_ONE_ROW) + _WIDEST_GAP)
            beta, total = _solve(gaps, sizes, count, math.log(perplexity), weights)
            sigmas += share * rank * math.sqrt(width / beta)
            for j in range(np.uint64(count)):
                out[row, j] += np.float32(share / total) * weights[j]
    return sigmas


def conditional_probabilities(
    distances: Any, perplexities: tuple[float, ...], sizes: Any = 1
) -> tuple[Floats, float]:
    """p_j|i for a block of sorted neighbour distances, and the sum of its sigmas.

    Each column stands for `sizes` neighbours, and gets the probability of one.
    """
    padded = np.ones(distances.shape[1] + LANES, np.float32)
    padded[:-LANES] = sizes
    probabilities = np.zeros(distances.shape, np.float32)
    sigmas = _search(
        np.array(distances, np.float64, order="C"),
        padded,
        np.array(perplexities, np.float64),
        np.empty((2, distances.shape[1] + LANES), np.float32),
        probabilities,
    )
    return probabilities, sigmas
