"""Stores fitted estimators with the installed jitsne, for later releases to open.

Run it once for each new format, with the release that introduces the format:

    python tests/data/store_examples.py tests/data/format-1

Each file holds a dictionary: the estimator, the arguments of its fit, new rows, and
the places that it gave them. A file that has been released is never written again.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from jitsne import TSNE


def examples():
    rng = np.random.default_rng(0)
    table = 15 * np.eye(6)[np.arange(70) % 3] + rng.normal(size=(70, 6))
    rows, new = table[:60], table[60:]
    wide = sparse.hstack([sparse.csr_array(table), sparse.csr_array((70, 500))], "csr")
    search = NearestNeighbors(n_neighbors=30).fit(rows)
    graph, new_graph = (
        search.kneighbors_graph(queries, mode="distance") for queries in (None, new)
    )
    precomputed = {"metric": "precomputed", "init": "random"}
    weighted = {"metric": "minkowski", "metric_params": {"p": 3, "w": np.arange(1, 7)}}
    return {
        "dense": ({}, {"X": rows}, new),
        "sparse": ({"metric": "cosine"}, {"X": wide[:60]}, wide[60:]),
        "weighted-metric": (weighted, {"X": rows}, new),
        "precomputed": (precomputed, {"X": cdist(rows, rows)}, cdist(new, rows)),
        "precomputed-graph": (precomputed, {"X": graph}, new_graph),
        "exact": ({"method": "exact"}, {"X": rows}, new),
        "sne": ({"method": "exact", "objective": "sne"}, {"X": rows}, new),
        "bce": ({"objective": "bce", "compactness": 0.3}, {"X": rows}, new),
        "global": ({"global_structure": 0.5, "init": "spectral"}, {"X": rows}, new),
        "pinned": ({"anchoring": 1}, {"X": rows, "anchors": rows[:, :2] / 30}, new),
        "supervised": (
            {"supervision": 0.5, "density": 0.5},
            {"X": rows, "y": ["a", "b", None] * 20},
            new,
        ),
        "5-d": ({"n_components": 5}, {"X": rows}, new),
        "warm-start": ({"warm_start": True}, {"X": rows}, new),
        "warm-start-exact": ({"warm_start": True, "method": "exact"}, {"X": rows}, new),
        "warm-start-graph": ({"warm_start": True}, {"X": rows, "graph": graph}, new),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for name, (parameters, arguments, new) in examples().items():
        tsne = TSNE(perplexity=8, max_iter=400, random_state=0, **parameters)
        places = tsne.fit(**arguments).transform(new)
        stored = {"tsne": tsne, "arguments": arguments, "new": new, "places": places}
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(stored))
