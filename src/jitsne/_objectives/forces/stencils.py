"""Splits a pair potential into bands, one for each grid of a pyramid.

This is multilevel summation with B-splines (Hardy, Wolff, Xia, Schulten and Skeel,
2016). Flattening the potential near zero makes it smooth enough for a grid of twice the
spacing. What the flattening took away has a short range, so a small stencil holds it.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import fft

from ..._runtime.algebra import product
from ..._runtime.types import Doubles, Floats
from .pair_kernels import PairKernel

# A stencil reaches this many nodes each way, and is a sum of this many products of a
# row and a column. The force then errs by 0.3% for each grid, which is less than the
# finest grid's own error. With one less of either, it errs by 1%.
REACH = 7
RANK = 3
# Flattening adds depth (1 - d2 / radius^2)^power to d2, with lengths in spacings of the
# finer grid. These values minimise the force's error for the stencil above.
_RADIUS, _DEPTH, _POWER = 10.15, 16.8, 3.43
# The nodes along each axis at which a potential is sampled. They reach well beyond the
# stencil, so that the sample's edge doesn't disturb it.
_SAMPLED = 33
# Spreading and interpolating each blur a potential, by sinc^4 along each axis in
# frequency space. On a grid, the frequencies beyond its reach fold back onto these.
_BLUR = (np.sinc(np.linspace(0, 0.5, _SAMPLED) + np.c_[-8:9]) ** 8).sum(axis=0)
# Column s sums the products of a point's spline weights on nodes that are s apart (s =
# 0 to 3, both directions). That sum is a polynomial in q = t (1 - t), where t is the
# point's offset from a node. The rows are its coefficients of 1, q^2 and q^3.
_OVERLAPS = np.array([[9, 8, 1, 0], [-9, 12, -3, 0], [-10, 15, -6, 1]]) / 18


def _potential(pair: PairKernel, d2: Doubles, finer: float | None) -> Doubles:
    """The potential that is left after the grids down to the spacing `finer`."""
    if finer is not None:
        closeness = np.maximum(1 - d2 / (_RADIUS * finer) ** 2, 0)
        d2 = d2 + _DEPTH * finer**2 * closeness**_POWER
    return pair.terms(d2)[1]


def _sharpened(potential: Callable[[Doubles], Doubles], spacing: float) -> Doubles:
    """One quadrant of the stencil that gives `potential` after the splines' blur."""
    squares = (np.arange(_SAMPLED) * spacing) ** 2
    spectrum = fft.dctn(potential(squares[:, None] + squares), 1, workers=1)
    sharp = fft.idctn(spectrum / _BLUR / _BLUR[:, None], 1, workers=1)
    return sharp[: REACH + 1, : REACH + 1]


def floor_of(pair: PairKernel, spacing: float) -> float:
    """The potential across a coarsest grid of this spacing, which its band leaves out.

    On a tiny map the potential is nearly constant, and unless that constant is taken
    out, float32 rounds away the variation that gives the force.
    """
    return float(pair.terms(np.array(2 * (REACH * spacing) ** 2))[1])


# `typed` tells apart two kinds of pair kernel that are equal as tuples.
@lru_cache(maxsize=256, typed=True)
def band_stencil(
    pair: PairKernel, spacing: float, is_finest: bool, is_coarsest: bool
) -> Floats:
    """One grid's stencil s, of shape (2, RANK, REACH + 1).

    The weight of a node i rows and j columns away is s[0, :, i] @ s[1, :, j].
    """

    def band(d2: Doubles) -> Doubles:
        left = _potential(pair, d2, None if is_finest else spacing / 2)
        if is_coarsest:
            return left - floor_of(pair, spacing)
        return left - _potential(pair, d2, spacing)

    # No LAPACK shares so small a matrix among threads, so it always rounds alike.
    values, vectors = np.linalg.eigh(_sharpened(band, spacing))
    kept = np.argsort(-abs(values), kind="stable")[:RANK]
    return np.array([(vectors * values).T[kept], vectors.T[kept]], np.float32)


@lru_cache(maxsize=256, typed=True)
def own_potential(pair: PairKernel, spacing: float) -> Floats:
    """(3, 3): the coefficients of a point's potential on itself, less that at 0."""
    peak = pair.terms(np.array(0.0))[1]
    near = _sharpened(lambda d2: pair.terms(d2)[1] - peak, spacing)[:4, :4]
    return product(product(_OVERLAPS, near), _OVERLAPS.T).astype(np.float32)
