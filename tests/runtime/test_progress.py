import sys

import pytest

from jitsne import TSNE

from ..support import clusters

X = clusters(200)[0]


@pytest.mark.parametrize(
    ("progress", "is_terminal", "quiet_seconds", "is_shown"),
    [
        (True, False, 1e3, True),
        (False, True, 0, False),
        ("auto", True, 0, True),
        ("auto", False, 0, False),
        ("auto", True, 1e3, False),
    ],
)
def test_the_bar_shows_when_asked_or_on_a_long_fit_in_a_terminal(
    progress, is_terminal, quiet_seconds, is_shown, capsys, monkeypatch
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr("jitsne._runtime.progress._QUIET_SECONDS", quiet_seconds)
    TSNE(max_iter=250, progress=progress).fit(X)
    output, errors = capsys.readouterr()
    assert output == ""
    assert "optimising 100%" in errors if is_shown else errors == ""
