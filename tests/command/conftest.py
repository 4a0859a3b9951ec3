import shlex
import sys

import pytest

from jitsne._command import main
from jitsne._command.flags import build_parser
from jitsne._command.inputs import read_source


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command, and return what it printed."""

    def run(line):
        monkeypatch.setattr(sys, "argv", ["jitsne", *shlex.split(line)])
        main()
        out, run.notes = capsys.readouterr()
        return out

    return run


@pytest.fixture
def read(tmp_path):
    """What the command would map, given a file's text, its bytes, or its path."""

    def read(content, flags=""):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "table.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_source(build_parser().parse_args([str(path), *shlex.split(flags)]))

    return read
