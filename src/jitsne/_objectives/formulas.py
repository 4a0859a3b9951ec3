"""Zbar, the fixed normaliser of the cross-entropy, which weighs its noise pairs."""

_TSNE_POWER = 1.3  # A finished t-SNE map has a Z of about n^this.
# A finished map has a potential of up to 0.85 Zbar, and so its true gradient.
_MOST_POTENTIAL = 1.2


def fixed_normalizer(n: int, compactness: float) -> float:
    """From about t-SNE's own Z at 0, to that of five noise pairs an edge at 1."""
    umap_like = n * (n - 1) / 5
    tsne_like = min(n**_TSNE_POWER, umap_like)
    return float(tsne_like ** (1 - compactness) * umap_like**compactness)


def bounded_normalizer(z_bar: float, potential: float) -> float:
    """Zbar, or more while the map is so small that Zbar would blow it apart."""
    return max(z_bar, potential / _MOST_POTENTIAL)
