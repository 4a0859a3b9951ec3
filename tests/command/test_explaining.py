"""Regions and images, from the command."""

import base64
import io
import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.neighbors import NearestNeighbors

from jitsne._command import checking

from ..support import clusters
from .support import write_cells

X, KINDS = clusters(150, 4)
NAMES = np.array(["ash", "elm", "oak"])[KINDS]
TABLE = pd.DataFrame(X, columns=list("abcd")).assign(kind=NAMES)


def page_of(name):
    document = Path(f"{name}.html").read_text("utf-8")
    return json.loads(document.split('"application/json">')[1].split("</script>")[0])


def test_regions_are_on_the_page_and_in_the_table_only_if_asked_for(run):
    TABLE.to_csv("t.csv", index=False)
    assert "'oak'" in run("t.csv")
    page = page_of("t_map")
    assert sorted(page["levels"][0]["names"]) == ["ash", "elm", "oak"]
    assert page["maps"][0]["neighbors"]["count"] == 10
    assert "region0" not in pd.read_csv("t_map.csv")
    run("t.csv --regions")
    assert pd.read_csv("t_map.csv")["region0_name"].tolist() == list(NAMES)
    run("t.csv --regions --without kind --output t.parquet")
    assert {*pd.read_parquet("t.parquet")["region0_name"].str[:6]} == {
        "a high",
        "b high",
        "c high",
    }
    assert "oak" not in json.dumps(page_of("t")["levels"])


def test_regions_join_the_obs_of_an_h5ad_file(run):
    write_cells("c.h5ad", X, TABLE[["kind"]])
    run("c.h5ad --regions --output out.h5ad")
    obs = anndata.read_h5ad("out.h5ad").obs
    assert obs["region0_name"].tolist() == obs["kind"].tolist()


def test_the_page_has_a_files_own_texts_and_knows_their_numbers(run):
    cells = [" 1.50 kg", "n/a", "1.5 kg", *(f"{i}.25 kg" for i in range(2, 149))]
    TABLE.assign(mass=cells, kind=[" oak", *NAMES[1:]]).to_csv("t.csv", index=False)
    run("t.csv --n-components 5")
    *_, kind, mass = page_of("t_map")["columns"]
    assert (sorted(mass["texts"]), mass["known"]) == (sorted(cells), 149)
    assert np.frombuffer(base64.b64decode(mass["numbers"]))[:3].tolist() == [
        1.5,
        1.5,
        2.25,
    ]
    assert (len(kind["groups"]), " oak" in kind["texts"]) == (3, True)
    assert page_of("t_map")["maps"][0]["dimensions"] == 5


def test_images_come_from_the_digits_a_column_of_bytes_or_named_paths(run, capsys):
    run("--max-iter 250")
    assert page_of("digits_map")["images"]["side"] == 8
    Image.new("RGB", (20, 10), "red").save(file := io.BytesIO(), "png")
    TABLE.assign(photo=[{"bytes": file.getvalue()}] * 150).to_parquet("t.parquet")
    run("t.parquet")
    assert page_of("t_map")["images"]["side"] == 20
    Path("data/photos").mkdir(parents=True)
    Path("data/photos/a.png").write_bytes(file.getvalue())
    TABLE.assign(photo="photos\\a.png").to_csv("data/u.csv", index=False)
    run("data/u.csv --images photo")
    assert page_of("u_map")["images"]["lacking"] == []
    with pytest.raises(SystemExit):
        run("data/u.csv --images kind")
    assert "names no file" in capsys.readouterr().err


def test_files_that_are_no_images_are_refused_before_the_fit(run, capsys):
    TABLE.assign(photo="t.csv").to_csv("t.csv", index=False)
    with pytest.raises(SystemExit):
        run("t.csv --images photo")
    said = capsys.readouterr()
    assert "No file of the column 'photo' is an image" in said.err
    assert "Recall" not in said.out


def test_the_numbers_of_earlier_regions_are_not_mapped(run):
    numbers = {f"region{i}": np.arange(150) % 7 + i for i in (1, 2)}
    TABLE.assign(**numbers, region1_name="").to_csv("t.csv", index=False)
    said = run("t.csv")
    assert "a, b, c, d, region2\n" in said
    assert "an earlier map: region1\n" in said


def test_a_map_of_more_axes_than_a_page_takes_is_written_whole(run):
    TABLE.to_csv("t.csv", index=False)
    flags = "--n-components 17 --method exact --init random --max-iter 250"
    assert "first 16 axes" in run(f"t.csv {flags}")
    assert "tsne16" in pd.read_csv("t_map.csv")
    assert page_of("t_map")["maps"][0]["dimensions"] == 16


def test_the_pages_neighbours_are_exact_or_it_says_how_good_they_are(run, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(9000, 40)).astype(np.float32)
    np.save("rows.npy", rows)
    true = NearestNeighbors(n_neighbors=10).fit(rows).kneighbors(return_distance=False)

    def share_and_caveat():
        said, page = run("rows.npy --max-iter 250"), page_of("rows_map")
        assert "No distinct cluster" in said
        assert "No distinct cluster" in page["verdict"]
        words = np.frombuffer(
            base64.b64decode(page["maps"][0]["neighbors"]["words"]), "u1"
        )
        listed = words.reshape(-1, 10, 3) @ [1, 256, 256**2] // 2
        return (listed[:, :, None] == true[:, None]).any(axis=2).mean(), page[
            "neighbors"
        ]

    assert share_and_caveat() == (pytest.approx(1, abs=1e-4), "")
    monkeypatch.setattr(checking, "_PER_PAIR", 1)
    share, caveat = share_and_caveat()
    assert "approximate" in caveat
    assert float(caveat.split("%")[0].split()[-1]) == pytest.approx(
        100 * share, abs=0.5
    )
