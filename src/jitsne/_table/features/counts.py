"""From raw counts to components, by the usual steps (Luecken and Theis, 2019)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from ..._input.rescaling import dense

# As in scanpy's and Seurat's tutorials.
_VARIABLE_GENES, _BINS, _COMPONENTS = 2000, 20, 50
# A matrix of fewer genes is a panel of markers, whose totals say little. A guess.
_FEWEST_GENES = 20


def are_counts(X: Any) -> bool:
    values = X.data if sparse.issparse(X) else X.ravel()
    some = values[:: len(values) // 1_000_000 + 1]
    is_whole = ((some >= 0) & (some % 1 == 0)).all()
    return bool(X.shape[1] >= _FEWEST_GENES and is_whole and some.max(initial=0) > 1)


def _matrix(X: Any, title: str) -> Any:
    X = sparse.csr_matrix(X, dtype=np.float32, copy=True)
    X.data[np.isnan(X.data)] = 0
    if X.data.min(initial=0) < 0:
        raise ValueError(
            f"{title} has negative values, so it holds no counts. Drop --counts."
        )
    return X


def _scaled_to(total: float, X: Any) -> Any:
    sums = np.ravel(X.sum(axis=1))
    X.data *= (total / np.where(sums > 0, sums, 1)).repeat(np.diff(X.indptr))
    return X


def _variable_genes(X: Any) -> Any:
    """Those that vary most among the genes of their mean (Satija and others, 2015)."""
    means, variances = mean_variance_axis(X, axis=0)
    genes = np.flatnonzero(variances > 0)
    if len(genes) <= _VARIABLE_GENES:
        return genes
    levels, dispersions = (
        np.log1p(means[genes]),
        np.log(variances[genes] / means[genes]),
    )
    bins = np.digitize(levels, np.histogram_bin_edges(levels, _BINS)[1:-1])
    scores = np.ones(len(genes))  # A gene that is alone in its bin counts as variable.
    for members in (np.flatnonzero(bins == each) for each in np.unique(bins)):
        if spread := dispersions[members].std():
            scores[members] = (
                dispersions[members] - dispersions[members].mean()
            ) / spread
    return np.sort(genes[np.argsort(-scores, kind="stable")[:_VARIABLE_GENES]])


def counts_model(X: Any, title: str) -> tuple[Any, Callable[[Any], Any], str]:
    """The components, the function that gives those of new rows, and its steps."""
    X = _matrix(X, title)
    sums = np.ravel(X.sum(axis=1))
    total = float(np.median(sums[sums > 0])) if sums.any() else 1.0
    genes = _variable_genes(X := _scaled_to(total, X))
    if not len(genes):
        raise ValueError(
            f"The rows of {title} differ only in their totals. Pass --no-counts."
        )
    logs, pca = X[:, genes].log1p(), None
    how = "normalised to their median total, as log(1 + x)"
    if min(logs.shape) > _COMPONENTS:
        from sklearn.decomposition import PCA  # Most runs needn't wait for it.

        pca = PCA(_COMPONENTS, svd_solver="arpack", random_state=0).fit(logs)
        how += f", {_COMPONENTS} components of the {len(genes):,} most variable"

    def reduced(logs: Any) -> Any:
        return np.asarray(pca.transform(logs) if pca else dense(logs), np.float32)

    def of_new(rows: Any) -> Any:
        return reduced(_scaled_to(total, _matrix(rows, title))[:, genes].log1p())

    return reduced(logs), of_new, how
