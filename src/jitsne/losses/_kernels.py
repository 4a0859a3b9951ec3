"""Kernels for the binary cross-entropy, in float64.

Both labels' terms are non-negative and are added, so nothing cancels and a tiny
loss keeps its relative precision.
"""

import math

from .._runtime.jit import inline, kernel
from .._runtime.types import Doubles


@inline
def softplus(x: float) -> float:
    """log(1 + e^x), without overflow."""
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


@inline
def _weigh(weight: float, cost: float) -> float:
    """weight * cost, except that 0 * infinity is 0 and not NaN."""
    return weight * cost if weight > 0 else 0.0


@kernel
def loss_from_probabilities(labels: Doubles, values: Doubles, out: Doubles) -> None:
    """Write -y log p - (1 - y) log(1 - p) to `out`.

    y is `labels` and p is `values`. All three arrays are (n,).
    """
    for i in range(len(out)):
        y, p = labels[i], values[i]
        out[i] = _weigh(y, -math.log(p)) + _weigh(1 - y, -math.log1p(-p))


@kernel
def loss_from_logits(labels: Doubles, values: Doubles, out: Doubles) -> None:
    """Write y softplus(-s) + (1 - y) softplus(s) to `out`.

    y is `labels` and s is `values`. All three arrays are (n,).
    """
    for i in range(len(out)):
        y, s = labels[i], values[i]
        out[i] = _weigh(y, softplus(-s)) + _weigh(1 - y, softplus(s))


@kernel
def gradient_from_logits(labels: Doubles, values: Doubles, out: Doubles) -> None:
    """Write sigmoid(s) - y to `out`.

    y is `labels` and s is `values`. All three arrays are (n,). For a large s,
    sigmoid(s) rounds to 1 and a tiny gradient would be lost, so the formula uses
    sigmoid(-|s|), which keeps its precision.
    """
    for i in range(len(out)):
        y, s = labels[i], values[i]
        odds = math.exp(-abs(s))
        small = odds / (1 + odds)
        out[i] = (1 - y) - small if s > 0 else small - y
