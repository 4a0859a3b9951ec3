"""--model. The slow tests run real models, and the others a stand-in that counts."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images
from sklearn.preprocessing import normalize

from jitsne import _models

from .support import purity

KINDS = np.arange(60) % 3
TEXTS = [f"{'abc'[kind] * (9 + i)} {'xyz' * (i % 7)}" for i, kind in enumerate(KINDS)]
SENTENCES, PICTURES = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"


@pytest.fixture
def seen(monkeypatch):
    """All that a stand-in for the models has been given."""

    def encode(items):
        given.extend(items)
        if isinstance(items[0], str):
            return np.array([[text.count(c) for c in "abcx"] for text in items], float)
        return np.array([np.mean(image, axis=(0, 1)) for image in items])

    given = []
    for name in "text_encoder", "image_encoder":
        monkeypatch.setattr(_models, name, lambda _: encode)
    return given


def write_photos(folder, rows):
    for row in rows:
        color = 200 * np.eye(3, dtype=int)[KINDS[row]] + [row // 2, row % 9, row % 5]
        (path := Path(folder, "rgb"[KINDS[row]], f"{row}.png")).parent.mkdir(
            parents=True, exist_ok=True
        )
        Image.new("RGB", (30, 20), tuple(color.tolist())).save(path)


def test_a_text_is_embedded_once_for_each_model(run, seen):
    pd.DataFrame({"body": TEXTS, "n": np.arange(60) ** 0.5}).to_csv(
        "t.csv", index=False
    )
    assert "texts by m" in run("t.csv --text body --model m")
    table = pd.read_csv("t_map.csv")
    assert (seen, list(table)) == (TEXTS, ["body", "n", "tsne0", "tsne1"])
    assert purity(table[["tsne0", "tsne1"]], KINDS, 5) > 0.9
    pd.DataFrame({"body": [*TEXTS[::-1], "new a"]}).to_csv("u.csv", index=False)
    run("u.csv --text body --model m --output other")
    assert seen[60:] == ["new a"]
    run("t.csv --text body --model another")
    assert seen[61:] == TEXTS


def test_a_models_new_files_give_new_vectors(read, seen):
    content = pd.DataFrame({"body": TEXTS}).to_csv(index=False)
    Path("model").mkdir()
    for weights, count in ("first", 60), (None, 60), ("the second", 120):
        if weights:
            Path("model/weights").write_text(weights)
        read(content, "--text body --model model")
        assert len(seen) == count


def test_an_empty_text_keeps_its_row_with_a_note(read, seen):
    content = pd.DataFrame({"body": [" ", *TEXTS], "id": range(61)}).to_csv(index=False)
    with pytest.warns(UserWarning, match="1 of 61 rows have an empty text.*row 1 "):
        X = read(content, "--text body --model m").X
    assert not (X[1:] @ X[0]).any()
    with pytest.raises(ValueError, match="Every row has an empty text"):
        read("body,id\n,1\n ,2\n", "--text body --model m")
    with pytest.raises(ValueError, match="--model needs texts or images"):
        read(content, "--model m")


def test_a_folder_gets_labels_thumbnails_and_a_row_for_a_broken_image(
    run, seen, capsys
):
    write_photos("photos", range(60))
    Path("photos/r/broken.jpg").write_text("no image")
    Path("photos/notes.txt").write_text("no row")
    with pytest.raises(SystemExit):
        run("photos")
    assert "For images, pass --model" in capsys.readouterr().err
    for _ in range(2):  # The first map's picture is no row of the second.
        run("photos --model m --output photos/map")
        assert "1 of 61 rows have no image that can be read" in run.notes
    assert "broken.jpg" in run.notes
    table = pd.read_csv("photos/map.csv")
    assert (len(seen), table["file"][0], table["label"][0]) == (
        60,
        "photos/b/2.png",
        "b",
    )
    assert purity(table[["tsne0", "tsne1"]], table["label"].to_numpy(), 5) > 0.9
    assert '"lacking":[60]' in Path("photos/map.html").read_text("utf-8")


def test_onto_needs_no_earlier_image_but_only_its_vector(run, seen, capsys):
    write_photos("old", range(45))
    write_photos("new", range(45, 60))
    run("old --model m")
    shutil.rmtree("old")
    run("new --model m --onto old_map.csv")
    old, new = pd.read_csv("old_map.csv"), pd.read_csv("new_map.csv")
    both = pd.concat([old, new])
    assert purity(both[["tsne0", "tsne1"]], both["label"].to_numpy(), 5) == 1
    assert len(seen) == 60
    with pytest.raises(SystemExit):
        run("new --model other --onto old_map.csv")
    assert "Repeat its --model" in capsys.readouterr().err


def test_onto_serves_texts(run, seen):
    for name, rows in ("old", slice(45)), ("new", slice(45, None)):
        pd.DataFrame({"body": TEXTS[rows]}).to_csv(f"{name}.csv", index=False)
    run("old.csv --text body --model m")
    run("new.csv --text body --model m --onto old_map.csv")
    both = pd.concat(map(pd.read_csv, ["old_map.csv", "new_map.csv"]))
    assert purity(both[["tsne0", "tsne1"]], KINDS, 5) > 0.9
    assert len(seen) == 60


def test_a_table_names_its_images_or_holds_them(read, seen):
    write_photos("photos", range(60))
    paths = sorted(Path("photos").rglob("*.png"))
    named = read(
        pd.DataFrame({"photo": paths}).to_csv(index=False), "--images photo --model m"
    )
    pd.DataFrame(
        {"photo": [{"bytes": path.read_bytes()} for path in paths]}
    ).to_parquet("t.parquet")
    np.testing.assert_array_equal(read(Path("t.parquet"), "--model m").X, named.X)
    assert len(seen) == 60


def test_a_drawing_on_a_clear_ground_is_seen_on_white(read, seen):
    Path("icons").mkdir()
    for width in 1, 2:
        icon = Image.new("RGBA", (4, 4))  # Its clear pixels are black, as is usual.
        icon.paste("black", (0, 0, width, 4))
        icon.save(f"icons/{width}.png")
    read(Path("icons"), "--model m")
    assert [np.mean(image) / 255 for image in seen] == [0.75, 0.5]


def test_the_report_names_the_column_that_the_model_saw(run, seen):
    write_photos("photos", range(12))
    assert "through the model: file\n" in run("photos --model m")
    table = pd.read_csv("photos_map.csv").rename(columns={"file": "photo"})
    table[["photo"]].to_csv("t.csv", index=False)
    assert "through the model: photo\n" in run("t.csv --images photo --model m")


def test_a_mistyped_folder_is_not_taken_for_a_models_name(read, seen):
    for name in "./minilm", Path("minilm").absolute().as_posix():
        with pytest.raises(ValueError, match=r"There is no folder .*minilm"):
            read("body\na b\nc d\n", f"--text body --model {name}")


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ModuleNotFoundError, match="extra 'models'"):
        read("body\na b\nc d\n", "--text body --model m")


def cosines(X, reference):
    return (X[:, :-1] * normalize(reference)).sum(axis=1)


@pytest.mark.slow
def test_sentences_have_the_vectors_of_their_models_card(read, capsys):
    transformers = pytest.importorskip("transformers")
    texts = ["The cat sleeps.", "A kitten is napping", "Interest rates rose again."]
    X = read(
        pd.DataFrame({"body": texts}).to_csv(), f"--text body --model {SENTENCES}"
    ).X
    assert not capsys.readouterr().err  # Only a terminal gets progress bars.
    tokenizer = transformers.AutoTokenizer.from_pretrained(SENTENCES)
    model = transformers.AutoModel.from_pretrained(SENTENCES)
    states = [model(**tokenizer(text, return_tensors="pt"))[0][0] for text in texts]
    assert cosines(X, [each.mean(0).detach().numpy() for each in states]).min() > 0.999
    assert X[0] @ X[1] > X[0] @ X[2] + 0.3


@pytest.mark.slow
@pytest.mark.parametrize("name", [PICTURES, "google/vit-base-patch16-224"])
def test_images_have_the_vectors_of_their_models_first_token(read, name):
    transformers = pytest.importorskip("transformers")
    Path("photos").mkdir()
    images = list(map(Image.fromarray, load_sample_images().images))
    for i, image in enumerate(images):
        image.save(f"photos/{i}.png")
    inputs = transformers.AutoImageProcessor.from_pretrained(name)(
        images, return_tensors="pt"
    )
    states = transformers.AutoModel.from_pretrained(name)(**inputs).last_hidden_state
    X = read(Path("photos"), f"--model {name}").X
    assert cosines(X, states[:, 0].detach().numpy()).min() > 0.999


@pytest.mark.slow
def test_an_unknown_model_and_a_models_own_code_are_refused(read):
    pytest.importorskip("sentence_transformers")
    with pytest.raises(ValueError, match=r"can't embed texts.*Pass --model"):
        read("body\na b\nc d\n", "--text body --model no/such/folder")
    Path("model").mkdir()
    Path("model/own.py").write_text("open('ran', 'w').close()\nclass Module: pass")
    module = {"idx": 0, "name": "0", "path": "", "type": "own.Module"}
    Path("model/modules.json").write_text(json.dumps([module]))
    with pytest.raises(ValueError, match="code of its own"):
        read("body\na b\nc d\n", "--text body --model model")
    assert not Path("ran").exists()
