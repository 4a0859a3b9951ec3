"""A default fit of enough rows for the mesh, the inverted file and the renumbering."""

import numpy as np
import pytest

from jitsne import TSNE
from jitsne._objectives.forces.mesh import Mesh
from jitsne._objectives.forces.repeller import Repeller

from .. import naive
from ..support import moved, sampled_recall

# scikit-learn 1.9's default map of `sheets()`, by the measures below. It takes too
# long to make here.
THEIR_KL, THEIR_RECALL = 1.061, 0.578


def sheets(n=5200):
    """Ten clusters in 30 dimensions, each of which spans four of its own."""
    rng, labels = np.random.default_rng(0), np.arange(n) % 10
    axes, centres = rng.normal(size=(10, 4, 30)), 3 * rng.normal(size=(10, 30))
    within = np.einsum("ni,nij->nj", rng.normal(size=(n, 4)), axes[labels])
    return centres[labels] + within


def test_a_default_fit_on_the_mesh_is_better_than_scikit_learns(monkeypatch):
    fields, use = [], Repeller._use
    monkeypatch.setattr(
        Repeller, "_use", lambda self, new: fields.append(type(new)) or use(self, new)
    )
    X = sheets()
    tsne = TSNE(random_state=0).fit(X)
    assert Mesh in fields
    kl = naive.sparse_kl(X, tsne.embedding_, 30, 91)
    # It is 0.95, and 0.99 after half of the iterations.
    assert kl < 0.92 * THEIR_KL
    assert tsne.kl_divergence_ == pytest.approx(kl, abs=0.01)
    assert sampled_recall(X, tsne.embedding_) > THEIR_RECALL - 0.015


def test_renumbered_rows_start_from_their_own_places():
    X = sheets()
    tsne = TSNE(max_iter=250, warm_start=True, random_state=0).fit(X)
    first = tsne.embedding_
    for again in tsne, TSNE(max_iter=250, init=first, random_state=0):
        assert moved(first, again.fit_transform(X)) < 0.3


def test_an_exact_search_gives_the_exact_affinities():
    X = np.random.default_rng(0).normal(size=(5200, 16))
    tsne = TSNE(perplexity=5, neighbors="exact", max_iter=250, random_state=0).fit(X)
    wanted = naive.sparse_kl(X, tsne.embedding_, 5, 16)
    assert tsne.kl_divergence_ == pytest.approx(wanted, abs=1e-4)
