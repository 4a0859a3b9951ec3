"""Which matrix of an AnnData object is mapped, and a query's match for it."""

import difflib
import warnings
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.utils import check_scalar

from ._scaling import on_scale_of

# As in scanpy, data with more genes than this is mapped by as many components.
_COMPONENTS = 50
# The reference cells on which its components are checked.
_CHECKED_CELLS = 500
# The error, as a share of the components' spread, that counts as float32's rounding.
_ROUNDING = 0.01
# Components that are centred and uncorrelated to within this come from a PCA of these
# very cells. Projected ones would be so only by chance, to about 1 / sqrt(cells).
_UNCORRELATED = 1e-4


class Match(NamedTuple):
    """The reference's matrix, and the query's with the same columns."""

    known: Any
    new: Any
    # The genes of both, if the query was projected. Projecting drops just what the
    # reference doesn't have, so novelty must be judged before it.
    genes: tuple[Any, Any] | None = None


def missing_key(key: Any, where: str, keys: Any) -> ValueError:
    near = difflib.get_close_matches(str(key), list(map(str, keys)), 8, cutoff=0)
    remedy = f"Compute it, or pass one of {near}." if near else "Compute it first."
    return ValueError(f"{where} has no {key!r}. {remedy}")


def _in_memory(matrix: Any) -> Any:
    if matrix is None:
        raise ValueError("The AnnData has no X. Pass use_rep a key of its obsm.")
    if hasattr(matrix, "compute"):  # Dask's blocks may be sparse.
        matrix = matrix.compute()
    if hasattr(matrix, "to_memory"):
        return matrix.to_memory()
    return sparse.csr_matrix(matrix) if sparse.issparse(matrix) else np.asarray(matrix)


def _store_components(adata: Any, count: int) -> None:
    warnings.warn(
        f"There is no X_pca, so it is computed from {adata.n_vars:,} genes. To map the "
        "genes themselves, pass use_rep='X'.",
        stacklevel=4,
    )
    genes = np.asarray(adata.var.get("highly_variable", np.ones(adata.n_vars)), bool)
    X = _in_memory(adata.X)[:, genes]
    pca = PCA(min(count, min(X.shape) - 1), svd_solver="arpack", random_state=0)
    adata.obsm["X_pca"] = np.asarray(pca.fit_transform(X), np.float32)
    loadings = np.zeros((adata.n_vars, pca.n_components_))
    loadings[genes] = pca.components_.T
    adata.varm["PCs"] = loadings
    has_mask = "highly_variable" in adata.var
    adata.uns["pca"] = {
        "params": {"zero_center": True, "use_highly_variable": has_mask}
        | ({"mask_var": "highly_variable"} if has_mask else {}),
        "variance": pca.explained_variance_,
        "variance_ratio": pca.explained_variance_ratio_,
    }


def _default_key(adata: Any, n_pcs: int | None) -> str:
    has_few_genes = adata.n_vars <= _COMPONENTS and adata.X is not None
    return "X" if n_pcs == 0 or has_few_genes else "X_pca"


def refuse_components_of_genes(use_rep: str | None, n_pcs: int | None) -> None:
    if use_rep == "X" and n_pcs:
        raise ValueError("n_pcs counts components, and use_rep='X' has none. Drop one.")


def chosen(
    adata: Any, use_rep: str | None, n_pcs: int | None
) -> tuple[str, int | None]:
    """The key and the width of what scanpy would map. Missing components are stored."""
    if n_pcs is not None:
        check_scalar(n_pcs, "n_pcs", Integral, min_val=0)
    refuse_components_of_genes(use_rep, n_pcs)
    if use_rep is None:
        is_reducing = n_pcs and n_pcs < adata.n_vars
        use_rep = "X_pca" if is_reducing else _default_key(adata, n_pcs)
        if use_rep == "X_pca" and use_rep not in adata.obsm:
            _store_components(adata, n_pcs or _COMPONENTS)
            n_pcs = None
    return use_rep, n_pcs


def representation(
    adata: Any, key: str, width: int | None, who: str = "The AnnData"
) -> Any:
    if key == "X" and key not in adata.obsm:
        return _in_memory(adata.X)
    if key not in adata.obsm:
        raise missing_key(key, f"{who}'s obsm", adata.obsm)
    matrix = _in_memory(adata.obsm[key])
    if width and width > matrix.shape[1]:
        raise ValueError(
            f"{who}'s {key} has {matrix.shape[1]} components, but {width} are needed. "
            "Compute more, or pass a lower n_pcs."
        )
    return matrix[:, : width or None]


def _columns(query: Any, names: Any) -> Any:
    """Where the query has these genes."""
    if query.var_names.equals(names):
        return slice(None)
    if not (query.var_names.is_unique and names.is_unique):
        raise ValueError(
            "Some genes have the same name, so they can't be matched. Call "
            "var_names_make_unique() on the query and on the reference."
        )
    columns = query.var_names.get_indexer(names)
    if (columns < 0).any():
        raise ValueError(
            f"The query lacks {(columns < 0).sum():,} of the {len(names):,} genes "
            f"in use, such as {list(names[columns < 0][:3])}. Its own begin with "
            f"{list(query.var_names[:3])}. Name the genes alike, or map the reference "
            "again on the genes that both have."
        )
    return columns


def _genes(query: Any, known: Any, var: Any) -> Any:
    """The query's match for the reference's genes `known`, which `var` describes."""
    columns = _columns(query, var.index)
    new = _in_memory(query.X)[:, columns]
    return on_scale_of(known, var, new, query.var.iloc[columns])


def _loadings_key(key: str) -> str:
    """Where scanpy keeps, in `varm`, the axes of the components `obsm[key]`."""
    return "PCs" if key == "X_pca" else key


def _projected(query: Any, reference: Any, known: Any, key: str) -> Match:
    """The query on the reference's components."""
    loadings = np.asarray(reference.varm[_loadings_key(key)])[:, : known.shape[1]]
    is_used = loadings.any(axis=1)
    some = slice(None, None, -(-len(known) // _CHECKED_CELLS))
    # The centre isn't stored, but it is what the reference's own cells are off by.
    X = _in_memory(reference.X)
    offsets = X[some] @ loadings - known[some]
    if offsets.std(axis=0).max() > _ROUNDING * known.std(axis=0).max():
        raise ValueError(
            f"The reference's X has changed since its {key} was computed, so the query "
            f"can't be projected in the same way. Compute {key} and the map again, or "
            f"give the query an {key} on the same components."
        )
    used = X[:, is_used]
    genes = _genes(query, used, reference.var[is_used])
    new = genes @ loadings[is_used] - offsets.mean(axis=0)
    return Match(known, new, (used, genes))


def _have_same_axes(query: Any, reference: Any, key: str, width: int) -> bool:
    _, *shared = np.intersect1d(
        np.asarray(query.var_names, str),
        np.asarray(reference.var_names, str),
        return_indices=True,
    )
    own, wanted = (
        np.asarray(adata.varm[key])[genes, :width]
        for adata, genes in zip((query, reference), shared, strict=True)
    )
    return (
        own.size > 0
        and own.shape == wanted.shape
        and np.allclose(own, wanted, atol=1e-4)
    )


def _are_principal(scores: Any) -> bool:
    """Whether these are the principal components of their own rows."""
    if sparse.issparse(scores) or min(scores.shape) < 2:
        return False
    leading = np.asarray(scores[:, : min(len(scores) - 1, 5)], np.float64)
    # Uncentred products also show a mean that isn't 0, beside a column of ones.
    leading = np.c_[leading, np.ones(len(leading))]
    products = leading.T @ leading
    lengths = np.sqrt(products.diagonal())
    return bool(
        (abs(np.triu(products, 1)) <= _UNCORRELATED * np.outer(lengths, lengths)).all()
        and lengths.all()
    )


def _has_own_pca(query: Any, reference: Any, key: str, new: Any, known: Any) -> bool:
    axes = _loadings_key(key)
    if axes in query.varm and axes in reference.varm:
        return not _have_same_axes(query, reference, axes, known.shape[1])
    if not _are_principal(new):
        return False
    ours, theirs = np.sort(new[:, 0]), np.sort(known[:, 0])
    return len(ours) != len(theirs) or not np.allclose(ours, theirs)


def matched(query: Any, reference: Any, key: str | None, width: int | None) -> Match:
    key = key or _default_key(reference, width)
    known = representation(reference, key, width, "The reference")
    if key == "X":
        return Match(known, _genes(query, known, reference.var))
    if key not in query.obsm and _loadings_key(key) in reference.varm:
        return _projected(query, reference, known, key)
    new = representation(query, key, None, "The query")
    if _has_own_pca(query, reference, key, new[:, : known.shape[1]], known):
        raise ValueError(
            f"The query's {key} comes from a PCA of its own, whose components are not "
            f"the reference's. Run del query.obsm[{key!r}], and the query is projected "
            "on the reference's."
        )
    if new.shape[1] not in (known.shape[1], reference.obsm[key].shape[1]):
        raise ValueError(
            f"The query's {key} has {new.shape[1]} components, and the reference's "
            f"{reference.obsm[key].shape[1]}. Compute both with one model."
        )
    return Match(known, new[:, : known.shape[1]])
