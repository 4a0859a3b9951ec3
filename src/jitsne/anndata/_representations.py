"""Which matrix of an AnnData object is mapped."""

import difflib
import warnings
from numbers import Integral
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.utils import check_scalar

# As in scanpy, data with more genes than this is mapped by as many components.
_COMPONENTS = 50


def keys_of(key: str | None) -> tuple[str, str]:
    """Where scanpy keeps a map in `obsm`, and its parameters in `uns`."""
    return ("X_tsne", "tsne") if key is None else (key, key)


def check_type(adata: Any, name: str) -> None:
    if not isinstance(adata, AnnData):
        raise TypeError(
            f"{name} is a {type(adata).__name__}. Pass an AnnData, or use jitsne.TSNE."
        )


def missing_key(key: Any, where: str, keys: Any) -> ValueError:
    near = difflib.get_close_matches(str(key), list(map(str, keys)), 8, cutoff=0)
    remedy = f"Compute it, or pass one of {near}." if near else "Compute it first."
    return ValueError(f"{where} has no {key!r}. {remedy}")


def in_memory(matrix: Any) -> Any:
    if matrix is None:
        raise ValueError("The AnnData has no X. Pass use_rep a key of its obsm.")
    if hasattr(matrix, "compute"):  # Dask's blocks may be sparse.
        matrix = matrix.compute()
    if hasattr(matrix, "to_memory"):
        return matrix.to_memory()
    return sparse.csr_matrix(matrix) if sparse.issparse(matrix) else np.asarray(matrix)


def _store_components(
    adata: Any, key: str, X: Any, genes: Any, count: int
) -> dict[str, Any]:
    """Those of the columns `genes` of X. It returns their variances."""
    X = in_memory(X)[:, genes]
    pca = PCA(min(count, min(X.shape) - 1), svd_solver="arpack", random_state=0)
    adata.obsm[key] = np.asarray(pca.fit_transform(X), np.float32)
    loadings = np.zeros((adata.n_vars, pca.n_components_))
    loadings[genes] = pca.components_.T
    adata.varm[loadings_key(key)] = loadings
    return {
        "variance": pca.explained_variance_,
        "variance_ratio": pca.explained_variance_ratio_,
    }


def _variable_genes(adata: Any) -> Any:
    return np.asarray(adata.var.get("highly_variable", np.ones(adata.n_vars)), bool)


def _store_default_components(adata: Any, count: int) -> None:
    warnings.warn(
        f"There is no X_pca, so it is computed from {adata.n_vars:,} genes. To map the "
        "genes themselves, pass use_rep='X'.",
        stacklevel=4,
    )
    found = _store_components(adata, "X_pca", adata.X, _variable_genes(adata), count)
    has_mask = "highly_variable" in adata.var
    adata.uns["pca"] = found | {
        "params": {"zero_center": True, "use_highly_variable": has_mask}
        | ({"mask_var": "highly_variable"} if has_mask else {})
    }


def _layer(adata: Any, layer: str | None, who: str = "The AnnData") -> Any:
    if layer is not None and layer not in adata.layers:
        raise missing_key(layer, f"{who}'s layers", filter(None, adata.layers))
    return adata.X if layer is None else adata.layers[layer]


def _mask(adata: Any, mask_var: Any) -> Any:
    if isinstance(mask_var, str) and mask_var not in adata.var:
        raise missing_key(mask_var, "The AnnData's var", adata.var)
    mask = np.asarray(adata.var[mask_var] if isinstance(mask_var, str) else mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,) or not mask.any():
        raise ValueError(
            f"mask_var must hold True or False for each of the {adata.n_vars:,} genes, "
            "and some True. Pass such an array, or the name of such a column of var."
        )
    return mask


def with_genes(adata: Any, layer: str | None, mask_var: Any, who: str) -> Any:
    """The same cells, whose X is these genes of this layer. `adata` isn't changed."""
    if layer is None and mask_var is None:
        return adata
    parts = {"var": adata.var, "obsm": dict(adata.obsm), "varm": dict(adata.varm)}
    other = type(adata)(in_memory(_layer(adata, layer, who)), **parts)
    return other if mask_var is None else other[:, _mask(adata, mask_var)]


def chosen_genes(
    adata: Any,
    use_rep: str | None,
    n_pcs: int | None,
    layer: str | None,
    mask_var: Any,
    key: str,
) -> tuple[str, Any]:
    """The key and the matrix for a layer or a mask. Its components are stored at `key`.

    Any X_pca is of other genes, for all that we know, so it is neither used nor lost.
    """
    if use_rep not in (None, "X"):
        raise ValueError(
            f"layer and mask_var choose genes, and use_rep={use_rep!r} has none. Drop "
            "use_rep, or pass them to scanpy.pp.pca."
        )
    _check_count(use_rep, n_pcs)
    part = with_genes(adata, layer, mask_var, "The AnnData")
    if (use_rep or default_key(part, n_pcs, may_reduce=True)) == "X":
        return "X", in_memory(part.X)
    genes = _variable_genes(adata) if mask_var is None else _mask(adata, mask_var)
    _store_components(adata, key, _layer(adata, layer), genes, n_pcs or _COMPONENTS)
    return key, adata.obsm[key]


def default_key(adata: Any, n_pcs: int | None, may_reduce: bool = False) -> str:
    if may_reduce and n_pcs and n_pcs < adata.n_vars:
        return "X_pca"
    has_few_genes = adata.n_vars <= _COMPONENTS and adata.X is not None
    return "X" if n_pcs == 0 or has_few_genes else "X_pca"


def refuse_components_of_genes(use_rep: str | None, n_pcs: int | None) -> None:
    if use_rep == "X" and n_pcs:
        raise ValueError("n_pcs counts components, and use_rep='X' has none. Drop one.")


def _check_count(use_rep: str | None, n_pcs: int | None) -> None:
    if n_pcs is not None:
        check_scalar(n_pcs, "n_pcs", Integral, min_val=0)
    refuse_components_of_genes(use_rep, n_pcs)


def chosen(
    adata: Any, use_rep: str | None, n_pcs: int | None
) -> tuple[str, int | None]:
    """The key and the width of what scanpy would map. Missing components are stored."""
    _check_count(use_rep, n_pcs)
    if use_rep is None:
        use_rep = default_key(adata, n_pcs, may_reduce=True)
        if use_rep == "X_pca" and use_rep not in adata.obsm:
            _store_default_components(adata, n_pcs or _COMPONENTS)
            n_pcs = None
    return use_rep, n_pcs


def representation(
    adata: Any, key: str, width: int | None, who: str = "The AnnData"
) -> Any:
    if key == "X" and key not in adata.obsm:
        return in_memory(adata.X)
    if key not in adata.obsm:
        raise missing_key(key, f"{who}'s obsm", adata.obsm)
    matrix = in_memory(adata.obsm[key])
    if width and width > matrix.shape[1]:
        raise ValueError(
            f"{who}'s {key} has {matrix.shape[1]} components, but {width} are needed. "
            "Compute more, or pass a lower n_pcs."
        )
    return matrix[:, : width or None]


def loadings_key(key: str) -> str:
    """Where scanpy keeps, in `varm`, the axes of the components `obsm[key]`."""
    return "PCs" if key == "X_pca" else key
