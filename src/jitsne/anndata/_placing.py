"""`place`: new cells in a reference's map, with their labels and novelty."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._estimator import TSNE
from .._estimator.parameters import Parameters
from .._fitted import VOTERS, FittedMap, RowIndex, familiarity, votes
from .._input import checked_init, checked_input, checked_queries
from .._neighbors import Distinct
from .._pipeline import SHORT_LIST
from .._runtime.threads import Threads, start_threads
from .._table.scanpy import Choice, Keys, params_of, present_key
from ._matching import matched
from ._representations import check_type, missing_key, refuse_components_of_genes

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


def _choice(
    used: Mapping[str, Any], n_genes: int, use_rep: str | None, n_pcs: int | None
) -> Choice:
    """The matrix that the map's record names, unless the user has named another."""
    refuse_components_of_genes(use_rep, n_pcs)
    made_of = Choice.recorded(used, n_genes)
    if use_rep is None and n_pcs == 0:
        use_rep = "X"
    if use_rep is None:
        return made_of._replace(n_pcs=n_pcs or made_of.n_pcs)
    return (made_of if use_rep == made_of.use_rep else Choice(use_rep))._replace(
        n_pcs=n_pcs
    )


def _reference_map(
    X: Any, Y: Any, used: Mapping[str, Any], threads: Threads
) -> FittedMap:
    """The map Y of the rows X. `used` has the parameters that made it."""
    is_exact = used.get("method") == "exact"
    # A record that names no objective is scanpy's.
    given = {name: used[name] for name in _PLACING if name in used}
    given = {"objective": "kl", "method": "exact" if is_exact else "auto"} | given
    model = TSNE(Y.shape[1], init="random", **given)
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
    data, copies = Distinct.of(checked_input(known), threads)
    k = min(SHORT_LIST, data.n_rows)
    index = RowIndex(data.values, copies, data.metric, "auto", k)
    return familiarity(index, checked_queries(new, data.metric), threads)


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

    Genes are matched by name. Those that the query lacks are left out of both, with a
    warning, unless they have over a quarter of the variance. A query without the
    reference's components is projected on them, so normalise its `X` as the reference's
    was. A scaling of its own by scanpy is undone, and the reference's applied. Batches
    aren't corrected. If the map or its components are of a layer, the query needs that
    layer too.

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
    keys = Keys.of(key or present_key(reference.obsm, "tsne") or "X_tsne")
    map_key = keys.obsm
    # `key_added="X_tsne"` is that key in `uns` too.
    used = params_of(reference.uns, map_key if map_key in reference.uns else keys.uns)
    if map_key not in reference.obsm:
        raise ValueError(
            f"The reference has no map in obsm[{map_key!r}]. Run jitsne.anndata.tsne "
            "on it, or pass the map's key."
        )
    if labels is not None and labels not in reference.obs:
        raise missing_key(labels, "The reference's obs", reference.obs)
    n_genes = 0 if reference.X is None else reference.n_vars
    known, new, genes = matched(
        query, reference, _choice(used, n_genes, use_rep, n_pcs)
    )
    Y = np.asarray(reference.obsm[map_key])
    columns: dict[str, Any] = {}
    with start_threads(n_jobs) as threads:
        fitted = _reference_map(known, Y, used, threads)
        cells = checked_queries(new, fitted.index.metric)
        places = fitted.place(cells, threads)
        if labels is not None:
            given = pd.Categorical(reference.obs[labels])
            codes, shares = votes(fitted.index, cells, given.codes.astype(int), threads)
            predicted = pd.Categorical.from_codes(codes, dtype=given.dtype)
            columns |= {
                f"{labels}_predicted": predicted,
                f"{labels}_confidence": shares,
            }
        if genes is None:
            columns["novelty"] = 1 - fitted.score(cells, threads)
        else:
            columns["novelty"] = 1 - _familiarity_of_genes(*genes, threads)
    if len(places) >= VOTERS and np.median(columns["novelty"]) > 0.99:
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
