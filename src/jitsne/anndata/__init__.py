"""Maps of single-cell data in AnnData objects, in the way of scanpy's tools."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._affinities.perplexity import conditional_probabilities
from .._estimator import TSNE, refuse_lasting
from .._estimator.parameters import Parameters
from .._fitted import FittedMap, RowIndex, batches_of, familiarity
from .._input import Input, checked_init, checked_input, checked_queries
from .._neighbors import Distinct
from .._pipeline import SHORT_LIST
from .._runtime.extras import needing_extra
from .._runtime.threads import Threads, start_threads
from ._matching import matched
from ._representations import (
    chosen,
    chosen_genes,
    missing_key,
    refuse_components_of_genes,
    representation,
    with_genes,
)

with needing_extra("explore", "jitsne.anndata"):
    import pandas as pd
    from anndata import AnnData

__all__ = ["place", "tsne"]

# The reference cells that vote on a label, and how many count in effect. Guesses.
_VOTERS, _VOTING_PERPLEXITY = 30, 10.0
# The metrics of scanpy's graphs that need no parameters. They serve `place`.
_GRAPH_METRICS = ("cosine", "correlation", "manhattan", "cityblock", "l1")
# The parameters of a map that also decide where a new cell belongs in it.
_PLACING = (
    "metric",
    "metric_params",
    "neighbors",
    "objective",
    "compactness",
    "exaggeration",
    "dof",
)


def _keys(key: str | None) -> tuple[str, str]:
    """Where scanpy keeps a map in `obsm`, and its parameters in `uns`."""
    return ("X_tsne", "tsne") if key is None else (key, key)


def _check_type(adata: Any, name: str) -> None:
    if not isinstance(adata, AnnData):
        raise TypeError(
            f"{name} is a {type(adata).__name__}. Pass an AnnData, or use jitsne.TSNE."
        )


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
    _check_type(adata, "adata")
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
    map_key, record_key = _keys(key_added)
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


def _votes(
    fitted: FittedMap, new: Input, labels: Any, threads: Threads
) -> tuple[Any, Any]:
    """The label with most weight among each cell's neighbours, and its share."""
    known = pd.Categorical(labels)
    winners, shares = [], []
    for near in fitted.nearest(new, _VOTERS, threads):
        weights, _ = conditional_probabilities(near.distances, (_VOTING_PERPLEXITY,))
        codes = known.codes[near.indices]
        support = np.column_stack(
            [(weights * (codes == code[:, None])).sum(axis=1) for code in codes.T]
        )
        support[codes < 0] = 0  # A cell without a label has no vote.
        winners.append(codes[np.arange(len(codes)), support.argmax(axis=1)])
        shares.append(support.max(axis=1).clip(max=1))
    predicted = pd.Categorical.from_codes(np.concatenate(winners), dtype=known.dtype)
    return predicted, np.concatenate(shares)


def _reference_map(
    X: Any, Y: Any, used: Mapping[str, Any], threads: Threads
) -> FittedMap:
    """The map Y of the rows X. `used` has the parameters that made it."""
    is_exact = used.get("method") == "exact"
    model = TSNE(
        Y.shape[1],
        init="random",
        method="exact" if is_exact else "auto",
        **{name: used[name] for name in _PLACING if name in used},
    )
    if model.objective != "bce":  # Earlier versions took it, to no effect.
        model.compactness = 0.0
    if model.objective == "sne":
        model.dof = None
    model.neighbors = "exact" if model.neighbors == "exact" else "auto"
    chosen = Parameters.checked(model.get_params())
    data = checked_input(X, chosen.metric, chosen.metric_params, may_estimate=is_exact)
    points = checked_init(Y, Y.shape, "The reference's map")
    kernel = chosen.objective_for(len(Y)), float(chosen.exaggeration)
    return FittedMap.of_coordinates(points, data, chosen.neighbors, *kernel, threads)


def _familiarity_of_genes(known: Any, new: Any, threads: Threads) -> Any:
    data = Distinct.of(checked_input(known), threads).data
    index = RowIndex(data.values, data.metric, "auto", min(SHORT_LIST, data.n_rows))
    return familiarity(index, batches_of(checked_queries(new, data.metric)), threads)


def place(
    query: AnnData,
    reference: AnnData,
    labels: str | None = None,
    *,
    key: str | None = None,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Place new cells in a reference's map, which doesn't move, and label them.

    It writes their places to the query's ``obsm["X_tsne"]``, and three columns to its
    `obs`, all from neighbours in the data and not in the map:

    - ``LABELS_predicted``, the label that most of the nearest reference cells have;
    - ``LABELS_confidence``, that label's share of them, from 0 to 1;
    - ``novelty``, from 0 to 1. One familiar cell in twenty is above 0.95.

    Genes are matched by name. A query without "X_pca" is projected on the reference's
    components, so normalise its `X` as the reference's was. A scaling of its own by
    scanpy is undone, and the reference's applied. Batches aren't corrected. If the map
    is of a layer, the query needs that layer too.

    Parameters
    ----------
    query : anndata.AnnData
        The new cells.
    reference : anndata.AnnData
        Cells with a map, from `tsne` or from scanpy. It isn't changed.
    labels : str, optional
        The column of the reference's `obs` to transfer.
    key : str, optional
        The `key_added` of the reference's map.
    use_rep, n_pcs
        As in `tsne`. The defaults are those that made the map.
    n_jobs : int, optional
        As in `jitsne.TSNE`.
    copy : bool, default=False
        Write to a copy of the query, and return it.

    Returns
    -------
    anndata.AnnData with ``copy=True``, and otherwise None
    """
    _check_type(query, "query")
    _check_type(reference, "reference")
    map_key, record_key = _keys(key)
    if map_key not in reference.obsm:
        raise ValueError(
            f"The reference has no map in obsm[{map_key!r}]. Run jitsne.anndata.tsne "
            "on it, or pass the map's key."
        )
    if labels is not None and labels not in reference.obs:
        raise missing_key(labels, "The reference's obs", reference.obs)
    refuse_components_of_genes(use_rep, n_pcs)
    used = reference.uns.get(record_key, {}).get("params", {})
    if use_rep is None:
        use_rep, n_pcs = (
            used.get("use_rep"),
            used.get("n_pcs") if n_pcs is None else n_pcs,
        )
    layer = used.get("layer") if use_rep == used.get("use_rep") else None
    mask = used.get("mask_var") if use_rep == used.get("use_rep") == "X" else None
    known, new, genes = matched(
        with_genes(query, layer, None, "The query"),
        with_genes(reference, layer, mask, "The reference"),
        use_rep,
        n_pcs,
    )
    Y = np.asarray(reference.obsm[map_key])
    columns = {}
    with start_threads(n_jobs) as threads:
        fitted = _reference_map(known, Y, used, threads)
        cells = checked_queries(new, fitted.index.metric)
        places = fitted.place(cells, threads)
        if labels is not None:
            votes = _votes(fitted, cells, reference.obs[labels], threads)
            columns[f"{labels}_predicted"], columns[f"{labels}_confidence"] = votes
        if genes is None:
            columns["novelty"] = 1 - fitted.score(cells, threads)
        else:
            columns["novelty"] = 1 - _familiarity_of_genes(*genes, threads)
    if len(places) >= _VOTERS and np.median(columns["novelty"]) > 0.99:
        warnings.warn(
            "Most of the query's cells are unlike any in the reference. Check that "
            "both were normalised, scaled and corrected for batches alike.",
            stacklevel=2,
        )
    query = query.copy() if copy else query
    query.obsm[map_key] = places
    for name, values in columns.items():
        query.obs[name] = values
    if f"{labels}_colors" in reference.uns:
        query.uns[f"{labels}_predicted_colors"] = np.array(
            reference.uns[f"{labels}_colors"]
        )
    return query if copy else None
