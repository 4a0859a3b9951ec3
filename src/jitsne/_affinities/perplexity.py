"""The perplexity search: a Gaussian of the right width over each row's neighbours."""

import math
from typing import Any

import numpy as np

from .._runtime.jit import inline, kernel
from .._runtime.types import Doubles, Floats

_TOLERANCE = 1e-6  # Of the entropy, and so relative to the perplexity.
_MOST_STEPS = 200  # Bisection alone would reach the tolerance in about 40.
_LOG_PRECISION_RANGE = 690.0  # exp() of this is still finite.
_NEGLIGIBLE = 40.0  # A weight below e^-this is 0, clear of the slow subnormals.


@inline
def _solve(gaps: Doubles, entropy: float, weights: Doubles) -> float:
    """Fill `weights` with exp(-beta gaps), normalised, of this entropy; return beta.

    A binary search on log(beta), which takes Newton's step in place of the
    midpoint wherever that step stays within the bracket.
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
        if abs(step) > stride:  # The entropy is flat here, and its slope misleads.
            step, stride = math.copysign(stride, step), 2 * stride
        log_beta = log_beta + step if low < log_beta + step < high else (low + high) / 2
    for j in range(len(gaps)):
        weights[j] /= total
    return beta


@kernel
def _search(
    distances: Doubles, perplexities: Doubles, scratch: Doubles, out: Floats
) -> float:
    """Add to `out` each row's mean of p_j|i over the perplexities.

    Rows are sorted, and padded with infinity. Returns the sum of their sigmas,
    which as in scikit-learn are 1 / sqrt(beta).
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
            if not ties < perplexity < count:  # As near as the row can come.
                used = ties if perplexity <= ties else count
                for j in range(used):
                    out[row, j] += share / used
                continue
            # Squared distances beyond the nearest, as shares of that of the neighbour
            # at the perplexity's rank: right at any scale, and beside any outlier.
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
