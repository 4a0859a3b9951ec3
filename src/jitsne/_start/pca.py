"""A fresh start: the leading principal components, or noise."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from .._input.columns import UsedColumns
from .._input.rescaling import Frame, block_rows
from .._optimize.extent import INITIAL_SPREAD
from .._runtime.algebra import (
    ThinProduct,
    leading_eigenvectors,
    orthonormal,
    product,
    thin_product_for,
)
from .._runtime.threads import Threads
from .._runtime.types import Floats, Matrix

# The rows from which the principal axes are estimated. They are copied once, and read
# in every round.
_SAMPLE_ROWS = 5000
# Oversampling: the axes that the subspace iteration tracks beyond those of the map.
_EXTRA_AXES = 10
# The rounds of subspace iteration, which with _EXTRA_AXES find the leading axes to
# about three digits.
_POWER_ROUNDS = 5
# Rows are shortened to this multiple of the radius that holds nine rows in ten, so that
# a few outliers can't decide the axes and the scale. A guess.
_OUTLIER_RADIUS = 4.0
# An axis with at most this share of the first axis's spread is taken for rounding
# error, and replaced by noise.
_FLAT = 1e-4


def random_map(n: int, dimensions: int, rng: np.random.RandomState) -> Floats:
    return INITIAL_SPREAD * rng.standard_normal((n, dimensions)).astype(np.float32)


def _pull_in(rows: Matrix, radius: float) -> Matrix:
    """Shorten rows that are longer than `radius`, in place if they are dense.

    Otherwise one outlier could set the map's scale, and squeeze the rest into a point.
    """
    factors = radius / np.maximum(row_norms(rows), radius)
    if sparse.issparse(rows):
        return sparse.diags_array(factors) @ rows
    rows *= factors[:, None]
    return rows


def _principal_axes(
    blocks: list[Matrix],
    count: int,
    multiply: ThinProduct,
    rng: np.random.RandomState,
    threads: Threads,
) -> Floats:
    """Up to `count` principal axes of the blocks' rows, as (features, axes).

    The method is subspace iteration (Halko, Martinsson and Tropp, 2011). The mean is
    subtracted inside the products, so sparse blocks stay sparse.
    """
    n, n_features = sum(block.shape[0] for block in blocks), blocks[0].shape[1]
    mean = np.sum([block.sum(axis=0) for block in blocks], axis=0) / np.float32(n)

    def scatter_times(basis: Floats) -> Floats:
        shift = multiply(mean[None], basis)

        def part(index: int, _: int) -> Floats:
            scores = multiply(blocks[index], basis) - shift
            return multiply(blocks[index], scores, transpose=True)

        return np.sum(threads.map(part, len(blocks), 1), axis=0)

    width = min(count + _EXTRA_AXES, n_features)
    image = rng.standard_normal((n_features, width)).astype(np.float32)
    for _ in range(_POWER_ROUNDS):
        basis = orthonormal(image).astype(np.float32, order="C")
        image = scatter_times(basis)
    scatter = product(basis.T.astype(np.float64), image)
    mixtures = leading_eigenvectors(scatter + scatter.T, count)
    axes = product(basis, mixtures).astype(np.float32)
    # The sign of an axis is arbitrary. As in scikit-learn, it is chosen to make the
    # entry of largest magnitude positive.
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])


def pca_map(
    X: Matrix, dimensions: int, rng: np.random.RandomState, threads: Threads
) -> Floats:
    """The leading principal components, with noise where X has too few of them."""
    X = UsedColumns.of(X).select(X)
    n, frame, step = X.shape[0], Frame.around(X), block_rows(X)
    # Every block yields a dense product with a row for each feature, however sparse the
    # block is. A few large blocks keep the memory for those small.
    if sparse.issparse(X):
        step = max(step, _SAMPLE_ROWS // 8)
    sample = np.sort(rng.permutation(n)[:_SAMPLE_ROWS])
    blocks = threads.map(lambda a, b: frame.apply(X[sample[a:b]]), len(sample), step)
    lengths = np.concatenate(
        threads.map(lambda i, _: row_norms(blocks[i]), len(blocks), 1)
    )
    lengths = lengths[lengths > 0] if lengths.any() else np.ones(1)
    radius = _OUTLIER_RADIUS * float(np.quantile(lengths, 0.9, method="lower"))
    blocks = threads.map(lambda i, _: _pull_in(blocks[i], radius), len(blocks), 1)
    multiply = thin_product_for(X)
    axes = _principal_axes(blocks, dimensions, multiply, rng, threads)

    components = np.zeros((dimensions, n))

    def project(start: int, stop: int) -> None:
        rows = frame.apply(X[start:stop])
        factors = radius / np.maximum(row_norms(rows), radius)
        components[: axes.shape[1], start:stop] = multiply(rows, axes).T * factors

    threads.map(project, n, step)
    components -= components.mean(axis=1, keepdims=True)
    spreads = components.std(axis=1)
    for axis in np.flatnonzero(spreads <= _FLAT * spreads[0]):
        # Forces act along the differences between points, so without this noise an axis
        # on which all points agree would stay flat for ever.
        components[axis] = rng.standard_normal(n) * 0.01 * (spreads[0] or 1.0)
    components *= INITIAL_SPREAD / components[0].std()
    return np.ascontiguousarray(components.T, np.float32)
