"""What the command shows while it runs: lines, and the stage that it is in."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from .._runtime.streams import ForgivingStream

# The seconds after which a stage is shown, and those between two updates of its clock.
_DELAY, _TICK = 1.0, 0.25


def say(line: str, stream: Any = None) -> None:
    """Print a line, in which no cell's control character can reach the terminal."""
    stream = ForgivingStream(stream or sys.stdout)
    line = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in line)
    writable = line.encode(stream.encoding, "backslashreplace").decode(stream.encoding)
    stream.write(writable + "\n")
    stream.flush()


@contextmanager
def stage(name: str) -> Iterator[None]:
    """On a terminal, show a running clock once the work has taken a while."""
    style: Any = {"bar_format": "{desc}: {elapsed}", "delay": _DELAY, "leave": False}
    with tqdm(desc=name, disable=None, **style) as clock:
        is_over = threading.Event()

        def tick() -> None:
            while not is_over.wait(_TICK):
                clock.update()

        (ticking := threading.Thread(target=tick, daemon=True)).start()
        try:
            yield
        finally:
            is_over.set()
            ticking.join()
