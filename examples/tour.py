"""A tour of t-SNE in four pictures, on the bundled digits or the MNIST test set.

docs/tour.md explains what they show.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import fetch_openml, load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler

from jitsne import TSNE, metrics, plot

SNE_ROWS = 1000  # SNE has no fast form.


def load(mnist):
    """Standardised pixels, and the digit that each image shows."""
    if mnist is None:
        pixels, digits = load_digits(return_X_y=True)
    elif mnist == "openml":
        pixels, digits = fetch_openml(
            "mnist_784", version=1, return_X_y=True, as_frame=False
        )
    else:
        with np.load(mnist) as archive:
            pixels, digits = archive["X"], archive["y"]
    test_set = slice(-10_000, None)
    return StandardScaler().fit_transform(pixels[test_set]), digits[test_set]


def compare(X, digits, maps):
    """The maps side by side, each titled with its share of neighbours kept."""
    titled = {
        f"{name}: recall {metrics.neighbor_recall(X, Y):.2f}": Y
        for name, Y in maps.items()
    }
    print(*titled, sep="\n")
    return plot.side_by_side(titled, digits)[0].figure


def methods(X, digits):
    X, digits = X[:SNE_ROWS], digits[:SNE_ROWS]
    sne = TSNE(objective="sne", method="exact", max_iter=250, random_state=0)
    maps = {
        "PCA": PCA(2, random_state=0).fit_transform(X),
        "SNE": sne.fit_transform(X),
        "t-SNE": TSNE(random_state=0).fit_transform(X),
    }
    return compare(X, digits, maps)


def perplexities(X, digits):
    maps = {
        f"perplexity {value}": TSNE(perplexity=value, random_state=0).fit_transform(X)
        for value in (10, 30)
    }
    return compare(X, digits, maps)


def cross_entropy(X, digits):
    maps = {}
    for value in (0, 0.5, 1):
        tsne = TSNE(objective="bce", compactness=value, random_state=0)
        maps[f"BCE, compactness {value}"] = tsne.fit_transform(X)
    return compare(X, digits, maps)


def guess_k(X, digits):
    """Count the map's large islands, then cluster the rows, not the map."""
    Y = TSNE(random_state=0).fit_transform(X)
    finder = HDBSCAN(min_cluster_size=len(X) // 40, min_samples=10, copy=True)
    islands = finder.fit_predict(Y)
    k = max(islands.max() + 1, 2)
    clusters = KMeans(k, n_init=4, random_state=0).fit_predict(X)
    agreement = adjusted_rand_score(digits, clusters)
    print(f"K = {k}: adjusted Rand index {agreement:.2f} against the digits")
    figure, axes = pyplot.subplots(1, 3, figsize=(15, 4.5), layout="constrained")
    found = np.where(islands < 0, np.nan, islands)
    plot.scatter(Y, found, ax=axes[0], title=f"{k} large islands", legend=False)
    plot.scatter(Y, clusters, ax=axes[1], title=f"K-means, K = {k}", legend=False)
    plot.scatter(Y, digits, ax=axes[2], title="the digits")
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--mnist", help="an .npz file with X and y, or 'openml' to download MNIST"
    )
    parser.add_argument(
        "--pictures", type=Path, default=Path(), help="a folder to write them to"
    )
    arguments = parser.parse_args()
    X, digits = load(arguments.mnist)
    arguments.pictures.mkdir(parents=True, exist_ok=True)
    for step in (methods, perplexities, cross_entropy, guess_k):
        path = arguments.pictures / f"tour-{step.__name__.replace('_', '-')}.png"
        step(X, digits).savefig(path, dpi=90)
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
