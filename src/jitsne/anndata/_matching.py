"""A query's match for the matrix that a reference was mapped by."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._input.rescaling import dense, even_sample
from .._table.scanpy import Choice, Keys, params_of, present_key
from ._representations import in_memory, layer_of, mask_of, representation
from ._scaling import on_scale_of

# The reference cells on which its components are checked.
_CHECKED_CELLS = 500
# The error, as a share of the components' spread, that counts as float32's rounding.
_ROUNDING = 0.01
# Components that are centred and uncorrelated to within this come from a PCA of these
# very cells. Projected ones would be so only by chance, to about 1 / sqrt(cells).
_UNCORRELATED = 1e-4
# A query is refused if the genes that it lacks have over this share of the variance of
# what was mapped. A guess.
_MOST_MISSING = 0.25


class Match(NamedTuple):
    """The reference's matrix, and the query's with the same columns."""

    known: Any
    new: Any
    # The genes of both, if the query was projected. Projecting drops just what the
    # reference doesn't have, so novelty must be judged before it.
    genes: tuple[Any, Any] | None = None


def _shared(query: Any, names: Any, variances: Any) -> tuple[Any, Any]:
    """Which of these genes the query has, and where. It must have enough of them."""
    if query.var_names.equals(names):
        return slice(None), slice(None)
    if not (query.var_names.is_unique and names.is_unique):
        raise ValueError(
            "Some genes have the same name, so they can't be matched. Call "
            "var_names_make_unique() on the query and on the reference."
        )
    columns = query.var_names.get_indexer(names)
    if not (is_missing := columns < 0).any():
        return slice(None), columns
    share = variances[is_missing].sum() / (variances.sum() or 1)
    lack = (
        f"The query lacks {is_missing.sum():,} of the {len(names):,} genes in use, "
        f"such as {list(names[is_missing][:3])}, with {share:.0%} of the variance."
    )
    if share > _MOST_MISSING or is_missing.all():
        raise ValueError(
            f"{lack} Its own begin with {list(query.var_names[:3])}. Name the genes "
            "alike, or map the reference again on the genes that both have."
        )
    warnings.warn(f"{lack} Both are compared on the others.", stacklevel=6)
    return ~is_missing, columns[~is_missing]


def _genes(
    query: Any, layer: str | None, known: Any, var: Any, variances: Any
) -> tuple[Any, Any, Any]:
    """Which of the reference's genes `known` both have, and those of each."""
    shared, columns = _shared(query, var.index, variances)
    known, new = known[:, shared], in_memory(layer_of(query, layer, "The query"))
    new = on_scale_of(known, var[shared], new[:, columns], query.var.iloc[columns])
    return shared, known, new


def _of_genes(query: Any, reference: Any, choice: Choice) -> Match:
    mask = (
        slice(None) if choice.mask_var is None else mask_of(reference, choice.mask_var)
    )
    known = in_memory(layer_of(reference, choice.layer, "The reference"))[:, mask]
    variances = dense(even_sample(known, _CHECKED_CELLS)).var(axis=0, dtype=float)
    return Match(
        *_genes(query, choice.layer, known, reference.var[mask], variances)[1:]
    )


def _centre(X: Any, loadings: Any, known: Any, key: str) -> Any:
    """It isn't stored, but it is what the reference's own cells are off by."""
    some = slice(None, None, -(-len(known) // _CHECKED_CELLS))
    offsets = X[some] @ loadings - known[some]
    if offsets.std(axis=0).max() > _ROUNDING * known.std(axis=0).max():
        raise ValueError(
            f"The reference's X has changed since its {key} was computed, so the query "
            f"can't be projected in the same way. Compute {key} and the map again, or "
            f"give the query an {key} on the same components."
        )
    return offsets.mean(axis=0)


def _projected(
    query: Any, reference: Any, known: Any, keys: Keys, layer: str | None
) -> Match:
    """The query on the reference's components.

    The genes that it lacks are taken out of the reference's components too, so that
    neither is shifted against the other.
    """
    loadings = np.asarray(reference.varm[keys.varm])[:, : known.shape[1]]
    X, is_used = in_memory(layer_of(reference, layer, "The reference")), loadings.any(1)
    centre = _centre(X, loadings, known, keys.obsm)
    X, loadings = X[:, is_used], loadings[is_used]
    variances = np.square(loadings) @ known.var(axis=0, dtype=float)
    shared, used, genes = _genes(query, layer, X, reference.var[is_used], variances)
    if used.shape != X.shape:
        known = used @ loadings[shared] - centre
    return Match(known, genes @ loadings[shared] - centre, (used, genes))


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
    axes = Keys.of(key).varm
    if axes in query.varm and axes in reference.varm:
        return not _have_same_axes(query, reference, axes, known.shape[1])
    if not _are_principal(new):
        return False
    ours, theirs = np.sort(new[:, 0]), np.sort(known[:, 0])
    return len(ours) != len(theirs) or not np.allclose(ours, theirs)


def matched(query: Any, reference: Any, choice: Choice) -> Match:
    key = choice.use_rep or present_key(reference.obsm, "pca") or "X_pca"
    if key == "X" and key not in reference.obsm:
        return _of_genes(query, reference, choice)
    known = representation(reference, key, choice.n_pcs, "The reference")
    keys = Keys.of(key)
    made_by = params_of(reference.uns, keys.uns)
    if key not in query.obsm and "obsm" in made_by:  # It is a PCA of that matrix.
        old, new, _ = matched(query, reference, Choice(made_by["obsm"]))
        axes = np.asarray(reference.uns[keys.uns]["components"])[:, : known.shape[1]]
        centre = _centre(
            representation(reference, made_by["obsm"], None), axes, known, key
        )
        return Match(old @ axes - centre, new @ axes - centre)
    if key not in query.obsm and keys.varm in reference.varm:
        layer = made_by.get("layer") or choice.layer
        return _projected(query, reference, known, keys, layer)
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
