"""`jitsne --compile`: fills the compile cache, by a fit of each kind of input."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .. import metrics
from .._affinities.symmetrizing import FEW_EDGES
from .._estimator import TSNE
from .._graph import affinity_matrix
from .._input import checked_input
from .._neighbors import Purpose, build_search
from .._neighbors.inverted_file.paths import promising
from .._neighbors.scanning import ScanSearch
from .._neighbors.stores.shortlists import Shortlists
from .._neighbors.stores.tiles import Tiles
from .._runtime.jit import cache_folder, require_compiler
from .._runtime.threads import SERIAL

# Enough rows for an inverted file, a mesh, and bytes in place of floats.
_ROWS = 6000


def _search_symmetrically(X: np.ndarray) -> None:
    """Run the kernels that only a search of far more rows would."""
    search = build_search(checked_input(X), 31, "auto", SERIAL, Purpose.GRAPH)
    assert isinstance(search, ScanSearch)
    tiles, one = (
        getattr(search.store, "tiles", search.store),
        np.zeros((1, 1), np.int32),
    )
    assert isinstance(tiles, Tiles)
    lists = Shortlists.empty(tiles.indices.size, 8, are_shared=True)
    tiles.exchange(lists, X[:1].astype(np.float32), one, one[0])
    promising(tiles, lists, one[0], one, 1)


def compile_defaults() -> str:
    """Returns the cache's folder."""
    require_compiler()
    if not (folder := cache_folder()):
        raise OSError(
            "No folder can take the compiled code. Set NUMBA_CACHE_DIR to one that can "
            "be written, here and where jitsne will run."
        )
    rng = np.random.default_rng(0)
    narrow = rng.normal(size=(_ROWS, 12))
    wide = np.einsum("ij,jk", narrow, rng.normal(size=(12, 300)))
    words = sparse.random_array((_ROWS, 2000), density=0.02, random_state=rng)
    for X, method in (
        (narrow[:300], "auto"),
        (narrow, "fft"),
        (narrow, "barnes_hut"),
        (wide, "auto"),
        (wide.astype(np.float32), "auto"),
        (normalize(words.tocsr()), "auto"),
    ):
        tsne = TSNE(method=method, max_iter=250, progress=False).fit(X)
        tsne.transform(1.01 * X[:50])
        metrics.neighbor_recall(X, tsne.embedding_, sample_size=50)
    # So many edges are symmetrised as those of a million rows are.
    affinity_matrix(narrow, perplexity=FEW_EDGES / _ROWS / 3 + 1, neighbors="exact")
    for X in narrow, wide:
        _search_symmetrically(X)
    return folder
