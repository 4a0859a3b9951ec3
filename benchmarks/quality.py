"""Map quality, measured the same way for every tool."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.neighbors import KNeighborsClassifier

from jitsne import metrics, neighbor_graph


class Quality(NamedTuple):
    kl: float
    recall: float
    global_correlation: float

    @classmethod
    def of(cls, X, Y, perplexity: float = 30.0) -> "Quality":
        return cls(
            metrics.kl_divergence(X, Y, perplexity=perplexity),
            metrics.neighbor_recall(X, Y),
            metrics.global_correlation(X, Y),
        )

    def shortfalls(self, peer: "Quality", dimensions: int) -> list[str]:
        """The measures on which this map is worse than the peer's, beyond noise.

        In 3-D, scikit-learn's gradient trades a higher KL for a higher recall.
        """
        kl_margin, recall_margin = (1.0, 0.015) if dimensions == 3 else (1.01, 0.005)
        is_worse = {
            "KL": self.kl > kl_margin * peer.kl,
            "recall": self.recall < peer.recall - recall_margin,
            "global": self.global_correlation < peer.global_correlation - 0.03,
        }
        return [name for name, worse in is_worse.items() if worse]

    def cells(self) -> list[str]:
        return [f"{value:.3f}" for value in self]


class Exceptions(NamedTuple):
    """What a reader would take for a finding, and what no mean score shows."""

    strays: int
    farthest: float
    is_torn: bool

    @classmethod
    def of(cls, Y, true, labels=None) -> "Exceptions":
        """`true` is from `true_neighbors`. `labels` name clusters that are whole."""
        return cls(
            stray_count(Y, true), farthest(Y), labels is not None and is_torn(Y, labels)
        )

    def shortfalls(self, peer: "Exceptions") -> list[str]:
        is_worse = {
            "strays": self.strays > peer.strays,
            "farthest": self.farthest > max(peer.farthest, 1.5),
            "torn": self.is_torn > peer.is_torn,
        }
        return [name for name, worse in is_worse.items() if worse]


def true_neighbors(X) -> np.ndarray:
    return neighbor_graph(X, 10, neighbors="exact").indices.reshape(-1, 10)


def moved(before, after) -> float:
    """The median distance that a row moves, over the map's root-mean-square radius."""
    steps = np.linalg.norm(after - before, axis=1)
    return float(np.median(steps) / np.sqrt(before.var(axis=0).sum()))


def moved_but_for_size(before, after) -> float:
    """`moved`, once `after` is shifted and scaled onto `before`."""
    before, after = before - before.mean(axis=0), after - after.mean(axis=0)
    return moved(before, after * (before * after).sum() / np.square(after).sum())


def label_accuracy(Y, labels, Y_new, new_labels) -> float:
    """How often the vote of a new point's 10 nearest in the map is its label."""
    return float(KNeighborsClassifier(10).fit(Y, labels).score(Y_new, new_labels))


def held_out_accuracy(Y, labels) -> float:
    """`label_accuracy` of 10,000 random points, among the others."""
    new, old = np.split(np.random.default_rng(0).permutation(len(Y)), [10_000])
    return label_accuracy(Y[old], labels[old], Y[new], labels[new])


def cluster_shapes(Y, labels, links: int = 30) -> tuple[np.ndarray, np.ndarray]:
    """For each label: the share of it in its largest piece, and its purity.

    A piece is connected through its points' `links` nearest in the map. The purity is
    the
    share of its points' 10 nearest that have the same label.
    """
    n, kinds = len(Y), np.unique(labels, return_inverse=True)[1]
    nearest = KDTree(Y).query(Y, links + 1)[1][:, 1:]
    is_alike = kinds[nearest] == kinds[:, None]
    rows, ranks = np.nonzero(is_alike)
    graph = sparse.coo_array((np.ones(len(rows)), (rows, nearest[rows, ranks])), (n, n))
    pieces = connected_components(graph, directed=False)[1]
    sizes, largest = np.bincount(kinds), np.zeros(kinds.max() + 1)
    np.maximum.at(largest, kinds, np.bincount(pieces)[pieces])
    return largest / sizes, np.bincount(kinds, is_alike[:, :10].mean(axis=1)) / sizes


def stray_count(Y, true_neighbors) -> int:
    """The dots that look like outliers and are none, given each row's ten neighbours.

    Such a dot is far from its neighbours' median place: by a tenth of the map's radius,
    and by five times the radius that holds eight of them. Its nearest dot is ten times
    as far as is usual.
    """
    near = Y[true_neighbors]
    middles = np.median(near, axis=1)
    away = np.linalg.norm(Y - middles, axis=1)
    spreads = np.sort(np.linalg.norm(near - middles[:, None], axis=2), axis=1)[:, 7]
    gaps = KDTree(Y).query(Y, [2])[0][:, 0]
    is_far = (away > 0.1 * np.sqrt(Y.var(axis=0).sum())) & (away > 5 * spreads)
    return int((is_far & (gaps > 10 * np.median(gaps))).sum())


def misplaced_count(Y, labels) -> int:
    """Among well-separated clusters, the rows that are nearer to another's median."""
    parts = np.split(Y[labels.argsort()], np.bincount(labels).cumsum()[:-1])
    centres = [np.median(part, axis=0) for part in parts]
    return int((KDTree(centres).query(Y)[1] != labels).sum())


def is_torn(Y, labels) -> bool:
    """Whether some label has under 0.85 of its rows linked by the map's 15 nearest."""
    return bool(cluster_shapes(Y, labels, links=15)[0].min() < 0.85)


def farthest(Y) -> float:
    """The largest distance from the map's median, over the 95th percentile."""
    distances = np.linalg.norm(Y - np.median(Y, axis=0), axis=1)
    return float(distances.max() / np.quantile(distances, 0.95))
