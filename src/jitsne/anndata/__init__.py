"""Maps of single-cell data in AnnData objects, in the way of scanpy's tools."""

from .._runtime.extras import needing_extra

with needing_extra("explore", "jitsne.anndata"):
    from ._mapping import tsne
    from ._placing import place

__all__ = ["place", "tsne"]
