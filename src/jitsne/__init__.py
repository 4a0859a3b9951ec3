"""Fast t-SNE on the CPU: a drop-in for scikit-learn's, compiled with Numba.

The public names are those below, and those in the `__all__` of `jitsne.losses`,
`jitsne.metrics`, `jitsne.plot`, `jitsne.anndata` and `jitsne.distributed`.
"""

import importlib
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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

# Each name loads at its first use, so `jitsne --help` waits for no library, and a
# module that needs an extra fails only when it is used.
_MODULES = ("anndata", "distributed", "losses", "metrics", "plot")
_HOMES = {
    "TSNE": "_estimator",
    "affinity_matrix": "_graph",
    "find_regions": "_regions",
    "neighbor_graph": "_graph",
    "patch_sklearn": "_estimator.patch",
    "unpatch_sklearn": "_estimator.patch",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
