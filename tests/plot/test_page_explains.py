"""Regions, true neighbours and images on the page."""

import base64
import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from jitsne import find_regions, neighbor_graph, plot
from jitsne.plot import _thumbnails

from .support import (
    GROUP,
    RNG,
    TABLE,
    Y,
    color_at,
    downloaded,
    on_stage,
    pixel_of,
    search,
)


def test_finer_names_appear_with_the_zoom_and_are_downloaded(show):
    points = RNG.random((3000, 2))
    levels = find_regions(points)
    for depth, level in enumerate(levels):
        level.names[:] = [f"mine {depth}.{i}" for i in range(len(level.names))]
    page = show(plot.explore(points, {"a": points[:, 0]}, regions=levels).html)

    def depths():
        return {name[5] for name in page.locator("#names span").all_text_contents()}

    assert depths() == {"0"}
    for _ in range(2):
        page.click("#zoom-in")
        on_stage(page, 0)  # The next frame draws it.
    assert "0" not in depths() != set()
    search(page, "a>=0", 3000)
    header, *rows = downloaded(page)
    names = [row[header.index("region1_name")] for row in rows]
    assert names == [levels[1].names[label] for label in levels[1].labels]


def test_names_cover_neither_each_other_nor_small_clusters(show):
    kinds = np.arange(600) % 60
    points = np.c_[np.divmod(kinds, 8)] + 0.03 * RNG.normal(size=(600, 2))
    page = show(plot.explore(points, [f"type {kind}" for kind in kinds]).html)
    boxes = [name.bounding_box() for name in page.locator("#names span").all()]
    low = np.array([[box["x"], box["y"]] for box in boxes])
    high = low + [[box["width"], box["height"]] for box in boxes]
    dots = np.array([pixel_of(page, row) for row in range(60)])[:, None]
    assert len(boxes) > 30
    assert ((dots > low) & (dots < high)).all(axis=2).sum() < 3
    assert ((low[:, None] < high) & (high[:, None] > low)).all(axis=2).sum() == len(low)


def test_a_click_shows_the_true_neighbours_and_their_share_is_a_colour(show):
    X = np.c_[Y, RNG.normal(size=300)]
    X[0] = X[1]
    page = show(plot.explore(Y, TABLE, graph=neighbor_graph(X, 16)).html)
    true, mapped = (
        np.argsort(np.linalg.norm(Z[:, None] - Z, axis=2) + 1e9 * np.eye(300))[:, :10]
        for Z in (X, Y)
    )
    page.mouse.click(*pixel_of(page, 0))
    listed = page.locator("#neighbors td:nth-child(2)").all_text_contents()
    assert list(map(int, listed)) == true[0].tolist()
    expect(page.locator("#trust")).to_contain_text("keeps 0 of its 10")
    x, y = np.mean([on_stage(page, row) for row in (0, 1)], axis=0)
    script = f"marks.getContext('2d').getImageData({x}, {y}, 1, 1).data[0]"
    assert page.evaluate(script) > 150, "a red line leads to the far neighbours"
    kept = (true[:, :, None] == mapped[:, None]).sum(axis=(1, 2))
    search(page, '"neighbours kept"<0.5', (kept < 5).sum())
    page.select_option("#color", label="neighbours kept")
    assert color_at(page, 0)[0] > 2 * color_at(page, 0)[2]


COLORS = np.array([[250, 0, 0], [0, 250, 0], [0, 0, 250]], np.uint8)
ARRAYS = np.broadcast_to(COLORS[GROUP, None, None], (300, 40, 50, 3))


def file_of(array, kind="png"):
    Image.fromarray(array).save(file := io.BytesIO(), kind)
    return file.getvalue()


def as_paths(folder):
    for kind in range(3):
        (folder / f"{kind}.jpg").write_bytes(file_of(ARRAYS[kind], "jpeg"))
    return {"photo": [str(folder / f"{kind}.jpg") for kind in GROUP]}, "photo"


IMAGES = {
    "arrays": lambda _: ({}, ARRAYS / 255),
    "Pillow": lambda _: ({"photo": list(map(Image.fromarray, ARRAYS))}, None),
    "bytes": lambda _: ({"photo": [{"bytes": file_of(a)} for a in ARRAYS]}, None),
    "base 64": lambda _: (
        {"photo": [base64.b64encode(file_of(a)).decode() for a in ARRAYS]},
        None,
    ),
    "paths": as_paths,
}


@pytest.mark.parametrize("form", IMAGES)
def test_images_show_on_hover_and_in_the_list(show, form, tmp_path):
    table, images = IMAGES[form](tmp_path)
    page = show(plot.explore(Y, {"kind": TABLE["kind"], **table}, images=images).html)

    def color_of(place):
        page.wait_for_timeout(300)  # The sheet is decoded.
        shot = Image.open(io.BytesIO(page.screenshot(clip=place.bounding_box())))
        return np.asarray(shot)[shot.height // 2, shot.width // 2, :3].argmax()

    page.mouse.move(*pixel_of(page, 299))
    assert color_of(page.locator("#tip .thumb")) == 2
    search(page, "kind=elm", 100)
    assert color_of(page.locator("#rows .thumb").first) == 1
    assert "iVBOR" not in page.text_content("aside")


def test_nothing_is_fetched_no_unnamed_path_is_read_and_the_size_is_bounded(
    tmp_path, monkeypatch
):
    table, _ = as_paths(tmp_path)
    assert '"images":null' in plot.explore(Y, table).html
    with pytest.raises(ValueError, match="Nothing is fetched"):
        plot.explore(Y, images=["http://example.invalid/a.png"] * 300)
    table["photo"][4] = str(tmp_path)
    with pytest.warns(UserWarning, match="1 of its rows"):
        assert '"lacking":[4]' in plot.explore(Y, table, images="photo").html
    monkeypatch.setattr(_thumbnails, "MOST_BYTES", 1000)
    assert "images of the first 0 rows" in plot.explore(Y, images=ARRAYS).html
