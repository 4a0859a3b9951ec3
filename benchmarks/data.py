"""The benchmarks' data: MNIST or a stand-in, any file, token vectors, larger sets."""

from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.datasets import fetch_openml
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, normalize

from jitsne import neighbor_graph

MNIST_HELP = (
    "an .npz file with X (70,000 x 784) and y, or 'openml' to download MNIST; "
    "without it, generated data of that shape"
)
TOKEN_VECTORS = {"gpt2": "openai-community/gpt2", "distilgpt2": "distilbert/distilgpt2"}
DATA_HELP = (
    "an .npz file with X and perhaps y, a sparse matrix from scipy.sparse.save_npz, or "
    f"one of {list(TOKEN_VECTORS)} to download that model's token vectors"
)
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

    def mixed(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """n mixtures of the components, and the label of each one's first row."""
        X, first = mixed(self.components, n)
        return X, self.labels[first]


def token_vectors(model: str) -> np.ndarray:
    """A language model's token vectors, centred and of unit length."""
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    with safe_open(hf_hub_download(model, "model.safetensors"), "np") as weights:
        (name,) = (key for key in weights.keys() if key.endswith("wte.weight"))  # noqa: SIM118
        X = weights.get_tensor(name)
    return normalize(X - X.mean(axis=0))


def load(source: str) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows and labels that DATA_HELP describes. Empty sparse rows are dropped."""
    if source in TOKEN_VECTORS:
        return token_vectors(TOKEN_VECTORS[source]), None
    with np.load(source) as archive:
        if "X" in archive:
            return archive["X"].astype(np.float32), archive.get("y")
    X = sparse.csr_array(sparse.load_npz(source), dtype=np.float32)
    return X[np.diff(X.indptr) > 0], None


def mixed(X: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """n random mixtures of a row and three of its 30 nearest, and that row's number.

    Noise around each row would give clumps of near copies, which are easy to search.
    """
    rng, rows = np.random.default_rng(0), np.empty((n, X.shape[1]), np.float32)
    nearest = neighbor_graph(X, 30).indices.reshape(len(X), 30)
    firsts = rng.integers(len(X), size=(n, 1))
    for start in range(0, n, _ROWS_PER_BLOCK):
        first = firsts[start : start + _ROWS_PER_BLOCK]
        members = np.c_[first, nearest[first, rng.integers(30, size=(len(first), 3))]]
        shares = rng.dirichlet(np.ones(4), len(first)).astype(np.float32)
        rows[start : start + len(first)] = np.einsum("ij,ijk->ik", shares, X[members])
    return rows, firsts[:, 0]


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
