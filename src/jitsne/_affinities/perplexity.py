"""The perplexity search: a Gaussian of the right width over each row's neighbours."""

import math
from typing import Any

import numpy as np

from .._runtime.jit import inline, kernel
from .._runtime.types import Doubles, Floats

# The error allowed in a row's entropy, which is the relative error of its perplexity. A
# smaller one takes more steps for digits that float32 output barely holds. A larger one
# leaves rows further from the perplexity that was asked for.
_TOLERANCE = 1e-6
# The limit on one row's search, where bisection alone would need about 40 steps. A much
# smaller limit could stop before convergence. A larger one only prolongs a search that
# is failing.
_MOST_STEPS = 200
# log(beta) is searched from minus this to plus this. A smaller range could exclude the
# answer for very uneven distances. Above about 709, exp() overflows.
_LOG_PRECISION_RANGE = 690.0
# Weights below exp(-_NEGLIGIBLE) are set to 0. A smaller value drops weights that
# matter. A far larger one lets in subnormal floats, on which arithmetic is slow.
_NEGLIGIBLE = 40.0


@inline
def _solve(gaps: Doubles, entropy: float, weights: Doubles) -> float:
    """Find the beta for which exp(-beta gaps), normalised, has the given entropy.

    `gaps` is (count,). Writes those probabilities to `weights[:count]`, and returns
    beta. The search is a bisection on log(beta), which takes Newton's step instead of
    the midpoint wherever that step stays within the bracket.
    """
    low, high = -_LOG_PRECISION_RANGE, _LOG_PRECISION_RANGE
    log_beta, stride, total = 1.5, 1.0, 1.0
    for _ in range(_MOST_STEPS):
        beta = math.exp(log_beta)
        total = mean = square = 0.0
        for j in range(len(gaps)):
            energy = min(beta * gaps[j], _NEGLIGIBLE)
            weights[j] = math.exp(-energy) if energy < _NEGLIGIBLE else 0.0
            total += weights[j]
            mean += weights[j] * energy
            square += weights[j] * energy * energy
        mean /= total
        excess = math.log(total) + mean - entropy
        if abs(excess) < _TOLERANCE or high - low < 1e-12:
            break
        if excess > 0:
            low = log_beta
        else:
            high = log_beta
        step = excess / max(square / total - mean * mean, 1e-300)
        # Where the entropy is nearly flat, Newton's step is far too long. It is limited
        # to `stride`, which doubles each time it is used.
        if abs(step) > stride:
            step, stride = math.copysign(stride, step), 2 * stride
        log_beta = log_beta + step if low < log_beta + step < high else (low + high) / 2
    for j in range(len(gaps)):
        weights[j] /= total
    return beta


@kernel
def _search(
    distances: Doubles, perplexities: Doubles, scratch: Doubles, out: Floats
) -> float:
    """Add to `out` each row's p_j|i, averaged over the perplexities.

    p_j|i is proportional to exp(-beta_i d_ij^2). `distances` and `out` are (rows, k),
    and `scratch` is (2, k). Each row of distances is sorted, and padded with infinity.
    Returns the sum of the rows' sigmas, which as in scikit-learn are 1 / sqrt(beta).
    """
    gaps, weights = scratch[0], scratch[1]
    sigmas = 0.0
    for row in range(len(distances)):
        nearest = distances[row, 0]
        count = ties = 0
        for distance in distances[row]:
            count += distance < np.inf
            ties += distance == nearest
        for perplexity in perplexities:
            share = 1 / len(perplexities)
            # A row's perplexity can only lie between its number of tied nearest
            # neighbours and its number of neighbours. Outside that range, equal weights
            # on the ties, or on all neighbours, come closest.
            if not ties < perplexity < count:
                used = ties if perplexity <= ties else count
                for j in range(used):
                    out[row, j] += share / used
                continue
            # gaps[j] = (d_j^2 - nearest^2) / (rank^2 - nearest^2), where `rank` is the
            # distance of the neighbour at the perplexity's position. This puts beta
            # near 1 at any scale and despite outliers. Dividing before multiplying
            # keeps the squares from overflowing.
            rank = distances[row, int(perplexity)]
            width = (rank - nearest) / rank * (1 + nearest / rank)
            for j in range(count):
                distance = distances[row, j]
                beyond = (distance - nearest) / rank
                gaps[j] = beyond * (distance / rank + nearest / rank) / width
            beta = _solve(gaps[:count], math.log(perplexity), weights)
            sigmas += share * rank * math.sqrt(width / beta)
            for j in range(count):
                out[row, j] += share * weights[j]
    return sigmas


def conditional_probabilities(
    distances: Any, perplexities: tuple[float, ...]
) -> tuple[Floats, float]:
    """p_j|i for a block of sorted neighbour distances, and the sum of its sigmas."""
    probabilities = np.zeros(distances.shape, np.float32)
    sigmas = _search(
        np.array(distances, np.float64, order="C"),
        np.array(perplexities, np.float64),
        np.empty((2, distances.shape[1])),
        probabilities,
    )
    return probabilities, sigmas
