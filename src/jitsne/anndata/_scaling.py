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
# The gain in log-likelihood per value from which a query is clearly unscaled. A guess.
_CLEARLY = 0.2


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


def _record(var: Any) -> Any:
    """The means and the deviations that scanpy recorded, as two rows, or None."""
    if "mean" not in var or "std" not in var:
        return None
    return np.array([var["mean"], var["std"]], np.float64)


def _scalings(record: Any) -> list[tuple[Any, Any]]:
    """The shift and the divisor of X restored, of zero_center=False, and of True."""
    (mean, std), zeros = record, np.zeros(record.shape[1])
    return [(zeros, zeros + 1), (zeros, std), (mean, std)]


def _misfits(record: Any, X: Any) -> Any:
    """For each of the scalings, the mean negative log-likelihood of X's values.

    Unscaled, a gene is taken as normal with the recorded moments, plus a spike at 0.
    """
    (mean, std), cells, misfits = record, _sample(X), []
    for shift, divisor in _scalings(record):
        unscaled = cells * divisor + shift
        normal = ((unscaled - mean) / std) ** 2 / 2 + np.log(std / divisor)
        spike = np.log(_ROUNDING) * (abs(unscaled) < _ROUNDING * std)
        misfits.append(np.mean(normal + spike))
    return np.array(misfits)


def _applied(record: Any, X: Any) -> int:
    """Which of the scalings X has. The record itself doesn't say."""
    if record is None or not (_sample(X) % 1).any():  # Those are restored counts.
        return 0
    return int(_misfits(record, X).argmin())


def _other_scale(cause: str) -> ValueError:
    return ValueError(
        f"The query's X is on another scale than the reference's: {cause}. "
        "Normalise both alike. If the reference is scaled, scale the query with "
        "scanpy.pp.scale too, and keep the mean and std in both objects' var."
    )


def _refuse_other_scale(new: Any, known: Any, is_joint: bool) -> None:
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
    elif not is_joint and _is_standardised(new):
        cause = "its genes were standardised on their own"
    if cause:
        raise _other_scale(cause)


def on_scale_of(known: Any, known_var: Any, new: Any, new_var: Any) -> Any:
    """The query's genes `new`, scaled as the reference's genes `known` are."""
    ours, theirs = _record(new_var), _record(known_var)
    is_joint = ours is not None and theirs is not None and np.allclose(ours, theirs)
    if is_joint:
        ours = theirs = None  # Both are parts of what was scaled as one.
    applied, wanted = _applied(ours, new), _applied(theirs, known)
    if wanted and not applied:
        misfits = _misfits(theirs, new)
        if misfits[wanted] > misfits[0] + _CLEARLY:
            raise _other_scale("only the reference's genes are scaled")
    if applied:
        own = _scalings(ours)[applied]
        shift, divisor = _scalings(theirs)[wanted] if wanted else (0, 1)
        unscaled = np.asarray(dense(new), np.float64) * own[1] + own[0]
        # Rounding must not part the cells that have no count of a gene.
        unscaled[abs(unscaled) < _ROUNDING * own[1]] = 0
        new = ((unscaled - shift) / divisor).astype(np.float32)
        # A reference that was clipped at `max_value` has many values at that limit.
        if wanted and (known == (limit := known.max())).sum() > 10:
            new = new.clip(max=limit)
    _refuse_other_scale(new, known, is_joint)
    return new
