"""`jitsne.anndata` and the command follow scanpy's keys, arguments and records."""

import copy
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import anndata
import numpy as np
import pytest
import scanpy as sc

import jitsne
from jitsne._command import main
from jitsne.anndata import place, tsne

from .test_anndata import cells

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
needs_1_13 = pytest.mark.skipif(
    not (hasattr(sc, "Preset") and find_spec("anndata.acc")),
    reason="It needs scanpy 1.13.",
)


def link(adata, **options):
    sc.pp.neighbors(adata, method="gauss", transformer="sklearn", **options)


def record(adata, key="tsne"):
    params = adata.uns[key]["params"]
    return [params.get(name) for name in ("use_rep", "n_pcs", "layer")]


def with_layer(n, seed=1):
    """Only the layer tells the types."""
    adata = cells(n, seed=seed)
    adata.layers["log"] = adata.X
    adata.X = np.random.default_rng(seed).normal(size=adata.shape).astype("f")
    return adata


@pytest.fixture
def corrected():
    adata = cells(120)
    sc.pp.pca(adata, 10)
    adata.obsm["X_harmony"] = adata.obsm["X_pca"].copy()
    adata.obsm["X_pca"][::2] += 50
    return adata


@pytest.mark.parametrize("key", [None, "harmony"])
def test_the_default_is_what_the_graph_came_from(corrected, key):
    link(corrected, use_rep="X_harmony", n_pcs=6, key_added=key)
    wanted = jitsne.TSNE(random_state=0).fit_transform(
        corrected.obsm["X_harmony"][:, :6]
    )
    np.testing.assert_array_equal(tsne(corrected, out=True), wanted)
    for options, found in (
        ({"n_pcs": 8}, ["X_harmony", 8, None]),
        ({"use_rep": "X_pca"}, ["X_pca", 10, None]),
        ({"n_pcs": 0}, ["X", None, None]),
    ):
        assert record(tsne(corrected, copy=True, **options)) == found
    del corrected.obsm["X_harmony"]
    with pytest.raises(ValueError, match="came from 'X_harmony'"):
        tsne(corrected)


def test_a_graph_that_alone_holds_the_correction_is_mapped_itself(corrected):
    link(corrected, use_rep="X_harmony")
    corrected.uns["neighbors"]["params"] |= {"use_rep": "X_pca", "bbknn": {"trim": 9}}
    wanted = tsne(corrected, neighbors_key="neighbors", out=True)
    np.testing.assert_array_equal(tsne(corrected, out=True), wanted)


def test_several_graphs_are_followed_only_where_they_agree(corrected):
    for k in 10, 20:
        link(corrected, use_rep="X_harmony", n_neighbors=k, key_added=f"near{k}")
    assert record(tsne(corrected, copy=True))[0] == "X_harmony"
    link(corrected, key_added="plain")
    with pytest.raises(ValueError, match=r"'plain'.*different matrices.*use_rep"):
        tsne(corrected)
    assert record(tsne(corrected, use_rep="X_pca", copy=True))[0] == "X_pca"
    tsne(corrected, neighbors_key="near10")
    assert record(corrected)[0] == "X_harmony"


@needs_1_13
def test_a_graph_of_given_distances_is_mapped_itself(corrected):
    distances = jitsne.neighbor_graph(corrected.obsm["X_harmony"], 15)
    sc.pp.neighbors(corrected, distances=distances, method="gauss")
    wanted = tsne(corrected, neighbors_key="neighbors", out=True)
    np.testing.assert_array_equal(tsne(corrected, out=True), wanted)


def test_the_command_maps_the_same_and_records_it(corrected, tmp_path, monkeypatch):
    link(corrected, use_rep="X_harmony", n_pcs=6)
    tsne(corrected, use_rep="X_pca")
    corrected.write_h5ad(tmp_path / "cells.h5ad")
    monkeypatch.chdir(tmp_path)
    line = "jitsne cells.h5ad --output out.h5ad --random-state 0 --perplexity 30"
    monkeypatch.setattr(sys, "argv", line.split())
    main()
    written = anndata.read_h5ad("out.h5ad")
    np.testing.assert_array_equal(written.obsm["X_tsne"], tsne(corrected, out=True))
    assert record(written) == ["X_harmony", 6, None]
    assert record(written, "X_tsne_") == ["X_pca", 10, None]


@pytest.mark.filterwarnings("ignore:There is no X_pca")
@pytest.mark.parametrize("key", ["pca", None])
def test_nothing_of_the_users_is_overwritten(key):
    adata = cells(90)
    sc.pp.pca(adata, 10, key_added=key)
    adata.obsm.pop("X_pca", None)
    before = copy.deepcopy((adata.uns["pca"], dict(adata.varm)))
    tsne(adata)
    np.testing.assert_equal(adata.uns["pca"], before[0])
    np.testing.assert_equal({key: adata.varm[key] for key in before[1]}, before[1])
    assert record(adata)[0] == (key or "X_tsne_pca")


@pytest.mark.filterwarnings("ignore:There is no X_pca")
def test_use_out_and_rng():
    adata = with_layer(90)
    Y = tsne(adata, use="layers.log", rng=3, out=True, use_fast_tsne=True)
    wanted = jitsne.TSNE(random_state=3).fit_transform(adata.layers["log"])
    np.testing.assert_array_equal(Y, wanted)
    assert tsne(adata, out=True).shape == (90, 2)
    assert [*adata.obsm, *adata.uns, *adata.varm] == []
    tsne(adata, use="X", out="obsm.mine", rng=np.random.default_rng(0))
    tsne(adata, use="obsm.mine", rng=None)
    assert (record(adata, "mine")[0], record(adata)[0]) == ("X", "mine")
    for options in {"rng": 0, "random_state": 0}, {"out": True, "key_added": "a"}:
        with pytest.raises(TypeError, match="not both"):
            tsne(adata, **options)
    with pytest.raises(ValueError, match="names no matrix"):
        tsne(adata, use="X_pca")


def assert_placed(query, reference):
    place(query, reference, "type")
    assert list(query.obs["type_predicted"]) == list(query.obs["type"])


def test_place_follows_the_layer_of_the_components():
    reference = with_layer(150)
    sc.pp.pca(reference, 10, layer="log")
    tsne(reference)
    assert_placed(with_layer(60, seed=2), reference)


@needs_1_13
def test_the_layers_that_scanpy_records_are_followed():
    from anndata.acc import A

    reference = with_layer(150)
    link(reference, use=A.layers["log"])
    assert record(tsne(reference, copy=True)) == ["X", None, "log"]
    tsne(reference, use=A.X, out=A.obsm["plain"])
    assert record(reference, "plain") == ["X", None, None]
    with jitsne.patch_sklearn(learning_rate="auto"):
        sc.tl.tsne(reference, use=A.layers["log"])
    assert_placed(with_layer(60, seed=2), reference)


@needs_1_13
def test_components_of_another_matrix_are_projected_from_it():
    reference, query = with_layer(150), with_layer(60, seed=2)
    for adata in reference, query:
        adata.obsm["protein"] = adata.layers["log"]
    sc.pp.pca(reference, 10, use="obsm.protein")
    tsne(reference)
    assert_placed(query, reference)


@needs_1_13
@pytest.mark.filterwarnings("ignore:There is no X_pca")
def test_the_preset_for_scanpy_2_chooses_the_keys(monkeypatch):
    reference, query = cells(150), cells(60, seed=2)
    # Setting it in earnest needs five more packages.
    monkeypatch.setattr(
        sc, "settings", SimpleNamespace(preset=sc.Preset.ScanpyV2Preview)
    )
    tsne(reference)
    assert set(reference.obsm) == {"pca", "tsne"}
    assert_placed(query, reference)
    assert set(query.obsm) == {"tsne"}


@pytest.mark.parametrize("use_rep", ["X", "X_pca"])
def test_a_query_that_lacks_a_few_genes_lands_where_it_would_with_them(use_rep):
    reference, query = cells(450), cells(150, seed=2)
    for adata in reference, query:
        adata.X += 10  # So filling the missing genes with zeros would show.
    sc.pp.pca(reference, 10)
    tsne(reference, use_rep=use_rep)
    whole, query = place(query, reference, copy=True), query[:, 6:].copy()
    with pytest.warns(UserWarning, match="lacks 6 of the 80 genes"):
        assert_placed(query, reference)
    assert (query.obs["novelty"] > 0.95).mean() < 0.12
    gaps = np.linalg.norm(query.obsm["X_tsne"] - whole.obsm["X_tsne"], axis=1)
    assert np.median(gaps) < 0.1 * reference.obsm["X_tsne"].std()


def test_every_copy_of_a_cell_votes_and_none_is_novel():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(3000, 4)).astype(np.float32)
    reference, query, usual = anndata.AnnData(X), anndata.AnnData(X[:500]), X.sum(1) > 4
    reference.obs["ill"] = usual ^ (rng.random(len(X)) < 0.15)
    tsne(reference)
    place(query, reference, "ill")
    np.testing.assert_array_equal(query.obs["ill_predicted"], usual[:500])
    assert query.obs["ill_confidence"].mean() == pytest.approx(0.85, abs=0.03)
    assert query.obs["novelty"].max() < 0.5
