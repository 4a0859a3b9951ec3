"""Brings a query's genes to the reference's scale, or refuses them.

`scanpy.pp.scale` centres and scales each gene within one object. A sorted sample that
was scaled alone has so lost just what tells its cell type.
"""

from typing import Any

import numpy as np
from scipy import sparse

from .._input.rescaling import dense, even_sample

# The cells whose values are looked at.
_CHECKED_CELLS = 500
# Two values count as equal within this share of a gene's standard deviation.
_ROUNDING = 1e-3
# A gene has a floor, the value of a count of zero, if this share of cells lie on it.
_ON_FLOOR = 0.2
# The ratio of two matrices' mean heights above their floors from which they are on
# different scales, as counts and their logarithms are. A guess.
_OTHER_SCALE = 8


def _sample(X: Any) -> Any:
    return np.asarray(dense(even_sample(X, _CHECKED_CELLS)), np.float64)


def _floors(cells: Any) -> Any:
    """Each gene's floor, or NaN if it has none or is constant."""
    lowest = cells.min(axis=0)
    share = (cells == lowest).mean(axis=0)
    has_floor = (share >= max(_ON_FLOOR, 2 / len(cells))) & (share < 1)
    return np.where(has_floor, lowest, np.nan)


def _is_standardised(X: Any) -> bool:
    """Whether the genes have a mean of 0 and a deviation of 1, beyond all chance."""
    if sparse.issparse(X) or len(X) < 3:
        return False
    means, spreads = X.mean(axis=0, dtype=np.float64), X.std(axis=0, ddof=1)
    is_so = (abs(means) < _ROUNDING) & (abs(spreads - 1) < 1 / len(X) + _ROUNDING)
    return bool(is_so.sum() > (spreads > 0).sum() / 2)


def _recorded(var: Any, X: Any) -> tuple[Any, Any] | None:
    """The shift and the divisor that scanpy recorded, if X still has them applied."""
    if "mean" not in var or "std" not in var:
        return None
    mean, std = (np.asarray(var[name], np.float64) for name in ("mean", "std"))
    cells = _sample(X)
    floors = _floors(cells)
    known = ~np.isnan(floors)
    is_at_zero_count = abs(floors + mean / std)[known] < _ROUNDING
    if (known.any() and is_at_zero_count.mean() > 0.5) or _is_standardised(X):
        return mean, std
    # With zero_center=False the mean is recorded, but only the division is done.
    level, as_recorded = cells.mean(axis=0), (mean / std, mean)
    divided, plain = (np.median(abs(level - wanted)) for wanted in as_recorded)
    return (np.zeros_like(mean), std) if divided < plain / 4 else None


def _refuse_other_scale(new: Any, known: Any) -> None:
    ours, theirs = _sample(new), _sample(known)
    if ours.shape == theirs.shape and np.allclose(ours, theirs):
        return
    gaps = abs(_floors(ours) - _floors(theirs))
    is_known, cause = ~np.isnan(gaps), ""
    if is_known.any():
        heights = [(c - c.min(axis=0))[:, is_known] for c in (ours, theirs)]
        ratio = np.divide(*(height[height > 0].mean() for height in heights))
        counts = [not (cells % 1).any() for cells in (ours, theirs)]
        if (gaps > _ROUNDING * theirs.std(axis=0))[is_known].mean() > 0.5:
            cause = "a count of zero has another value in it"
        elif counts[0] != counts[1]:
            cause = "only one of the two holds whole counts"
        elif not 1 / _OTHER_SCALE < ratio < _OTHER_SCALE:
            cause = f"its values are {ratio:.2g} times as large"
    elif _is_standardised(new):
        cause = "its genes were standardised on their own"
    if cause:
        raise ValueError(
            f"The query's X is on another scale than the reference's: {cause}. "
            "Normalise both alike. If the reference is scaled, scale the query with "
            "scanpy.pp.scale too, and keep the mean and std in both objects' var."
        )


def on_scale_of(known: Any, known_var: Any, new: Any, new_var: Any) -> Any:
    """The query's genes `new`, scaled as the reference's genes `known` are."""
    own, wanted = _recorded(new_var, new), _recorded(known_var, known)
    if own is not None and not (wanted and np.allclose(own, wanted)):
        shift, divisor = wanted or (0, 1)
        unscaled = np.asarray(dense(new), np.float64) * own[1] + own[0]
        # Rounding must not part the cells that have no count of a gene.
        unscaled[abs(unscaled) < _ROUNDING * own[1]] = 0
        new = ((unscaled - shift) / divisor).astype(np.float32)
        # A reference that was clipped at `max_value` has many values at that limit.
        if wanted and (known == (limit := known.max())).sum() > 10:
            new = new.clip(max=limit)
    _refuse_other_scale(new, known)
    return new
