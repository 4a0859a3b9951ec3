"""The code of the docs runs, and their links lead somewhere."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys

import dask.array
import pytest
from dask.distributed import LocalCluster
from matplotlib import pyplot

import jitsne
from jitsne import _estimator, losses
from jitsne._command import main

from .support import LOOPBACK, ROOT, assert_separates, clusters, run_python, run_script

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
CLUSTER_PAGE = ROOT / "docs" / "cluster.md"


def code_of(page):
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return "\n".join(blocks)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if code_of(page) and page != CLUSTER_PAGE],
    ids=lambda page: page.name,
)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    if "set_callbacks" in code_of(page):
        pytest.importorskip("sklearn.callback")
    for module in "bertopic", "harmonypy":
        if module in code_of(page):
            pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    exec(compile(code_of(page), page.name, "exec"), {})
    pyplot.close("all")
    for line in re.findall(r"^jitsne .*", page.read_text("utf-8"), re.MULTILINE):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        main()
    for picture in tmp_path.glob("*-*.png"):
        assert f"(pictures/{picture.name})" in page.read_text("utf-8")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("embedding-atlas"), reason="It isn't installed.")
def test_embedding_atlas_takes_the_map_and_its_names(tmp_path):
    page = ROOT / "docs" / "text.md"
    run_script(code_of(page), cwd=tmp_path)
    line = re.search(r"^embedding-atlas .*", page.read_text("utf-8"), re.MULTILINE)[0]
    subprocess.run(
        [*line.split(), "--export-application", "app"], cwd=tmp_path, check=True
    )
    assert "my own name" in (tmp_path / "app/data/metadata.json").read_text("utf-8")


def test_the_recipes_find_what_was_planted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code_of(ROOT / "docs" / "answers.md"), found := {})
    assert set(range(100, 110)) <= set(found["suspects"])
    assert len(found["suspects"]) < 30
    assert found["duplicates"].tolist() == [*range(5), *range(1797, 1802)]
    assert not len(found["changed"])


def test_the_version_is_one_everywhere():
    version = jitsne.__version__
    assert run_python("-m", "jitsne", "--version").stdout.strip() == f"jitsne {version}"
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_the_cluster_page_maps_one_store_to_another(tmp_path):
    X, labels = clusters(600)
    dask.array.from_array(X, chunks=(200, -1)).to_zarr(tmp_path / "rows.zarr")
    with LocalCluster(n_workers=1, **LOOPBACK) as cluster:
        address = cluster.scheduler_address
        run_script(code_of(CLUSTER_PAGE), cwd=tmp_path, DASK_SCHEDULER_ADDRESS=address)
    assert_separates(dask.array.from_zarr(tmp_path / "map.zarr").compute(), labels, X)


def test_the_tour_ranks_the_methods_as_its_page_says(tmp_path):
    output = run_python(ROOT / "examples" / "tour.py", cwd=tmp_path).stdout
    recall = dict(re.findall(r"(.+): recall (\S+)", output))
    assert float(recall["PCA"]) < float(recall["SNE"]) < float(recall["t-SNE"])
    assert 8 <= int(re.search(r"K = (\d+)", output)[1]) <= 14
    shown = {path.name for path in (ROOT / "docs" / "pictures").glob("tour-*")}
    assert {path.name for path in tmp_path.iterdir()} == shown


@pytest.mark.parametrize("module", [_estimator, losses])
def test_the_examples_in_docstrings_hold(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_its_heading(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?(.*?)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", title.lower()) for title in headings]
            assert anchor.replace("-", " ") in [s.replace("-", " ") for s in slugs]
