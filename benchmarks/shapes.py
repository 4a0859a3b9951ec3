"""Six kinds of data that aren't images. Each returns rows and a colour for each."""

import numpy as np
from sklearn.datasets import make_swiss_roll


def blobs(n, rng):
    labels = np.arange(n) % 10
    return rng.normal(0, 3, (10, 30))[labels] + rng.normal(size=(n, 30)), labels


def nested(n, rng):
    labels = np.arange(n) % 20
    centres = rng.normal(0, 8, (4, 30)).repeat(5, 0) + rng.normal(0, 1.5, (20, 30))
    return centres[labels] + rng.normal(size=(n, 30)), labels


def unequal(n, rng):
    shares = np.cumsum([0.7, 0.2, 0.06, 0.025, 0.01])
    labels = np.searchsorted(shares, (np.arange(n) + 0.5) / n)
    spreads = np.array([1, 0.3, 2, 1, 0.1, 1])[labels, None]
    noise = spreads * rng.normal(size=(n, 20))
    return rng.normal(0, 4, (6, 20))[labels] + noise, labels


def swiss_roll(n, rng):
    return make_swiss_roll(n, noise=0.05, random_state=rng.integers(2**31))


def grid(n, rng):
    cells = np.column_stack(np.divmod(np.arange(n), int(np.sqrt(n))))
    return cells + rng.normal(0, 0.01, cells.shape), cells[:, 0] + 0.5


def noise(n, rng):
    X = rng.normal(size=(n, 20))
    return X, X[:, 0]


SHAPES = {
    shape.__name__: shape for shape in (blobs, nested, unequal, swiss_roll, grid, noise)
}
