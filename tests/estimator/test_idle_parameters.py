"""A parameter has its effect, or is refused."""

import anndata
import dask.array
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import jitsne
from jitsne import TSNE, metrics, neighbor_graph, plot
from jitsne.distributed import embed

from ..support import clusters

X, LABELS = clusters(60)
Y, DISTANCES = X[:, :2], cdist(X, X)
SEARCHING = {"metric": "precomputed", "neighbors": "pynndescent"}


def fit(rows=X, **options):
    return lambda: TSNE(**options).fit(rows)


IDLE = {
    "compactness": fit(compactness=1),
    "dof": fit(dof=2, objective="sne", method="exact"),
    "angle": fit(angle=0.2, method="fft"),
    "n_iter_without_progress": fit(n_iter_without_progress=50, exaggeration=2),
    "neighbors, exact": fit(neighbors="pynndescent", method="exact"),
    "neighbors, precomputed": fit(DISTANCES, init="random", **SEARCHING),
    "neighbors, of a graph": lambda: neighbor_graph(DISTANCES, **SEARCHING),
    "metric_params": fit(metric="minkowski", metric_params={"p": 2, "V": 1}),
    "perplexity": lambda: metrics.kl_divergence(X, Y, perplexity="5"),
    "sample_size": lambda: metrics.neighbor_recall(X, Y, per_point=True, sample_size=9),
    "warm_start": lambda: jitsne.anndata.tsne(anndata.AnnData(X), warm_start=True),
    "n_pcs": lambda: jitsne.anndata.tsne(anndata.AnnData(X), 3, use_rep="X"),
    "anchoring": lambda: embed(dask.array.from_array(X), anchoring=1),
    "palette": lambda: plot.scatter(Y, palette="viridis"),
    "palette, of a page": lambda: plot.explore(Y, palette="viridis"),
    "categorical": lambda: plot.scatter(Y, "red", categorical=True),
    "names": lambda: plot.scatter(Y, X[:, 0], names=True),
    "cmap": lambda: plot.scatter(Y, LABELS, palette="Set1", cmap="Set2"),
}


@pytest.mark.parametrize("name", IDLE)
def test_is_refused_by_name(name):
    with pytest.raises(ValueError, match=name.partition(",")[0]):
        IDLE[name]()


def test_a_stored_estimator_that_has_one_still_refits():
    state = TSNE().fit(X).__getstate__() | {"_format_version": 2, "compactness": 1}
    tsne = TSNE.__new__(TSNE)
    tsne.__setstate__(state)
    assert np.isfinite(tsne.fit_transform(X)).all()


@pytest.mark.filterwarnings("ignore:There is no X_pca")
def test_n_pcs_reduces_even_a_few_genes():
    cells = anndata.AnnData(X)
    jitsne.anndata.tsne(cells, 3)
    assert cells.obsm["X_pca"].shape == (60, 3)
