from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs, make_swiss_roll
from sklearn.metrics import adjusted_mutual_info_score

from jitsne import TSNE, find_regions, metrics, neighbor_graph
from jitsne._regions import first_view, naming, patches
from jitsne._table import table_of

from .support import maps, run_script

RNG = np.random.default_rng(0)
KINDS = np.repeat([0, 1, 2], [500, 400, 300])
Y = np.array([[0, 0], [30, 0], [0, 30]])[KINDS] + RNG.normal(size=(1200, 2))


def names_for(**table):
    return find_regions(Y, table)[0].names


def assert_nested(levels):
    for level in levels:
        assert np.unique(level.labels).tolist() == list(range(len(level.names)))
    for coarse, fine in pairwise(levels):
        pairs = set(zip(coarse.labels, fine.labels, strict=True))
        assert len(coarse.names) < len(pairs) == len(fine.names)
        named = [(up, fine.names[own]) for up, own in pairs if fine.names[own]]
        assert len(named) == len(set(named))


@given(maps())
def test_any_map_gets_nested_levels_and_no_siblings_share_a_name(points):
    assert_nested(find_regions(points, {"left": points[:, 0] < 0, "x": points[:, 0]}))


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_islands_are_the_first_level_at_any_scale_and_every_time(scale):
    first, again = (find_regions(scale * Y) for _ in range(2))
    assert first[0].labels.tolist() == KINDS.tolist()
    assert first[0].names == ["", "", ""]
    assert len(first) > 1
    assert all((a.labels == b.labels).all() for a, b in zip(first, again, strict=True))


def test_the_graph_draws_borders_where_the_map_has_no_gap(monkeypatch):
    monkeypatch.setattr(patches, "_MOST_ROWS", 4000)  # The others join their nearest.
    rng = np.random.default_rng(0)
    points = rng.random((6000, 2))
    stripes = (10 * points[:, 0]).astype(int)
    graph = neighbor_graph(np.c_[rng.normal(size=(6000, 5)), 100 * stripes], 16)
    blind, guided = (
        max(
            adjusted_mutual_info_score(stripes, level.labels)
            for level in find_regions(points, graph=given)
        )
        for given in (None, graph)
    )
    assert guided > 0.8 > 0.6 > blind


def test_a_region_is_one_piece_even_if_the_graph_ties_far_ones():
    graph = neighbor_graph(np.c_[RNG.normal(size=(1200, 3)), 100 * (KINDS == 1)], 16)
    near = KDTree(Y).query(Y, 17)[1]
    for labels, names in find_regions(Y, graph=graph):
        rows, ranks = np.nonzero(labels[near] == labels[:, None])
        links = sparse.coo_array((rows + 1, (rows, near[rows, ranks])))
        assert connected_components(links, directed=False)[0] == len(names)


def test_numbers_give_markers_and_ranges():
    noise = RNG.normal(size=(2, 1200))
    b, t = 8 * (KINDS == 0) + noise[0], 8 * (KINDS > 0) + noise[1]
    assert names_for(CD19=b, CD3=t)[0] == "CD19 high, CD3 low"
    price = np.array([100, 500, 900])[KINDS] + 100 * RNG.random(1200)
    low, middle, high = names_for(price=price)
    assert (low, high) == ("price low", "price high")
    start, stop = map(float, middle.removeprefix("price ").split(" to "))
    assert 0.75 < ((price >= start) & (price <= stop))[KINDS == 1].mean() < 0.95
    days = np.datetime64("2026-01-01") + price.astype(int).astype("m8[D]")
    assert names_for(day=days)[::2] == ["day early", "day late"]


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_a_category_names_only_where_it_prevails(make):
    kinds = np.array(["B cell", "T cell", "NK cell"])[KINDS]
    kinds[KINDS == 2] = RNG.choice([f"rare {c}" for c in "abcdef"], 300)
    assert find_regions(Y, make({"type": kinds}))[0].names == ["B cell", "T cell", ""]
    assert names_for(digit=np.where(KINDS, KINDS, RNG.choice([4, 9], 1200))) == [
        "digit 4 or 9",
        "digit 1",
        "digit 2",
    ]


def test_words_say_nothing_twice_and_nothing_that_all_say():
    topics = ["game games chess", "libraries library", ""]
    texts = [f"the package {topics[kind]} no{i}" for i, kind in enumerate(KINDS)]
    assert names_for(text=texts) == ["chess game", "libraries", ""]


def test_namesakes_are_told_apart_or_only_the_largest_is_named():
    kind = np.where(KINDS > 0, "oak", "elm")
    assert names_for(kind=kind) == ["elm", "oak", ""]
    height = RNG.random(1200) + np.array([0.5, 0, 1])[KINDS] * RNG.choice(
        [0.7, 1], 1200
    )
    assert names_for(kind=kind, pc1=height) == ["elm", "oak, pc1 low", "oak, pc1 high"]


def test_noise_ids_and_images_name_nothing():
    words = [" ".join(RNG.choice([f"word{c}" for c in "abcdefghij"], 5)) for _ in Y]
    table = {f"gene{c}": RNG.normal(size=1200) for c in "abcdefghijklmnopqrst"}
    table |= {"text": words, "batch": RNG.choice(["one", "two"], 1200)}
    table |= {"id": np.arange(1200), "tsne0": Y[:, 0]}
    table["photo"] = [f"data:image/png;base64,word{k}/{i}" for i, k in enumerate(KINDS)]
    assert not any(name for level in find_regions(Y, table) for name in level.names)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="neighbor_graph_"):
        find_regions(Y, graph=sparse.eye(5))
    with pytest.raises(ValueError, match="Pass a map"):
        find_regions(np.zeros((50, 300)))
    with pytest.raises(ValueError, match="whose rows were mapped"):
        find_regions(Y, {"a": [1]})


def test_it_needs_no_extra():
    script = """
        import sys
        extras = dict.fromkeys(["matplotlib", "pandas", "PIL"])
        sys.modules.update(extras)
        from jitsne import find_regions
        for name in extras:  # Older scikit-learn takes a None there for the module.
            del sys.modules[name]
        assert len(find_regions([[0, 1], [2, 3]], ["a", "b"])) == 1
        print(*extras.keys() & sys.modules.keys())
    """
    assert run_script(script).strip() == ""


def fitted(X, table=None):
    tsne = TSNE(random_state=0).fit(X)
    Y, graph = tsne.embedding_, tsne.neighbor_graph_
    return Y, graph, find_regions(Y, table, graph=graph)


def test_many_islands_get_an_overview_above_them():
    kinds = np.arange(4000) % 80
    points = np.c_[np.divmod(kinds, 9)] + 0.03 * RNG.normal(size=(4000, 2))
    overview, islands, *_ = levels = find_regions(points)
    assert_nested(levels)
    assert 10 < len(overview.names) <= 20
    assert adjusted_mutual_info_score(kinds, islands.labels) == pytest.approx(1)
    assert (
        max(np.ptp(points[overview.labels == i], axis=0).max() for i in range(20)) < 4
    )


@pytest.mark.parametrize("has_clusters", [False, True])
def test_a_region_of_over_half_is_split_if_it_has_distinct_clusters(has_clusters):
    rng = np.random.default_rng(0)
    kinds = np.repeat(np.arange(4), [1200, 1200, 1200, 400])
    X = rng.normal(size=(4000, 10))
    X[kinds == 3] += 50
    X[:, :3] += 8 * has_clusters * np.eye(4)[kinds, :3]
    # In the map the three touch, as a continent's parts do.
    points = rng.random((4000, 2)) + np.c_[np.array([0, 1, 2, 9])[kinds], 0 * kinds]
    largest = np.mean(find_regions(points, graph=neighbor_graph(X, 16))[0].labels == 0)
    assert largest <= 0.5 if has_clusters else largest == 0.9


def corner_and_rest():
    """In the first island, only one corner's texts share a word."""
    words = np.array(["", "violin", "tulip"])[KINDS]
    words[(KINDS == 0) & (Y[:, 0] > 0.6)] = "node"
    return [f"{word} no{i}" for i, word in enumerate(words)]


def test_a_corners_word_names_the_corner_and_not_its_region():
    levels = find_regions(Y, {"text": corner_and_rest()})
    assert levels[0].names == ["", "violin", "tulip"]
    view = first_view(levels)
    is_named = np.array(view.names)[view.labels] == "node"
    assert is_named.any()
    assert (Y[is_named, 0] > 0.3).mean() > 0.9


def test_a_word_of_few_texts_names_a_region_that_it_reaches():
    words = np.where((KINDS == 0) & (RNG.random(1200) < 0.2), "player", "")
    assert names_for(text=[f"{w} no{i}" for i, w in enumerate(words)])[0] == "player"


def test_a_range_or_a_high_value_holds_for_half_of_all_the_rows():
    price = np.array([100, 500, 900])[KINDS] + 100 * RNG.random(1200)
    price[(KINDS == 1) & (RNG.random(1200) < 0.45)] = np.nan
    assert names_for(price=price)[1] == ""


def test_of_columns_that_say_the_same_the_first_is_enough():
    carat = np.array([1, 2, 3])[KINDS] + RNG.random(1200)
    twins = {
        name: carat**i + 0.01 * RNG.random(1200) for i, name in enumerate("xyz", 1)
    }
    assert names_for(weight=carat, **twins)[::2] == ["weight low", "weight high"]


CLOUDS = {
    "plane": lambda rng: rng.normal(size=(3000, 2)),
    "five axes": lambda rng: rng.normal(size=(3000, 5)),
    "fifty axes": lambda rng: rng.normal(size=(3000, 50)),
    "cube": lambda rng: rng.random((3000, 3)),
    "roll": lambda rng: make_swiss_roll(3000, random_state=7)[0],
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_one_cloud_has_no_distinct_region(cloud):
    _, _, levels = fitted(CLOUDS[cloud](np.random.default_rng(7)))
    assert len(levels) > 1
    assert max(level.distinct[level.labels].mean() for level in levels) <= 0.02


def test_blobs_and_most_digits_are_distinct():
    X, kinds = make_blobs(900, 8, centers=9, center_box=(-30, 30), random_state=0)
    Y, graph, levels = fitted(X)
    assert levels[0].distinct.tolist() == [True] * 9
    assert metrics.distinct_regions(Y, kinds % 2, graph).tolist() == [True, True]
    shuffled = np.random.default_rng(0).permutation(kinds)
    assert not metrics.distinct_regions(Y, shuffled, graph).any()
    Y, graph, (level, *_) = fitted(load_digits().data)
    distinct = metrics.distinct_regions(Y, level.labels, graph)
    assert distinct.tolist() == level.distinct.tolist()
    assert distinct[level.labels].mean() > 0.7


def test_neither_a_clouds_core_nor_all_rows_are_distinct():
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    graph, is_rim = neighbor_graph(X, 16), np.hypot(*X.T) > 3
    for labels in is_rim.astype(int), -is_rim.astype(int), np.zeros(len(X), int):
        assert not metrics.distinct_regions(X, labels, graph).any()


def test_noise_and_unused_labels_leave_a_cluster_distinct():
    labels = np.where(RNG.random(1200) < 0.1, -1, 2 * KINDS)
    found = metrics.distinct_regions(Y, labels, neighbor_graph(Y, 16))
    assert found.tolist() == [True, False, True, False, True]
    assert (
        metrics.distinct_regions(Y, np.full(1200, -1), neighbor_graph(Y, 16)).size == 0
    )
    with pytest.raises(ValueError, match="neighbor_graph_"):
        metrics.distinct_regions(Y, labels, None)
    with pytest.raises(ValueError, match="return_inverse"):
        metrics.distinct_regions(Y, ["a"] * 1200, neighbor_graph(Y, 16))


@pytest.mark.parametrize("sizes", [[30_000, *[4000] * 4], [560, 600, 40]])
def test_high_and_low_are_beyond_the_median_of_all_rows(sizes):
    """A sample has mostly rows of small regions, and one region is at the median."""
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    size = kinds + 0.5
    kind = np.where(
        kinds, np.random.default_rng(0).choice([*"abcdefgh"], len(size)), "z"
    )
    columns = table_of({"size": size, "kind": kind}, len(kinds)).public
    (names,) = naming.names_of([kinds], columns, size[:, None])
    assert any("size" in name for name in names)
    for region, name in enumerate(names):
        assert "high" not in name or region + 0.5 > np.median(size)
        assert "low" not in name or region + 0.5 < np.median(size)


@pytest.mark.parametrize("copies", [4, 6, 12, 40])
def test_copies_make_no_gaps(copies):
    X = np.random.default_rng(0).normal(size=(300, 5)).repeat(copies, axis=0)
    labels = KMeans(12, random_state=0).fit_predict(X)
    assert not metrics.distinct_regions(X[:, :2], labels, neighbor_graph(X, 16)).any()
