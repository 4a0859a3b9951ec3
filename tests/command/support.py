import csv

import anndata
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from jitsne._table.cells import texts_of


def written(source):
    """The texts that the CSV gets, by column."""
    return {column.name: texts_of(column.cells) for column in source.table.written}


def labels_of(column):
    """Each row's text in the legend."""
    distinct, codes = column.named_labels
    return [distinct[code] if code >= 0 else None for code in codes]


def purity(X, groups, k=10):
    """The share of each row's k nearest that are of its own group."""
    near = NearestNeighbors(n_neighbors=k).fit(X).kneighbors(return_distance=False)
    return (groups[near] == groups[:, None]).mean()


def rows_of(path, separator=","):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


def write_cells(path, X, obs=None, genes=None, raw=False, **parts):
    """An .h5ad file. With `raw`, the last gene is only there."""
    with pd.option_context("future.infer_string", False):
        if obs is not None:
            obs = obs.astype(
                dict.fromkeys(obs.select_dtypes(["string", object]), object)
            )
            obs.index = pd.Index(list(map(str, obs.index)), name=obs.index.name)
        var = None if genes is None else pd.DataFrame(index=genes)
        cells = anndata.AnnData(X, obs, var, **parts)
        if raw:
            cells.raw = cells
            cells = cells[:, :-1].copy()
        cells.write_h5ad(path)
