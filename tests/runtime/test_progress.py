import io
import sys
from types import SimpleNamespace

import pytest

from jitsne import TSNE

from ..support import clusters, run_script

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


def fail(*arguments):
    raise RuntimeError("this stream is broken")


def closed_stream():
    stream = io.TextIOWrapper(io.BytesIO())
    stream.close()
    return stream


def ascii_stream():
    return io.TextIOWrapper(io.BytesIO(), encoding="ascii")


class FailsAtEverything:
    write = flush = isatty = fileno = encoding = property(fail)


ODD_STREAMS = {
    "none": lambda: None,
    "closed": closed_stream,
    "only write": lambda: SimpleNamespace(write=len),
    "isatty raises": lambda: SimpleNamespace(write=len, isatty=fail),
    "write raises": lambda: SimpleNamespace(write=fail, isatty=lambda: True),
    "flush raises": lambda: SimpleNamespace(write=len, flush=fail),
    "everything raises": FailsAtEverything,
    "bytes": io.BytesIO,
    "ascii": ascii_stream,
}


def small_map(**options):
    return TSNE(max_iter=250, random_state=0, **options).fit_transform(X[:40])


@pytest.mark.parametrize("kind", ODD_STREAMS)
def test_no_stream_stops_a_fit(kind, monkeypatch):
    wanted = small_map(progress=False)
    with monkeypatch.context() as patch:
        patch.setattr("jitsne._runtime.progress._QUIET_SECONDS", 0)
        patch.setattr(sys, "stderr", ODD_STREAMS[kind]())
        patch.setattr(sys, "stdout", ODD_STREAMS[kind]())
        found = small_map(progress="auto"), small_map(progress=True, verbose=2)
    assert all((wanted == Y).all() for Y in found)


def test_the_bar_reaches_a_plain_writer_while_stdout_is_closed(monkeypatch):
    written = []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", SimpleNamespace(write=written.append))
        patch.setattr(sys, "stdout", closed_stream())
        small_map(progress=True)
    assert "optimising 100%" in "".join(written)


@pytest.mark.parametrize(("encoding", "block"), [("ascii", "#"), ("utf-8", "\u2588")])
def test_the_bar_is_drawn_in_what_the_stream_can_encode(encoding, block, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding, write_through=True)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        small_map(progress=True)
    assert f"100%|{block}" in stream.buffer.getvalue().decode(encoding)


def test_a_fit_that_warns_survives_a_closed_stderr():
    script = """
        import sys, numpy as np, jitsne
        sys.stderr.close()
        print(jitsne.TSNE(perplexity=5).fit_transform(np.ones((20, 2))).shape)
    """
    assert run_script(script).strip() == "(20, 2)"
