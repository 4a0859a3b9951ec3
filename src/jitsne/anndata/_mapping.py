"""`tsne`: a map of the cells, stored as scanpy stores one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData

from .._estimator import TSNE, refuse_lasting
from ._representations import (
    check_type,
    chosen,
    chosen_genes,
    keys_of,
    missing_key,
    representation,
)

# The metrics of scanpy's graphs that need no parameters. They serve `place`.
_GRAPH_METRICS = ("cosine", "correlation", "manhattan", "cityblock", "l1")


def _storable(value: Any) -> Any:
    """A parameter as `write_h5ad` can store it."""
    if isinstance(value, Mapping):
        return {key: _storable(item) for key, item in value.items()}
    if isinstance(value, str | int | float | np.generic):
        return value
    if np.iterable(value):
        return np.array(value)
    return getattr(value, "__name__", type(value).__name__)


def _scanpy_graph(adata: AnnData, key: str) -> tuple[Any, Mapping[str, Any]]:
    """The connectivities, and the parameters that made them."""
    graphs = {
        name: record.get("connectivities_key", "connectivities" * (name == "neighbors"))
        for name, record in adata.uns.items()
        if isinstance(record, Mapping)
    }
    graphs = {name: place for name, place in graphs.items() if place in adata.obsp}
    if key not in graphs:
        raise missing_key(key, "The AnnData's set of neighbour graphs", graphs)
    return adata.obsp[graphs[key]], adata.uns[key].get("params", {})


def _labels(adata: AnnData, key: str | None, supervision: float) -> Any:
    if (key is None) == bool(supervision):
        raise ValueError(
            "labels and supervision work only together. Pass both, as in "
            "labels='cell_type', supervision=0.5, or neither."
        )
    if key is not None and key not in adata.obs:
        raise missing_key(key, "The AnnData's obs", adata.obs)
    return None if key is None else adata.obs[key]


def tsne(
    adata: AnnData,
    n_pcs: int | None = None,
    *,
    use_rep: str | None = None,
    layer: str | None = None,
    mask_var: Any = None,
    neighbors_key: str | None = None,
    labels: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    **parameters: Any,
) -> AnnData | None:
    """Map the cells, in place of `scanpy.tl.tsne`.

    It writes the map to ``obsm["X_tsne"]``, and the parameters that made it to
    ``uns["tsne"]["params"]``.

    Parameters
    ----------
    adata : anndata.AnnData
        The cells.
    n_pcs : int, optional
        Use only so many components. 0 means ``use_rep="X"``.
    use_rep : str, optional
        "X", or a key of `obsm`. The default is "X" for up to 50 genes, and otherwise
        "X_pca", which is computed and stored if it is missing.
    layer : str, optional
        Map this layer in place of `X`.
    mask_var : str or array of bool, optional
        Map only these genes: a mask, or a column of `var` that holds one. With either
        of the two, "X_pca" is not used, and components go to ``obsm["X_tsne_pca"]``.
    neighbors_key : str, optional
        Map the connectivities that `scanpy.pp.neighbors` stored under this key, such as
        "neighbors", from which Leiden's clusters came. They replace the search and the
        perplexity. `use_rep`, `n_pcs` and `metric` then default to the graph's.
    labels : str, optional
        The column of `obs` for `supervision`.
    key_added : str, optional
        Write to ``obsm[key_added]`` and ``uns[key_added]`` instead.
    copy : bool, default=False
        Write to a copy, and return it.
    **parameters
        Those of `jitsne.TSNE`. `random_state` is 0 by default, and `init` may also be
        a key of `obsm`, whose first columns start the map.

    Returns
    -------
    anndata.AnnData with ``copy=True``, and otherwise None
    """
    check_type(adata, "adata")
    parameters.setdefault("random_state", 0)
    has_genes, affinities = layer is not None or mask_var is not None, None
    if neighbors_key is not None:
        if "perplexity" in parameters:
            raise ValueError("perplexity has no effect with neighbors_key. Drop one.")
        affinities, made_by = _scanpy_graph(adata, neighbors_key)
        if use_rep is None and n_pcs is None and not has_genes:
            use_rep = made_by.get("use_rep")
            n_pcs = None if use_rep == "X" else made_by.get("n_pcs")
        if made_by.get("metric") in _GRAPH_METRICS:
            parameters.setdefault("metric", made_by["metric"])
    model = TSNE(**parameters)
    y = _labels(adata, labels, model.supervision)
    refuse_lasting(model, "jitsne.anndata.tsne")
    used = model.get_params()
    if isinstance(model.init, str) and model.init not in ("pca", "spectral", "random"):
        model.init = representation(adata, model.init, model.n_components)
    elif not isinstance(model.init, str):
        used["init"] = "array"
    adata = adata.copy() if copy else adata
    map_key, record_key = keys_of(key_added)
    if has_genes:
        choice = use_rep, n_pcs, layer, mask_var
        use_rep, X = chosen_genes(adata, *choice, f"{map_key}_pca")
    else:
        use_rep, n_pcs = chosen(adata, use_rep, n_pcs)
        X = representation(adata, use_rep, n_pcs)
    Y = model.fit(X, y, affinities=affinities).embedding_
    used |= {"layer": layer, "mask_var": mask_var}
    used |= {"neighbors_key": neighbors_key, "labels": labels}
    used |= {"use_rep": use_rep, "n_pcs": None if use_rep == "X" else X.shape[1]}
    adata.obsm[map_key] = Y
    adata.uns[record_key] = {
        "params": {key: _storable(x) for key, x in used.items() if x is not None},
        "kl_divergence": model.kl_divergence_,
    }
    return adata if copy else None
