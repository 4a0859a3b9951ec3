"""A query's match for the matrix that a reference was mapped by."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ._representations import default_key, in_memory, loadings_key, representation
from ._scaling import on_scale_of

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
    new = in_memory(query.X)[:, columns]
    return on_scale_of(known, var, new, query.var.iloc[columns])


def _projected(query: Any, reference: Any, known: Any, key: str) -> Match:
    """The query on the reference's components."""
    loadings = np.asarray(reference.varm[loadings_key(key)])[:, : known.shape[1]]
    is_used = loadings.any(axis=1)
    some = slice(None, None, -(-len(known) // _CHECKED_CELLS))
    # The centre isn't stored, but it is what the reference's own cells are off by.
    X = in_memory(reference.X)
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
    axes = loadings_key(key)
    if axes in query.varm and axes in reference.varm:
        return not _have_same_axes(query, reference, axes, known.shape[1])
    if not _are_principal(new):
        return False
    ours, theirs = np.sort(new[:, 0]), np.sort(known[:, 0])
    return len(ours) != len(theirs) or not np.allclose(ours, theirs)


def matched(query: Any, reference: Any, key: str | None, width: int | None) -> Match:
    key = key or default_key(reference, width)
    known = representation(reference, key, width, "The reference")
    if key == "X":
        return Match(known, _genes(query, known, reference.var))
    if key not in query.obsm and loadings_key(key) in reference.varm:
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
