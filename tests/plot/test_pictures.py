import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import font_manager, pyplot
from matplotlib.colors import LogNorm, to_hex, to_rgb
from matplotlib.text import Text
from scipy.spatial.distance import pdist

from jitsne import find_regions, neighbor_graph, plot
from jitsne._regions import Level
from jitsne.plot._palette import appearances

Y = np.random.default_rng(0).normal(size=(120, 2))


@pytest.fixture(autouse=True)
def _closing():
    yield
    pyplot.close("all")


def legend_of(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_each_point_has_the_colour_of_its_label_in_the_legend():
    ax = plot.scatter(Y, np.where(Y[:, 0] < 0, "left", "right"))
    markers, keys = ax.collections[0], ax.get_legend().legend_handles
    colors = np.array([key.get_color() for key in keys])
    wanted = colors[(markers.get_offsets()[:, 0] >= 0).astype(int)]
    assert legend_of(ax) == ["left", "right"]
    np.testing.assert_allclose(markers.get_facecolors()[:, :3], wanted[:, :3])


@pytest.mark.parametrize(
    ("labels", "wanted"),
    [
        ([10, 2, 1], ["1", "2", "10"]),
        (["10", "2", "1"], ["1", "2", "10"]),
        ([1.0, np.nan, 0.0], ["0", "1", "missing"]),
        (["b", None, "a"], ["a", "b", "missing"]),
        ([True, False, True], ["False", "True"]),
        ([r"$\nope$", "_hidden", "50% & <b>"], [r"$\nope$", "50% & <b>", "_hidden"]),
    ],
)
@pytest.mark.parametrize("container", [list, pd.Series, pl.Series])
def test_labels_are_drawn_as_they_are_written(labels, wanted, container):
    ax = plot.scatter(Y, container(labels * 40), title=r"$\nope$")
    assert legend_of(ax) == wanted


def test_values_get_a_colour_bar_and_many_labels_a_bounded_legend():
    ax = plot.scatter(Y, Y[:, 0])
    markers = ax.collections[0]
    assert markers.colorbar is not None
    np.testing.assert_array_equal(markers.get_array(), markers.get_offsets()[:, 0])
    many = plot.scatter(Y, np.arange(120), categorical=True)
    assert legend_of(many)[40:] == ["and 80 more"]


def test_markers_shrink_as_points_multiply():
    few, many = (plot.scatter(Y.repeat(times, 0)).collections[0] for times in (1, 1000))
    assert many.get_sizes()[0] < few.get_sizes()[0] / 10


def test_maps_of_each_dimension_stand_side_by_side_with_one_legend():
    maps = {"line": Y[:, :1], "plane": Y, "space": np.c_[Y, Y[:, 0]]}
    axes = plot.side_by_side(maps, np.arange(120) % 2)
    assert [ax.get_title() for ax in axes] == list(maps)
    assert [ax.get_legend() is not None for ax in axes] == [False, False, True]
    assert legend_of(axes[-1]) == ["0", "1"]


def test_the_loss_curve_ends_at_the_loss_on_the_given_axes(digits_fit):
    ax = pyplot.subplots()[1]
    assert plot.loss_curve(digits_fit, ax=ax) is ax
    last = [digits_fit.n_iter_ + 1, digits_fit.loss_]
    assert ax.lines[0].get_xydata()[-1].tolist() == last


def test_bad_input_is_refused_before_a_figure_opens():
    with pytest.raises(ValueError, match="one label or value for each"):
        plot.scatter(Y, [1, 2])
    with pytest.raises(ValueError, match="1 to 3 dimensions"):
        plot.scatter(np.c_[Y, Y])
    assert not pyplot.get_fignums()


def test_styles_for_each_point_stay_with_their_points():
    widths = abs(Y[:, 1])
    markers = plot.scatter(
        Y, c=Y[:, 0], linewidths=widths, s=tuple(widths)
    ).collections[0]
    x, y = markers.get_offsets().T
    np.testing.assert_array_equal(markers.get_array(), x)
    np.testing.assert_array_equal(markers.get_linewidths(), abs(y))
    np.testing.assert_array_equal(markers.get_sizes(), abs(y))


def test_ordered_labels_keep_their_order_along_a_colour_map_on_shared_axes():
    levels = ["low", "mid", "high"]
    labels = pd.Series(pd.Categorical(levels * 40, levels, ordered=True))
    axes = pyplot.subplots(1, 2, sharex=True, sharey=True)[1]
    ax = plot.side_by_side({"a": Y, "b": Y}, labels, axes=axes, cmap="gray")[1]
    assert legend_of(ax) == levels
    reds = [key.get_color()[0] for key in ax.get_legend().legend_handles]
    assert reds == pytest.approx([0, 0.5, 1], abs=0.01)


def colors_of(ax):
    keys = ax.get_legend().legend_handles
    return dict(
        zip(legend_of(ax), (to_hex(key.get_color()) for key in keys), strict=True)
    )


@pytest.mark.parametrize(
    "make", [pd.Categorical, lambda x: pl.Series(x, dtype=pl.Enum(list("abc")))]
)
def test_a_category_keeps_its_colour_where_another_is_absent(make):
    kinds = make(list("abc") * 40)
    whole, part = plot.scatter(Y, kinds), plot.scatter(Y[2::3], kinds[2::3])
    assert colors_of(part) == {"c": colors_of(whole)["c"]}


DAYS = pd.date_range("2026-01-01", periods=120)


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).negative_binomial(1, 0.25, 120).astype("float32"),
        DAYS.to_numpy(),
        DAYS.tz_localize("UTC"),
        [None, *DAYS.date[1:]],
        pl.Series(DAYS.to_numpy()),
        DAYS - DAYS[0],
    ],
)
def test_counts_dates_and_durations_get_a_colour_bar(values):
    ax = plot.scatter(Y, values)
    assert ax.get_legend() is None
    assert ax.collections[0].colorbar is not None


@pytest.mark.parametrize(
    "pair", [["#ff0000", "#0000ff"], ["red", "blue"], [(1, 0, 0), (0, 0, 1)]]
)
def test_colours_given_as_colours_are_used(pair):
    markers = plot.scatter(Y, [pair[int(x > 0)] for x in Y[:, 0]]).collections[0]
    wanted = np.where(markers.get_offsets()[:, 0] > 0, "#0000ff", "#ff0000")
    assert list(map(to_hex, markers.get_facecolors())) == list(wanted)


@pytest.mark.parametrize("palette", [["red", "blue"], {"T10": "blue", "T2": "red"}])
def test_a_palette_follows_the_labels_in_their_natural_order(palette):
    ax = plot.scatter(Y, ["T10", "T2"] * 60, palette=palette)
    assert colors_of(ax) == {"T2": "#ff0000", "T10": "#0000ff"}


def test_a_name_stands_on_the_larger_island_of_its_label():
    points = Y * 0.1 + np.repeat([[0, 0], [10, 0], [5, 5]], [50, 30, 40], axis=0)
    ax = plot.scatter(points, ["split"] * 80 + ["whole"] * 40, names=True)
    places = {text.get_text(): np.round(text.xy).tolist() for text in ax.texts}
    assert places == {"split": [0, 0], "whole": [5, 5]}


def test_60_categories_get_names_distinct_colours_and_a_legend_that_fits():
    clusters = 0.05 * Y + np.c_[np.divmod(np.arange(120) % 60, 8)]
    ax = plot.scatter(clusters, [f"cell type {i % 60}" for i in range(120)])
    colors = np.array([to_rgb(color) for color in colors_of(ax).values()])
    assert len(ax.texts) == len(colors) == 60
    assert min(pdist(seen).min() for seen in appearances(colors)) > 0.03
    assert all(
        ax.figure.bbox.contains(*c)
        for c in ax.get_legend().get_window_extent().corners()
    )
    assert ax.bbox.width > 0.5 * ax.figure.bbox.width


def test_names_cover_neither_each_other_nor_the_legend():
    ax = plot.scatter(Y, [f"a long name of cell type {i % 60}" for i in range(120)])
    ax.figure.canvas.draw()
    boxes = [Text.get_window_extent(text).padded(-1.5) for text in ax.texts]
    assert len(boxes) > 40
    assert {box.count_overlaps(boxes) for box in boxes} == {1}
    assert all(ax.bbox.x0 <= box.x0 and box.x1 <= ax.bbox.x1 for box in boxes)


def test_no_colour_could_be_taken_for_the_grey_of_a_gap():
    ax = plot.scatter(Y, [f"k{i % 60}" for i in range(120)], names=False)
    colors = np.array([to_rgb(color) for color in colors_of(ax).values()])
    assert np.ptp(colors, axis=1).min() > 0.15  # Petroff's greys have 0.06.
    assert legend_of(plot.scatter(Y, ["missing", None] * 60)) == [
        "missing",
        "(missing)",
    ]


def test_high_values_are_drawn_on_top_and_gaps_below():
    values = plot.scatter(Y, np.where(Y[:, 0] > 1, np.nan, Y[:, 1])).collections[0]
    drawn = values.get_array().filled(-np.inf)
    assert (drawn[1:] >= drawn[:-1]).all()


def test_a_name_stands_aside_from_a_rare_cluster_with_a_line_and_the_rest_are_counted():
    rng = np.random.default_rng(0)
    points = np.r_[rng.normal(size=(3000, 2)), 0.02 * rng.normal(size=(20, 2))]
    ax = plot.scatter(points, ["common type"] * 3000 + ["rare"] * 20, names=True)
    ax.figure.canvas.draw()
    rare = ax.transData.transform(points[3000:])
    assert not any(Text.get_window_extent(t).count_contains(rare) for t in ax.texts)
    start, end = ax.lines[-1].get_transform().transform(ax.lines[-1].get_xydata())
    assert abs(rare - start).max(axis=1).min() < 0.1
    assert ax.texts[1].get_window_extent().padded(1).contains(*end)
    ax = plot.scatter(points, np.arange(3020) % 433, categorical=True)
    (note,) = ax.artists
    assert note.txt.get_text() == f"{433 - len(ax.texts)} of 433 names are left out"


def test_regions_give_their_names_and_colours():
    points = 0.1 * Y + np.repeat([[0, 0], [9, 0]], [70, 50], axis=0)
    levels = find_regions(points)
    levels[0].names[:] = ["mine", ""]
    ax = plot.scatter(points, regions=levels)
    assert [text.get_text() for text in ax.texts] == ["mine"]
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 2
    with pytest.raises(ValueError, match="Find them on this map"):
        plot.scatter(points[:50], regions=levels)


def test_panels_share_their_limits_and_colours():
    sample, markers = (
        np.where(Y[:, 0] < 0, "left", "right"),
        {"a": Y[:, 0], "b": 9 * Y[:, 1]},
    )
    axes = plot.panels(Y, pd.DataFrame(markers, index=np.arange(120) + 5), by=sample)
    axes[0].figure.canvas.draw()
    assert [ax.get_title() for ax in axes] == [
        "a, left",
        "a, right",
        "b, left",
        "b, right",
    ]
    assert len({(ax.get_xlim(), ax.get_ylim()) for ax in axes}) == 1
    dots = [ax.collections[1] for ax in axes]
    assert {d.get_clim() for d in dots} == {(markers["b"].min(), markers["b"].max())}
    np.testing.assert_array_equal(dots[0].get_array(), np.sort(Y[Y[:, 0] < 0, 0]))
    own = plot.panels(Y, markers, share_colors=False)[0].collections[1]
    assert own.get_clim() == (Y[:, 0].min(), Y[:, 0].max())

    left, right = plot.panels(Y, sample, by=sample)
    (legend,) = left.figure.legends
    for ax, key in zip((left, right), legend.legend_handles, strict=True):
        assert set(map(to_hex, ax.collections[1].get_facecolors())) == {
            to_hex(key.get_color())
        }
    with pytest.raises(ValueError, match="120 panels"):
        plot.panels(Y, by=np.arange(120))


def test_svg_and_pdf_keep_text_as_text_and_the_dots_as_an_image(tmp_path):
    figure = plot.scatter(Y, ["Naive T", "B"] * 60, names=True, legend=False).figure
    for ending in "svg", "pdf":
        figure.savefig(tmp_path / f"map.{ending}")
    svg, pdf = (tmp_path / "map.svg").read_text(), (tmp_path / "map.pdf").read_bytes()
    assert ">Naive T</text>" in svg
    assert (svg.count("<image"), svg.count("<use")) == (1, 0)
    assert b"/FontFile2" in pdf
    assert b"/Subtype /Image" in pdf


@pytest.mark.parametrize("norm", ["log", LogNorm()])
def test_markers_take_any_norm_and_each_its_own_range(norm):
    values = np.linspace(1, 10, len(Y))
    markers = {"a": values, "b": 100 * values}
    axes = plot.panels(Y, markers, norm=norm, share_colors=False)
    norms = [ax.collections[-1].norm for ax in axes]
    assert [(each.vmin, each.vmax) for each in norms] == [(1, 10), (100, 1000)]
    assert norms[0](10**0.5) == pytest.approx(0.5)
    with pytest.raises(ValueError, match="column 'kind' of color"):
        plot.panels(Y, markers | {"kind": ["x"] * len(Y)})


@pytest.mark.parametrize("word", ["苹果", "りんご", "อาหาร"])
def test_labels_get_an_installed_font_that_has_their_letters(word):
    fonts = map(font_manager.get_font, font_manager.findSystemFonts())
    if not any(font.get_char_index(ord(word[0])) for font in fonts):
        pytest.skip("No installed font has these letters.")
    ax = plot.scatter(np.eye(4)[:, :2], [word, "b"] * 2, title=word, names=True)
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each box.
        ax.figure.savefig(io.BytesIO())


def test_distinct_regions_are_bold_and_a_map_without_any_says_so():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(900, 2)) + np.repeat(
        [[0, 0], [30, 0], [33, 0]], 300, axis=0
    )
    level = Level(np.arange(900) // 300, ["far", "left", "right"])
    level.distinct = np.array([True, False, False])
    ax = plot.scatter(points, regions=level)
    assert [text.get_fontweight() for text in ax.texts] == ["bold", "normal", "normal"]
    assert "not confirmed" in ax.artists[0].txt.get_text()
    cloud = points[:300]
    ax = plot.scatter(
        cloud, regions=find_regions(cloud, graph=neighbor_graph(cloud, 16))
    )
    assert "No distinct cluster" in ax.artists[0].txt.get_text()


def test_names_stand_beside_their_dots_where_there_is_room():
    kinds = np.arange(1200) % 4
    points = 9 * np.c_[np.divmod(kinds, 2)] + np.random.default_rng(0).uniform(
        -1.2, 1.2, (1200, 2)
    )
    ax = plot.scatter(points, [f"kind {kind}" for kind in kinds], names=True)
    ax.figure.canvas.draw()
    dots = ax.transData.transform(points)
    assert (
        max(Text.get_window_extent(text).count_contains(dots) for text in ax.texts) < 15
    )
