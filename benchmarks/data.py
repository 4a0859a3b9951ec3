"""The benchmarks' data: MNIST or a generated stand-in, and larger made-up sets."""

from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.datasets import fetch_openml
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

MNIST_HELP = (
    "an .npz file with X (70,000 x 784) and y, or 'openml' to download MNIST; "
    "without it, generated data of that shape"
)
RESAMPLING_NOISE = 0.35
_ROWS_PER_BLOCK = 20_000


def _generated_images() -> tuple[np.ndarray, np.ndarray]:
    """Ten curved sheets of 12 dimensions, among 784 columns of bytes."""
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=70_000)
    pixels = np.empty((len(labels), 784), np.uint8)
    for label in range(10):
        hidden = rng.standard_normal((np.sum(labels == label), 12))
        field = hidden @ rng.standard_normal((12, 784)) / 3 + rng.normal(-1.5, 1, 784)
        pixels[labels == label] = 255 / (1 + np.exp(-2 * field))
    return pixels, labels


class Mnist:
    """MNIST (LeCun, Cortes and Burges) in the forms that the benchmarks use."""

    def __init__(self, source: str | None):
        self.name = "MNIST" if source else "generated data of MNIST's shape"
        if source is None:
            self._bytes, labels = _generated_images()
        elif source == "openml":
            self._bytes, labels = fetch_openml(
                "mnist_784", version=1, return_X_y=True, as_frame=False
            )
        else:
            with np.load(source) as archive:
                self._bytes, labels = archive["X"], archive["y"]
        self.labels = labels.astype(int)

    @property
    def pixels(self) -> np.ndarray:
        return self._bytes.astype(np.float32) / 255

    @cached_property
    def components(self) -> np.ndarray:
        """The 50 principal components of the pixels."""
        return np.ascontiguousarray(PCA(50, random_state=0).fit_transform(self.pixels))

    @property
    def test_set(self) -> np.ndarray:
        """The last 10,000 images, standardised."""
        return StandardScaler().fit_transform(self._bytes[-10_000:]).astype(np.float32)

    def resampled(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """n rows drawn from the components, with Gaussian noise, and their labels."""
        rng = np.random.default_rng(0)
        drawn = rng.integers(len(self.labels), size=n)
        X = rng.standard_normal((n, 50), np.float32)
        X *= RESAMPLING_NOISE
        X += self.components[drawn]
        return X, self.labels[drawn]


def embeddings(n: int, width: int = 768) -> tuple[np.ndarray, np.ndarray]:
    """Like sentence embeddings: 50 topics with subtopics, and a falling spectrum."""
    rng = np.random.default_rng(0)
    subtopics = rng.integers(500, size=n)
    centres = rng.normal(size=(50, 64)).repeat(10, 0) + rng.normal(0, 0.6, (500, 64))
    mixing = rng.normal(size=(64, width)) / np.sqrt(np.arange(1, 65))[:, None]
    X = np.empty((n, width), np.float32)
    for start in range(0, n, _ROWS_PER_BLOCK):
        hidden = centres[subtopics[start : start + _ROWS_PER_BLOCK]]
        hidden += rng.normal(0, 0.6, hidden.shape)
        noise = rng.normal(0, 0.5, (len(hidden), width))
        X[start : start + _ROWS_PER_BLOCK] = hidden @ mixing + noise
    return X, subtopics // 10


def counts(n: int, width: int = 20_000) -> tuple[sparse.csr_array, np.ndarray]:
    """Like word or gene counts: 300 draws a row, from one of 20 skewed profiles."""
    rng, draws = np.random.default_rng(0), 300
    labels = rng.integers(20, size=n)
    profiles = rng.lognormal(0, 1, (20, width)) / np.arange(10, width + 10)
    columns = np.empty((n, draws), np.int32)
    for label, profile in enumerate(profiles):
        shape = np.sum(labels == label), draws
        columns[labels == label] = rng.choice(width, shape, p=profile / profile.sum())
    offsets = np.arange(n + 1, dtype=np.int32) * draws
    parts = np.ones(columns.size, np.float32), columns.ravel(), offsets
    X = sparse.csr_array(parts, shape=(n, width))
    X.sum_duplicates()
    return X, labels
