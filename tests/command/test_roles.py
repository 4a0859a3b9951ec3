"""Each column gets one role and a scale, and the report shows them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.decomposition import PCA

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(90, 3)).round(3), columns=["a", "b", "c"])
GROUPS = RNG.integers(0, 3, 90)
PIXELS = load_digits().data[:300]


def text_of(table=TABLE, **columns):
    return table.assign(**columns).to_csv(index=False)


@pytest.mark.parametrize("words", [("FALSE", "TRUE"), ("no", "Yes"), ("f", "t")])
def test_booleans_are_measurements(read, words):
    source = read(text_of(d=np.array(words)[GROUPS % 2]))
    np.testing.assert_allclose(source.X[:, 3], zscore(GROUPS % 2))


@pytest.mark.parametrize(
    "name",
    ["target", "Class", "seurat_clusters", "RNA_snn_res.0.5", "leiden_0.8", "y"],
)
def test_class_numbers_colour_the_page_and_are_not_mapped(read, name):
    content = text_of(**{name: GROUPS})
    source = read(content)
    np.testing.assert_allclose(source.X, zscore(TABLE))
    assert source.table.color.name == name
    assert read(content, f"--columns a {name}").X.shape == (90, 2)


@pytest.mark.parametrize(
    "name", ["UMAP_1", "umap1", "tSNE2", "X_tsne-0", "optsne_1", "t-SNE 1", "PHATE1"]
)
def test_other_maps_are_not_mapped(read, name):
    source = read(text_of(**{name: RNG.normal(size=90)}))
    assert f"  Left out, an earlier map: {name}" in source.report


@pytest.mark.parametrize(
    "name", ["sulphates", "class_size", "rooms", "Pclass", "lipid", "2019", "sneezes"]
)
def test_names_that_only_look_like_those_are_mapped(read, name):
    assert read(text_of(**{name: GROUPS})).X.shape == (90, 4)


def test_numbers_are_told_by_their_values_too(read):
    kinds = np.array(["x", "y", "z"])[GROUPS]
    assert read(text_of(n=GROUPS, kind=kinds)).X.shape == (90, 3)
    assert read(text_of(n=GROUPS * 10, kind=kinds)).X.shape == (90, 4)
    assert read(text_of(n=GROUPS * 10, kind=kinds), "--labels kind").X.shape == (90, 3)
    assert read(text_of(n=np.sort(GROUPS))).X.shape == (90, 3)
    sampled = TABLE.set_axis(np.sort(RNG.choice(10**6, 90, replace=False)))
    assert read(sampled.to_csv(index_label="X")).X.shape == (90, 3)
    digits = np.c_[PIXELS, load_digits().target[:300]].astype(int)
    content = pd.DataFrame(digits).to_csv(index=False, header=False)
    assert read(content, "--no-header").table.color.name == "x64"


@pytest.mark.parametrize(
    ("values", "form"),
    [
        (PIXELS[:, PIXELS.std(axis=0) > 0], "x{}"),
        (PCA(30).fit_transform(PIXELS), "PC_{}"),
        (RNG.normal(size=(90, 30)) / np.arange(1, 31), "V{}"),
        (np.linspace(1, 30, 40) * RNG.uniform(1, 2, (90, 1)), "a{}"),
    ],
    ids=["pixels", "components", "unnamed components", "spectra"],
)
def test_a_run_on_one_scale_is_not_standardised(read, values, form):
    table = pd.DataFrame(values).rename(columns=form.format)
    source = read(text_of(table))
    np.testing.assert_allclose(source.X, values)
    assert f"{form.format(0)} to {table.columns[-1]} (" in source.report[1]
    np.testing.assert_allclose(read(text_of(table), "--scaled").X, zscore(values))
    X = read(text_of(table, depth=RNG.normal(9000, 900, len(table)))).X
    centred = values - values.mean(axis=0)
    np.testing.assert_allclose(X[:, 1:], centred / centred.std(), atol=1e-9)
    assert X[:, 0].std() == pytest.approx(1)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_numbered_measurements_in_different_units_are_standardised(read, load):
    values = load().data
    source = read(text_of(pd.DataFrame(values).add_prefix("V")))
    np.testing.assert_allclose(source.X, zscore(values), atol=1e-9)


def test_no_left_out_column_is_cut_from_the_report(read):
    blanks = {f"blank{i}": 0 for i in range(80)}
    assert (
        f"  Left out, constant: {', '.join(blanks)}" in read(text_of(**blanks)).report
    )


def test_patterns_choose_columns_and_arcsinh_transforms_them(read):
    table = TABLE.set_axis(["CD3", "CD19", "Time"], axis=1) * 100
    for flags in "--columns 'cd*'", "--without 'T?me'":
        X = read(text_of(table), f"{flags} --arcsinh 5").X
        np.testing.assert_allclose(X, np.arcsinh(table.iloc[:, :2] / 5))
    with pytest.raises(ValueError, match=r"no column 'IL\*'"):
        read(text_of(table), "--columns 'IL*'")


def test_booleans_that_are_classes_stay_out(read):
    survived = GROUPS % 2
    alive = np.array(["no", "yes"])[survived]
    assert read(text_of(s=survived, alive=alive), "--labels s").X.shape == (90, 3)
    assert read(text_of(target=survived == 1)).table.color.name == "target"


def test_numbers_repeat_the_labels_though_both_have_gaps(read):
    kinds, numbers = np.array(["", "x", "y"])[GROUPS], np.array(["", "7", "3"])[GROUPS]
    assert read(text_of(k=kinds, n=numbers), "--labels k").X.shape == (90, 3)


def test_a_score_that_starts_like_a_map_is_a_measurement(read):
    names = ["MDS-UPDRS III", "MDS1", "mds_dim_2"]
    source = read(text_of(**dict.fromkeys(names, TABLE["a"])))
    assert "  Left out, an earlier map: MDS1, mds_dim_2" in source.report


@pytest.mark.parametrize("first", [39_400, 20_071_101, 1_700_000_000])
def test_dates_that_are_written_as_numbers_stay_out(read, first):
    days = np.arange(90) % 25
    content = text_of(**{"Date Egg": first + days, "days to date": days})
    assert "  Left out, dates: Date Egg" in read(content).report


def test_short_names_of_measurements_and_of_clusters_are_told_apart(read):
    counts = {
        name: RNG.integers(0, 9, 90) for name in ("NO", "%", "clust", "cluster_k9")
    }
    report = read(text_of(**counts)).report
    assert report[2:] == ["  Left out, classes or clusters: clust, cluster_k9"]
