"""The initial map."""

from typing import Any

import numpy as np
from scipy import sparse

from .._input.rescaling import Frame, block_rows, dense
from .._runtime.threads import Threads
from .._runtime.types import Floats, Matrix

INITIAL_SPREAD = 1e-4
_SAMPLE_ROWS = 10_000
_EXTRA_AXES = 10  # These and the rounds find the leading axes to about three digits.
_POWER_ROUNDS = 5
_OUTLIER_RADIUS = 4.0  # Times the radius that holds nine rows in ten.
_FLAT = 1e-4  # An axis with this share of the first one's spread is only rounding.


def random_map(n: int, dimensions: int, rng: np.random.RandomState) -> Floats:
    return INITIAL_SPREAD * rng.standard_normal((n, dimensions)).astype(np.float32)


def _lengths(rows: Matrix) -> Any:
    return np.sqrt((rows * rows).sum(axis=1))


def _pull_in(rows: Matrix, radius: float) -> Matrix:
    """Move rows that lie beyond `radius` onto it, lest one flatten all the others."""
    factors = radius / np.maximum(_lengths(rows), radius)
    if sparse.issparse(rows):
        return sparse.diags_array(factors) @ rows
    rows *= factors[:, None]
    return rows


def _principal_axes(
    blocks: list[Matrix], count: int, rng: np.random.RandomState, threads: Threads
) -> Floats:
    """By subspace iteration (Halko, Martinsson and Tropp, 2011), dense or sparse."""
    n, n_features = sum(block.shape[0] for block in blocks), blocks[0].shape[1]
    mean = sum(block.sum(axis=0) for block in blocks) / np.float32(n)

    def scatter_times(basis: Floats) -> Floats:
        def part(index: int, _: int) -> Floats:
            return blocks[index].T @ (blocks[index] @ basis - mean @ basis)

        return np.sum(threads.map(part, len(blocks), 1), axis=0)

    width = min(count + _EXTRA_AXES, n_features)
    image = rng.standard_normal((n_features, width)).astype(np.float32)
    for _ in range(_POWER_ROUNDS):
        basis = np.linalg.qr(image)[0]
        image = scatter_times(basis)
    axes = basis @ np.linalg.eigh(basis.T @ image)[1][:, ::-1][:, :count]
    # Each axis points along its largest loading, as scikit-learn's do.
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])


def pca_map(
    X: Matrix, dimensions: int, rng: np.random.RandomState, threads: Threads
) -> Floats:
    """The leading principal components, with noise on the axes that X lacks."""
    n, frame, step = X.shape[0], Frame.around(X), block_rows(X)
    if sparse.issparse(X):  # Each block's product is as long as a dense row.
        step = max(step, _SAMPLE_ROWS // 8)
    sample = np.sort(rng.permutation(n)[:_SAMPLE_ROWS])
    blocks = threads.map(lambda a, b: frame.apply(X[sample[a:b]]), len(sample), step)
    lengths = np.concatenate(
        threads.map(lambda i, _: _lengths(blocks[i]), len(blocks), 1)
    )
    lengths = lengths[lengths > 0] if lengths.any() else np.ones(1)
    radius = _OUTLIER_RADIUS * float(np.quantile(lengths, 0.9, method="lower"))
    blocks = threads.map(lambda i, _: _pull_in(blocks[i], radius), len(blocks), 1)
    axes = _principal_axes(blocks, dimensions, rng, threads)

    components = np.zeros((dimensions, n))

    def project(start: int, stop: int) -> None:
        rows = _pull_in(frame.apply(X[start:stop]), radius)
        components[: axes.shape[1], start:stop] = dense(rows @ axes).T

    threads.map(project, n, step)
    components -= components.mean(axis=1, keepdims=True)
    spreads = components.std(axis=1)
    for axis in np.flatnonzero(spreads <= _FLAT * spreads[0]):
        # Without it the map could never leave the line or the point that it starts on.
        components[axis] = rng.standard_normal(n) * 0.01 * (spreads[0] or 1.0)
    components *= INITIAL_SPREAD / components[0].std()
    return np.ascontiguousarray(components.T, np.float32)
