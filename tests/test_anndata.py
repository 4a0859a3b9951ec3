import anndata
import dask.array
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import sklearn
from matplotlib import pyplot
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

import jitsne
from jitsne import TSNE
from jitsne._table.scanpy import Choice
from jitsne.anndata._matching import matched

from .support import assert_separates, run_python

CENTERS = np.random.default_rng(0).normal(size=(4, 80)) * 2


def cells(n, kinds=3, seed=1):
    kind = np.arange(n) % kinds
    X = CENTERS[kind] + np.random.default_rng(seed).normal(size=(n, 80))
    adata = anndata.AnnData(X.astype(np.float32))
    adata.obs["type"] = pd.Categorical.from_codes(kind, ["T", "B", "NK", "new"])
    adata.var_names = [f"gene{i}" for i in range(80)]
    return adata


@pytest.fixture
def reference():
    adata = cells(450)
    sc.pp.pca(adata, n_comps=12)
    jitsne.anndata.tsne(adata, n_pcs=10)
    return adata


def test_the_map_is_the_estimators_and_scanpy_draws_and_stores_it(reference, tmp_path):
    start, parameters = (
        reference.obsm["X_pca"][:, :2],
        {"perplexity": [5, 30], "metric": "cosine"},
    )
    mapped = jitsne.anndata.tsne(
        reference, 5, init="X_pca", key_added="other", copy=True, **parameters
    )
    assert "other" not in reference.obsm
    wanted = TSNE(init=start, random_state=0, **parameters).fit_transform(
        reference.obsm["X_pca"][:, :5]
    )
    np.testing.assert_array_equal(mapped.obsm["other"], wanted)
    ax = sc.pl.tsne(mapped, color="type", show=False)
    assert len(ax.collections[0].get_offsets()) == 450
    pyplot.close("all")
    mapped.write_h5ad(tmp_path / "cells.h5ad")
    stored = anndata.read_h5ad(tmp_path / "cells.h5ad").uns["other"]["params"]
    assert list(stored["perplexity"]) == [5, 30]
    assert [stored[key] for key in ("metric", "init", "use_rep", "n_pcs")] == [
        "cosine",
        "X_pca",
        "X_pca",
        5,
    ]


def test_the_default_representation_is_scanpys():
    adata = cells(150)
    adata.X = sparse.csr_matrix(adata.X)
    with pytest.warns(UserWarning, match="no X_pca"):
        jitsne.anndata.tsne(adata)
    assert adata.obsm["X_pca"].shape == (150, 50)
    assert_separates(
        adata.obsm["X_tsne"],
        adata.obs["type"].cat.codes.to_numpy(),
        adata.obsm["X_pca"],
    )
    for data, options in (adata[:, :50], {}), (adata, {"n_pcs": 0}):
        mapped = jitsne.anndata.tsne(data, copy=True, **options)
        assert mapped.uns["tsne"]["params"]["use_rep"] == "X"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use_rep": "pca"}, r"no 'pca'.*'X_pca'"),
        ({"n_pcs": 30}, "12 components, but 30"),
    ],
)
def test_a_missing_representation_is_named(reference, options, message):
    with pytest.raises(ValueError, match=message):
        jitsne.anndata.tsne(reference, **options)


def test_a_query_is_placed_labelled_and_scored(tmp_path):
    reference, query = cells(450), cells(200, kinds=4, seed=2)
    jitsne.anndata.tsne(reference, use_rep="X")
    before = reference.obsm["X_tsne"].copy()
    jitsne.anndata.place(query, reference, "type")
    np.testing.assert_array_equal(reference.obsm["X_tsne"], before)
    is_known = (query.obs["type"] != "new").to_numpy()
    known = query.obs[is_known]
    assert (known["type_predicted"] == known["type"]).all()
    assert known["type_confidence"].min() > 0.99
    assert (known["novelty"] > 0.95).mean() < 0.12
    assert query.obs["novelty"][~is_known].min() > 0.99
    in_map = KNeighborsClassifier().fit(before, reference.obs["type"])
    assert list(in_map.predict(query.obsm["X_tsne"][is_known])) == list(known["type"])
    query.write_h5ad(tmp_path / "query.h5ad")


def test_labels_come_from_the_data_and_not_from_the_map(reference):
    query = cells(60, seed=2)
    reference.obsm["X_tsne"] = np.random.default_rng(0).normal(size=(450, 2))
    reference.obs["coin"] = np.random.default_rng(0).choice(
        ["heads", "tails", None], 450
    )
    placed = jitsne.anndata.place(query, reference, "type", copy=True)
    assert (placed.obs["type_predicted"] == query.obs["type"]).all()
    assert "X_tsne" not in query.obsm
    jitsne.anndata.place(query, reference, "coin")
    assert 0.3 < query.obs["coin_confidence"].mean() < 0.6


def test_the_references_own_cells_land_near_their_places_with_genes_in_any_order(
    reference,
):
    query = anndata.AnnData(reference.X[:90, ::-1], var=reference.var[::-1])
    jitsne.anndata.place(query, reference)
    errors = np.linalg.norm(
        query.obsm["X_tsne"] - reference.obsm["X_tsne"][:90], axis=1
    )
    assert np.median(errors) < 0.05 * reference.obsm["X_tsne"].std()


def test_what_does_not_match_is_refused(reference):
    def assert_refused(query, message, **options):
        with pytest.raises(ValueError, match=message):
            jitsne.anndata.place(query, reference, **options)

    query = cells(60, seed=2)
    assert_refused(query[:, 40:], r"lacks 40 of the 80 genes.*'gene0'")
    assert_refused(query, "no 'kind'", labels="kind")
    assert_refused(query, "no map", key="other")
    assert_refused(sc.pp.pca(query, n_comps=12, copy=True), "a PCA of its own")
    reference.X *= 2
    assert_refused(query, "X has changed")
    query.obsm["X_pca"] = np.ones((60, 11))
    assert_refused(query, "11 components, and the reference's 12")


def test_a_query_in_other_units_gets_a_warning(reference):
    query = cells(60, seed=2)
    query.X *= 10
    with pytest.warns(UserWarning, match="unlike any in the reference"):
        jitsne.anndata.place(query, reference)


def test_importing_jitsne_or_its_command_loads_no_extra():
    extras = (
        "anndata",
        "chardet",
        "flowio",
        "matplotlib",
        "plotly",
        "python_calamine",
    )
    script = (
        f"import sys, jitsne.__main__; print([m for m in {extras} if m in sys.modules])"
    )
    assert run_python("-c", script).stdout.strip() == "[]"


def test_a_kind_that_differs_outside_the_references_components_is_novel():
    reference, query = cells(450), cells(90, seed=2)
    sc.pp.pca(reference, n_comps=5)
    jitsne.anndata.tsne(reference)
    loadings, change = reference.varm["PCs"], CENTERS[3]
    query.X[:30] += change - loadings @ (change @ loadings)
    jitsne.anndata.place(query, reference)
    assert query.obs["novelty"][:30].min() > 0.99
    assert (query.obs["novelty"][30:] > 0.95).mean() < 0.15


def counted(n, seed):
    """Log-normalised counts of three types."""
    kind = np.arange(n) % 3
    counts = np.random.default_rng(seed).poisson(np.exp(CENTERS[kind] / 2 - 1))
    adata = cells(n)
    adata.X = np.log1p(counts).astype(np.float32)
    return adata


@pytest.mark.parametrize("use_rep", ["X", "X_pca"])
@pytest.mark.parametrize(
    "scaling", [None, {}, {"max_value": 4}, {"zero_center": False}], ids=str
)
def test_a_querys_own_scaling_is_undone(use_rep, scaling):
    reference, query = counted(300, 1), counted(150, 2)[1::3].copy()
    if scaling is not None:
        sc.pp.scale(reference, **scaling)
    sc.pp.scale(query, **scaling or {})
    sc.pp.pca(reference, 8)
    jitsne.anndata.tsne(reference, use_rep=use_rep, max_iter=250)
    jitsne.anndata.place(query, reference, "type")
    assert (query.obs["type_predicted"] == "B").all()
    assert (query.obs["novelty"] > 0.95).mean() < 0.2


@pytest.mark.parametrize(
    "spoil",
    [lambda X: sc.pp.scale(X), lambda X: np.expm1(X).round(), lambda X: X * 50],
    ids=["scaled without a record", "counts", "other units"],
)
def test_a_query_on_another_scale_is_refused(spoil):
    reference, query = counted(300, 1), counted(150, 2)[1::3].copy()
    jitsne.anndata.tsne(reference, use_rep="X", max_iter=250)
    query.X = spoil(query.X)
    with pytest.raises(ValueError, match="on another scale"):
        jitsne.anndata.place(query, reference, "type")


@pytest.mark.parametrize("keeps_axes", [True, False])
def test_a_querys_own_pca_is_refused_under_any_key_and_else_it_is_projected(keeps_axes):
    reference, query = cells(150), cells(60, seed=2)
    for adata in reference, query:
        sc.pp.pca(adata, 10, key_added="ten")
    jitsne.anndata.tsne(reference, use_rep="ten", max_iter=250)
    if not keeps_axes:
        del query.varm["ten"]
    with pytest.raises(ValueError, match="PCA of its own"):
        jitsne.anndata.place(query, reference, "type")
    del query.obsm["ten"]
    jitsne.anndata.place(query, reference, "type")
    assert list(query.obs["type_predicted"]) == list(query.obs["type"])


@pytest.mark.filterwarnings("ignore:There is no X_pca")
def test_sparse_dask_blocks_are_mapped_while_scikit_learn_returns_frames():
    adata = cells(90)
    adata.X = dask.array.from_array(adata.X, (30, -1)).map_blocks(sparse.csr_matrix)
    with sklearn.config_context(transform_output="pandas"):
        jitsne.anndata.tsne(adata, 5)
    assert_separates(adata.obsm["X_tsne"], np.arange(90) % 3, adata.obsm["X_pca"])
    wanted = {"zero_center": True, "use_highly_variable": False}
    assert adata.uns["pca"]["params"] == wanted


def measured(n, seed):
    """Intensities, as in cytometry: no value is that of a count of zero."""
    adata = cells(n, seed=seed)
    adata.X = 3 * adata.X + 20
    return adata


def sparsely_counted(n, seed):
    adata = counted(n, seed)
    adata.X *= np.random.default_rng(seed).random(adata.shape) < 0.3
    return adata


@pytest.mark.parametrize("make", [sparsely_counted, measured])
@pytest.mark.parametrize("zero_center", [True, False])
@pytest.mark.parametrize("kept", [1, 8, 100])
def test_any_part_of_a_scaled_query_gets_the_references_scale(make, zero_center, kept):
    reference, query = make(300, 1), make(300, 2)[1::3].copy()
    plain = query.X[:kept].copy()
    for adata in reference, query:
        sc.pp.scale(adata, zero_center=zero_center)
    mean, std = (reference.var[name].to_numpy() for name in ("mean", "std"))
    new = matched(query[:kept], reference, Choice("X")).new
    np.testing.assert_allclose(new, (plain - zero_center * mean) / std, atol=1e-3)


@pytest.mark.parametrize("make", [sparsely_counted, measured])
@pytest.mark.parametrize("rows", [slice(None), slice(1), slice(1, None, 3)], ids=str)
def test_cells_that_were_scaled_together_stay_as_they_are(make, rows):
    both = make(300, 1)
    sc.pp.scale(both)
    new = matched(both[rows], both[:200], Choice("X")).new
    np.testing.assert_array_equal(new, both.X[rows])


@pytest.mark.parametrize("make", [sparsely_counted, measured])
@pytest.mark.parametrize("zero_center", [True, False])
def test_an_unscaled_query_is_refused_by_a_scaled_reference(make, zero_center):
    reference, query = make(300, 1), make(90, 2)[1::3].copy()
    sc.pp.scale(reference, zero_center=zero_center)
    with pytest.raises(ValueError, match="on another scale"):
        matched(query, reference, Choice("X"))
    mean, std = (reference.var[name].to_numpy() for name in ("mean", "std"))
    query.X = (query.X - zero_center * mean) / std
    np.testing.assert_array_equal(matched(query, reference, Choice("X")).new, query.X)


@pytest.mark.parametrize("make", [sparsely_counted, measured])
@pytest.mark.parametrize("kept", [1, 100])
def test_a_record_of_scaling_is_ignored_once_the_values_are_restored(make, kept):
    query = make(100, 2)
    plain = query.X.copy()
    sc.pp.scale(query)
    query.X = plain
    new = matched(query[:kept], make(300, 1), Choice("X")).new
    np.testing.assert_array_equal(new, plain[:kept])


def test_neighbors_key_maps_scanpys_graph_and_labels_come_from_obs(reference):
    sc.pp.neighbors(
        reference, 12, n_pcs=4, metric="cosine", key_added="mine", method="gauss"
    )
    options = {"supervision": 0.5, "density": 0.5}
    jitsne.anndata.tsne(reference, neighbors_key="mine", labels="type", **options)
    wanted = TSNE(metric="cosine", random_state=0, **options).fit_transform(
        reference.obsm["X_pca"][:, :4],
        reference.obs["type"],
        affinities=reference.obsp["mine_connectivities"],
    )
    np.testing.assert_array_equal(reference.obsm["X_tsne"], wanted)
    for options, message in (
        ({"neighbors_key": "mien"}, "'mine'"),
        ({"neighbors_key": "mine", "perplexity": 5}, "perplexity has no effect"),
        ({"labels": "type"}, "only together"),
        ({"layer": "counts"}, "layers has no"),
        ({"mask_var": np.arange(80)}, "True or False"),
        ({"mask_var": np.ones(80, bool), "use_rep": "X_pca"}, "choose genes"),
    ):
        with pytest.raises(ValueError, match=message):
            jitsne.anndata.tsne(reference, **options)


@pytest.mark.parametrize("genes", [20, 60])
def test_a_layer_and_a_mask_are_mapped_and_then_serve_place(genes, tmp_path):
    def hidden(adata):
        """Only the chosen genes of the layer tell the types."""
        noise = 30 * np.random.default_rng(0).normal(size=adata.shape).astype("f")
        adata.var["chosen"] = np.arange(80) < genes
        adata.layers["clean"] = np.where(adata.var["chosen"], adata.X, noise)
        adata.X = noise
        return adata

    reference, query = hidden(cells(300)), hidden(cells(60, seed=2))
    sc.pp.pca(reference, n_comps=5)
    before = reference.obsm["X_pca"].copy()
    jitsne.anndata.tsne(reference, layer="clean", mask_var="chosen")
    assert_separates(
        reference.obsm["X_tsne"],
        np.arange(300) % 3,
        reference.layers["clean"][:, :genes],
    )
    np.testing.assert_array_equal(reference.obsm["X_pca"], before)
    jitsne.anndata.place(query, reference, "type")
    assert (query.obs["type_predicted"] == query.obs["type"]).all()
