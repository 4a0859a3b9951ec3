"""Numerically stable binary cross-entropy."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from .._runtime.types import Doubles
from . import _kernels

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "binary_cross_entropy_with_logits_gradient",
]

_Reduction = Literal["mean", "sum", "none"]


def binary_cross_entropy(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    reduction: _Reduction = "mean",
) -> Any:
    """Cross-entropy of probabilities: ``-y log(p) - (1 - y) log(1 - p)``.

    Nothing is clipped. A probability of exactly 0 or 1 costs 0 where the label
    equals it, and ``inf`` anywhere else.

    Parameters
    ----------
    y_true : array-like
        Labels from 0 to 1, hard or soft.
    y_prob : array-like of the same shape
        Predicted probabilities of the label 1.
    sample_weight : array-like, optional
        Non-negative weights: one for each item, or one for each row. An item of
        weight 0 adds nothing, even where its loss is infinite.
    reduction : {"mean", "sum", "none"}, default="mean"
        "mean" divides the weighted sum by the sum of the weights, and "none"
        returns each item's weighted loss.

    Returns
    -------
    float, or ndarray of the shape of `y_true` for ``reduction="none"``
    """
    values = _as_doubles(y_prob, "y_prob")
    _require_unit_interval(
        values, "y_prob", "For logits, use binary_cross_entropy_with_logits."
    )
    kernel = _kernels.loss_from_probabilities
    losses = _weighted(kernel, y_true, values, sample_weight, reduction)
    return losses if reduction == "none" else float(losses.sum())


def binary_cross_entropy_with_logits(
    y_true: ArrayLike,
    logits: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    reduction: _Reduction = "mean",
) -> Any:
    """Cross-entropy of ``sigmoid(logits)``, accurate at any logit.

    A logit of ``inf`` costs 0 for the label 1, one of ``-inf`` costs 0 for the
    label 0, and each costs ``inf`` for any other label.

    Parameters
    ----------
    y_true : array-like
        Labels from 0 to 1, hard or soft.
    logits : array-like of the same shape
        Predicted log-odds of the label 1.
    sample_weight, reduction
        As in `binary_cross_entropy`.

    Returns
    -------
    float, or ndarray of the shape of `y_true` for ``reduction="none"``

    Examples
    --------
    >>> round(binary_cross_entropy_with_logits([0, 1], [-1, 2]), 6)
    0.220095
    """
    values, kernel = _as_doubles(logits, "logits"), _kernels.loss_from_logits
    losses = _weighted(kernel, y_true, values, sample_weight, reduction)
    return losses if reduction == "none" else float(losses.sum())


def binary_cross_entropy_with_logits_gradient(
    y_true: ArrayLike,
    logits: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    reduction: _Reduction = "mean",
) -> NDArray[np.float64]:
    """Derivative of `binary_cross_entropy_with_logits` by each logit.

    It is ``sigmoid(logits) - y_true``, weighted as the loss is, and always finite.

    Parameters
    ----------
    y_true, logits, sample_weight, reduction
        As in `binary_cross_entropy_with_logits`.

    Returns
    -------
    ndarray of the shape of `logits`
    """
    values, kernel = _as_doubles(logits, "logits"), _kernels.gradient_from_logits
    return _weighted(kernel, y_true, values, sample_weight, reduction)


def _weighted(
    kernel: Callable[[Doubles, Doubles, Doubles], None],
    y_true: ArrayLike,
    values: Doubles,
    sample_weight: ArrayLike | None,
    reduction: str,
) -> Doubles:
    """Each item's term of the reduced loss, or of its gradient."""
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(
            f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}."
        )
    labels = _as_doubles(y_true, "y_true")
    _require_unit_interval(labels, "y_true", "Encode the two classes as 0 and 1.")
    if labels.shape != values.shape:
        raise ValueError(
            f"y_true has the shape {labels.shape} and the predictions {values.shape}. "
            "Pass one prediction for each label."
        )
    weights = _weights(sample_weight, labels.shape)
    if reduction == "mean":
        if not weights.any():
            raise ValueError(
                "There is no mean of nothing: y_true is empty, or every "
                "sample_weight is 0. Use reduction='sum'."
            )
        # Dividing by the largest weight first keeps the sum from overflowing.
        weights = weights / weights.max()
        weights = weights / weights.sum()
    terms = np.empty(labels.shape)
    kernel(labels.ravel(), values.ravel(), terms.reshape(-1))
    return np.multiply(terms, weights, out=np.zeros_like(terms), where=weights > 0)


def _weights(sample_weight: ArrayLike | None, shape: tuple[int, ...]) -> Doubles:
    if sample_weight is None:
        return np.ones(shape)
    weights = _as_doubles(sample_weight, "sample_weight")
    if weights.shape not in (shape, shape[:1], ()):
        raise ValueError(
            f"sample_weight has the shape {weights.shape} and y_true {shape}. "
            "Pass one weight for each item or for each row."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    # Transposing makes one weight for each row broadcast along the first axis.
    return np.broadcast_to(weights.T, shape[::-1]).T


def _as_doubles(values: ArrayLike, name: str) -> Doubles:
    try:
        array = check_array(
            values,
            dtype=np.float64,
            ensure_2d=False,
            allow_nd=True,
            ensure_all_finite=False,
            ensure_min_samples=0,
            ensure_min_features=0,
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from error
    if np.isnan(array).any():
        raise ValueError(f"{name} contains NaN. Drop or fill those items.")
    return array


def _require_unit_interval(values: Doubles, name: str, remedy: str) -> None:
    outside = values[(values < 0) | (values > 1)]
    if outside.size:
        raise ValueError(f"{name} must lie from 0 to 1, but has {outside[0]}. {remedy}")
