"""Writing to stdout and stderr, which may be missing, closed or any object at all."""

from contextlib import suppress
from typing import Any


class ForgivingStream:
    """Wraps a text stream and ignores its failures, so that none can end a fit."""

    def __init__(self, stream: Any):
        self._stream = stream
        self.encoding = "ascii"
        with suppress(Exception):
            self.encoding = stream.encoding or "ascii"

    def _call(self, method: str, *arguments: Any) -> Any:
        with suppress(Exception):
            return getattr(self._stream, method)(*arguments)
        return None

    def write(self, text: str) -> None:
        self._call("write", text)

    def flush(self) -> None:
        self._call("flush")

    def isatty(self) -> bool:
        return bool(self._call("isatty"))

    def fileno(self) -> int | None:
        return self._call("fileno")
