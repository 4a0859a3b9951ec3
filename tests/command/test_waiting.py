"""What the user waits for, and sees meanwhile."""

import io
import sys
import threading

import pytest

from jitsne import TSNE
from jitsne._command import terminal
from jitsne._command.flags import PARAMETERS

from ..support import run_script


@pytest.mark.parametrize("flag", ["--help", "--mistyped"])
def test_the_help_and_a_mistyped_flag_load_no_large_library(flag):
    script = f"""
        import contextlib, runpy, sys
        sys.argv = ["jitsne", "{flag}"]
        with contextlib.suppress(SystemExit):
            runpy.run_module("jitsne", run_name="__main__")
        print(sorted({{"sklearn", "numba", "pandas", "argparse"}} & sys.modules.keys()))
    """
    assert run_script(script).strip().endswith("['argparse']")


def test_the_flags_defaults_are_the_estimators():
    defaults = TSNE(random_state=0, perplexity=None).get_params()
    assert {
        name: flag[1] for name, flag in PARAMETERS.items()
    }.items() <= defaults.items()


def test_a_long_stage_shows_on_a_terminal(monkeypatch):
    is_shown = threading.Event()

    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def write(self, text):
            if "Reading: 00:0" in text:
                is_shown.set()

    monkeypatch.setattr(sys, "stderr", Terminal())
    with terminal.stage("Reading"):
        assert is_shown.wait(60)
