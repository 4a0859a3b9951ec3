"""`tsne`: a map of the cells, stored as scanpy stores one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData

from .._estimator import TSNE, refuse_lasting
from .._estimator.parameters import Parameters
from .._table.scanpy import (
    Choice,
    Keys,
    graph_to_follow,
    graphs_of,
    params_of,
    place_of,
    stands_alone,
)
from ._representations import (
    behind_graph,
    check_choice,
    check_type,
    chosen,
    missing_key,
    representation,
)

# The metrics of scanpy's graphs that need no parameters. They serve `place`.
_GRAPH_METRICS = ("cosine", "correlation", "manhattan", "cityblock", "l1")

_NAME_ONE = "Name the one to map with use_rep, or a graph with neighbors_key."


def _storable(value: Any) -> Any:
    """A parameter as `write_h5ad` can store it."""
    if isinstance(value, Mapping):
        return {key: _storable(item) for key, item in value.items()}
    if isinstance(value, str | int | float | np.generic):
        return value
    if np.iterable(value):
        return np.array(value)
    return getattr(value, "__name__", type(value).__name__)


def _connectivities(adata: AnnData, key: str) -> Any:
    graphs = {name: at for name, at in graphs_of(adata.uns).items() if at in adata.obsp}
    if key not in graphs:
        raise missing_key(key, "The AnnData's set of neighbour graphs", graphs)
    return adata.obsp[graphs[key]]


def _named(choice: Choice, use: Any) -> Choice:
    """What the user has named, in scanpy's older arguments or in `use`."""
    if use is not None:
        if choice.use_rep is not None or choice.layer is not None:
            raise TypeError("Pass use, or else use_rep or layer, but not both.")
        attribute, key = place_of(use, "use")
        parts = (
            {"use_rep": key} if attribute == "obsm" else {"use_rep": "X", "layer": key}
        )
        choice = choice._replace(**parts)  # type: ignore[arg-type]
    check_choice(choice)
    return choice


def _destination(out: Any, key_added: str | None) -> Keys:
    if key_added is not None and out is not False:
        raise TypeError("Pass out or key_added, but not both.")
    if not isinstance(out, bool):
        attribute, key_added = place_of(out, "out")
        if attribute != "obsm":
            raise ValueError(f"A map can't go to out={out!r}. Pass 'obsm.KEY'.")
    if key_added is None:
        return Keys.to_write("tsne")
    return Keys(key_added, key_added, key_added)


def _seed(parameters: dict[str, Any]) -> Any:
    """The `random_state`. scanpy's `rng` is taken out of the `parameters` for it."""
    if "rng" not in parameters:
        return parameters.get("random_state", 0)
    if "random_state" in parameters:
        raise TypeError("Pass rng or random_state, but not both.")
    rng = parameters.pop("rng")
    if isinstance(rng, int | np.integer) and 0 <= rng < 2**32:
        return int(rng)
    return int(np.random.default_rng(rng).integers(2**32))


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
    use: Any = None,
    use_rep: str | None = None,
    layer: str | None = None,
    mask_var: Any = None,
    neighbors_key: str | None = None,
    labels: str | None = None,
    out: Any = False,
    key_added: str | None = None,
    copy: bool = False,
    **parameters: Any,
) -> Any:
    """Map the cells, in place of `scanpy.tl.tsne`.

    It writes the map to ``obsm["X_tsne"]``, or to ``obsm["tsne"]`` under scanpy's
    preset for 2.0, and the parameters that made it to ``uns["tsne"]["params"]``.

    Unless you name a matrix, it maps the one from which `scanpy.pp.neighbors` made its
    graph, such as components that were corrected for batches. Without a graph that is
    `X` for up to 50 genes, and otherwise the principal components, which are computed
    and stored if they are missing.

    Parameters
    ----------
    adata : anndata.AnnData
        The cells.
    n_pcs : int, optional
        Use only so many components. 0 means ``use_rep="X"``.
    use : str or accessor of `anndata.acc`, optional
        The matrix to map, as it is: "X", "layers.KEY" or "obsm.KEY".
    use_rep : str, optional
        The same in scanpy's older form: "X", or a key of `obsm`.
    layer : str, optional
        Map this layer in place of `X`.
    mask_var : str or array of bool, optional
        Map only these genes: a mask, or a column of `var` that holds one. With either
        of the two, "X_pca" is not used, and components go to ``obsm["X_tsne_pca"]``.
    neighbors_key : str, optional
        Map the connectivities that `scanpy.pp.neighbors` stored under this key, such as
        "neighbors", from which Leiden's clusters came. They replace the search and the
        perplexity, and `metric` defaults to the graph's. A graph from BBKNN or from
        given distances is mapped by default, since no matrix holds what it does.
    labels : str, optional
        The column of `obs` for `supervision`.
    out : bool, str or accessor of `anndata.acc`, default=False
        True returns the map, and writes nothing. "obsm.KEY" is ``key_added="KEY"``.
    key_added : str, optional
        Write to ``obsm[key_added]`` and ``uns[key_added]`` instead.
    copy : bool, default=False
        Write to a copy, and return it.
    **parameters
        Those of `jitsne.TSNE`. `random_state` is 0 by default, and `init` may also be
        a key of `obsm`, whose first columns start the map. scanpy's `rng` may stand for
        `random_state`, and its `use_fast_tsne` is always so.

    Returns
    -------
    The map with ``out=True``, an AnnData with ``copy=True``, and otherwise None
    """
    check_type(adata, "adata")
    keys, choice = _destination(out, key_added), Choice(use_rep, n_pcs, layer, mask_var)
    choice, affinities = _named(choice, use), None
    parameters["random_state"] = _seed(parameters)
    parameters.pop("use_fast_tsne", None)
    follows_graph = choice.use_rep is None and not choice.has_genes
    graph = neighbors_key or (
        graph_to_follow(adata.uns, adata.n_vars, _NAME_ONE) if follows_graph else None
    )
    made_by = params_of(adata.uns, graph) if graph else {}
    if stands_alone(made_by):
        neighbors_key = graph
    if neighbors_key is not None:
        if "perplexity" in parameters:
            raise ValueError(
                f"perplexity has no effect on the graph {neighbors_key!r}. Drop it, or "
                "pass use_rep in place of neighbors_key."
            )
        affinities = _connectivities(adata, neighbors_key)
        if made_by.get("metric") in _GRAPH_METRICS:
            parameters.setdefault("metric", made_by["metric"])
    if follows_graph and graph:
        choice = behind_graph(adata, graph, n_pcs, keys.obsm)
    model = TSNE(**parameters)
    y = _labels(adata, labels, model.supervision)
    refuse_lasting(model, "jitsne.anndata.tsne")
    used = model.get_params()
    if isinstance(model.init, str) and model.init not in ("pca", "spectral", "random"):
        model.init = representation(adata, model.init, model.n_components)
    elif not isinstance(model.init, str):
        used["init"] = "array"
    resolved = Parameters.checked(model.get_params())
    choice, X, components = chosen(adata, choice, keys.obsm)
    Y = model.fit(X, y, affinities=affinities).embedding_
    if out is True:
        return Y
    used |= {"objective": resolved.objective, "compactness": resolved.compactness}
    used |= {"neighbors_key": neighbors_key, "labels": labels} | choice.params
    adata = adata.copy() if copy else adata
    if components:
        components.store(adata)
    adata.obsm[keys.obsm] = Y
    adata.uns[keys.uns] = {
        "params": {key: _storable(x) for key, x in used.items() if x is not None},
        "kl_divergence": model.kl_divergence_,
    }
    return adata if copy else None
