"""The live page, in a real JupyterLab."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect

pytest.importorskip("jupyterlab")

CELLS = [
    """import numpy as np; from jitsne import plot
kinds = np.repeat(["ash", "oak"], [6, 4])
page = plot.explore(np.arange(20.0).reshape(10, 2), {"kind": kinds})
page""",
    'print("picked", page.selection.tolist())',
    "page.selection = [0, 2, 4]",
    'print("names", page.annotations.tolist()[:3])',
]


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook, on a server of this test's own."""
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python"}},
        "cells": [cell | {"source": source} for source in CELLS],
    }
    (tmp_path / "a.ipynb").write_text(json.dumps(notebook))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"""--ip=127.0.0.1 --port={port} --no-browser --allow-root
        --expose-app-in-browser --IdentityProvider.token=test
        --LabApp.news_url=None --LabApp.extension_manager=readonly
        --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"""
    folders = {
        f"JUPYTER_{kind}_DIR": str(tmp_path / kind)
        for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    words = [sys.executable, "-m", "jupyterlab", *flags.split()]
    with subprocess.Popen(words, cwd=tmp_path, env=os.environ | folders) as server:
        try:
            while server.poll() is None:
                with suppress(OSError):
                    build_opener(ProxyHandler({})).open(
                        f"http://127.0.0.1:{port}/api"
                    ).close()
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/lab/tree/a.ipynb?token=test"
        finally:
            server.terminate()


def test_a_selection_and_its_name_go_both_ways_and_the_page_outlasts_the_kernel(
    browser, lab
):
    tab = browser.new_page(viewport={"width": 1500, "height": 1600})
    tab.set_default_timeout(120_000)
    frame, outputs = tab.frame_locator("iframe[title=map]"), tab.locator(".jp-Notebook")
    notebook = "jupyterapp.shell.currentWidget"

    def run(cell):
        tab.wait_for_function(
            f"window.jupyterapp && {notebook}?.sessionContext?.session?.kernel?.status "
            "== 'idle'"
        )
        tab.evaluate(f"{notebook}.content.activeCellIndex = {cell}")
        tab.evaluate("jupyterapp.commands.execute('notebook:run-cell')")

    tab.goto(lab)
    run(0)
    expect(outputs).to_contain_text("Rows in page.selection: 0", timeout=120_000)
    frame.locator("#legend button", has_text="oak").click()
    expect(outputs).to_contain_text("Rows in page.selection: 4")
    run(1)
    expect(outputs).to_contain_text("picked [6, 7, 8, 9]")
    run(2)
    expect(frame.locator("#count")).to_have_text("3 rows")
    frame.locator("#name").fill("even")
    frame.locator("#annotate").click()
    expect(outputs).to_contain_text("Rows in page.selection: 0")
    run(3)
    expect(outputs).to_contain_text("names ['even', '', 'even']")
    tab.evaluate(f"{notebook}.context.save()")
    tab.reload()
    expect(frame.locator("#download-all")).to_be_visible(timeout=120_000)
    tab.evaluate(f"{notebook}.sessionContext.shutdown()")
    tab.reload()
    expect(frame.locator("#about")).to_contain_text("10 rows", timeout=120_000)
    tab.close()
