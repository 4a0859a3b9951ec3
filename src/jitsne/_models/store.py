"""The vectors that a model has made, in an SQLite file, by their content's checksum."""

import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

FILE = "jitsne-vectors.sqlite"
_TABLE = """CREATE TABLE IF NOT EXISTS vectors
    (model, key, revision, vector, PRIMARY KEY (model, key))"""
# The seconds to wait for another run that writes to the same file.
_PATIENCE = 60


class Store:
    """It reads all of its files, and writes to the first."""

    def __init__(self, paths: list[Path], model: str):
        self._paths, self._model = paths, model
        self._revision: str | None = None
        self._writer: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: Any, error: BaseException | None, __: Any) -> None:
        if self._writer:
            self._writer.close()
        if isinstance(error, sqlite3.Error):
            raise OSError(
                f"{self._paths[0]} can't keep the vectors ({error}). Delete it."
            ) from error

    def found(self, keys: Collection[str], revision: str | None) -> dict[str, Any]:
        """Those of this revision. Without one, those of the last that was stored."""
        self._revision, known = revision, {}
        last = (
            "SELECT revision FROM vectors WHERE model = ? ORDER BY rowid DESC LIMIT 1"
        )
        every = "SELECT key, vector FROM vectors WHERE model = ? AND revision IS ?"
        for path in filter(Path.is_file, self._paths):
            with (
                closing(sqlite3.connect(path, _PATIENCE)) as file,
                suppress(sqlite3.OperationalError),
            ):
                stored = file.execute(last, [self._model]).fetchone()
                revision = revision or (stored and stored[0])
                for key, vector in file.execute(every, [self._model, revision]):
                    if key in keys:
                        known[key] = np.frombuffer(vector, "<f4")
        return known

    def add(self, vectors: dict[str, Any]) -> None:
        """At once, so that a run that is stopped loses none of its work."""
        self._writer = self._writer or sqlite3.connect(self._paths[0], _PATIENCE)
        lines = [
            (self._model, key, self._revision, vector.astype("<f4").tobytes())
            for key, vector in vectors.items()
        ]
        with self._writer as file:
            file.execute(_TABLE)
            file.executemany("REPLACE INTO vectors VALUES (?, ?, ?, ?)", lines)
