"""Fast t-SNE on the CPU: a drop-in for scikit-learn's, compiled with Numba.

The public names are those below, and those in the `__all__` of `jitsne.losses`,
`jitsne.metrics`, `jitsne.plot`, `jitsne.anndata` and `jitsne.distributed`.
"""

import importlib
from importlib.metadata import version
from types import ModuleType

from . import losses, metrics
from ._estimator import TSNE
from ._estimator.patch import patch_sklearn, unpatch_sklearn
from ._graph import affinity_matrix, neighbor_graph
from ._regions import find_regions

__all__ = [
    "TSNE",
    "affinity_matrix",
    "find_regions",
    "losses",
    "metrics",
    "neighbor_graph",
    "patch_sklearn",
    "unpatch_sklearn",
]
__version__ = version("jitsne")


def __getattr__(name: str) -> ModuleType:
    # These need extras, so they load when they are used.
    if name in ("anndata", "distributed", "plot"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
