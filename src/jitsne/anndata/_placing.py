"""`place`: new cells in a reference's map, with their labels and novelty."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._affinities.perplexity import conditional_probabilities
from .._estimator import TSNE
from .._estimator.parameters import Parameters
from .._fitted import FittedMap, RowIndex, batches_of, familiarity
from .._input import Input, checked_init, checked_input, checked_queries
from .._neighbors import Distinct
from .._pipeline import SHORT_LIST
from .._runtime.threads import Threads, start_threads
from ._matching import matched
from ._representations import (
    check_type,
    keys_of,
    missing_key,
    refuse_components_of_genes,
    with_genes,
)

# The reference cells that vote on a label, and how many count in effect. Guesses.
_VOTERS, _VOTING_PERPLEXITY = 30, 10.0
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
    check_type(query, "query")
    check_type(reference, "reference")
    map_key, record_key = keys_of(key)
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
