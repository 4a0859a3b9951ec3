"""Which matrix of an AnnData object is mapped."""

import difflib
import warnings
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.utils import check_scalar

from .._table.scanpy import COMPONENTS, Choice, Keys, params_of, present_key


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


def layer_of(adata: Any, layer: str | None, who: str = "The AnnData") -> Any:
    if layer is not None and layer not in adata.layers:
        raise missing_key(layer, f"{who}'s layers", filter(None, adata.layers))
    return adata.X if layer is None else adata.layers[layer]


def mask_of(adata: Any, mask_var: Any) -> Any:
    if isinstance(mask_var, str) and mask_var not in adata.var:
        raise missing_key(mask_var, "The AnnData's var", adata.var)
    mask = np.asarray(adata.var[mask_var] if isinstance(mask_var, str) else mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,) or not mask.any():
        raise ValueError(
            f"mask_var must hold True or False for each of the {adata.n_vars:,} genes, "
            "and some True. Pass such an array, or the name of such a column of var."
        )
    return mask


class Components(NamedTuple):
    """A PCA that a map needed, and the keys under which it is to be stored."""

    keys: Keys
    scores: Any
    loadings: Any
    record: dict[str, Any]

    @classmethod
    def of(cls, adata: Any, choice: Choice, keys: Keys) -> "Components":
        mask = choice.mask_var
        genes: Any
        if mask is None and "highly_variable" in adata.var:
            mask, genes = (
                "highly_variable",
                np.asarray(adata.var["highly_variable"], bool),
            )
        else:
            genes = slice(None) if mask is None else mask_of(adata, mask)
        X = in_memory(layer_of(adata, choice.layer))[:, genes]
        count = min(choice.n_pcs or COMPONENTS, min(X.shape) - 1)
        pca = PCA(count, svd_solver="arpack", random_state=0)
        scores = np.asarray(pca.fit_transform(X), np.float32)
        loadings = np.zeros((adata.n_vars, count))
        loadings[genes] = pca.components_.T
        is_variable = isinstance(mask, str) and mask == "highly_variable"
        params = {"zero_center": True, "use_highly_variable": is_variable}
        mask = mask if mask is None or isinstance(mask, str) else genes
        record = {
            "params": params | Choice(layer=choice.layer, mask_var=mask).params,
            "variance": pca.explained_variance_,
            "variance_ratio": pca.explained_variance_ratio_,
        }
        return cls(keys, scores, loadings, record)

    def store(self, adata: Any) -> None:
        adata.obsm[self.keys.obsm] = self.scores
        adata.varm[self.keys.varm] = self.loadings
        adata.uns[self.keys.uns] = self.record


def refuse_components_of_genes(use_rep: str | None, n_pcs: int | None) -> None:
    if use_rep == "X" and n_pcs:
        raise ValueError("n_pcs counts components, and use_rep='X' has none. Drop one.")


def check_choice(choice: Choice) -> None:
    if choice.n_pcs is not None:
        check_scalar(choice.n_pcs, "n_pcs", Integral, min_val=0)
    refuse_components_of_genes(choice.use_rep, choice.n_pcs)
    if choice.has_genes and choice.use_rep not in (None, "X"):
        raise ValueError(
            f"layer and mask_var choose genes, and use_rep={choice.use_rep!r} has "
            "none. Drop use_rep, or pass them to scanpy.pp.pca."
        )


def behind_graph(adata: Any, key: str, n_pcs: int | None, map_key: str) -> Choice:
    """The matrix that this graph came from. The user's `n_pcs` overrules its own."""
    n_genes = 0 if adata.X is None else adata.n_vars
    found = Choice.recorded(params_of(adata.uns, key), n_genes)
    if n_pcs == 0 or found.use_rep == map_key:
        return Choice(n_pcs=n_pcs, layer=found.layer)
    if found.use_rep in ("X_pca", "pca") and found.use_rep not in adata.obsm:
        found = found._replace(use_rep=None)  # The default computes them again.
    is_gone = found.use_rep not in (None, "X", *adata.obsm)
    if is_gone or found.layer not in (None, *adata.layers):
        raise ValueError(
            f"The graph {key!r} came from {found.layer or found.use_rep!r}, which the "
            "AnnData no longer has. Restore it, or name another matrix with use_rep."
        )
    if n_pcs is not None:
        use_rep = None if found.use_rep == "X" else found.use_rep
        return found._replace(use_rep=use_rep, n_pcs=n_pcs)
    stored = adata.obsm.get(found.use_rep or present_key(adata.obsm, "pca"))
    if found.n_pcs and stored is not None:  # They may have been computed again since.
        return found._replace(n_pcs=min(found.n_pcs, stored.shape[1]))
    return found


def chosen(
    adata: Any, choice: Choice, map_key: str
) -> tuple[Choice, Any, Components | None]:
    """The choice in full, its matrix, and the components that were computed for it."""
    use_rep, n_pcs, layer, mask_var = choice
    if use_rep not in (None, "X"):
        X = representation(adata, use_rep, n_pcs)
        return Choice(use_rep, X.shape[1]), X, None
    genes = slice(None) if mask_var is None else mask_of(adata, mask_var)
    n_genes, matrix = len(adata.var_names[genes]), layer_of(adata, layer)
    are_few = matrix is not None and n_genes <= min(n_pcs or COMPONENTS, COMPONENTS)
    if use_rep == "X" or n_pcs == 0 or are_few:
        X = in_memory(matrix) if choice.has_genes else representation(adata, "X", None)
        return (
            Choice("X", None, layer, mask_var),
            X if mask_var is None else X[:, genes],
            None,
        )
    # Any stored components are of other genes, for all that we know.
    if not choice.has_genes and (key := present_key(adata.obsm, "pca")):
        return chosen(adata, Choice(key, n_pcs), map_key)
    keys = Keys.to_write("pca")
    if choice.has_genes or keys.uns in adata.uns or keys.varm in adata.varm:
        keys = Keys.of(f"{map_key}_pca")
    components = Components.of(adata, choice, keys)
    if not choice.has_genes:
        warnings.warn(
            f"There is no X_pca, so {keys.obsm} is computed from {adata.n_vars:,} "
            "genes. To map the genes themselves, pass use_rep='X'.",
            stacklevel=3,
        )
    X = components.scores
    return Choice(keys.obsm, X.shape[1], layer, mask_var), X, components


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
